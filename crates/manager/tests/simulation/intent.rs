//! What should run, worked out from the files and from the answers that callers were given.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_manager::{FailureKind, FullName};
use gleaner_wire::control::Command::{Add, Disable, Enable, Remove, Update};
use gleaner_wire::control::SourceType;

use crate::cast::Thing;
use crate::daemon::Order;
use crate::files::{Entry, Files};

/// What the commands of one run add up to.
#[derive(Debug, Default)]
pub(crate) struct Intent {
    /// By full name, the last configuration that was accepted.
    overrides: BTreeMap<&'static str, Entry>,
    /// By full name, what the files said when an override was removed. It stays hidden until that changes.
    hidden: BTreeMap<&'static str, Vec<Entry>>,
    /// The number of the last `enable` or `disable`, and whether it left the job on, where its answer tells.
    switches: BTreeMap<Thing, (u32, Option<bool>)>,
    /// Revisions that have failed for good.
    hopeless: BTreeSet<u32>,
}

impl Intent {
    pub(crate) fn answered(&mut self, number: u32, order: Order, code: u16, files: &Files) {
        let Order { thing, command, config, .. } = order;
        match (command, code, config) {
            (Add | Update, 200..300, Some(config)) if files.is_on(thing) => {
                self.overrides.insert(thing.full_name, Entry { thing, rank: SourceType::Dyncfg, config });
            }
            (Remove, 200..300, _) => {
                self.overrides.remove(thing.full_name);
                self.hidden.insert(thing.full_name, files.best(thing.full_name));
            }
            (Enable | Disable, 200..300 | 499 | 503 | 504, _) => {
                let switch = self.switches.entry(thing).or_default();
                *switch = (*switch).max((number, (code < 300).then_some(command == Enable)));
            }
            _ => {}
        }
    }

    /// A module that is switched off takes its jobs with it.
    pub(crate) fn files_changed(&mut self, files: &Files) {
        self.overrides.retain(|_, entry| files.is_on(entry.thing));
    }

    pub(crate) fn probed(&mut self, revision: u32, failure: Option<FailureKind>) {
        if failure.is_some_and(|kind| kind <= FailureKind::Permanent) {
            self.hopeless.insert(revision);
        }
    }

    /// The configurations of which one should hold a full name.
    pub(crate) fn winners(&self, full_name: &str, files: &Files) -> Vec<Entry> {
        self.overrides.get(full_name).map_or_else(|| files.best(full_name), |entry| vec![*entry])
    }

    pub(crate) fn may_be_hidden(&self, full_name: &str, winners: &[Entry]) -> bool {
        self.hidden.get(full_name).is_some_and(|hidden| hidden == winners)
    }

    pub(crate) fn is_on(&self, thing: Thing) -> Option<bool> {
        self.switches.get(&thing).and_then(|(_, is_on)| *is_on)
    }

    /// Whether a configuration must be tried again and again, however it has failed so far.
    pub(crate) fn is_owed_retries(&self, Entry { thing, rank, config }: Entry, worked: &BTreeSet<FullName>) -> bool {
        let is_wanted = config.retry.map_or(rank >= SourceType::User || worked.contains(thing.full_name), |it| it > 0);
        is_wanted && !self.hopeless.contains(&config.revision)
    }
}
