//! The part of the system that every program may read.

use std::path::{Path, PathBuf};

/// A path that cannot exist.
pub const NOWHERE: &str = "/dev/null/nowhere";

pub const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Of `/etc` only what programs need to start is listed, because root can read the keys that lie there.
const READABLE: &[&str] = &[
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/sbin",
    "/usr",
    "/opt",
    "/nix/store",
    "/home/linuxbrew/.linuxbrew",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/crypto-policies",
    "/etc/fonts",
    "/etc/gitconfig",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// The system's paths as this machine has them.
#[derive(Default)]
pub struct System {
    /// Paths without links.
    pub roots: Vec<PathBuf>,
    /// Names that lead to one of the roots, such as `/bin` to `/usr/bin`.
    pub links: Vec<(&'static Path, PathBuf)>,
}

impl System {
    pub fn find() -> Self {
        let mut system = Self::default();
        for name in READABLE.iter().map(Path::new) {
            let Ok(real) = name.canonicalize() else { continue };
            if real != name {
                system.links.push((name, real.clone()));
            }
            system.roots.push(real);
        }
        system
    }
}

/// Replaces `/` by what it holds, since a jail has a root, `/proc` and `/dev` of its own.
pub fn spread_root(paths: &[PathBuf]) -> Vec<PathBuf> {
    let (root, mut paths): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| path == Path::new("/"));
    if !root.is_empty() {
        let top = std::fs::read_dir("/").into_iter().flatten().flatten().map(|entry| entry.path());
        paths.extend(
            top.filter(|path| !path.is_symlink() && !path.ends_with("proc") && !path.ends_with("dev")),
        );
    }
    paths
}
