//! Rewrites the other ways to say a thing into the one that `schema` reads. Nodes keep their places, so
//! messages still name a key as its owner wrote it.

use std::mem;

use crate::Diagnostic;
use crate::document::{Node, Table, Value, merge_into};

pub(crate) fn normalize(root: &mut Node) -> Result<(), Diagnostic> {
    root.retain(&mut |node| node.place.in_policy() || !says_nothing(node));
    root.retain(&mut expand_shorthand);
    root.retain(&mut nest_match);
    move_old_defaults(root)?;
    root.get_mut("agents").map_or(Ok(()), move_entries)
}

/// A `null`, or a key such as `_comment`, which is how strict JSON is annotated.
fn says_nothing(node: &Node) -> bool {
    let is_remark = node.place.keys().last().is_some_and(|key| key.starts_with("_comment"));
    is_remark || matches!(node.value, Value::Null)
}

fn expand_shorthand(node: &mut Node) -> bool {
    let place = node.place.clone();
    match place.keys()[..] {
        ["agent", "model"] | ["agents", "defaults", "model"] | ["agents", "list" | "entries", _, "model"]
            if matches!(node.value, Value::Text(_)) =>
        {
            let primary =
                Node { place: place.key_below("primary"), value: mem::replace(&mut node.value, Value::Null) };
            node.value = Value::Table(Table::from([("primary".to_owned(), primary)]));
        }
        _ if place.is_credential()
            && text(node, "source") == Some("env")
            && let Some(name) = text(node, "id") =>
        {
            node.value = Value::Text(format!("${{{name}}}"));
        }
        _ => {}
    }
    true
}

/// Some configs have a binding's `channel` and the like beside its `agentId`.
fn nest_match(node: &mut Node) -> bool {
    if matches!(node.place.keys()[..], ["bindings", _]) && node.get("match").is_none() {
        let keys = ["channel", "accountId", "peer", "guildId", "teamId"].into_iter();
        let pattern = keys.filter_map(|key| Some((key.to_owned(), node.remove(key)?))).collect();
        let pattern = Node { place: node.place.key_below("match"), value: Value::Table(pattern) };
        if let Some(table) = node.table_mut() {
            table.insert("match".to_owned(), pattern);
        }
    }
    true
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    match &node.get(key)?.value {
        Value::Text(text) => Some(text),
        _ => None,
    }
}

/// `agent` is the older name of `agents.defaults`, which wins where both speak.
fn move_old_defaults(root: &mut Node) -> Result<(), Diagnostic> {
    let Some(defaults) = root.remove("agent") else { return Ok(()) };
    let place = defaults.place.clone();
    let mut agents = Node { place, value: Value::Table(Table::from([("defaults".to_owned(), defaults)])) };
    if let Some(newer) = root.remove("agents") {
        agents.merge(newer)?;
    }
    root.table_mut().map_or(Ok(()), |table| merge_into(table, "agents".to_owned(), agents))
}

/// `agents.entries.<id>` is the newer form of `agents.list[]`.
fn move_entries(agents: &mut Node) -> Result<(), Diagnostic> {
    let Some(Node { place, value }) = agents.remove("entries") else { return Ok(()) };
    let Value::Table(entries) = value else {
        return Err(place.says("expected an object with a key for each agent"));
    };
    let list = entries.into_iter().map(|(id, mut entry)| {
        let id = Node { place: entry.place.clone(), value: Value::Text(id) };
        if let Some(table) = entry.table_mut() {
            table.insert("id".to_owned(), id);
        }
        entry
    });
    let list = Node { place, value: Value::List(list.collect()) };
    agents.table_mut().map_or(Ok(()), |table| merge_into(table, "list".to_owned(), list))
}
