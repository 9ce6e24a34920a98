//! The config as a tree in which every value remembers where it was written.

mod deserialize;
mod place;
mod read;

use std::iter;
use std::rc::Rc;

pub(crate) use deserialize::{Unread, deserialize};
use indexmap::IndexMap;
pub(crate) use place::Place;
pub(crate) use read::{EMPTY_FILE, empty, parse_options, read, syntax_error};

use crate::Diagnostic;

#[derive(Clone)]
pub(crate) struct Node {
    pub place: Rc<Place>,
    pub value: Value,
}

#[derive(Clone)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(String),
    /// Text that needs this unset variable. It is an error only if some setting reads it.
    Unset(String),
    List(Vec<Node>),
    Table(Table),
}

pub(crate) type Table = IndexMap<String, Node>;

impl Node {
    pub fn table_mut(&mut self) -> Option<&mut Table> {
        match &mut self.value {
            Value::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Table(table) => table.get(key),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.table_mut()?.get_mut(key)
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.table_mut()?.shift_remove(key)
    }

    /// Lays `later` over this node: tables merge key by key, lists join, and anything else is replaced.
    pub fn merge(&mut self, later: Node) -> Result<(), Diagnostic> {
        match (&mut self.value, later.value) {
            (Value::Table(table), Value::Table(additions)) => {
                for (key, node) in additions {
                    merge_into(table, key, node)?;
                }
            }
            (Value::List(list), Value::List(additions)) => list.extend(additions),
            (earlier, value) => {
                let both_plain = earlier.is_plain() && value.is_plain();
                if !both_plain && self.holds_policy() {
                    return Err(later
                        .place
                        .says(format!("would discard the policy at {}", self.place.line())));
                }
                *self = Node { place: later.place, value };
            }
        }
        Ok(())
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null | Value::Unset(_) => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Number(number) => number.clone().into(),
            Value::Text(text) => text.as_str().into(),
            Value::List(list) => list.iter().map(Node::to_json).collect(),
            Value::Table(table) => table.iter().map(|(key, node)| (key.as_str(), node.to_json())).collect(),
        }
    }

    /// Whether losing this node would lose a part of some policy.
    pub fn holds_policy(&self) -> bool {
        self.place.in_policy() || self.children().any(Node::holds_policy)
    }

    pub fn children(&self) -> Box<dyn Iterator<Item = &Node> + '_> {
        match &self.value {
            Value::List(list) => Box::new(list.iter()),
            Value::Table(table) => Box::new(table.values()),
            _ => Box::new(iter::empty()),
        }
    }

    /// Visits every node below this one, parents first, and removes those for which `keep` says no.
    pub fn retain(&mut self, keep: &mut impl FnMut(&mut Node) -> bool) {
        let mut visit = |node: &mut Node| {
            let kept = keep(node);
            if kept {
                node.retain(keep);
            }
            kept
        };
        match &mut self.value {
            Value::List(list) => list.retain_mut(visit),
            Value::Table(table) => table.retain(|_, node| visit(node)),
            _ => {}
        }
    }
}

impl Value {
    fn is_plain(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Table(_))
    }
}

/// Sets `key`, merging with what is there.
pub(crate) fn merge_into(table: &mut Table, key: String, node: Node) -> Result<(), Diagnostic> {
    match table.get_mut(&key) {
        Some(earlier) => earlier.merge(node)?,
        None => drop(table.insert(key, node)),
    }
    Ok(())
}
