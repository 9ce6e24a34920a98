//! Each agent's sessions and transcripts.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use jiff::Timestamp;
use moltbot_config::Config;
use moltbot_store::{IMPORTED_AT, SessionEntry, SessionKey, adoption};
use serde_json::Value;

use crate::error::Result;
use crate::source::{self, Agent, Source};
use crate::target::Target;
use crate::{Kind, Report, disk, files, json, transcript};

const INDEX: &str = "sessions.json";
/// Large, and of no use here.
const CACHES: [&str; 2] = ["skillsSnapshot", "systemPromptReport"];

type Index = BTreeMap<SessionKey, SessionEntry>;

pub fn carry(source: &Source, config: &Config, target: &mut Target) -> Result<()> {
    // In our own folder, they have been ours since the first import.
    if source.is_in_place && !target.is_taking_over {
        return Ok(());
    }
    for agent in &source.agents {
        let folder = target.paths.sessions_dir(&agent.id);
        let theirs = read_index(agent, &mut target.report);
        if config.agent(&agent.id).is_err() && !theirs.is_empty() {
            let advice = "its sessions are here, but the config has no such agent; see `moltbot agents add`";
            target.report.note(format_args!("agent {}", agent.id), advice);
        }
        carry_transcripts(agent, &folder, target)?;
        carry_index(theirs, &agent.id, &folder, target)?;
    }
    Ok(())
}

/// All of them, also those that a reset has left behind.
fn carry_transcripts(agent: &Agent, folder: &Path, target: &mut Target) -> Result<()> {
    let mut names = BTreeSet::new();
    if let Some(database) = &agent.database {
        for row in database.select("DISTINCT session_id", "transcript_events", &mut target.report) {
            let id = json::text(&row["session_id"]).unwrap_or_default();
            let lines = check_id(&id).map_err(io::Error::other).and_then(|()| database.transcript(&id));
            if let Some(lines) = target.report.or_lose(format_args!("transcript {id}"), lines) {
                let name = format!("{id}.jsonl");
                files::put(Kind::Transcripts, &transcript::convert(&lines), &folder.join(&name), target)?;
                names.insert(name);
            }
        }
    }
    for file in source::list(&agent.folder.join("sessions"), &mut target.report) {
        let name = disk::name(&file);
        if !name.ends_with(".jsonl") || names.contains(&name) {
            continue;
        }
        let Some(lines) = target.report.or_lose(file.display(), disk::read(&file)) else { continue };
        let (converted, copy) = (transcript::convert(&lines), folder.join(name));
        if !target.is_taking_over {
            files::put(Kind::Transcripts, &converted, &copy, target)?;
            continue;
        }
        if converted != lines {
            target.write(&copy, |copy| disk::write(copy, converted.as_slice(), false))?;
        }
        target.report.count(Kind::Transcripts, true);
    }
    Ok(())
}

fn carry_index(theirs: Index, agent: &str, folder: &Path, target: &mut Target) -> Result<()> {
    let mut ours = Index::new();
    if !target.is_taking_over {
        // The file counts where the database has not seen it yet.
        let file = source::read_json(&folder.join(INDEX), &mut target.report);
        ours.extend(json::fields(&file).filter_map(|(key, entry)| convert(agent, key, entry.clone()).ok()));
    }
    ours.extend(target.read(|database| adoption::entries(database, agent))?);

    let (mut adopted, mut names) = (Vec::new(), Vec::new());
    for (mut key, mut entry) in theirs {
        let name = format!("session {key} {}", entry.session_id);
        let is_new = !target.ledger.has(&name)
            && ours.get(&key).is_none_or(|present| present.session_id != entry.session_id);
        target.report.count(Kind::Sessions, is_new);
        names.push(name);
        if !is_new {
            continue;
        }
        if ours.get(&key).is_some_and(|present| folder.join(present.file_name()).exists()) {
            let Some(beside) = free_key(&key, &ours) else {
                target.report.lose(&key, "a conversation here has that name, and stays");
                continue;
            };
            target
                .report
                .note(&key, format_args!("a conversation here has that name, so the source's is {beside}"));
            key = beside;
        }
        entry.fields.insert(IMPORTED_AT.to_owned(), Timestamp::now().as_millisecond().into());
        adopted.push((key, entry));
    }
    if !adopted.is_empty() {
        target.write(&folder.join(INDEX), |_| {
            target
                .store(|database| adoption::adopt(database, agent, folder, adopted))
                .map_err(io::Error::other)
        })?;
    }
    names.into_iter().for_each(|name| target.ledger.add(name));
    Ok(())
}

fn free_key(taken: &SessionKey, ours: &Index) -> Option<SessionKey> {
    let prefixes =
        std::iter::once("imported".to_owned()).chain((2..).map(|number| format!("imported-{number}")));
    prefixes
        .map_while(|prefix| SessionKey::parse(&format!("{prefix}:{}", taken.rest()), taken.agent_id()).ok())
        .find(|key| !ours.contains_key(key))
}

/// Where two keys come to the same one here, the later conversation has it.
fn read_index(agent: &Agent, report: &mut Report) -> Index {
    let file = source::read_json(&agent.folder.join("sessions").join(INDEX), report);
    let mut stored: Vec<_> = json::fields(&file).map(|(key, entry)| (key.clone(), entry.clone())).collect();
    for row in agent.database.as_ref().map(|it| it.rows("session_nodes", report)).unwrap_or_default() {
        let mut entry = json::embedded(&row["entry_json"]);
        json::set(&mut entry, &["sessionId"], row["current_session_id"].clone());
        // Here its transcript is a file that is named after its id.
        json::remove(&mut entry, "", "sessionFile");
        stored.push((json::text(&row["session_key"]).unwrap_or_default(), entry));
    }
    let convert = |(key, entry): (String, Value)| {
        report.or_lose(format_args!("session {key}"), convert(&agent.id, &key, entry))
    };
    let mut sessions: Vec<_> = stored.into_iter().filter_map(convert).collect();
    sessions.sort_by_key(|(_, entry)| entry.updated_at);
    let mut index = Index::new();
    index.extend(sessions);
    index
}

fn convert(agent: &str, key: &str, entry: Value) -> Result<(SessionKey, SessionEntry), String> {
    let mut entry: SessionEntry = serde_json::from_value(entry).map_err(|_| "its entry cannot be read")?;
    check_id(&entry.session_id)?;
    entry.fields.retain(|name, _| !CACHES.contains(&name.as_str()));

    // A direct chat is `<app>:direct:<id>` here, where the others also have `dm`, with or without the app.
    let written = SessionKey::parse(key, agent).map_err(|error| error.to_string())?;
    let rest = format!(":{}", written.rest()).replacen(":dm:", ":direct:", 1);
    let app = entry.text("lastChannel").filter(|_| rest.starts_with(":direct:"));
    let key = format!("agent:{agent}{}{rest}", app.map(|app| format!(":{app}")).unwrap_or_default());
    Ok((SessionKey::parse(&key, agent).map_err(|error| error.to_string())?, entry))
}

fn check_id(id: &str) -> Result<(), &'static str> {
    let is_plain = (1..=200).contains(&id.len()) && !id.contains(['/', '\\', ':', '\0']);
    is_plain.then_some(()).ok_or("its id cannot be the name of a file")
}
