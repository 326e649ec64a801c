//! The host that one table's charts are on.

use std::sync::Arc;

use gleaner_wire::host::{Host, SELECT_LOCAL};

use crate::table::Table;

/// Where the daemon has a table's charts, and whether it has been told of that host.
#[derive(Debug, Default)]
pub(crate) struct Seat {
    /// `None` is the local host.
    host: Option<Arc<Host>>,
    is_defined: bool,
}

impl Seat {
    /// Puts what `write` appends on this host, and ends on the local one.
    ///
    /// If it appends nothing, the host is neither created nor kept from going stale.
    pub(crate) fn visit<T>(&mut self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let Some(host) = &self.host else { return write(out) };
        let start = out.len();
        if !self.is_defined {
            host.define(out);
        }
        host.select(out);
        let body = out.len();
        let result = write(out);
        if out.len() == body {
            out.truncate(start);
        } else {
            out.extend_from_slice(SELECT_LOCAL);
            self.is_defined = true;
        }
        result
    }

    /// Takes on a later definition of its host, or moves the charts to another.
    pub(super) fn follow(&mut self, wanted: Option<&Arc<Host>>, table: &mut Table, out: &mut Vec<u8>) {
        if self.host.as_ref() != wanted {
            if !self.is_on(wanted) {
                self.vacate(table, out);
            }
            *self = Self { host: wanted.cloned(), is_defined: false };
        }
    }

    /// Makes the charts obsolete, but for those of a host that goes stale with its charts in place. Either way the
    /// table would define them anew.
    pub(super) fn vacate(&mut self, table: &mut Table, out: &mut Vec<u8>) {
        if self.host.as_deref().is_some_and(Host::can_go_stale) {
            table.obsolete_all(&mut Vec::new());
        } else {
            self.visit(out, |out| table.obsolete_all(out));
        }
    }

    /// Vacates for a job that stops.
    ///
    /// Its last frame may have been refused with the definition in it, and selecting an unknown host ends the plugin.
    /// So the host is defined again, as it is `wanted` now in order not to undo another job's later definition.
    pub(super) fn close(&mut self, wanted: Option<&Arc<Host>>, table: &mut Table, out: &mut Vec<u8>) {
        if self.is_on(wanted) {
            self.host = wanted.cloned();
        }
        self.is_defined = false;
        self.vacate(table, out);
    }

    pub(super) fn is_virtual(&self) -> bool {
        self.host.is_some()
    }

    fn is_on(&self, host: Option<&Arc<Host>>) -> bool {
        self.host.as_deref().map(Host::guid) == host.map(|host| host.guid())
    }
}
