//! Showing and changing the main config file.
//!
//! An edit works on the file's text and never on loaded settings, so comments, `${NAME}` references and includes
//! stay as their owner wrote them. Nothing is written unless the result loads.

mod agents;
mod comments;
mod foreign;
mod key;
mod masks;
mod patch;
mod secrets;
mod splice;
mod syntax;
mod values;

use std::path::Path;

use serde_json::Value;

pub use self::foreign::Document;
pub use self::key::Key;
pub use self::masks::MASK;
use self::masks::Orphan;
use self::secrets::Secrets;
pub use self::secrets::is_secret_name;
pub use self::values::parse_json5;
use crate::{Config, Diagnostic, Error, document, text_file};

/// The main config file as it is on the disk, which may not be what a running process has in force.
pub struct ConfigFile<'a> {
    /// Says where the file is, and which variables a new text is tried with.
    loaded: &'a Config,
    /// `None` if there is no file.
    text: Option<String>,
}

/// The file with its secrets masked. A view that cannot be parsed cannot be masked either, and is left out.
#[derive(Debug)]
pub struct Views {
    pub raw: Option<String>,
    pub parsed: Option<Value>,
    /// With its includes merged in. Variables stay references.
    pub merged: Option<Value>,
}

/// A text that is known to load, and can be saved.
pub struct Draft {
    text: String,
    pub config: Config,
}

impl<'a> ConfigFile<'a> {
    pub fn read(loaded: &'a Config) -> Result<Self, Error> {
        let path = loaded.paths.config_file();
        let text = (!text_file::is_absent(path)).then(|| text_file::read(path));
        Ok(Self { loaded, text: text.transpose().map_err(Error::io("read", path))? })
    }

    /// The text with its secrets, or `None` if there is no file.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Loads this text, to learn what is wrong with it.
    pub fn check(&self) -> Result<Config, Error> {
        self.loaded.load_again(self.text())?.fit_to_serve()
    }

    pub fn views(&self) -> Views {
        let Some(text) = self.text() else { return Views { raw: None, parsed: None, merged: None } };
        let secrets = self.secrets();
        let tree = syntax::parse(self.path(), text).ok().inspect(|tree| masks::hide(tree, &secrets));
        let mut merged = self.merged(text).ok();
        merged.iter_mut().for_each(|merged| masks::hide_in_value(merged, &secrets));
        Views {
            raw: tree.as_ref().map(ToString::to_string),
            parsed: tree.and_then(|tree| tree.to_serde_value()),
            merged,
        }
    }

    /// Takes `text` as the whole file. Each [`MASK`] in it stands for what the file has there now.
    pub fn replaced(&self, text: &str) -> Result<Draft, Error> {
        let tree = syntax::parse_object(self.path(), text.trim_start_matches('\u{feff}'))?;
        // A broken file can be replaced, though no secret can be taken from it.
        let present = self.text().and_then(|text| syntax::parse(self.path(), text).ok());
        masks::restore(&tree, present.as_ref(), &self.secrets()).map_err(|orphan| match orphan {
            Orphan::Key(key) => {
                self.refusal(key, "is masked, but this file has no value there to keep; give the real one")
            }
            Orphan::Comment => {
                let message = format!(
                    "a new or edited comment holds {MASK}, so its secret would be lost; \
                     leave that line as it was, or take the mask out of it"
                );
                Diagnostic::new(self.path(), None, message).into()
            }
        })?;
        let text = tree.to_string();
        if text.len() > text_file::MAX_BYTES {
            let message = format!("would be larger than {} MiB", text_file::MAX_BYTES >> 20);
            return Err(Diagnostic::new(self.path(), None, message).into());
        }
        Ok(Draft { config: self.loaded.load_again(Some(&text))?.fit_to_serve()?, text })
    }

    /// Applies a merge patch (RFC 7386) that is written in JSON5: objects merge, `null` removes a key, and
    /// anything else replaces it.
    pub fn patched(&self, changes: &str) -> Result<Draft, Error> {
        if self.text().is_none_or(|text| text.trim().is_empty()) {
            // Patching what an accident has left would make the loss final.
            self.loaded.reload()?;
        }
        let changes = syntax::parse_object(Path::new("the patch"), changes)?.to_serde_value();
        let changes = changes.and_then(|changes| changes.as_object().cloned()).unwrap_or_default();
        let tree = syntax::parse(self.path(), self.text().unwrap_or_default())?;
        patch::apply(&tree.object_value_or_set(), &changes);
        let draft = self.replaced(&tree.to_string())?;
        match patch::first_unmet(&self.merged(&draft.text)?, &changes) {
            Some(key) => Err(self.refusal(key, "is set in an included file; change it there")),
            None => Ok(draft),
        }
    }

    fn path(&self) -> &Path {
        self.loaded.paths.config_file()
    }

    fn merged(&self, text: &str) -> Result<Value, Error> {
        Ok(document::read(&self.loaded.paths, Some(text), &mut Vec::new(), &mut Vec::new())?.to_json())
    }

    fn secrets(&self) -> Secrets {
        let written = self.text().and_then(|text| syntax::parse(self.path(), text).ok()?.to_serde_value());
        Secrets::among(written.iter().chain([self.loaded.resolved()]), &self.loaded.env)
    }

    fn refusal(&self, key: String, message: &str) -> Error {
        Diagnostic { key: Some(key), ..Diagnostic::new(self.path(), None, message) }.into()
    }
}

impl Draft {
    /// The file as it will be.
    pub fn file(&self) -> ConfigFile<'_> {
        ConfigFile { loaded: &self.config, text: Some(self.text.clone()) }
    }

    /// Replaces the file in one step. It keeps its mode and encoding, and a link to it stays a link.
    pub fn save(&self) -> Result<(), Error> {
        let path = self.config.paths.config_file();
        self.config.paths.ensure_state_dir()?;
        text_file::replace(path, &self.text).map_err(Error::io("write", path))
    }
}
