//! The file operations of a run. Each resolves its path, passes the gate, and only then touches the overlay,
//! so one that stops for a question can simply be made again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use moltbot_policy::{Access, FileRequest, Shape, UNDO_FOLDER_PREFIX};
use rustix::io::Errno;

use crate::disk::{self, FileKind, Stat};
use crate::error::Error;
use crate::gate::{Gate, Halt};
use crate::overlay::{self, Listing, Origin, Overlay, Resolved};
use crate::staging::Content;

/// The most paths that one transaction may look at, which bounds its memory.
const MAX_PATHS: usize = 1_000_000;

/// Where a write puts its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// In place of the whole content.
    Replace,
    /// In a file that must not exist yet.
    CreateNew,
    /// After the content. Appends by runs that overlap all land.
    Append,
    /// Over the content from this byte on.
    At(u64),
}

/// What a removal may remove.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    /// Anything but a folder.
    File,
    EmptyDir,
    /// Anything, with all that is below it.
    Tree,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DirEntry {
    pub name: String,
    pub kind: FileKind,
}

pub(crate) struct Files<'a> {
    pub overlay: &'a mut Overlay,
    pub gate: &'a Gate,
}

/// A path that the gate has passed, and what is there.
struct Checked {
    path: PathBuf,
    found: Option<Stat>,
}

/// What an operation does with a link at the end of its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    Follow,
    Itself,
}

type Outcome<T> = Result<T, Halt>;

impl Checked {
    fn existing(&self) -> Result<Stat, Errno> {
        self.found.ok_or(Errno::NOENT)
    }

    fn vacant(&self) -> Result<(), Errno> {
        self.found.map_or(Ok(()), |_| Err(Errno::EXIST))
    }
}

