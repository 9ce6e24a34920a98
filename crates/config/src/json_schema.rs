//! The config's JSON Schema, found by asking the settings' own `Deserialize` what they expect.
//!
//! A key is thus declared once, and the schema cannot fall behind. Each question follows one path down and ends
//! with an error that carries the answer, so no valid value ever has to be made up.

use std::fmt::Display;
use std::iter;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Map, Value, json};

use crate::{channels, schema};

/// Describes the keys that Moltbot acts on. It forbids no other, since an unknown key is only a warning.
pub fn json_schema() -> Value {
    let mut properties = of::<schema::Root>()["properties"].take();
    properties["channels"] = json!({
        "description": "By chat app, or `defaults` for all of them.",
        "type": "object",
        "additionalProperties": channels::account_schema(),
    });
    properties["env"] =
        json!({"description": "Variables by name, directly or under `vars`.", "type": "object"});
    properties["$include"] = json!({
        "description": "Files to merge in. It may stand in any object.",
        "type": ["string", "array"],
        "items": {"type": "string"},
    });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "moltbot.json",
        "type": "object",
        "properties": properties,
    })
}

pub(crate) fn of<T: DeserializeOwned>() -> Value {
    describe::<T>(&[], &[])
}

/// `around` has the keys of each struct on the way, so that one which holds its own kind is described once.
fn describe<T: DeserializeOwned>(path: &[&'static str], around: &[&[&str]]) -> Value {
    let below = |key, around: &[&[&str]]| describe::<T>(&[path, &[key]].concat(), around);
    match T::deserialize(Probe(path)).err() {
        None | Some(Shape::Any) => json!({}),
        Some(Shape::Plain(kind)) => json!({"type": kind}),
        Some(Shape::OneOf(names)) => json!({"type": "string", "enum": names}),
        Some(Shape::List) => json!({"type": "array", "items": below(ANY_KEY, around)}),
        Some(Shape::Map) => json!({"type": "object", "additionalProperties": below(ANY_KEY, around)}),
        Some(Shape::Struct(keys)) if around.contains(&keys) => json!({"type": "object"}),
        Some(Shape::Struct(keys)) => {
            let around = [around, &[keys]].concat();
            let properties: Map<_, _> =
                keys.iter().map(|&key| (key.to_owned(), below(key, &around))).collect();
            // A model's name may stand for `{ primary: name }`.
            let kind = if keys.contains(&"primary") { json!(["object", "string"]) } else { json!("object") };
            json!({"type": kind, "properties": properties})
        }
    }
}

/// The step into a list or a map.
const ANY_KEY: &str = "name";

#[derive(Debug, thiserror::Error)]
#[error("the probe has found its answer")]
enum Shape {
    Any,
    Plain(&'static str),
    OneOf(&'static [&'static str]),
    List,
    Map,
    Struct(&'static [&'static str]),
}

impl de::Error for Shape {
    fn custom<T: Display>(_: T) -> Self {
        Self::Any
    }
}

/// The steps that are left.
struct Probe<'a>(&'a [&'static str]);

impl Probe<'_> {
    fn enter<'de, V: Visitor<'de>>(self, shape: Shape, visitor: V) -> Result<V::Value, Shape> {
        let Some((&key, rest)) = self.0.split_first() else { return Err(shape) };
        match shape {
            Shape::List => visitor.visit_seq(SeqDeserializer::new(iter::once(Probe(rest)))),
            _ => visitor.visit_map(MapDeserializer::new(iter::once((key, Probe(rest))))),
        }
    }
}

macro_rules! plain {
    ($($kind:literal: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
            Err(Shape::Plain($kind))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Shape;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(Shape::Any)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        self.enter(Shape::List, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        self.enter(Shape::Map, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        self.enter(Shape::Struct(keys), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape::OneOf(names))
    }

    plain! {
        "boolean": deserialize_bool;
        "integer": deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i32 deserialize_i64;
        "number": deserialize_f32 deserialize_f64;
        "string": deserialize_str deserialize_string;
    }

    serde::forward_to_deserialize_any! {
        i8 i16 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Shape> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
