//! A way to log in, as it is written and once it has been checked.

use gleaner_config::{Node, Secret, Username};
use gleaner_net::snmp::{Login, OptionNames, Written};
use gleaner_template::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const FIELDS: [&str; 10] = [
    "Credential.Name",
    "Credential.Version",
    "Credential.Community",
    "Credential.UserName",
    "Credential.SecurityLevel",
    "Credential.AuthProtocol",
    "Credential.AuthPassphrase",
    "Credential.PrivacyProtocol",
    "Credential.PrivacyPassphrase",
    "Credential.ContextName",
];
const NAMES: OptionNames = OptionNames {
    version: "version",
    user: "username",
    level: "security_level",
    auth: ("auth_protocol", "auth_password"),
    privacy: ("priv_protocol", "priv_password"),
};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
pub(super) struct Options {
    /// What `networks` call it.
    pub(super) name: String,
    /// `1`, `2c` or `3`. Empty means `2c`.
    version: String,
    /// The password of versions 1 and 2c.
    community: Secret,
    /// The user of version 3.
    username: Username,
    /// `noAuthNoPriv`, `authNoPriv` or `authPriv`.
    security_level: String,
    /// `md5`, `sha`, `sha224`, `sha256`, `sha384` or `sha512`.
    auth_protocol: String,
    /// The password with which messages are signed.
    auth_password: Secret,
    /// `des`, `aes`, `aes192`, `aes256`, or Cisco's `aes192c` or `aes256c`.
    priv_protocol: String,
    /// The password with which messages are encrypted.
    priv_password: Secret,
    /// The context of version 3. Empty means the default one.
    context_name: String,
}

#[derive(Clone)]
pub(super) struct Credential {
    pub(super) login: Login,
    /// What templates know as `.Credential`.
    pub(super) fields: Value,
}

impl Credential {
    /// An error repeats no value.
    pub(super) fn new(options: &Options) -> Result<Self, String> {
        if options.name.is_empty() {
            return Err("`name` is not set".into());
        }
        let written = Written {
            version: &options.version,
            community: &options.community,
            user: &options.username,
            level: &options.security_level,
            auth: (&options.auth_protocol, &options.auth_password),
            privacy: (&options.priv_protocol, &options.priv_password),
            context: &options.context_name,
        };
        let (login, spellings) = written.check(&NAMES)?;
        let fields = Value::record([
            ("Name", Value::setting(&options.name)),
            ("Version", Value::setting(spellings.version)),
            ("Community", literal("community", options.community.expose())?),
            ("UserName", literal("username", options.username.expose())?),
            ("SecurityLevel", Value::setting(spellings.level)),
            ("AuthProtocol", Value::setting(spellings.auth)),
            ("AuthPassphrase", literal("auth_password", options.auth_password.expose())?),
            ("PrivacyProtocol", Value::setting(spellings.privacy)),
            ("PrivacyPassphrase", literal("priv_password", options.priv_password.expose())?),
            ("ContextName", literal("context_name", &options.context_name)?),
        ]);
        Ok(Self { login, fields })
    }
}

/// A probe would send a reference as it is written, and so find nothing.
fn literal(option: &str, text: &str) -> Result<Value, String> {
    let mut has_reference = false;
    Node::from(text).visit_references(&mut |_| has_reference = true);
    if has_reference {
        return Err(format!("`{option}` holds a reference, and those are not resolved here; write the value itself"));
    }
    Ok(Value::setting(text))
}
