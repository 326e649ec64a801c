//! The API of a Docker engine, which Podman serves too.

use std::fmt;
use std::time::Duration;

use gleaner_runtime::Isolated;

use crate::{ApiClient, ApiUrl, Bounded, Call, Net, TlsOptions};

const DEFAULT_SOCKET: &str = "/var/run/docker.sock";
const DEFAULT_PORT: u16 = 2375;
/// A ping is answered with `OK`, or with a proxy's error page.
const MOST_PING_BYTES: u64 = 64 << 10;

/// The containers or images that an engine lists.
pub type List<T> = Bounded<T, 100_000>;

/// Why an engine cannot be asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The option or variable of this name is no address of an engine.
    #[error("`{0}` must be `unix://` and the path of a socket, or `tcp://` and a host and port")]
    Address(&'static str),
    /// The exchange has failed.
    #[error(transparent)]
    Call(#[from] crate::Error),
    /// The answer is not a success.
    #[error("the answer has status {0}; check that `address` is an engine's, and that any proxy allows the call")]
    Status(u16),
}

/// One of a container's ports, as an engine lists it.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Port {
    /// Inside the container.
    pub private_port: u16,
    /// Such as `tcp`.
    #[serde(rename = "Type")]
    pub protocol: String,
    /// Where it is published, if it is.
    #[serde(rename = "IP")]
    pub public_ip: String,
    /// Zero unless it is published.
    pub public_port: u16,
}

/// As `docker ps` shows it.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { private_port, protocol, public_ip, public_port } = self;
        match public_port {
            0 => {}
            _ if public_ip.contains(':') => write!(f, "[{public_ip}]:{public_port}->")?,
            _ => write!(f, "{public_ip}:{public_port}->")?,
        }
        write!(f, "{private_port}/{protocol}")
    }
}

/// Where an engine listens.
#[derive(Clone, Debug)]
pub struct Address(ApiUrl);

impl Address {
    /// The option `address` unless it is empty, else the variable `DOCKER_HOST`, else the usual socket.
    pub fn choose(address: &str, docker_host: Option<&str>) -> Result<Self, Error> {
        let (option, text) = match (address.trim(), docker_host) {
            ("", Some(host)) => ("DOCKER_HOST", host.trim()),
            ("", None) => ("address", DEFAULT_SOCKET),
            (address, _) => ("address", address),
        };
        let implied = if text.starts_with('/') { "unix" } else { "tcp" };
        let url = match text.split_once("://").unwrap_or((implied, text)) {
            (_, "") => None,
            ("unix", path) => Some(ApiUrl::socket(option, path.as_ref())),
            ("tcp", place) => ApiUrl::parse(option, &tcp_url(place)).ok(),
            _ => ApiUrl::parse(option, text).ok(),
        };
        url.map(Self).ok_or(Error::Address(option))
    }
}

fn tcp_url(place: &str) -> String {
    let (authority, path) = place.split_once('/').unwrap_or((place, ""));
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    if has_port { format!("http://{place}") } else { format!("http://{authority}:{DEFAULT_PORT}/{path}") }
}

/// An engine, and the version of its API. Make a new one after a failure, since the engine may have been replaced.
#[derive(Debug)]
pub struct Engine {
    client: ApiClient,
    root: ApiUrl,
}

impl Engine {
    /// Asks the engine for the version of its API, and speaks that one: any fixed version is too new for some engines
    /// and too old for others. `timeout` bounds each call.
    pub async fn connect(address: &Address, timeout: Duration, net: &Net, isolated: &Isolated) -> Result<Self, Error> {
        let client = ApiClient::new(timeout, &TlsOptions::default(), net, isolated)?;
        let pong = client.send(Call::get(address.0.join(["_ping"])), MOST_PING_BYTES).await?;
        // A proxy may hide it. A path without one means the engine's own too, but is deprecated.
        let version = pong.header("api-version").map(|version| format!("v{version}"));
        Ok(Self { client, root: address.0.join(version.as_deref()) })
    }

    /// The body of a successful answer, of at most `limit` bytes.
    pub async fn get(&self, path: &[&str], query: &[(&str, &str)], limit: u64) -> Result<Vec<u8>, Error> {
        let url = self.root.join(path.iter().copied());
        let url = query.iter().fold(url, |url, (name, value)| url.with_query(name, value));
        let answer = self.client.send(Call::get(url), limit).await?;
        if answer.status == 200 { Ok(answer.body) } else { Err(Error::Status(answer.status)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_option_comes_before_the_variable_and_that_before_the_usual_socket() {
        for (address, variable, want) in [
            ("", None, Ok("unix:///var/run/docker.sock")),
            ("unix:///run/a.sock", Some("/run/b.sock"), Ok("unix:///run/a.sock")),
            ("", Some("/run/b.sock"), Ok("unix:///run/b.sock")),
            ("", Some("kiln:2000"), Ok("http://kiln:2000")),
            ("tcp://kiln", None, Ok("http://kiln:2375")),
            ("tcp://[::1]/engine", None, Ok("http://[::1]:2375")),
            ("tcp://[::1]:80", None, Ok("http://[::1]")),
            ("https://kiln:2376", None, Ok("https://kiln:2376")),
            ("unix://", None, Err("address")),
            ("tcp://kiln:port", None, Err("address")),
            ("", Some("ssh://me@kiln"), Err("DOCKER_HOST")),
        ] {
            let got = Address::choose(address, variable).map(|it| format!("{:?}", it.0)).map_err(|it| it.to_string());
            assert_eq!(got, want.map(|url| format!("{url:?}")).map_err(|option| Error::Address(option).to_string()));
        }
    }
}
