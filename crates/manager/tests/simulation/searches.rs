//! Targets that come, change and go, and searches that report them, fail, end by themselves and go on too long.

use std::collections::BTreeMap;

use gleaner_manager::FailureKind::Transient;
use gleaner_manager::{AttemptId, Effect, Event, Failure, Finding, Group};
use gleaner_wire::control::SourceType::Discovered;

use crate::cast::{Config, PIPELINES, Thing};
use crate::fate::{Arrival, Fate, Time};
use crate::files::Entry;

/// Both pipelines use these keys, each for groups of its own.
const KEYS: [&str; 3] = ["a", "b", "c"];

/// What each pipeline's source holds, by the key of the group. It outlasts the process.
#[derive(Debug, Default)]
pub(crate) struct Targets(BTreeMap<(Thing, &'static str), Vec<Entry>>);

impl Targets {
    pub(crate) fn new(fate: &mut Fate) -> Self {
        let mut targets = Self::default();
        for pipeline in PIPELINES {
            (0..fate.below(4)).for_each(|_| drop(targets.change(fate, pipeline)));
        }
        targets
    }

    /// A group goes, or gains, loses or changes a job. Returns what it is now.
    fn change(&mut self, fate: &mut Fate, pipeline: Thing) -> Group {
        let key = fate.pick(&KEYS);
        let entries = self.0.entry((pipeline, key)).or_default();
        match (fate.below(10), fate.among(0..entries.len())) {
            (0..3, Some(_)) => entries.clear(),
            (3, Some(place)) => drop(entries.remove(place)),
            (4..7, Some(place)) => entries[place].config = fate.config(entries[place].thing),
            _ => {
                let thing = fate.job();
                entries.push(Entry { thing, rank: Discovered, config: fate.config(thing) });
            }
        }
        group(key, entries)
    }

    fn groups(&self, pipeline: Thing) -> impl Iterator<Item = Group> {
        let own = self.0.iter().filter(move |((owner, _), entries)| *owner == pipeline && !entries.is_empty());
        own.map(|((_, key), entries)| group(key, entries))
    }
}

/// A search that has not ended.
#[derive(Debug)]
pub(crate) struct Search {
    id: AttemptId,
    pipeline: Thing,
    pub(crate) is_abandoned: bool,
    is_failing: bool,
    /// When the last of its news will have come. News never overtakes news.
    pipe: Time,
}

impl Search {
    fn report(&mut self, fate: &mut Fate, finding: Finding) {
        self.pipe = self.pipe.max(fate.now + fate.duration());
        fate.plan(self.pipe, Arrival::Event(Event::Found(self.id, finding)));
    }

    fn fail_or_recover(&mut self, fate: &mut Fate) {
        self.is_failing = !self.is_failing;
        let failing = Finding::Failing(Failure::new(Transient, "it failed"));
        self.report(fate, if self.is_failing { failing } else { Finding::Recovered });
    }
}

#[derive(Debug, Default)]
pub(crate) struct Searches(pub(crate) BTreeMap<AttemptId, Search>);

impl Searches {
    pub(crate) fn carry_out(&mut self, fate: &mut Fate, effect: &Effect, targets: &Targets) {
        match effect {
            Effect::Search(id, spec, _) => self.start(fate, *id, Thing::named(spec.id()), targets),
            Effect::Abandon(id) => {
                let Some(search) = self.0.get_mut(id) else { return };
                search.is_abandoned = true;
                let delay = fate.duration();
                fate.after(delay, Event::Searched(*id));
            }
            _ => {}
        }
    }

    /// Something befalls a pipeline's source, and so all its searches, abandoned or not.
    pub(crate) fn act_up(&mut self, fate: &mut Fate, targets: &mut Targets) {
        let pipeline = fate.pick(&PIPELINES);
        let searches = self.0.values_mut().filter(|search| search.pipeline == pipeline);
        match fate.below(20) {
            0 => searches.for_each(|search| fate.after(0, Event::Searched(search.id))),
            1..5 => searches.for_each(|search| search.fail_or_recover(fate)),
            _ => {
                let groups: Vec<_> = (0..=fate.below(2)).map(|_| targets.change(fate, pipeline)).collect();
                searches.for_each(|search| search.report(fate, Finding::Groups(groups.clone())));
            }
        }
    }

    fn start(&mut self, fate: &mut Fate, id: AttemptId, pipeline: Thing, targets: &Targets) {
        let mut search = Search { id, pipeline, is_abandoned: false, is_failing: false, pipe: 0 };
        if fate.goes_wrong() {
            search.fail_or_recover(fate);
        }
        // A source that fails from the start may never be read in full.
        if !search.is_failing || fate.chance(50) {
            // Other rules match other targets.
            for group in targets.groups(pipeline) {
                if fate.chance(85) {
                    search.report(fate, Finding::Groups(vec![group]));
                }
            }
            search.report(fate, Finding::Complete);
        }
        self.0.insert(id, search);
    }
}

fn group(key: &str, entries: &[Entry]) -> Group {
    let jobs = entries.iter().map(|entry| entry.config.job(entry.thing)).collect();
    Group { key: key.to_owned(), source: format!("item={key}"), jobs }
}

/// What a group proposes.
pub(crate) fn entries(group: &Group) -> Vec<Entry> {
    let entry = |job| Entry { thing: Thing::of_job(job), rank: Discovered, config: Config::of_job(job) };
    group.jobs.iter().map(entry).collect()
}
