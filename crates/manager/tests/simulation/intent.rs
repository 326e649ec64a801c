//! What should run, worked out from the files and from the answers that callers were given.

use std::collections::{BTreeMap, BTreeSet};

use gleaner_manager::{FailureKind, FullName};
use gleaner_wire::control::Command::{Disable, Enable, Remove};
use gleaner_wire::control::SourceType;

use crate::cast::{Config, JOBS, Thing};
use crate::daemon::Order;
use crate::files::{Entry, Files};
use crate::invariants::Open;
use crate::invariants::pipelines::PipelineWatch;

/// What the commands of one run add up to.
#[derive(Debug, Default)]
pub(crate) struct Intent {
    /// By full name, the last configuration that was adopted.
    overrides: BTreeMap<&'static str, Entry>,
    /// By full name, the number of the call that last set or removed it. A call that times out is answered early.
    latest: BTreeMap<&'static str, u32>,
    /// By full name, what the files said when an override was removed. It stays hidden until that changes.
    hidden: BTreeMap<&'static str, Vec<Entry>>,
    /// The same for all that pipelines proposed then, whether or not its endpoint was free.
    hidden_finds: BTreeMap<&'static str, Vec<Entry>>,
    /// The number of the last `enable` or `disable`, and whether it left the job on, where its answer tells.
    switches: BTreeMap<Thing, (u32, Option<bool>)>,
    /// Full names for which there are two right outcomes, until the next command that sets an override.
    in_doubt: BTreeSet<&'static str>,
    /// Revisions that have failed for good.
    hopeless: BTreeSet<u32>,
    /// Revisions that a probe has found invalid, if only with the secrets of that moment.
    invalid: BTreeSet<u32>,
}

impl Intent {
    pub(crate) fn answered(&mut self, open: &Open, order: Order, code: u16, files: &Files, found: &PipelineWatch) {
        let (number, Order { thing, command, config, .. }) = (open.request.number, order);
        let mut is_latest = || {
            let latest = self.latest.entry(thing.full_name).or_default();
            *latest = number.max(*latest);
            *latest == number
        };
        match (command, code, config) {
            (_, _, Some(config))
                if order.is_adopted(code, open.has_been_probed) && files.is_on(thing) && is_latest() =>
            {
                self.overrides.insert(thing.full_name, Entry { thing, rank: SourceType::Dyncfg, config });
                self.in_doubt.retain(|name| *name != thing.full_name || code >= 300);
            }
            (Remove, 200..300, _) if is_latest() => {
                self.overrides.remove(thing.full_name);
                self.hidden.insert(thing.full_name, files.best(thing.full_name));
                self.hidden_finds.insert(thing.full_name, found.groups().flatten().copied().collect());
            }
            (Enable | Disable, 200..300 | 499 | 503 | 504, _) => {
                let switch = self.switches.entry(thing).or_default();
                *switch = (*switch).max((number, (code < 300).then_some(command == Enable)));
            }
            _ => {}
        }
    }

    /// An update of a quarantined job is adopted and fails, or finds it busy and is not. Both answer 503.
    pub(crate) fn doubt(&mut self, thing: Thing) {
        self.in_doubt.insert(thing.full_name);
    }

    /// A module that is switched off takes its jobs with it, unless it is back before queued commands have ended.
    pub(crate) fn files_changed(&mut self, files: &Files, is_busy: bool) {
        self.in_doubt.extend(JOBS.into_iter().filter(|&job| is_busy && !files.is_on(job)).map(|job| job.full_name));
        self.overrides.retain(|_, entry| files.is_on(entry.thing));
    }

    pub(crate) fn probed(&mut self, revision: u32, failure: Option<FailureKind>) {
        if failure.is_some_and(|kind| kind <= FailureKind::Permanent) {
            self.hopeless.insert(revision);
        }
        self.invalid.extend((failure == Some(FailureKind::Invalid)).then_some(revision));
    }

    pub(crate) fn is_invalid(&self, config: Config) -> bool {
        !config.is_valid || self.invalid.contains(&config.revision)
    }

    /// The configurations of which one should hold a full name, if no pipeline proposes any.
    pub(crate) fn winners(&self, full_name: &str, files: &Files) -> Vec<Entry> {
        self.overrides.get(full_name).map_or_else(|| files.best(full_name), |entry| vec![*entry])
    }

    pub(crate) fn is_in_doubt(&self, full_name: &str) -> bool {
        self.in_doubt.contains(full_name)
    }

    /// Where two modules tie for a name, a change in the one that has lost is no change.
    pub(crate) fn may_be_hidden(&self, full_name: &str, winners: &[Entry]) -> bool {
        let Some(hidden) = self.hidden.get(full_name) else { return false };
        winners.iter().any(|one| {
            let is_alike = |entry: &&Entry| entry.thing == one.thing;
            match one.rank {
                SourceType::Discovered => {
                    winners.iter().filter(is_alike).all(|entry| self.hidden_finds[full_name].contains(entry))
                }
                _ => hidden.iter().filter(is_alike).eq(winners.iter().filter(is_alike)),
            }
        })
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
