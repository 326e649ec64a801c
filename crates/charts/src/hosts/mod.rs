//! Which host each of a job's charts goes to. A job that has only the local host never builds any of this.
//!
//! The job's own scope is on its *home*, and each further scope is a *guest*. All give their charts the same ids, so
//! no two may have one GUID: the home goes first, and then whoever had it first.

mod seat;

use std::collections::{BTreeMap, btree_map};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use gleaner_config::{Quote, Vnode};
use gleaner_wire::host::{Guid, Host, InvalidHost};

pub(crate) use self::seat::Seat;
use crate::frame::Frame;
use crate::loss::{Loss, Losses};
use crate::scope::Scope;
use crate::store::Limits;
use crate::table::Table;

/// The most guests of one job.
pub(crate) const MAX_GUESTS: usize = 1000;

/// The successful collections without a mention after which a guest that can go stale is forgotten.
const PATIENCE: u8 = 10;

/// Where the job's own charts belong.
#[derive(Debug, Default)]
enum Home {
    #[default]
    Local,
    Configured(Arc<Host>),
    /// Nowhere, since the local host would be the wrong one.
    Invalid(InvalidHost),
    /// By the collector.
    Named(Arc<Host>),
}

impl Home {
    fn host(&self) -> Option<&Arc<Host>> {
        match self {
            Self::Configured(host) | Self::Named(host) => Some(host),
            Self::Local | Self::Invalid(_) => None,
        }
    }
}

#[derive(Debug)]
struct Guest {
    scope: Scope,
    /// As the collector last gave it.
    host: Arc<Host>,
    seat: Seat,
    /// Whether the collector has asked for it in this collection.
    is_named: bool,
    /// The successful collections since the last in which it did.
    silence: u8,
}

impl Guest {
    /// A host that can go stale hears nothing while it is silent: even an obsoletion would count as a sign of life.
    fn is_due(&self) -> bool {
        self.silence == 0 || !self.host.can_go_stale()
    }

