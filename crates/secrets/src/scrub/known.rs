//! The texts to mask, sorted, so that a search takes about as long among many lines as among a few.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::CUT;

/// A shorter text is masked only as a whole word, so that a resolved `1` leaves `401` readable.
const DISTINCTIVE: usize = 4;
/// A shorter password may well be the name of something that is charted.
const UNUSUAL: usize = 8;
/// A word of this length with both letters and digits may be a token.
const GENERATED: usize = 16;
/// Lines that start later in a value are passed over. Sorting millions would hold up the jobs that share the thread.
const HORIZON: usize = 1 << 20;

/// Where a text is masked. Each place includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Quote,
    Message,
    Chart,
}

#[derive(Clone, Default)]
pub(super) struct Known {
    /// All the values, [folded](fold).
    bytes: Vec<u8>,
    /// In the order of their bytes.
    pieces: Vec<Piece>,
}

/// A line of a value, or a token in one.
#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    end: u32,
    place: Place,
}

impl Piece {
    fn of(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

impl Known {
    pub(super) fn with<'v>(mut self, values: impl Iterator<Item = (&'v str, Place)>) -> Self {
        for (value, place) in values {
            let beyond = value.as_bytes().get(HORIZON..).unwrap_or_default();
            let value = beyond.iter().position(|&byte| byte == b'\n').map_or(value, |end| &value[..HORIZON + end]);
            self.add(value, place);
            // What is written in a URL is sent decoded.
            if let Some(decoded) = percent_decode_str(value).decode_utf8().ok().filter(|decoded| decoded != value) {
                self.add(&decoded, place);
            }
        }
        let Self { bytes, pieces } = &mut self;
        pieces.sort_unstable_by(|a, b| a.of(bytes).cmp(b.of(bytes)).then(b.place.cmp(&a.place)));
        pieces.dedup_by_key(|piece| piece.of(bytes));
        pieces.shrink_to_fit();
        self
    }

    pub(super) fn reaches(&self, place: Place) -> bool {
        self.pieces.iter().any(|piece| piece.place >= place)
    }

    /// The longest match at each position of `text`.
    pub(super) fn find(&self, text: &[u8], place: Place) -> impl Iterator<Item = Range<usize>> {
        (0..text.len()).filter_map(move |start| Some(start..self.end_of_match(text, start, place)?))
    }

    fn add(&mut self, value: &str, place: Place) {
        for line in value.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let start = self.bytes.len();
            self.bytes.extend(line.bytes().map(fold));
            let is_plain = line.len() < UNUSUAL || line.bytes().all(|byte| byte.is_ascii_lowercase());
            self.push(start, line.len(), if is_plain { place.min(Place::Message) } else { place });

            // A target may repeat no more than the token of `Bearer <token>`.
            let mut at = start;
            for word in line.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(byte)) {
                if looks_generated(word) {
                    self.push(at, word.len(), Place::Chart);
                }
                at += word.len() + 1;
            }
        }
    }

    fn push(&mut self, start: usize, length: usize, place: Place) {
        let [start, end] = [start, start + length].map(|at| at.try_into().expect("options are limited to megabytes"));
        self.pieces.push(Piece { start, end, place });
    }

    /// Narrows the pieces down, byte by byte, to those that start as the text does.
    fn end_of_match(&self, text: &[u8], start: usize, place: Place) -> Option<usize> {
        let (mut pieces, mut found) = (&self.pieces[..], None);
        for (depth, &byte) in text[start..].iter().enumerate() {
            let (wanted, next) = (Some(fold(byte)), |piece: &Piece| piece.of(&self.bytes).get(depth).copied());
            pieces = &pieces[pieces.partition_point(|piece| next(piece) < wanted)..];
            pieces = &pieces[..pieces.partition_point(|piece| next(piece) == wanted)];
            let Some(shortest) = pieces.first() else { break };

            let (length, end) = (depth + 1, start + depth + 1);
            let is_whole = shortest.of(&self.bytes).len() == length && shortest.place >= place;
            let is_in_word = || text[..start].last().into_iter().chain(text.get(end)).any(u8::is_ascii_alphanumeric);
            let is_cut = || text[end..].starts_with(CUT) && pieces.iter().any(|piece| piece.place >= place);
            let is_match = if length < DISTINCTIVE { is_whole && !is_in_word() } else { is_whole || is_cut() };
            if is_match {
                found = Some(end);
            }
        }
        found
    }
}

/// Short lower-case parts with `-` or `_` between them are how hosts and pods are named, and charts are named after those.
fn looks_generated(word: &[u8]) -> bool {
    let has = |class: fn(&u8) -> bool| word.iter().any(class);
    let is_name =
        !has(u8::is_ascii_uppercase) && word.split(|byte| b"-_".contains(byte)).all(|it| it.len() < GENERATED);
    word.len() >= GENERATED && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) && !is_name
}

/// Host names change their case, and a query has `+` for a space.
fn fold(byte: u8) -> u8 {
    if byte == b'+' { b' ' } else { byte.to_ascii_lowercase() }
}
