//! Checking A2UI messages against the official schemas, with errors that a model can repair from.

use std::error::Error;
use std::sync::OnceLock;

use boon::{Compiler, ErrorKind, InstanceToken, SchemaIndex, Schemas, ValidationError};
use serde_json::{Value, json};

use crate::pages::Pages;

const MAX_MESSAGES: usize = 200;
const MAX_PUSH_BYTES: usize = 1 << 20;
/// The schema checks a call's arguments twice, so the work doubles with each level of calls.
const MAX_NESTING: usize = 20;
const MAX_PROBLEMS: usize = 12;

const BASE: &str = "https://a2ui.org/specification";

/// What a message does to its surface.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Create,
    /// Names the root, in v0.8.
    Begin,
    Components,
    Data,
    Delete,
}

impl Kind {
    pub const NAMED: [(&str, Self); 7] = [
        ("createSurface", Self::Create),
        ("updateComponents", Self::Components),
        ("updateDataModel", Self::Data),
        ("deleteSurface", Self::Delete),
        ("beginRendering", Self::Begin),
        ("surfaceUpdate", Self::Components),
        ("dataModelUpdate", Self::Data),
    ];
}

/// A message's kind and body, unless it has none or several.
pub fn parts(message: &Value) -> Option<(Kind, &Value)> {
    let mut found = Kind::NAMED.iter().filter_map(|(name, kind)| Some((*kind, message.get(name)?)));
    found.next().filter(|_| found.next().is_none())
}

/// The error has a line for each problem.
pub fn check(pages: &Pages, messages: &[Value]) -> Result<(), String> {
    static CHECKER: OnceLock<Result<Checker, String>> = OnceLock::new();

    let bytes: usize = messages.iter().map(|message| message.to_string().len()).sum();
    if !(1..=MAX_MESSAGES).contains(&messages.len()) || bytes > MAX_PUSH_BYTES {
        return Err(format!(
            "a push has 1 to {MAX_MESSAGES} messages, of {} MiB in all",
            MAX_PUSH_BYTES >> 20
        ));
    }
    let compile = || Checker::new(pages).map_err(|error| format!("the A2UI schemas are unusable: {error:#}"));
    let checker = CHECKER.get_or_init(compile).as_ref()?;
    let problems = messages.iter().enumerate().flat_map(|(index, message)| {
        checker.problems(message).into_iter().map(move |problem| format!("messages[{index}]{problem}"))
    });
    let problems: Vec<_> = problems.take(MAX_PROBLEMS).map(|line| format!("{line:.900}")).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}

struct Checker {
    schemas: Schemas,
    v0_8: SchemaIndex,
    /// By the key of the message's body.
    v0_9: Vec<(&'static str, SchemaIndex)>,
}

impl Checker {
    fn new(pages: &Pages) -> Result<Self, Box<dyn Error>> {
        let official = |name: &str| -> Result<Value, Box<dyn Error>> {
            Ok(serde_json::from_slice(pages.file(&format!("a2ui/{name}.json")).ok_or("one is missing")?)?)
        };
        let mut catalog = official("basic")?;
        catalog["functions"]["capitalize"] = official("minimal")?["functions"]["capitalize"].take();
        catalog["$defs"]["anyComponent"] = choice(&catalog, "components", "component");
        catalog["$defs"]["anyFunction"] = choice(&catalog, "functions", "call");
        // The other schemas refer to whichever catalog is in use by this name.
        catalog["$id"] = format!("{BASE}/v0_9/catalog.json").into();

        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        for (name, schema) in [
            ("v0_8/messages", official("v0_8")?),
            ("v0_9/server_to_client", official("v0_9")?),
            ("v0_9/common_types", official("types")?),
            ("v0_9/catalog", catalog),
        ] {
            compiler.add_resource(&format!("{BASE}/{name}.json"), schema)?;
        }
        let v0_8 = compiler.compile(&format!("{BASE}/v0_8/messages.json"), &mut schemas)?;
        let mut v0_9 = Vec::new();
        for (key, name) in [
            ("createSurface", "CreateSurface"),
            ("updateComponents", "UpdateComponents"),
            ("updateDataModel", "UpdateDataModel"),
            ("deleteSurface", "DeleteSurface"),
        ] {
            let url = format!("{BASE}/v0_9/server_to_client.json#/$defs/{name}Message");
            v0_9.push((key, compiler.compile(&url, &mut schemas)?));
        }
        Ok(Self { schemas, v0_8, v0_9 })
    }

