//! Workspaces and skills.
//!
//! A workspace that is a folder of its own goes on being used where it is. One inside the state folder, as
//! OpenClaw's is, is copied out, or the agent's next note would change the source.

use std::fs;
use std::path::PathBuf;

use moltbot_agent::workspace;
use moltbot_config::Config;
use serde_json::Value;

use crate::error::Result;
use crate::source::{self, Source};
use crate::target::Target;
use crate::{Kind, disk, files, json};

const KEY: &str = "workspace";
const DEFAULTS: [&str; 2] = ["/agents/defaults", "/agent"];
const RITUAL: &str = "BOOTSTRAP.md";

pub struct Workspace {
    agent: String,
    /// Where it is, or else where it should have been.
    pub folder: PathBuf,
}

/// Finds each agent's workspace, and takes out of `config` those that cannot stay where it says.
pub fn find(source: &Source, config: &mut Value, target: &mut Target) -> Vec<Workspace> {
    let written = |pointer: &str| json::text(source.config().pointer(&format!("{pointer}/{KEY}"))?);
    let shared = DEFAULTS.into_iter().find_map(written);
    let mut workspaces = Vec::new();
    for (index, (agent, entry)) in agents(source.config()).into_iter().enumerate() {
        let named = written(&entry).or(shared.clone().filter(|_| index == 0));
        // Variables are filled in when the config is loaded, so it keeps its own word.
        if named.as_ref().is_some_and(|path| path.contains("${")) {
            continue;
        }
        let folder = match named {
            Some(path) => source.locate(&path),
            None => usual(source, Some(agent.as_str()).filter(|_| index > 0), shared.as_deref(), target),
        };
        workspaces.push(Workspace { agent, folder });
    }

    let entries = agents(source.config()).into_iter().map(|(_, entry)| entry);
    for entry in entries.chain(DEFAULTS.map(str::to_owned)) {
        let Some(path) = written(&entry).filter(|path| !path.contains("${")) else { continue };
        let folder = source.locate(&path);
        // A path from another machine would make an empty workspace in a strange place.
        if folder.starts_with(&source.folder) || !(folder.exists() || source.is_in_place) {
            json::remove(config, &entry, KEY);
        }
    }
    workspaces
}

pub fn carry(workspaces: &[Workspace], config: &Config, target: &mut Target) -> Result<()> {
    for Workspace { agent, folder } in workspaces {
        let what = format!("the workspace of {agent}");
        let Some(ours) = target.report.or_lose(&what, config.agent(agent)) else { continue };
        let (theirs, ours) = (disk::real(folder), disk::real(&ours.workspace));
        let (from, to) = (theirs.display(), ours.display());
        if !theirs.is_dir() && theirs == ours {
            target.report.lose(what, format_args!("{from} is not there; if you have it, put it there"));
        } else if !theirs.is_dir() {
            target.report.lose(what, format_args!("{from} is not there; if you have it, copy it to {to}"));
        } else if theirs == ours {
            target.report.note(what, format_args!("{to} is used where it is"));
        } else if ours.starts_with(&theirs) {
            target.report.lose(what, format_args!("{from} holds the one here, {to}"));
        } else {
            files::merge(&theirs, &ours, target)?;
            // This agent has its name already.
            if !theirs.join(RITUAL).exists() && workspace::is_unedited_starter(&ours.join(RITUAL)) {
                target.write(&ours.join(RITUAL), |file| fs::remove_file(file))?;
            }
            target.report.note(what, format_args!("from now on it is {to}, a copy of {from}"));
        }
    }
    Ok(())
}

/// The skills that all agents share. A workspace's own come with it.
pub fn carry_skills(source: &Source, target: &mut Target) -> Result<()> {
    let ours = target.paths.state_dir().join("skills");
    for skill in
        source::list(&source.folder.join("skills"), &mut target.report).iter().filter(|it| it.is_dir())
    {
        if source.is_in_place {
            target.report.count(Kind::Skills, false);
        } else {
            files::copy_whole(
                Kind::Skills,
                skill,
                &ours.join(skill.file_name().unwrap_or_default()),
                target,
            )?;
        }
    }
    Ok(())
}

/// Each agent's id and the JSON pointer of its entry, the default agent first.
fn agents(config: &Value) -> Vec<(String, String)> {
    let listed = json::items(&config["agents"]["list"]).enumerate();
    let listed = listed
        .filter_map(|(index, entry)| Some((json::text(&entry["id"])?, format!("/agents/list/{index}"))));
    let keyed = json::fields(&config["agents"]["entries"])
        .map(|(id, _)| (id.clone(), format!("/agents/entries/{id}")));
    let mut agents: Vec<_> = listed.chain(keyed).map(|(id, entry)| (id.to_lowercase(), entry)).collect();
    agents.sort_by_key(|(_, entry)| config.pointer(entry).is_none_or(|entry| entry["default"] != true));
    if agents.is_empty() {
        agents.push(("main".to_owned(), DEFAULTS[0].to_owned()));
    }
    agents
}

/// Where the source keeps a workspace that its config does not name. `other` is any agent but the default one.
fn usual(source: &Source, other: Option<&str>, shared: Option<&str>, target: &Target) -> PathBuf {
    let suffix = other.map(|id| format!("-{id}")).unwrap_or_default();
    let folder_name = disk::name(&source.folder);
    let name = format!("clawd{}{suffix}", source::profile_suffix(&folder_name).unwrap_or_default());
    let (inside, at_home) = (source.folder.join(format!("{KEY}{suffix}")), target.paths.home().join(&name));
    let below_shared = shared.zip(other).map(|(shared, id)| source.locate(shared).join(id));
    // A home folder that was copied whole has it beside the state folder.
    let candidates = [inside.clone(), source.folder.with_file_name(name), at_home.clone()];
    (below_shared.into_iter().chain(candidates).find(|folder| folder.is_dir()))
        .unwrap_or(if source.is_openclaw() { inside } else { at_home })
}
