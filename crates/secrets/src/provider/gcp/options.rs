//! The options of a `gcp-sm` store.

use std::sync::LazyLock;

use gleaner_config::{Address, Decoder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Gcp;
use super::login::{KEY_FILE, Source};
use crate::provider::options::{Options, Transport, base_url, or_default, require};
use crate::provider::session::Session;
use crate::provider::{Invalid, Service};

/// A store that reads from GCP Secret Manager.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "GCP Secret Manager", extend("required" = ["mode"]))]
pub(in crate::provider) struct GcpOptions {
    /// How to log in: as this machine's service account, or with a key file.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Mode")]
    mode: Option<Mode>,
    /// For the mode `service_account_file`.
    mode_service_account_file: KeyFileMode,
    /// The API's address. Empty means `https://secretmanager.googleapis.com`.
    endpoint: Address,
    /// The address of the metadata server. Empty means `http://metadata.google.internal`.
    metadata_endpoint: Address,
    #[serde(flatten)]
    transport: Transport,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Mode {
    Metadata,
    ServiceAccountFile,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
struct KeyFileMode {
    /// A service account's JSON key file, read at each login.
    path: String,
}

impl Options for GcpOptions {
    fn decoder() -> &'static Decoder<Self> {
        static DECODER: LazyLock<Decoder<GcpOptions>> = LazyLock::new(Decoder::new);
        &DECODER
    }

    fn transport(&self) -> &Transport {
        &self.transport
    }

    fn into_service(self) -> Result<Service, Invalid> {
        let source = match self.mode {
            None => return Err(Invalid::new("mode", "is not set; use `metadata` or `service_account_file`")),
            Some(Mode::Metadata) => {
                let base = or_default(self.metadata_endpoint.expose(), "http://metadata.google.internal");
                Source::Metadata(base_url("metadata_endpoint", base)?.direct())
            }
            Some(Mode::ServiceAccountFile) => {
                require(KEY_FILE, &self.mode_service_account_file.path)?;
                Source::KeyFile(self.mode_service_account_file.path)
            }
        };
        let base = base_url("endpoint", or_default(self.endpoint.expose(), "https://secretmanager.googleapis.com"))?;
        Ok(Service::Gcp(Box::new(Gcp { base, session: Session::new(source) })))
    }
}
