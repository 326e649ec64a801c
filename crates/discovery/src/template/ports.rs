//! The ports on which well-known exporters listen unless told otherwise.

/// In the order of the ports. The names become those of jobs, so none may change.
const EXPORTERS: &[(u16, &str)] = &[(9187, "postgresql_exporter")];

/// The exporter that listens on `port` by default.
pub(super) fn exporter(port: &str) -> Option<&'static str> {
    let index = EXPORTERS.binary_search_by_key(&port.parse().ok()?, |&(port, _)| port).ok()?;
    Some(EXPORTERS[index].1)
}
