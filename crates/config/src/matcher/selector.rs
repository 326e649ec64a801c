//! Choosing series by name and labels.

use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::glob::{self, SimplePatterns};
use super::{PatternError, re2, written_as_text};

/// The label that stands for the metric's name.
const NAME_LABEL: &str = "__name__";

/// A test of one series: `name`, `name{a="x",b=~"y"}` or `{a="x"}`. All of its parts must hold.
///
/// The name is [`SimplePatterns`]. A label is tested with `=` (equal), `=~` (a regular expression, not anchored) or
/// `=*` (simple patterns), or their negations `!=`, `!~` and `!*`. A missing label fails the first three and passes
/// the others. What stands between the quotes is taken as it is, backslashes included.
#[derive(Clone)]
pub struct Selector {
    source: Box<str>,
    name: Name,
    terms: Box<[Term]>,
}

/// The part before the braces. It refers to the start of the source by length, so a plain name is stored once.
#[derive(Clone, Copy)]
enum Name {
    Any,
    Literal(usize),
    Patterns(usize),
}

#[derive(Clone)]
struct Term {
    label: Box<str>,
    negated: bool,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Equals(Box<str>),
    Regex(Regex),
    Patterns(SimplePatterns),
}

impl Selector {
    /// Whether the series passes. The labels may be in any order.
    pub fn matches<K: AsRef<str>, V: AsRef<str>>(&self, name: &str, labels: &[(K, V)]) -> bool {
        let named = match self.name {
            Name::Any => true,
            Name::Literal(end) => self.source[..end] == *name,
            Name::Patterns(end) => glob::patterns_match(&self.source[..end], name),
        };
        let value_of = |label: &str| match label {
            NAME_LABEL => Some(name),
            _ => labels.iter().find(|(key, _)| key.as_ref() == label).map(|(_, value)| value.as_ref()),
        };
        named && self.terms.iter().all(|term| term.holds(value_of(&term.label)))
    }

    /// The one metric that can pass, if the selector names it literally.
    pub fn metric_name(&self) -> Option<&str> {
        match self.name {
            Name::Literal(end) => Some(&self.source[..end]),
            Name::Any | Name::Patterns(_) => self.terms.iter().find_map(Term::metric_name),
        }
    }

    /// The labels that it tests, in written order, without `__name__`.
    pub fn label_keys(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|term| &*term.label).filter(|&label| label != NAME_LABEL)
    }
}

impl FromStr for Selector {
    type Err = PatternError;

    fn from_str(source: &str) -> Result<Self, PatternError> {
        let source = source.trim();
        let (name, terms) = match source.split_once('{') {
            Some((name, rest)) => {
                let inside = rest.strip_suffix('}').ok_or(PatternError::Selector("it does not end in `}`"))?;
                (name.trim_end(), parse_terms(inside)?)
            }
            None if source.is_empty() => return Err(PatternError::Selector("it is empty")),
            // Tests of labels are also taken without braces.
            None if source.contains('"') => ("", parse_terms(source)?),
            None => (source, Box::default()),
        };
        let name = match name {
            "" => Name::Any,
            _ if glob::is_literal(name) => Name::Literal(name.len()),
            _ => glob::check_patterns(name).map(|()| Name::Patterns(name.len()))?,
        };
        Ok(Self { source: source.into(), name, terms })
    }
}

written_as_text!(Selector);

fn parse_terms(mut rest: &str) -> Result<Box<[Term]>, PatternError> {
    let mut terms = Vec::new();
    loop {
        let (label, operator, quoted) =
            split_head(rest).ok_or(PatternError::Selector("expected a label, an operator and a quoted value"))?;
        let (value, tail) = split_value(quoted)?;
        terms.push(Term::new(label, operator, value)?);
        match tail.strip_prefix(',') {
            Some(more) => rest = more,
            None => return Ok(terms.into()),
        }
    }
}

/// Splits a term into its label, its operator and all that follows the opening quote.
fn split_head(term: &str) -> Option<(&str, &str, &str)> {
    let term = term.trim_start();
    let (label, rest) = term.split_at(term.find(|c: char| !c.is_alphanumeric() && !"_.-:/".contains(c))?);
    let rest = rest.trim_start();
    let operator = ["=~", "=*", "!=", "!~", "!*", "="].into_iter().find(|operator| rest.starts_with(operator))?;
    let quoted = rest[operator.len()..].trim_start().strip_prefix('"')?;
    (!label.is_empty()).then_some((label, operator, quoted))
}

/// There are no escapes, so a value ends at the first quote that is followed by a comma or by nothing.
fn split_value(quoted: &str) -> Result<(&str, &str), PatternError> {
    for (at, _) in quoted.match_indices('"') {
        let (value, tail) = (&quoted[..at], quoted[at + 1..].trim_start());
        if tail.is_empty() || tail.starts_with(',') {
            return Ok((value, tail));
        }
        if split_head(tail).is_some() {
            return Err(PatternError::Selector("a comma is missing between two labels"));
        }
    }
    Err(PatternError::Selector("a value lacks its closing quote"))
}

impl Term {
    fn new(label: &str, operator: &str, value: &str) -> Result<Self, PatternError> {
        let test = match operator {
            _ if value.is_empty() => return Err(PatternError::Selector("a value is empty")),
            "=~" | "!~" => Test::Regex(re2(value)?),
            "=*" | "!*" if !glob::is_literal(value) => Test::Patterns(value.parse()?),
            _ => Test::Equals(value.into()),
        };
        Ok(Self { label: label.into(), negated: operator.starts_with('!'), test })
    }

    fn holds(&self, value: Option<&str>) -> bool {
        let passes = value.is_some_and(|value| match &self.test {
            Test::Equals(expected) => **expected == *value,
            Test::Regex(regex) => regex.is_match(value),
            Test::Patterns(patterns) => patterns.matches(value),
        });
        passes != self.negated
    }

    fn metric_name(&self) -> Option<&str> {
        match &self.test {
            Test::Equals(name) if *self.label == *NAME_LABEL && !self.negated => Some(name),
            _ => None,
        }
    }
}

/// Which series to keep.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SelectorSet {
    /// Keep only series that match one of these. When empty, keep all.
    pub allow: Vec<Selector>,
    /// Drop series that match one of these, even if allowed.
    pub deny: Vec<Selector>,
}

impl SelectorSet {
    /// Whether the series is allowed and not denied.
    pub fn matches<K: AsRef<str>, V: AsRef<str>>(&self, name: &str, labels: &[(K, V)]) -> bool {
        let any_of = |selectors: &[Selector]| selectors.iter().any(|selector| selector.matches(name, labels));
        (self.allow.is_empty() || any_of(&self.allow)) && !any_of(&self.deny)
    }

    /// Whether there are no selectors, so that every series passes.
    pub fn is_empty(&self) -> bool {
        self.allow.is_empty() && self.deny.is_empty()
    }
}
