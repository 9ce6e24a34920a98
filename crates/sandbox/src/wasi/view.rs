//! What a module means by a path. Preview 1 has no working directory, only folders opened in advance, and a
//! module is given one: `/`.
//!
//! Go reads `PWD` and makes every path absolute, so for Go that folder is the root. wasi-libc believes that it
//! starts in `/`, and sends `a/b` for both `a/b` and `/a/b`. For it the folder is the working directory, through
//! which the machine's own top-level folders show.

use std::path::{Component, Path, PathBuf};

use crate::run::Program;

/// Top-level folders that a tool may name without having been told of them.
const USUAL_FOLDERS: [&str; 17] = [
    "Users", "Volumes", "dev", "etc", "home", "media", "mnt", "opt", "private", "proc", "root", "run", "srv",
    "sys", "tmp", "usr", "var",
];

pub struct View {
    /// Where the opened folder is, apart from what shows through.
    base: String,
    folder: PathBuf,
    /// The absolute paths that the module was given, less their first slash.
    absolute: Vec<PathBuf>,
    /// Its arguments that are not absolute paths.
    relative: Vec<PathBuf>,
    closed_folders: Vec<String>,
    /// The innermost of those that it tried to list.
    unasked: Option<String>,
}

impl View {
    pub fn new(program: &Program, knows_folder: bool) -> Self {
        // The path in `--out=/tmp/a` counts too.
        let words = || program.args.iter().flat_map(|arg| arg.splitn(2, '='));
        let given = words()
            .chain([&program.cwd, &program.home].into_iter().chain(program.env.values()).map(String::as_str));
        let absolute = given.filter_map(|word| Path::new(word).strip_prefix("/").ok());
        let is_named = |folder: &&String| {
            words().any(|word| normal(&Path::new(&program.cwd).join(word)) == Path::new(folder))
        };
        Self {
            base: if knows_folder { "/".to_owned() } else { program.cwd.clone() },
            folder: program.cwd.clone().into(),
            absolute: absolute.filter(|path| top(path).is_some()).map(Path::to_owned).collect(),
            relative: words().map(PathBuf::from).filter(|path| path.is_relative()).collect(),
            closed_folders: program
                .toolbox
                .closed_folders
                .iter()
                .filter(|folder| !is_named(folder))
                .cloned()
                .collect(),
            unasked: None,
        }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// Whether `path` is on the way to the working directory, and so is known to exist.
    pub fn leads_to_folder(&self, path: &str) -> bool {
        self.folder.starts_with(path)
    }

    /// Makes a path below the opened folder absolute. `exists` looks for a name in the working directory.
    pub fn locate(&self, path: &str, exists: impl FnOnce(String) -> bool) -> String {
        join(if self.is_absolute(Path::new(path), exists) { "/" } else { &self.base }, path)
    }

    fn is_absolute(&self, path: &Path, exists: impl FnOnce(String) -> bool) -> bool {
        let Some(first) = top(path).filter(|_| self.base != "/") else { return false };
        if self.absolute.iter().any(|given| path.starts_with(given)) {
            return true;
        }
        let starts_alike = |given: &[PathBuf]| given.iter().any(|given| top(given) == Some(first));
        let could_be =
            starts_alike(&self.absolute) || USUAL_FOLDERS.contains(&first) && path != Path::new(first);
        could_be && !starts_alike(&self.relative) && !exists(join(&self.base, first))
    }

    /// Many tools search every folder above their own for settings, which is not worth a question to the owner.
    pub fn may_ask_to_list(&mut self, folder: &str) -> bool {
        let is_closed = self.closed_folders.iter().any(|closed| closed == folder);
        if is_closed && self.unasked.as_ref().is_none_or(|known| known.len() < folder.len()) {
            self.unasked = Some(folder.to_owned());
        }
        !is_closed
    }

    pub fn unasked(&self) -> Option<String> {
        let folder = self.unasked.as_ref()?;
        Some(format!(
            "The tool could not list {folder}, above the workspace. If it needs to, name it in an argument."
        ))
    }
}

pub fn join(folder: &str, path: &str) -> String {
    format!("{}/{path}", folder.trim_end_matches('/'))
}

/// Whether a relative path, going by its text, stays below the folder where it starts.
pub fn stays_below(path: &str) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    Path::new(path).components().try_fold(0, step).is_some()
}

fn top(path: &Path) -> Option<&str> {
    match path.components().next()? {
        Component::Normal(name) => name.to_str(),
        _ => None,
    }
}

/// An absolute path with each `..` taken by its text.
fn normal(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normal, part| {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
        normal
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn view(args: &[&str], knows_folder: bool) -> View {
        let args = args.iter().map(|&arg| arg.to_owned()).collect();
        let program = Program { args, cwd: "/home/a/w".into(), home: "/home/a".into(), ..Program::default() };
        View::new(&program, knows_folder)
    }

    #[test]
    fn a_path_from_wasi_libc_is_absolute_where_there_is_reason_to_think_so() {
        let cases: [(&[&str], bool, &str, &str); 10] = [
            (&[], false, "notes/a", "/home/a/w/notes/a"),
            (&[], false, "../a", "/home/a/w/../a"),
            (&[], true, "home/a/b", "/home/a/b"),
            (&[], false, "home", "/home"),
            (&[], false, "etc/a", "/etc/a"),
            (&[], true, "etc/a", "/home/a/w/etc/a"),
            (&[], false, "tmp", "/home/a/w/tmp"),
            (&["tmp/a"], false, "tmp/a", "/home/a/w/tmp/a"),
            (&["--out=/data/a"], true, "data/a", "/data/a"),
            (&["/"], false, "notes", "/home/a/w/notes"),
        ];
        for (args, exists, path, meant) in cases {
            assert_eq!(view(args, false).locate(path, |_| exists), meant, "{args:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_argument_means_what_it_meant_to_the_parent(path in "(tmp|etc|usr|x)(/[a-c]){0,3}", exists: bool) {
            let absolute = format!("/{path}");
            prop_assert_eq!(view(&[&path], false).locate(&path, |_| exists), format!("/home/a/w/{path}"));
            prop_assert_eq!(&view(&[&absolute], false).locate(&path, |_| exists), &absolute);
            prop_assert_eq!(&view(&[], true).locate(&path, |_| exists), &absolute);
        }
    }
}
