//! Foreign work that may never return.
//!
//! Whoever waits for such work is let go when it is cut, but its identity stays taken until it really ends.
//!
//! ```text
//! start ─► Probing ─► Admitted ─► Released
//!             │          │           ▲ └─ parted unsafely ─► Quarantined
//!             └── cut ───┴─► Contained
//! ```

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

/// How long an attempt may take to give its result. One that has been admitted may hold it for ever.
const FUSE: Duration = Duration::from_secs(120);
/// How long a successor waits for an identity.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_LABEL: usize = 128;

/// Names one attempt. Ids grow in order of starting and are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId(u64);

/// What at most one attempt may have at a time: a namespace, and a key of fixed size however long the names are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity<N> {
    /// The kind of work.
    pub namespace: N,
    key: [u8; 32],
}

impl<N> Identity<N> {
    /// Where one name ends and the next begins is part of the key.
    pub fn new(namespace: N, names: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let framed = names.into_iter().fold(Sha256::new(), |digest, name| {
            digest.chain_update((name.as_ref().len() as u64).to_le_bytes()).chain_update(name)
        });
        Self { namespace, key: framed.finalize().into() }
    }
}

/// Where an attempt is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AttemptState {
    /// It is working towards a result, and the fuse is burning.
    Probing,
    /// Its result was taken, and it holds something for as long as that is wanted.
    Admitted,
    /// It has been cut, and nothing that it does from now on counts.
    Contained,
    /// It has ended, and its identity is free.
    Released,
    /// It has ended so badly that its identity is never used again.
    Quarantined,
}

/// Why an attempt was cut.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// It gave no result in two minutes.
    Fuse,
    /// Its result is no longer wanted.
    Cancelled,
    /// Another attempt wants its identity.
    Superseded,
    /// What it held is no longer wanted.
    Retired,
}

/// How foreign work ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parting {
    /// It has let go of everything.
    Clean,
    /// Its clean-up failed, so it may still hold something.
    Unsafe,
}

/// Why an identity cannot be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unavailable {
    /// An attempt still has it.
    Busy,
    /// It is quarantined until the process ends.
    Quarantined,
}

/// Something that the driver must act on. `W` names whoever waits for an identity.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum News<W> {
    /// Fence the attempt off and ask it to end. This comes before any news that follows from the cut.
    Cut(AttemptId, Cause),
    /// A wait for an identity is over. Success reserves nothing: the next start decides.
    Waited(W, Result<(), Unavailable>),
}

/// How many attempts are in each state, exactly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its state")]
pub struct Census {
    pub probing: usize,
    pub admitted: usize,
    pub contained: usize,
    pub quarantined: usize,
}

#[derive(Debug)]
struct Attempt<N> {
    identity: Identity<N>,
    label: String,
    state: AttemptState,
    fuse: Instant,
}

/// All attempts of a process, in namespaces of type `N`. There is no limit on their number.
///
/// After each call that takes `&mut self`, the driver takes [`News`] from [`poll`](Self::poll) until there is none.
#[derive(Debug)]
pub struct Attempts<N, W> {
    now: Instant,
    /// Those that have not been released.
    attempts: BTreeMap<AttemptId, Attempt<N>>,
    owners: BTreeMap<Identity<N>, AttemptId>,
    fuses: BTreeSet<(Instant, AttemptId)>,
    /// By the attempt that they wait for.
    waiters: BTreeMap<AttemptId, VecDeque<W>>,
    /// When each wait ends, oldest first.
    graces: VecDeque<(Instant, AttemptId)>,
    news: VecDeque<News<W>>,
    next_id: u64,
}

impl<N: Ord + Copy, W> Attempts<N, W> {
    /// No attempt yet.
    pub fn new(now: Instant) -> Self {
        let (attempts, owners, fuses, waiters, graces, news) = Default::default();
        Self { now, attempts, owners, fuses, waiters, graces, news, next_id: 0 }
    }

    /// Takes an identity and lights the fuse. `label` names the attempt in logs, if it is short and printable.
    pub fn start(&mut self, identity: Identity<N>, label: &str) -> Result<AttemptId, Unavailable> {
        self.availability(identity)?;
        let (id, fuse) = (AttemptId(self.next_id), self.now + FUSE);
        self.next_id += 1;
        let is_fit = label.len() <= LONGEST_LABEL && !label.contains(char::is_control);
        let label = if is_fit { label } else { "(a name that cannot be shown)" }.to_owned();
        self.attempts.insert(id, Attempt { identity, label, state: AttemptState::Probing, fuse });
        self.owners.insert(identity, id);
        self.fuses.insert((fuse, id));
        Ok(id)
    }

