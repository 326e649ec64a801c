//! Keeping resolved values out of messages.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

const MASK: &str = "[secret]";

/// A shorter value is masked only as a whole word, so that a resolved `1` leaves `401` readable.
const DISTINCTIVE: usize = 4;

/// Masks the values that a configuration's references gave. The default knows none, and a clone is cheap.
///
/// It finds each line of each value in either case of ASCII, as it is, percent-encoded or with backslash escapes. It
/// cannot find one that was cut short, hashed or put in Base64, so a target's own words are better not shown at all.
#[derive(Clone, Default)]
pub struct Scrubber {
    secrets: Arc<[Box<str>]>,
}

impl Scrubber {
    pub(crate) fn new<'v>(values: impl Iterator<Item = &'v str>) -> Self {
        let lines: BTreeSet<_> = values.flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty()).collect();
        Self { secrets: lines.into_iter().map(Box::from).collect() }
    }

    /// `text` with `[secret]` in place of each value. Values that overlap share one mask.
    pub fn scrub(&self, text: &str) -> String {
        let mut clean = String::with_capacity(text.len());
        let mut masked_until = 0;
        for (at, character) in text.char_indices() {
            let end = self.secrets.iter().filter_map(|secret| end_of(secret, text.as_bytes(), at)).max();
            match end {
                _ if at < masked_until => {}
                Some(_) => clean.push_str(MASK),
                None => clean.push(character),
            }
            masked_until = masked_until.max(end.unwrap_or_default());
        }
        clean
    }
}

impl fmt::Debug for Scrubber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scrubber").finish_non_exhaustive()
    }
}

/// Where `secret` ends, if it starts at `start`.
fn end_of(secret: &str, text: &[u8], start: usize) -> Option<usize> {
    let rest = &text[start..];
    let as_it_is = secret.bytes().try_fold(rest, strip_plain);
    let escaped = secret.bytes().try_fold(rest, |rest, byte| strip_escaped(rest, byte).or(strip_plain(rest, byte)));
    let after = escaped.or(as_it_is)?;
    let is_in_word = text[..start].last().into_iter().chain(after.first()).any(u8::is_ascii_alphanumeric);
    (secret.len() >= DISTINCTIVE || !is_in_word).then_some(text.len() - after.len())
}

fn strip_plain(text: &[u8], byte: u8) -> Option<&[u8]> {
    text.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(&byte)).map(|(_, rest)| rest)
}

fn strip_escaped(text: &[u8], byte: u8) -> Option<&[u8]> {
    match (text, byte) {
        ([b'%', high, low, rest @ ..], _) => {
            let digit = |digit: &u8| char::from(*digit).to_digit(16);
            (digit(high)? * 16 + digit(low)? == u32::from(byte)).then_some(rest)
        }
        ([b'\\', b't', rest @ ..], b'\t') | ([b'+', rest @ ..], b' ') => Some(rest),
        ([b'\\', rest @ ..], b'\\' | b'"' | b'\'') => strip_plain(rest, byte),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_in_the_forms_that_messages_give_it() {
        #[rustfmt::skip]
        let cases: &[(&str, &[&str], &str, &str)] = &[
            ("as it is",          &["hunter2"],      "bad hunter2!",        "bad [secret]!"),
            ("as a host name",    &["Db.Lan"],       "no db.lan",           "no [secret]"),
            ("partly encoded",    &["p@ss é"],       "/p@ss%20%c3%A9?",     "/[secret]?"),
            ("holding an escape", &["a%25b"],        "a%25b a%2525b",       "[secret] [secret]"),
            ("quoted",            &[r#"a"b\c"#],     r#""a\"b\\c""#,        r#""[secret]""#),
            ("line by line",      &["first\nlast"],  r"first\nlast",        r"[secret]\n[secret]"),
            ("overlapping",       &["abcd", "cdef"], "<abcdef>",            "<[secret]>"),
            ("short",             &["1"],            "401 for 1",           "401 for [secret]"),
            ("empty",             &[""],             "печь",                "печь"),
        ];
        for (name, values, text, want) in cases {
            assert_eq!(Scrubber::new(values.iter().copied()).scrub(text), *want, "{name}");
        }
    }
}
