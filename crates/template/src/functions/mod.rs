//! The functions that templates can call: Go's own, Netdata's four, and the common ones of Sprig.
//!
//! A function need not care for origins. It makes its result as if the template had written it, and the renderer then
//! taints that by all the arguments. One that only moves text about says so, with another [`Taint`].

mod collections;
mod encoding;
mod logic;
mod numbers;
mod patterns;
mod strings;

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::eval::Budget;
use super::pattern::{Compiled, Pattern, Patterns};
use super::{Cause, Draft, Origin, Text};
use crate::host::Host;
use crate::value::{Map, Value};

const ALL: [&[Function]; 6] = [logic::ALL, strings::ALL, patterns::ALL, collections::ALL, numbers::ALL, encoding::ALL];
/// Other names of functions.
const ALIASES: &[(&str, &str)] = &[
    ("biggest", "max"),
    ("int64", "int"),
    ("osBase", "base"),
    ("osClean", "clean"),
    ("osDir", "dir"),
    ("osExt", "ext"),
    ("push", "append"),
    ("toRawJson", "toJson"),
    ("trimall", "trimAll"),
    ("tuple", "list"),
];
/// No limit to the number of arguments.
const MANY: usize = usize::MAX;

/// Sprig's `mustX` differs from `x` only in how it fails.
pub(super) fn named(name: &str) -> Option<&'static Function> {
    let plain = name.strip_prefix("must").and_then(|rest| rest.split_at_checked(1));
    let name = plain.map_or(name.into(), |(first, rest)| first.to_lowercase() + rest);
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |(_, name)| name);
    ALL.into_iter().flatten().find(|function| function.name == name)
}

type Outcome = Result<Value, Cause>;

/// Something that a template can call.
pub struct Function {
    pub(super) name: &'static str,
    count: RangeInclusive<usize>,
    pub(super) body: Body,
    pub(super) taint: Taint,
    pub(super) patterns: Patterns,
    /// In Go, it changes the map that is its first argument.
    pub(super) changes_first: bool,
    /// It takes no longer for a large first argument.
    pub(super) looks_up: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    Run(fn(&Arguments<'_>) -> Outcome),
    /// Evaluates its arguments until one has this truth.
    StopAt(bool),
    /// The host runs it.
    Lent,
}

/// The arguments whose origins pass to all of a function's result. What it takes from the others keeps its own.
#[derive(Clone, Copy)]
pub(super) enum Taint {
    All,
    First,
    AllButFirst,
    AllButLast,
    None,
}

impl Taint {
    pub(super) fn among(self, arguments: &[Value]) -> &[Value] {
        match self {
            Self::All => arguments,
            Self::First => &arguments[..1],
            Self::AllButFirst => &arguments[1..],
            Self::AllButLast => &arguments[..arguments.len() - 1],
            Self::None => &[],
        }
    }
}

/// A function that computes something new from its arguments.
const fn computes(name: &'static str, count: RangeInclusive<usize>, run: fn(&Arguments<'_>) -> Outcome) -> Function {
    Function::new(name, count, Body::Run(run))
}

/// A function that picks among its arguments or puts them together, and leaves their pieces as they are.
const fn arranges(name: &'static str, count: RangeInclusive<usize>, run: fn(&Arguments<'_>) -> Outcome) -> Function {
    computes(name, count, run).tainted_by(Taint::None)
}

impl Function {
    /// One that the [`Host`] runs, and that takes this many arguments.
    pub const fn lent(name: &'static str, count: RangeInclusive<usize>) -> Self {
        Self::new(name, count, Body::Lent)
    }

    const fn new(name: &'static str, count: RangeInclusive<usize>, body: Body) -> Self {
        Self { name, count, body, taint: Taint::All, patterns: Patterns::None, changes_first: false, looks_up: false }
    }

    const fn tainted_by(self, taint: Taint) -> Self {
        Self { taint, ..self }
    }

    const fn taking(self, patterns: Patterns) -> Self {
        Self { patterns, ..self }
    }

