//! Derives the guest's declarations and the reference page from the table in `calls.rs`, and fails if the
//! committed ones differ. `MOLTBOT_UPDATE=1 cargo test -p moltbot-sandbox --test host_calls` rewrites them.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use moltbot_sandbox::calls::{Call, HEAD_BYTES, MAX_BATCH};
use schemars::schema_for;
use serde_json::Value;

const UPDATE: &str = "MOLTBOT_UPDATE=1 cargo test -p moltbot-sandbox --test host_calls";

#[test]
fn the_guests_declarations_are_current() {
    check("guest/src/core/host-calls.ts", &Table::new().declarations());
}

#[test]
fn the_reference_page_is_current() {
    check("docs/host-calls.md", &Table::new().page());
}

fn check(path: &str, expected: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    if env::var_os("MOLTBOT_UPDATE").is_some() {
        fs::write(&file, expected).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == expected, "{path} is stale. Run: {UPDATE}");
}

/// The calls and the types that they use, in TypeScript.
struct Table {
    calls: Vec<Row>,
    types: BTreeMap<String, Value>,
}

struct Row {
    name: String,
    params: String,
    answer: String,
    description: String,
}

impl Table {
    fn new() -> Self {
        let root = schema_for!(Call).to_value();
        let variants = root["oneOf"].as_array().unwrap();
        let schemas = variants.iter().map(|variant| &variant["answer"]).chain([&root]);
        let types = schemas.filter_map(|schema| schema["$defs"].as_object()).flatten();
        let row = |variant: &Value| {
            let mut params = variant.clone();
            let tag = params["properties"].as_object_mut().unwrap().shift_remove("call").unwrap();
            Row {
                name: tag["const"].as_str().unwrap().to_owned(),
                params: type_of(&params),
                answer: variant.get("answer").map_or("null".to_owned(), type_of),
                description: description(variant).unwrap(),
            }
        };
        Self {
            calls: variants.iter().map(row).collect(),
            types: types.map(|(name, schema)| (name.clone(), schema.clone())).collect(),
        }
    }

    fn declarations(&self) -> String {
        let mut text = format!(
            "// Generated from crates/sandbox/src/calls.rs by: {UPDATE}\n\
             // biome-ignore-all format: generated\n\n\
             /** Each call's parameters and answer. */\n\
             export interface Calls {{\n"
        );
        for Row { name, params, answer, description } in &self.calls {
            writeln!(text, "  /** {description} */\n  {name}: [{params}, {answer}];").unwrap();
        }
        text + "}\n\n" + &self.definitions("export ")
    }

    fn page(&self) -> String {
        let mut text = format!(
            "# Host calls\n\n\
             These are all that a [worker](sandbox.md) can ask of the world outside it, whatever language it runs. Programs\n\
             reach them through [Node's API](programs.md) and [the library](library.md). The table is internal, and may change.\n\n\
             A call is a JSON object with its name under `call`, plus a body of bytes. Its answer is `{{ Ok: value }}` with a body,\n\
             or `{{ Err: Fault }}`. Paths are absolute or start at the workspace. `MAX_BATCH` is {MAX_BATCH}, and `HEAD_BYTES` is {} KB.\n\n\
             This page is generated from `crates/sandbox/src/calls.rs` by `{UPDATE}`.\n\n\
             ## Calls\n\n\
             | Call | Parameters | Answer | Meaning |\n|---|---|---|---|\n",
            HEAD_BYTES >> 10
        );
        for Row { name, params, answer, description } in &self.calls {
            let [params, answer] = [params, answer].map(|code| code.replace('|', "\\|"));
            writeln!(text, "| `{name}` | `{params}` | `{answer}` | {description} |").unwrap();
        }
        text + "\n## Types\n\n```ts\n" + &self.definitions("") + "```\n"
    }

    fn definitions(&self, prefix: &str) -> String {
        let definition = |(name, schema): (&String, &Value)| {
            let comment = comment(schema, "");
            if schema.get("properties").is_some() {
                let lines = fields(schema)
                    .map(|(field, schema)| format!("{}  {field};\n", self::comment(schema, "  ")));
                format!("{comment}{prefix}interface {name} {{\n{}}}\n", lines.collect::<String>())
            } else if let Some(choices) = schema["oneOf"].as_array() {
                let lines =
                    choices.iter().map(|one| format!("{}  | {}", self::comment(one, "  "), type_of(one)));
                format!("{comment}{prefix}type {name} =\n{};\n", lines.collect::<Vec<_>>().join("\n"))
            } else {
                format!("{comment}{prefix}type {name} = {};\n", type_of(schema))
            }
        };
        self.types.iter().map(definition).collect::<Vec<_>>().join("\n")
    }
}

fn type_of(schema: &Value) -> String {
    let join = |types: &Value, gap, of: &dyn Fn(&Value) -> String| {
        types.as_array().unwrap().iter().map(of).collect::<Vec<_>>().join(gap)
    };
    let has = |key| schema.get(key);
    if let Some(path) = schema["$ref"].as_str() {
        path.rsplit('/').next().unwrap().to_owned()
    } else if let Some(constant) = has("const") {
        constant.to_string()
    } else if let Some(constants) = has("enum") {
        join(constants, " | ", &Value::to_string)
    } else if let Some(choices) = has("oneOf").or(has("anyOf")) {
        join(choices, " | ", &type_of)
    } else if let Some(items) = has("prefixItems") {
        format!("[{}]", join(items, ", ", &type_of))
    } else if let Some(item) = has("items") {
        match type_of(item) {
            union if union.contains('|') => format!("({union})[]"),
            plain => plain + "[]",
        }
    } else if has("properties").is_some() {
        format!("{{ {} }}", fields(schema).map(|(field, _)| field).collect::<Vec<_>>().join("; "))
    } else {
        let simple = |name: &Value| name.as_str().unwrap().replace("integer", "number");
        match has("type") {
            Some(names @ Value::Array(_)) => join(names, " | ", &simple),
            Some(name) => simple(name),
            None => "unknown".to_owned(),
        }
    }
}

/// Each field as `name: type`, with its schema.
fn fields(schema: &Value) -> impl Iterator<Item = (String, &Value)> {
    schema["properties"].as_object().unwrap().iter().map(|(name, field)| {
        let is_required =
            schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        (format!("{name}{}: {}", if is_required { "" } else { "?" }, type_of(field)), field)
    })
}

/// The doc comment on one line, without Rust's links.
fn description(schema: &Value) -> Option<String> {
    Some(schema["description"].as_str()?.replace('\n', " ").replace("[`", "`").replace("`]", "`"))
}

fn comment(schema: &Value, indent: &str) -> String {
    description(schema).map(|text| format!("{indent}/** {text} */\n")).unwrap_or_default()
}
