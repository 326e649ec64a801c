//! What the option `dsn` says: where the server is, and how to log in.

mod defaults;
mod syntax;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gleaner_sdk::config::{Address, Secret};
use gleaner_sdk::net::TlsOptions;
use gleaner_sdk::{Env, Error, Result};

use self::syntax::Parameters;
pub(super) use self::syntax::password_in;

/// The account under which Netdata runs its plugins.
const DEFAULT_USER: &str = "netdata";
const DEFAULT_PORT: u16 = 5432;

/// Parameters of other clients that change nothing here. The server would refuse them.
const IGNORED: &str = "default_query_exec_mode description_cache_capacity krbspn krbsrvname max_protocol_version \
                       min_protocol_version servicefile sslnegotiation sslsni statement_cache_capacity";

pub(super) struct Dsn {
    /// In the order in which to try them. There is at least one.
    pub(super) hosts: Vec<Host>,
    pub(super) database: String,
    pub(super) user: String,
    pub(super) password: Secret,
    pub(super) passfile: String,
    pub(super) ssl_mode: SslMode,
    pub(super) tls: TlsOptions,
    pub(super) channel_binding: ChannelBinding,
    /// The ways in which the server may have us log in.
    pub(super) methods: Vec<Method>,
    /// The kinds of server that will do, of which the first is preferred.
    pub(super) roles: &'static [Role],
    /// For each host. Zero leaves it to `timeout`.
    pub(super) connect_timeout: Duration,
    /// The run-time parameters, which go to the server as they are.
    pub(super) settings: Parameters,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Host {
    /// A name, an address, or the directory of a Unix socket.
    pub(super) name: String,
    pub(super) port: u16,
}

impl Host {
    pub(super) fn is_socket(&self) -> bool {
        self.name.starts_with('/')
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChannelBinding {
    Disable,
    Prefer,
    Require,
}

/// A way to log in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    None,
    Password,
    Md5,
    Scram,
}

/// What `target_session_attrs` can ask of a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

/// None repeats a part of the DSN, since a slip can put the password anywhere.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
enum Invalid {
    #[error("`dsn` is empty; write one such as `postgres://netdata@127.0.0.1:5432/postgres`")]
    Empty,
    #[error("`dsn` is not a valid URL; percent-encode any of `/?@%` in its password and names")]
    Url,
    #[error("`dsn` is neither a `postgres://` URL nor a list of `keyword=value`; put a value with spaces in `'`")]
    Keywords,
    #[error("`dsn` has a parameter with no name, or with a NUL character")]
    Parameter,
    #[error("`dsn` needs one port from 1 to 65535, or one for each host; in a URL, percent-encode the password")]
    Port,
    #[error("`connect_timeout` in `dsn` must be a whole number of seconds")]
    ConnectTimeout,
    #[error("`{0}` in `dsn` must be one of {1}")]
    Choice(&'static str, String),
    #[error("`sslpassword` in `dsn` is not supported; give `sslkey` a key that is not encrypted")]
    EncryptedKey,
}

impl Dsn {
    /// What `text` leaves open comes from its service, the environment and the home directory, as in other clients.
    pub(super) async fn read(text: &Address, sends_token: bool, env: &Env, timeout: Duration) -> Result<Self> {
        let mut parameters = syntax::parse(text.expose()).map_err(Error::invalid_config)?;
        defaults::fill(&mut parameters, env, timeout).await?;
        // A cloud's token is sent as it is, and is good for other servers too.
        if sends_token && parameters.get("sslmode").is_none_or(String::is_empty) {
            parameters.insert("sslmode".to_owned(), "verify-full".to_owned());
        }
        Self::from(parameters).map_err(Error::invalid_config)
    }

