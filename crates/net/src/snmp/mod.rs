//! SNMP versions 1, 2c and 3 over UDP.
//!
//! A [`Login`] is turned into [`Keys`] once, and those open a [`Session`] with any number of devices.

mod login;
mod transport;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io};

pub use async_snmp::{AuthProtocol, PrivProtocol, Value, VarBind};
use async_snmp::{Client, ErrorKind, ErrorStatus, Oid, Retry};
use futures_util::{StreamExt, TryStreamExt};
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

pub use self::login::{Keys, Login, Security};
use self::transport::Udp;

/// Why a device gave no values. It holds neither a credential nor anything that the device has sent.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The fault is this machine's.
    #[error("cannot open a UDP socket: {0}")]
    Socket(io::Error),
    /// The login can work with no device.
    #[error("the login is not valid; an SNMPv3 user's name has 1 to 32 bytes, and a password is not empty")]
    Login,
    /// Versions 1 and 2c meet a wrong community with silence too.
    #[error("no answer came")]
    Unanswered,
    /// There is a device, and it does not accept the login.
    #[error("the device does not accept the login; check the user, the level, the protocols and the passwords")]
    Refused,
    /// There is a device, and its answer is of no use.
    #[error("the device's answer is an error, or is not valid SNMP")]
    Answer,
}

impl Error {
    fn of(error: &async_snmp::Error) -> Self {
        match (error, error.kind()) {
            (async_snmp::Error::Snmp { status: ErrorStatus::AuthorizationError, .. }, _)
            | (_, ErrorKind::Auth | ErrorKind::Report) => Self::Refused,
            (_, ErrorKind::Timeout | ErrorKind::Network) => Self::Unanswered,
            (_, ErrorKind::Config) => Self::Login,
            _ => Self::Answer,
        }
    }
}

/// A socket for one device. A request that gets no answer is not sent again.
pub struct Session {
    client: Client<Udp>,
    has_answered: Arc<AtomicBool>,
    has_given_values: bool,
}

impl Session {
    /// Sends nothing yet. `timeout` bounds each request.
    pub async fn open(device: SocketAddr, keys: &Keys, timeout: Duration) -> Result<Self, Error> {
        let builder = keys.builder().request_timeout(timeout).retry(Retry::none());
        let transport = Udp::connect(device).await?;
        let has_answered = transport.has_answered.clone();
        let client = builder.build_with_transport(transport).map_err(|error| Error::of(&error))?;
        Ok(Self { client, has_answered, has_given_values: false })
    }

    /// The first `most` values below `root`, by GETNEXT in version 1 and by GETBULK in the others.
    pub async fn walk(&mut self, root: &[u32], most: usize) -> Result<Vec<VarBind>, Error> {
        let mut options = self.client.walk_options();
        options.max_repetitions = options.max_repetitions.min(most.try_into().unwrap_or(u32::MAX));
        let walk = async {
            let values = self.client.walk_with(Oid::from_slice(root), options)?.take(most);
            values.inspect_ok(|_| self.has_given_values = true).try_collect().await
        };
        // The library would log user names, and a line for each flaw in each packet.
        walk.with_subscriber(Dispatch::none()).await.map_err(|error| match Error::of(&error) {
            // In version 3 a device tells anyone who it is. Its refusal cannot be signed, and so passes for silence.
            Error::Unanswered if self.has_answered.load(Ordering::Relaxed) && !self.has_given_values => Error::Refused,
            error => error,
        })
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.client.peer_addr()).finish()
    }
}
