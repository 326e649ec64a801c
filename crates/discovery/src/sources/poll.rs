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
