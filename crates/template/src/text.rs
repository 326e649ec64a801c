//! Text in pieces, each of which knows where it came from.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::MOST_BYTES;

/// Who has written something, from the most trusted to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// The template's own text and constants. Only this is read as YAML.
    Template,
    /// The operator's, from elsewhere. It is content of a scalar, and references in it are live.
    Setting,
    /// The key of a map in an item. It is a target's text, but `toYaml` and `toJson` can make it a key of a job.
    ItemKey,
    /// It is content of a scalar, and inert.
    Target,
}

impl Origin {
    pub(crate) fn of_all(origins: impl Iterator<Item = Self>) -> Self {
        origins.max().unwrap_or(Self::Template)
    }

    /// Whether the operator has written it.
    pub fn is_operators(self) -> bool {
        self <= Self::Setting
    }

    /// That of a key once it has left its map.
    pub fn derived(self) -> Self {
        if self.is_operators() { self } else { Self::Target }
    }
}

/// A run of text from one origin.
#[derive(Clone, Copy)]
pub struct Piece<'t> {
    /// As it is spelled.
    pub text: &'t str,
    /// Who has written it.
    pub origin: Origin,
    /// It is spelled for the inside of double quotes, as in JSON.
    pub is_escaped: bool,
}

impl<'t> Piece<'t> {
    /// What it stands for between double quotes.
    pub fn unescaped(&self) -> Cow<'t, str> {
        let has_escapes = self.is_escaped && self.text.contains('\\');
        let read = has_escapes.then(|| serde_json::from_str(&format!("\"{}\"", self.text)).ok()).flatten();
        read.map_or(Cow::Borrowed(self.text), Cow::Owned)
    }
}

#[derive(Clone, Copy, PartialEq, Hash)]
struct Mark {
    end: usize,
    origin: Origin,
    is_escaped: bool,
}

/// Text that is being put together. It stops growing once it is longer than [`MOST_BYTES`], so its length need only
/// be checked at the end.
#[derive(Clone, Default, PartialEq, Hash)]
pub struct Draft {
    flat: String,
    /// One for each piece, of which none is empty.
    marks: Vec<Mark>,
}

impl Draft {
    /// All of its text.
    pub fn as_str(&self) -> &str {
        &self.flat
    }

    /// That of its least trusted piece.
    pub fn origin(&self) -> Origin {
        Origin::of_all(self.marks.iter().map(|mark| mark.origin))
    }

    /// From the first to the last.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        self.marks.iter().scan(0, |start, &Mark { end, origin, is_escaped }| {
            Some(Piece { text: &self.flat[std::mem::replace(start, end)..end], origin, is_escaped })
        })
    }

    /// Adds a piece.
    pub fn push(&mut self, text: &str, origin: Origin) {
        self.push_piece(Piece { text, origin, is_escaped: false });
    }

    /// Adds text that is the template's own.
    pub(crate) fn push_own(&mut self, text: &str) {
        self.push(text, Origin::Template);
    }

    pub(crate) fn push_text(&mut self, text: &Text) {
        text.pieces().for_each(|piece| self.push_piece(piece));
    }

    pub(crate) fn push_piece(&mut self, Piece { text, origin, is_escaped }: Piece<'_>) {
        if text.is_empty() || self.flat.len() > MOST_BYTES {
            return;
        }
        self.flat.push_str(text);
        self.marks.pop_if(|last| (last.origin, last.is_escaped) == (origin, is_escaped));
        self.marks.push(Mark { end: self.flat.len(), origin, is_escaped });
    }

    pub(crate) fn clear(&mut self) {
        self.flat.clear();
        self.marks.clear();
    }
}

impl<'t> FromIterator<Piece<'t>> for Draft {
    fn from_iter<I: IntoIterator<Item = Piece<'t>>>(pieces: I) -> Self {
        let mut draft = Self::default();
        pieces.into_iter().for_each(|piece| draft.push_piece(piece));
        draft
    }
}

/// Finished text, which a clone shares.
#[derive(Clone, PartialEq, Hash)]
pub enum Text {
    /// Of one origin.
    Whole(Origin, Arc<str>),
    /// Of any number of them.
    Pieced(Arc<Draft>),
}

impl Text {
    /// Text of one origin.
    pub fn new(text: &str, origin: Origin) -> Self {
        Self::Whole(origin, text.into())
    }

    /// All of it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Whole(_, text) => text,
            Self::Pieced(draft) => draft.as_str(),
        }
    }

    /// That of its least trusted piece.
    pub fn origin(&self) -> Origin {
        match self {
            Self::Whole(origin, _) => *origin,
            Self::Pieced(draft) => draft.origin(),
        }
    }

    /// The same, with no piece trusted more than `origin`.
    pub(crate) fn tainted(&self, origin: Origin) -> Self {
        match self {
            Self::Whole(own, text) => Self::Whole(origin.max(*own), Arc::clone(text)),
            Self::Pieced(draft) => {
                Draft::from_iter(draft.pieces().map(|it| Piece { origin: origin.max(it.origin), ..it })).into()
            }
        }
    }

    /// A map's key, as a value.
    pub(crate) fn derived(&self) -> Self {
        if self.origin() == Origin::ItemKey { self.tainted(Origin::Target) } else { self.clone() }
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let (whole, pieced) = match self {
            Self::Whole(origin, text) => (Some(Piece { text, origin: *origin, is_escaped: false }), None),
            Self::Pieced(draft) => (None, Some(draft.pieces())),
        };
        whole.into_iter().chain(pieced.into_iter().flatten())
    }

    /// These bytes, less any character that the range would cut in two.
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        let (start, end) =
            (self.as_str().ceil_char_boundary(range.start), self.as_str().floor_char_boundary(range.end));
        let parts = self.pieces().scan(0, |offset, piece| {
            let within = |index: usize| index.saturating_sub(*offset).min(piece.text.len());
            let text = &piece.text[within(start.min(end))..within(end)];
            *offset += piece.text.len();
            Some(Piece { text, ..piece })
        });
        Draft::from_iter(parts).into()
    }
}

impl From<Draft> for Text {
    fn from(draft: Draft) -> Self {
        Self::Pieced(draft.into())
    }
}
