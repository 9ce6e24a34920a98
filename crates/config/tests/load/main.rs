//! Config files in, settings or messages out.
#![allow(clippy::unwrap_used)]

mod access;
mod editing;
mod environment;
mod files;
mod messages;
mod properties;
mod settings;

use std::fs;
use std::path::PathBuf;

use moltbot_config::{Config, Env, Error, Paths};
use tempfile::TempDir;

/// A scratch home. Messages come back with the state folder left out of their paths.
struct Home {
    folder: TempDir,
    env: Env,
}

impl Home {
    fn with(config: impl AsRef<[u8]>) -> Self {
        Self::empty().and("moltbot.json", config)
    }

    fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), env: Env::default() }
    }

    /// Adds a file, named from the state folder.
    fn and(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.paths().state_dir().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn env(self, variables: &[(&str, &str)]) -> Self {
        Self { env: variables.iter().copied().collect(), ..self }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn paths(&self) -> Paths {
        Paths::in_home(self.folder.path())
    }

    fn load_in(&self, folder: &str) -> Result<Config, Error> {
        Config::load_with(self.paths(), self.env.clone(), Some(&self.path(folder)))
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.load_in("").unwrap()
    }

    /// What keeps the config from loading, or else its first rule that was not understood.
    #[track_caller]
    fn error(&self) -> String {
        match self.load_in("") {
            Ok(config) => self.shorten(&config.unclear_rules[0]),
            Err(error) => self.shorten(error),
        }
    }

    #[track_caller]
    fn warnings(&self) -> Vec<String> {
        self.load().warnings.iter().map(|warning| self.shorten(warning)).collect()
    }

    fn shorten(&self, message: impl ToString) -> String {
        message.to_string().replace(&self.paths().state_dir().join("").display().to_string(), "")
    }
}
