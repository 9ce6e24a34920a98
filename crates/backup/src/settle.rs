//! Making a restored config agree with where things now are.

use std::error::Error;
use std::path::Path;

use moltbot_config::{Config, ConfigFile, Key, Paths};
use moltbot_store::snapshot::Moves;

use crate::layout::CONFIG;
use crate::manifest::Manifest;

/// Points each agent at its restored workspace. Returns what was changed, and what is left for the owner.
pub fn config(manifest: &Manifest, paths: &Paths, moves: &Moves) -> Vec<String> {
    let restored = paths.state_dir().join(CONFIG);
    if paths.config_file() != restored {
        let (restored, in_use) = (restored.display(), paths.config_file().display());
        return vec![format!("The backup's config is {restored}, but MOLTBOT_CONFIG_PATH names {in_use}.")];
    }
    let mut notes = Vec::new();
    for (agent, old) in &manifest.agents {
        let folder = moves.apply(old).unwrap_or_else(|| old.clone());
        match point_at(paths, agent, &folder) {
            Ok(false) => {}
            Ok(true) => {
                notes.push(format!("The config now names {} as the workspace of {agent}.", folder.display()))
            }
            Err(error) => {
                notes.push(format!(
                    "See that the workspace of {agent} is set to {}: {error}",
                    folder.display()
                ));
            }
        }
    }
    let old_home = format!("{}/", manifest.home.display());
    let has_moved = moves.apply(&manifest.home).is_some_and(|home| !home.starts_with(&manifest.home));
    if has_moved && std::fs::read_to_string(&restored).is_ok_and(|text| text.contains(&old_home)) {
        notes.push(format!(
            "{} still names paths in {old_home}; rules about them no longer apply.",
            restored.display()
        ));
    }
    notes
}

/// Returns whether that took an edit.
fn point_at(paths: &Paths, agent: &str, folder: &Path) -> Result<bool, Box<dyn Error>> {
    let config = Config::load(paths.clone())?;
    if config.agent(agent)?.workspace.canonicalize().is_ok_and(|named| named == folder) {
        return Ok(false);
    }
    let file = ConfigFile::read(&config)?;
    let list = file.get(Some(&"agents.list".parse::<Key>()?))?.unwrap_or_default();
    let position = (list.as_array().into_iter().flatten())
        .position(|entry| entry["id"].as_str().is_some_and(|id| id.trim().eq_ignore_ascii_case(agent)));
    let key = position.map_or_else(|| "agents.defaults".to_owned(), |at| format!("agents.list[{at}]"));
    let value = serde_json::Value::from(folder.to_string_lossy());
    file.set(&format!("{key}.workspace").parse::<Key>()?, &value)?.save()?;
    Ok(true)
}
