//! A JSON schema, boiled down to what reading needs.

use std::collections::HashMap;
use std::ops::Index;

use serde_json::Value;

use crate::seconds::Seconds;
use crate::secret::{Address, Secret, Username};

/// Shapes refer to each other by number, which lets a type contain itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ShapeId(usize);

/// What a value is expected to be.
#[derive(Clone)]
pub(super) enum Shape {
    Any,
    Null,
    Boolean,
    Integer(Bounds),
    Number(Bounds),
    Duration,
    Text(Holds),
    Word(Vec<String>),
    List(ShapeId),
    Map(Keys),
    Optional(ShapeId),
    Either(Vec<ShapeId>),
    /// Another shape under a second number.
    Same(ShapeId),
}

/// What kind of credential a text can hold.
#[derive(Clone, Copy)]
pub(super) enum Holds {
    Nothing,
    Secret,
    Username,
    Address,
}

impl Holds {
    fn of(schema: &Value) -> Self {
        match schema["format"].as_str() {
            Some(Secret::FORMAT) => Self::Secret,
            Some(Username::FORMAT) => Self::Username,
            Some(Address::FORMAT) => Self::Address,
            _ => Self::Nothing,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) minimum: f64,
    pub(super) maximum: f64,
}

#[derive(Clone)]
pub(super) struct Keys {
    pub(super) known: Vec<(String, ShapeId)>,
    /// The shape under any other key, if other keys are welcome.
    pub(super) others: Option<ShapeId>,
}

impl Keys {
    pub(super) const ANY: &Self = &Self { known: Vec::new(), others: Some(Shapes::ANY) };

    pub(super) fn shape_of(&self, key: &str) -> Option<ShapeId> {
        self.known.iter().find(|(name, _)| name == key).map(|&(_, shape)| shape).or(self.others)
    }
}

/// The shapes of one type and of everything in it.
pub(super) struct Shapes(Vec<Shape>);

impl Shapes {
    pub(super) const ANY: ShapeId = ShapeId(0);
    pub(super) const ROOT: ShapeId = ShapeId(1);

    pub(super) fn of(schema: &Value) -> Self {
        let mut compiler = Compiler { root: schema, shapes: Self(vec![Shape::Any]), references: HashMap::new() };
        compiler.reference("#");
        compiler.shapes
    }

    fn add(&mut self, shape: Shape) -> ShapeId {
        self.0.push(shape);
        ShapeId(self.0.len() - 1)
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        match &self.0[id.0] {
            Shape::Same(other) => &self[*other],
            shape => shape,
        }
    }
}

struct Compiler<'s> {
    root: &'s Value,
    shapes: Shapes,
    references: HashMap<&'s str, ShapeId>,
}

impl<'s> Compiler<'s> {
    fn reference(&mut self, target: &'s str) -> ShapeId {
        if let Some(&id) = self.references.get(target) {
            return id;
        }
        // The number is given out first, for the type's references to itself.
        let id = self.shapes.add(Shape::Any);
        self.references.insert(target, id);
        if let Some(schema) = self.root.pointer(target.trim_start_matches('#')) {
            self.shapes.0[id.0] = self.shape(schema);
        }
        id
    }

    fn compile(&mut self, schema: &'s Value) -> ShapeId {
        let shape = self.shape(schema);
        self.shapes.add(shape)
    }

    fn shape(&mut self, schema: &'s Value) -> Shape {
        // Draft 7 allows nothing beside a `$ref`, so one with a description comes wrapped in `allOf`.
        if let Some(target) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
            return Shape::Same(self.reference(target));
        }
        let variants: Vec<_> = items(&schema["oneOf"]).iter().chain(items(&schema["anyOf"])).collect();
        let choices = if variants.is_empty() {
            items(&schema["type"]).iter().filter_map(Value::as_str).map(|kind| self.typed(kind, schema)).collect()
        } else {
            variants.into_iter().map(|variant| self.variant(variant, schema)).collect()
        };
        self.either(choices)
    }

    /// A variant of an enum. When the enum is flattened, it shares a map with the keys of `parent`.
    fn variant(&mut self, variant: &'s Value, parent: &'s Value) -> Shape {
        match (self.shape(variant), parent.get("properties")) {
            (Shape::Map(mut keys), Some(_)) => {
                keys.known.extend(self.keys(parent).known);
                Shape::Map(keys)
            }
            (Shape::Any, Some(_)) => Shape::Map(self.keys(parent)),
            (shape, _) => shape,
        }
    }

    fn typed(&mut self, kind: &str, schema: &'s Value) -> Shape {
        let bounds = Bounds {
            minimum: schema["minimum"].as_f64().unwrap_or(f64::NEG_INFINITY),
            maximum: schema["maximum"].as_f64().unwrap_or(f64::INFINITY),
        };
        match kind {
            "null" => Shape::Null,
            "boolean" => Shape::Boolean,
            "integer" => Shape::Integer(bounds),
            "number" if schema["format"] == Seconds::FORMAT => Shape::Duration,
            "number" => Shape::Number(bounds),
            "string" => {
                let words = items(&schema["enum"]).iter().chain(items(&schema["const"])).filter_map(Value::as_str);
                let words: Vec<_> = words.map(String::from).collect();
                if words.is_empty() { Shape::Text(Holds::of(schema)) } else { Shape::Word(words) }
            }
            "array" => Shape::List(self.compile(&schema["items"])),
            "object" => Shape::Map(self.keys(schema)),
            _ => Shape::Any,
        }
    }

    fn keys(&mut self, schema: &'s Value) -> Keys {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let known = properties.map(|(key, property)| (key.clone(), self.compile(property))).collect();
        let others = schema.get("additionalProperties").filter(|others| **others != false);
        Keys { known, others: others.map(|others| self.compile(others)) }
    }

    /// The simplest shape that admits each of `choices`.
    fn either(&mut self, choices: Vec<Shape>) -> Shape {
        let (mut optional, mut words, mut rest) = (false, Vec::new(), Vec::new());
        for choice in choices {
            match choice {
                Shape::Null => optional = true,
                Shape::Word(more) => words.extend(more),
                other => rest.push(other),
            }
        }
        if !words.is_empty() {
            rest.insert(0, Shape::Word(words));
        }
        let shape = match rest.len() {
            0 if optional => return Shape::Null,
            0 => Shape::Any,
            1 => rest.remove(0),
            _ => Shape::Either(rest.into_iter().map(|choice| self.shapes.add(choice)).collect()),
        };
        if optional { Shape::Optional(self.shapes.add(shape)) } else { shape }
    }
}

/// The values of a keyword that holds none, one or a list of them.
fn items(keyword: &Value) -> &[Value] {
    match keyword {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}
