//! The parts of a path. Only what is well typed can be expressed.

use regex::Regex;

use super::pattern::Extent;
use crate::reply::Value;

#[derive(Debug)]
pub(super) struct Query {
    pub(super) is_relative: bool,
    pub(super) segments: Box<[Segment]>,
}

#[derive(Debug)]
pub(super) enum Segment {
    /// One name, which most segments are.
    Name(Box<str>),
    /// One position.
    Index(i64),
    Children(Box<[Selector]>),
    Descendants(Box<[Selector]>),
}

#[derive(Debug)]
pub(super) enum Selector {
    Name(Box<str>),
    Index(i64),
    Wildcard,
    Slice { start: Option<i64>, end: Option<i64>, step: i64 },
    Filter(Test),
}

#[derive(Debug)]
pub(super) enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Query),
    Compare(Operand, Comparison, Operand),
    Matches(Operand, Regex),
    /// The pattern is known only from the reply.
    MatchesFound(Operand, Operand, Extent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// What gives one value, or nothing.
#[derive(Debug)]
pub(super) enum Operand {
    Literal(Value<'static>),
    Text(Box<str>),
    Singular(Query),
    Length(Box<Operand>),
    Count(Query),
    Only(Query),
}

impl Query {
    pub(super) fn is_singular(&self) -> bool {
        self.segments.iter().all(|segment| matches!(segment, Segment::Name(_) | Segment::Index(_)))
    }

    pub(super) fn first_name(&self) -> Option<&str> {
        if let Some(Segment::Name(name)) = self.segments.first() { Some(name) } else { None }
    }

    pub(super) fn top_names(&self, is_at_top: bool, visit: &mut dyn FnMut(Option<&str>)) {
        if is_at_top || !self.is_relative {
            match self.segments.first() {
                Some(Segment::Children(selectors)) => selectors.iter().for_each(|selector| visit(selector.name())),
                _ => visit(self.first_name()),
            }
        }
        for segment in &self.segments {
            let (Segment::Children(selectors) | Segment::Descendants(selectors)) = segment else { continue };
            for selector in selectors {
                if let Selector::Filter(test) = selector {
                    test.top_names(visit);
                }
            }
        }
    }
}

impl Selector {
    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl Test {
    fn top_names(&self, visit: &mut dyn FnMut(Option<&str>)) {
        match self {
            Self::Any(tests) | Self::All(tests) => tests.iter().for_each(|test| test.top_names(visit)),
            Self::Not(test) => test.top_names(visit),
            Self::Exists(query) => query.top_names(false, visit),
            Self::Matches(text, _) => text.top_names(visit),
            Self::Compare(first, _, second) | Self::MatchesFound(first, second, _) => {
                first.top_names(visit);
                second.top_names(visit);
            }
        }
    }
}

impl Operand {
    fn top_names(&self, visit: &mut dyn FnMut(Option<&str>)) {
        match self {
            Self::Literal(_) | Self::Text(_) => {}
            Self::Length(operand) => operand.top_names(visit),
            Self::Singular(query) | Self::Count(query) | Self::Only(query) => query.top_names(false, visit),
        }
    }
}
