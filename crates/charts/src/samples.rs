//! One job's staged values and charts.

use std::fmt::Display;
use std::mem;
use std::time::Duration;

use crate::declared::{Chart, Declared};
use crate::loss::{Loss, Losses, Lost};
use crate::origin::Origin;
use crate::store::Store;
use crate::table::{ChartKey, Frame, Slot, Table};

/// Where a collector puts what it has read.
///
/// Values are only staged. The host ends each collection with a [`frame`](Self::frame) or, if it failed, with
/// [`discard`](Self::discard), so half a collection never reaches the daemon.
#[derive(Debug)]
pub struct Samples {
    table: Table,
    declared: Declared,
    store: Option<Box<Store>>,
    staged_losses: Losses,
    losses: Losses,
}

/// For the collector.
impl Samples {
    /// Adds a chart, which stays until it is [removed](Self::remove).
    ///
    /// Declaring an id again replaces that chart: dimensions that are no longer listed become obsolete, and the
    /// earlier key stops working.
    pub fn declare(&mut self, chart: Chart) -> ChartKey {
        self.declared.declare(chart, &mut self.table)
    }

    /// Makes a declared chart obsolete.
    pub fn remove(&mut self, chart: ChartKey) {
        self.table.withdraw(chart);
    }

    /// Stages the value of every declared dimension and variable with this key. One that gets no value shows a gap.
    pub fn set(&mut self, key: &str, value: i64) {
        for &slot in self.declared.slots(key) {
            self.table.set(slot, value);
        }
    }

    /// Stages the value of a chart's dimension by its position in the declaration.
    pub fn set_at(&mut self, chart: ChartKey, dimension: usize, value: i64) {
        self.table.set(Slot::new(chart, dimension), value);
    }

    /// The metric store. Until it is given a layout, every series gets a generated chart.
    pub fn metrics(&mut self) -> &mut Store {
        self.store.get_or_insert_default()
    }

    /// Records that `count` things the target reported were left out. The host logs and charts it.
    pub fn lose(&mut self, loss: Loss, count: usize, example: impl Display) {
        self.staged_losses.add(loss, count, example);
    }
}

/// For the host.
impl Samples {
    /// Starts with no chart.
    pub fn new(origin: Origin) -> Self {
        Self {
            declared: Declared::new(origin.priority),
            table: Table::new(origin),
            store: None,
            staged_losses: Losses::default(),
            losses: Losses::default(),
        }
    }

    /// Ends a collection that failed. Nothing expires while a job fails, but the missed collections count afterwards.
    pub fn discard(&mut self) {
        if let Some(store) = &mut self.store {
            store.discard();
        }
        self.table.discard();
        self.declared.tidy(&mut self.table);
        self.staged_losses = Losses::default();
    }

    /// Ends a collection that succeeded.
    ///
    /// Later frames rely on the definitions in this one, so it must reach the daemon or be the job's last.
    /// `since_last` is the time between the starts of the previous collection and this one.
    pub fn frame(&mut self, since_last: Option<Duration>) -> Frame<'_> {
        self.declared.tidy(&mut self.table);
        self.losses = mem::take(&mut self.staged_losses);
        if let Some(store) = &mut self.store {
            store.publish(&mut self.table, &mut self.losses);
        }
        self.table.frame(since_last, &mut self.losses)
    }

    /// Appends the whole [`frame`](Self::frame), and returns the number of values in it.
    pub fn render(&mut self, out: &mut Vec<u8>, since_last: Option<Duration>) -> usize {
        self.frame(since_last).write(out, usize::MAX).expect("no buffer is that long")
    }

    /// What the last rendered collection left out.
    pub fn losses(&self) -> impl Iterator<Item = &Lost> {
        self.losses.iter()
    }

    /// Appends the lines that make every chart obsolete, for a job that stops. Those that left in the last frame are
    /// among them.
    pub fn obsolete(&mut self, frame: &mut Vec<u8>) {
        self.table.obsolete_all(frame);
    }
}
