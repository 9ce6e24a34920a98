//! Reading the zip file, which may be damaged, or not be ours.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use moltbot_broker::disk;
use serde::Deserialize;
use zip::ZipArchive;

use crate::error::{Error, Result, cannot};
use crate::manifest::{self, Entry, Kind, Manifest, Tree};

/// Enough for millions of files.
const MAX_MANIFEST_BYTES: u64 = 1 << 30;

/// A backup that has been read to its end and found whole.
pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open(file: &Path) -> Result<(Self, Manifest)> {
        let opened = BufReader::new(File::open(file).map_err(cannot("read", file))?);
        let verify = || -> Result<(Self, Manifest), String> {
            let zip = ZipArchive::new(opened).map_err(|_| "it is cut short, or is no zip file".to_owned())?;
            let mut archive = Self(zip);
            let manifest = archive.manifest()?;
            manifest.check()?;
            for tree in manifest.trees() {
                for entry in tree.entries.iter().filter(|entry| entry.size().is_some()) {
                    let damaged = |error| format!("{:?} is damaged ({error})", tree.member(&entry.path));
                    archive.copy(tree, entry, &mut io::sink()).map_err(damaged)?;
                }
            }
            Ok((archive, manifest))
        };
        verify().map_err(|reason| Error::Unusable { file: file.to_owned(), reason })
    }

    /// Fills the empty `folder`, whose path has no links. Folders [get their modes](finish_folders) later, since one
    /// that may not be written cannot be moved.
    pub fn unpack(&mut self, tree: &Tree, folder: &Path) -> Result<()> {
        let mut written = Vec::new();
        for entry in &tree.entries {
            let path = folder.join(&entry.path);
            self.create(tree, entry, &path).map_err(cannot("write", &path))?;
            written.push(path);
        }
        disk::sync(written.iter().map(|path| path.as_path())).map_err(cannot("write", folder))
    }

    fn create(&mut self, tree: &Tree, entry: &Entry, path: &Path) -> io::Result<()> {
        match &entry.kind {
            Kind::Folder => return fs::create_dir(path),
            Kind::Link { to } => symlink(to, path)?,
            Kind::File { .. } => {
                self.copy(
                    tree,
                    entry,
                    &mut File::options().write(true).create_new(true).mode(0o600).open(path)?,
                )?;
                // Nothing comes back set-user-id, for the user may now be another.
                disk::set_mode(path, entry.mode & 0o777)?;
            }
        }
        disk::set_modified(path, entry.modified)
    }

    fn copy(&mut self, tree: &Tree, entry: &Entry, to: &mut impl Write) -> io::Result<()> {
        let size = entry.size().unwrap_or_default();
        // Asking for one byte more reaches the member's end, where its checksum is compared.
        let mut member = self.0.by_name(&tree.member(&entry.path))?.take(size.saturating_add(1));
        if io::copy(&mut member, to)? != size {
            return Err(io::Error::other("it is not of the stated size"));
        }
        Ok(())
    }

    fn manifest(&mut self) -> Result<Manifest, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
            release: String,
        }

        fn damaged(error: impl std::fmt::Display) -> String {
            format!("its {} is damaged ({error})", manifest::MEMBER)
        }

        let member = self.0.by_name(manifest::MEMBER).map_err(|_| "it is no backup of Moltbot".to_owned())?;
        let mut json = Vec::new();
        member.take(MAX_MANIFEST_BYTES).read_to_end(&mut json).map_err(damaged)?;
        let Header { version, release } = serde_json::from_slice(&json).map_err(damaged)?;
        if version > manifest::VERSION {
            return Err(format!("it was made by Moltbot {}; upgrade this one", release.escape_debug()));
        }
        serde_json::from_slice(&json).map_err(damaged)
    }
}

/// Gives the folders of a tree that is now in `root` their modes and times.
pub fn finish_folders(tree: &Tree, root: &Path) -> Result<()> {
    for entry in tree.entries.iter().rev().filter(|entry| matches!(entry.kind, Kind::Folder)) {
        let path = root.join(&entry.path);
        let set = disk::set_modified(&path, entry.modified).and_then(|()| disk::set_mode(&path, entry.mode));
        set.map_err(cannot("set the mode of", &path))?;
    }
    Ok(())
}
