//! Turns the tree into typed settings.
//!
//! Going through `serde_json::Value` would lose each value's place, and its errors quote the value that they
//! reject, which may be a key pasted into the wrong spot.

use std::cell::RefCell;
use std::fmt::Display;

use serde::de::value::StrDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, Expected, MapAccess, SeqAccess, Unexpected,
    Visitor,
};

use super::{Node, Table, Value};
use crate::Diagnostic;

/// A node that no setting read.
pub(crate) struct Unread<'tree> {
    pub node: &'tree Node,
    /// The keys that would have been read in its place.
    pub known: &'static [&'static str],
}

/// Returns the settings, and the nodes that none of them read.
pub(crate) fn deserialize<T: DeserializeOwned>(node: &Node) -> Result<(T, Vec<Unread<'_>>), Diagnostic> {
    let unread = RefCell::default();
    match T::deserialize(Cursor { node, known: &[], unread: &unread }) {
        Ok(settings) => Ok((settings, unread.into_inner())),
        Err(Mismatch::Placed(diagnostic)) => Err(diagnostic),
        Err(Mismatch::Unplaced(message)) => Err(node.place.says(message)),
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a, 'tree> {
    node: &'tree Node,
    /// The keys of the struct that it is in.
    known: &'static [&'static str],
    unread: &'a RefCell<Vec<Unread<'tree>>>,
}

impl<'tree> Cursor<'_, 'tree> {
    fn visit_table<'de, V: Visitor<'de>>(
        self,
        table: &'tree Table,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_map(Entries { cursor: self, rest: table.iter(), value: self.node })
    }

    /// A variable can only be spliced into text, so `"${PORT}"` may stand for a whole number. So may `60.0`.
    fn number<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match &self.node.value {
            Value::Text(text) if let Ok(number) = text.trim().parse() => visitor.visit_u64(number),
            Value::Number(number)
                if let Some(Ok(whole)) = number.to_string().strip_suffix(".0").map(str::parse) =>
            {
                visitor.visit_u64(whole)
            }
            _ => self.deserialize_any(visitor),
        }
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            self.number(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cursor<'_, '_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match &self.node.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(value), _) => visitor.visit_u64(value),
                (_, Some(value)) => visitor.visit_i64(value),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::Text(text) => visitor.visit_str(text),
            Value::Unset(name) => Err(de::Error::custom(format!("the variable {name} is not set"))),
            Value::List(list) => visitor.visit_seq(Items { cursor: self, rest: list.iter() }),
            Value::Table(table) => self.visit_table(table, visitor),
        }
    }

    /// `null` has been removed wherever it means "not set", so what is left must be a value.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    /// Left to itself, serde would fill a struct from a list, by position.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match &self.node.value {
            Value::Table(table) => Self { known, ..self }.visit_table(table, visitor),
            _ => Err(de::Error::custom("expected an object, as in { key: value }")),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match &self.node.value {
            Value::Text(text) => visitor.visit_enum(StrDeserializer::new(text)),
            Value::Unset(_) => self.deserialize_any(visitor),
            _ => Err(de::Error::unknown_variant("", names)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        self.unread.borrow_mut().push(Unread { node: self.node, known: self.known });
        visitor.visit_unit()
    }

    numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map
        identifier
    }
}

struct Items<'a, 'tree> {
    cursor: Cursor<'a, 'tree>,
    rest: std::slice::Iter<'tree, Node>,
}

impl<'de> SeqAccess<'de> for Items<'_, '_> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some(node) = self.rest.next() else { return Ok(None) };
        seed.deserialize(Cursor { node, ..self.cursor }).map(Some).map_err(|error| error.at(node))
    }
}

struct Entries<'a, 'tree> {
    cursor: Cursor<'a, 'tree>,
    rest: indexmap::map::Iter<'tree, String, Node>,
    /// The value of the key that was read last.
    value: &'tree Node,
}

impl<'de> MapAccess<'de> for Entries<'_, '_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Mismatch> {
        let Some((key, node)) = self.rest.next() else { return Ok(None) };
        self.value = node;
        seed.deserialize(StrDeserializer::<Mismatch>::new(key)).map(Some).map_err(|error| error.at(node))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        seed.deserialize(Cursor { node: self.value, ..self.cursor }).map_err(|error| error.at(self.value))
    }
}

/// A value that does not fit its setting. The innermost list or table that sees the error gives it a place.
#[derive(Debug, thiserror::Error)]
enum Mismatch {
    #[error("{0}")]
    Unplaced(String),
    #[error(transparent)]
    Placed(Diagnostic),
}

impl Mismatch {
    fn at(self, node: &Node) -> Self {
        match self {
            Self::Unplaced(message) => Self::Placed(node.place.says(message)),
            placed @ Self::Placed(_) => placed,
        }
    }
}

impl de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Self {
        Self::Unplaced(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "true or false",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) => "a number",
            Unexpected::Float(_) => "a fraction",
            Unexpected::Str(_) => "text",
            Unexpected::Seq => "a list",
            Unexpected::Map => "an object",
            Unexpected::Unit => "null",
            _ => "something else",
        };
        Self::custom(format!("expected {}, found {found}", in_plain_words(expected)))
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {}", in_plain_words(expected)))
    }

    fn unknown_variant(_: &str, names: &[&str]) -> Self {
        Self::custom(format!("expected one of: {}", names.join(", ")))
    }

    fn unknown_field(_: &str, names: &[&str]) -> Self {
        Self::custom(format!("unknown key; the keys here are: {}", names.join(", ")))
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("needs the key `{name}`"))
    }
}

/// serde describes its own types in Rust's terms.
fn in_plain_words(expected: &dyn Expected) -> String {
    match expected.to_string().as_str() {
        "u16" => "a whole number from 0 to 65535",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "a nonzero u32" | "a nonzero u64" | "a nonzero usize" => "a whole number, 1 or more",
        "f64" => "a number",
        "a boolean" => "true or false",
        "a string" => "text in quotes",
        "a sequence" => "a list",
        "a map" => "an object",
        other => other,
    }
    .to_owned()
}
