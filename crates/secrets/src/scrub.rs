//! Keeping credentials out of messages and charts.

mod known;
mod view;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use gleaner_config::{Credential, Quote};

use self::known::{Known, Place};
use self::view::View;

const MASK: &str = "[secret]";
const CUT: &[u8] = Quote::CUT.as_bytes();
const WITHHELD: &str = "withheld, as references are in use";
/// The most of a message that is kept, which bounds the time that it takes.
const LONGEST: usize = 4096;

/// Masks the credentials of one configuration. The default knows none, and a clone is cheap.
///
/// It finds each line that starts in the first MiB of a value, in either case of ASCII: as it is, percent-encoded, with
/// backslash escapes, in Base64, or cut short by us. A target can garble one in other ways, so with references a
/// [`Quote`] is not shown at all.
///
/// Masking an ordinary word would spoil our own messages and the ids of charts, so how far a value is followed depends
/// on how likely it is to be one:
///
/// | The value | In a quote | In other text | In a chart |
/// | --- | --- | --- | --- |
/// | Looks generated: 16 bytes with letters and digits, unlike a host name | yes | yes | yes |
/// | A [certain](Credential::Certain) one of 8 bytes, not all lower-case letters | yes | yes | yes |
/// | Any other certain one, or whatever a reference gave | yes | yes | no |
/// | A [possible](Credential::Possible) one | yes | no | no |
#[derive(Clone, Default)]
pub struct Scrubber {
    known: Option<Arc<RwLock<Known>>>,
    /// Whether more may become known.
    is_open: bool,
    withholds: bool,
}

impl Scrubber {
    /// Knows what references gave.
    pub(crate) fn new<'v>(values: impl Iterator<Item = &'v str>) -> Self {
        let scrubber = Self::default().learn(values.map(|value| (value, Place::Message)));
        Self { withholds: scrubber.known.is_some(), ..scrubber }
    }

    /// Also knows these, which a decoder has found among the options. It costs nothing if there are none.
    #[must_use]
    pub fn with(self, credentials: &[Credential<'_>]) -> Self {
        self.learn(credentials.iter().map(|&credential| match credential {
            Credential::Certain(text) => (text, Place::Chart),
            Credential::Possible(text) => (text, Place::Quote),
        }))
    }

    /// Gives a way to teach it, and all its clones, a token that is replaced from time to time.
    pub fn expect_tokens(&mut self) -> impl Fn(&str) + Send + Sync + use<> {
        self.is_open = true;
        let known = self.known.get_or_insert_default().clone();
        let lasting = read(&known).clone();
        move |token| {
            *known.write().unwrap_or_else(PoisonError::into_inner) =
                lasting.clone().with([(token, Place::Chart)].into_iter());
        }
    }

    /// A message with `[secret]` in place of each value. Values that overlap share one mask.
    pub fn scrub(&self, text: &str) -> String {
        let Some(known) = &self.known.as_deref().map(read) else { return text.to_owned() };
        let text = Quote::shorten(text, LONGEST);
        let (mut clean, mut rest) = (String::with_capacity(text.len()), &*text);
        // The marks are found first: a value that holds one must not mask it, and so lay a quote open.
        while let Some((before, quote)) = rest.split_once(Quote::OPEN) {
            let (quote, after) = quote.split_once(Quote::CLOSE).unwrap_or((quote, ""));
            clean += &mask(known, before, Place::Message);
            clean.push(Quote::OPEN);
            clean += &if self.withholds { WITHHELD.into() } else { mask(known, quote, Place::Quote) };
            clean.push(Quote::CLOSE);
            rest = after;
        }
        clean + &mask(known, rest, Place::Message)
    }

    /// What masks the names and labels of charts, unless there is nothing to mask there.
    pub fn for_charts(&self) -> Option<impl Fn(&str) -> Cow<'_, str> + Send + Sync + use<>> {
        fn lending<F: Fn(&str) -> Cow<'_, str>>(function: F) -> F {
            function
        }
        let known = self.known.clone().filter(|known| self.is_open || read(known).reaches(Place::Chart))?;
        Some(lending(move |text| mask(&read(&known), text, Place::Chart)))
    }

    fn learn<'v>(self, values: impl Iterator<Item = (&'v str, Place)>) -> Self {
        let mut values = values.peekable();
        if values.peek().is_none() {
            return self;
        }
        let known = self.known.as_deref().map(|known| read(known).clone()).unwrap_or_default();
        Self { known: Some(Arc::new(known.with(values).into())), ..self }
    }
}

impl fmt::Debug for Scrubber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scrubber").finish_non_exhaustive()
    }
}

fn read(known: &RwLock<Known>) -> RwLockReadGuard<'_, Known> {
    known.read().unwrap_or_else(PoisonError::into_inner)
}

fn mask<'t>(known: &Known, text: &'t str, place: Place) -> Cow<'t, str> {
    let mut spans = Vec::new();
    View::each(text, |view| spans.extend(known.find(view.bytes(), place).map(|span| view.source(span))));
    if spans.is_empty() {
        return text.into();
    }
    // A message may pass here twice, and the password may be `secret`.
    spans.extend(text.match_indices(MASK).map(|(at, _)| at..at + MASK.len()));
    spans.sort_unstable_by_key(|span| span.start);
    let (mut clean, mut done) = (String::with_capacity(text.len()), 0);
    for span in spans {
        let (start, end) = (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
        if start >= done {
            clean.extend([&text[done..start], MASK]);
        }
        done = done.max(end);
    }
    (clean + &text[done..]).into()
}

#[cfg(test)]
mod tests;
