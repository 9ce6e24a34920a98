//! The folders that rules are written against, and the resolving of links in them.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// The target of the link at a path, or `None` if there is no link.
pub type ReadLink<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Places {
    pub home: PathBuf,
    /// The principal's own workspace. It may lie inside a protected folder, and is then left out of it.
    pub workspace: PathBuf,
    /// The state folder and every file that the config is read from, whether or not it exists yet.
    pub protected: Vec<PathBuf>,
}

impl Places {
    /// A path as people write it, with `~` for the home folder.
    pub fn show(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }

    /// Makes a path absolute: `~` is the home folder, and a relative path starts at the workspace.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.workspace.join(path),
        }
    }

    /// As [`absolute`](Self::absolute), with links, `.` and `..` removed.
    pub fn real(&self, path: &Path, read_link: ReadLink<'_>) -> PathBuf {
        resolve(&self.absolute(path), read_link)
    }

    pub(crate) fn resolved(&self, read_link: ReadLink<'_>) -> Self {
        Self {
            home: resolve(&self.home, read_link),
            workspace: resolve(&self.workspace, read_link),
            protected: self.protected.iter().map(|path| resolve(path, read_link)).collect(),
        }
    }
}

/// Removes links, `.` and `..` from an absolute path, which need not exist.
pub(crate) fn resolve(path: &Path, read_link: ReadLink<'_>) -> PathBuf {
    resolve_noting_links(path, read_link, &mut Vec::new())
}

/// As [`resolve`], adding the place of each link on the way to `links`.
pub(crate) fn resolve_noting_links(
    path: &Path,
    read_link: ReadLink<'_>,
    links: &mut Vec<PathBuf>,
) -> PathBuf {
    let reversed = |path: &Path| -> Vec<OsString> { path.iter().rev().map(Into::into).collect() };
    let mut resolved = PathBuf::new();
    let mut pending = reversed(path);
    let mut followed = 0;
    while let Some(part) = pending.pop() {
        match Path::new(&part).components().next() {
            None | Some(Component::CurDir) => {}
            Some(Component::ParentDir) => {
                resolved.pop();
            }
            Some(Component::RootDir | Component::Prefix(_)) => resolved.push(&part),
            Some(Component::Normal(_)) => {
                resolved.push(&part);
                if let Some(target) = read_link(&resolved).filter(|_| followed < MAX_LINKS) {
                    followed += 1;
                    links.push(resolved.clone());
                    resolved.pop();
                    pending.extend(reversed(&target));
                }
            }
        }
    }
    resolved
}
