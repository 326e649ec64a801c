//! Following the objects of one scope: a list, and then watches from where it left off.

use std::time::Duration;

use gleaner_runtime::yield_now;
use tokio::time::Instant;

use super::api::{Api, Failure};
use super::events::{Change, Event, Events};
use super::objects::{MOST_ITEMS, Object, Page, parse};
use super::pace::Pace;
use super::scope::{Cursor, Scope};
use super::targets::{Builder, Wanted};
use crate::sink::Sink;
use crate::sources::Feed;
use crate::{Error, Surroundings};

/// How long one watch lasts.
const TERM: Duration = Duration::from_secs(300);

/// How often pods that name a ConfigMap or a Secret are listed again, since a change to those gives no event.
const RESYNC: Duration = Duration::from_secs(600);

/// So many lists in a row may expire before that is a failure.
const MOST_EXPIRED: usize = 3;

pub(crate) struct Follower {
    scope: Scope,
    wanted: Wanted,
    surroundings: Surroundings,
    /// It outlives a run, so that a list and a watch that fails at once cannot take turns quickly.
    pace: Pace,
}

impl Follower {
    pub(super) fn new(scope: Scope, wanted: Wanted, surroundings: Surroundings) -> Self {
        Self { scope, wanted, surroundings, pace: Pace::default() }
    }
}

impl Feed for Follower {
    /// Each run starts with the credentials and a list, as the server may have come back with another history.
    async fn run(&mut self, sink: &mut Sink) -> Result<(), Error> {
        let (api, mut expired) = (Api::connect(&self.surroundings).await?, 0);
        loop {
            self.pace.wait().await;
            let builder = Builder::new(self.scope.role, self.wanted);
            let (version, began) = (String::new(), Instant::now());
            let mut history = History { scope: &self.scope, api: &api, sink, builder, version, began };
            match history.begin().await {
                Ok(events) => match history.follow(events, &mut self.pace).await {
                    Ok(()) | Err(Failure::Expired) => expired = 0,
                    Err(failure) => return Err(failure.into()),
                },
                Err(Failure::Expired) if expired + 1 < MOST_EXPIRED => expired += 1,
                Err(failure) => return Err(failure.into()),
            }
        }
    }
}

/// One list, and every change since.
struct History<'a> {
    scope: &'a Scope,
    api: &'a Api,
    sink: &'a mut Sink,
    builder: Builder,
    /// The resource version up to which the sink has been told.
    version: String,
    began: Instant,
}

impl History<'_> {
    async fn begin(&mut self) -> Result<Events, Failure> {
        self.sink.begin_pass();
        self.list().await?;
        // The pass ends only now, or a feed that may list and not watch would seem to recover at each try.
        let events = self.scope.watch(self.api, &self.version, TERM).await?;
        self.sink.end_pass().await;
        Ok(events)
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let (mut cursor, mut outcome) = (Cursor::start(), Ok(()));
        loop {
            let json = self.scope.page(self.api, &mut cursor).await?;
            let Page { metadata, items } = parse(&json)?;
            for object in items.as_deref().unwrap_or_default() {
                match self.put(object).await {
                    // A pod whose Secret we may not read must not hide those after it.
                    forbidden @ Err(Failure::Forbidden(_)) => {
                        self.sink.keep(&self.builder.key(object));
                        outcome = outcome.and(forbidden);
                    }
                    put => put?,
                }
            }
            self.sink.pass_on().await;
            yield_now().await;
            (self.version, cursor.token) = (metadata.resource_version, metadata.r#continue);
            if cursor.token.is_empty() {
                self.builder.environments.forget();
                // The list is whole all the same, and another pod may get the address of one that has gone.
                return outcome.inspect_err(|_| self.sink.sweep());
            }
        }
    }

    /// Returns when it is time for another list.
    async fn follow(&mut self, mut events: Events, pace: &mut Pace) -> Result<(), Failure> {
        loop {
            self.apply(events).await?;
            pace.wait().await;
            let term = match self.builder.environments.due() {
                Some(_) => RESYNC.saturating_sub(self.began.elapsed()).min(TERM),
                None => TERM,
            };
            if term.is_zero() || self.scope.is_behind(self.api, &self.version).await? {
                return Ok(());
            }
            events = self.scope.watch(self.api, &self.version, term).await?;
        }
    }

    async fn apply(&mut self, mut events: Events) -> Result<(), Failure> {
        while let Some(batch) = events.batch(self.builder.environments.due()).await? {
            for line in batch.lines() {
                let Event { r#type, object } = Event::parse(line)?;
                match r#type {
                    Change::Added | Change::Modified => self.put(&object).await?,
                    Change::Deleted => self.sink.remove(&self.builder.key(&object)),
                    Change::Bookmark => {}
                }
                (*object.metadata.resource_version).clone_into(&mut self.version);
            }
            self.builder.environments.forget();
            self.sink.settle().await;
            yield_now().await;
        }
        Ok(())
    }

    async fn put(&mut self, object: &Object<'_>) -> Result<(), Failure> {
        let key = self.builder.key(object);
        if object.is_overlong() && self.sink.owns(&key) {
            self.sink.pass_over(&key, &format!("an object with more than {MOST_ITEMS} items in a list is passed over"));
        } else if self.sink.admits(&key, self.builder.count_targets(object)) {
            let group = self.builder.group(key, object, self.api).await?;
            self.sink.put(group).await;
        }
        Ok(())
    }
}
