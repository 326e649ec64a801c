//! The HTTP and TLS client that collectors share.
//!
//! A process makes one [`Net`]. A job flattens [`HttpOptions`] into its config, makes an [`HttpClient`] from them, and
//! calls [`HttpClient::stream`] or [`HttpClient::text`] at every tick. Whoever talks to an API, with requests that
//! differ, sends each [`Call`] through an [`ApiClient`]. A [`Connector`] opens a [`Stream`] for any other protocol.
//! Further ways to a target have modules of their own: [`docker`], [`icmp`], [`program`] and [`snmp`].
//!
//! Three rules hold throughout:
//!
//! - **Nothing runs in the background.** A connection makes progress only while the caller's future is polled, and is
//!   closed when that future is dropped. Calls that block run on the job's [`Isolated`](gleaner_runtime::Isolated).
//! - **A waiting client owns no buffer.** It has a socket and the bytes of its request. What it takes to read an answer
//!   is borrowed from the [`Net`] while that answer arrives.
//! - **No credential can be printed.** An [`Error`] is in our own words, and names its target by a [`RedactedUrl`].

mod api;
mod auth;
mod blocking;
mod body;
mod bounded;
mod client;
mod connections;
mod connector;
mod cookies;
mod deadline;
mod dial;
pub mod docker;
mod error;
mod file;
mod gunzip;
mod http1;
mod http2;
pub mod icmp;
mod net;
mod options;
mod pool;
pub mod program;
mod proxy;
mod redact;
mod request;
mod response;
mod route;
pub mod snmp;
mod stream;
mod tcp;
mod tls;

pub use api::{Answer, ApiClient, ApiUrl, Body, Call};
pub use blocking::{Blocking, Paths};
pub use body::Extent;
pub use bounded::{Bounded, overlong_list};
pub use client::HttpClient;
pub use connector::Connector;
pub use error::{Error, is_shortage};
pub use file::{read_small_file, stream_file};
pub use net::Net;
pub use options::{HttpOptions, TlsNames, TlsOptions};
pub use redact::RedactedUrl;
pub use response::Head;
pub use rustls::pki_types::CertificateDer;
pub use stream::Stream;
pub use tcp::race;
pub use tls::{Pem, PublicKey, TlsMaterial, certificates_in};
