//! Finds the installed plugins, and decides which are in use.

use std::fs;
use std::path::{Path, PathBuf};

use moltbot_config::Config;
use serde_json::Value;

use super::install::skills_root;
use super::manifest::{NODE_PLUGIN, is_id};
use super::{Hook, MANIFEST_FILE, Manifest, code_dir};
use crate::skills::Permission;
use crate::skills::records::Approval;

/// Where the peer keeps its plugins, in a state folder that may have come from it.
const PEERS_FOLDER: &str = "extensions";

/// A plugin that the owner has approved, switched on and given valid settings.
#[derive(Debug)]
pub struct Plugin {
    pub manifest: Manifest,
    pub folder: PathBuf,
    /// With its schema's defaults.
    pub(super) config: Value,
}

/// One row of the owner's list.
pub struct Listing {
    pub id: String,
    /// Its manifest, or else the file that mentions it.
    pub file: PathBuf,
    pub manifest: Option<Manifest>,
    /// Where it was installed from.
    pub origin: Option<String>,
    pub standing: Standing,
}

pub enum Standing {
    Ready,
    /// By this setting.
    Disabled(String),
    /// For this reason.
    Broken(String),
}

/// The plugins that are switched on now, by id.
#[derive(Default)]
pub(crate) struct Roster {
    pub(super) ready: Vec<Plugin>,
    /// The approved hooks of those that do not load, each with what to say of it.
    pub(super) broken_hooks: Vec<(Hook, String)>,
}

impl Roster {
    /// With no plugin installed, this costs one failed system call.
    pub fn read(config: &Config) -> Self {
        let (root, mut roster) = (code_dir(&config.paths), Self::default());
        for id in folders_in(&root).into_iter().filter(|id| config.plugins.switched_off(id).is_none()) {
            match Plugin::load(config, &id) {
                Ok(plugin) => roster.ready.push(plugin),
                Err(reason) => {
                    tracing::warn!("the plugin {id} is not in use: {reason}");
                    // The reason may quote its settings, and this can reach a guest.
                    let told = format!("the plugin {id} does not load; `moltbot plugins list` says why");
                    for permission in Approval::of(&config.paths, &root.join(&id)).permissions {
                        if let Permission::Hook { hook } = permission {
                            roster.broken_hooks.push((hook, told.clone()));
                        }
                    }
                }
            }
        }
        roster
    }
}

/// The plugins that are in use now, by id.
pub fn in_use(config: &Config) -> Vec<Plugin> {
    Roster::read(config).ready
}

/// Every plugin that is installed, that the peer has left, or that the config mentions.
pub fn list(config: &Config) -> Vec<Listing> {
    let root = code_dir(&config.paths);
    let installed = |id: String| {
        let folder = root.join(&id);
        let standing = match (config.plugins.switched_off(&id), Plugin::load(config, &id)) {
            (Some(setting), _) => Standing::Disabled(setting),
            (None, Ok(_)) => Standing::Ready,
            (None, Err(reason)) => Standing::Broken(reason),
        };
        let (manifest, origin) = (Manifest::read(&folder).ok(), Approval::of(&config.paths, &folder).origin);
        Listing { id, file: folder.join(MANIFEST_FILE), manifest, origin, standing }
    };
    let mut all: Vec<_> = folders_in(&root).into_iter().map(installed).collect();

    let peers = config.paths.state_dir().join(PEERS_FOLDER);
    let left = folders_in(&peers).into_iter().map(|id| (peers.join(&id), id, NODE_PLUGIN));
    let absent = "it is under plugins.entries, and is not installed. OpenClaw's Node plugins do not run here";
    // `web_search` reads the settings of the peer's search plugins.
    let mentioned =
        config.plugins.configured().filter(|id| config.plugin_config(id).get("webSearch").is_none());
    let mentioned = mentioned.map(|id| (config.paths.config_file().into(), id.into(), absent));
    for (file, id, reason) in left.chain(mentioned) {
        if all.iter().all(|listing| listing.id != id) {
            let standing = Standing::Broken(reason.to_owned());
            all.push(Listing { id, file, manifest: None, origin: None, standing });
        }
    }
    all
}

impl Plugin {
    /// The plugin of this id, or why it is not in use.
    pub fn load(config: &Config, id: &str) -> Result<Self, String> {
        if !Self::is_installed(config, id) {
            return Err("it is not installed".to_owned());
        }
        if let Some(setting) = config.plugins.switched_off(id) {
            return Err(setting);
        }
        let folder = code_dir(&config.paths).join(id);
        if folder.is_symlink() {
            return Err("its folder is a link, which could lead to where an agent writes".to_owned());
        }
        let manifest = Manifest::read(&folder)?;
        let approval = Approval::of(&config.paths, &folder);
        if approval.origin.is_none() || manifest.id != id {
            return Err("`moltbot plugins install` did not put it here, so it has no approval".to_owned());
        }
        if let Some(more) = manifest.permissions.difference(&approval.permissions).next() {
            return Err(format!("it now asks to {more}, which was not approved; install it again"));
        }
        let config = (manifest.config_schema.as_ref())
            .map(|schema| schema.admit(config.plugin_config(id).clone()))
            .transpose()
            .map_err(|problem| format!("plugins.entries.{id}.config: {problem}"))?
            .unwrap_or_else(|| serde_json::json!({}));
        Ok(Self { manifest, folder, config })
    }

    pub(crate) fn skill_roots(&self) -> impl Iterator<Item = PathBuf> {
        self.manifest.skills.iter().map(|root| skills_root(&self.folder, root))
    }

    pub fn is_installed(config: &Config, id: &str) -> bool {
        is_id(id) && code_dir(&config.paths).join(id).is_dir()
    }
}

fn folders_in(root: &Path) -> Vec<String> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.') && root.join(name).is_dir()).collect();
    names.sort();
    names
}