    const fn changing_first(self) -> Self {
        Self { changes_first: true, ..self }
    }

    const fn looking_up(self) -> Self {
        Self { looks_up: true, ..self }
    }

    pub(super) fn check_count(&self, given: usize) -> Result<(), Cause> {
        let wanted = match (*self.count.start(), *self.count.end()) {
            _ if self.count.contains(&given) => return Ok(()),
            (least, MANY) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        Err(format!("the number of arguments of `{}` must be {wanted}, not {given}", self.name).into())
    }
}

/// What a function is given. There are as many values as it takes.
pub(super) struct Arguments<'a> {
    pub(super) values: &'a [Value],
    pub(super) patterns: &'a [Option<Compiled>],
    pub(super) host: &'a dyn Host,
    pub(super) budget: &'a Budget,
}

impl<'a> Arguments<'a> {
    fn text(&self, at: usize) -> Result<&'a Text, Cause> {
        if let Value::Text(text) = &self.values[at] { Ok(text) } else { Err(self.misfit(at, "text")) }
    }

    fn str(&self, at: usize) -> Result<&'a str, Cause> {
        self.text(at).map(Text::as_str)
    }

    fn int(&self, at: usize) -> Result<i64, Cause> {
        if let Value::Int(int, _) = self.values[at] { Ok(int) } else { Err(self.misfit(at, "a whole number")) }
    }

    fn size(&self, at: usize) -> Result<usize, Cause> {
        self.int(at)?.try_into().map_err(|_| format!("argument {} cannot be negative", at + 1).into())
    }

    fn list(&self, at: usize) -> Result<&'a [Value], Cause> {
        if let Value::List(items) = &self.values[at] { Ok(items) } else { Err(self.misfit(at, "a list")) }
    }

    /// Nil counts as an empty one.
    fn map(&self, at: usize) -> Result<Map, Cause> {
        match &self.values[at] {
            Value::Map(map) => Ok(map.clone()),
            Value::Nil => Ok(Map::default()),
            _ => Err(self.misfit(at, "a map")),
        }
    }

    /// The inner error is that of a bad pattern, which some functions pass over.
    fn pattern(&self, at: usize, kind: &str) -> Result<Cow<'a, Compiled>, Cause> {
        /// Matching can take as long as the pattern's length times the text's.
        const LONGEST: usize = 1024;
        const STEPS_TO_COMPILE: usize = 5000;
        if let Some(Some(compiled)) = self.patterns.get(at) {
            return Ok(Cow::Borrowed(compiled));
        }
        let source = self.str(at)?;
        if source.len() > LONGEST {
            return Err(format!("a pattern that is not a constant may have {LONGEST} bytes at most").into());
        }
        let compiled = Pattern::new(kind, source).map_err(|_| "the pattern is not valid".into());
        let is_glob = matches!(compiled, Ok(Pattern::Glob(_) | Pattern::Simple(_)));
        self.budget.spend_steps(if is_glob { source.len() } else { STEPS_TO_COMPILE })?;
        Ok(Cow::Owned(compiled))
    }

    fn misfit(&self, at: usize, wanted: &str) -> Cause {
        let given = if self.values[at] == Value::Nil { "absent" } else { "something else" };
        format!("argument {} must be {wanted}, but is {given}", at + 1).into()
    }
}

fn own(text: &str) -> Value {
    Value::Text(Text::new(text, Origin::Template))
}

fn text(text: impl AsRef<str>) -> Outcome {
    Ok(own(text.as_ref()))
}

fn truth(truth: bool) -> Outcome {
    Ok(Value::Bool(truth))
}

fn int(int: i64) -> Outcome {
    Ok(Value::Int(int, Origin::Template))
}

/// The text that `write` puts together.
fn written(write: impl FnOnce(&mut Draft)) -> Outcome {
    let mut draft = Draft::default();
    write(&mut draft);
    Ok(Value::Text(draft.into()))
}
