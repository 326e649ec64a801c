//! The feed of a source that cannot tell of its changes, and so is read whole again and again.

use std::time::Duration;

use tokio::time::sleep;

use super::Feed;
use crate::Error;
use crate::sink::Sink;

pub(super) trait Poll: Send + 'static {
    /// Puts every group that there is now. If it succeeds, all others have gone.
    fn poll(&mut self, sink: &mut Sink) -> impl Future<Output = Result<(), Error>> + Send;
}

pub(crate) struct Polling<P> {
    pub(super) source: P,
    /// From the end of one poll to the start of the next. With `None`, the first that succeeds is the last.
    pub(super) interval: Option<Duration>,
}

impl<P: Poll> Feed for Polling<P> {
    async fn run(&mut self, sink: &mut Sink) -> Result<(), Error> {
        loop {
            sink.begin_pass();
            self.source.poll(sink).await?;
            sink.end_pass().await;
            let Some(interval) = self.interval else { return Ok(()) };
            sleep(interval).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::sync::mpsc;
    use tokio::time::Instant;

    use super::*;
    use crate::rules::{Rules, Trust};
    use crate::shard::Share;
    use crate::testing::Machine;

    /// Each poll takes a second, and the third fails.
    impl Poll for Vec<Instant> {
        async fn poll(&mut self, _: &mut Sink) -> Result<(), Error> {
            self.push(Instant::now());
            sleep(Duration::from_secs(1)).await;
            if self.len() < 3 { Ok(()) } else { Err(Error::new("gone")) }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn polls_are_an_interval_apart_until_one_fails_or_there_is_only_one() {
        for (interval, seconds, ends_well) in
            [(Some(Duration::from_secs(60)), &[0, 61, 122][..], false), (None, &[0], true)]
        {
            let (rules, (notes, _reader)) = (Rules::compile(&[], &[], Trust::Inert).unwrap().0, mpsc::channel(9));
            let mut sink =
                Sink::new(0, rules.into(), Share::ALL, Arc::new(Machine::default()), Default::default(), notes);
            let (mut feed, began) = (Polling { source: Vec::new(), interval }, Instant::now());
            assert_eq!(feed.run(&mut sink).await.is_ok(), ends_well);
            assert_eq!(feed.source.iter().map(|&time| (time - began).as_secs()).collect::<Vec<_>>(), seconds);
        }
    }
}
