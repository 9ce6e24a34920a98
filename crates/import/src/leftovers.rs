//! Naming what no other module reads, so that nothing is left behind in silence.

use std::path::{Path, PathBuf};

use crate::source::{self, PRODUCTS, SENDERS_SUFFIX, Source};
use crate::{Report, disk};

const CARRIED: [&str; 11] = [
    ".env",
    "agent",
    "agents",
    "auth-profiles.json",
    "credentials",
    "cron",
    "devices",
    "exec-approvals.json",
    "sessions",
    "skills",
    "state",
];
/// What is made again, or meant something only to a running program.
const WORTHLESS: [&str; 9] = [
    "cache",
    "completions",
    "logs",
    "memory",
    "models.json",
    "telegram",
    "tmp",
    "update-check.json",
    ".DS_Store",
];
/// OpenClaw's tables that hold something of the owner's which has no place here.
const TABLES: [(&str, &str); 6] = [
    ("secret_store_entries", "entries of the secret store; put those that you need in our .env"),
    ("mcp_oauth_stores", "sign-ins to MCP servers"),
    ("skill_library_entries", "skills of the skill library; install them again"),
    ("task_runs", "records of past runs"),
    ("standing_intents", "standing intents; ask for them again as schedules or notes"),
    (
        "session_transcript_cold_archives",
        "transcripts in cold storage; open them in OpenClaw, and import again",
    ),
];

/// `read` is what the config named, and was therefore carried.
pub fn report(source: &Source, read: &[&PathBuf], report: &mut Report) {
    let is_read = |path: &Path| {
        let included = source.document.iter().flat_map(|document| document.includes());
        read.iter().copied().chain(included).any(|file| file.starts_with(path))
    };
    let of_agents = source.agents.iter().flat_map(|agent| [agent.folder.clone(), agent.folder.join("agent")]);
    let folders = [source.folder.clone(), source.folder.join("credentials")].into_iter().chain(of_agents);
    let paths: Vec<_> = folders.flat_map(|folder| source::list(&folder, report)).collect();
    for path in paths.iter().filter(|path| !is_read(path)) {
        let name = disk::name(path);
        let is_empty = path.is_dir() && disk::entries(path).is_ok_and(|entries| entries.is_empty());
        match reason(&name) {
            Some(reason) if !is_empty => report.lose(path.display(), reason),
            // In our own folder, any other name may be one of ours.
            None if !is_empty && !source.is_in_place && !is_accounted_for(&name) => {
                report.lose(path.display(), "Moltbot has no use for it");
            }
            _ => {}
        }
    }

    let databases = source.agents.iter().filter_map(|agent| agent.database.as_ref()).chain(&source.database);
    for database in databases {
        for (table, what) in TABLES {
            let rows = database.select("count(*) AS count", table, report);
            if let Some(count @ 1..) = rows.first().and_then(|row| row["count"].as_u64()) {
                report.lose(table, format_args!("{count} {what}"));
            }
        }
    }
}

fn reason(name: &str) -> Option<&'static str> {
    Some(match name {
        "whatsapp" => "WhatsApp has to be linked again: `moltbot channels add whatsapp`",
        "oauth.json" => "a subscription's sign-in cannot be used here; set an API key for that provider",
        "extensions" | "hooks" => "its plugins and hooks are Node programs, which Moltbot does not run",
        "identity" => "toward another gateway Moltbot is a new device, and asks to be paired",
        _ => return None,
    })
}

fn is_accounted_for(name: &str) -> bool {
    CARRIED.contains(&name)
        || WORTHLESS.contains(&name)
        || name.starts_with("openclaw-agent.sqlite")
        || PRODUCTS.iter().any(|product| name.starts_with(&format!("{product}.json")))
        || [SENDERS_SUFFIX, "-pairing.json", ".lock", ".sock"].iter().any(|ending| name.ends_with(ending))
}
