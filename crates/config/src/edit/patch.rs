//! Merge patches, applied so as to touch as little of the text as possible.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use serde_json::{Map, Value};

use super::syntax::{input, replace, value_of};

pub(super) fn apply(object: &CstObject, changes: &Map<String, Value>) {
    for (key, change) in changes {
        match (change, value_of(object, key)) {
            (Value::Null, _) => remove_keys(object, |name| name == key),
            (Value::Object(changes), present) => {
                let empty = || CstInputValue::Object(Vec::new());
                let below = match present {
                    Some(node) if node.as_object().is_some() => Some(node),
                    Some(node) => replace(node, empty()),
                    None => object.append(key, empty()).value(),
                };
                if let Some(below) = below.and_then(|node| node.as_object()) {
                    apply(&below, changes);
                }
            }
            (value, _) => set(object, key, value),
        }
    }
}

fn set(object: &CstObject, key: &str, value: &Value) {
    match value_of(object, key) {
        Some(node) => assign(node, value),
        None => drop(object.append(key, input(value))),
    }
}

fn remove_keys(object: &CstObject, unwanted: impl Fn(&str) -> bool) {
    for property in object.properties() {
        if property.decoded_name().is_some_and(|name| unwanted(&name)) {
            property.remove();
        }
    }
}

/// Makes `node` say `value`, keeping those of its parts that already do.
fn assign(node: CstNode, value: &Value) {
    if let (Some(array), Value::Array(items)) = (node.as_array(), value) {
        assign_items(&array, items);
    } else if let (Some(object), Value::Object(fields)) = (node.as_object(), value) {
        remove_keys(&object, |name| !fields.contains_key(name));
        fields.iter().for_each(|(key, field)| set(&object, key, field));
    } else if node.to_serde_value().as_ref() != Some(value) {
        replace(node, input(value));
    }
}

fn assign_items(array: &CstArray, items: &[Value]) {
    let mut wanted = items.iter().peekable();
    for element in array.elements() {
        let present = element.to_serde_value().unwrap_or_default();
        let is_same =
            |item: &&Value| **item == present || item.get("id").is_some_and(|id| *id == present["id"]);
        match wanted.next_if(is_same) {
            Some(item) => assign(element, item),
            None => element.remove(),
        }
    }
    wanted.for_each(|item| drop(array.append(input(item))));
}

/// A key that `merged` does not have as the patch asked. An include can keep a key alive, or add to a list.
pub(super) fn first_unmet(merged: &Value, changes: &Map<String, Value>) -> Option<String> {
    changes.iter().find_map(|(key, change)| match (change, merged.get(key)?) {
        (Value::Null, _) => Some(key.clone()),
        (Value::Array(asked), Value::Array(found)) if asked.len() != found.len() => Some(key.clone()),
        (Value::Object(changes), below) => first_unmet(below, changes).map(|rest| format!("{key}.{rest}")),
        _ => None,
    })
}
