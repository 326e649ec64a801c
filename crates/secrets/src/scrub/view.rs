//! The ways in which a text can be read: as it is, or with an encoding undone.

use std::ops::Range;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

use super::CUT;

/// Reads any stretch of a longer Base64 text.
const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
/// Any word decodes to noise. Less text than this, with a short value in it, can come about by chance.
const SHORTEST_DECODED: usize = 6;

pub(super) struct View<'a> {
    bytes: &'a [u8],
    source: Source<'a>,
}

/// Where a view's bytes stand in the text.
enum Source<'a> {
    Same,
    /// The start of each, and the end of the last.
    Offsets(&'a [usize]),
    /// Somewhere in here.
    Within(Range<usize>),
}

/// Gives the byte that an escape at the start of a text stands for, and the length of the escape.
type Unescape = fn(&[u8]) -> Option<(u8, usize)>;

impl View<'_> {
    pub(super) fn each(text: &str, mut look: impl FnMut(&View<'_>)) {
        let mut look_twice = |view: View<'_>| {
            look(&view);
            view.each_in_base64(&mut look);
        };
        look_twice(View { bytes: text.as_bytes(), source: Source::Same });
        for (sign, unescape) in [('%', percent as Unescape), ('\\', backslash)] {
            if text.contains(sign) {
                let (bytes, offsets) = unescaped(text.as_bytes(), unescape);
                look_twice(View { bytes: &bytes, source: Source::Offsets(&offsets) });
            }
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// The part of the text that gave these bytes.
    pub(super) fn source(&self, span: Range<usize>) -> Range<usize> {
        match &self.source {
            Source::Same => span,
            Source::Offsets(offsets) => offsets[span.start]..offsets[span.end],
            Source::Within(whole) => whole.clone(),
        }
    }

    /// Other letters may run into a Base64 text, so each run is read from each of its first four.
    fn each_in_base64(&self, look: &mut impl FnMut(&View<'_>)) {
        let mut start = 0;
        for run in self.bytes.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte)) {
            let end = start + run.len();
            for digits in (0..4).filter(|_| run.len() > SHORTEST_DECODED).map(|skip| &run[skip..]) {
                // One last digit is less than a byte.
                let digits = &digits[..digits.len() - usize::from(digits.len() % 4 == 1)];
                let Ok(mut bytes) = BASE64.decode(digits) else { continue };
                if self.bytes[end..].starts_with(CUT) {
                    bytes.extend(CUT);
                }
                for text in bytes.utf8_chunks().map(|chunk| chunk.valid()).filter(|text| text.len() >= SHORTEST_DECODED)
                {
                    look(&View { bytes: text.as_bytes(), source: Source::Within(self.source(start..end)) });
                }
            }
            start = end + 1;
        }
    }
}

fn unescaped(text: &[u8], unescape: Unescape) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut offsets, mut at) = (Vec::new(), vec![0], 0);
    while let Some(&plain) = text.get(at) {
        let (byte, length) = unescape(&text[at..]).unwrap_or((plain, 1));
        at += length;
        bytes.push(byte);
        offsets.push(at);
    }
    (bytes, offsets)
}

fn percent(text: &[u8]) -> Option<(u8, usize)> {
    let &[b'%', high, low, ..] = text else { return None };
    // What is left of an escape that was cut in two goes with the mark.
    if let Some(at) = (1..3).find(|&at| text[at..].starts_with(CUT)) {
        return Some((text[at], at + 1));
    }
    let digit = |digit| char::from(digit).to_digit(16);
    Some(((digit(high)? * 16 + digit(low)?) as u8, 3))
}

fn backslash(text: &[u8]) -> Option<(u8, usize)> {
    match *text {
        [b'\\', b't', ..] => Some((b'\t', 2)),
        [b'\\', byte @ (b'\\' | b'"' | b'\'' | b'/'), ..] => Some((byte, 2)),
        _ => None,
    }
}
