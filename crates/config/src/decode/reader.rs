//! A serde `Deserializer` over a node and the shape that it should have.

use std::cell::RefCell;
use std::iter::Enumerate;
use std::marker::PhantomData;
use std::slice;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::shape::{Bounds, Keys, Shape, ShapeId, Shapes};
use crate::diagnostic::{Error, Path, Warning, expected_one_of, nearest};
use crate::node::{Entry, Node};
use crate::scalar::{self, Misread, Number};
use crate::seconds::Seconds;

/// For one document. The last says that there may be more.
const MOST_WARNINGS: usize = 20;

/// What all the values of one document share.
pub(super) struct Reading<'a> {
    pub(super) shapes: &'a Shapes,
    pub(super) neighbours: &'a [&'a str],
    pub(super) warnings: RefCell<Vec<Warning>>,
}

impl Reading<'_> {
    pub(super) fn read<T: DeserializeOwned>(&self, node: &Node) -> Result<T, Error> {
        Reader { reading: self, node, shape: Shapes::ROOT, path: Path::Root }.feed(PhantomData)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    reading: &'a Reading<'a>,
    node: &'a Node,
    shape: ShapeId,
    path: Path<'a>,
}

impl<'a> Reader<'a> {
    fn feed<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| error.or_at(self.node, self.path))
    }

    /// Settles which of the shapes on offer this node has.
    fn settle(self) -> Result<&'a Shape, Error> {
        match &self.reading.shapes[self.shape] {
            Shape::Optional(_) if self.node.is_null() => Ok(&Shape::Null),
            &Shape::Optional(shape) => Self { shape, ..self }.settle(),
            Shape::Either(choices) => Self { shape: self.best_of(choices)?, ..self }.settle(),
            shape => Ok(shape),
        }
    }

    /// The choice that fits with the fewest warnings, or else the error of the one that got furthest.
    fn best_of(self, choices: &[ShapeId]) -> Result<ShapeId, Error> {
        let (mut fitting, mut errors) = (Vec::new(), Vec::new());
        for &shape in choices {
            let trial = Reading { warnings: RefCell::default(), ..*self.reading };
            match (Reader { reading: &trial, shape, ..self }).feed(PhantomData::<IgnoredAny>) {
                Ok(_) => fitting.push((shape, trial.warnings.into_inner().len())),
                Err(error) => errors.push(error),
            }
        }
        // Every scalar fits text, so text wins only where quotes ask for it.
        let plain = self.node.as_plain().is_some();
        let against_the_quotes = |shape| matches!(self.reading.shapes[shape], Shape::Text(_)) == plain;
        let best = fitting.into_iter().min_by_key(|&(shape, warnings)| (warnings, against_the_quotes(shape)));
        best.map(|(shape, _)| shape).ok_or_else(|| {
            errors.into_iter().rev().max_by_key(Error::reach).expect("there are choices, and none of them fits")
        })
    }

    /// Reads a scalar with `parse`. Null is the type's zero.
    fn scalar<T: Default>(self, parse: fn(&str) -> Result<T, Misread>) -> Result<T, Error> {
        if self.node.is_null() {
            return Ok(T::default());
        }
        // No parser takes the empty text, so a list or a map earns the message of any other misfit.
        parse(self.node.as_str().unwrap_or_default()).map_err(Error::unplaced)
    }

    fn text(self) -> Result<&'a str, Error> {
        let text = self.node.as_str().or(self.node.is_null().then_some(""));
        text.ok_or_else(|| Error::unplaced("expected text; put it in quotes if it holds `[`, `{` or `: `"))
    }

    fn word(self, words: &'a [String]) -> Result<&'a str, Error> {
        let written = self.node.as_str().unwrap_or_default();
        let exact = words.iter().find(|word| *word == written);
        let found = exact.or_else(|| words.iter().find(|word| word.eq_ignore_ascii_case(written)));
        found.map(String::as_str).ok_or_else(|| Error::unplaced(expected_one_of(words)))
    }

    fn items(self, shape: ShapeId) -> Result<Items<'a>, Error> {
        let items = self.node.as_list().or(self.node.is_null().then_some(&[]));
        let items = items.ok_or_else(|| Error::unplaced("expected a list; start each item with `- `"))?;
        Ok(Items { list: self, shape, rest: items.iter().enumerate() })
    }

    fn entries(self, keys: &'a Keys) -> Result<Entries<'a>, Error> {
        let entries = self.node.as_map().or(self.node.is_null().then_some(&[]));
        let entries = entries.ok_or_else(|| Error::unplaced("expected a map of `key: value` pairs"))?;
        Ok(Entries { map: self, keys, rest: entries.iter(), pending: None })
    }

    /// With nothing expected, a value is what YAML makes of it.
    fn visit_as_written<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let plain = self.node.as_plain().unwrap_or_default();
        match (scalar::boolean(plain), scalar::number(plain)) {
            (Ok(boolean), _) => visitor.visit_bool(boolean),
            (_, Ok(Number::Integer(whole))) => visit_integer(whole, visitor),
            (_, Ok(Number::Float(float))) => visitor.visit_f64(float),
            _ if self.node.is_null() => visitor.visit_unit(),
            _ if self.node.as_list().is_some() => visitor.visit_seq(self.items(Shapes::ANY)?),
            _ if self.node.as_map().is_some() => visitor.visit_map(self.entries(Keys::ANY)?),
            _ => visitor.visit_str(self.text()?),
        }
    }

    fn warn(self, warning: impl FnOnce() -> Warning) {
        let mut warnings = self.reading.warnings.borrow_mut();
        match warnings.len() + 1 {
            ..MOST_WARNINGS => warnings.push(warning()),
            MOST_WARNINGS => warnings.push(warning().and_more()),
            _ => {}
        }
    }
}

