//! Rules of access that cannot be understood.
//!
//! Skipping one could allow what it was meant to forbid, and refusing to start would leave a service in a loop of
//! crashes with nobody watching. So the config loads, with the strictest rule in that one's place.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use crate::document::{self, Node, Place, Value};
use crate::{Diagnostic, Paths, agent, schema, suggestions, tool_lists, unread};

/// Each one that is taken out costs another pass over the config.
const MAX_RULES: usize = 50;

pub(crate) struct Understood {
    pub settings: schema::Root,
    pub inactive_keys: Vec<String>,
    pub unclear_rules: Vec<Diagnostic>,
}

/// What is wrong with a rule, and where that rule is.
pub(crate) struct Unclear {
    pub problem: Diagnostic,
    pub place: Rc<Place>,
}

pub(crate) fn understand(
    written: &Node,
    paths: &Paths,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Understood, Diagnostic> {
    let (mut root, mut unclear) = (written.clone(), Vec::new());
    while let Err(problem) = check(&root, paths) {
        let rule = find(&root, &problem).filter(|node| is_rule(node) && unclear.len() < MAX_RULES);
        let Some(place) = rule.map(|node| node.place.clone()) else { return Err(problem) };
        root.retain(&mut |node| !Rc::ptr_eq(&node.place, &place));
        unclear.push(Unclear { problem, place });
    }
    let (_, skipped) = document::deserialize::<schema::Root>(&root)?;
    let inactive_keys = unread::report(&skipped, paths.config_file(), warnings, &mut unclear);

    for Unclear { problem, place } in unclear.iter().take(MAX_RULES) {
        let message = format!("{}. Until this is mended, {}", problem.message, stand_in(&place.keys()).0);
        warnings.push(Diagnostic { message, ..problem.clone() });
    }
    for Unclear { place, .. } in &unclear {
        root.merge(node_of(stand_in(&place.keys()).1, place))?;
    }
    let unclear_rules = unclear.into_iter().map(|rule| rule.problem).collect();
    Ok(Understood { settings: document::deserialize(&root)?.0, inactive_keys, unclear_rules })
}

fn check(root: &Node, paths: &Paths) -> Result<(), Diagnostic> {
    let (settings, _) = document::deserialize::<schema::Root>(root)?;
    let own = settings.agents.list.iter().map(|entry| &entry.policy);
    [&settings.policy].into_iter().chain(own).try_for_each(|rules| agent::check_rules(rules, paths, root))
}

fn find<'a>(node: &'a Node, problem: &Diagnostic) -> Option<&'a Node> {
    let is_it = |child: &Node| child.place.says(problem.message.as_str()) == *problem;
    node.children().find_map(|child| if is_it(child) { Some(child) } else { find(child, problem) })
}

/// An unset variable is a fault of the surroundings, and may yet be mended by a `.env` file.
fn is_rule(node: &Node) -> bool {
    let is_in_rule = match node.place.keys()[..] {
        ["session", "sendPolicy", ..] => true,
        ["tools", key, ..] => tool_lists::KEYS.contains(&key),
        ["agent", "tools", ..]
        | ["agents", "defaults", "tools", ..]
        | ["agents", "list" | "entries", _, "tools", ..] => true,
        _ => node.place.in_policy(),
    };
    is_in_rule && !matches!(node.value, Value::Unset(_))
}

/// What is closed for a rule at `keys`, in words and as config.
fn stand_in(keys: &[&str]) -> (&'static str, Json) {
    match *keys {
        ["gateway", "nodes", ..] => {
            ("no node is sent any command", json!({"gateway": {"nodes": {"denyCommands": ["*"]}}}))
        }
        ["session", key, ..] if suggestions::nearest(key, ["sendPolicy"]).is_some() => (
            "nothing is sent to any chat",
            json!({"session": {"sendPolicy": {"rules": [{"action": "deny"}]}}}),
        ),
        ["mcp", "servers", name, _, ..] => {
            ("this server is off", json!({"mcp": {"servers": {name: {"enabled": false}}}}))
        }
        ["policy", "messages", "deny", ..] | ["agents", _, _, "policy", "messages", "deny", ..] => {
            ("the message tool sends nothing", json!({"policy": {"messages": {"deny": ["*"]}}}))
        }
        ["plugins", ..] => ("all plugins are off", json!({"plugins": {"enabled": false}})),
        _ => {
            let all = json!({"deny": ["*"]});
            let policy = json!({
                "fs": {"deny": ["/"]},
                "net": all,
                "nodes": {"deny": [{"node": "*", "commands": ["*"]}]},
                "lend": all,
                "messages": all,
            });
            ("agents can talk, but have no tools, files or network", json!({"tools": all, "policy": policy}))
        }
    }
}

fn node_of(json: Json, place: &Rc<Place>) -> Node {
    let value = match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(value),
        Json::Number(number) => Value::Number(number),
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::List(items.into_iter().map(|item| node_of(item, place)).collect()),
        Json::Object(fields) => {
            Value::Table(fields.into_iter().map(|(key, field)| (key, node_of(field, place))).collect())
        }
    };
    Node { place: place.clone(), value }
}
