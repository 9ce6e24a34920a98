//! A key as it is written on the command line.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

const MAX_STEPS: usize = 64;
const HOW_TO_WRITE: &str =
    "write a key as gateway.port, agents.list[0].id or agents.defaults.models[\"openai/gpt-5.2\"].alias";

/// The names that lead to a value. A number is a position wherever it meets a list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    written: String,
    steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Step(pub String);

impl Step {
    pub fn position(&self) -> Option<usize> {
        self.0.parse().ok()
    }
}

impl Key {
    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(super) fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.steps.iter().try_fold(root, |value, step| match value {
            Value::Array(items) => items.get(step.position()?),
            _ => value.get(&step.0),
        })
    }

    /// For the value after each number of steps, from none on, the type that the schema gives it.
    pub(super) fn types(&self) -> Vec<Value> {
        let root = crate::json_schema();
        let (mut schema, mut types) = (&root, vec![root["type"].clone()]);
        for Step(name) in &self.steps {
            let named = schema["properties"].get(name).or(schema.get("items"));
            schema = named.unwrap_or(&schema["additionalProperties"]);
            types.push(schema["type"].clone());
        }
        types
    }
}

impl FromStr for Key {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let (mut steps, mut rest) = (Vec::new(), written.trim());
        loop {
            let (name, after) = first_step(rest).filter(|(name, _)| !name.is_empty()).ok_or(HOW_TO_WRITE)?;
            steps.push(Step(name.to_owned()));
            rest = match after.strip_prefix('.') {
                _ if steps.len() > MAX_STEPS => return Err("this key goes too deep"),
                Some(rest) => rest,
                None if after.starts_with('[') => after,
                None if after.is_empty() => return Ok(Self { written: written.trim().to_owned(), steps }),
                None => return Err(HOW_TO_WRITE),
            };
        }
    }
}

fn first_step(text: &str) -> Option<(&str, &str)> {
    let bracketed = [("[\"", "\"]"), ("['", "']"), ("[", "]")];
    match bracketed.into_iter().find_map(|(open, close)| Some((text.strip_prefix(open)?, close))) {
        Some((inside, close)) => inside.split_once(close),
        None => Some(text.split_at(text.find(['.', '[']).unwrap_or(text.len()))),
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
