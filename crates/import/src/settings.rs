//! The config. Moltbot reads the others' keys as they are, so the text is kept and changed as little as can be.

use std::io;
use std::path::PathBuf;

use moltbot_config::{Config, Document, Draft, Env, Paths};
use serde_json::Value;

use crate::error::Result;
use crate::ledger::{self, Verdict};
use crate::source::Source;
use crate::target::Target;
use crate::{Error, Kind, Report, disk, json, people};

/// The keys whose values are paths of files that hold a secret, or go with one.
const FILE_KEYS: [&str; 3] = ["tokenFile", "certPath", "keyPath"];
/// Leaving out a key with one of these in its name could let somebody do more than its owner meant.
const RESTRICTING: [&str; 8] =
    ["policy", "sandbox", "gateway", "bindings", "allow", "deny", "budget", "enabled"];

/// Files that the config names: where each is, and where it is to be.
pub type NamedFiles = Vec<(PathBuf, PathBuf)>;

/// Our config as it will be. It is known to load.
pub struct Settings {
    editor: Editor,
    draft: Draft,
    is_new_file: bool,
    their_channels: Value,
    /// For the ledger, once the file is written.
    followed: Vec<(String, String)>,
}

struct Editor {
    paths: Paths,
    env: Env,
    /// The text that is edited.
    base: Document,
    /// What it is to say.
    value: Value,
}

/// Changes what the source's `config` cannot go on saying here.
pub fn adapt(source: &Source, config: &mut Value, target: &mut Target) -> NamedFiles {
    let report = &mut target.report;
    if matches!(config["gateway"]["auth"]["mode"].as_str(), Some("none" | "trusted-proxy")) {
        json::remove(config, "/gateway/auth", "mode");
        report.lose("gateway.auth.mode", "clients always need the gateway's token or password here");
    }
    if config["session"]["store"].is_string() {
        report.lose("sessions at session.store", "only those in agents/ID/sessions are read");
    }
    if source.is_openclaw() && config["session"]["reset"].is_null() {
        let advice = "it starts afresh each day here, after saving its notes; \
                      set session.reset.mode to \"off\" to keep it going";
        report.note("the main conversation", advice);
    }
    let mut files = NamedFiles::new();
    if !source.is_in_place {
        move_files(config, source, &target.paths, &mut files);
    }
    files
}

fn move_files(value: &mut Value, source: &Source, paths: &Paths, files: &mut NamedFiles) {
    for (key, value) in value.as_object_mut().into_iter().flatten() {
        let named =
            value.as_str().filter(|_| FILE_KEYS.contains(&key.as_str())).map(|path| source.locate(path));
        if let Some(from) = named.filter(|file| file.is_file())
            && let Ok(inside) = from.strip_prefix(&source.folder)
        {
            let inside = inside.strip_prefix("credentials").unwrap_or(inside);
            let to = paths.credentials_dir().join("imported").join(inside);
            *value = to
                .strip_prefix(paths.config_file().parent().unwrap_or(&to))
                .unwrap_or(&to)
                .to_string_lossy()
                .into();
            files.push((from, to));
        } else {
            move_files(value, source, paths, files);
        }
    }
}

impl Settings {
    /// With no config here, `wanted` becomes it. Otherwise ours gains the settings that it lacks.
    pub fn settle(source: &Source, wanted: Value, env: Env, target: &mut Target) -> Result<Self> {
        let paths = target.paths.clone();
        let file = paths.config_file();
        let ours = file.exists().then(|| Document::read(&paths, file)).transpose()?;
        let is_new_file = ours.is_none() && source.document.is_some();

        let mut merged = ours.as_ref().map(|ours| ours.merged().clone()).unwrap_or_default();
        let mut followed = Vec::new();
        for (keys, value) in units(&wanted, &[]) {
            let (key, theirs) = (keys.join("."), ledger::digest(value.to_string()));
            let name = format!("setting {key}");
            let present = found(&merged, &keys).map(|value| ledger::digest(value.to_string()));
            match target.ledger.judge(&name, &theirs, present.as_deref()) {
                _ if is_new_file => target.report.count(Kind::Settings, true),
                Verdict::Carry => {
                    json::set(&mut merged, &keys, value.clone());
                    target.report.count(Kind::Settings, true);
                }
                Verdict::Conflict if !source.is_in_place => {
                    target.report.lose(key, "the config here has another value, which stays");
                    continue;
                }
                Verdict::Leave | Verdict::Conflict => target.report.count(Kind::Settings, false),
            }
            followed.push((name, theirs));
        }

        let their_channels = wanted["channels"].clone();
        let (base, value) = match (ours, &source.document) {
            (Some(ours), _) => (ours, if source.is_in_place { wanted } else { merged }),
            (None, Some(theirs)) if !theirs.has_includes() => (theirs.clone(), wanted),
            (None, _) => (Document::empty(file), wanted),
        };
        let mut editor = Editor { paths, env, base, value };
        Ok(Self { draft: editor.load(&mut target.report)?, editor, is_new_file, their_channels, followed })
    }