    fn problems(&self, message: &Value) -> Vec<String> {
        let Some((kind, body)) = parts(message) else {
            let keys: Vec<_> = self.v0_9.iter().map(|(key, _)| *key).collect();
            return vec![format!(": must be an object with exactly one of {}", keys.join(", "))];
        };
        if nesting(message) > MAX_NESTING {
            return vec![format!(": is nested more than {MAX_NESTING} deep")];
        }
        // Both versions have deleteSurface.
        let may_be_v0_9 = kind != Kind::Delete || message.get("version").is_some();
        let v0_9 = self.v0_9.iter().find(|(key, _)| may_be_v0_9 && message.get(key).is_some());
        if let Err(error) = self.schemas.validate(message, v0_9.map_or(self.v0_8, |(_, schema)| *schema)) {
            return causes(&error)
                .iter()
                .map(|cause| format!("{}: {}", place(message, cause), wording(cause)))
                .collect();
        }
        // The v0.8 schema says this in words only.
        let listed = body["components"].as_array().into_iter().flatten();
        listed
            .filter(|component| component["component"].as_object().is_some_and(|types| types.len() != 1))
            .map(|component| format!(": the component {} must have exactly one type", component["id"]))
            .collect()
    }
}

/// Accepts what the catalog's own `oneOf` does, but tries only the entry of `section` that the value's `key` names.
/// So an error is about the component that was meant, and not about all eighteen.
fn choice(catalog: &Value, section: &str, key: &str) -> Value {
    let names: Vec<_> = catalog[section].as_object().into_iter().flat_map(|all| all.keys()).collect();
    let cases = names.iter().map(|name| {
        json!({
            "if": { "required": [key], "properties": { key: { "const": name } } },
            "then": { "$ref": format!("#/{section}/{name}") },
        })
    });
    let cases: Vec<_> = cases.collect();
    json!({ "type": "object", "required": [key], "properties": { key: { "enum": names } }, "allOf": cases })
}

/// The errors that are worth telling.
fn causes<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> Vec<&'e ValidationError<'s, 'v>> {
    if error.causes.is_empty() {
        return vec![error];
    }
    let mut below: Vec<_> = error.causes.iter().flat_map(causes).collect();
    if matches!(error.kind, ErrorKind::OneOf(_) | ErrorKind::AnyOf) {
        // An alternative that failed further down is the one that was meant.
        below.retain(|cause| depth(cause) > depth(error));
        return if below.is_empty() { vec![error] } else { below };
    }
    // Once a component fails, all its properties count as unknown, the right ones too.
    let is_unknown = |cause: &&ValidationError| matches!(cause.kind, ErrorKind::FalseSchema);
    let is_echo = |cause: &&ValidationError| is_unknown(cause) && depth(cause) == depth(error) + 1;
    if !below.iter().all(is_unknown) {
        below.retain(|cause| !is_echo(cause));
    }
    below
}

fn depth(error: &ValidationError) -> usize {
    error.instance_location.tokens.len()
}

fn wording(error: &ValidationError) -> String {
    match error.kind {
        ErrorKind::FalseSchema => "there is no such property".into(),
        _ if error.causes.is_empty() => error.kind.to_string(),
        _ => error.causes.iter().flat_map(causes).map(wording).collect::<Vec<_>>().join("; or "),
    }
}

/// Names a component by its id, since models miscount.
fn place(message: &Value, error: &ValidationError) -> String {
    let (mut place, mut value) = (String::new(), message);
    for token in &error.instance_location.tokens {
        let step;
        (value, step) = match token {
            InstanceToken::Prop(key) => (&value[&**key], format!(".{key}")),
            InstanceToken::Item(index) => match &value[*index]["id"] {
                Value::String(id) => (&value[*index], format!("[id={id:?}]")),
                _ => (&value[*index], format!("[{index}]")),
            },
        };
        place.push_str(&step);
    }
    place
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}
