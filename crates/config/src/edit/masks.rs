//! Putting masks over a config's secrets, and the secrets back under masks that are returned.

use std::collections::{HashMap, VecDeque};

use jsonc_parser::cst::{CstComment, CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

use super::comments::masked as masked_comment;
use super::secrets::Secrets;
use super::syntax::{replace, value_of};

/// What is shown in place of a secret. OpenClaw's clients know this word.
pub const MASK: &str = "__OPENCLAW_REDACTED__";

pub(super) fn hide(tree: &CstRootNode, secrets: &Secrets) {
    for Leaf { keys, node, .. } in leaves(tree) {
        if node.to_serde_value().is_some_and(|value| secrets.covers(&keys, &value)) {
            replace(node, MASK.into());
        }
    }
    for comment in comments(tree) {
        comment.set_raw_value(masked_comment(&comment.raw_value(), secrets));
    }
}

pub(super) fn hide_in_value(value: &mut Value, secrets: &Secrets) {
    fn visit(keys: &mut Vec<String>, value: &mut Value, secrets: &Secrets) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(keys, item, secrets)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    keys.push(key.clone());
                    visit(keys, field, secrets);
                    keys.pop();
                }
            }
            plain if secrets.covers(keys, plain) => *plain = MASK.into(),
            _ => {}
        }
    }
    visit(&mut Vec::new(), value, secrets);
}

/// A mask that stands for nothing, so that saving it would lose a secret.
pub(super) enum Orphan {
    Key(String),
    Comment,
}

/// Replaces each mask in `tree` by what `present` has at its place.
pub(super) fn restore(
    tree: &CstRootNode,
    present: Option<&CstRootNode>,
    secrets: &Secrets,
) -> Result<(), Orphan> {
    let originals: HashMap<_, _> =
        present.into_iter().flat_map(leaves).map(|leaf| (leaf.route, leaf.node)).collect();
    for Leaf { keys, route, node } in leaves(tree) {
        let text = node.as_string_lit().and_then(|text| text.decoded_value().ok()).unwrap_or_default();
        if !text.contains(MASK) {
            continue;
        }
        let original =
            originals.get(&route).filter(|_| text == MASK).ok_or_else(|| Orphan::Key(keys.join(".")))?;
        match node.as_string_lit().filter(|_| original.as_number_lit().is_none()) {
            Some(literal) => literal.set_raw_value(original.to_string()),
            None => drop(replace(node, CstInputValue::Number(original.to_string()))),
        }
    }

    let mut originals: HashMap<_, VecDeque<_>> = HashMap::new();
    for original in present.into_iter().flat_map(comments).map(|comment| comment.raw_value()) {
        originals.entry(masked_comment(&original, secrets)).or_default().push_back(original);
    }
    for comment in comments(tree) {
        if let Some(original) = originals.get_mut(&comment.raw_value()).and_then(VecDeque::pop_front) {
            comment.set_raw_value(original);
        } else if comment.raw_value().contains(MASK) {
            return Err(Orphan::Comment);
        }
    }
    Ok(())
}

/// A value that is neither an object nor a list.
struct Leaf {
    keys: Vec<String>,
    /// The keys with the positions in lists. An entry that has an `id` goes by that, so it can be moved.
    route: Vec<String>,
    node: CstNode,
}

fn leaves(tree: &CstRootNode) -> Vec<Leaf> {
    let root = tree.value().map(|node| Leaf { keys: Vec::new(), route: Vec::new(), node });
    let (mut open, mut found) = (VecDeque::from_iter(root), Vec::new());
    while let Some(place) = open.pop_front() {
        let below = |key: Option<String>, step: String, node| Leaf {
            keys: place.keys.iter().cloned().chain(key).collect(),
            route: place.route.iter().cloned().chain([step]).collect(),
            node,
        };
        if let Some(object) = place.node.as_object() {
            open.extend(object.properties().iter().filter_map(|property| {
                let key = property.decoded_name()?;
                Some(below(Some(key.clone()), key, property.value()?))
            }));
        } else if let Some(array) = place.node.as_array() {
            open.extend(array.elements().into_iter().enumerate().map(|(index, item)| {
                let id = item.as_object().and_then(|entry| value_of(&entry, "id")?.to_serde_value());
                below(None, id.map_or_else(|| format!("[{index}]"), |id| format!("[id {id}]")), item)
            }));
        } else {
            found.push(place);
        }
    }
    found
}

/// In the order of the text.
fn comments(tree: &CstRootNode) -> Vec<CstComment> {
    fn within(node: CstNode) -> Vec<CstComment> {
        node.as_comment().into_iter().chain(node.children().into_iter().flat_map(within)).collect()
    }
    tree.children().into_iter().flat_map(within).collect()
}
