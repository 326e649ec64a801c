use gleaner_config::StoreKind::{Aws, Azure, Gcp, Vault};
use gleaner_config::{Node, StoreKind};
use serde_json::{Value, json};

use super::World;
use crate::provider::{Provider, options, schema};

fn yaml(text: &str) -> Node {
    Node::from_yaml(text.as_bytes()).unwrap()
}

#[tokio::test]
async fn options_that_cannot_work_are_named_and_not_quoted() {
    let world = World::new().await;
    let vault = |rest| format!("addr: http://127.0.0.1:1\n{rest}");
    let app = |rest| format!("mode: service_principal\nmode_service_principal: {rest}");
    #[rustfmt::skip]
    let cases: &[(_, &str, _, _)] = &[
        (Vault, "mode: token", 1, "`addr` is not set"),
        (Vault, "mode: token\naddr: MARK", 2, "`addr` must start with http"),
        (Vault, "addr: http://me:MARK/x@kiln", 1, "`addr` is not a valid URL"),
        (Vault, "addr: http://kiln/?MARK", 1, "`addr` cannot hold `?`"),
        (Vault, &vault("mode:"), 2, "`mode` is not set"),
        (Vault, &vault("mode: MARK"), 2, "`mode`: expected one of `token`, `token_file`"),
        (Vault, &vault("mode: token\nmode_token:\n  token: ' '"), 4, "`mode_token.token` is not set"),
        (Vault, &vault("mode: token\nmode_token: {token: \"MARK\\nMARK\"}"), 3, "has a line break"),
        (Vault, &vault("namespace: \"MARK\\rMARK\""), 2, "`namespace` has a line break"),
        (Vault, &vault("mode: token_file"), 1, "`mode_token_file.path` is not set"),
        (Vault, &vault("mode: approle"), 1, "`mode_approle.role_id` is not set"),
        (Vault, &vault("mode: approle\nmode_approle: {role_id: a, secret_id: MARK, secret_id_file: b}"), 3, "keep one"),
        (Vault, &vault("mode: approle\nmode_approle: {role_id: a, mount: ../MARK}"), 3, "`mode_approle.mount` must"),
        (Vault, &vault("mode: kubernetes"), 1, "`mode_kubernetes.role` is not set"),
        (Vault, &vault("timeout: -1"), 2, "`timeout`"),
        (Vault, &vault("tls_cert: a"), 2, "`tls_cert` is set without `tls_key`"),
        (Aws, "auth_mode: env", 1, "`region` is not set"),
        (Aws, "auth_mode: env\nregion: MARK.example/", 2, "`region` may hold only"),
        (Aws, "region: a", 1, "`auth_mode` is not set"),
        (Aws, "region: a\nauth_mode: ecs\necs_endpoint: MARK", 3, "`ecs_endpoint` must start"),
        (Azure, &app("{tenant_id: a, client_secret: MARK}"), 2, "`mode_service_principal.client_id` is not set"),
        (Azure, &app("{tenant_id: a, client_id: b}"), 2, "`mode_service_principal.client_secret` is not set"),
        (Azure, &app("{tenant_id: a/MARK, client_id: b, client_secret: c}"), 2, "tenant_id` may hold only"),
        (Azure, "mode: default\nscope: --MARK", 2, "`scope` must be"),
        (Azure, "mode: default\nendpoint: '{vault}.MARK'", 2, "`endpoint` must start"),
        (Gcp, "endpoint: http://127.0.0.1:1", 1, "`mode` is not set"),
        (Gcp, "mode: service_account_file", 1, "`mode_service_account_file.path` is not set"),
    ];
    for &(kind, text, line, words) in cases {
        let invalid = Provider::new(kind, &yaml(text), world.surroundings()).unwrap_err();
        assert!(invalid.to_string().contains(words) && !format!("{invalid:?}").contains("MARK"), "{text}: {invalid}");
        assert_eq!(invalid.line(), Some(line), "{text}");
    }
}

#[tokio::test]
async fn building_needs_no_file_and_only_warns_of_an_unknown_option() {
    let world = World::new().await;
    let text = format!(
        "addr: {}\nmode: ' Kubernetes '\nmode_kubernetes: {{role: a}}\ntls_ca: /absent\nadr: b",
        world.mock.url
    );
    let (_, warnings) = Provider::new(Vault, &yaml(&text), world.surroundings()).unwrap();
    assert_eq!(Vec::from_iter(warnings.iter().map(|warning| warning.line())), [Some(5)]);
    world.mock.heard([]);
}

#[test]
fn written_options_have_their_defaults_and_read_back_the_same() {
    let written = |kind, text| {
        let first = options(kind, &yaml(text)).unwrap();
        assert_eq!(options(kind, &first.clone().into()).unwrap(), first);
        first
    };
    let modes = |options: &Value| {
        Vec::from_iter(options.as_object().unwrap().keys().filter(|key| key.contains("mode")).cloned()).join(" ")
    };
    let token =
        written(Vault, "{mode: Token, mode_token: {token: '${env:A}'}, mode_approle: {role_id: a}, timeout: 0}");
    assert_eq!((&token["mode_token"], &token["timeout"]), (&json!({"token": "${env:A}"}), &json!(3)));
    assert_eq!(modes(&token), "mode mode_token");
    assert_eq!(written(Vault, "mode: approle")["mode_approle"]["mount"], "approle");
    assert_eq!(written(Aws, "{auth_mode: env, timeout: 1500ms}")["timeout"], 1.5);

    let unknown = written(Vault, "{mode: '${env:MODE}', mode_token: {token: 0123}, mode_approle: null}");
    assert_eq!((&unknown["mode"], &unknown["mode_token"]["token"]), (&json!("${env:MODE}"), &json!("0123")));
    assert_eq!(modes(&unknown), "mode mode_token");
    for kind in StoreKind::ALL {
        assert_eq!(modes(&written(kind, "{}")), "");
        assert!(options(kind, &yaml("timeout: soon")).is_err());
    }
}

#[test]
fn schemas_stand_alone_and_mark_every_credential() {
    for kind in StoreKind::ALL {
        let text = schema(kind).to_string();
        assert!(!text.contains("$ref") && !text.contains("null"), "{text}");
        assert_eq!(schema(kind)["properties"]["timeout"]["default"], 3);
    }
    for (kind, mode, option) in [
        (Vault, "mode_token", "token"),
        (Vault, "mode_approle", "role_id"),
        (Vault, "mode_approle", "secret_id"),
        (Azure, "mode_service_principal", "client_secret"),
    ] {
        assert_eq!(schema(kind)["properties"][mode]["properties"][option]["format"], "password");
    }
}
