//! Cutting a YAML list into items that can be read one by one.

use gleaner_config::Node;
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput};

use super::items::Flaw;

/// One item.
pub(super) enum Piece<'t> {
    Read(Node),
    /// Its text, and the column in which that begins.
    Unread(&'t str, usize),
}

impl Piece<'_> {
    pub(super) fn into_node(self) -> Result<Node, gleaner_config::Error> {
        match self {
            Self::Read(node) => Ok(node),
            Self::Unread(text, column) => {
                // Later lines are indented against the first. One space keeps `---` from beginning a document.
                let indent = if text.contains(['\n', '\r']) { column } else { 1 };
                Node::from_yaml((" ".repeat(indent) + text).as_bytes())
            }
        }
    }
}

/// The items of the one document in `text`. An alias ties items together, so with one the document is read whole.
pub(super) fn list(text: &str) -> Result<Vec<Piece<'_>>, Flaw> {
    let mut cutter = Cutter { text, parser: Parser::new_from_str(text), has_alias: false };
    let pieces = cutter.stream()?;
    if !cutter.has_alias {
        return pieces.ok_or(Flaw::NoList);
    }
    let document = Node::from_yaml(text.as_bytes())?;
    let items = document.get("items").unwrap_or(&document).as_list().ok_or(Flaw::NoList)?;
    Ok(items.iter().cloned().map(Piece::Read).collect())
}

struct Cutter<'t> {
    text: &'t str,
    parser: Parser<'t, StrInput<'t>>,
    has_alias: bool,
}

impl<'t> Cutter<'t> {
    fn stream(&mut self) -> Result<Option<Vec<Piece<'t>>>, Flaw> {
        let (mut pieces, mut has_begun) = (None, false);
        loop {
            match self.next()?.0 {
                Event::DocumentStart { .. } if has_begun => return Err(Flaw::Documents),
                Event::DocumentStart { .. } => has_begun = true,
                Event::SequenceStart { .. } => pieces = Some(self.pieces()?),
                Event::MappingStart { .. } => pieces = self.under_items()?,
                Event::StreamEnd { .. } => return Ok(pieces),
                _ => {}
            }
        }
    }

    fn under_items(&mut self) -> Result<Option<Vec<Piece<'t>>>, Flaw> {
        let mut pieces = None;
        while let Some(key) = self.inside()? {
            let is_items = matches!(&key.0, Event::Scalar { value, .. } if value == "items");
            self.skip(key)?;
            match self.next()? {
                (Event::SequenceStart { .. }, _) if is_items => pieces = Some(self.pieces()?),
                value => _ = self.skip(value)?,
            }
        }
        Ok(pieces)
    }

    fn pieces(&mut self) -> Result<Vec<Piece<'t>>, Flaw> {
        let mut pieces = Vec::new();
        while let Some((event, first)) = self.inside()? {
            pieces.push(match event {
                Event::Scalar { value, style, tag, .. }
                    if tag.is_some() || !matches!(style, ScalarStyle::Plain { .. }) =>
                {
                    Piece::Read((*value).into())
                }
                event => {
                    let whole = Span::new(first.start, self.skip((event, first))?.end);
                    Piece::Unread(whole.slice(self.text).unwrap_or_default(), first.start.col())
                }
            });
        }
        Ok(pieces)
    }

    /// Goes to the last event of the value that begins with this one, and returns its place.
    fn skip(&mut self, (mut event, mut span): (Event<'t>, Span)) -> Result<Span, Flaw> {
        let mut depth = 0_usize;
        loop {
            match event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } => depth += 1,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                return Ok(span);
            }
            (event, span) = self.next()?;
        }
    }

    /// The next event, unless it ends a list or a map.
    fn inside(&mut self) -> Result<Option<(Event<'t>, Span)>, Flaw> {
        Ok(Some(self.next()?)
            .filter(|(event, _)| !matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })))
    }

    fn next(&mut self) -> Result<(Event<'t>, Span), Flaw> {
        let next = self.parser.next_event().ok_or(Flaw::NoList)?.map_err(|error| Flaw::Yaml(error.marker().line()))?;
        self.has_alias |= matches!(next.0, Event::Alias { .. });
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_are_what_the_whole_document_holds() {
        for text in [
            "- a: 1\n  b:\n  - {c: d}\n  - e\n-\n    f: g # h\n\n# i\n- j\n",
            "---\nskip: [a, {items: [b]}]\nitems:\n- печь: é\n  b:\n- c: d\nnext: 1\n...\n",
            "items:\r\n  - a: b\r\n    c: d\r\n  - e: f\r\n",
            "- a: |+\n    kept\n\n- b: >\n    folded\n    text\n- |\n  block\n- c: |\n   last",
            "- two\n  lines\n- 'quoted\n  lines'\n- ---\n- &unused {a: b}\n- &other\n  c: d\n- !!map\n  e: f\n",
            "- &key a: b\n  c: d\n- !!str e: f\n  g: h\n- ? i\n  : j\n- <<: {k: l}\n",
            "[a, {b: c,\n d: [e]}, f: g, \"h\", i: j]",
            "{items: [{a: b}, c]}",
            "base: &base {a: b}\nitems:\n- *base\n- <<: *base\n  c: d\n",
            "[]",
        ] {
            let whole = Node::from_yaml(text.as_bytes()).unwrap();
            let pieces: Vec<_> = list(text).unwrap().into_iter().map(|piece| piece.into_node().unwrap()).collect();
            assert_eq!(pieces, whole.get("items").unwrap_or(&whole).as_list().unwrap(), "{text}");
        }
    }
}
