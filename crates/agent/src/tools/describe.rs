//! `tool_describe`: a tool's arguments or a library's declarations, and the index that tells the model of them.

use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::json;

use super::dynamic::SEPARATOR;
use super::output::{Failure, Outcome, Output};
use super::{Tools, table};

const MAX_NAMED_WASI_TOOLS: usize = 40;

/// What programs can use, beyond Node's API.
const LIBRARIES: &[Library] = &[
    Library {
        ids: &["moltbot"],
        summary: "import { glob, grep, jq, csv, yaml, xml, zip, gzip, hash, diff, htmlToText, pdfToText } from \"moltbot\"",
        text: include_str!("../../embedded/moltbot.d.ts"),
    },
    Library {
        ids: &["moltbot/office", "office", "docx", "xlsx"],
        summary: "read and write Word (.docx) and Excel (.xlsx) files",
        text: include_str!("../../embedded/skills/office/SKILL.md"),
    },
    Library {
        ids: &["Cmd"],
        summary: "start other programs, with pipes and background jobs",
        text: include_str!("cmd.d.ts"),
    },
    Library {
        ids: &["moonbit", "@moltbot"],
        summary: "files, HTTP and Cmd for a MoonBit program, which `run` takes with language \"moonbit\"",
        text: crate::moonbit::DECLARATIONS,
    },
];

struct Library {
    /// The index shows the first.
    ids: &'static [&'static str],
    summary: &'static str,
    text: &'static str,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    #[serde(alias = "name")]
    id: String,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "tool_describe".into(),
        description: "Get the declarations of a library or tool from the index.".into(),
        parameters: json!({ "type": "object", "properties": { "id": { "type": "string" } }, "required": ["id"] }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    let id = args.id.trim();
    let is_wanted = |library: &&Library| library.ids.iter().any(|known| known.eq_ignore_ascii_case(id));
    if let Some(library) = LIBRARIES.iter().find(is_wanted) {
        return Ok(Output::text(library.text));
    }
    if tools.scope.surroundings.toolbox.names().any(|name| name == id) && !table::exists(id) {
        return Ok(Output::text(format!(
            "{id} is a command that the owner installed. Try `exec` with `{id} --help`."
        )));
    }
    if let Some((source, tool)) = tools.dynamic(id) {
        return source.describe(tools, Some(tool).filter(|tool| !tool.is_empty())).await;
    }
    match (tools.scope.skills.describe(id), tools.source(id)) {
        _ if table::exists(id) => {}
        (Some(text), Some(_)) => {
            let hint = format!("For the set of tools of this name, describe \"{id}{SEPARATOR}\".");
            return Ok(Output::text(format!("{text}\n\n{hint}")));
        }
        (Some(text), None) => return Ok(Output::text(text)),
        (None, Some(source)) => return source.describe(tools, None).await,
        (None, None) => {}
    }
    let tool = table::find(id)
        .map_err(|_| Failure::invalid(format!("Nothing is called {id:?}.\n{}", tools.index())))?;
    let ToolDeclaration { name, description, parameters } = &tool.declaration;
    Ok(Output::text(format!("{name}: {description}\nArguments: {parameters}")))
}

impl Tools {
    /// One line for each thing that the declared tools do not show.
    pub fn index(&self) -> String {
        let mut lines = vec![
            "Index. Before you first use one, pass its id to `tool_describe`.\nFor programs:".to_owned(),
        ];
        lines.extend(LIBRARIES.iter().map(|library| format!("- {}: {}", library.ids[0], library.summary)));
        lines.push("More tools, for `tool_call`:".to_owned());
        lines.extend(table::on_demand().filter(|tool| self.offers(&tool.name)).map(
            |ToolDeclaration { name, description, .. }| {
                format!(
                    "- {name}: {}",
                    description.split_inclusive(". ").next().unwrap_or_default().trim_end()
                )
            },
        ));
        lines.extend(self.withheld_index());
        let installed: Vec<_> = self.scope.surroundings.toolbox.names().take(MAX_NAMED_WASI_TOOLS).collect();
        if !installed.is_empty() {
            lines.push(format!(
                "Commands installed in the sandbox, for `exec` and `Cmd`: {}.",
                installed.join(", ")
            ));
        }
        lines.extend(self.scope.containment.as_ref().map(|_| crate::container::PROMPT.to_owned()));
        lines.extend(self.dynamic_index());
        lines.extend(self.scope.skills.index());
        lines.join("\n")
    }
}
