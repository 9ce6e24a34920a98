//! `tool_describe`: a tool's arguments or a library's declarations, and the index that tells the model of them.

use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::json;

use super::output::{Failure, Outcome, Output};
use super::table;

/// What programs can use, beyond Node's API.
const LIBRARIES: &[Library] = &[
    Library {
        ids: &["moltbot"],
        summary: "import { glob, grep, jq, csv, yaml, xml, zip, gzip, hash, diff, htmlToText, pdfToText } from \"moltbot\"",
        text: include_str!("../../../../guest/src/glue/moltbot.d.ts"),
    },
    Library {
        ids: &["moltbot/office", "office", "docx", "xlsx"],
        summary: "read and write Word (.docx) and Excel (.xlsx) files",
        text: include_str!("../../../../skills/office/SKILL.md"),
    },
    Library {
        ids: &["Cmd"],
        summary: "start other programs, with pipes and background jobs",
        text: include_str!("cmd.d.ts"),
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

pub(super) fn call(args: &Args) -> Outcome {
    let id = args.id.trim();
    let is_wanted = |library: &&Library| library.ids.iter().any(|known| known.eq_ignore_ascii_case(id));
    if let Some(library) = LIBRARIES.iter().find(is_wanted) {
        return Ok(Output::text(library.text));
    }
    let tool =
        table::find(id).map_err(|_| Failure::invalid(format!("Nothing is called {id:?}.\n{}", index())))?;
    let ToolDeclaration { name, description, parameters } = &tool.declaration;
    Ok(Output::text(format!("{name}: {description}\nArguments: {parameters}")))
}

/// One line for each thing that the declared tools do not show.
pub(crate) fn index() -> String {
    let libraries = LIBRARIES.iter().map(|library| format!("- {}: {}", library.ids[0], library.summary));
    let tools = table::on_demand().map(|ToolDeclaration { name, description, .. }| {
        format!("- {name}: {}", description.split_inclusive(". ").next().unwrap_or_default().trim_end())
    });
    let mut lines = vec!["Index. Before you first use one, pass its id to `tool_describe`.".to_owned()];
    lines.push("For programs:".to_owned());
    lines.extend(libraries);
    lines.push("More tools, for `tool_call`:".to_owned());
    lines.extend(tools);
    lines.join("\n")
}
