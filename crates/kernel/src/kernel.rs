//! The life of an operation: admitted, staged, at the head of its lanes, with its claims, started, finished.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use crate::claims::{Claims, Place};
use crate::lanes::Lanes;
use crate::ledger::Ledger;
use crate::{Caller, Class, Cut, OpId, Overdue, Plan, Refusal, Step};

/// Each time that an interrupted operation goes on for this long is an overrun.
const OVERRUN: Duration = Duration::from_secs(5);
const MOST_OVERRUNS: u32 = 3;

/// Orders commands of type `C` on lanes named by `L`, under claims named by `K`, for callers named by `U`.
///
/// The driver reports what happens through the methods that take `&mut self`. After each of them it takes [`Step`]s
/// from [`poll`](Self::poll) until there are none, and it calls [`advance`](Self::advance) by
/// [`next_deadline`](Self::next_deadline).
///
/// ```
/// use std::time::Instant;
///
/// use gleaner_kernel::{Kernel, Plan, Step};
///
/// let mut kernel = Kernel::<u32, &str, &str, &str>::new(Instant::now());
/// let first = kernel.submit(Plan::control().on("kiln").claiming("fuel"), "light");
/// let second = kernel.submit(Plan::control().on("oven").claiming("fuel"), "heat");
/// assert_eq!((kernel.poll(), kernel.poll()), (Some(Step::Start(first, "light")), None));
/// kernel.finish(first);
/// assert_eq!(kernel.poll(), Some(Step::Start(second, "heat")));
/// ```
#[derive(Debug)]
pub struct Kernel<U, L, K, C> {
    now: Instant,
    operations: BTreeMap<OpId, Operation<L, K, C>>,
    ledger: Ledger<U>,
    lanes: Lanes<L>,
    claims: Claims<K>,
    /// By class, the operations that may start. One that is dropped in the meantime is passed over.
    ready: [VecDeque<OpId>; 2],
    turn: Class,
    /// Steps other than starts that the driver has not taken yet.
    steps: VecDeque<Step<U, C>>,
    /// When each interrupted operation has its next overrun.
    interrupted: BTreeSet<(Instant, OpId)>,
    overruns: u32,
    next_id: u64,
}

#[derive(Debug)]
struct Operation<L, K, C> {
    plan: Plan<L, K>,
    /// Until it starts.
    command: Option<C>,
    admitted: Instant,
    /// How many of its lanes it is not yet the head of.
    lanes_ahead: usize,
    /// How many of its claims it holds, from the first on.
    held: usize,
    /// Its place in the line for the next one, and since when.
    waiting: Option<(Place, Instant)>,
    overruns_at: Option<Instant>,
}

/// What a kernel holds at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    /// Operations that have started.
    pub running: usize,
    /// Operations that have not.
    pub queued: usize,
    /// Those of the running ones that have lent out a claim.
    pub yielded: usize,
    /// Those of the queued ones that are composites and wait for a lane.
    pub parked: usize,
    /// Claims that are held.
    pub claims: usize,
    /// Operations that wait for a claim.
    pub claim_waiters: usize,
    /// The age of the oldest operation.
    pub oldest: Duration,
    /// The longest that one has been queued.
    pub oldest_queued: Duration,
    /// The longest that one has waited for a claim.
    pub oldest_claim_wait: Duration,
}

impl<U: Ord + Clone, L: Ord + Clone, K: Ord + Clone, C> Kernel<U, L, K, C> {
    /// A kernel with nothing to do.
    pub fn new(now: Instant) -> Self {
        Self {
            now,
            operations: BTreeMap::new(),
            ledger: Ledger::new(),
            lanes: Lanes::new(),
            claims: Claims::new(),
            ready: Default::default(),
            turn: Class::Control,
            steps: VecDeque::new(),
            interrupted: BTreeSet::new(),
            overruns: 0,
            next_id: 0,
        }
    }

    /// Admits a command that nobody waits for.
    pub fn submit(&mut self, plan: Plan<L, K>, command: C) -> OpId {
        let op = OpId(self.next_id);
        self.next_id += 1;
        // All lanes are joined at once, so any two operations are in the same order wherever they meet.
        let lanes_ahead = plan.lanes.iter().filter(|&lane| !self.lanes.join(lane.clone(), op)).count();
        self.steps.extend(plan.is_staged.then_some(Step::Stage(op)));
        let (command, admitted) = (Some(command), self.now);
        let operation = Operation { plan, command, admitted, lanes_ahead, held: 0, waiting: None, overruns_at: None };
        self.operations.insert(op, operation);
        self.proceed(op);
        op
    }

