//! A config's text as a tree that keeps every byte.

use std::path::Path;

use jsonc_parser::cst::{CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use crate::Diagnostic;
use crate::document::{parse_options, syntax_error};

pub(super) fn parse(file: &Path, text: &str) -> Result<CstRootNode, Diagnostic> {
    CstRootNode::parse(text, &parse_options()).map_err(|error| syntax_error(file, text, &error))
}

pub(super) fn parse_object(file: &Path, text: &str) -> Result<CstRootNode, Diagnostic> {
    Some(parse(file, text)?)
        .filter(|tree| tree.object_value().is_some())
        .ok_or_else(|| Diagnostic::new(file, None, "expected an object, as in { agents: { … } }"))
}

/// The value of `key`. Where a key is repeated the last one counts, as it does in loading.
pub(super) fn value_of(object: &CstObject, key: &str) -> Option<CstNode> {
    object.properties().iter().rfind(|property| property.decoded_name().as_deref() == Some(key))?.value()
}

/// Puts `value` in the place of `node`, and returns the new node.
pub(super) fn replace(node: CstNode, value: CstInputValue) -> Option<CstNode> {
    match node {
        CstNode::Container(CstContainerNode::Object(object)) => object.replace_with(value),
        CstNode::Container(CstContainerNode::Array(array)) => array.replace_with(value),
        CstNode::Leaf(CstLeafNode::StringLit(text)) => text.replace_with(value),
        CstNode::Leaf(CstLeafNode::NumberLit(number)) => number.replace_with(value),
        CstNode::Leaf(CstLeafNode::BooleanLit(boolean)) => boolean.replace_with(value),
        CstNode::Leaf(CstLeafNode::NullKeyword(null)) => null.replace_with(value),
        _ => None,
    }
}

pub(super) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(boolean) => CstInputValue::Bool(*boolean),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, field)| (key.clone(), input(field))).collect())
        }
    }
}
