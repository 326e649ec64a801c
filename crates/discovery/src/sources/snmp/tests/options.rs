use serde_json::json;

use super::{community, scan, with};
use crate::sources::trial;
use crate::testing::Machine;

fn refusal(file: &serde_json::Value) -> String {
    trial::build(file, &Machine::default()).unwrap_err().to_string()
}

#[test]
fn nothing_misspelt_or_missing_leads_to_a_weaker_login() {
    let user = json!({
        "name": "new", "version": 3, "username": "private", "security_level": "AUTHPRIV",
        "auth_protocol": "SHA256", "auth_password": "private", "priv_protocol": "aes256C", "priv_password": "private",
    });
    trial::build(&scan("127.0.0.1", std::slice::from_ref(&user), json!({}), ""), &Machine::default()).unwrap();
    for (change, cause) in [
        (json!({"name": ""}), "`name` is not set"),
        (json!({"version": "private"}), "`version` must be one of `1`, `2`, `2c`, `3`"),
        (json!({"version": ""}), "`community` is not set"),
        (json!({"username": ""}), "`username` is not set"),
        (json!({"username": "private".repeat(5)}), "`username` is longer than"),
        (json!({"security_level": "authPrivate"}), "`security_level` must be one of"),
        (json!({"security_level": ""}), "`security_level` is not set"),
        (json!({"auth_protocol": "sha-private"}), "`auth_protocol` must be one of `md5`, "),
        (json!({"auth_protocol": "none"}), "this `security_level` needs `auth_protocol` and `auth_password`"),
        (json!({"priv_protocol": 8}), "`priv_protocol` must be one of `des`, "),
        (json!({"priv_password": ""}), "this `security_level` needs `priv_protocol` and `priv_password`"),
        (json!({"auth_password": "${env:private}"}), "`auth_password` holds a reference, and those are not resolved"),
        (json!({"version": 1, "community": "a${file:/private}"}), "`community` holds a reference"),
    ] {
        let error = refusal(&scan("127.0.0.1", &[with(user.clone(), change)], json!({}), ""));
        assert!(error.starts_with(&format!("`credentials[0]`: {cause}")) && !error.contains("private"), "{error}");
    }
}

#[test]
fn networks_and_credentials_must_fit_together() {
    let network = |subnet, credential| json!({"subnet": subnet, "credential": credential});
    for (change, cause) in [
        (json!({"credentials": []}), "`credentials` needs at least one"),
        (json!({"credentials": [community(), community()]}), "`credentials[1]`: an earlier one"),
        (json!({"networks": []}), "`networks` needs at least one"),
        (json!({"networks": [network("127.0.0.1", "new")]}), "`networks[0]`: `credential` names none"),
        (
            json!({"networks": [network("127.0.0.1", "old"), network("127.0.0.1/32", "old")]}),
            "`networks[1]`: an earlier",
        ),
        (json!({"networks": [network("127.0.0.0/8", "old")]}), "`networks[0]`: `subnet` has more than 512"),
        (json!({"port": 0}), "`port`"),
    ] {
        let error = refusal(&scan("127.0.0.1", &[community()], change, ""));
        assert!(error.starts_with(cause), "{error}");
    }
}
