//! What no schema can tell: whether a surface's components make a tree that a browser can draw.

use std::collections::{BTreeSet, HashMap};

use moltbot_protocol::CanvasSurface;
use serde_json::Value;

use super::schema::{Kind, parts};

const MAX_DEPTH: usize = 40;
/// A component counts each time that it is used.
const MAX_DRAWN: usize = 5000;
/// The keys under which either version names other components.
const LINKS: [&str; 8] = [
    "child",
    "children",
    "componentId",
    "content",
    "contentChild",
    "entryPointChild",
    "explicitList",
    "trigger",
];

/// Says what the surface still lacks, if anything. That is no error, since a later push may bring it.
pub fn check(surface: &CanvasSurface) -> Result<Option<String>, String> {
    let components = components(surface);
    let root = bodies(surface).find_map(|(kind, body)| match kind {
        Kind::Create => Some("root"),
        Kind::Begin => body["root"].as_str(),
        _ => None,
    });
    let Some(root) = root else { return Ok(Some("it shows once beginRendering is sent".into())) };
    let mut walk = Walk { components, above: Vec::new(), missing: BTreeSet::new(), drawn: 0 };
    walk.visit(root)?;
    Ok((!walk.missing.is_empty())
        .then(|| format!("no component has the id {:?}", Vec::from_iter(walk.missing))))
}

/// By id.
pub fn components(surface: &CanvasSurface) -> HashMap<&str, &Value> {
    let listed = bodies(surface).filter_map(|(_, body)| body["components"].as_array()).flatten();
    listed.filter_map(|component| Some((component["id"].as_str()?, component))).collect()
}

pub fn bodies(surface: &CanvasSurface) -> impl Iterator<Item = (Kind, &Value)> {
    surface.steps.iter().filter_map(|step| parts(&step.message))
}

struct Walk<'a> {
    components: HashMap<&'a str, &'a Value>,
    above: Vec<&'a str>,
    missing: BTreeSet<&'a str>,
    drawn: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, id: &'a str) -> Result<(), String> {
        self.drawn += 1;
        if self.above.contains(&id) {
            return Err(format!("the component {id:?} contains itself: {} > {id}", self.above.join(" > ")));
        } else if self.above.len() >= MAX_DEPTH || self.drawn > MAX_DRAWN {
            return Err(format!("a surface has at most {MAX_DRAWN} components, in {MAX_DEPTH} levels"));
        }
        let Some(component) = self.components.get(id).copied() else {
            self.missing.insert(id);
            return Ok(());
        };
        self.above.push(id);
        self.follow_links(component, false)?;
        self.above.pop();
        Ok(())
    }

    fn follow_links(&mut self, value: &'a Value, is_link: bool) -> Result<(), String> {
        match value {
            Value::String(id) if is_link => self.visit(id),
            Value::Array(items) => items.iter().try_for_each(|item| self.follow_links(item, is_link)),
            // An action's context has keys of the model's choosing.
            Value::Object(fields) => (fields.iter().filter(|(key, _)| *key != "action"))
                .try_for_each(|(key, field)| self.follow_links(field, LINKS.contains(&key.as_str()))),
            _ => Ok(()),
        }
    }
}
