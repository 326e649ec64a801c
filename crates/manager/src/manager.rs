//! The manager's public face. For now it refuses every call.
#![allow(dead_code)]

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use gleaner_wire::control::Reply;

use crate::{Census, Effect, Event, FullName, Settings, Wishes};

/// The state of all jobs.
#[derive(Debug)]
pub struct Manager(VecDeque<Effect>);

impl Manager {
    /// Starts the first run.
    pub fn start(_now: Instant, _settings: Settings, _worked: BTreeSet<FullName>, _wishes: Wishes) -> Self {
        Self(VecDeque::new())
    }

    /// Applies one event.
    pub fn handle(&mut self, _now: Instant, event: Event) {
        if let Event::Call(call) = event {
            self.0.push_back(Effect::Reply(call.uid, Reply::message(503, "not ready")));
        }
    }

    /// The next thing for the driver to do.
    pub fn poll(&mut self) -> Option<Effect> {
        self.0.pop_front()
    }

    /// When [`Event::Tick`] is next needed.
    pub fn next_deadline(&self) -> Option<Instant> {
        None
    }

    /// Counts what it holds.
    pub fn census(&self) -> Census {
        Census::default()
    }

    /// Describes each contained or quarantined attempt.
    pub fn held(&self) -> impl Iterator<Item = String> {
        std::iter::empty()
    }
}
