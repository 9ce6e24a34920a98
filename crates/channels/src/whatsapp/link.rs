//! Linking to a phone and unlinking, and the folder that holds the link.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::companion::Companion;
use super::wire::{Account, Call, Failure, Report};
use super::{Settings, ids};
use crate::{Error, Identity, Result};

/// The first QR code lasts a minute, and a first connection has much to fetch.
const PATIENCE: Duration = Duration::from_secs(120);

/// Links the account to a phone. `show_code` gets the text of a QR code, and again whenever that is replaced.
pub async fn log_in(
    settings: &Settings,
    state_dir: &Path,
    mut show_code: impl FnMut(&str) + Send,
) -> Result<Identity> {
    let link = Link::take(state_dir)?;
    let mut companion = Companion::start(settings, "link", &link.keys()).await?;
    let outcome = connect(&mut companion, &mut show_code).await;
    companion.stop().await;
    let account = outcome?.map_err(|failure| link.ended(failure))?;
    link.remember(&account)?;
    Ok(ids::identity(&account))
}

/// Removes the link from the phone and its keys from the disk. If WhatsApp cannot be reached, both stay.
pub async fn log_out(settings: &Settings, state_dir: &Path) -> Result<()> {
    let link = Link::take(state_dir)?;
    if account(state_dir).is_ok() {
        let mut companion = Companion::start(settings, "unlink", &link.keys()).await?;
        let outcome = match connect(&mut companion, &mut |_| {}).await {
            Ok(Ok(_)) => companion.calls.make(Call::LogOut).await.map(drop),
            Ok(Err(Failure::Unlinked)) => Ok(()),
            Ok(Err(failure)) => Err(failure.into()),
            Err(error) => Err(error),
        };
        companion.stop().await;
        outcome?;
    }
    link.forget()
}

async fn connect(
    companion: &mut Companion,
    show_code: &mut (impl FnMut(&str) + Send),
) -> Result<Result<Account, Failure>> {
    loop {
        match companion.next_within(PATIENCE).await? {
            Report::Qr { code } => show_code(&code),
            Report::Connected { account } => return Ok(Ok(account)),
            Report::Ended { failure } => return Ok(Err(failure)),
            _ => {}
        }
    }
}

/// The account as of its last connection. Reading it disturbs no companion that is running.
pub(super) fn account(state_dir: &Path) -> Result<Account> {
    let text = fs::read(account_file(state_dir)).map_err(|_| Failure::Unlinked)?;
    Ok(serde_json::from_slice(&text).map_err(|_| Failure::Unlinked)?)
}

/// The sole right to use a link. Two connections with the same keys would throw each other off.
pub(super) struct Link {
    state_dir: PathBuf,
    _lock: File,
}

impl Link {
    pub fn take(state_dir: &Path) -> Result<Self> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(keys(state_dir)).map_err(unwritable)?;
        let lock = File::create(state_dir.join("lock")).map_err(unwritable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { state_dir: state_dir.into(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::Conflict {
                reason: "a gateway or a login has this WhatsApp link open".into(),
                wait: Duration::from_secs(5),
            }),
            Err(TryLockError::Error(error)) => Err(unwritable(error)),
        }
    }

    pub fn keys(&self) -> PathBuf {
        keys(&self.state_dir)
    }

    pub fn remember(&self, account: &Account) -> Result<()> {
        let file = account_file(&self.state_dir);
        let draft = file.with_extension("new");
        let write = || {
            let out = File::create(&draft)?;
            serde_json::to_writer(&out, account)?;
            out.sync_all()?;
            fs::rename(&draft, &file)
        };
        write().map_err(unwritable)
    }

    /// Keys that WhatsApp has disowned would stand in the way of the next login.
    pub fn ended(&self, failure: Failure) -> Error {
        let tidied = if failure == Failure::Unlinked { self.forget() } else { Ok(()) };
        tidied.err().unwrap_or_else(|| failure.into())
    }

    fn forget(&self) -> Result<()> {
        match fs::remove_dir_all(self.keys()) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unwritable(error)),
            _ => Ok(()),
        }
    }
}

fn keys(state_dir: &Path) -> PathBuf {
    state_dir.join("link")
}

fn account_file(state_dir: &Path) -> PathBuf {
    keys(state_dir).join("account.json")
}

fn unwritable(error: io::Error) -> Error {
    Error::Settings(format!("the WhatsApp link's folder under credentials/ cannot be written: {error}"))
}
