//! What a container sees of the host: the granted folders, laid out by the policy as a jail is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use moltbot_confine::Jail;
use moltbot_policy::spawn::{Layout, Reach};
use moltbot_policy::{Instructions, Policy};

use super::{Containment, Mount};
use crate::Error;
use crate::native::failed;
use crate::native::jail::{Disk, NARROW_SEARCH};

#[derive(Default)]
pub(super) struct Mounts {
    /// By their place in the container.
    points: BTreeMap<PathBuf, Point>,
    /// The same in the host's paths, for the checkpoint.
    pub jails: Vec<Jail>,
    pub reaches: Vec<Reach>,
}

enum Point {
    Shared { source: PathBuf, writable: bool },
    Hidden { is_folder: bool },
}

impl Mounts {
    pub fn lay_out(policy: &Policy, containment: &Containment, spared: &Instructions) -> Result<Self, Error> {
        let mut mounts = Self::default();
        for mount in &containment.mounts {
            mounts.add(policy, mount, spared)?;
        }
        Ok(mounts)
    }

    fn add(
        &mut self,
        policy: &Policy,
        Mount { source, target, writable }: &Mount,
        spared: &Instructions,
    ) -> Result<(), Error> {
        let places = policy.places();
        let (written, shown) = (places.absolute(source), places.show(&places.absolute(source)));
        // A link that the agent could have made must not move a mount.
        let owners_link =
            |link: &Path| std::fs::read_link(link).ok().filter(|_| !policy.agent_can_plant(link, &[]));
        let root = places.real(&written, &owners_link);
        if root.canonicalize().ok().as_ref() != Some(&root) {
            return Err(failed("ENOENT", format!("cannot mount {shown}: it is missing, or behind a link")));
        }
        let mut reach = Reach::of_mount(&root, *writable);
        reach.spared = spared.clone();
        let Layout { read, write, mut hide, freeze } = policy
            .layout(&reach, &Disk, Some(std::slice::from_ref(&root)), NARROW_SEARCH)
            .map_err(|error| Error::TooLarge(format!("cannot mount {shown}: {error}")))?;
        if !read.contains(&root) && !write.contains(&root) {
            return Err(Error::Denied(format!("not allowed to mount {shown}: it is protected or denied")));
        }
        hide.retain(|path| path.starts_with(&root));

        let place = |path: &Path| {
            target.components().chain(path.components().skip(root.components().count())).collect::<PathBuf>()
        };
        let shared =
            |path: &Path, writable| (place(path), Point::Shared { source: path.to_owned(), writable });
        // A mount point cannot be renamed, so no program can move a file out from under the rule that names it.
        let level = |path: &Path| {
            let lists = [(&write, true), (&read, false), (&hide, false), (&freeze, false)];
            path.ancestors().find_map(|above| {
                lists.iter().find(|(list, _)| list.iter().any(|it| it == above)).map(|it| it.1)
            })
        };
        let holders = hide.iter().chain(&freeze).flat_map(|path| path.ancestors().skip(1));
        self.points
            .extend(holders.filter(|folder| level(folder) == Some(true)).map(|folder| shared(folder, true)));
        self.points.extend(write.iter().map(|path| shared(path, true)));
        self.points.extend(read.iter().chain(&freeze).map(|path| shared(path, false)));
        self.points.extend(hide.iter().map(|path| (place(path), Point::Hidden { is_folder: path.is_dir() })));

        self.jails.push(Jail { read, write, hide, freeze, ..Jail::new(PathBuf::new()) });
        self.reaches.push(reach);
        Ok(())
    }

    /// Mounts a folder of Moltbot's own, unless something is mounted there already.
    pub fn add_private(&mut self, source: &Path, target: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(source)?;
        let source = source.canonicalize()?;
        self.points.entry(target.to_owned()).or_insert(Point::Shared { source, writable: true });
        Ok(())
    }

    pub fn sources(&self) -> BTreeSet<PathBuf> {
        let source = |point: &Point| match point {
            Point::Shared { source, .. } => Some(source.clone()),
            Point::Hidden { .. } => None,
        };
        self.points.values().filter_map(source).collect()
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        self.jails.iter().flat_map(|jail| jail.write.clone()).collect()
    }

    pub fn arguments(&self) -> Result<Vec<String>, Error> {
        let argument = |(target, point): (&PathBuf, &Point)| match point {
            Point::Shared { source, writable } => bind(source, target, *writable),
            Point::Hidden { is_folder: false } => bind(Path::new("/dev/null"), target, false),
            Point::Hidden { is_folder: true } => {
                Ok(format!("--mount=type=tmpfs,{},readonly", field("target", target)?))
            }
        };
        self.points.iter().map(argument).collect()
    }
}

pub(super) fn bind(source: &Path, target: &Path, writable: bool) -> Result<String, Error> {
    Ok(format!(
        "--mount=type=bind,{},{},readonly={}",
        field("source", source)?,
        field("target", target)?,
        !writable
    ))
}

/// Docker reads `--mount` as a line of CSV, and the model chooses the names of files.
fn field(key: &str, path: &Path) -> Result<String, Error> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control) && text.trim() == *text);
    let text = text.ok_or_else(|| failed("EINVAL", format!("Docker cannot mount {path:?}; rename it")))?;
    Ok(format!("\"{key}={}\"", text.replace('"', "\"\"")))
}
