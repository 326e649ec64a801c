//! The keeping of logins, on a paused clock.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use tokio::join;
use tokio::time::{sleep, timeout};

use super::{World, fails};
use crate::provider::ProviderError;
use crate::provider::error::Verdict;
use crate::provider::link::Link;
use crate::provider::options::Transport;
use crate::provider::session::{Grant, Login, Session};

/// Takes a second, and gives the number of the attempt for a credential.
struct Counter {
    life: Duration,
    attempts: AtomicU32,
    is_down: AtomicBool,
}

impl Login for Counter {
    type Credential = u32;

    async fn log_in(&self, _: &Link) -> Result<Grant<u32>, ProviderError> {
        let credential = self.attempts.fetch_add(1, Relaxed) + 1;
        wait(1).await;
        match self.is_down.load(Relaxed) {
            true => Err(ProviderError::new("down")),
            false => Ok(Grant { credential, life: self.life, renewable: false }),
        }
    }
}

struct Rig(Session<Counter>, Link);

impl Rig {
    async fn new(life: u64) -> Self {
        let login = Counter { life: Duration::from_secs(life), attempts: 0.into(), is_down: false.into() };
        Self(Session::new(login), Link::new(&Transport::default(), World::new().await.surroundings()).unwrap())
    }

    /// Calls a service that takes a second, and denies credentials below `least`.
    async fn call(&self, least: u32) -> Result<u32, ProviderError> {
        let service = |credential| async move {
            wait(1).await;
            if credential < least { Err(ProviderError::judged(Verdict::Denied, "denied")) } else { Ok(credential) }
        };
        self.0.with(&self.1, service).await
    }

    async fn three_at_once(&self, least: u32) -> [Option<u32>; 3] {
        <[_; 3]>::from(join!(self.call(least), self.call(least), self.call(least))).map(Result::ok)
    }

    fn attempts(&self) -> u32 {
        self.0.login.attempts.load(Relaxed)
    }

    fn set_down(&self, is_down: bool) {
        self.0.login.is_down.store(is_down, Relaxed);
    }
}

async fn wait(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn a_credential_is_kept_until_five_minutes_before_its_end_or_for_half_of_a_short_life() {
    for (life, kept_for) in [(3600, 3300), (60, 30), (u64::MAX, 365 * 86_400 - 300)] {
        let rig = Rig::new(life).await;
        assert_eq!(rig.call(0).await.unwrap(), 1);
        wait(kept_for - 3).await;
        assert_eq!((rig.call(0).await.unwrap(), rig.call(0).await.unwrap()), (1, 2), "{life}");
    }
}

#[tokio::test(start_paused = true)]
async fn callers_at_once_share_one_login_whether_it_fails_or_cannot_be_kept() {
    let rig = Rig::new(0).await;
    rig.set_down(true);
    assert_eq!((rig.three_at_once(0).await, rig.attempts()), ([None; 3], 1));
    rig.set_down(false);
    assert_eq!(rig.three_at_once(0).await, [Some(2); 3]);
    assert_eq!(rig.three_at_once(0).await, [Some(3); 3]);
}

#[tokio::test(start_paused = true)]
async fn a_denied_credential_is_replaced_once_for_all() {
    let rig = Rig::new(3600).await;
    assert!(fails(rig.call(9).await, "denied").is_denied());
    assert_eq!(rig.attempts(), 1, "a login that was just made is not repeated");
    assert_eq!(rig.three_at_once(2).await, [Some(2); 3]);
    assert_eq!((rig.three_at_once(9).await, rig.attempts()), ([None; 3], 3));
    rig.set_down(true);
    assert_eq!((rig.three_at_once(9).await, rig.attempts()), ([None; 3], 4));
    fails(rig.call(0).await, "down");
}

#[tokio::test(start_paused = true)]
async fn a_credential_serves_to_its_end_while_logins_fail() {
    let rig = Rig::new(3600).await;
    rig.call(0).await.unwrap();
    rig.set_down(true);
    wait(3300).await;
    assert_eq!((rig.call(0).await.unwrap(), rig.call(0).await.unwrap(), rig.attempts()), (1, 1, 2));
    wait(150).await;
    assert_eq!((rig.call(0).await.unwrap(), rig.attempts()), (1, 3));
    wait(150).await;
    fails(rig.call(0).await, "down");
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_is_dropped_leaves_the_login_to_the_next() {
    let rig = Rig::new(3600).await;
    let (dropped, next) = join!(timeout(Duration::from_millis(500), rig.call(0)), rig.call(0));
    assert_eq!((dropped.is_err(), next.unwrap()), (true, 2));
}
