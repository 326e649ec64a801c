//! Running a pipeline's feeds side by side, each again after a failure, and saying how they fare as a whole.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::sleep;

use crate::Error;
use crate::sink::{Note, Proposals, Sink};
use crate::sources::Feed;

/// The pauses after failures in a row double from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a feed that has never settled can keep the pipeline from being complete.
const PATIENCE: Duration = Duration::from_secs(600);

/// What a running pipeline tells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// These groups have changed.
    Found(Vec<Proposals>),
    /// All that is there has been found, so whatever else an earlier run has proposed is gone. It comes once.
    Complete,
    /// A source cannot be read. Its groups stay, and it is tried again.
    Failing(Error),
    /// All of them can be read again.
    Recovered,
}

/// A feed waits while `reports` is full, so a slow reader slows the source down.
pub(crate) async fn drive(
    feeds: Vec<impl Feed>,
    sink: impl Fn(usize, Sender<(usize, Note)>) -> Sink,
    reports: Sender<Report>,
) -> Infallible {
    let ((sender, notes), count) = (mpsc::channel(1), feeds.len());
    let feeds = feeds.into_iter().enumerate().map(|(index, feed)| keep_running(feed, sink(index, sender.clone())));
    let feeds: FuturesUnordered<_> = feeds.collect();
    tokio::join!(feeds.count(), sum_up(count, notes, reports));
    pending().await
}

async fn keep_running(mut feed: impl Feed, mut sink: Sink) {
    let mut pause = Duration::ZERO;
    while let Err(error) = feed.run(&mut sink).await {
        pause = if sink.fail(error).await { FIRST_PAUSE } else { (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE) };
        sleep(pause).await;
    }
}

async fn sum_up(feeds: usize, mut notes: Receiver<(usize, Note)>, reports: Sender<Report>) -> Option<()> {
    let (mut unsettled, mut failures) = (Some(vec![true; feeds]), vec![None; feeds]);
    let (mut patience, mut told) = (pin!(sleep(PATIENCE)), None);
    loop {
        tokio::select! {
            note = notes.recv() => match note? {
                (_, Note::Found(changes)) => reports.send(Report::Found(changes)).await.ok()?,
                (feed, Note::Failing(error)) => failures[feed] = Some(error),
                (feed, Note::Current) => {
                    failures[feed] = None;
                    unsettled.iter_mut().for_each(|feeds| feeds[feed] = false);
                }
            },
            () = &mut patience, if unsettled.is_some() => {
                // While the whole source is down, nothing says that any target has gone.
                if failures.iter().all(Option::is_some) {
                    patience.set(sleep(PATIENCE));
                } else {
                    unsettled = Some(Vec::new());
                }
            }
        }
        if unsettled.take_if(|feeds| !feeds.contains(&true)).is_some() {
            reports.send(Report::Complete).await.ok()?;
        }
        let failure = failures.iter().flatten().next();
        if told.as_ref() != failure {
            told = failure.cloned();
            reports.send(told.clone().map_or(Report::Recovered, Report::Failing)).await.ok()?;
        }
    }
}

#[cfg(test)]
mod tests;
