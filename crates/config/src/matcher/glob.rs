//! Globs, and lists of them. Both are matched straight from their text, so they take no more memory than that.

use std::str::{Chars, FromStr};

use super::{PatternError, written_as_text};

/// A pattern for a whole string.
///
/// `*` is any run of characters and `?` any one, `/` included. `[abc]`, `[a-z]` and `[^a]` are classes, and `\` makes
/// the next character literal.
#[derive(Clone, Default)]
pub struct Glob {
    source: Box<str>,
}

impl Glob {
    /// Whether the pattern covers all of `text`.
    pub fn matches(&self, text: &str) -> bool {
        glob_matches(&self.source, text)
    }
}

impl FromStr for Glob {
    type Err = PatternError;

    fn from_str(source: &str) -> Result<Self, PatternError> {
        check_glob(source).map(|()| Self { source: source.into() })
    }
}

written_as_text!(Glob);

/// [`Glob`]s separated by white space, of which the first to match decides: yes, or no if it starts with `!`.
///
/// `!test* *` is everything but `test*`. When no glob matches, the answer is no.
#[derive(Clone, Default)]
pub struct SimplePatterns {
    source: Box<str>,
}

impl SimplePatterns {
    /// Whether the first glob that covers `text` is a positive one.
    pub fn matches(&self, text: &str) -> bool {
        patterns_match(&self.source, text)
    }
}

impl FromStr for SimplePatterns {
    type Err = PatternError;

    fn from_str(source: &str) -> Result<Self, PatternError> {
        check_patterns(source).map(|()| Self { source: source.into() })
    }
}

written_as_text!(SimplePatterns);

/// Whether these simple patterns match their own text and nothing else.
pub(super) fn is_literal(patterns: &str) -> bool {
    let special = |c: char| c.is_whitespace() || matches!(c, '*' | '?' | '[' | '\\');
    !patterns.is_empty() && !patterns.starts_with('!') && !patterns.contains(special)
}

pub(super) fn check_patterns(patterns: &str) -> Result<(), PatternError> {
    terms(patterns).try_for_each(|(glob, _)| check_glob(glob))
}

pub(super) fn patterns_match(patterns: &str, text: &str) -> bool {
    terms(patterns).find(|(glob, _)| glob_matches(glob, text)).is_some_and(|(_, verdict)| verdict)
}

fn terms(patterns: &str) -> impl Iterator<Item = (&str, bool)> {
    patterns.split_whitespace().map(|term| term.strip_prefix('!').map_or((term, true), |glob| (glob, false)))
}

fn check_glob(glob: &str) -> Result<(), PatternError> {
    let mut pattern = glob.chars();
    while let Some(first) = pattern.next() {
        admits(first, &mut pattern, ' ').map_err(PatternError::Glob)?;
    }
    Ok(())
}

fn glob_matches(glob: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (glob.chars(), text.chars());
    // Only the latest star ever needs to take more text, which is what rules out exponential time.
    let mut latest_star = None;
    loop {
        let fits = match pattern.next() {
            Some('*') if pattern.as_str().is_empty() => return true,
            Some('*') => {
                latest_star = Some((pattern.clone(), text.clone()));
                true
            }
            Some(first) => text.next().is_some_and(|c| admits(first, &mut pattern, c) == Ok(true)),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !fits {
            let Some((after_star, untaken)) = &mut latest_star else { return false };
            if untaken.next().is_none() {
                return false;
            }
            (pattern, text) = (after_star.clone(), untaken.clone());
        }
    }
}

/// Consumes the rest of the element that starts with `first`, and says whether it admits `c`.
fn admits(first: char, pattern: &mut Chars<'_>, c: char) -> Result<bool, &'static str> {
    match first {
        '?' => Ok(true),
        '[' => class_admits(pattern, c),
        '\\' => Ok(pattern.next().ok_or("it ends in `\\`; write `\\\\` for a backslash")? == c),
        literal => Ok(literal == c),
    }
}

fn class_admits(pattern: &mut Chars<'_>, c: char) -> Result<bool, &'static str> {
    let negated = skip(pattern, '^');
    let mut found = false;
    loop {
        let low = class_member(pattern)?;
        let is_range = !pattern.as_str().starts_with("-]") && skip(pattern, '-');
        let high = if is_range { class_member(pattern)? } else { low };
        found |= (low..=high).contains(&c);
        if skip(pattern, ']') {
            return Ok(found != negated);
        }
    }
}

fn class_member(pattern: &mut Chars<'_>) -> Result<char, &'static str> {
    let member = match pattern.next() {
        Some(']') => return Err("a class is empty; write `\\[` for a bracket"),
        Some('\\') => pattern.next(),
        other => other,
    };
    member.ok_or("a `[` is never closed; write `\\[` for a bracket")
}

fn skip(pattern: &mut Chars<'_>, expected: char) -> bool {
    pattern.as_str().starts_with(expected) && pattern.next().is_some()
}