    fn from(mut parameters: Parameters) -> Result<Self, Invalid> {
        parameters.retain(|key, value| !value.is_empty() && !IGNORED.split(' ').any(|ignored| ignored == key));
        parameters.entry("application_name".to_owned()).or_insert_with(|| "gleaner".to_owned());
        parameters.insert("client_encoding".to_owned(), "UTF8".to_owned());
        let mut take = |key: &str| parameters.remove(key).unwrap_or_default();

        if !take("sslpassword").is_empty() {
            return Err(Invalid::EncryptedKey);
        }
        let user = Some(take("user")).filter(|user| !user.is_empty()).unwrap_or_else(|| DEFAULT_USER.to_owned());
        let (ssl_mode, tls_ca) = trust(&take("sslmode"), take("sslrootcert"))?;
        let tls_skip_verify = !matches!(ssl_mode, SslMode::VerifyCa | SslMode::VerifyFull);
        let bindings = [
            ("prefer", ChannelBinding::Prefer),
            ("disable", ChannelBinding::Disable),
            ("require", ChannelBinding::Require),
        ];
        Ok(Self {
            hosts: hosts(&take("host"), &take("port"))?,
            database: Some(take("dbname")).filter(|name| !name.is_empty()).unwrap_or_else(|| user.clone()),
            user,
            password: take("password").into(),
            passfile: take("passfile"),
            ssl_mode,
            tls: TlsOptions { tls_ca, tls_cert: take("sslcert"), tls_key: take("sslkey"), tls_skip_verify },
            channel_binding: choose("channel_binding", &take("channel_binding"), &bindings)?,
            methods: methods(&take("require_auth"))?,
            roles: roles(&take("target_session_attrs"))?,
            connect_timeout: match &*take("connect_timeout") {
                "" => Duration::ZERO,
                seconds => Duration::from_secs(seconds.parse().map_err(|_| Invalid::ConnectTimeout)?),
            },
            settings: parameters,
        })
    }
}

/// No word means the first choice.
fn choose<T: Copy>(key: &'static str, word: &str, choices: &[(&str, T)]) -> Result<T, Invalid> {
    let chosen = choices.iter().find(|(name, _)| word.is_empty() || *name == word);
    let names = || choices.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    chosen.map(|&(_, value)| value).ok_or_else(|| Invalid::Choice(key, names()))
}

fn hosts(names: &str, ports: &str) -> Result<Vec<Host>, Invalid> {
    let port = |text: &str| if text.is_empty() { Some(DEFAULT_PORT) } else { text.parse().ok().filter(|&it| it != 0) };
    let ports: Vec<_> = ports.split(',').map(port).collect::<Option<_>>().ok_or(Invalid::Port)?;
    if ports.len() != 1 && ports.len() != names.split(',').count() {
        return Err(Invalid::Port);
    }
    let names = names.split(',').map(|name| if name.is_empty() { "localhost" } else { name });
    Ok(names.zip(ports.into_iter().cycle()).map(|(name, port)| Host { name: name.to_owned(), port }).collect())
}

/// The mode that is in effect, and the file of authorities.
fn trust(mode: &str, roots: String) -> Result<(SslMode, String), Invalid> {
    use SslMode::{Allow, Disable, Prefer, Require, VerifyCa, VerifyFull};
    let modes = [
        ("prefer", Prefer),
        ("disable", Disable),
        ("allow", Allow),
        ("require", Require),
        ("verify-ca", VerifyCa),
        ("verify-full", VerifyFull),
    ];
    Ok(match (choose("sslmode", mode, &modes)?, &*roots) {
        // Anyone can get a certificate from a public authority, so only the name proves something.
        (_, "system") => (VerifyFull, String::new()),
        (Require, roots) if !roots.is_empty() => (VerifyCa, roots.to_owned()),
        (mode @ (VerifyCa | VerifyFull), _) => (mode, roots),
        (mode, _) => (mode, String::new()),
    })
}

/// Reads a list of the methods that are allowed, or of those that are not, each with a `!`.
fn methods(list: &str) -> Result<Vec<Method>, Invalid> {
    let known = [
        ("none", Some(Method::None)),
        ("password", Some(Method::Password)),
        ("md5", Some(Method::Md5)),
        ("scram-sha-256", Some(Method::Scram)),
        ("gss", None),
        ("sspi", None),
        ("oauth", None),
    ];
    let forbids = list.is_empty() || list.starts_with('!');
    let words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
    let words = words.map(|word| if forbids { word.strip_prefix('!').unwrap_or("?") } else { word });
    let listed: Vec<_> = words.map(|word| choose("require_auth", word, &known)).collect::<Result<_, _>>()?;
    Ok(known.iter().filter(|(_, method)| listed.contains(method) != forbids).filter_map(|&(_, it)| it).collect())
}

fn roles(word: &str) -> Result<&'static [Role], Invalid> {
    let choices: [(_, &[_]); _] = [
        ("any", &[Role::Any]),
        ("read-write", &[Role::ReadWrite]),
        ("read-only", &[Role::ReadOnly]),
        ("primary", &[Role::Primary]),
        ("standby", &[Role::Standby]),
        ("prefer-standby", &[Role::Standby, Role::Any]),
    ];
    choose("target_session_attrs", word, &choices)
}

#[cfg(feature = "fuzzing")]
pub(crate) fn fuzz(text: &str) -> Option<String> {
    std::hint::black_box((syntax::service(text, "shop"), password_in(text, ["host", "5432", "shop", "user"])));
    syntax::parse(text).and_then(Dsn::from).err().map(|error| error.to_string())
}
