//! One job's staged values and charts.

use std::borrow::Cow;
use std::fmt::Display;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use gleaner_config::Vnode;
use gleaner_wire::host::Host;

use crate::declared::Chart;
use crate::frame::Frame;
use crate::hosts::{Hosts, MAX_GUESTS};
use crate::loss::{Loss, Losses, Lost};
use crate::mask::Mask;
use crate::notes::Notes;
use crate::origin::Origin;
use crate::scope::Scope;
use crate::set::{ChartSet, Charts};
use crate::store::Store;
use crate::table::ChartKey;

/// Where a collector puts what it has read.
///
/// Values are only staged. The host ends each collection with a [`frame`](Self::frame) or, if it failed, with
/// [`discard`](Self::discard), so half a collection never reaches the daemon.
#[derive(Debug)]
pub struct Samples {
    own: Scope,
    hosts: Option<Box<Hosts>>,
    staged_losses: Losses,
    losses: Losses,
    notes: Notes,
    has_doubt: bool,
    is_waiting: bool,
}

/// For the collector.
impl Samples {
    /// How many hosts [`host`](Self::host) gives a job at one time.
    pub const MAX_HOSTS: usize = MAX_GUESTS;

    /// The charts of the thing that has these values for the set's fields, first those of `per` and then those of
    /// `labelled`. Ask for them in each collection: after one that succeeds without doing so, they are obsolete.
    ///
    /// # Panics
    ///
    /// If there is not one value for each field.
    pub fn charts<'a>(&'a mut self, set: &'static ChartSet, values: &'a [&'a str]) -> Charts<'a> {
        self.own.charts(set, values)
    }

    /// Has every thing of the set whose values start with these keep its charts through this collection, with a gap.
    pub fn keep(&mut self, set: &ChartSet, first_values: &[&str]) {
        self.own.keep(set, first_values);
    }

    /// Adds a chart that cannot be listed beforehand, which stays until it is [removed](Self::remove).
    ///
    /// Declaring an id again replaces that chart: dimensions that are no longer listed become obsolete, and the
    /// earlier key stops working.
    pub fn declare(&mut self, chart: Chart) -> ChartKey {
        self.own.declare(chart)
    }

    /// Makes a declared chart obsolete.
    pub fn remove(&mut self, chart: ChartKey) {
        self.own.remove(chart);
    }

    /// Stages the value of every declared dimension and variable with this key. One that gets no value shows a gap.
    pub fn set(&mut self, key: &str, value: i64) {
        self.own.set(key, value);
    }

    /// Stages the value of a chart's dimension by its position in the declaration.
    pub fn set_at(&mut self, chart: ChartKey, dimension: usize, value: i64) {
        self.own.set_at(chart, dimension, value);
    }

    /// The metric store. Until it is given a layout, every series gets a generated chart.
    #[inline]
    pub fn metrics(&mut self) -> &mut Store {
        self.own.metrics()
    }

    /// Files the job's own charts under this host, whatever its configuration says. A new GUID moves them.
    ///
    /// On a daemon without hosts they stay on the local one, and each collection counts a [`Loss::NoHosts`].
    pub fn set_host(&mut self, host: Host) {
        self.hosts.get_or_insert_default().name(host, &mut self.staged_losses);
    }

    /// The scope of one further host, with charts of its own. Ask for it in each collection that has values for it.
    ///
    /// `key` is whatever tells the target's hosts apart. A change to `host` defines it again, and a new GUID moves the
    /// charts. The scope is forgotten once its charts have gone, or after ten collections without a mention if the
    /// host [can go stale](Host::can_go_stale).
    ///
    /// Gives `None`, and counts the loss, if another of the job's hosts has the GUID, if the job has
    /// [`MAX_HOSTS`](Self::MAX_HOSTS), or if the daemon has no virtual hosts.
    pub fn host(&mut self, key: &str, host: &Host) -> Option<&mut Scope> {
        if !self.own.table.origin().features.hosts {
            self.lose(Loss::NoHosts, 1, host.hostname());
            return None;
        }
        self.hosts.get_or_insert_default().guest(key, host, &self.own, &mut self.staged_losses)
    }

    /// Forgets the scope of a [further host](Self::host), and makes its charts obsolete unless it can go stale.
    pub fn remove_host(&mut self, key: &str) {
        if let Some(hosts) = &mut self.hosts {
            hosts.remove(key);
        }
    }

    /// Records that `count` things the target reported were left out. The host logs and charts it.
    ///
    /// `example` is the first of them as the target wrote it, and becomes a [`Quote`](gleaner_config::Quote).
    pub fn lose(&mut self, loss: Loss, count: usize, example: impl Display) {
        self.staged_losses.add(loss, count, example);
    }

    /// The same with a reason in the collector's own words, which is always shown.
    pub fn lose_because(&mut self, loss: Loss, count: usize, reason: impl Display) {
        self.staged_losses.explain(loss, count, reason);
    }

    /// Tells the operator of something that the job lacks, such as a permission, and how to mend it.
    ///
    /// The note stands until it is [cleared](Self::clear_note) or its topic gets another. It is logged when its text is
    /// new, so leave out numbers that move. Text from elsewhere goes in a [`Quote`](gleaner_config::Quote).
    pub fn note(&mut self, topic: &str, text: impl Display) {
        self.notes.put(topic, text);
    }

    /// Says that values are still to come, so that this collection succeeds even with none. Nothing is logged.
    pub fn still_waiting(&mut self) {
        self.is_waiting = true;
    }

    /// Has the host read the job's secrets again, and restart the job if they have changed.
    ///
    /// It is for a check that charts a rejected login instead of failing. Reading can cost money or run a program, so
    /// do not ask in every collection.
    pub fn doubt_credentials(&mut self) {
        self.has_doubt = true;
    }

    /// Takes back the note on this topic, if there is one.
    pub fn clear_note(&mut self, topic: &str) {
        self.notes.clear(topic);
    }
}

/// For the host.
impl Samples {
    /// Starts with no chart.
    pub fn new(origin: Origin) -> Self {
        let (staged_losses, losses, notes) = Default::default();
        Self { own: Scope::new(origin), hosts: None, staged_losses, losses, notes, has_doubt: false, is_waiting: false }
    }

