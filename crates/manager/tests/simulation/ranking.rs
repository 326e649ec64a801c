//! What should hold each full name, among all that callers, files and searches propose.
//!
//! Who has an endpoint is known only while the manager has nothing to do, and so is all that follows from it.

use gleaner_wire::control::SourceType;

use crate::cast::{JOBS, Thing};
use crate::collectors::Phase;
use crate::files::Entry;
use crate::invariants::pipelines::Proposed;
use crate::world::World;

/// Whether a job of another name, which a person has asked for, has an endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Taken {
    No,
    Perhaps,
    Surely,
}

impl World<'_> {
    /// The configurations of which one should hold a job's full name.
    pub(crate) fn winners(&self, name: &str) -> Vec<Entry> {
        let configured = self.intent.winners(name, &self.files);
        let found: Vec<_> = self.contenders(name).filter(|it| it.1 != Taken::Surely).flat_map(|it| it.0).collect();
        if found.is_empty() || configured.iter().any(Entry::is_personal) { configured } else { found }
    }

    /// Whether there are two right outcomes.
    pub(crate) fn is_in_doubt(&self, name: &str) -> bool {
        self.intent.is_in_doubt(name) || self.hangs_on_an_endpoint(name)
    }

    /// Whether it all depends on an endpoint that is perhaps taken.
    pub(crate) fn hangs_on_an_endpoint(&self, name: &str) -> bool {
        // What a person has configured needs no endpoint, which is what keeps `taken` from going in circles.
        !self.intent.winners(name, &self.files).iter().any(Entry::is_personal)
            && self.contenders(name).any(|(_, taken)| taken == Taken::Perhaps)
    }

    /// Whether these are the alternatives of the job that holds a name, beyond doubt.
    pub(crate) fn is_certain(&self, name: &str, winners: &[Entry]) -> bool {
        let is_tied = winners.iter().any(|entry| entry.thing != winners[0].thing);
        !(is_tied || self.is_in_doubt(name) || self.intent.may_be_hidden(name, winners))
    }

    pub(crate) fn taken(&self, wish: Entry) -> Taken {
        if wish.config.url.is_none() {
            return Taken::No;
        }
        if gives_way(wish, &self.pipeline_watch.proposed()) {
            return Taken::Surely;
        }
        let is_rival = |job: &Thing| job.module == wish.thing.module && job.full_name != wish.thing.full_name;
        let has_it = |it: &Entry| it.is_personal() && is_rival(&it.thing) && it.config.url == wish.config.url;
        if self.collectors.instances.values().any(|it| it.is(Phase::Installed) && has_it(&it.entry())) {
            return Taken::Surely;
        }
        let by_job = JOBS.into_iter().filter(is_rival).map(|job| {
            let winners = self.intent.winners(job.full_name, &self.files);
            match winners.iter().any(has_it) {
                true if self.is_certain(job.full_name, &winners) => Taken::Surely,
                false if !self.intent.is_in_doubt(job.full_name) => Taken::No,
                _ => Taken::Perhaps,
            }
        });
        by_job.max().unwrap_or(Taken::No)
    }

    /// Each group's alternatives for a name. One endpoint that is taken rules them all out.
    fn contenders(&self, name: &str) -> impl Iterator<Item = (Vec<Entry>, Taken)> {
        self.pipeline_watch.groups().filter_map(move |group| {
            let is_for_it = |it: &Entry| it.thing.full_name == name && self.files.is_on(it.thing);
            let alternatives: Vec<_> = group.iter().copied().filter(is_for_it).collect();
            let taken = alternatives.iter().map(|it| self.taken(*it)).max()?;
            Some((alternatives, taken))
        })
    }
}

/// Whether a stock rule proposes this job, and a person's rule one of another name for its endpoint.
pub(crate) fn gives_way(job: Entry, proposed: &Proposed) -> bool {
    let by = |is_stock| proposed.iter().filter(move |it| (it.2.rank() == SourceType::Stock) == is_stock).map(|it| it.3);
    let is_rival = |it: Entry| {
        (it.thing.module, it.config.url) == (job.thing.module, job.config.url)
            && it.thing.full_name != job.thing.full_name
    };
    job.config.url.is_some() && by(true).any(|it| it == job) && by(false).any(is_rival)
}

impl Entry {
    /// Whether a person has configured it.
    pub(crate) fn is_personal(&self) -> bool {
        self.rank >= SourceType::User
    }
}