impl Files<'_> {
    pub fn read(&mut self, path: &Path, offset: u64, length: Option<u64>) -> Outcome<Vec<u8>> {
        let (path, content) = self.content(path, offset, length)?;
        if !content.is_empty() {
            self.take_marks(&path)?;
            self.learn_links(&path, &content)?;
        }
        Ok(content)
    }

    /// As [`read`](Self::read), with the resolved path, for a caller who sees to the file's marks.
    pub fn content(&mut self, path: &Path, offset: u64, length: Option<u64>) -> Outcome<(PathBuf, Vec<u8>)> {
        let checked = self.check(path, Access::Read, Link::Follow, None)?;
        let (mut file, stat) = disk::open(&self.source(&checked)?)?;
        let wanted = stat.size.saturating_sub(offset).min(length.unwrap_or(u64::MAX));
        let limit = self.gate.policy().limits().memory_bytes;
        if wanted > limit {
            let (size, limit) = (wanted >> 20, limit >> 20);
            return Err(Error::TooLarge(format!(
                "{size} MB is more than a run's {limit} MB of memory; read it in parts"
            ))
            .into());
        }
        let mut content = Vec::with_capacity(wanted as usize);
        file.seek(SeekFrom::Start(offset))?;
        file.take(wanted).read_to_end(&mut content)?;
        Ok((checked.path, content))
    }

    pub fn stat(&mut self, path: &Path, follow: bool) -> Outcome<Stat> {
        Ok(self
            .check(path, Access::Look, if follow { Link::Follow } else { Link::Itself }, None)?
            .existing()?)
    }

    pub fn stat_target(&mut self, path: &Path, follow: bool) -> Outcome<Stat> {
        let link = if follow { Link::Follow } else { Link::Itself };
        let checked = match self.check(path, Access::Look, link, None) {
            Err(Halt::Undecided(_)) => self.check(path, Access::Write, link, None),
            decided => decided,
        };
        Ok(checked?.existing()?)
    }

    pub fn read_dir(&mut self, path: &Path) -> Outcome<Vec<DirEntry>> {
        Ok(entries(self.listing(path)?)?)
    }

    pub fn listing(&mut self, path: &Path) -> Outcome<Listing> {
        let checked = self.check(path, Access::Read, Link::Follow, None)?;
        Ok(self.overlay.listing(&checked.path)?)
    }

    pub fn read_link(&mut self, path: &Path) -> Outcome<PathBuf> {
        let checked = self.check(path, Access::Look, Link::Itself, None)?;
        Ok(disk::read_link(&self.source(&checked)?)?)
    }

    pub fn real_path(&mut self, path: &Path) -> Outcome<PathBuf> {
        let checked = self.check(path, Access::Look, Link::Follow, None)?;
        checked.existing()?;
        Ok(checked.path)
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8], position: Position, mode: Option<u32>) -> Outcome<()> {
        let link = if position == Position::CreateNew { Link::Itself } else { Link::Follow };
        let checked = self.check(path, Access::Write, link, Some(Shape::File))?;
        let (content, start) = match position {
            Position::CreateNew => checked.vacant().map(|()| (Content::Discard, SeekFrom::Start(0)))?,
            Position::Replace => (Content::Discard, SeekFrom::Start(0)),
            Position::Append => (Content::Extend, SeekFrom::End(0)),
            Position::At(offset) => {
                self.overlay.reserve(offset.saturating_sub(checked.found.map_or(0, |stat| stat.size)))?;
                (Content::Edit, SeekFrom::Start(offset))
            }
        };
        self.overlay.reserve(bytes.len() as u64)?;
        let mut file =
            self.overlay.stage_file(&checked.path, checked.found, content, mode.unwrap_or(0o666))?;
        file.seek(start)?;
        Ok(file.write_all(bytes)?)
    }

    pub fn truncate(&mut self, path: &Path, length: u64) -> Outcome<()> {
        let checked = self.check(path, Access::Write, Link::Follow, Some(Shape::File))?;
        self.overlay.reserve(length.saturating_sub(checked.existing()?.size))?;
        let content = if length == 0 { Content::Discard } else { Content::Edit };
        Ok(self.overlay.stage_file(&checked.path, checked.found, content, 0o666)?.set_len(length)?)
    }

    pub fn copy_file(&mut self, from: &Path, to: &Path, exclusive: bool) -> Outcome<()> {
        let from = self.check(from, Access::Read, Link::Follow, None)?;
        let (mut content, _) = disk::open(&self.source(&from)?)?;
        self.take_marks(&from.path)?;
        let to = self.check(
            to,
            Access::Write,
            if exclusive { Link::Itself } else { Link::Follow },
            Some(Shape::File),
        )?;
        if exclusive {
            to.vacant()?;
        }
        if from.path != to.path {
            let Stat { size, mode, .. } = from.existing()?;
            self.overlay.reserve(size)?;
            io::copy(
                &mut content,
                &mut self.overlay.stage_file(&to.path, to.found, Content::Discard, 0o600)?,
            )?;
            self.overlay.entry(&to.path)?.mode = Some(mode & 0o777);
        }
        Ok(())
    }

    pub fn make_dir(&mut self, path: &Path, recursive: bool, mode: Option<u32>) -> Outcome<Option<PathBuf>> {
        if !recursive {
            let checked = self.check(path, Access::Write, Link::Itself, Some(Shape::Folder))?;
            checked.vacant()?;
            self.overlay.stage_folder(&checked.path, mode.unwrap_or(0o777))?;
            return Ok(Some(checked.path));
        }
        let mut missing = Vec::new();
        for folder in path.ancestors().filter(|folder| *folder == path || folder.file_name().is_some()) {
            let Resolved { path, obstacle } = self.resolve(folder, Link::Follow)?;
            if obstacle.is_none()
                && matches!(self.overlay.stat(&path), Ok(Some(Stat { kind: FileKind::Dir, .. })))
            {
                if missing.is_empty() {
                    self.gate.pass_file(FileRequest {
                        access: Access::Look,
                        path: &path,
                        shape: Shape::Folder,
                    })?;
                }
                break;
            }
            missing.push(folder);
        }
        // Outermost first, so that one grant covers them all.
        let mut first = None;
        for folder in missing.into_iter().rev() {
            let made = self.make_dir(folder, false, mode).map_err(|halt| match halt {
                Halt::Failed(error) if error.code() == "EEXIST" && folder != path => Errno::NOTDIR.into(),
                other => other,
            })?;
            first = first.or(made);
        }
        Ok(first)
    }

    pub fn symlink(&mut self, target: &Path, path: &Path) -> Outcome<()> {
        let checked = self.check(path, Access::Write, Link::Itself, Some(Shape::Link))?;
        checked.vacant()?;
        Ok(self.overlay.stage_link(&checked.path, target)?)
    }

    pub fn chmod(&mut self, path: &Path, mode: u32) -> Outcome<()> {
        let checked = self.check(path, Access::Write, Link::Follow, None)?;
        checked.existing()?;
        // Set-user-id would hand the owner's rights to whoever runs the file.
        self.overlay.entry(&checked.path)?.mode = Some(mode & 0o777);
        Ok(())
    }

    pub fn set_modified(&mut self, path: &Path, time: SystemTime) -> Outcome<()> {
        let checked = self.check(path, Access::Write, Link::Follow, None)?;
        checked.existing()?;
        self.overlay.entry(&checked.path)?.modified = Some(time.max(SystemTime::UNIX_EPOCH));
        Ok(())
    }

    pub fn remove(&mut self, path: &Path, what: Removal) -> Outcome<()> {
        let checked = self.check(path, Access::Remove, Link::Itself, None)?;
        match (what, checked.existing()?.kind) {
            (Removal::File, FileKind::Dir) => return Err(Errno::ISDIR.into()),
            (Removal::EmptyDir, _) => self.require_empty(&checked.path)?,
            (Removal::Tree, FileKind::Dir) => self.check_tree(&checked.path, None)?,
            _ => {}
        }
        self.overlay.detach(&checked.path)?;
        Ok(())
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> Outcome<()> {
        let from = self.check(from, Access::Remove, Link::Itself, None)?;
        let kind = from.existing()?.kind;
        self.take_marks(&from.path)?;
        let to = self.check(to, Access::Write, Link::Itself, Some(shape_of(kind)))?;
        if from.path == to.path {
            return Ok(());
        }
        if to.path.starts_with(&from.path) {
            return Err(Errno::INVAL.into());
        }
        match (kind, to.found.map(|stat| stat.kind)) {
            (FileKind::Dir, Some(_)) => self.require_empty(&to.path)?,
            (_, Some(FileKind::Dir)) => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        if kind == FileKind::Dir {
            self.check_tree(&from.path, Some(&to.path))?;
        }
        self.require_same_mount(&from.path, &to.path)?;
        let mut entry = self.overlay.detach(&from.path)?;
        if entry.is_staged() {
            entry.origin = Origin::Staged;
        }
        Ok(self.overlay.attach(&to.path, entry)?)
    }

    /// `shape` is what will be at the path, if that is not what is there now.
    fn check(&mut self, path: &Path, access: Access, link: Link, shape: Option<Shape>) -> Outcome<Checked> {
        // `notes/` can only be a folder, though `Path` forgets the slash.
        let must_be_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let Resolved { path, obstacle } = self.resolve(path, link)?;
        let found = match obstacle {
            Some(errno) => Err(errno.into()),
            None => self.overlay.stat(&path),
        };
        let present = found.as_ref().ok().copied().flatten().map(|stat| shape_of(stat.kind));
        self.gate.pass_file(FileRequest {
            access,
            path: &path,
            shape: shape.or(present).unwrap_or(Shape::File),
        })?;
        match (present, shape) {
            (Some(Shape::File), _) if must_be_folder => Err(Errno::NOTDIR.into()),
            (None, Some(Shape::File)) if must_be_folder => Err(Errno::ISDIR.into()),
            _ => Ok(Checked { path, found: found? }),
        }
    }

    pub fn resolve(&self, path: &Path, link: Link) -> Result<Resolved, Error> {
        // An empty variable must not come to mean the whole workspace.
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT.into());
        }
        self.check_room()?;
        Ok(self.overlay.resolve(&self.gate.policy().places().absolute(path), link == Link::Follow)?)
    }

    /// Checks all that lies below a folder which is removed, or moved to `destination`.
    fn check_tree(&mut self, root: &Path, destination: Option<&Path>) -> Outcome<()> {
        // Each folder, as a path below the root, and whether it is a `.git` or inside one.
        let mut pending = vec![(PathBuf::new(), false)];
        while let Some((folder, in_git)) = pending.pop() {
            self.check_room()?;
            for (name, kind) in self.overlay.list(&root.join(&folder))? {
                let (below, shape) = (folder.join(&name), shape_of(kind));
                let in_git = in_git || name.eq_ignore_ascii_case(".git");
                let access = |plain| if in_git { Access::Carry } else { plain };
                let path = root.join(&below);
                self.gate.pass_within_tree(FileRequest {
                    access: access(Access::Remove),
                    path: &path,
                    shape,
                })?;
                if let Some(path) = destination.map(|destination| destination.join(&below)) {
                    overlay::within_limits(&path)?;
                    self.gate.pass_within_tree(FileRequest {
                        access: access(Access::Write),
                        path: &path,
                        shape,
                    })?;
                }
                self.overlay.stat(&path)?;
                if kind == FileKind::Dir {
                    pending.push((below, in_git));
                }
            }
        }
        Ok(())
    }

    pub fn check_room(&self) -> Result<(), Error> {
        if self.overlay.seen.len() > MAX_PATHS {
            return Err(Error::TooLarge(format!("one run may touch {MAX_PATHS} paths")));
        }
        Ok(())
    }

    fn require_empty(&self, folder: &Path) -> io::Result<()> {
        if self.overlay.list(folder)?.is_empty() { Ok(()) } else { Err(Errno::NOTEMPTY.into()) }
    }

    /// Says at the call what the kernel would say at the commit, so that the program can copy instead.
    fn require_same_mount(&self, from: &Path, to: &Path) -> io::Result<()> {
        let on_disk = |path: &Path| match self.overlay.locate(path)? {
            (_, Some(entry)) if entry.is_staged() => None,
            (source, _) => Some(source),
        };
        if let Some(source) = on_disk(from)
            && let Some((old_folder, new_folder)) =
                source.parent().zip(to.ancestors().skip(1).find_map(on_disk))
            && disk::mount(old_folder)? != disk::mount(&new_folder)?
        {
            return Err(Errno::XDEV.into());
        }
        Ok(())
    }

    fn source(&self, checked: &Checked) -> Result<PathBuf, Errno> {
        checked.existing()?;
        self.overlay.locate(&checked.path).map(|(source, _)| source).ok_or(Errno::NOENT)
    }
}

/// What a program is shown of a folder.
pub(crate) fn entries(listing: Listing) -> io::Result<Vec<DirEntry>> {
    Ok((listing.read()?.into_iter())
        .map(|(name, kind)| DirEntry { name: name.to_string_lossy().into_owned(), kind })
        .filter(|entry| !entry.name.starts_with(UNDO_FOLDER_PREFIX))
        .collect())
}

pub(crate) fn shape_of(kind: FileKind) -> Shape {
    match kind {
        FileKind::Dir => Shape::Folder,
        FileKind::Link => Shape::Link,
        FileKind::File | FileKind::Other => Shape::File,
    }
}
