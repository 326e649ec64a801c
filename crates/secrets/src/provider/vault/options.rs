//! The options of a `vault` store.

use std::sync::LazyLock;

use gleaner_config::{Address, Decoder, Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::api::Api;
use super::login::{Identity, RoleLogin};
use super::{Auth, PATH_RULE, Vault, decode_path};
use crate::provider::options::{Options, Transport, base_url, or_default, require};
use crate::provider::session::Session;
use crate::provider::{Invalid, Service};

const APPROLE_MOUNT: &str = "approle";
const KUBERNETES_MOUNT: &str = "kubernetes";
const POD_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// A store that reads from HashiCorp Vault.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "Vault", extend("required" = ["mode", "addr"]))]
pub(in crate::provider) struct VaultOptions {
    /// How to log in.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Mode")]
    mode: Option<Mode>,
    /// Vault's address, such as `https://vault.example:8200`.
    addr: Address,
    /// The namespace to log in to and read from. Empty is the root.
    namespace: String,
    /// For the mode `token`.
    mode_token: TokenMode,
    /// For the mode `token_file`.
    mode_token_file: TokenFileMode,
    /// For the mode `approle`.
    mode_approle: AppRoleMode,
    /// For the mode `kubernetes`.
    mode_kubernetes: KubernetesMode,
    #[serde(flatten)]
    transport: Transport,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Mode {
    Token,
    TokenFile,
    Approle,
    Kubernetes,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct TokenMode {
    /// The token to send.
    token: Secret,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct TokenFileMode {
    /// A file that holds the token, read before every request.
    path: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct AppRoleMode {
    /// The role's id.
    role_id: Secret,
    /// The secret id, unless the role needs none.
    secret_id: Secret,
    /// A file that holds the secret id, read at each login.
    secret_id_file: String,
    /// Where the login method is mounted, below `auth/`.
    mount: String,
}

impl Default for AppRoleMode {
    fn default() -> Self {
        let (role_id, secret_id, secret_id_file) = Default::default();
        Self { role_id, secret_id, secret_id_file, mount: APPROLE_MOUNT.to_owned() }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct KubernetesMode {
    /// The role to log in as.
    role: String,
    /// A file that holds the service account's token, read at each login.
    token_file: String,
    /// Where the login method is mounted, below `auth/`.
    mount: String,
}

impl Default for KubernetesMode {
    fn default() -> Self {
        Self { role: String::new(), token_file: POD_TOKEN.to_owned(), mount: KUBERNETES_MOUNT.to_owned() }
    }
}

impl Options for VaultOptions {
    fn decoder() -> &'static Decoder<Self> {
        static DECODER: LazyLock<Decoder<VaultOptions>> = LazyLock::new(Decoder::new);
        &DECODER
    }

    fn transport(&self) -> &Transport {
        &self.transport
    }

    fn into_service(self) -> Result<Service, Invalid> {
        one_line("namespace", &self.namespace)?;
        let api = Api { base: base_url("addr", self.addr.expose())?, namespace: self.namespace };
        let auth = match self.mode {
            None => {
                return Err(Invalid::new("mode", "is not set; use `token`, `token_file`, `approle` or `kubernetes`"));
            }
            Some(Mode::Token) => {
                let TokenMode { token } = self.mode_token;
                require("mode_token.token", token.expose())?;
                one_line("mode_token.token", token.expose())?;
                Auth::Token(token)
            }
            Some(Mode::TokenFile) => {
                require("mode_token_file.path", &self.mode_token_file.path)?;
                Auth::TokenFile(self.mode_token_file.path)
            }
            Some(Mode::Approle) => {
                let AppRoleMode { role_id, secret_id, secret_id_file, mount } = self.mode_approle;
                require("mode_approle.role_id", role_id.expose())?;
                if !secret_id.is_empty() && !secret_id_file.is_empty() {
                    return Err(Invalid::new("mode_approle", "has both `secret_id` and `secret_id_file`; keep one"));
                }
                let identity = Identity::AppRole { role_id, secret_id, secret_id_file };
                role(&api, "mode_approle.mount", or_default(&mount, APPROLE_MOUNT), identity)?
            }
            Some(Mode::Kubernetes) => {
                let KubernetesMode { role: name, token_file, mount } = self.mode_kubernetes;
                require("mode_kubernetes.role", &name)?;
                let token_file = or_default(&token_file, POD_TOKEN).to_owned();
                let identity = Identity::Kubernetes { role: name, token_file };
                role(&api, "mode_kubernetes.mount", or_default(&mount, KUBERNETES_MOUNT), identity)?
            }
        };
        Ok(Service::Vault(Box::new(Vault { api, auth })))
    }
}

fn role(api: &Api, option: &'static str, mount: &str, identity: Identity) -> Result<Auth, Invalid> {
    let mount = decode_path(mount).ok_or_else(|| Invalid::new(option, PATH_RULE))?;
    let address = api.at(&format!("auth/{mount}/login"));
    Ok(Auth::Role(Box::new(Session::new(RoleLogin { api: api.clone(), address, identity }))))
}

fn one_line(option: &'static str, value: &str) -> Result<(), Invalid> {
    match value.contains(char::is_control) {
        true => Err(Invalid::new(option, "has a line break or another control character")),
        false => Ok(()),
    }
}
