//! Builds a [`Node`] from the parser's events, within limits.
//!
//! An alias shares the tree of its anchor, so building is cheap whatever a file says. Whoever walks the result pays
//! for every copy, though, and so an alias is charged as if it had been written out.

use std::collections::HashMap;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use indexmap::IndexMap;

use super::limits::{Exceeded, Size, check_depth, check_length};
use super::{Content, Entry, Node, error_on, line_number};
use crate::diagnostic::{Error, Path, Warning, nearest};

const MOST_WARNINGS: usize = 20;

pub(super) fn parse(bytes: &[u8]) -> Result<(Node, Vec<Warning>), Error> {
    check_length(bytes).map_err(Error::unplaced)?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    let parser = Parser::new_from_str(&text);
    let mut builder = Builder {
        parser,
        text: &text,
        damaged,
        anchors: HashMap::new(),
        total: Size::default(),
        line: 0,
        warnings: Vec::new(),
    };
    let document = builder.next(0)?.unwrap_or_default();
    // The first call meets the end of the document.
    if !matches!(builder.next(0).and_then(|_| builder.next(0)), Ok(None | Some(Node { content: Content::Null, .. }))) {
        builder.warn(
            line_number(builder.line),
            Path::Root,
            "all that follows a second `---` is ignored; remove that line",
        );
    }
    Ok((document, builder.warnings))
}

struct Builder<'t> {
    parser: Parser<'t, StrInput<'t>>,
    text: &'t str,
    /// Some bytes were not text. That is harmless as long as they stood in comments.
    damaged: bool,
    /// Anchors whose value is complete.
    anchors: HashMap<usize, (Node, Size)>,
    total: Size,
    /// The line of the latest event.
    line: usize,
    warnings: Vec<Warning>,
}

impl Builder<'_> {
    /// The next value inside `depth` lists and maps, or `None` at the end of the innermost one.
    fn next(&mut self, depth: usize) -> Result<Option<Node>, Error> {
        let Some((event, span)) =
            self.parser.next_event().transpose().map_err(|error| syntax_error(&error, self.text))?
        else {
            return Ok(None);
        };
        self.line = span.start.line();
        let (line, before) = (line_number(self.line), self.total);
        let (anchor, tag) = (event.anchor_id(), self.core_tag(event.tag())?);
        if let Event::Scalar { style: ScalarStyle::Plain { .. }, .. } = event
            && span.end.line() > self.line
            && let Some(offset) = span.slice(self.text).and_then(lost_login)
        {
            let cause = "this would continue the value above it; correct the indentation, and write it as `key: value`";
            return Err(error_on(self.line + offset, cause));
        }
        let content = match &event {
            Event::StreamStart { .. } | Event::DocumentStart { .. } => return self.next(depth),
            Event::Alias { anchor_id, .. } => return self.alias(*anchor_id, depth).map(Some),
            Event::Scalar { value, style, .. } => self.scalar(value, *style, tag)?,
            Event::SequenceStart { .. } => self.list(depth + 1)?,
            Event::MappingStart { .. } => self.map(depth + 1)?,
            _ => return Ok(None),
        };
        let node = Node { line, content };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.total - before));
        }
        Ok(Some(node))
    }

    /// Refuses tags of a file's own making, which are nearly always text that starts with `!` and lacks quotes.
    fn core_tag<'e>(&self, tag: Option<&'e Tag>) -> Result<Option<&'e str>, Error> {
        match tag.map(Tag::parts) {
            None => Ok(None),
            Some(("tag:yaml.org,2002:", name)) => Ok(Some(name)),
            Some(_) => Err(self.error("`!` starts a YAML tag here; put the value in quotes")),
        }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Node, Error> {
        let found = self.anchors.get(&anchor).cloned();
        let (node, size) = found.ok_or_else(|| self.error("an alias stands inside the value that it refers to"))?;
        self.charge(size)?;
        check_depth(depth + height(&node)).map_err(|limit| self.error(limit))?;
        Ok(node)
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&str>) -> Result<Content, Error> {
        self.charge(Size::one(text))?;
        if self.damaged && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.error("not valid UTF-8; save the file in that encoding"));
        }
        Ok(match (tag, style, text) {
            (Some("binary"), ..) => {
                let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
                let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
                Content::Quoted(decoded.ok_or_else(|| self.error("`!!binary` needs UTF-8 text in base64"))?.into())
            }
            (Some("str"), ..) => Content::Quoted(text.into()),
            (_, ScalarStyle::Plain { .. }, "" | "~" | "null" | "Null" | "NULL") => Content::Null,
            (_, ScalarStyle::Plain { .. }, _) => Content::Plain(text.into()),
            _ => Content::Quoted(text.into()),
        })
    }

    fn list(&mut self, depth: usize) -> Result<Content, Error> {
        self.open(depth)?;
        let items = std::iter::from_fn(|| self.next(depth).transpose());
        Ok(Content::List(items.collect::<Result<_, _>>()?))
    }

    fn map(&mut self, depth: usize) -> Result<Content, Error> {
        self.open(depth)?;
        let mut entries = IndexMap::new();
        let mut merged = Vec::new();
        while let Some(key) = self.next(depth)? {
            let (Content::Plain(text) | Content::Quoted(text)) = &key.content else {
                return Err(self.error("a key must be text; put quotes around `null` and around `{{` or `[`"));
            };
            // To YAML they are part of the key, which would then be unknown and in the wrong map.
            if key.as_plain().is_some_and(|text| text.starts_with('\u{a0}')) {
                return Err(Error::new(key.line(), Path::Root, "no-break spaces cannot indent a line; use plain ones"));
            }
            let anchors = self.anchors.len();
            let value = self.next(depth)?.unwrap_or_default();
            if key.as_plain() == Some("<<") {
                let sources = value.as_list().unwrap_or(std::slice::from_ref(&value));
                if sources.iter().any(|source| source.as_map().is_none()) {
                    return Err(Error::new(key.line(), Path::Root, "`<<` takes a map or a list of maps"));
                }
                merged.extend_from_slice(sources);
            } else {
                let has_anchor = self.anchors.len() > anchors;
                let entry = Entry { line: key.line, has_anchor, ..Entry::new(Arc::clone(text), value) };
                if let Some(first) = entries.insert(Arc::clone(text), entry).and_then(|first| first.line) {
                    let cause =
                        format_args!("it replaces the same key on line {first}; remove one, or add a missing `- `");
                    self.warn(key.line, Path::Root.key(text), cause);
                }
            }
        }
        for entry in merged.iter().flat_map(Node::entries) {
            entries.entry(Arc::clone(&entry.key)).or_insert_with(|| Entry { is_merged: true, ..entry.clone() });
        }
        Ok(Content::Map(entries.into_values().collect()))
    }

    fn warn(&mut self, line: Option<NonZeroU32>, path: Path<'_>, cause: impl Display) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(Warning(Error::new(line.map(NonZeroU32::get), path, cause)));
        }
    }

    fn open(&mut self, depth: usize) -> Result<(), Error> {
        check_depth(depth).map_err(|limit| self.error(limit))?;
        self.charge(Size::one(""))
    }

    fn charge(&mut self, size: Size) -> Result<(), Error> {
        self.total.grow(size).map_err(|limit| self.error(limit))
    }

    fn error(&self, cause: impl Display) -> Error {
        error_on(self.line, cause)
    }
}

