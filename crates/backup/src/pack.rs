//! Writing the zip file. An agent may be at work in the folders meanwhile, so no link is ever followed.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use moltbot_broker::{FileKind, Stat, disk};
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use crate::error::{Result, cannot};
use crate::manifest::{self, Entry, Kind, Manifest, Tree};

/// From here on a member has the wider headers, well before deflating could take it past 4 GiB.
const LARGE_BYTES: u64 = 1 << 31;

pub struct Packer {
    zip: ZipWriter<BufWriter<File>>,
    /// By member: what its file looked like, and how much of it was read.
    packed: HashMap<String, (Stat, u64)>,
    pub left_out: BTreeSet<String>,
}

impl Packer {
    pub fn new(file: File) -> Self {
        Self { zip: ZipWriter::new(BufWriter::new(file)), packed: HashMap::new(), left_out: BTreeSet::new() }
    }

    /// Adds to `tree`, below `path`, all that the folder `source` holds, apart from the paths that it `skips`.
    pub fn add_all(
        &mut self,
        tree: &mut Tree,
        path: &Path,
        source: &Path,
        skips: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let mut pending = vec![(path.to_owned(), source.to_owned())];
        while let Some((path, source)) = pending.pop() {
            for (name, _) in self.if_readable(&source, disk::list(&source))?.unwrap_or_default() {
                let (path, source) = (path.join(&name), source.join(&name));
                if !skips(&path) && self.add(tree, &path, &source)? == Some(FileKind::Dir) {
                    pending.push((path, source));
                }
            }
        }
        Ok(())
    }

    /// Adds one file, link or folder, without what a folder holds, and says which it was.
    pub fn add(&mut self, tree: &mut Tree, path: &Path, source: &Path) -> Result<Option<FileKind>> {
        let Some(stat) = self.if_readable(source, disk::stat(source))?.flatten() else { return Ok(None) };
        let found = match stat.kind {
            FileKind::Dir => Some((stat, Kind::Folder)),
            FileKind::Link => {
                self.if_readable(source, disk::read_link(source))?.map(|to| (stat, Kind::Link { to }))
            }
            FileKind::File => self.content(tree.member(path), source, stat)?,
            // Sockets and pipes have no content.
            FileKind::Other => None,
        };
        let Some((stat, kind)) = found else { return Ok(None) };
        tree.entries.push(Entry { path: path.to_owned(), kind, mode: stat.mode, modified: stat.modified });
        Ok(Some(stat.kind))
    }

    pub fn finish(mut self, manifest: &Manifest) -> io::Result<()> {
        self.zip.start_file(manifest::MEMBER, SimpleFileOptions::default())?;
        self.zip.write_all(&serde_json::to_vec(manifest)?)?;
        self.zip.finish()?.into_inner()?.sync_all()
    }

    /// Packs a file, unless it has been packed as it is now.
    fn content(&mut self, member: String, source: &Path, stat: Stat) -> Result<Option<(Stat, Kind)>> {
        if let Some(&(_, size)) = self.packed.get(&member).filter(|(earlier, _)| *earlier == stat) {
            return Ok(Some((stat, Kind::File { size })));
        }
        let Some((file, stat)) = self.if_readable(source, disk::open(source))? else { return Ok(None) };
        let size = self.write(&member, file, &stat).map_err(cannot("back up", source))?;
        self.packed.insert(member, (stat, size));
        Ok(Some((stat, Kind::File { size })))
    }

    fn write(&mut self, member: &str, file: File, stat: &Stat) -> io::Result<u64> {
        if self.packed.contains_key(member) {
            self.zip.hide_file(member)?;
        }
        let options = SimpleFileOptions::default()
            .unix_permissions(stat.mode)
            .last_modified_time(zip_time(stat.modified).unwrap_or_default())
            .large_file(stat.size >= LARGE_BYTES);
        self.zip.start_file(member, options)?;
        io::copy(&mut file.take(stat.size), &mut self.zip)
    }

    /// What has just gone, or may not be read, does not cost the whole backup.
    fn if_readable<T>(&mut self, source: &Path, read: io::Result<T>) -> Result<Option<T>> {
        match read {
            Ok(found) => Ok(Some(found)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.left_out.insert(format!("Left out {}, which you may not read.", source.display()));
                Ok(None)
            }
            Err(error) => Err(cannot("read", source)(error)),
        }
    }
}

/// For those who unzip a single file. Zip's times are local, and from 1980 to 2107.
fn zip_time(time: SystemTime) -> Option<DateTime> {
    TimeZone::system().to_datetime(Timestamp::try_from(time).ok()?).try_into().ok()
}