    /// Passes the names and labels of all later charts and series through `mask`, which lends what it leaves unchanged.
    pub fn conceal(&mut self, mask: impl Fn(&str) -> Cow<'_, str> + Send + Sync + 'static) {
        self.own.conceal(Mask(Arc::new(mask)));
    }

    /// Files the job's own charts under this virtual node from the next frame on, unless the collector has
    /// [named a host](Self::set_host). While the node is not valid they are left out, as a [`Loss::BadHost`].
    pub fn set_vnode(&mut self, vnode: Arc<Vnode>) {
        self.hosts.get_or_insert_default().configure(&vnode, &mut self.staged_losses);
    }

    /// Ends a collection that failed. Nothing expires while a job fails, but the missed collections count afterwards.
    pub fn discard(&mut self) {
        self.own.discard();
        if let Some(hosts) = &mut self.hosts {
            hosts.discard();
        }
        self.staged_losses = Losses::default();
        self.is_waiting = false;
    }

    /// Ends a collection that succeeded.
    ///
    /// Later frames rely on the definitions in this one, so it must reach the daemon or be the job's last.
    /// `since_last` is the time between the starts of the previous collection and this one.
    pub fn frame(&mut self, since_last: Option<Duration>) -> Frame<'_> {
        self.own.tidy();
        self.is_waiting = false;
        self.losses = mem::take(&mut self.staged_losses);
        if let Some(hosts) = &mut self.hosts {
            return hosts.frame(&mut self.own, since_last, &mut self.losses);
        }
        self.own.publish(self.own.limits(), &mut self.losses);
        Frame::local(&mut self.own.table, since_last, &mut self.losses)
    }

    /// Appends the whole [`frame`](Self::frame), and returns the number of values in it.
    pub fn render(&mut self, out: &mut Vec<u8>, since_last: Option<Duration>) -> usize {
        self.frame(since_last).write(out, usize::MAX).expect("no buffer is that long")
    }

    /// What the last rendered collection left out.
    pub fn losses(&self) -> impl Iterator<Item = &Lost> + Clone {
        self.losses.iter()
    }

    /// Whether the collector has [doubted its credentials](Self::doubt_credentials) since this was last asked.
    pub fn take_doubt(&mut self) -> bool {
        mem::take(&mut self.has_doubt)
    }

    /// Whether the collection that has not been ended yet is [still waiting](Self::still_waiting) for values.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// The collector's notes that stand.
    pub fn notes(&self) -> impl Iterator<Item = &str> + Clone {
        self.notes.all()
    }

    /// Those that this method has not given before.
    pub fn new_notes(&mut self) -> impl Iterator<Item = &str> {
        self.notes.take_new()
    }

    /// Appends the lines that make every chart obsolete, for a job that stops. Those that left in the last frame are
    /// among them, and those on a host that [can go stale](Host::can_go_stale) are not. The lines end on the local
    /// host.
    pub fn obsolete(&mut self, frame: &mut Vec<u8>) {
        match &mut self.hosts {
            Some(hosts) => hosts.obsolete(&mut self.own, frame),
            None => self.own.table.obsolete_all(frame),
        }
    }
}