/// How far down in a value without quotes a line such as `password:hunter2` is. Indented too far, that is valid YAML:
/// more of the value above, which may be a name or a URL, and so be shown.
fn lost_login(value: &str) -> Option<usize> {
    let mut lines = value.lines();
    // Prose and a DSN may go on with `password x` or `password=x`, and a URL does not.
    let is_url = lines.next().is_some_and(|first| first.contains("://") && !first.trim_end().contains(' '));
    let signs = if is_url { &[':', '=', ' '][..] } else { &[':'] };
    lines.position(|line| line.trim_start().split_once(signs).is_some_and(|(key, _)| is_login(key))).map(|at| at + 1)
}

fn is_login(key: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "address",
        "authorization",
        "community",
        "cookie",
        "dsn",
        "key",
        "pass",
        "passphrase",
        "password",
        "secret",
        "token",
        "url",
    ];
    let key = key.to_ascii_lowercase();
    let is_word = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_word && (ENDINGS.iter().any(|it| key.ends_with(it)) || nearest(&key, ["password"]).is_some())
}

/// How many levels of lists and maps a node has.
fn height(node: &Node) -> usize {
    match &node.content {
        Content::Null | Content::Plain(_) | Content::Quoted(_) => 0,
        Content::List(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Content::Map(entries) => 1 + entries.iter().map(|entry| height(&entry.value)).max().unwrap_or(0),
    }
}

fn syntax_error(error: &ScanError, text: &str) -> Error {
    let mut line = error.marker().line();
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return error_on(line, Exceeded::Depth),
        // The parser's wording would show the character, which may be the first of a password.
        ErrorKind::UnexpectedCharacter { .. } => "a character that cannot stand here; put the value in quotes".into(),
        ErrorKind::UnknownAnchor => "an alias without an anchor; put text that starts with `*` in quotes".into(),
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            "a key cannot start here; correct the indentation, or put a value that holds `: ` in quotes".into()
        }
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry | ErrorKind::InvalidIndentation => {
            "this does not fit what comes before it; correct the indentation, or close the quotes around a value".into()
        }
        ErrorKind::SimpleKeyExpected => "expected `key: value` here or just above, with a space after the colon".into(),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => {
            // The parser may point at the value before the tab.
            line += text.lines().skip(line.saturating_sub(1)).position(|it| it.contains('\t')).unwrap_or(0);
            "a tab cannot stand here; use spaces for indentation".into()
        }
        _ => error.info(),
    };
    error_on(line, format_args!("not valid YAML: {cause}"))
}