    pub fn config(&self) -> &Config {
        &self.draft.config
    }

    /// Whether all who may write to `app` were let in by the source, and reached the same agent there.
    pub fn lets_in_only_their_equals(&self, app: &str) -> bool {
        let value = &self.editor.value;
        let is_bound = |binding: &Value| binding["match"]["channel"] == app || binding["channel"] == app;
        value["channels"][app] == self.their_channels[app] && !json::items(&value["bindings"]).any(is_bound)
    }

    /// Adds to `commands.ownerAllowFrom`.
    pub fn add_owner(&mut self, owner: &str, report: &mut Report) -> Result<()> {
        let value = &mut self.editor.value;
        let owners =
            json::items(&value["commands"]["ownerAllowFrom"]).cloned().chain([owner.into()]).collect();
        json::set(value, &["commands", "ownerAllowFrom"], owners);
        self.draft = self.editor.load(report)?;
        Ok(())
    }

    pub fn save(&mut self, named_files: &NamedFiles, target: &mut Target) -> Result<()> {
        let Editor { paths, base, value, .. } = &self.editor;
        if self.is_new_file || !json::changes(base.merged(), value).is_empty() {
            let file = disk::real(paths.config_file());
            target.write(&file, |_| self.draft.save().map_err(io::Error::other))?;
        }
        self.followed.drain(..).for_each(|(name, digest)| target.ledger.follow(name, digest));

        let config = &self.draft.config;
        for key in &config.inactive_keys {
            target.report.lose(key, "it stays in the config, but has no effect here");
        }
        for warning in &config.warnings {
            // The draft was loaded before these files were in their place.
            let is_early = |key: &&String| key.ends_with("tokenFile") && !named_files.is_empty();
            // Of a chat app that is missing as a whole, no key needs naming.
            let is_covered = |key: &&String| {
                let app = key.strip_prefix("channels.").and_then(|rest| rest.split('.').next());
                app.is_some_and(|app| app != "defaults" && !people::has_app(config, app))
            };
            if let Some(key) = warning.key.as_ref().filter(|key| !is_early(key) && !is_covered(key)) {
                target.report.lose(key, &warning.message);
            }
        }
        if let Err(problem) = config.default_model() {
            target.report.note("the model", problem.reason);
        }
        Ok(())
    }
}

impl Editor {
    /// Leaves out the settings that are refused, as long as they restrict nobody.
    fn load(&mut self, report: &mut Report) -> Result<Draft> {
        loop {
            let text = self.base.patched(&json::changes(self.base.merged(), &self.value))?;
            let refusal = match Draft::of_text(&self.paths, self.env.clone(), text) {
                Err(moltbot_config::Error::Invalid(refusal)) => refusal,
                loaded => return Ok(loaded?),
            };
            let Some(key) = refusal.key else { return Err(Error::Unusable(refusal.message)) };
            let restricts = RESTRICTING.iter().any(|word| key.to_lowercase().contains(word));
            let pointer = format!(".{key}").replace(['.', '['], "/").replace(']', "");
            let (parent, last) = pointer.rsplit_once('/').unwrap_or_default();
            // A whole section may hold restrictions under any name.
            let is_plain = self.value.pointer(&pointer).is_some_and(|it| !it.is_object() && !it.is_array());
            if restricts || !is_plain || json::remove(&mut self.value, parent, last).is_none() {
                return Err(Error::Unusable(format!("{key}: {}", refusal.message)));
            }
            report.lose(key, refusal.message);
        }
    }
}

/// The settings that are compared one by one, each with its keys.
fn units<'a>(value: &'a Value, keys: &[&'a str]) -> Vec<(Vec<&'a str>, &'a Value)> {
    // Half of each side's could send one side's secret to the other's address, or open an account to strangers.
    let is_whole = matches!(
        keys,
        ["models", "providers", _]
            | ["mcp", "servers", _]
            | ["channels", _]
            | ["gateway", "auth" | "remote" | "tls"]
            | ["agents", "defaults", "model" | "memorySearch"]
            | ["tts" | "talk"]
            | ["messages", "tts"]
    );
    match (keys, value) {
        // Owners are added one by one, and the rest is the source's own bookkeeping.
        (["commands", "ownerAllowFrom"] | ["meta" | "wizard"], _) | (_, Value::Null) => Vec::new(),
        (_, Value::Object(fields)) if !is_whole => {
            fields.iter().flat_map(|(key, field)| units(field, &[keys, &[key.as_str()]].concat())).collect()
        }
        _ => vec![(keys.to_vec(), value)],
    }
}

/// What is at `keys`, or else what stands in the way.
fn found<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    match (value, keys) {
        (Value::Null, _) => None,
        (Value::Object(fields), [key, rest @ ..]) => found(fields.get(*key)?, rest),
        _ => Some(value),
    }
}
