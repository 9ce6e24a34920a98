//! The authority of one child: the agent's reading, and the writing, hosts and variables of its own terms.

use std::path::{Path, PathBuf};

use super::{SpawnRequest, Terms};
use crate::guarded;
use crate::{Access, FileRequest, Grant, Instructions, Policy, Shape, Verdict};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    /// Where it may write, as far as `deny` and the guards let it.
    pub write: Vec<PathBuf>,
    /// What it may not change even there, because its session is marked.
    pub spared: Instructions,
    pub hosts: Vec<String>,
    /// The variables and secrets that it gets from Moltbot's own environment.
    pub env: Vec<String>,
    /// Whether it is git making a repository, whose controls then hold nothing that the model chose.
    pub makes_repository: bool,
    /// The program's own files, which it needs in order to run at all.
    pub installation: Vec<PathBuf>,
    /// The owner's answers, and its rule's folders in the same form.
    pub(super) grants: Vec<Grant>,
}

impl Policy {
    /// What a command may reach if it is allowed to start. `named` are the paths in its arguments, resolved, and
    /// `repository` is the top of the work tree that it starts in.
    pub fn reach(
        &self,
        request: &SpawnRequest,
        named: &[PathBuf],
        repository: Option<&Path>,
        grants: &[Grant],
    ) -> Reach {
        let form = request.form();
        let word = form.subcommand().map(|index| request.args[index].as_str());
        let mut reach = Reach {
            makes_repository: request.installed
                && form.name == "git"
                && matches!(word, Some("init" | "clone"))
                && form.launches().is_none(),
            installation: vec![request.program.clone(), request.target.clone()],
            grants: self.usable(grants).to_vec(),
            ..Reach::default()
        };
        let writable = |path: &&Path| self.allows(Access::Write, path, Shape::Folder, grants);
        match self.spawn.terms(request) {
            // An interpreter does not start without its installation.
            Terms::Preset if form.asks_version() => {}
            Terms::Preset => return reach,
            Terms::Rule(rule) => {
                reach.grants.extend(rule.write.iter().map(|path| Grant::Write { path: path.clone() }));
                reach.write = rule.write.clone();
                reach.hosts = rule.written.net.clone();
                reach.env = rule.written.env.clone();
            }
            Terms::OwnersYes => {
                // Making, removing or renaming a path changes the folder that holds it.
                let holders = (named.iter()).filter_map(|path| {
                    path.parent().filter(writable).or(Some(path.as_path()).filter(writable))
                });
                let folders = repository.into_iter().chain([request.cwd.as_path()]).filter(writable);
                reach.write = folders.chain(holders).map(Path::to_owned).collect();
            }
        }
        reach.write.sort();
        reach.write.dedup_by(|inner, outer| inner.starts_with(&*outer));
        if request.installed {
            let prefixes = [&request.program, &request.target].map(|path| self.prefix_of(path));
            reach.installation.extend(prefixes.into_iter().flatten().map(Path::to_owned));
        }
        reach
    }

    /// Whether a child with `reach` may do this. Its jail enforces the same, and what it changed is checked by it.
    pub fn child_may(&self, reach: &Reach, FileRequest { access, path, shape }: FileRequest<'_>) -> bool {
        let within = |roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
        match access {
            Access::Look | Access::Read => {
                let own =
                    |root: &PathBuf| self.allows(access, path, shape, &[Grant::Read { path: root.clone() }]);
                self.allows(access, path, shape, &reach.grants)
                    || reach.installation.iter().filter(|root| path.starts_with(root)).any(own)
            }
            Access::Write | Access::Remove | Access::Carry => {
                // A link in the place of a folder above them would bring others.
                let is_spared =
                    reach.spared.covers(path) || shape == Shape::Link && reach.spared.lie_below(path);
                within(&reach.write) && !is_spared && self.allows(access, path, shape, &reach.grants)
            }
        }
    }

    /// Whether the entries of a folder are open to writing, which those of a `.git` are although its name is not.
    pub(super) fn child_may_fill(&self, reach: &Reach, path: &Path, shape: Shape) -> bool {
        let carried = shape == Shape::Folder && guarded::only_holds_git_controls(path);
        let access = if carried { Access::Carry } else { Access::Write };
        self.child_may(reach, FileRequest { access, path, shape })
    }

    pub(super) fn allows(&self, access: Access, path: &Path, shape: Shape, grants: &[Grant]) -> bool {
        self.decide_file(FileRequest { access, path, shape }, grants).verdict == Verdict::Allow
    }

    /// The folder that a program was installed into, such as `~/.pyenv`, unless it holds the owner's other files.
    fn prefix_of<'a>(&self, program: &'a Path) -> Option<&'a Path> {
        let folder =
            program.parent().filter(|folder| folder.ends_with("bin") || folder.ends_with("shims"))?;
        let home = &self.places.home;
        let is_toolchain = |prefix: &&Path| match prefix.strip_prefix(home) {
            Ok(rest) => rest.to_string_lossy().starts_with('.') && rest != Path::new(".local"),
            Err(_) => !home.starts_with(prefix),
        };
        folder.parent().filter(is_toolchain)
    }
}
