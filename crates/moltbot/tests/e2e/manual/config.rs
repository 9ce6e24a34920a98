//! The config reference: keys and types from the schema, and meanings from the settings' doc comments.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Map, Value};

use super::row;
use super::settings::{Field, Settings, Struct};

/// The pages that explain each top-level key, apart from `configuration.md`.
const GUIDES: &[(&str, &str)] = &[
    ("agents", "agents workspace models compaction memory schedules containers"),
    ("bindings", "agents"),
    ("browser", "browser"),
    ("budget", "cost"),
    ("canvasHost", "canvas"),
    ("channels", "channels delivery telegram discord slack matrix whatsapp"),
    ("commands", "channels"),
    ("cron", "schedules"),
    ("gateway", "access http nodes"),
    ("hooks", "hooks"),
    ("marks", "marks"),
    ("mcp", "mcp"),
    ("messages", "queue channels"),
    ("models", "models"),
    ("plugins", "plugins"),
    ("policy", "policy network native-programs"),
    ("retention", "stored-data"),
    ("session", "compaction delivery"),
    ("skills", "skills"),
    ("talk", "voice"),
    ("tools", "tool-lists web voice agents"),
    ("tts", "voice"),
];

pub fn page(schema: &Value) -> String {
    let mut page = "# Config reference\n\n\
        Every key of [`moltbot.json`](configuration.md) that Moltbot acts on. `*` stands for a name of your choice,\n\
        and `[]` for each item of a list.\n"
        .to_owned();
    let mut sections = BTreeMap::<String, String>::new();
    for (key, line) in rows(schema).into_values() {
        *sections.entry(key.split(['.', '[']).next().unwrap().to_owned()).or_default() += &line;
    }
    for (key, lines) in sections {
        let guides =
            GUIDES.iter().find(|(name, _)| *name == key).map_or("configuration", |(_, pages)| *pages);
        let links: Vec<_> = guides.split(' ').map(|name| format!("[{name}]({name}.md)")).collect();
        let links = links.join(", ");
        page += &format!(
            "\n## `{key}`\n\nSee also: {links}.\n\n| Key | Type | Meaning |\n|---|---|---|\n{lines}"
        );
    }
    page
}

/// An object with named keys.
struct Object<'a> {
    /// Its place among its parent's keys, after the parent's own.
    place: Vec<usize>,
    path: String,
    keys: &'a Map<String, Value>,
    read_by: &'a Struct,
}

/// Each key with its line, by place. The walk is level by level, so that settings which are used in several
/// places are described at the shortest path.
fn rows(schema: &Value) -> BTreeMap<Vec<usize>, (String, String)> {
    let settings = Settings::read();
    let keys = schema["properties"].as_object().unwrap();
    let root = Object { place: Vec::new(), path: String::new(), keys, read_by: settings.reading(keys, None) };
    let mut waiting = VecDeque::from([root]);
    let mut described = Vec::<(&Struct, String)>::new();
    let mut rows = BTreeMap::new();

    while let Some(object) = waiting.pop_front() {
        let mut undeclared = Vec::new();
        for (index, (key, schema)) in object.keys.iter().enumerate() {
            let fields = &object.read_by.fields;
            let field = fields.iter().find(|field| field.key == *key);
            if fields.iter().any(|field| field.aliases.contains(key)) {
                continue;
            }
            let Some(mut meaning) = field.map(meaning_of).or(schema["description"].as_str().map(Into::into))
            else {
                undeclared.push(key.as_str());
                continue;
            };
            let place = [&object.place[..], &[index]].concat();
            let path = format!("{}{key}", object.path);
            match object_in(schema, path.clone()) {
                None => assert!(!meaning.is_empty(), "the field that reads `{path}` needs a doc comment"),
                Some((inner, keys)) => {
                    let read_by = settings.reading(keys, field);
                    match described.iter().find(|(it, _)| *it == read_by && keys.len() > 1) {
                        Some((_, first)) => meaning += &format!(" Takes the keys of `{first}`."),
                        None => {
                            waiting.push_back(Object {
                                place: place.clone(),
                                path: format!("{inner}."),
                                keys,
                                read_by,
                            });
                            described.push((read_by, inner));
                        }
                    }
                }
            }
            if !meaning.is_empty() {
                let line = row(&[&format!("`{path}`"), &type_of(schema), meaning.trim()]);
                rows.insert(place, (path, line));
            }
        }
        if !undeclared.is_empty() {
            let meaning = format!("`{}`: see the pages above.", undeclared.join("`, `"));
            let line = row(&[&format!("`{}…`", object.path), "", &meaning]);
            rows.insert([&object.place[..], &[usize::MAX]].concat(), (object.path, line));
        }
    }
    rows
}

fn meaning_of(field: &Field) -> String {
    match field.aliases.join("` or `") {
        aliases if aliases.is_empty() => field.meaning.clone(),
        aliases => format!("{} Also spelt `{aliases}`.", field.meaning),
    }
}

/// The path and keys of the object that a value is, or that a list or a map holds.
fn object_in(schema: &Value, path: String) -> Option<(String, &Map<String, Value>)> {
    if let Some(keys) = schema["properties"].as_object() {
        Some((path, keys))
    } else if let Some(item) = schema.get("items") {
        object_in(item, path + "[]")
    } else {
        object_in(schema.get("additionalProperties")?, path + ".*")
    }
}

fn type_of(schema: &Value) -> String {
    let names =
        |list: &[Value], gap: &str| list.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(gap);
    match (&schema["enum"], &schema["type"]) {
        (Value::Array(choices), _) => format!("`{}`", names(choices, "`, `")),
        (_, Value::Array(kinds)) => names(kinds, " or "),
        (_, Value::String(kind)) => match schema["items"]["type"].as_str() {
            Some(item) => format!("array of {item}s"),
            None => kind.clone(),
        },
        _ => String::new(),
    }
}
