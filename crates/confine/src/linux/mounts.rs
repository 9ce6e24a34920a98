//! The file system that a program sees in its mount namespace.
//!
//! An empty tmpfs, the stage, holds two trees of mount points. `root` becomes the program's root, and each
//! zone is mounted into it. `masks` supplies the stand-ins that cover hidden paths. A mount point cannot be
//! renamed, removed or linked to, and the program has no capability with which to unmount one.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, mkdirat, mknodat, symlinkat};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags as Attr, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
    UnmountFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount_change, move_mount, open_tree,
    unmount,
};
use rustix::process::{fchdir, pivot_root};

use super::places::{Place, Places, locate};
use super::sys;
use super::system::DEVICES;
use crate::layout::Access;

const WRITABLE: Attr = Attr::MOUNT_ATTR_NOSUID.union(Attr::MOUNT_ATTR_NODEV);
const READ_ONLY: Attr = WRITABLE.union(Attr::MOUNT_ATTR_RDONLY);
/// A read-only mount still lets data be written to a device, but protects the node's mode and owner.
const DEVICE: Attr = Attr::MOUNT_ATTR_NOSUID.union(Attr::MOUNT_ATTR_RDONLY);

const DEVICE_LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// What to make on the stage and what to mount, in order.
pub struct Mounts {
    nodes: Vec<(CString, Node)>,
    binds: Vec<Bind>,
}

enum Node {
    Folder(Mode),
    File,
    Link(CString),
}

/// Both paths start at the stage, which an absolute `source` leaves for the real file system.
struct Bind {
    source: CString,
    target: CString,
    attributes: Attr,
}

impl Mounts {
    pub fn plan(places: &Places) -> io::Result<Self> {
        let mut stage = Stage::default();
        let mut binds = BTreeMap::<&Path, (PathBuf, Attr)>::new();
        stage.add(Tree::Root, Path::new("/proc"), Tree::Root.folder());
        for Place { zone, is_folder } in &places.existing {
            let node = |tree: Tree| if *is_folder { tree.folder() } else { Node::File };
            if zone.within.is_none() {
                stage.add(Tree::Root, &zone.path, node(Tree::Root));
            } else if zone.access == Access::Hidden || zone.lies_in(Access::Hidden) {
                stage.add(Tree::Masks, &zone.path, node(Tree::Masks));
            }
            // Mounted onto itself, a folder can no longer be renamed.
            binds.extend(zone.movable_ancestors().map(|folder| (folder, (folder.into(), WRITABLE))));
            let bind = match zone.access {
                Access::Hidden => (Tree::Masks.join(&zone.path), READ_ONLY),
                Access::Read => (zone.path.clone(), READ_ONLY),
                Access::Write => (zone.path.clone(), WRITABLE),
            };
            binds.insert(&zone.path, bind);
        }
        for device in DEVICES.iter().map(Path::new) {
            stage.add(Tree::Root, device, Node::File);
            binds.insert(device, (device.into(), DEVICE));
        }
        let system_links = places.system_links.iter().map(|(name, real)| (*name, real.as_path()));
        for (name, real) in
            system_links.chain(DEVICE_LINKS.map(|(name, real)| (name.as_ref(), real.as_ref())))
        {
            stage.add(Tree::Root, name, Node::Link(c_path(real)?));
        }

        let nodes = stage.0.into_iter().map(|(path, node)| Ok((c_path(&path)?, node)));
        let binds = binds.into_iter().map(|(path, (source, attributes))| {
            Ok(Bind { source: c_path(&source)?, target: c_path(&Tree::Root.join(path))?, attributes })
        });
        Ok(Self { nodes: nodes.collect::<io::Result<_>>()?, binds: binds.collect::<io::Result<_>>()? })
    }

    /// Builds the file system and makes it this process's root. It does not allocate.
    pub fn enter(&self) -> io::Result<()> {
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        // On top of `/` the stage covers nothing, as absolute paths still start beneath it.
        let stage = new_file_system(c"tmpfs", (c"mode", c"755"), WRITABLE)?;
        attach(&stage, locate(CWD, c"/")?)?;
        for (path, node) in &self.nodes {
            match node {
                Node::Folder(mode) => mkdirat(&stage, path.as_c_str(), *mode),
                Node::File => mknodat(&stage, path.as_c_str(), FileType::RegularFile, Mode::empty(), 0),
                Node::Link(real) => symlinkat(real.as_c_str(), &stage, path.as_c_str()),
            }?;
        }

        let root = bind(&stage, c"root", c"root", READ_ONLY)?;
        for Bind { source, target, attributes } in &self.binds {
            bind(&stage, source, target, *attributes)?;
        }
        // The jail's first process is a copy of Moltbot, and this option keeps it out of sight.
        let proc =
            new_file_system(c"proc", (c"hidepid", c"ptraceable"), READ_ONLY | Attr::MOUNT_ATTR_NOEXEC)?;
        attach(&proc, locate(&root, c"proc")?)?;

        fchdir(&root)?;
        pivot_root(c".", c".")?;
        // The old root now lies on the new one, and the stage on the old root.
        unmount(c".", UnmountFlags::DETACH)?;
        Ok(unmount(c".", UnmountFlags::DETACH)?)
    }
}

fn new_file_system(kind: &CStr, (option, value): (&CStr, &CStr), attributes: Attr) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&context, option, value)?;
    fsconfig_create(&context)?;
    Ok(fsmount(context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

fn bind(stage: &OwnedFd, source: &CStr, target: &CStr, attributes: Attr) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(locate(stage, source)?, c"", flags)?;
    sys::restrict_mounts(tree.as_fd(), attributes)?;
    attach(&tree, locate(stage, target)?)?;
    Ok(tree)
}

fn attach(tree: &OwnedFd, target: OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(tree, c"", target, c"", flags)?)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

#[derive(Default)]
struct Stage(BTreeMap<PathBuf, Node>);

impl Stage {
    fn add(&mut self, tree: Tree, path: &Path, node: Node) {
        for folder in path.ancestors().skip(1) {
            self.0.insert(tree.join(folder), tree.folder());
        }
        self.0.entry(tree.join(path)).or_insert(node);
    }
}

#[derive(Clone, Copy)]
enum Tree {
    Root,
    Masks,
}

impl Tree {
    fn join(self, path: &Path) -> PathBuf {
        let top = match self {
            Self::Root => "root",
            Self::Masks => "masks",
        };
        Path::new(top).iter().chain(path.iter().skip(1)).collect()
    }

    /// A mask can be passed through but not listed, so that a program is refused instead of misled.
    fn folder(self) -> Node {
        Node::Folder(Mode::from_raw_mode(match self {
            Self::Root => 0o755,
            Self::Masks => 0o111,
        }))
    }
}
