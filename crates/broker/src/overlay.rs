//! The file system as one run sees it: the disk, with the run's changes laid over it.
//!
//! Every entry of the overlay points at something real, its source. A new file's source is a slot in the run's
//! locker; a moved folder's is the place where it still lies. So moving or removing a tree edits one entry, and
//! landing it is one rename.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustix::io::Errno;

use crate::disk::{self, FileKind, Stat};
use crate::seen::Seen;
use crate::vault::{Locker, Vault};

/// Linux's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 255;
/// Far above real folders, and low enough for the overlay to be walked by recursion.
const MAX_DEPTH: usize = 256;

#[derive(Debug)]
pub(crate) struct Overlay {
    pub root: Entry,
    pub seen: Seen,
    pub locker: Option<Locker>,
    pub staged_bytes: u64,
    vault: Vault,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub source: PathBuf,
    pub origin: Origin,
    pub mode: Option<u32>,
    pub modified: Option<SystemTime>,
    /// What differs from the source's own entries. `None` hides one.
    pub children: BTreeMap<OsString, Option<Entry>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// One of the owner's files.
    Disk,
    /// Made by this run.
    Staged,
    /// Staged, and only added to after its first `kept` bytes, so it can land on top of someone else's change.
    Appended { kept: u64 },
    /// Kept by an earlier changeset, and coming back.
    Restored,
}

/// A path with its links and dots gone.
#[derive(Debug)]
pub(crate) struct Resolved {
    pub path: PathBuf,
    /// Why its folder cannot be reached. It is reported only once the policy has allowed the path, so that errors
    /// tell nothing about what lies outside the grants.
    pub obstacle: Option<Errno>,
}

/// A folder's place on the disk and the run's changes to it, which can be read without holding the overlay.
pub(crate) struct Listing {
    source: PathBuf,
    /// Each name with its source, or `None` if it is hidden.
    changes: Vec<(OsString, Option<PathBuf>)>,
}

impl Listing {
    pub fn read(self) -> io::Result<BTreeMap<OsString, FileKind>> {
        let mut names: BTreeMap<_, _> = disk::list(&self.source)?.into_iter().collect();
        for (name, source) in self.changes {
            match source.as_deref().map(disk::stat).transpose()?.flatten() {
                Some(stat) => names.insert(name, stat.kind),
                None => names.remove(&name),
            };
        }
        Ok(names)
    }
}

impl Entry {
    pub fn new(source: PathBuf, origin: Origin) -> Self {
        Self { source, origin, mode: None, modified: None, children: BTreeMap::new() }
    }

    pub fn is_staged(&self) -> bool {
        matches!(self.origin, Origin::Staged | Origin::Appended { .. })
    }
}

impl Overlay {
    pub fn new(vault: Vault) -> Self {
        Self {
            root: Entry::new("/".into(), Origin::Disk),
            seen: Seen::default(),
            locker: None,
            staged_bytes: 0,
            vault,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.root.children.is_empty()
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.vault.clone());
    }

    /// Runs that only read never make one.
    pub fn locker(&mut self) -> io::Result<&mut Locker> {
        Ok(match &mut self.locker {
            Some(locker) => locker,
            none => none.insert(self.vault.new_locker()?),
        })
    }

    /// Resolves an absolute path as the kernel would; a link at its end only if `follow` is set.
    pub fn resolve(&self, path: &Path, follow: bool) -> Result<Resolved, Errno> {
        if path.as_os_str().len() >= MAX_PATH_BYTES {
            return Err(Errno::NAMETOOLONG);
        }
        let reversed = |path: &Path| -> Vec<OsString> { path.iter().rev().map(Into::into).collect() };
        let (start, rest) = self.plain_folder(path).unwrap_or((PathBuf::new(), path));
        let mut pending = reversed(rest);
        let mut resolved = Resolved { path: start, obstacle: None };
        let mut links = 0;
        while let Some(part) = pending.pop() {
            match Path::new(&part).components().next() {
                Some(Component::ParentDir) => drop(resolved.path.pop()),
                Some(Component::RootDir) => resolved.path = "/".into(),
                Some(Component::Normal(name)) if name.len() > MAX_NAME_BYTES => {
                    return Err(Errno::NAMETOOLONG);
                }
                Some(Component::Normal(name)) if name.as_encoded_bytes().contains(&0) => {
                    return Err(Errno::INVAL);
                }
                Some(Component::Normal(name)) => {
                    resolved.path.push(name);
                    let last = pending.is_empty();
                    if resolved.obstacle.is_some() || last && !follow {
                        continue;
                    }
                    // Going by name is safe here: whatever it finds, the result is checked and then opened without links.
                    let source = self.locate(&resolved.path).map(|(source, _)| source);
                    match source.map_or(Err(Errno::NOENT), |source| kind_or_target(&source)) {
                        Ok((_, Some(_))) if links == MAX_LINKS => resolved.obstacle = Some(Errno::LOOP),
                        Ok((_, Some(target))) => {
                            links += 1;
                            resolved.path.pop();
                            pending.extend(reversed(&target));
                        }
                        Ok((FileKind::Dir, _)) => {}
                        _ if last => {}
                        Ok(_) => resolved.obstacle = Some(Errno::NOTDIR),
                        Err(errno) => resolved.obstacle = Some(errno),
                    }
                }
                Some(Component::CurDir | Component::Prefix(_)) | None => {}
            }
        }
        within_limits(&resolved.path)?;
        Ok(resolved)
    }

