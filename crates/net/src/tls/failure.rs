//! Why TLS failed. The library's own messages quote names from the peer's certificate, so they are not passed on.

use rustls::{AlertDescription as Alert, CertificateError as Certificate};

#[derive(Debug, thiserror::Error)]
pub(crate) enum HandshakeError {
    #[error("its certificate is not from a trusted authority; put the authority's certificate in `tls_ca`")]
    Untrusted,
    #[error("its certificate is for another name; use a host that is among its subject alternative names")]
    Misnamed,
    #[error("its certificate has expired; renew it, or check this machine's clock")]
    Expired,
    #[error("its certificate is not valid yet; check this machine's clock")]
    Early,
    #[error("its certificate is not meant for a server")]
    Purpose,
    #[error("its certificate is malformed or of an outdated kind; replace it, or set `tls_skip_verify`")]
    Unusable,
    #[error("it wants a client certificate that it trusts; check `tls_cert` and `tls_key`")]
    ClientRejected,
    #[error("it shares no TLS 1.2 or 1.3 cipher with us, or wants a client certificate (`tls_cert` and `tls_key`)")]
    NothingInCommon,
    #[error("it does not offer HTTP/2; turn `force_http2` off")]
    NoHttp2,
    #[error("it does not speak TLS on this port; try http://")]
    NotTls,
    #[error("it closed the connection during the handshake")]
    Closed,
    #[error("its host name is not one that a certificate can carry")]
    Name,
    #[error("it sent the alert {0:?}")]
    Alert(Alert),
    #[error("it broke the protocol")]
    Protocol,
}

impl From<&rustls::Error> for HandshakeError {
    fn from(error: &rustls::Error) -> Self {
        match error {
            rustls::Error::InvalidCertificate(problem) => match problem {
                Certificate::UnknownIssuer | Certificate::BadSignature => Self::Untrusted,
                Certificate::NotValidForName | Certificate::NotValidForNameContext { .. } => Self::Misnamed,
                Certificate::Expired | Certificate::ExpiredContext { .. } => Self::Expired,
                Certificate::NotValidYet | Certificate::NotValidYetContext { .. } => Self::Early,
                Certificate::InvalidPurpose | Certificate::InvalidPurposeContext { .. } => Self::Purpose,
                _ => Self::Unusable,
            },
            rustls::Error::AlertReceived(alert) => match alert {
                Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::UnknownCA
                | Alert::UnsupportedCertificate => Self::ClientRejected,
                Alert::HandshakeFailure | Alert::InsufficientSecurity | Alert::ProtocolVersion => Self::NothingInCommon,
                Alert::NoApplicationProtocol => Self::NoHttp2,
                other => Self::Alert(*other),
            },
            rustls::Error::PeerIncompatible(_) => Self::NothingInCommon,
            rustls::Error::InvalidMessage(_) => Self::NotTls,
            _ => Self::Protocol,
        }
    }
}
