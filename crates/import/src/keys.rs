//! The source's `.env` and its models' keys. Both end up as variables in our own `.env`.

use std::collections::BTreeMap;
use std::{io, iter};

use moltbot_config::{Config, Env};
use moltbot_models::Preset;
use serde_json::Value;

use crate::error::Result;
use crate::source::{Source, read_json};
use crate::target::Target;
use crate::{Kind, Report, disk, json, ledger};

const OLD_PREFIXES: [&str; 2] = ["OPENCLAW_", "CLAWDBOT_"];
/// What is still read under our own prefix.
const RENAMED: [&str; 3] = ["GATEWAY_TOKEN", "GATEWAY_PASSWORD", "GATEWAY_PORT"];
/// As many numbered variables as are looked for beside a key's usual one.
const NUMBERED_KEYS: usize = 20;

/// Our `.env` as it will be.
pub struct Variables {
    all: BTreeMap<String, String>,
    added: Vec<String>,
    /// For the ledger, once the file is written.
    seen: Vec<String>,
}

impl Variables {
    /// A key for a provider that is defined in the config is referred to from `config`.
    pub fn gather(source: &Source, config: &mut Value, target: &mut Target) -> Result<Self> {
        let (ours, _) = Env::of_file(&target.paths.state_dir().join(".env"))?;
        let all = ours.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut variables = Self { all, added: Vec::new(), seen: Vec::new() };

        let (theirs, unreadable) = Env::of_file(&source.folder.join(".env"))?;
        unreadable.iter().for_each(|line| target.report.lose("a variable", line));
        for (name, value) in theirs.iter() {
            let renamed = OLD_PREFIXES.iter().find_map(|&prefix| name.strip_prefix(prefix));
            let renamed = renamed.filter(|rest| RENAMED.contains(rest)).map(|rest| format!("MOLTBOT_{rest}"));
            for ours in iter::once(name.to_owned()).chain(renamed) {
                variables.add(ours, value, name, target);
            }
        }
        for (name, profile) in profiles(source, &mut target.report) {
            let added = variables.add_key(&profile, config, target);
            target.report.or_lose(format_args!("credential {name}"), added);
        }
        Ok(variables)
    }

    /// Our variables as they will be, over those of the process.
    pub fn environment(&self) -> Env {
        let ours = self.all.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        ours.chain(Env::of_process().iter()).collect()
    }

    /// `config` was loaded with [`Self::environment`].
    pub fn save(&mut self, config: &Config, target: &mut Target) -> Result<()> {
        let names: Vec<_> = self.added.iter().map(String::as_str).collect();
        if !names.is_empty() {
            let file = disk::real(&config.env_file());
            target.write(&file, |_| config.keep_variables(&names).map_err(io::Error::other))?;
        }
        self.seen.drain(..).for_each(|name| target.ledger.add(name));
        Ok(())
    }

    /// The ledger knows it by its value and `known_as`, since a key's number depends on which others are here.
    fn add(&mut self, name: String, value: &str, known_as: &str, target: &mut Target) {
        let seen = format!("variable {known_as} {}", ledger::digest(value));
        match self.all.get(&name) {
            Some(ours) if ours == value => target.report.count(Kind::Keys, false),
            _ if target.ledger.has(&seen) => target.report.count(Kind::Keys, false),
            Some(_) => return target.report.lose(name, "our .env has another value for it, which stays"),
            None => {
                self.all.insert(name.clone(), value.to_owned());
                self.added.push(name);
                target.report.count(Kind::Keys, true);
            }
        }
        self.seen.push(seen);
    }

    fn add_key(
        &mut self,
        profile: &Value,
        config: &mut Value,
        target: &mut Target,
    ) -> Result<(), &'static str> {
        if profile["type"] != "api_key" {
            return Err("a subscription's sign-in cannot be used here; set an API key for that provider");
        }
        let key = json::text(&profile["key"]).ok_or("the key is kept elsewhere; put it in our .env")?;
        let provider = json::text(&profile["provider"]).unwrap_or_default();
        let definition = &config["models"]["providers"][&provider];
        if definition["apiKey"] == key {
            return Ok(());
        }
        let usual = Preset::find(&provider).and_then(|preset| preset.key_variable);
        if usual.is_none() && !definition.is_object() {
            return Err("its provider is not known here; define it under models.providers, and import again");
        }
        let own = || {
            format!("{provider}_API_KEY").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        };
        let first = usual.map_or_else(own, str::to_owned);
        let name = (iter::once(first.clone())
            .chain((1..=NUMBERED_KEYS).map(|number| format!("{first}_{number}"))))
        .find(|name| self.all.get(name).is_none_or(|present| *present == key))
        .ok_or("its provider has too many keys already")?;

        // The usual variables are looked for only where the config names no key.
        let reference = Value::from(format!("${{{name}}}"));
        let is_named = definition["apiKey"] == reference
            || json::items(&definition["apiKeys"]).any(|it| *it == reference);
        if !is_named && (usual.is_none() || !definition["apiKey"].is_null()) {
            let keys = json::items(&definition["apiKeys"]).cloned().chain([reference]).collect();
            json::set(config, &["models", "providers", provider.as_str(), "apiKeys"], keys);
        }
        self.add(name, &key, &first, target);
        Ok(())
    }
}

/// Every stored credential, with its name.
fn profiles(source: &Source, report: &mut Report) -> Vec<(String, Value)> {
    let shared = source.rows("config_machine_state", report);
    let shared = shared.iter().filter(|row| row["state_key"] == "authProfiles.store");
    let mut stores: Vec<_> = shared.map(|row| json::embedded(&row["value_json"])).collect();
    for agent in &source.agents {
        let rows = agent.database.as_ref().map(|database| database.rows("auth_profile_store", report));
        stores.extend(rows.iter().flatten().map(|row| json::embedded(&row["store_json"])));
        stores.push(read_json(&agent.folder.join("agent/auth-profiles.json"), report));
    }
    let mut profiles = Vec::new();
    for (name, profile) in stores.iter().flat_map(|store| json::fields(&store["profiles"])) {
        let named = (name.clone(), profile.clone());
        if !profiles.contains(&named) {
            profiles.push(named);
        }
    }
    profiles
}