    /// Splits off a path's folder if one system call shows that it needs no resolving, as most do not.
    fn plain_folder<'a>(&self, path: &'a Path) -> Option<(PathBuf, &'a Path)> {
        let (folder, name) = path.parent().zip(path.file_name())?;
        let is_plain = self.is_empty()
            && !folder.components().any(|part| part == Component::ParentDir)
            && disk::open_without_links(folder).is_some();
        is_plain.then(|| (folder.components().collect(), name.as_ref()))
    }

    /// Where the content of a resolved path really is, and its entry if the run has touched it.
    pub fn locate(&self, path: &Path) -> Option<(PathBuf, Option<&Entry>)> {
        if self.is_empty() && path.as_os_str() != "/" {
            return Some((path.to_owned(), None));
        }
        let mut entry = &self.root;
        let mut names = path.iter();
        names.next();
        loop {
            let rest = names.as_path();
            let Some(name) = names.next() else { return Some((entry.source.clone(), Some(entry))) };
            match entry.children.get(name) {
                Some(child) => entry = child.as_ref()?,
                None => return Some((entry.source.join(rest), None)),
            }
        }
    }

    /// What is at a resolved path, noting it as seen.
    pub fn stat(&mut self, path: &Path) -> io::Result<Option<Stat>> {
        let Some((source, entry)) = self.locate(path) else { return Ok(None) };
        let on_disk = disk::stat(&source)?;
        let (mode, modified) = entry.map_or((None, None), |entry| (entry.mode, entry.modified));
        self.seen.note(source, on_disk);
        Ok(on_disk.map(|stat| Stat {
            mode: mode.unwrap_or(stat.mode),
            modified: modified.unwrap_or(stat.modified),
            ..stat
        }))
    }

    pub fn list(&self, path: &Path) -> io::Result<BTreeMap<OsString, FileKind>> {
        self.listing(path)?.read()
    }

    pub fn listing(&self, path: &Path) -> Result<Listing, Errno> {
        let (source, entry) = self.locate(path).ok_or(Errno::NOENT)?;
        let changes = (entry.iter().flat_map(|entry| &entry.children))
            .map(|(name, child)| (name.clone(), child.as_ref().map(|child| child.source.clone())));
        Ok(Listing { source, changes: changes.collect() })
    }

    /// The entry of a path that exists, made if the run has not touched it yet.
    pub fn entry(&mut self, path: &Path) -> Result<&mut Entry, Errno> {
        path.iter().skip(1).try_fold(&mut self.root, |Entry { source, children, .. }, name| {
            let child = children.entry(name.to_owned());
            child
                .or_insert_with(|| Some(Entry::new(source.join(name), Origin::Disk)))
                .as_mut()
                .ok_or(Errno::NOENT)
        })
    }

    /// Takes out what is at `path`, with all below it.
    pub fn detach(&mut self, path: &Path) -> Result<Entry, Errno> {
        self.entry(path)?;
        self.replace(path, None)?.ok_or(Errno::NOENT)
    }

    /// Puts `entry` at `path`, whose folder exists, in place of whatever is there.
    pub fn attach(&mut self, path: &Path, entry: Entry) -> Result<(), Errno> {
        self.replace(path, Some(entry)).map(drop)
    }

    fn replace(&mut self, path: &Path, entry: Option<Entry>) -> Result<Option<Entry>, Errno> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::BUSY)?;
        Ok(self.entry(folder)?.children.insert(name.to_owned(), entry).flatten())
    }
}

pub(crate) fn within_limits(path: &Path) -> Result<(), Errno> {
    let fits = path.as_os_str().len() < MAX_PATH_BYTES && path.iter().count() <= MAX_DEPTH;
    if fits { Ok(()) } else { Err(Errno::NAMETOOLONG) }
}

fn kind_or_target(source: &Path) -> Result<(FileKind, Option<PathBuf>), Errno> {
    let kind = Stat::from(rustix::fs::lstat(source)?).kind;
    let target = (kind == FileKind::Link).then(|| std::fs::read_link(source).map_err(|_| Errno::NOENT));
    Ok((kind, target.transpose()?))
}