    /// Admits a command with a caller, who then comes back exactly once: from [`finish`](Self::finish), or in a
    /// [`Step::Answer`].
    pub fn call(&mut self, caller: Caller<U>, plan: Plan<L, K>, command: C) -> Result<OpId, Refusal> {
        self.ledger.open(self.now, OpId(self.next_id), caller)?;
        Ok(self.submit(plan, command))
    }

    /// The command of an operation that has not started, for its stage to read and to complete.
    pub fn command(&mut self, op: OpId) -> Option<&mut C> {
        self.operations.get_mut(&op)?.command.as_mut()
    }

    /// Who is still owed an answer to this operation.
    pub fn caller(&self, op: OpId) -> Option<&U> {
        self.ledger.caller(op)
    }

    /// Whether no operation is on this lane.
    pub fn is_idle(&self, lane: &L) -> bool {
        self.lanes.is_empty(lane)
    }

    /// Ends an operation's stage, so that it can take its turn.
    pub fn staged(&mut self, op: OpId) {
        if self.operations.get_mut(&op).is_some_and(|it| std::mem::take(&mut it.plan.is_staged)) {
            self.proceed(op);
        }
    }

    /// Lends out the last claim of a started operation, which keeps its lanes and its other claims.
    pub fn yield_claim(&mut self, op: OpId) {
        let Some(it) = self.operations.get_mut(&op).filter(|it| it.command.is_none()) else { return };
        if let Some(key) = it.plan.claims.last().filter(|_| it.held == it.plan.claims.len()).cloned() {
            it.held -= 1;
            self.release(&key);
        }
    }

    /// Takes back what [`yield_claim`](Self::yield_claim) lent, ahead of all who have not started. A
    /// [`Step::Resume`] says when.
    pub fn reclaim(&mut self, op: OpId) {
        if self.operations.get(&op).is_some_and(|it| it.command.is_none() && it.waiting.is_none()) {
            self.proceed(op);
        }
    }

    /// Takes a composite off one of its lanes, whether it is parked or has started, so that what is behind it there
    /// need not wait for its other children.
    pub fn leave(&mut self, op: OpId, lane: L) {
        if !self.operations.get_mut(&op).is_some_and(|it| it.plan.lanes.remove(&lane)) {
            return;
        }
        if !self.lanes.is_head(&lane, op) {
            self.count_lane(op);
        }
        self.vacate(lane, op);
    }

    /// Ends an operation at any point, and frees all that it holds. Returns the caller, if one is still owed an answer.
    pub fn finish(&mut self, op: OpId) -> Option<U> {
        let Operation { plan, held, waiting, overruns_at, .. } = self.operations.remove(&op)?;
        if let Some(at) = overruns_at {
            self.interrupted.remove(&(at, op));
        }
        if let Some((place, _)) = waiting {
            self.claims.leave_line(&plan.claims[held], place);
        }
        plan.claims[..held].iter().rev().for_each(|key| self.release(key));
        plan.lanes.into_iter().for_each(|lane| self.vacate(lane, op));
        self.ledger.settle(op).map(|caller| caller.uid)
    }

    /// The caller has given up. Nothing happens if that caller is unknown or has had an answer.
    pub fn cancel(&mut self, uid: &U) {
        if let Some(op) = self.ledger.find(uid) {
            self.cut(op, Cut::Cancelled);
        }
    }

    /// Sets the time, and cuts every call whose deadline has passed.
    pub fn advance(&mut self, now: Instant) {
        self.now = now;
        while let Some((_, op)) = self.ledger.next_deadline().filter(|(deadline, _)| *deadline <= now) {
            self.cut(op, Cut::TimedOut);
        }
        while let Some((_, op)) = self.interrupted.first().copied().filter(|(at, _)| *at <= now) {
            self.interrupted.pop_first();
            self.watch_for_overrun(op);
            self.overruns += 1;
            self.steps.extend((self.overruns == MOST_OVERRUNS).then_some(Step::FailStop));
        }
    }

