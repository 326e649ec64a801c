//! What a pipeline should be and propose, worked out from its changes in order of arrival and from its search's news.

use std::collections::{BTreeMap, VecDeque};

use gleaner_manager::{AttemptId, Finding};
use gleaner_wire::control::Command::{Add, Disable, Enable, Remove, Update};
use gleaner_wire::control::{SourceType, Status};

use crate::builds::Edition;
use crate::daemon::Order;
use crate::files::Entry;
use crate::invariants::ensure;
use crate::searches;

/// One configuration, and who has brought it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) revision: u32,
    pub(crate) author: Author,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    File(SourceType),
    /// By the number of the call.
    Caller(u32),
}

impl Author {
    pub(crate) fn rank(self) -> SourceType {
        if let Self::File(rank) = self { rank } else { SourceType::Dyncfg }
    }

    fn call(self) -> Option<u32> {
        if let Self::Caller(number) = self { Some(number) } else { None }
    }
}

#[derive(Debug, Clone, Copy)]
enum Deed {
    /// Its file has changed or gone.
    Written,
    Called {
        number: u32,
        order: Order,
        code: Option<u16>,
    },
    /// The manager builds something again.
    Retried,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Built,
    Invalid,
    /// It was cut off, or never begun because an earlier build is stuck.
    HeldUp,
}

#[derive(Debug)]
struct Change {
    deed: Deed,
    version: Option<Version>,
    build: Option<AttemptId>,
    /// There is none while its build goes on.
    outcome: Option<Outcome>,
    /// Whether it has come in this step.
    is_fresh: bool,
}

/// What a pipeline's changes add up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Standing {
    pub(crate) version: Version,
    pub(crate) is_built: bool,
    /// There is none until it has been enabled or disabled.
    pub(crate) is_enabled: Option<bool>,
    pub(crate) health: Health,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Health {
    Sound,
    Failing,
    /// Its search has ended by itself.
    Ended,
}

impl Standing {
    pub(crate) fn searches(self) -> bool {
        self.is_enabled == Some(true) && self.is_built && self.health != Health::Ended
    }

    pub(crate) fn status(self) -> Status {
        match self.is_enabled {
            None => Status::Accepted,
            Some(false) => Status::Disabled,
            Some(true) if self.is_built && self.health == Health::Sound => Status::Running,
            Some(true) => Status::Failed,
        }
    }

    fn may_propose(self) -> bool {
        self.is_enabled.is_none_or(|is_enabled| is_enabled && self.is_built)
    }
}

/// One group, as it was last reported.
#[derive(Debug, Clone)]
pub(crate) struct Proposals {
    pub(crate) entries: Vec<Entry>,
    /// Part of the source of each job, which is another job if this changes.
    pub(crate) author: Author,
    pub(crate) search: AttemptId,
}

/// The course of one pipeline in one run.
#[derive(Debug, Default)]
pub(crate) struct Course {
    pub(crate) standing: Option<Standing>,
    pub(crate) groups: BTreeMap<String, Proposals>,
    /// The groups of earlier runs, which come back if its source fails before it has been read in full.
    pub(crate) reserves: BTreeMap<String, Proposals>,
    /// What is to be built again, because it was held up and nobody would send it again.
    pub(crate) owed: Option<Version>,
    /// The changes that have not had their turn.
    queue: VecDeque<Change>,
    written: Option<Version>,
    /// What a new pipeline is: enabled, unless a daemon is there to say.
    initially: Option<bool>,
}

impl Course {
    pub(crate) fn new(is_asked: bool) -> Self {
        Self { initially: (!is_asked).then_some(true), ..Self::default() }
    }

    pub(crate) fn file_says(&mut self, entry: Option<&Entry>) {
        let version = entry.map(|it| Version { revision: it.config.revision, author: Author::File(it.rank) });
        if std::mem::replace(&mut self.written, version) != version {
            self.join(Deed::Written, version);
        }
    }

    pub(crate) fn called(&mut self, number: u32, order: Order) {
        let version = order.config.map(|it| Version { revision: it.revision, author: Author::Caller(number) });
        self.join(Deed::Called { number, order, code: None }, version);
    }

    pub(crate) fn answered(&mut self, call: u32, answer: u16) {
        for change in &mut self.queue {
            if let Deed::Called { number, code, .. } = &mut change.deed
                && *number == call
            {
                *code = Some(answer);
            }
        }
    }

    /// A build has begun, for the change that has just come or else as a retry, which was due before that came.
    pub(crate) fn building(&mut self, Edition { attempt, revision, call, .. }: Edition, rank: SourceType) {
        let version = Some(Version { revision, author: call.map_or(Author::File(rank), Author::Caller) });
        match self.queue.iter_mut().find(|it| it.is_fresh && it.version == version) {
            Some(change) => (change.build, change.outcome) = (Some(attempt), None),
            None => {
                let retry =
                    Change { deed: Deed::Retried, version, build: Some(attempt), outcome: None, is_fresh: false };
                self.queue.insert(self.queue.partition_point(|it| !it.is_fresh), retry);
            }
        }
    }

    /// Whether this build is of what is owed, and has not been cut off.
    pub(crate) fn is_retrying(&self, attempt: AttemptId) -> bool {
        self.queue.iter().any(|it| it.build == Some(attempt) && it.outcome.is_none() && it.version == self.owed)
    }

