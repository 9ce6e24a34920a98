//! Paths that a broad grant leaves out: only a rule that names one of them opens it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::pattern::{Case, below};
use crate::places::{ReadLink, resolve};

/// Below the home folder. Guarded against reading and writing.
const KEY_STORES: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".password-store",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/op",
    ".config/rclone",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".clawdbot",
    ".openclaw",
    ".mozilla",
    ".thunderbird",
    ".config/mozilla",
    ".config/BraveSoftware",
    ".config/chromium",
    ".config/google-chrome",
    ".config/microsoft-edge",
    "snap/chromium",
    "snap/firefox",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Safari",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
];

/// Below the home folder. Guarded against writing.
const RUN_BY_OTHERS: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    ".cshrc",
    ".tcshrc",
    ".xinitrc",
    ".xprofile",
    ".xsession",
    ".vimrc",
    ".gitconfig",
    ".config/autostart",
    ".config/environment.d",
    ".config/fish",
    ".config/git",
    ".config/nvim",
    ".config/systemd",
    ".local/share/applications",
    ".local/share/systemd",
    ".local/bin",
    ".cargo/bin",
    ".cargo/config.toml",
    ".cargo/env",
    "bin",
    "Library/LaunchAgents",
];

/// Inside `.git`, its worktrees and its submodules: what git runs, or follows to find what to run.
const GIT_CONTROLS: &[&str] = &["hooks", "config", "config.worktree", "commondir"];

/// Tells the policy what only the disk knows of git's repositories.
pub trait Repositories: std::fmt::Debug + Send + Sync {
    /// If `folder` is the top of a work tree: the paths in it, outside `.git`, that git runs or reads its config from.
    fn controls(&self, folder: &Path) -> Vec<PathBuf>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GuardKind {
    KeyStore,
    RunByOthers,
    Git,
}

/// The guarded file or folder that a path lies in.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Guard<'a> {
    pub root: &'a Path,
    pub kind: GuardKind,
}

#[derive(Debug)]
pub(crate) struct Guards(Vec<(PathBuf, GuardKind)>);

impl Guards {
    /// Dotfiles are often links into a repository, so the target of each is guarded as well.
    pub fn new(home: &Path, read_link: ReadLink<'_>) -> Self {
        let mut roots = Vec::new();
        for (names, kind) in [(KEY_STORES, GuardKind::KeyStore), (RUN_BY_OTHERS, GuardKind::RunByOthers)] {
            for name in names {
                let path = home.join(name);
                roots.push((resolve(&path, read_link), kind));
                roots.push((path, kind));
            }
        }
        roots.dedup();
        Self(roots)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|(root, _)| root.as_path())
    }

    /// Every guard on `path`, for reading or for writing.
    pub fn on<'a>(&'a self, path: &'a Path, writing: bool) -> impl Iterator<Item = Guard<'a>> {
        self.0
            .iter()
            .filter(move |(_, kind)| writing || *kind == GuardKind::KeyStore)
            .filter(move |(root, _)| below(root, path, Case::Ignored).is_some())
            .map(|(root, kind)| Guard { root, kind: *kind })
            .chain(git_control(path).filter(|_| writing).map(|root| Guard { root, kind: GuardKind::Git }))
    }
}

impl GuardKind {
    pub fn description(self) -> &'static str {
        match self {
            Self::KeyStore => "a store of keys or logins",
            Self::RunByOthers => "something that other programs run",
            Self::Git => "something that tells git what to run",
        }
    }
}

/// Whether `folder` is guarded only because git's controls lie in it, beside files that git must write.
pub(crate) fn only_holds_git_controls(folder: &Path) -> bool {
    let is_control = |name: &OsStr| GIT_CONTROLS.iter().any(|control| name.eq_ignore_ascii_case(control));
    git_control(folder) == Some(folder) && !folder.file_name().is_some_and(is_control)
}

/// The part of `path` that is `.git` itself or one of its controls.
pub(crate) fn git_control(path: &Path) -> Option<&Path> {
    let named = |path: &Path, names: &[&str]| {
        path.file_name().is_some_and(|name| names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
    };
    if named(path, &[".git"]) {
        return Some(path);
    }
    let git = path.ancestors().find(|ancestor| named(ancestor, &[".git"]))?;
    // A branch may be called `config`.
    if ["refs", "logs"].iter().any(|folder| path.starts_with(git.join(folder))) {
        return None;
    }
    let mut inside = path.ancestors().take_while(|ancestor| *ancestor != git);
    // The folders of submodules and worktrees hold controls of their own, so they cannot be swapped either.
    inside.find(|ancestor| named(ancestor, GIT_CONTROLS)).or_else(|| {
        let holds_controls =
            |path: &Path| path.parent() == Some(git) && named(path, &["modules", "worktrees"]);
        (holds_controls(path) || path.parent().is_some_and(holds_controls)).then_some(path)
    })
}
