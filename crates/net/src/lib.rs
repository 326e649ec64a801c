//! The HTTP and TLS client that collectors share.