fn visit_integer<'de, V: Visitor<'de>>(whole: i128, visitor: V) -> Result<V::Value, Error> {
    match (u64::try_from(whole), i64::try_from(whole)) {
        (Ok(unsigned), _) => visitor.visit_u64(unsigned),
        (_, Ok(signed)) => visitor.visit_i64(signed),
        _ => Err(Error::unplaced("the number does not fit 64 bits")),
    }
}

fn check(number: f64, Bounds { minimum, maximum }: Bounds) -> Result<(), Error> {
    if number < minimum {
        Err(Error::unplaced(format_args!("must be at least {minimum}")))
    } else if number > maximum {
        Err(Error::unplaced(format_args!("must be at most {maximum}")))
    } else {
        Ok(())
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.settle()? {
            Shape::Boolean => visitor.visit_bool(self.scalar(scalar::boolean)?),
            &Shape::Integer(bounds) => {
                let whole = self.scalar(scalar::integer)?;
                check(whole as f64, bounds)?;
                visit_integer(whole, visitor)
            }
            &Shape::Number(bounds) => {
                let float = self.scalar(scalar::float)?;
                check(float, bounds)?;
                visitor.visit_f64(float)
            }
            Shape::Duration => visitor.visit_f64(self.scalar(Seconds::parse)?.0.as_secs_f64()),
            Shape::Text(_) => visitor.visit_str(self.text()?),
            Shape::Word(words) => visitor.visit_str(self.word(words)?),
            &Shape::List(shape) => visitor.visit_seq(self.items(shape)?),
            Shape::Map(keys) => visitor.visit_map(self.entries(keys)?),
            _ => self.visit_as_written(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.settle()? {
            Shape::Word(words) => visitor.visit_enum(StrDeserializer::new(self.word(words)?)),
            Shape::Map(keys) => visitor.visit_enum(MapAccessDeserializer::new(self.entries(keys)?)),
            _ => visitor.visit_enum(StrDeserializer::new(self.text()?)),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

struct Items<'a> {
    list: Reader<'a>,
    shape: ShapeId,
    rest: Enumerate<slice::Iter<'a, Node>>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Self { list, shape, .. } = *self;
        let takes_null = matches!(list.reading.shapes[shape], Shape::Any | Shape::Optional(_));
        for (index, node) in &mut self.rest {
            let path = list.path.index(index);
            if takes_null || !node.is_null() {
                return Reader { node, shape, path, ..list }.feed(seed).map(Some);
            }
            list.warn(|| Warning::empty_item(node, path));
        }
        Ok(None)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Entries<'a> {
    map: Reader<'a>,
    keys: &'a Keys,
    rest: slice::Iter<'a, Entry>,
    /// The entry whose key has been handed out.
    pending: Option<(&'a Entry, ShapeId)>,
}

impl Entries<'_> {
    fn warn_of_unknown(&self, entry: &Entry) {
        let neighbours = if matches!(self.map.path, Path::Root) { self.map.reading.neighbours } else { &[] };
        let known = self.keys.known.iter().map(|(key, _)| key.as_str()).chain(neighbours.iter().copied());
        self.map.warn(|| Warning::unknown_key(entry, self.map.path, nearest(entry.key(), known)));
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        while let Some(entry) = self.rest.next() {
            match self.keys.shape_of(entry.key()) {
                None => self.warn_of_unknown(entry),
                // No word is the zero of an enum, so its default applies.
                Some(shape) if entry.value().is_null() && matches!(self.map.reading.shapes[shape], Shape::Word(_)) => {}
                Some(shape) => {
                    self.pending = Some((entry, shape));
                    return seed.deserialize(StrDeserializer::new(entry.key())).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let (entry, shape) = self.pending.take().expect("serde asks for a key before its value");
        Reader { node: entry.value(), shape, path: self.map.path.key(entry.key()), ..self.map }.feed(seed)
    }
}
