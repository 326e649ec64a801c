//! The stream of a watch: one JSON document on each line.

use std::mem;
use std::time::Duration;

use gleaner_net::Body;
use memchr::{memchr, memchr_iter, memrchr};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::api::{Failure, LIMIT};
use super::objects::{Object, parse};
use crate::Error;

/// A watch that outlasts its term by this much has lost its connection without a word.
const GRACE: Duration = Duration::from_secs(15);

/// No more is gathered into a batch of this many bytes.
const FULL: usize = 2 << 20;

#[derive(Deserialize)]
pub(super) struct Event<T> {
    pub(super) r#type: Change,
    pub(super) object: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
}

impl<'a> Event<Object<'a>> {
    /// An event of the type `ERROR` is a failure.
    pub(super) fn parse(line: &'a [u8]) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Refusal {
            object: Status,
        }
        #[derive(Deserialize)]
        struct Status {
            code: u16,
        }
        parse(line).or_else(|error| match parse::<Refusal>(line).map_err(|_| error)?.object.code {
            410 => Err(Failure::Expired),
            code => Err(Error::new(format_args!("the API server ends a watch with status {code}; see its log")).into()),
        })
    }
}

pub(super) struct Events {
    /// `None` once it has ended, in whatever way.
    body: Option<Body>,
    lines: Lines,
    deadline: Instant,
}

impl Events {
    pub(super) fn new(body: Body, term: Duration) -> Self {
        Self { body: Some(body), lines: Lines::default(), deadline: Instant::now() + term + GRACE }
    }

    /// Waits for at least one whole line, and gathers more until `due`. `None` is the end of the watch.
    pub(super) async fn batch(&mut self, due: Option<Instant>) -> Result<Option<Batch>, Failure> {
        while let Some(body) = &mut self.body {
            let until = match (self.lines.whole, due) {
                (0, _) => self.deadline,
                (..FULL, Some(due)) if Instant::now() < due => due,
                _ => break,
            };
            match timeout_at(until, body.read(|chunk| self.lines.push(chunk))).await {
                Ok(Ok(Some(pushed))) => pushed?,
                Err(_) if self.lines.whole > 0 => break,
                // Whether the server is still there shows when the watch is resumed.
                Ok(Ok(None) | Err(_)) | Err(_) => self.body = None,
            }
        }
        Ok(self.lines.take())
    }
}

/// What has arrived and has not been taken.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    /// How many of them are in whole lines.
    whole: usize,
}

impl Lines {
    fn push(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        if self.bytes.len() - self.whole + memchr(b'\n', chunk).unwrap_or(chunk.len()) > LIMIT {
            return Err(Failure::TooLarge);
        }
        if let Some(last) = memrchr(b'\n', chunk) {
            self.whole = self.bytes.len() + last + 1;
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    /// The buffer goes with them, so a quiet watch holds none.
    fn take(&mut self) -> Option<Batch> {
        (self.whole > 0).then(|| {
            let rest = self.bytes.split_off(mem::take(&mut self.whole));
            Batch(mem::replace(&mut self.bytes, rest))
        })
    }
}

/// Whole lines.
pub(super) struct Batch(Vec<u8>);

impl Batch {
    pub(super) fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        let lines = memchr_iter(b'\n', &self.0).map(move |end| &self.0[mem::replace(&mut start, end + 1)..end]);
        lines.filter(|line| !line.trim_ascii().is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        let stream = "{\"a\":\"печь\\n\"}\n\n{}\n{\"b\":1}\n{\"unfinished".as_bytes();
        for (first, second) in (0..=stream.len()).flat_map(|second| (0..=second).map(move |first| (first, second))) {
            let (mut lines, mut found) = (Lines::default(), Vec::new());
            for chunk in [&stream[..first], &stream[first..second], &stream[second..]] {
                lines.push(chunk).unwrap();
                let batch = lines.take();
                found.extend(batch.iter().flat_map(Batch::lines).map(|line| str::from_utf8(line).unwrap().to_owned()));
            }
            assert_eq!(found, ["{\"a\":\"печь\\n\"}", "{}", "{\"b\":1}"], "cut at {first} and {second}");
        }
    }

    #[test]
    fn the_limit_is_on_one_line() {
        let (mut lines, longest) = (Lines::default(), vec![b'a'; LIMIT]);
        for chunk in [&longest[..], b"\n", &longest] {
            lines.push(chunk).unwrap();
        }
        assert_eq!(lines.push(b"a\n"), Err(Failure::TooLarge));
    }

    #[test]
    fn an_error_event_is_told_by_its_code_alone() {
        let failure = |object| Event::parse(format!(r#"{{"type":"ERROR","object":{object}}}"#).as_bytes()).err();
        assert_eq!(failure(r#"{"status":"Failure","code":410}"#), Some(Failure::Expired));
        for (object, words) in [(r#"{"message":"MARK","code":500}"#, "status 500"), (r#""MARK""#, "is not what")] {
            let message = failure(object).unwrap().to_string();
            assert!(message.contains(words) && !message.contains("MARK"), "{message}");
        }
    }
}
