//! A login that is made once, shared, and replaced in time.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::ProviderError;
use super::link::Link;

/// The longest that any credential is kept, which also keeps sums of times from overflowing.
const LONGEST_LIFE: Duration = Duration::from_secs(365 * 86_400);

/// The unit in which services count lives, and the least pause between attempts to extend one.
const SECOND: Duration = Duration::from_secs(1);

/// One way to get a credential.
pub(super) trait Login: Sync {
    type Credential: Clone + Send + Sync;

    /// How long before its end a credential is renewed or replaced. That is never before half of its life.
    const MARGIN: Duration = Duration::from_secs(300);

    /// How long a login that has been denied is not repeated as it was, given the last such pause. Services lock accounts.
    fn pause_after(&self, last: Duration) -> Duration {
        doubled(last)
    }

    fn log_in(&self, link: &Link) -> impl Future<Output = Result<Grant<Self::Credential>, ProviderError>> + Send;

    /// Extends a renewable credential, and returns its new life. `None` means that the service will not.
    fn renew(
        &self,
        _: &Link,
        _: &Self::Credential,
    ) -> impl Future<Output = Result<Option<Duration>, ProviderError>> + Send {
        async { Ok(None) }
    }
}

/// The usual pauses after denials: from a second to a minute.
pub(super) fn doubled(pause: Duration) -> Duration {
    (pause * 2).clamp(SECOND, SECOND * 60)
}

/// What a login gives.
#[derive(Clone)]
pub(super) struct Grant<C> {
    pub(super) credential: C,
    /// With zero, it serves only those who waited for it.
    pub(super) life: Duration,
    pub(super) renewable: bool,
}

/// A grant and its dates.
#[derive(Clone)]
struct Kept<C> {
    grant: Grant<C>,
    due: Instant,
    end: Instant,
}

/// Keeps the outcome of the last attempt to log in or renew.
///
/// One caller at a time makes an attempt. Those who come meanwhile wait, and take its outcome, good or bad. If that
/// caller is dropped, the next one starts over.
pub(super) struct Session<L: Login> {
    pub(super) login: L,
    last: Mutex<Option<Outcome<L::Credential>>>,
    /// How many attempts have ended. It changes only while `last` is locked.
    attempts: AtomicU64,
}

type Outcome<C> = Result<Kept<C>, Setback>;

/// A login that has failed.
#[derive(Clone)]
struct Setback {
    error: ProviderError,
    at: Instant,
    /// How long it stands for the next attempt too.
    pause: Duration,
}

/// A credential in a caller's hands.
struct Loan<C> {
    credential: C,
    attempt: u64,
    /// Whether this caller has just logged in for it, so that another login would do no better.
    is_new: bool,
}

impl<L: Login> Session<L> {
    pub(super) fn new(login: L) -> Self {
        Self { login, last: Mutex::new(None), attempts: AtomicU64::new(0) }
    }

    /// Runs `call` with a credential. If the service denies a kept one, logs in again and runs it once more.
    pub(super) async fn with<T, F>(&self, link: &Link, call: impl Fn(L::Credential) -> F) -> Result<T, ProviderError>
    where
        F: Future<Output = Result<T, ProviderError>>,
    {
        let Loan { credential, attempt, is_new } = self.lend(link, None).await?;
        match call(credential).await {
            Err(error) if error.is_denied() && !is_new => {}
            outcome => return outcome,
        }
        call(self.lend(link, Some(attempt)).await?.credential).await
    }

    /// Renews the credential if that is due, and returns how long it is until the next time. It never logs in.
    pub(super) async fn upkeep(&self, link: &Link) -> Option<Duration> {
        let mut last = self.last.lock().await;
        let kept = last.as_mut()?.as_mut().ok().filter(|kept| kept.grant.renewable && kept.is_alive())?;
        if kept.is_due() {
            self.renew(link, kept).await;
        }
        kept.grant.renewable.then(|| kept.due.saturating_duration_since(Instant::now()))
    }

    /// `denied` is the attempt whose credential the service has turned down.
    async fn lend(&self, link: &Link, denied: Option<u64>) -> Result<Loan<L::Credential>, ProviderError> {
        let seen = denied.unwrap_or_else(|| self.attempts.load(Ordering::Relaxed));
        let mut last = self.last.lock().await;
        let attempt = self.attempts.load(Ordering::Relaxed);
        match &mut *last {
            Some(Ok(kept)) if attempt != seen => return Ok(kept.clone().loan(attempt, false)),
            Some(Err(Setback { error, at, pause }))
                if attempt != seen || (at.elapsed() < *pause && !link.has_file_changed().await) =>
            {
                return Err(error.clone());
            }
            Some(Err(_)) => {}
            Some(Ok(kept)) if denied.is_none() && kept.is_alive() => {
                if kept.is_due() && kept.grant.renewable {
                    self.renew(link, kept).await;
                }
                if !kept.is_due() {
                    return Ok(kept.clone().loan(attempt, false));
                }
            }
            stale => *stale = None,
        }

        let start = Instant::now();
        let granted = self.login.log_in(link).await;
        let is_new = granted.is_ok();
        let outcome = match (granted, last.take()) {
            (Ok(grant), _) => Ok(Kept::new(grant, start, L::MARGIN)),
            (Err(_), Some(Ok(mut kept))) if kept.is_alive() => {
                kept.postpone();
                Ok(kept)
            }
            (Err(error), earlier) => {
                let longer =
                    self.login.pause_after(earlier.and_then(Result::err).map_or(Duration::ZERO, |it| it.pause));
                Err(Setback {
                    pause: if error.is_denied() { longer } else { Duration::ZERO },
                    error,
                    at: Instant::now(),
                })
            }
        };
        self.attempts.store(attempt + 1, Ordering::Relaxed);
        last.insert(outcome).clone().map(|kept| kept.loan(attempt + 1, is_new)).map_err(|setback| setback.error)
    }

    /// Leaves `kept` due only if it has to be replaced.
    async fn renew(&self, link: &Link, kept: &mut Kept<L::Credential>) {
        let start = Instant::now();
        // A shorter life that ends no later than the last one did has met the service's limit.
        let left = kept.end.saturating_duration_since(start);
        match self.login.renew(link, &kept.grant.credential).await {
            Ok(Some(life)) if life >= kept.grant.life || life > left + SECOND => {
                *kept = Kept::new(Grant { life, ..kept.grant.clone() }, start, L::MARGIN);
            }
            Ok(_) => kept.grant.renewable = false,
            // The credential is still good, and secrets may hang on it.
            Err(_) => kept.postpone(),
        }
    }
}

impl<C> Kept<C> {
    fn new(grant: Grant<C>, start: Instant, margin: Duration) -> Self {
        let life = grant.life.min(LONGEST_LIFE);
        Self { grant, due: start + life - margin.min(life / 2), end: start + life }
    }

    fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    fn is_alive(&self) -> bool {
        Instant::now() < self.end
    }

    /// Puts the next attempt off by half of the time that is left.
    fn postpone(&mut self) {
        let now = Instant::now();
        self.due = self.end.min(now + SECOND.max(self.end.saturating_duration_since(now) / 2));
    }

    fn loan(self, attempt: u64, is_new: bool) -> Loan<C> {
        Loan { credential: self.grant.credential, attempt, is_new }
    }
}
