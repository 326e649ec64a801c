//! One collection's lines, host by host.

use std::time::Duration;

use crate::hosts::{Due, Seat};
use crate::loss::{Losses, Lost};
use crate::table::{Pass, Table};

/// One collection's lines, to be written in parts of whole charts.
///
/// A large job's frame has megabytes. In parts it needs no buffer of that size, and stays in the processor's cache.
/// Each part starts and ends on the local host, so anything may be written between two of them. If the frame is
/// dropped before its end, [discard](crate::Samples::discard) the rest.
#[must_use]
pub struct Frame<'a> {
    /// The lines for the charts that have left a host. They go first, since others may take their place.
    departures: Vec<u8>,
    /// The table that is being written. A job with no virtual host has no seat.
    current: Option<(Pass<'a>, Option<&'a mut Seat>)>,
    rest: Due<'a>,
    since_last: Option<Duration>,
    losses: &'a mut Losses,
    values: usize,
}

impl<'a> Frame<'a> {
    /// A frame for the local host alone.
    pub(crate) fn local(table: &'a mut Table, since_last: Option<Duration>, losses: &'a mut Losses) -> Self {
        let current = Some((table.pass(since_last, losses), None));
        Self { current, ..Self::hosted(Vec::new(), Due::default(), since_last, losses) }
    }

    pub(crate) fn hosted(
        departures: Vec<u8>,
        due: Due<'a>,
        since_last: Option<Duration>,
        losses: &'a mut Losses,
    ) -> Self {
        Self { departures, current: None, rest: due, since_last, losses, values: 0 }
    }

    /// Appends charts until `out` has about `enough` bytes. After the last, returns the number of values in all parts.
    pub fn write(&mut self, out: &mut Vec<u8>, enough: usize) -> Option<usize> {
        out.append(&mut self.departures);
        loop {
            if let Some((pass, seat)) = &mut self.current {
                let mut write = |out: &mut Vec<u8>| pass.write(out, enough, self.losses);
                self.values += match seat {
                    Some(seat) => seat.visit(out, write),
                    None => write(out),
                }?;
            }
            self.current = self.rest.next().map(|(table, seat)| (table.pass(self.since_last, self.losses), Some(seat)));
            if self.current.is_none() {
                return Some(self.values);
            }
        }
    }

    /// What the collection left out. It is complete after the last part.
    pub fn losses(&self) -> impl Iterator<Item = &Lost> + Clone {
        self.losses.iter()
    }
}
