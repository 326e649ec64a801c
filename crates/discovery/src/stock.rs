//! The pipelines that are compiled in.

/// The name and the text of each one's file.
pub const STOCK: &[(&str, &str)] = &[
    ("docker.conf", include_str!("../stock/docker.conf")),
    ("net_listeners.conf", include_str!("../stock/net_listeners.conf")),
];
