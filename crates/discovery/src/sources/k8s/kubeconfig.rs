//! Access from outside a cluster, by the current context of a kubeconfig.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use gleaner_config::{Decoder, Node, Secret};
use gleaner_net::{ApiUrl, Pem, TlsMaterial};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::access::{Access, Token, read};
use crate::{Error, Surroundings};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    current_context: String,
    contexts: Vec<Named>,
    clusters: Vec<Named>,
    users: Vec<Named>,
    /// What its relative paths start from.
    #[serde(skip)]
    dir: PathBuf,
}

/// An item of any of the three lists.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Named {
    name: String,
    context: Context,
    cluster: Cluster,
    user: User,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Context {
    cluster: String,
    user: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct Cluster {
    server: Secret,
    certificate_authority: String,
    certificate_authority_data: Secret,
    insecure_skip_tls_verify: bool,
    tls_server_name: String,
    proxy_url: Secret,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct User {
    token: Secret,
    #[serde(rename = "tokenFile")]
    token_file: String,
    client_certificate: String,
    client_certificate_data: Secret,
    client_key: String,
    client_key_data: Secret,
    exec: Option<Value>,
    auth_provider: Option<Value>,
    username: Secret,
    r#as: Secret,
}

/// Reads the files that `KUBECONFIG` lists, or else the one in `HOME`. Of equal names, the first counts.
pub(super) async fn access(surroundings: &Surroundings) -> Result<Access, Error> {
    let files = read_all(surroundings).await?;
    let current = files.iter().map(|file| &file.current_context).find(|name| !name.is_empty());
    let current = current.ok_or_else(|| fault("has no `current-context`; run `kubectl config use-context`"))?;
    let context = &find(&files, "contexts", |file| &file.contexts, current)?.0.context;
    let (Named { cluster, .. }, dir) = find(&files, "clusters", |file| &file.clusters, &context.cluster)?;

    let mut access = cluster.access(dir, surroundings).await?;
    if access.server.is_secure() && !context.user.is_empty() {
        let (Named { user, .. }, dir) = find(&files, "users", |file| &file.users, &context.user)?;
        user.check()?;
        (access.token, access.tls.identity) = (user.token(dir), user.identity(dir, surroundings).await?);
    }
    Ok(access)
}

async fn read_all(surroundings: &Surroundings) -> Result<Vec<File>, Error> {
    let variable = |name| surroundings.process.variable(name);
    let mut paths: Vec<_> = match variable("KUBECONFIG") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => Vec::from_iter(variable("HOME").map(|home| Path::new(&home).join(".kube/config"))),
    };
    let existing = move || {
        paths.retain(|path| !matches!(path.try_exists(), Ok(false)));
        paths
    };
    let (decoder, mut files) = (Decoder::<File>::new(), Vec::new());
    for path in surroundings.isolated.run(existing).await.map_err(Error::new)? {
        let bytes = read("KUBECONFIG", &path, surroundings).await?;
        let (file, _unknown_keys) =
            Node::from_yaml(&bytes).and_then(|node| decoder.decode(&node)).map_err(|error| {
                let line = error.line().map(|line| format!(":{line}")).unwrap_or_default();
                fault(&format!("{}{line} is not valid: {error}", path.display()))
            })?;
        files.push(File { dir: path.parent().unwrap_or(&path).into(), ..file });
    }
    if files.is_empty() {
        return Err(Error::new(
            "this is no pod, and there is no kubeconfig; set `KUBECONFIG` to one, or put it in `$HOME/.kube/config`",
        ));
    }
    Ok(files)
}

/// The item of this name in the list under `key`, and the directory of its file.
fn find<'a>(
    files: &'a [File],
    key: &str,
    list: fn(&File) -> &Vec<Named>,
    name: &str,
) -> Result<(&'a Named, &'a Path), Error> {
    let found = files.iter().find_map(|file| Some((list(file).iter().find(|item| item.name == name)?, &*file.dir)));
    found.ok_or_else(|| fault(&format!("lacks the item of `{key}` that `current-context` leads to")))
}

impl Cluster {
    async fn access(&self, dir: &Path, surroundings: &Surroundings) -> Result<Access, Error> {
        if !self.proxy_url.is_empty() {
            return Err(fault("has `proxy-url`, which is not supported; set `HTTPS_PROXY` instead"));
        }
        if self.server.expose().contains('@') {
            return Err(fault("has a login in `server`; give the user a `token` instead"));
        }
        let (file, data) = (&self.certificate_authority, &self.certificate_authority_data);
        let tls = TlsMaterial {
            ca: pem(("certificate-authority", file), ("certificate-authority-data", data), dir, surroundings).await?,
            identity: None,
            skip_verify: self.insecure_skip_tls_verify,
            server_name: Some(self.tls_server_name.clone()).filter(|name| !name.is_empty()),
        };
        Ok(Access { server: ApiUrl::parse("server", self.server.expose())?, token: None, tls })
    }
}

impl User {
    /// To pass over any of these would be to act as someone else.
    fn check(&self) -> Result<(), Error> {
        let unsupported = [
            ("exec", self.exec.is_some()),
            ("auth-provider", self.auth_provider.is_some()),
            ("username", !self.username.is_empty()),
            ("as", !self.r#as.is_empty()),
        ];
        let Some((key, _)) = unsupported.iter().find(|(_, is_set)| *is_set) else { return Ok(()) };
        Err(fault(&format!("has a user with `{key}`, which is not supported; use a token or a client certificate")))
    }

    fn token(&self, dir: &Path) -> Option<Token> {
        let file = (!self.token_file.is_empty()).then(|| Token::File("tokenFile", dir.join(&self.token_file)));
        file.or_else(|| (!self.token.is_empty()).then(|| Token::Given(self.token.clone())))
    }

    async fn identity(&self, dir: &Path, surroundings: &Surroundings) -> Result<Option<(Pem, Pem)>, Error> {
        let (file, data) = (&self.client_certificate, &self.client_certificate_data);
        let cert = pem(("client-certificate", file), ("client-certificate-data", data), dir, surroundings).await?;
        let (file, data) = (&self.client_key, &self.client_key_data);
        let key = pem(("client-key", file), ("client-key-data", data), dir, surroundings).await?;
        if cert.is_some() != key.is_some() {
            return Err(fault("has only one of `client-certificate` and `client-key`; set both or neither"));
        }
        Ok(cert.zip(key))
    }
}

/// What one key holds, or else what is in the file that the other names.
async fn pem(
    (file_key, file): (&'static str, &str),
    (data_key, data): (&'static str, &Secret),
    dir: &Path,
    surroundings: &Surroundings,
) -> Result<Option<Pem>, Error> {
    if !data.is_empty() {
        let content = BASE64_STANDARD.decode(data.expose().replace(char::is_whitespace, ""));
        let content = content.map_err(|_| fault(&format!("has a `{data_key}` that is not base64")))?;
        return Ok(Some(Pem::new(data_key, content)));
    }
    if file.is_empty() {
        return Ok(None);
    }
    Ok(Some(Pem::new(file_key, read(file_key, &dir.join(file), surroundings).await?)))
}

fn fault(what: &str) -> Error {
    Error::new(format_args!("the kubeconfig {what}"))
}
