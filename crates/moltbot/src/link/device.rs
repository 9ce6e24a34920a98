//! This machine as a device of other gateways: its key, the tokens that each has given it, and their pins.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use moltbot_config::Config;
use moltbot_protocol::{Fingerprint, Identity, Role};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

const KEY_FILE: &str = "key.der";

pub struct Device {
    folder: PathBuf,
}

impl Device {
    pub fn of(config: &Config) -> anyhow::Result<Self> {
        config.paths.ensure_state_dir()?;
        let folder = config.paths.credentials_dir().join("device");
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&folder).with_context(|| cannot("create", &folder))?;
        Ok(Self { folder })
    }

    /// Makes the key if there is none. It never replaces another, so racing commands agree on one.
    pub fn identity(&self) -> anyhow::Result<Identity> {
        let file = self.folder.join(KEY_FILE);
        if !file.exists() {
            let key = Identity::generate().context("cannot make a device key")?;
            match self.draft(&key).and_then(|draft| Ok(draft.persist_noclobber(&file)?)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                other => drop(other.with_context(|| cannot("write", &file))?),
            }
        }
        Identity::from_pkcs8(&fs::read(&file).with_context(|| cannot("read", &file))?)
            .with_context(|| format!("{} is not a key; delete it and pair again", file.display()))
    }

    pub fn token(&self, url: &str, role: Role) -> Option<String> {
        fs::read_to_string(self.token_file(url, role)).ok()
    }

    pub fn keep_token(&self, url: &str, role: Role, token: &str) -> anyhow::Result<()> {
        self.keep(&self.token_file(url, role), token)
    }

    /// The certificate with which a node last connected to `url`.
    pub fn pin(&self, url: &str) -> Option<Fingerprint> {
        fs::read_to_string(self.file(url, "pin")).ok()?.parse().ok()
    }

    pub fn keep_pin(&self, url: &str, pin: Fingerprint) -> anyhow::Result<()> {
        self.keep(&self.file(url, "pin"), &pin.to_string())
    }

    fn keep(&self, file: &Path, text: &str) -> anyhow::Result<()> {
        let kept = self.draft(text.as_bytes()).and_then(|draft| Ok(draft.persist(file)?));
        kept.map(drop).with_context(|| cannot("write", file))
    }

    fn token_file(&self, url: &str, role: Role) -> PathBuf {
        self.file(url, if role == Role::Node { "node-token" } else { "token" })
    }

    fn file(&self, url: &str, extension: &str) -> PathBuf {
        self.folder.join(hex::encode(Sha256::digest(url))).with_extension(extension)
    }

    /// With mode 0600.
    fn draft(&self, content: &[u8]) -> io::Result<NamedTempFile> {
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}
