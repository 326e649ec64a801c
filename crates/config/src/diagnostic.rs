//! What is wrong with a piece of configuration, and where.

use std::fmt::{self, Display};

use serde::de;

use crate::node::{Entry, Node};

/// Why a file, a job or a value cannot be used.
///
/// It displays as the path of keys, the cause and the fix. The caller adds the file and [`Error::line`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    line: Option<u32>,
    path: String,
    cause: String,
}

impl Error {
    /// The line at fault, counted from 1, if there is one.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// The top-level key under which the fault lies, or nothing.
    pub fn top_key(&self) -> &str {
        self.path.split(['.', '[']).next().unwrap_or_default()
    }

    /// The cause and the fix, without the path of keys.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// For a fault in a text that has no lines that the operator could find.
    #[must_use]
    pub fn without_line(self) -> Self {
        Self { line: None, ..self }
    }

    /// A fault that only the reader of a decoded value can find. `keys` lead to it, as in `jobs[0].name`.
    pub fn at(line: Option<u32>, keys: impl Display, cause: impl Display) -> Self {
        Self { line, path: keys.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn new(line: Option<u32>, path: Path<'_>, cause: impl Display) -> Self {
        Self { line, path: path.to_string(), cause: cause.to_string() }
    }

    /// An error about no particular place, or about one that the caller will add.
    pub(crate) fn unplaced(cause: impl Display) -> Self {
        Self::new(None, Path::Root, cause)
    }

    /// Blames `node`, unless something inside it has been blamed already.
    pub(crate) fn or_at(self, node: &Node, path: Path<'_>) -> Self {
        if self.path.is_empty() { Self::new(self.line.or(node.line()), path, self.cause) } else { self }
    }

    /// Adds what follows from the error.
    pub(crate) fn so(self, consequence: &str) -> Self {
        Self { cause: format!("{} ({consequence})", self.cause), ..self }
    }

    /// Orders errors about one value by how far into it they lie.
    pub(crate) fn reach(&self) -> usize {
        self.path.matches(['.', '[']).count() + usize::from(!self.path.is_empty())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "`{}`: ", self.path)?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// Serde's own wordings quote the offending value, so each of them is replaced.
impl de::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        Self::unplaced(cause)
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::unplaced(format_args!("expected {expected}"))
    }

    fn invalid_value(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::unplaced(format_args!("expected {expected}"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::unplaced(expected_one_of(expected))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::unplaced(format_args!("the key `{key}` is missing; add it"))
    }
}

/// Something that was passed over while the rest was used. It displays like an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(pub(crate) Error);

impl Warning {
    /// The line at fault, counted from 1, if there is one.
    pub fn line(&self) -> Option<u32> {
        self.0.line
    }

    /// For a reader that passes nothing over.
    pub fn into_error(self) -> Error {
        self.0
    }

    pub(crate) fn unknown_key(entry: &Entry, parent: Path<'_>, nearest: Option<&str>) -> Self {
        let (line, path) = (entry.line(), parent.key(entry.key()));
        Self(match nearest {
            Some(known) => Error::new(line, path, format_args!("unknown key; did you mean `{known}`?")),
            // In `{password: ab,cd}` the tail of the password is read as a key without a value.
            None if entry.value().is_null() => {
                Error::new(line, parent, "unknown key without a value; remove it, or quote text that holds a comma")
            }
            None => Error::new(line, path, "unknown key; remove it or check its indentation"),
        })
    }

    /// Marks the last that is given.
    pub(crate) fn and_more(self) -> Self {
        Self(self.0.so("any more such mistakes are not listed"))
    }

    pub(crate) fn empty_item(item: &Node, path: Path<'_>) -> Self {
        Self(Error::new(item.line(), path, "empty list item; remove the lone `-`"))
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The way from the top of a document to a value. It lives on the stack and costs nothing until it is shown.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub(crate) fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub(crate) fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST_KEY: usize = 64;
        match *self {
            Self::Root => Ok(()),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Key(parent, key) => {
                // A forgotten space, as in `{password:hunter2}`, makes the value a part of the key.
                let in_name = |c: &char| c.is_alphanumeric() || "_-./".contains(*c);
                let name: String = key.chars().take_while(in_name).take(LONGEST_KEY).collect();
                let dot = if matches!(parent, Self::Root) { "" } else { "." };
                let cut = if name.len() < key.len() { "..." } else { "" };
                write!(f, "{parent}{dot}{name}{cut}")
            }
        }
    }
}

pub(crate) fn expected_one_of(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| format!("`{}`", word.as_ref())).collect();
    format!("expected one of {}", quoted.join(", "))
}

/// The known key that `written` is most likely a misspelling of: at most one slip in four letters.
pub fn nearest<'k>(written: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let written = written.to_lowercase();
    let slips = |key: &'k str| {
        let allowed = key.len().div_ceil(4);
        let comparable = key.len().abs_diff(written.len()) <= allowed;
        let slips = comparable.then(|| strsim::osa_distance(&written, key))?;
        (slips <= allowed).then_some((slips, key))
    };
    known.into_iter().filter_map(slips).min().map(|(_, key)| key)
}
