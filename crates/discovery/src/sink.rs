//! Where a feed puts its groups. Only those that are this replica's and have changed are rendered and passed on.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gleaner_config::Job;
use gleaner_runtime::yield_now;
use tokio::sync::mpsc::Sender;
use tracing::warn;

use crate::rules::Rules;
use crate::shard::Share;
use crate::target::Group;
use crate::{Error, Process};

/// After so many groups, what has changed is passed on and other tasks get a turn.
const BATCH: usize = 256;
/// Beyond this many different mistakes, a pipeline tells of no more.
const MOST_MISTAKES: usize = 100;
/// Those of one feed that are this replica's. Kubernetes is built for 300,000 containers.
const MOST_TARGETS: usize = 500_000;
/// They are all in memory at once. A container can publish 65,535 ports.
const MOST_IN_GROUP: usize = 100_000;

/// All that is now proposed for one group of targets, in place of what was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposals {
    /// Tells the group from the pipeline's others.
    pub group: String,
    /// Where its targets were found.
    pub source: String,
    /// In written order. With none, the group is gone.
    pub jobs: Vec<Job>,
}

/// What a feed tells its pipeline.
#[derive(Debug)]
pub(crate) enum Note {
    Found(Vec<Proposals>),
    /// Its source answers, and all that is there has been told.
    Current,
    Failing(Error),
}

/// What is wrong with a pipeline that runs all the same. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct Mistakes(Arc<Mutex<Vec<Error>>>);

impl Mistakes {
    pub(crate) fn new(known: Vec<Error>) -> Self {
        Self(Arc::new(known.into()))
    }

    pub(crate) fn all(&self) -> Vec<Error> {
        self.lock().clone()
    }

