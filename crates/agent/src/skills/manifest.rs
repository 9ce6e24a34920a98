//! What a `SKILL.md` says, whichever product it was written for.

use std::collections::BTreeSet;

use serde_json::Value;

use super::frontmatter::{self, Fields};
use super::{Permission, Requirements, permissions, slug};

/// The keys under `metadata`. For each setting, the first that has it counts.
const DIALECTS: [&str; 5] = ["moltbot", "openclaw", "clawdbot", "clawdis", "nanobot"];
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    pub name: String,
    /// On one line.
    pub description: String,
    /// Its key under `skills.entries`.
    pub key: String,
    pub homepage: Option<String>,
    pub emoji: Option<String>,
    pub requires: Requirements,
    /// Whether it is offered although programs, variables or settings are missing.
    pub always: bool,
    /// The variable that `apiKey` fills.
    pub primary_env: Option<String>,
    pub is_for_model: bool,
    pub is_command: bool,
    /// The tool that its command calls, with no model.
    pub command_tool: Option<String>,
    pub permissions: BTreeSet<Permission>,
    pub instructions: String,
}

impl Manifest {
    /// The error is a clause about the file, for its author.
    pub fn parse(bytes: &[u8], folder_name: &str) -> Result<Self, String> {
        let (fields, instructions) = frontmatter::split(bytes)?;
        let metadata = metadata(&fields)?;
        let field = |name: &str| fields.get(name).unwrap_or(&Value::Null);
        let setting = |name: &str| {
            let mut found = DIALECTS.iter().map(|dialect| &metadata[dialect][name]);
            found.find(|value| !value.is_null()).unwrap_or(&Value::Null)
        };

        let name = text(field("name")).unwrap_or_else(|| one_line(folder_name));
        if slug(&name).is_empty() || name.chars().count() > MAX_NAME_CHARS {
            return Err(format!(
                "its name needs a letter or a digit, and at most {MAX_NAME_CHARS} characters"
            ));
        }
        let description = (text(field("description")).or_else(|| opening(&instructions)))
            .ok_or("it has neither a description nor instructions")?;
        let requires = setting("requires");
        if !requires.is_object() && !requires.is_null() {
            return Err("its requires must be a table, such as {\"bins\": [\"git\"]}".to_owned());
        }
        let primary_env = text(setting("primaryEnv"));
        let requires = Requirements {
            bins: list(&requires["bins"]),
            any_bins: list(&requires["anyBins"]),
            env: list(&requires["env"]),
            config: list(&requires["config"]),
            os: list(setting("os")),
        };
        if let Some(odd) = requires.env.iter().chain(&primary_env).find(|name| !is_variable(name)) {
            return Err(format!("{odd:?} is not the name of a variable"));
        }
        let declared = Some(setting("permissions")).filter(|value| !value.is_null());
        let is_dispatched = text(field("command-dispatch")).is_some_and(|to| to.eq_ignore_ascii_case("tool"));
        Ok(Self {
            description: description.chars().take(MAX_DESCRIPTION_CHARS).collect(),
            key: text(setting("skillKey")).unwrap_or_else(|| name.clone()),
            homepage: text(field("homepage")).or_else(|| text(setting("homepage"))),
            emoji: text(setting("emoji")),
            always: flag(setting("always")).unwrap_or(false),
            is_for_model: !flag(field("disable-model-invocation")).unwrap_or(false),
            is_command: flag(field("user-invocable")).unwrap_or(true),
            command_tool: text(field("command-tool")).filter(|_| is_dispatched),
            permissions: permissions::parse(declared.unwrap_or(field("permissions")))?,
            name,
            requires,
            primary_env,
            instructions,
        })
    }
}

pub(super) fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn metadata(fields: &Fields) -> Result<Value, &'static str> {
    match fields.get("metadata") {
        Some(Value::String(quoted)) => {
            frontmatter::json5(quoted).ok_or("its metadata is neither YAML nor JSON")
        }
        other => Ok(other.cloned().unwrap_or_default()),
    }
}

/// Stands in for a description: the first paragraph, or else the title.
fn opening(instructions: &str) -> Option<String> {
    let prose =
        instructions.lines().map(str::trim).skip_while(|line| line.is_empty() || line.starts_with('#'));
    let paragraph = prose.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    let title = instructions.lines().next().unwrap_or_default().trim_start_matches('#');
    [one_line(&paragraph), one_line(title)].into_iter().find(|text| !text.is_empty())
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn text(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => one_line(text),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        // YAML takes `[Beta]` for a list.
        Value::Array(items) => items.iter().filter_map(text).collect::<Vec<_>>().join(", "),
        Value::Null | Value::Object(_) => return None,
    };
    (!text.is_empty()).then_some(text)
}

/// A list, or names with commas between them.
fn list(value: &Value) -> Vec<String> {
    let names = text(value).unwrap_or_default();
    names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn flag(value: &Value) -> Option<bool> {
    match text(value)?.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Result<Manifest, String> {
        Manifest::parse(text.as_bytes(), "folder")
    }

    #[test]
    fn every_dialect_gives_the_same_requirements() {
        let forms = [
            r#" {"KEY":{"os":["linux"],"requires":{"bins":["a","b"]}}}"#,
            "\n  {\n    \"KEY\": { \"os\": [\"linux\"], \"requires\": { \"bins\": [\"a\", \"b\",], }, },\n  }",
            " {\n  // why\n  KEY: { os: ['linux'], requires: { bins: ['a', 'b'] } },\n}",
            "\n  KEY:\n    os: linux\n    requires:\n      bins:\n        - a\n        - b",
            r#" '{"KEY":{"os":["linux"],"requires":{"bins":"a, b"}}}'"#,
        ];
        let wanted = Requirements {
            bins: vec!["a".into(), "b".into()],
            os: vec!["linux".into()],
            ..Default::default()
        };
        for (form, dialect) in forms.iter().flat_map(|form| DIALECTS.map(|dialect| (form, dialect))) {
            for description in ["Plain", "Use when: asked"] {
                let text = format!(
                    "---\ndescription: {description}\nmetadata:{}\n---",
                    form.replace("KEY", dialect)
                );
                let manifest = parse(&text).unwrap();
                assert_eq!((&*manifest.description, &manifest.requires), (description, &wanted), "{text}");
            }
        }
    }

    #[test]
    fn what_cannot_be_understood_is_named() {
        for (text, reason) in [
            ("", "neither a description"),
            ("---\nname: a\n", "no such line at its end"),
            ("---\n<<<<<<< HEAD\nname: a\n=======\nname: b\n>>>>>>> b\n---\nDo.", "line 2 begins a merge"),
            ("---\nname: a\nname: b\n---\nDo.", "name twice"),
            ("---\nmetadata: {\"moltbot\": {\n---\nDo.", "metadata is neither"),
            ("---\nname: ../..\n---\nDo.", "its name"),
            ("---\nmetadata: {moltbot: {primaryEnv: ../key}}\n---\nDo.", "not the name of a variable"),
            ("---\npermissions: {otherwise: ask}\n---\nDo.", "permissions"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(reason), "{text:?}: {error}");
        }
        assert!(parse("Resolve these:\n```\n<<<<<<< HEAD\n```").is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn a_description_is_one_line_whatever_the_header(header in "(name:|description:|metadata:|[-a é:{}\\[\\]\"'#&*|>\n\r\t]){0,40}") {
            if let Ok(manifest) = parse(&format!("---\n{header}\n---\nDo it.")) {
                prop_assert!(!manifest.description.is_empty() && !manifest.description.contains(char::is_control));
            }
        }
    }
}
