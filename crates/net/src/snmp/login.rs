//! Who we are to a device.

use std::convert::Infallible;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use async_snmp::{
    Auth, AuthProtocol, ClientBuilder, DesSaltState, MasterKeys, PersistedDesSaltState, PrivProtocol, UsmConfig,
};
use gleaner_config::{Secret, Username};

use super::Error;

/// The shortest password that the library takes.
const SHORTEST: usize = 8;

/// A version of the protocol, with what it needs.
#[derive(Clone, Debug)]
pub enum Login {
    /// A community.
    V1(Secret),
    /// A community.
    V2c(Secret),
    /// A user.
    V3 {
        /// Of 1 to 32 bytes.
        user: Username,
        /// Empty for the default one.
        context: String,
        /// How its messages are protected.
        security: Security,
    },
}

/// A security level of version 3, with its protocols and their passwords.
#[derive(Clone, Debug)]
pub enum Security {
    /// `noAuthNoPriv`.
    Open,
    /// `authNoPriv`.
    Signed((AuthProtocol, Secret)),
    /// `authPriv`.
    Sealed((AuthProtocol, Secret), (PrivProtocol, Secret)),
}

/// A login whose passwords have been hashed.
pub struct Keys {
    auth: Auth,
    salts: Option<DesSaltState>,
}

impl Keys {
    /// Hashes a megabyte for each password, so it blocks for some milliseconds.
    pub fn derive(login: &Login) -> Result<Self, Error> {
        let auth = match login {
            Login::V1(community) => Auth::v1(community.expose()),
            Login::V2c(community) => Auth::v2c(community.expose()),
            Login::V3 { user, context, security } => {
                let user = UsmConfig::new(user.expose().to_owned()).context_name(context.clone());
                secured(user, security).map_err(|_| Error::Login)?.into()
            }
        };
        let uses_des = matches!(login, Login::V3 { security: Security::Sealed(_, (PrivProtocol::Des, _)), .. });
        Ok(Self { auth, salts: uses_des.then(des_salts) })
    }

    pub(super) fn builder(&self) -> ClientBuilder {
        self.salts.iter().cloned().fold(ClientBuilder::new(self.auth.clone()), ClientBuilder::des_salt_state)
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").finish_non_exhaustive()
    }
}

fn secured(user: UsmConfig, security: &Security) -> async_snmp::CryptoResult<UsmConfig> {
    let signing = |(protocol, password): &(_, _)| MasterKeys::new(*protocol, &lengthened(password));
    match security {
        Security::Open => Ok(user),
        Security::Signed(auth) => user.with_master_keys(signing(auth)?),
        Security::Sealed(auth, (protocol, password)) => {
            user.with_master_keys(signing(auth)?.with_privacy(*protocol, &lengthened(password))?)
        }
    }
}

/// Some devices allow short passwords. A key is the hash of its password repeated (RFC 3414, A.2), so repeating it
/// beforehand changes nothing.
fn lengthened(password: &Secret) -> Vec<u8> {
    let bytes = password.expose().as_bytes();
    bytes.repeat(SHORTEST.div_ceil(bytes.len().max(1)))
}

/// Half of a DES salt is the sender's count of boots. We keep none, so a random one keeps salts from repeating.
fn des_salts() -> DesSaltState {
    let boots = 1 + (RandomState::new().hash_one(()) >> 34) as u32;
    let salts = PersistedDesSaltState::new(boots).and_then(|it| DesSaltState::restart(it, |_| Ok::<_, Infallible>(())));
    salts.expect("the count is from 1 to 2^30")
}
