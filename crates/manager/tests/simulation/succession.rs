//! What each store should be, worked out from its changes in order of arrival and from the answers to them.

use std::collections::BTreeSet;

use gleaner_wire::control::Command::{Add, Remove, Update};

use crate::builds::Edition;
use crate::cast::{Config, STORES, Thing};
use crate::daemon::{Order, Request};
use crate::fate::Time;
use crate::files::Files;

#[derive(Debug)]
pub(crate) struct Change {
    store: Thing,
    pub(crate) deed: Deed,
    pub(crate) since: Time,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Deed {
    /// What its file says now.
    Written(Option<Config>),
    Called {
        number: u32,
        order: Order,
        code: Option<u16>,
    },
}

/// What a store's changes add up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Nothing,
    Filed(Config),
    /// It has left its file, and stays only while a job names it.
    Orphan,
    Saved(Config),
    /// A replayed `update` has outlasted its caller, and may or may not have found the store.
    Unknown,
}

/// The changes of one run.
#[derive(Debug, Default)]
pub(crate) struct Succession {
    changes: Vec<Change>,
    /// Revisions whose build has failed for good.
    pub(crate) hopeless: BTreeSet<u32>,
}

impl Succession {
    pub(crate) fn new(now: Time, files: &Files) -> Self {
        let mut succession = Self::default();
        succession.files_changed(now, files);
        succession
    }

    pub(crate) fn files_changed(&mut self, now: Time, files: &Files) {
        for store in STORES {
            let written = |deed| if let Deed::Written(config) = deed { Some(config) } else { None };
            let config = files.best(store.full_name).first().map(|entry| entry.config);
            if self.deeds(store).filter_map(written).last().flatten() != config {
                self.changes.push(Change { store, deed: Deed::Written(config), since: now });
            }
        }
    }

    pub(crate) fn called(&mut self, now: Time, &Request { number, order, .. }: &Request) {
        if let Some(order) = order.filter(|order| order.thing.is_store()) {
            let deed = Deed::Called { number, order, code: None };
            self.changes.push(Change { store: order.thing, deed, since: now });
        }
    }

    pub(crate) fn answered(&mut self, call: u32, answer: u16) {
        for change in &mut self.changes {
            if let Deed::Called { number, code, .. } = &mut change.deed
                && *number == call
            {
                *code = Some(answer);
            }
        }
    }

    /// The change that an edition was built for, and its place in the order of arrival.
    pub(crate) fn origin(&self, edition: Edition) -> Option<(usize, &Change)> {
        self.changes.iter().enumerate().rfind(|(_, change)| match change.deed {
            Deed::Written(config) => edition.call.is_none() && config.is_some_and(|it| it.revision == edition.revision),
            Deed::Called { number, .. } => edition.call == Some(number),
        })
    }

    pub(crate) fn wanted(&self, store: Thing) -> Wanted {
        use Wanted::{Filed, Nothing, Orphan, Saved, Unknown};
        self.deeds(store).fold(Nothing, |wanted, deed| match deed {
            Deed::Written(config) => match (wanted, config) {
                (Nothing | Filed(_) | Orphan, Some(config)) => Filed(config),
                (Filed(_), None) => Orphan,
                (Saved(_) | Unknown, _) | (Nothing | Orphan, None) => wanted,
            },
            Deed::Called { order: Order { command, config, is_echo, .. }, code, .. } => match (command, code, config) {
                (Remove, Some(200..300), _) => Nothing,
                (Add | Update, Some(200..300), Some(config)) => Saved(config),
                (Update, Some(504), _) if is_echo && matches!(wanted, Nothing | Orphan | Unknown) => Unknown,
                (Add | Update, Some(504), Some(config)) if is_echo => Saved(config),
                _ => wanted,
            },
        })
    }

    /// Whether a caller's options have been refused since it was last removed, so that they may be listed as failed.
    pub(crate) fn may_be_exhibited(&self, store: Thing) -> bool {
        self.deeds(store).fold(false, |may_be, deed| match deed {
            Deed::Called { order: Order { command: Add | Update, .. }, code: Some(400), .. } => true,
            Deed::Called { order: Order { command: Remove, .. }, code: Some(200..300), .. } => false,
            Deed::Called { .. } | Deed::Written(_) => may_be,
        })
    }

    fn deeds(&self, store: Thing) -> impl Iterator<Item = Deed> {
        self.changes.iter().filter(move |change| change.store == store).map(|change| change.deed)
    }
}
