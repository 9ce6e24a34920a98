//! Reloading when the config's files change.
//!
//! The bell only says that something happened in a folder. Whether it concerns the config is told by the files'
//! stamps, so it makes no difference how an editor saves, or through how many links.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::sleep;

use super::bell::Bell;
use crate::Shared;

/// An editor saves in several steps, and between them the file may be absent or half written.
const SETTLING_TIME: Duration = Duration::from_millis(100);
/// How often to look where there is no bell, or the last load failed and so left its files unknown.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);

/// Runs until it is dropped.
pub async fn follow_files(shared: Arc<Shared>) {
    let mut reloads = shared.reloads();
    let mut bell = Bell::default();
    // Nothing has been seen yet, so an edit made while the gateway was starting is not missed.
    let mut seen = Vec::new();
    loop {
        let config = reloads.borrow_and_update().config.clone();
        if !config.reloads() {
            let _ = reloads.changed().await;
            continue;
        }
        let files = config.watched_files();
        let can_ring = bell.listen_in(files.iter().flat_map(|file| folders_of(file)));
        let stamps: Vec<_> = files.into_iter().map(Stamp::of).collect();
        if stamps != seen || shared.live.has_failed() {
            seen = stamps;
            super::change(&shared, |shared| shared.live.reload(false)).await;
        }
        tokio::select! {
            () = bell.rung() => sleep(SETTLING_TIME).await,
            () = sleep(LOOK_INTERVAL), if !can_ring || shared.live.has_failed() => {}
            _ = reloads.changed() => {}
        }
    }
}

/// The folder of `file`, and that of its target if it is a link.
fn folders_of(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [std::path::absolute(file), fs::canonicalize(file)]
        .into_iter()
        .filter_map(|file| Some(file.ok()?.parent()?.to_owned()))
}

#[derive(PartialEq)]
struct Stamp {
    file: PathBuf,
    size: Option<u64>,
    modified: Option<SystemTime>,
    /// Tells a replacement that was given its predecessor's time, as a package manager does.
    created: Option<SystemTime>,
}

impl Stamp {
    fn of(file: PathBuf) -> Self {
        let metadata = fs::metadata(&file).ok();
        Self {
            file,
            size: metadata.as_ref().map(Metadata::len),
            modified: metadata.as_ref().and_then(|metadata| metadata.modified().ok()),
            created: metadata.and_then(|metadata| metadata.created().ok()),
        }
    }
}