    /// Takes an attempt's result and puts out its fuse. Returns false if it has been cut, so that the result is void.
    pub fn admit(&mut self, id: AttemptId) -> bool {
        self.state(id) == AttemptState::Probing && self.set(id, AttemptState::Admitted)
    }

    /// Contains an attempt. The first cause stands.
    pub fn cut(&mut self, id: AttemptId, cause: Cause) {
        if matches!(self.state(id), AttemptState::Probing | AttemptState::Admitted) {
            self.set(id, AttemptState::Contained);
            self.news.push_back(News::Cut(id, cause));
        }
    }

    /// Cuts whoever has the identity, and tells `waiter` within two seconds whether it has let go.
    pub fn supersede(&mut self, identity: Identity<N>, waiter: W) {
        match (self.availability(identity), self.owners.get(&identity)) {
            (Err(Unavailable::Busy), Some(&owner)) => {
                self.cut(owner, Cause::Superseded);
                self.waiters.entry(owner).or_default().push_back(waiter);
                self.graces.push_back((self.now + GRACE, owner));
            }
            (outcome, _) => self.news.push_back(News::Waited(waiter, outcome)),
        }
    }

    /// The work has really ended. Returns the state that it was in.
    pub fn release(&mut self, id: AttemptId, parting: Parting) -> AttemptState {
        let before = self.state(id);
        if matches!(before, AttemptState::Released | AttemptState::Quarantined) {
            return before;
        }
        self.set(id, AttemptState::Quarantined);
        let outcome = match parting {
            Parting::Clean => {
                self.attempts.remove(&id).and_then(|attempt| self.owners.remove(&attempt.identity));
                Ok(())
            }
            Parting::Unsafe => Err(Unavailable::Quarantined),
        };
        let waiters = self.waiters.remove(&id).unwrap_or_default();
        self.news.extend(waiters.into_iter().map(|waiter| News::Waited(waiter, outcome)));
        while self.graces.pop_front_if(|(_, owner)| !self.waiters.contains_key(owner)).is_some() {}
        before
    }

    /// Sets the time, and ends the fuses and waits that have run out.
    pub fn advance(&mut self, now: Instant) {
        self.now = now;
        while let Some((_, id)) = self.fuses.first().copied().filter(|(at, _)| *at <= now) {
            self.cut(id, Cause::Fuse);
        }
        while let Some((_, owner)) = self.graces.pop_front_if(|(at, _)| *at <= now) {
            let waiter = self.waiters.get_mut(&owner).and_then(VecDeque::pop_front);
            self.news.extend(waiter.map(|waiter| News::Waited(waiter, Err(Unavailable::Busy))));
        }
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<News<W>> {
        self.news.pop_front()
    }

    /// When [`advance`](Self::advance) next has work.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.fuses.first().into_iter().chain(self.graces.front()).map(|(at, _)| *at).min()
    }

    /// Where an attempt is in its life.
    pub fn state(&self, id: AttemptId) -> AttemptState {
        self.attempts.get(&id).map_or(AttemptState::Released, |attempt| attempt.state)
    }

    /// The namespace and label of an attempt that holds an identity.
    pub fn describe(&self, id: AttemptId) -> Option<(N, &str)> {
        self.attempts.get(&id).map(|it| (it.identity.namespace, it.label.as_str()))
    }

    /// Whether an attempt could start under this identity.
    pub fn availability(&self, identity: Identity<N>) -> Result<(), Unavailable> {
        match self.owners.get(&identity).map(|&owner| self.state(owner)) {
            None => Ok(()),
            Some(AttemptState::Quarantined) => Err(Unavailable::Quarantined),
            Some(_) => Err(Unavailable::Busy),
        }
    }

    /// The id, namespace, label and state of all that hold an identity, oldest first.
    pub fn held(&self) -> impl Iterator<Item = (AttemptId, N, &str, AttemptState)> {
        self.attempts.iter().map(|(&id, it)| (id, it.identity.namespace, it.label.as_str(), it.state))
    }

    /// Counts them.
    pub fn census(&self) -> Census {
        let count = |state| self.attempts.values().filter(|attempt| attempt.state == state).count();
        Census {
            probing: self.fuses.len(),
            admitted: count(AttemptState::Admitted),
            contained: count(AttemptState::Contained),
            quarantined: count(AttemptState::Quarantined),
        }
    }

    /// Moves an attempt past probing. Returns whether there is one.
    fn set(&mut self, id: AttemptId, state: AttemptState) -> bool {
        let Some(attempt) = self.attempts.get_mut(&id) else { return false };
        self.fuses.remove(&(attempt.fuse, id));
        attempt.state = state;
        true
    }
}