    /// Being cut off outweighs a result.
    pub(crate) fn built(&mut self, attempt: AttemptId, outcome: Outcome) {
        let change = self.queue.iter_mut().find(|it| it.build == Some(attempt));
        change.filter(|it| it.outcome != Some(Outcome::HeldUp)).into_iter().for_each(|it| it.outcome = Some(outcome));
    }

    /// Lets each change take effect whose turn has come. Returns whether one of them has made a difference.
    pub(crate) fn advance(&mut self) -> bool {
        self.queue.retain(|it| match it.deed {
            Deed::Called { order, code: Some(code), .. } => code != 499 && (code != 504 || order.is_echo),
            Deed::Called { .. } | Deed::Written | Deed::Retried => true,
        });
        let mut has_changed = false;
        while let Some(Change { deed, version, outcome: Some(outcome), .. }) =
            self.queue.pop_front_if(|it| it.outcome.is_some())
        {
            let before = self.standing;
            self.apply(deed, version, outcome);
            has_changed |= self.standing != before;
            if !self.standing.is_some_and(Standing::may_propose) {
                self.groups.clear();
                self.reserves.retain(|_, _| before.or(self.standing).is_none());
            }
        }
        for change in &mut self.queue {
            change.is_fresh = false;
            let is_early = matches!(change.deed, Deed::Called { code: Some(200..300), .. });
            ensure!(InOrder, !is_early, "{change:?} has succeeded before its turn");
        }
        has_changed
    }

    /// News from its live search, or with none the end of that.
    pub(crate) fn hear(&mut self, search: AttemptId, news: Option<Finding>) {
        let Some(standing) = &mut self.standing else { return };
        match news {
            Some(Finding::Groups(groups)) => self.groups.extend(groups.iter().map(|group| {
                let (entries, author) = (searches::entries(group), standing.version.author);
                (group.key.clone(), Proposals { entries, author, search })
            })),
            Some(Finding::Complete) => {
                self.groups.retain(|_, group| group.search == search);
                self.reserves.clear();
            }
            Some(Finding::Failing(_)) => {
                standing.health = Health::Failing;
                self.groups = std::mem::take(&mut self.reserves).into_iter().chain(self.groups.clone()).collect();
            }
            Some(Finding::Recovered) => standing.health = Health::Sound,
            None => standing.health = Health::Ended,
        }
    }

    /// A rotation ends its run.
    pub(crate) fn seal(&mut self) {
        self.reserves.extend(self.groups.clone());
        self.reserves.retain(|_, _| self.standing.is_some());
    }

    /// It counts as held up unless its build begins in this step.
    fn join(&mut self, deed: Deed, version: Option<Version>) {
        self.queue.push_back(Change { deed, version, build: None, outcome: Some(Outcome::HeldUp), is_fresh: true });
    }

    fn apply(&mut self, deed: Deed, version: Option<Version>, outcome: Outcome) {
        match (deed, version) {
            (Deed::Written, _) if self.is_edited() => {}
            (Deed::Written, Some(version)) => self.take(version, outcome),
            (Deed::Written, None) => (self.standing, self.owed) = (None, None),
            (Deed::Retried, Some(version)) if self.owed == Some(version) && outcome != Outcome::HeldUp => {
                self.take(version, outcome);
            }
            (Deed::Retried, _) => {}
            (Deed::Called { number, order, code }, _) => {
                let is_obeyed = self.obey(order, version, outcome);
                // An `enable` of what cannot be built leaves it enabled, and says 422.
                let is_true = code.is_some_and(|code| code == 504 || matches!(code, 200..300 | 422) == is_obeyed);
                ensure!(Heeded, is_true, "u{number} is told {code:?}, and should have taken effect: {is_obeyed}");
            }
        }
    }

    /// Returns whether the command takes effect.
    fn obey(&mut self, Order { command, is_echo, .. }: Order, version: Option<Version>, outcome: Outcome) -> bool {
        let is_fit = outcome == Outcome::Built || (is_echo && outcome == Outcome::HeldUp);
        let is_edited = self.is_edited();
        match (command, version, &mut self.standing) {
            (Add, Some(version), _) if is_fit => {
                self.standing.take_if(|_| outcome == Outcome::Built);
                self.take(version, outcome);
            }
            (Update, Some(version), Some(it)) if is_fit && (is_echo || it.is_enabled.is_some()) => {
                self.take(version, outcome);
            }
            (Enable | Disable, _, Some(it)) => (it.is_enabled, it.health) = (Some(command == Enable), Health::Sound),
            (Remove, _, Some(_)) if is_edited => (self.standing, self.owed) = (None, None),
            _ => return false,
        }
        true
    }

    fn take(&mut self, mut version: Version, outcome: Outcome) {
        self.owed = (outcome == Outcome::HeldUp).then_some(version);
        let (is_built, former) = (outcome == Outcome::Built, self.standing);
        if let Some(former) = former {
            // A broken edit of a file keeps its last good version.
            if !is_built && former.is_built && !self.is_edited() && former.version.author == version.author {
                return;
            }
            // It keeps the name of its first editor.
            if self.is_edited() {
                version.author = former.version.author;
            }
            if former.version == version && is_built && former.searches() {
                return;
            }
        }
        let is_enabled = former.map_or(self.initially, |it| it.is_enabled);
        self.standing = Some(Standing { version, is_built, is_enabled, health: Health::Sound });
    }

    fn is_edited(&self) -> bool {
        self.standing.is_some_and(|it| it.version.author.call().is_some())
    }
}