    /// Cuts every operation, with or without a caller. The kernel can be used again afterwards.
    pub fn close(&mut self) {
        // The latest first, so that none gets its turn because another was dropped.
        for op in self.operations.keys().rev().copied().collect::<Vec<_>>() {
            self.cut(op, Cut::Closed);
            self.abandon(op);
        }
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<Step<U, C>> {
        self.steps.pop_front().or_else(|| self.start(self.turn)).or_else(|| self.start(self.turn.other()))
    }

    /// When [`advance`](Self::advance) next has work.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.ledger.next_deadline().into_iter().chain(self.interrupted.first().copied()).map(|(at, _)| at).min()
    }

    /// Counts what it holds. This goes through all operations.
    pub fn load(&self) -> Load {
        let mut load = Load { claims: self.claims.held(), ..Load::default() };
        for it in self.operations.values() {
            load.oldest = load.oldest.max(self.now - it.admitted);
            if it.command.is_some() {
                load.queued += 1;
                load.parked += usize::from(it.plan.lanes.len() > 1 && it.lanes_ahead > 0);
                load.oldest_queued = load.oldest_queued.max(self.now - it.admitted);
            } else {
                load.running += 1;
                load.yielded += usize::from(it.held < it.plan.claims.len());
            }
            if let Some((_, since)) = it.waiting {
                load.claim_waiters += 1;
                load.oldest_claim_wait = load.oldest_claim_wait.max(self.now - since);
            }
        }
        load
    }

    fn operation(&mut self, op: OpId) -> &mut Operation<L, K, C> {
        self.operations.get_mut(&op).expect("an operation leaves its lanes and lines when it is finished")
    }

    /// Takes the claims that an operation lacks, if it is its turn to, and lets it go on once it has them all.
    fn proceed(&mut self, op: OpId) {
        let Some(it) = self.operations.get_mut(&op).filter(|it| it.lanes_ahead == 0 && !it.plan.is_staged) else {
            return;
        };
        while let Some(key) = it.plan.claims.get(it.held) {
            if let Err(place) = self.claims.take(key, op, it.command.is_some()) {
                it.waiting = Some((place, self.now));
                return;
            }
            it.held += 1;
        }
        match it.command {
            Some(_) => self.ready[it.plan.class as usize].push_back(op),
            None => self.steps.push_back(Step::Resume(op)),
        }
    }

    fn vacate(&mut self, lane: L, op: OpId) {
        if let Some(head) = self.lanes.leave(lane, op) {
            self.count_lane(head);
        }
    }

    /// An operation has one lane fewer to wait for.
    fn count_lane(&mut self, op: OpId) {
        self.operation(op).lanes_ahead -= 1;
        self.proceed(op);
    }

    fn release(&mut self, key: &K) {
        if let Some(heir) = self.claims.release(key) {
            let it = self.operation(heir);
            (it.held, it.waiting) = (it.held + 1, None);
            self.proceed(heir);
        }
    }

    fn start(&mut self, class: Class) -> Option<Step<U, C>> {
        loop {
            let op = self.ready[class as usize].pop_front()?;
            if let Some(command) = self.operations.get_mut(&op).and_then(|it| it.command.take()) {
                self.turn = class.other();
                return Some(Step::Start(op, command));
            }
        }
    }

    fn cut(&mut self, op: OpId, cut: Cut) {
        let Some(caller) = self.ledger.cut(self.now, op) else { return };
        self.steps.push_back(Step::Answer(caller.uid, cut));
        if (cut, caller.overdue) != (Cut::TimedOut, Overdue::Continue) {
            self.abandon(op);
        }
    }

    fn abandon(&mut self, op: OpId) {
        let Some(it) = self.operations.get_mut(&op).filter(|it| it.overruns_at.is_none()) else { return };
        if let Some(command) = it.command.take() {
            self.steps.push_back(Step::Dropped(op, command));
            self.finish(op);
        } else {
            self.steps.push_back(Step::Interrupt(op));
            self.watch_for_overrun(op);
        }
    }

    fn watch_for_overrun(&mut self, op: OpId) {
        let at = self.now + OVERRUN;
        self.operation(op).overruns_at = Some(at);
        self.interrupted.insert((at, op));
    }
}
