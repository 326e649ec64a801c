//! Service accounts and kubeconfigs.

use gleaner_runtime::Owner;
use tempfile::TempDir;

use crate::sources::k8s::access::{Access, Token};
use crate::testing::Machine;

/// Finds access in a directory with these files. `DIR` stands for it, in the variables and in an error.
async fn find(variables: &[(&str, &str)], files: &[(&str, &str)]) -> Result<Access, String> {
    let (dir, owner) = (TempDir::new().unwrap(), Owner::attach("test").unwrap());
    for (name, content) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let (mut machine, dir) = (Machine::with(variables), dir.path().to_str().unwrap());
    machine.variables.values_mut().for_each(|value| *value = value.replace("DIR", dir));
    let outcome = Access::find(&machine.surroundings(&owner)).await;
    assert!(!format!("{outcome:?}").contains("MARK"), "{outcome:?}");
    outcome.map_err(|error| error.to_string().replace(dir, "DIR"))
}

fn kubeconfig(cluster: &str, user: &str) -> String {
    format!(
        "current-context: here
contexts: [{{name: there, context: {{cluster: far}}}}, {{name: here, context: {{cluster: near, user: me}}}}]
clusters: [{{name: far, cluster: {{server: 'https://127.0.0.2'}}}}, {{name: near, cluster: {{{cluster}}}}}]
users: [{{name: me, user: {{{user}}}}}]"
    )
}

async fn at_home(cluster: &str, user: &str) -> Result<Access, String> {
    find(&[("HOME", "DIR")], &[(".kube/config", &kubeconfig(cluster, user)), (".kube/pki/a.pem", "MARK")]).await
}

const SECURE: &str = "server: 'https://127.0.0.1:6443/base'";

#[tokio::test]
async fn a_pod_uses_its_service_account() {
    let variables = [
        ("KUBERNETES_SERVICE_HOST", "::1"),
        ("KUBERNETES_SERVICE_PORT", "6443"),
        ("GLEANER_SERVICE_ACCOUNT_DIR", "DIR"),
        ("KUBECONFIG", "DIR/ca.crt"),
    ];
    let access = find(&variables, &[("ca.crt", "MARK")]).await.unwrap();
    assert_eq!((access.server.authority(), access.server.is_secure()), ("[::1]:6443", true));
    assert!(find(&variables, &[]).await.unwrap_err().ends_with("needs `automountServiceAccountToken: true`"));
}

#[tokio::test]
async fn a_kubeconfig_gives_its_current_context_with_files_beside_it() {
    let cluster = format!("{SECURE}, certificate-authority: pki/a.pem, tls-server-name: api");
    let user = "token: MARK, tokenFile: pki/token, client-certificate: pki/a.pem, client-key-data: TUFSSw==";
    let Access { server, token, tls } = at_home(&cluster, user).await.unwrap();
    assert_eq!((server.authority(), server.path()), ("127.0.0.1:6443", "/base"));
    assert!(matches!(token, Some(Token::File(_, path)) if path.ends_with(".kube/pki/token")));
    assert!(tls.ca.is_some() && tls.identity.is_some() && !tls.skip_verify);
    assert_eq!(tls.server_name.as_deref(), Some("api"));

    let lax = at_home(&format!("{SECURE}, insecure-skip-tls-verify: true"), "token: MARK, exec: null").await.unwrap();
    assert_eq!((lax.token, lax.tls.skip_verify), (Some(Token::Given("MARK".into())), true));
}

#[tokio::test]
async fn no_credential_goes_over_plain_http() {
    assert_eq!(at_home("server: 'http://127.0.0.1:8001'", "token: MARK").await.unwrap().token, None);
}

#[tokio::test]
async fn the_files_in_the_variable_are_merged_and_the_first_wins() {
    let (first, second) = ("current-context: there", kubeconfig(SECURE, ""));
    let variables = [("KUBECONFIG", "DIR/absent::DIR/first:DIR/second"), ("HOME", "DIR")];
    let access = find(&variables, &[("first", first), ("second", &second), (".kube/config", "[")]).await.unwrap();
    assert_eq!(access.server.authority(), "127.0.0.2");
}

#[tokio::test]
async fn what_cannot_be_used_is_refused_by_name() {
    for (cluster, user, words) in [
        (SECURE, "exec: {command: MARK}", "a user with `exec`, which is not supported"),
        (SECURE, "auth-provider: {name: MARK}", "a user with `auth-provider`"),
        (SECURE, "token: MARK, as: MARK", "a user with `as`"),
        (SECURE, "username: MARK, password: MARK", "a user with `username`"),
        (SECURE, "client-key: pki/a.pem", "set both or neither"),
        (SECURE, "client-key-data: MARK!", "a `client-key-data` that is not base64"),
        (SECURE, "client-key: absent", "cannot use DIR/.kube/absent (`client-key`)"),
        (SECURE, "token: [MARK]", "DIR/.kube/config:4 is not valid: `users[0].user.token`"),
        ("server: 'http://me:MARK@127.0.0.1'", "", "a login in `server`"),
        ("proxy-url: MARK", "", "set `HTTPS_PROXY` instead"),
        ("", "", "`server` must start with"),
    ] {
        let error = at_home(cluster, user).await.unwrap_err();
        assert!(error.contains(words), "wanted {words:?} in: {error}");
    }
    for (file, words) in [(None, "set `KUBECONFIG`"), (Some(""), "no `current"), (Some("current-context: a"), "lacks")]
    {
        let files = Vec::from_iter(file.map(|content| (".kube/config", content)));
        let error = find(&[("HOME", "DIR")], &files).await.unwrap_err();
        assert!(error.contains(words), "wanted {words:?} in: {error}");
    }
}
