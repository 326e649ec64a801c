//! A way to log in, as it is written and once it has been checked.

use gleaner_config::{Node, Secret, Username};
use gleaner_net::snmp::{AuthProtocol, Login, PrivProtocol, Security};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::Value;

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
const LONGEST_USERNAME: usize = 32;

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

#[derive(Clone, Copy)]
enum Version {
    V1,
    V2c,
    V3,
}

#[derive(Clone, Copy)]
enum Level {
    Open,
    Signed,
    Sealed,
}

/// The spelling that templates see, the others, and the meaning.
type Words<T> = &'static [(&'static str, &'static [&'static str], T)];

const VERSIONS: Words<Version> =
    &[("1", &["0"], Version::V1), ("2", &[], Version::V2c), ("2c", &[""], Version::V2c), ("3", &[], Version::V3)];
const LEVELS: Words<Level> = &[
    ("noAuthNoPriv", &["1", "none", ""], Level::Open),
    ("authNoPriv", &["2"], Level::Signed),
    ("authPriv", &["3"], Level::Sealed),
];
const AUTH_PROTOCOLS: Words<Option<AuthProtocol>> = &[
    ("", &["1", "none", "noAuth"], None),
    ("md5", &["2"], Some(AuthProtocol::Md5)),
    ("sha", &["3"], Some(AuthProtocol::Sha1)),
    ("sha224", &["4"], Some(AuthProtocol::Sha224)),
    ("sha256", &["5"], Some(AuthProtocol::Sha256)),
    ("sha384", &["6"], Some(AuthProtocol::Sha384)),
    ("sha512", &["7"], Some(AuthProtocol::Sha512)),
];
const PRIV_PROTOCOLS: Words<Option<PrivProtocol>> = &[
    ("", &["1", "none", "noPriv"], None),
    ("des", &["2"], Some(PrivProtocol::Des)),
    ("aes", &["3"], Some(PrivProtocol::Aes128)),
    ("aes192", &["4"], Some(PrivProtocol::Aes192Blumenthal)),
    ("aes256", &["5"], Some(PrivProtocol::Aes256Blumenthal)),
    ("aes192c", &["6"], Some(PrivProtocol::Aes192Reeder)),
    ("aes256c", &["7"], Some(PrivProtocol::Aes256Reeder)),
];

#[derive(Clone)]
pub(super) struct Credential {
    pub(super) login: Login,
    /// What templates know as `.Credential`.
    pub(super) fields: Value,
}

impl Credential {
    /// Nothing that is misspelt or missing leads to a weaker login. An error repeats no value.
    pub(super) fn new(options: &Options) -> Result<Self, String> {
        required("name", &options.name)?;
        let (version_name, version) = word("version", &options.version, VERSIONS)?;
        let (level_name, level) = word("security_level", &options.security_level, LEVELS)?;
        let (auth_name, auth) = word("auth_protocol", &options.auth_protocol, AUTH_PROTOCOLS)?;
        let (privacy_name, privacy) = word("priv_protocol", &options.priv_protocol, PRIV_PROTOCOLS)?;
        let community = || required("community", options.community.expose()).map(Secret::new);
        let login = match version {
            Version::V1 => Login::V1(community()?),
            Version::V2c => Login::V2c(community()?),
            Version::V3 => options.user(level, auth, privacy)?,
        };
        let fields = Value::record([
            ("Name", Value::setting(&options.name)),
            ("Version", Value::setting(version_name)),
            ("Community", literal("community", options.community.expose())?),
            ("UserName", literal("username", options.username.expose())?),
            ("SecurityLevel", Value::setting(if matches!(version, Version::V3) { level_name } else { "" })),
            ("AuthProtocol", Value::setting(auth_name)),
            ("AuthPassphrase", literal("auth_password", options.auth_password.expose())?),
            ("PrivacyProtocol", Value::setting(privacy_name)),
            ("PrivacyPassphrase", literal("priv_password", options.priv_password.expose())?),
            ("ContextName", literal("context_name", &options.context_name)?),
        ]);
        Ok(Self { login, fields })
    }
}

impl Options {
    fn user(&self, level: Level, auth: Option<AuthProtocol>, privacy: Option<PrivProtocol>) -> Result<Login, String> {
        if required("username", self.username.expose())?.len() > LONGEST_USERNAME {
            return Err(format!("`username` is longer than the {LONGEST_USERNAME} bytes that SNMP allows"));
        }
        if !self.auth_password.is_empty() || !self.priv_password.is_empty() {
            required("security_level", &self.security_level)?;
        }
        let auth = || protection("auth", auth, &self.auth_password);
        let security = match level {
            Level::Open => Security::Open,
            Level::Signed => Security::Signed(auth()?),
            Level::Sealed => Security::Sealed(auth()?, protection("priv", privacy, &self.priv_password)?),
        };
        Ok(Login::V3 { user: self.username.clone(), context: self.context_name.clone(), security })
    }
}

fn protection<P>(kind: &str, protocol: Option<P>, password: &Secret) -> Result<(P, Secret), String> {
    let both = protocol.zip(Some(password.clone()).filter(|password| !password.is_empty()));
    both.ok_or_else(|| format!("this `security_level` needs `{kind}_protocol` and `{kind}_password`"))
}

fn word<T: Copy>(option: &str, written: &str, words: Words<T>) -> Result<(&'static str, T), String> {
    let is_written = |word: &&str| word.eq_ignore_ascii_case(written.trim());
    let found = words.iter().find(|(name, others, _)| is_written(name) || others.iter().any(is_written));
    found.map(|&(name, _, meaning)| (name, meaning)).ok_or_else(|| {
        let names: Vec<_> = words.iter().map(|&(name, ..)| name).filter(|name| !name.is_empty()).collect();
        format!("`{option}` must be one of `{}`", names.join("`, `"))
    })
}

fn required<'a>(option: &str, text: &'a str) -> Result<&'a str, String> {
    if text.is_empty() { Err(format!("`{option}` is not set")) } else { Ok(text) }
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
