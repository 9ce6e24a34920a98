//! Loose JSON, in which a missing or mistyped part is an empty one.

use serde_json::{Map, Value};

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Text, or a number as text, since ids are written both ways.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// What a database column holds as JSON text.
pub fn embedded(column: &Value) -> Value {
    column.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Sets a value, making objects of whatever is on the way to it.
pub fn set<K: AsRef<str>>(root: &mut Value, keys: &[K], value: Value) {
    let place = keys.iter().fold(root, |parent, key| {
        if !parent.is_object() {
            *parent = Value::Object(Map::new());
        }
        &mut parent[key.as_ref()]
    });
    *place = value;
}

/// Takes `key` out of the object at the JSON pointer `parent`.
pub fn remove(root: &mut Value, parent: &str, key: &str) -> Option<Value> {
    root.pointer_mut(parent)?.as_object_mut()?.shift_remove(key)
}

/// The merge patch that makes `after` of `before`.
pub fn changes(before: &Value, after: &Value) -> Map<String, Value> {
    let removed = fields(before).filter(|(key, _)| after.get(key.as_str()).is_none());
    let changed = fields(after).filter(|(key, value)| before[key.as_str()] != **value).map(|(key, value)| {
        let old = &before[key.as_str()];
        let change =
            if old.is_object() && value.is_object() { changes(old, value).into() } else { value.clone() };
        (key.clone(), change)
    });
    removed.map(|(key, _)| (key.clone(), Value::Null)).chain(changed).collect()
}
