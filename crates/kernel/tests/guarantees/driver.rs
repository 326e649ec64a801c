//! Plays events against a kernel, and writes down what it says.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gleaner_kernel::{Caller, Cut, Kernel, OpId, Overdue, Plan, Step};

/// What happens to a kernel. An operation is named by a letter, which is also its uid and its command.
///
/// A plan is a list of words. A digit is a lane and a capital is a claim. The others are `query`, `staged`, and
/// `wanted` for work that outlives its call.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Event<'a> {
    /// With a caller, who waits 10 s.
    Call(char, &'a str),
    Submit(char, &'a str),
    Staged(char),
    Yield(char),
    Reclaim(char),
    Finish(char),
    Cancel(char),
    Wait(u64),
    Close,
}

pub(crate) struct Driver {
    pub(crate) kernel: Kernel<char, char, char, char>,
    pub(crate) now: Instant,
    names: BTreeMap<OpId, char>,
    story: Vec<(&'static str, char)>,
}

impl Driver {
    pub(crate) fn new() -> Self {
        let now = Instant::now();
        Self { kernel: Kernel::new(now), now, names: BTreeMap::new(), story: Vec::new() }
    }

    /// Reports an event without taking the steps that follow.
    pub(crate) fn report(&mut self, event: Event) {
        match event {
            Event::Call(uid, words) => {
                let overdue = if words.contains("wanted") { Overdue::Continue } else { Overdue::Abandon };
                let caller = Caller { uid, deadline: self.now + Duration::from_secs(10), overdue };
                match self.kernel.call(caller, plan(words), uid) {
                    Ok(op) => self.names.extend([(op, uid)]),
                    Err(_) => self.story.push(("refuse", uid)),
                }
            }
            Event::Submit(name, words) => self.names.extend([(self.kernel.submit(plan(words), name), name)]),
            Event::Staged(name) => self.kernel.staged(self.op(name)),
            Event::Yield(name) => self.kernel.yield_claim(self.op(name)),
            Event::Reclaim(name) => self.kernel.reclaim(self.op(name)),
            Event::Finish(name) => self.story.extend(self.kernel.finish(self.op(name)).map(|uid| ("done", uid))),
            Event::Cancel(uid) => self.kernel.cancel(&uid),
            Event::Wait(seconds) => {
                self.now += Duration::from_secs(seconds);
                self.kernel.advance(self.now);
            }
            Event::Close => self.kernel.close(),
        }
    }

    /// All that has come back since the last time, each as a word and the operation that it is about.
    pub(crate) fn drain(&mut self) -> Vec<(&'static str, char)> {
        while let Some(step) = self.kernel.poll() {
            self.story.push(match step {
                Step::Stage(op) => ("stage", self.names[&op]),
                Step::Start(_, name) => ("start", name),
                Step::Resume(op) => ("resume", self.names[&op]),
                Step::Interrupt(op) => ("interrupt", self.names[&op]),
                Step::Dropped(_, name) => ("drop", name),
                Step::FailStop => ("stop", '!'),
                Step::Answer(uid, Cut::Cancelled) => ("cancelled", uid),
                Step::Answer(uid, Cut::TimedOut) => ("late", uid),
                Step::Answer(uid, Cut::Closed) => ("closed", uid),
            });
        }
        std::mem::take(&mut self.story)
    }

    /// Takes all steps after each event, and tells the whole story.
    pub(crate) fn play(&mut self, events: &[Event]) -> String {
        let mut story = Vec::new();
        for &event in events {
            self.report(event);
            story.extend(self.drain().iter().map(|(what, who)| format!("{what} {who}")));
        }
        story.join(", ")
    }

    /// The latest operation of that name.
    pub(crate) fn op(&self, name: char) -> OpId {
        *self.names.iter().rfind(|(_, it)| **it == name).expect("the operation was admitted").0
    }
}

fn plan(words: &str) -> Plan<char, char> {
    let plan = if words.contains("query") { Plan::query() } else { Plan::control() };
    let plan = words.chars().filter(char::is_ascii_digit).fold(plan, Plan::on);
    let plan = words.chars().filter(char::is_ascii_uppercase).fold(plan, Plan::claiming);
    if words.contains("staged") { plan.staged() } else { plan }
}