    fn has_gone(&self) -> bool {
        !self.is_named && (self.scope.table.is_empty() || (!self.is_due() && self.silence >= PATIENCE))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Hosts {
    home: Home,
    seat: Seat,
    guests: BTreeMap<Box<str>, Box<Guest>>,
    /// The GUIDs of the guests.
    taken: HashSet<Guid>,
    /// The guests that were removed and whose charts the daemon still has.
    leaving: Vec<Guest>,
}

impl Hosts {
    pub(crate) fn configure(&mut self, vnode: &Vnode, losses: &mut Losses) {
        if !matches!(self.home, Home::Named(_)) {
            let labelled = |host| vnode.labels.iter().fold(host, |host: Host, (key, value)| host.label(key, value));
            let host = Host::new(&vnode.guid, &vnode.hostname).map(labelled).map(Arc::new);
            self.settle(host.map_or_else(Home::Invalid, Home::Configured), losses);
        }
    }

    pub(crate) fn name(&mut self, host: Host, losses: &mut Losses) {
        self.settle(Home::Named(Arc::new(host)), losses);
    }

    fn settle(&mut self, home: Home, losses: &mut Losses) {
        let contested = home.host().map(|host| host.guid()).filter(|guid| self.taken.contains(guid));
        let rival = contested.and_then(|guid| self.guests.iter().find(|(_, guest)| guest.host.guid() == guid));
        if let Some(key) = rival.map(|(key, _)| key.clone()) {
            losses.explain(Loss::BadHost, 1, format_args!("{} has the GUID of the job's own host", Quote(&key)));
            self.remove(&key);
        }
        self.home = home;
    }

    /// Finds or adds a guest, or else counts the loss.
    pub(crate) fn guest(&mut self, key: &str, host: &Host, own: &Scope, losses: &mut Losses) -> Option<&mut Scope> {
        let (guid, earlier) = (host.guid(), self.guests.get(key).map(|guest| guest.host.guid()));
        if earlier != Some(guid) {
            if self.taken.contains(&guid) || self.home.host().is_some_and(|home| home.guid() == guid) {
                losses.explain(Loss::BadHost, 1, format_args!("{} has the GUID of another host, {guid}", Quote(key)));
                // Letting go of its earlier GUID lets two hosts swap theirs.
                self.remove(key);
                return None;
            }
            if let Some(earlier) = earlier {
                self.taken.remove(&earlier);
            } else if self.guests.len() < MAX_GUESTS {
                let (scope, host) = (own.sibling(), Arc::new(host.clone()));
                let guest = Guest { scope, host, seat: Seat::default(), is_named: true, silence: 0 };
                self.guests.insert(key.into(), Box::new(guest));
            } else {
                losses.add(Loss::HostLimit, 1, host.hostname());
                return None;
            }
            self.taken.insert(guid);
        }
        let guest = self.guests.get_mut(key)?;
        if *guest.host != *host {
            guest.host = Arc::new(host.clone());
        }
        guest.is_named = true;
        Some(&mut guest.scope)
    }

    pub(crate) fn remove(&mut self, key: &str) {
        if let Some(guest) = self.guests.remove(key) {
            self.taken.remove(&guest.host.guid());
            self.leaving.extend(guest.seat.is_virtual().then_some(*guest));
        }
    }

    /// Drops the guests' staged values.
    pub(crate) fn discard(&mut self) {
        for guest in self.guests.values_mut() {
            guest.scope.discard();
            guest.is_named = false;
        }
        self.forget_the_gone();
    }

    /// Ends a collection that succeeded.
    pub(crate) fn frame<'a>(
        &'a mut self,
        own: &'a mut Scope,
        since_last: Option<Duration>,
        losses: &'a mut Losses,
    ) -> Frame<'a> {
        let mut departures = Vec::new();
        for mut guest in mem::take(&mut self.leaving) {
            guest.scope.tidy();
            guest.seat.vacate(&mut guest.scope.table, &mut departures);
        }
        self.guests.values_mut().for_each(|guest| guest.scope.tidy());
        self.forget_the_gone();

        let has_hosts = own.table.origin().features.hosts;
        if let Some(host) = self.home.host().filter(|_| !has_hosts) {
            losses.add(Loss::NoHosts, 1, host.hostname());
        }
        self.seat.follow(self.home.host().filter(|_| has_hosts), &mut own.table, &mut departures);

        let admitted = own.admitted() + self.guests.values().map(|guest| guest.scope.admitted()).sum::<usize>();
        let mut budget = Budget { limits: own.limits(), admitted };
        let own = if let Home::Invalid(reason) = &self.home {
            losses.explain(Loss::BadHost, 1, reason);
            self.seat.vacate(&mut own.table, &mut departures);
            own.discard();
            None
        } else {
            budget.publish(own, losses);
            Some((&mut own.table, &mut self.seat))
        };
        for guest in self.guests.values_mut() {
            guest.silence = if mem::take(&mut guest.is_named) { 0 } else { guest.silence.saturating_add(1) };
            guest.seat.follow(Some(&guest.host), &mut guest.scope.table, &mut departures);
            if guest.is_due() { budget.publish(&mut guest.scope, losses) } else { guest.scope.discard() }
        }
        Frame::hosted(departures, Due { own, guests: self.guests.values_mut() }, since_last, losses)
    }

    /// Appends the lines that make every chart obsolete, for a job that stops.
    pub(crate) fn obsolete(&mut self, own: &mut Scope, out: &mut Vec<u8>) {
        self.seat.close(self.home.host(), &mut own.table, out);
        for guest in self.leaving.iter_mut().chain(self.guests.values_mut().map(Box::as_mut)) {
            guest.seat.close(Some(&guest.host), &mut guest.scope.table, out);
        }
    }

    fn forget_the_gone(&mut self) {
        for (_, guest) in self.guests.extract_if(.., |_, guest| guest.has_gone()) {
            self.taken.remove(&guest.host.guid());
        }
    }
}

/// The job's limit on series, which all its scopes draw on.
struct Budget {
    limits: Limits,
    admitted: usize,
}

impl Budget {
    fn publish(&mut self, scope: &mut Scope, losses: &mut Losses) {
        let elsewhere = self.admitted - scope.admitted();
        scope.publish(Limits { series: self.limits.series.saturating_sub(elsewhere), ..self.limits }, losses);
        self.admitted = elsewhere + scope.admitted();
    }
}

/// The tables of one frame: the job's own, and then the guests' in key order.
#[derive(Default)]
pub(crate) struct Due<'a> {
    own: Option<(&'a mut Table, &'a mut Seat)>,
    guests: btree_map::ValuesMut<'a, Box<str>, Box<Guest>>,
}

impl<'a> Iterator for Due<'a> {
    type Item = (&'a mut Table, &'a mut Seat);

    fn next(&mut self) -> Option<Self::Item> {
        self.own.take().or_else(|| {
            let guest = self.guests.find(|guest| guest.is_due())?;
            Some((&mut guest.scope.table, &mut guest.seat))
        })
    }
}