    /// Returns whether it is new, and there was room for it.
    fn add(&self, mistake: &Error) -> bool {
        let mut known = self.lock();
        let is_new = known.len() < MOST_MISTAKES && !known.contains(mistake);
        known.extend(is_new.then(|| mistake.clone()));
        is_new
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Error>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Sink {
    feed: usize,
    rules: Arc<Rules>,
    share: Share,
    process: Arc<dyn Process>,
    notes: Sender<(usize, Note)>,
    groups: HashMap<String, Known>,
    /// Counts the passes that have begun.
    pass: u64,
    /// Those of the groups that have been put in this pass.
    targets: usize,
    changes: Vec<Proposals>,
    /// The groups that have been handled since the last turn.
    handled: usize,
    is_current: bool,
    mistakes: Mistakes,
    hasher: RandomState,
}

struct Known {
    hash: u64,
    has_jobs: bool,
    targets: usize,
    /// The last in which it was put.
    pass: u64,
}

impl Sink {
    pub(crate) fn new(
        feed: usize,
        rules: Arc<Rules>,
        share: Share,
        process: Arc<dyn Process>,
        mistakes: Mistakes,
        notes: Sender<(usize, Note)>,
    ) -> Self {
        let (groups, pass, targets, changes, handled, is_current, hasher) = Default::default();
        Self {
            feed,
            rules,
            share,
            process,
            notes,
            groups,
            pass,
            targets,
            changes,
            handled,
            is_current,
            mistakes,
            hasher,
        }
    }

    /// Whether the group with this key is this replica's. A feed need not ask, but can save work on the others.
    pub(crate) fn owns(&self, key: &str) -> bool {
        self.share.owns(key)
    }

    /// Whether a group of so many targets is this replica's and within the limits. One that is past them is removed.
    /// A feed whose groups can be large asks before it builds one.
    pub(crate) fn admits(&mut self, key: &str, targets: usize) -> bool {
        let excess = if !self.owns(key) {
            return false;
        } else if targets > MOST_IN_GROUP {
            format!("a container or pod with more than {MOST_IN_GROUP} targets is passed over")
        } else if self.targets + targets > MOST_TARGETS && self.targets_beside(key) + targets > MOST_TARGETS {
            format!("the source has more than {MOST_TARGETS} targets, and the rest are passed over; use `shard`")
        } else {
            return true;
        };
        self.pass_over(key, &excess);
        false
    }

    /// Removes a group that is past a limit, and says so once.
    pub(crate) fn pass_over(&mut self, key: &str, excess: &str) {
        if self.mistakes.add(&Error::new(excess)) {
            warn!(target = key, "{excess}");
        }
        self.remove(key);
    }

    fn targets_beside(&self, key: &str) -> usize {
        self.targets - self.groups.get(key).filter(|known| known.pass == self.pass).map_or(0, |known| known.targets)
    }

    /// Begins to tell all that there is. Whatever is not put by [`end_pass`](Self::end_pass) has gone.
    pub(crate) fn begin_pass(&mut self) {
        self.pass += 1;
        self.targets = 0;
    }

    /// Adds a group, or replaces the one with its key.
    pub(crate) async fn put(&mut self, group: Group) {
        if self.admits(&group.key, group.targets.len()) {
            let (hash, pass, targets) = (self.hasher.hash_one(&group), self.pass, group.targets.len());
            self.targets = self.targets_beside(&group.key) + targets;
            match self.groups.get_mut(&group.key) {
                Some(known) if known.hash == hash => known.pass = pass,
                known => {
                    let (had_jobs, jobs) = (known.is_some_and(|it| it.has_jobs), self.render(&group));
                    let has_jobs = !jobs.is_empty();
                    if has_jobs || had_jobs {
                        self.propose(&group.key, group.source, jobs);
                    }
                    self.groups.insert(group.key, Known { hash, has_jobs, targets, pass });
                }
            }
        }
        self.handled += 1;
        if self.handled == BATCH {
            self.pass_on().await;
            yield_now().await;
        }
    }

    /// Counts a group as put, as it last was.
    pub(crate) fn keep(&mut self, key: &str) {
        // An earlier search may have proposed jobs for it, which must go when it does.
        let known = self.groups.entry(key.to_owned()).or_insert(Known { hash: 0, has_jobs: true, targets: 0, pass: 0 });
        if known.pass < self.pass {
            known.pass = self.pass;
            self.targets += known.targets;
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.targets = self.targets_beside(key);
        if self.groups.remove(key).is_some_and(|known| known.has_jobs) {
            self.propose(key, String::new(), Vec::new());
        }
    }

    /// Removes the groups that were not put since the pass began.
    pub(crate) fn sweep(&mut self) {
        let gone: Vec<_> =
            self.groups.iter().filter(|(_, it)| it.pass < self.pass).map(|(key, _)| key.clone()).collect();
        gone.iter().for_each(|key| self.remove(key));
    }

    /// [Sweeps](Self::sweep) and [settles](Self::settle).
    pub(crate) async fn end_pass(&mut self) {
        self.sweep();
        self.settle().await;
    }

    /// Passes on what has changed, in the middle of a pass that takes long.
    pub(crate) async fn pass_on(&mut self) {
        self.handled = 0;
        if !self.changes.is_empty() {
            let changes = mem::take(&mut self.changes);
            self.tell(Note::Found(changes)).await;
        }
    }

    /// Passes on what has changed, and says that the source works and that there is no more for now. Outside a pass,
    /// call it before each wait.
    pub(crate) async fn settle(&mut self) {
        self.pass_on().await;
        if !mem::replace(&mut self.is_current, true) {
            self.tell(Note::Current).await;
        }
    }

    /// Says why the feed has stopped. Returns whether it had settled since it last did.
    pub(crate) async fn fail(&mut self, error: Error) -> bool {
        self.pass_on().await;
        self.tell(Note::Failing(error)).await;
        mem::take(&mut self.is_current)
    }

    /// Each complaint is logged for the first target that it concerns.
    fn render(&mut self, group: &Group) -> Vec<Job> {
        let mut jobs = Vec::new();
        for target in &group.targets {
            self.rules.render(target, &*self.process, &mut jobs, &mut |error| {
                if self.mistakes.add(&error) {
                    warn!(line = error.line(), target = target.id, "{error}");
                }
            });
        }
        jobs
    }

    fn propose(&mut self, key: &str, source: String, jobs: Vec<Job>) {
        self.changes.push(Proposals { group: format!("{}/{key}", self.feed), source, jobs });
    }

    async fn tell(&self, note: Note) {
        // The receiver outlives every feed.
        _ = self.notes.send((self.feed, note)).await;
    }
}

#[cfg(test)]
mod tests {
    use gleaner_template::Value;
    use tokio::sync::mpsc;

    use super::*;
    use crate::rules::Trust;
    use crate::target::Target;
    use crate::testing::Machine;

    fn group(key: &str, count: usize) -> Group {
        let targets = (0..count).map(|_| Target { id: String::new(), fields: Value::from("") }).collect();
        Group { key: key.into(), source: String::new(), targets }
    }

    #[tokio::test]
    async fn the_limit_on_targets_counts_each_group_of_this_pass_once() {
        let (rules, (notes, _reader)) = (Rules::compile(&[], &[], Trust::Inert).unwrap().0, mpsc::channel(9));
        let mut sink = Sink::new(0, rules.into(), Share::ALL, Arc::new(Machine::default()), Mistakes::default(), notes);
        assert!(!sink.admits("a", MOST_IN_GROUP + 1));
        sink.put(group("a", 1)).await;
        for key in ["a", "b", "c", "d", "e"] {
            sink.put(group(key, MOST_IN_GROUP)).await;
        }
        sink.keep("a");
        assert!(sink.admits("e", MOST_IN_GROUP) && !sink.admits("f", 1));
        sink.remove("e");
        assert!(sink.admits("f", MOST_IN_GROUP));

        sink.begin_pass();
        sink.keep("a");
        sink.sweep();
        assert_eq!((sink.targets, sink.mistakes.all().len()), (MOST_IN_GROUP, 2));
    }

    #[test]
    fn a_group_that_was_only_ever_kept_is_withdrawn_when_it_goes() {
        let (rules, (notes, _reader)) = (Rules::compile(&[], &[], Trust::Inert).unwrap().0, mpsc::channel(9));
        let mut sink = Sink::new(0, rules.into(), Share::ALL, Arc::new(Machine::default()), Mistakes::default(), notes);
        for (kept, changes) in [(Some("a"), 0), (None, 1)] {
            sink.begin_pass();
            kept.into_iter().for_each(|key| sink.keep(key));
            sink.sweep();
            assert_eq!(sink.changes.len(), changes);
        }
    }
}
