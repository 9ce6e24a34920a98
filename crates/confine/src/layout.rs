//! Reduces a jail's four lists of paths to the places where access changes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::{Error, Jail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// A path whose access differs from that of the folder around it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    pub path: PathBuf,
    pub access: Access,
    /// The nearest zone around this one.
    pub within: Option<(PathBuf, Access)>,
}

impl Zone {
    #[cfg(target_os = "linux")]
    pub fn lies_in(&self, access: Access) -> bool {
        self.within.as_ref().is_some_and(|(_, outer)| *outer == access)
    }

    /// The folders between this zone and a writable one around it. Renaming one would carry the zone off.
    pub fn movable_ancestors(&self) -> impl Iterator<Item = &Path> {
        let root = self.within.as_ref().filter(|(_, outer)| *outer == Access::Write).map(|(root, _)| root);
        self.path.ancestors().skip(1).take_while(move |folder| root.is_some_and(|root| folder != root))
    }
}

/// The zones of `jail`, each before those inside it. The `system` paths are readable unless hidden.
pub fn zones(jail: &Jail, system: &[PathBuf]) -> Result<Vec<Zone>, Error> {
    #[derive(Default)]
    struct Listed {
        read: bool,
        write: bool,
        freeze: bool,
        hide: bool,
    }

    let system = system.iter().filter(|path| !jail.hide.iter().any(|hidden| path.starts_with(hidden)));
    let mut listed = BTreeMap::<&PathBuf, Listed>::new();
    jail.read.iter().chain(system).for_each(|path| listed.entry(path).or_default().read = true);
    jail.write.iter().chain([&jail.temp]).for_each(|path| listed.entry(path).or_default().write = true);
    jail.freeze.iter().for_each(|path| listed.entry(path).or_default().freeze = true);
    jail.hide.iter().for_each(|path| listed.entry(path).or_default().hide = true);

    let mut zones = Vec::new();
    let mut around: Vec<(PathBuf, Access)> = Vec::new();
    for (path, listed) in listed {
        let path = plain(path)?;
        while around.pop_if(|(outer, _)| !path.starts_with(outer)).is_some() {}
        let inherited = around.last().map_or(Access::Hidden, |(_, access)| *access);
        let access = match listed {
            Listed { hide: true, .. } => Access::Hidden,
            Listed { write: true, freeze: false, .. } => Access::Write,
            Listed { read: false, write: false, .. } if inherited == Access::Hidden => Access::Hidden,
            Listed { freeze: false, .. } if inherited == Access::Write => Access::Write,
            Listed { .. } => Access::Read,
        };
        if access != inherited {
            zones.push(Zone { path: path.clone(), access, within: around.last().cloned() });
            around.push((path, access));
        }
    }
    Ok(zones)
}

/// The access that `zones` give to `path`.
pub fn access_to<'a>(zones: impl DoubleEndedIterator<Item = &'a Zone>, path: &Path) -> Access {
    zones.rev().find(|zone| path.starts_with(&zone.path)).map_or(Access::Hidden, |zone| zone.access)
}

/// Zones are compared by name, which is sound only for absolute paths without `..`.
fn plain(path: &Path) -> Result<PathBuf, Error> {
    if path.is_absolute() && path.components().all(|part| part != Component::ParentDir) {
        return Ok(path.components().collect());
    }
    let source = io::Error::new(io::ErrorKind::InvalidInput, "the path must be absolute and free of `..`");
    Err(Error::Path { path: path.into(), source })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn path() -> impl Strategy<Value = PathBuf> {
        let name = prop::sample::select(vec!["a", "a-2", "b"]);
        prop::collection::vec(name, 0..4).prop_map(|names| format!("/{}", names.join("/")).into())
    }

    fn paths() -> impl Strategy<Value = Vec<PathBuf>> {
        prop::collection::vec(path(), 0..4)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), cases: 2000, ..Config::default() })]

        #[test]
        fn the_deepest_rule_decides(
            read in paths(), write in paths(), hide in paths(), freeze in paths(), asked in path(),
        ) {
            let jail = Jail { read, write, hide, freeze, ..Jail::new("/temp") };
            let depth = |list: &[PathBuf]| {
                list.iter().filter(|rule| asked.starts_with(rule)).map(|rule| rule.iter().count()).max()
            };
            let expected = if depth(&jail.write) > depth(&jail.hide).max(depth(&jail.freeze)) {
                Access::Write
            } else if depth(&jail.read).max(depth(&jail.write)) > depth(&jail.hide) {
                Access::Read
            } else {
                Access::Hidden
            };
            prop_assert_eq!(access_to(zones(&jail, &[]).unwrap().iter(), &asked), expected);
        }
    }

    #[test]
    fn hiding_a_folder_hides_the_system_paths_in_it() {
        let jail = Jail { hide: vec!["/etc".into()], ..Jail::new("/temp") };
        let zones = zones(&jail, &["/etc/passwd".into()]).unwrap();
        assert_eq!(access_to(zones.iter(), Path::new("/etc/passwd")), Access::Hidden);
    }
}
