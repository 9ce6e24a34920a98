//! The shell's allow-lists, as rules for `policy.spawn`.
//!
//! They are only proposed. Such a list grew one "always" at a time, and each entry covers any arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use moltbot_store::SessionKey;
use serde_json::{Value, json};

use crate::error::Result;
use crate::source::{Source, read_json};
use crate::target::Target;
use crate::{Kind, files, json};

/// No agent's id begins like this.
const EVERY_AGENT: &str = "_all";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub fn propose(source: &Source, target: &mut Target) -> Result<()> {
    let approvals = match source.rows("exec_approvals_config", &mut target.report).first() {
        Some(row) => json::embedded(&row["raw_json"]),
        None => read_json(&source.folder.join("exec-approvals.json"), &mut target.report),
    };
    let safe = ("*", &source.config()["tools"]["exec"]["safeBins"]);
    let lists =
        json::fields(&approvals["agents"]).map(|(agent, entry)| (agent.as_str(), &entry["allowlist"]));

    let mut programs = BTreeMap::<String, BTreeSet<String>>::new();
    for (agent, list) in lists.chain([safe]) {
        for entry in json::items(list) {
            let pattern = json::text(entry).or(json::text(&entry["pattern"])).unwrap_or_default();
            let rule =
                owner(agent).and_then(|owner| Ok((owner, program(&pattern, entry, target.paths.home())?)));
            if let Some((owner, program)) =
                target.report.or_lose(format_args!("allowed command {pattern}"), rule)
            {
                programs.entry(owner).or_default().insert(program);
            }
        }
    }
    for (owner, programs) in programs {
        let file = target.paths.state_dir().join("proposed-policy").join(format!("{owner}.json5"));
        let rules: String =
            programs.iter().map(|program| format!("  {{ argv: [{}] }},\n", json!(program))).collect();
        let text = format!(
            "// Each rule lets a program start with any arguments, confined, with no writing and no network.\n\
             {{ spawn: {{ allow: [\n{rules}] }} }}\n"
        );
        files::put(Kind::PolicyProposals, text.as_bytes(), &file, target)?;
        let place = if owner == EVERY_AGENT {
            "the config".to_owned()
        } else {
            format!("the entry of agent {owner}")
        };
        let advice = format!(
            "not in force; read the file, and to accept it add `policy: {{ $include: {} }}` to {place}",
            json!(file.to_string_lossy())
        );
        target.report.note(format_args!("{} allowed commands", programs.len()), advice);
    }

    let policies = json::fields(&approvals["agents"]).map(|(_, entry)| entry).chain([&approvals["defaults"]]);
    if policies.into_iter().any(|policy| policy["security"] == "deny" || policy["ask"] == "always") {
        let reason = "common read-only programs run here without a question, confined; \
                      policy.otherwise: \"deny\" refuses all others";
        target.report.lose("the rule to refuse or ask about every command", reason);
    }
    Ok(())
}

fn owner(agent: &str) -> Result<String, &'static str> {
    match agent {
        "*" => Ok(EVERY_AGENT.to_owned()),
        "default" => Ok("main".to_owned()),
        id => SessionKey::parse("main", id)
            .map(|key| key.agent_id().to_owned())
            .or(Err("its agent has no valid id")),
    }
}

/// The first word of a rule that allows no more than the pattern did.
fn program(pattern: &str, entry: &Value, home: &Path) -> Result<String, &'static str> {
    let name = pattern.rsplit('/').next().unwrap_or_default();
    if !entry["argPattern"].is_null() {
        Err("its limit on arguments cannot be written as a rule; answer \"always\" when you are asked")
    } else if name.is_empty() || name.contains(WILDCARDS) || pattern.starts_with('=') {
        Err("a rule names one program; answer \"always\" when you are asked")
    } else if pattern.contains(WILDCARDS) {
        // A bare name means the program in Moltbot's own PATH.
        Ok(name.to_owned())
    } else {
        Ok(pattern
            .strip_prefix("~/")
            .map_or_else(|| pattern.to_owned(), |rest| home.join(rest).display().to_string()))
    }
}
