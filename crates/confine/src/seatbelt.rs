//! The Seatbelt profile for a jail. It is plain text, so it is tested on Linux too.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::layout::{self, Access, Zone};
use crate::{Error, Jail};

const SYSTEM: &[&str] = &[
    "/Applications/Xcode.app",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Frameworks",
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/bin",
    "/opt",
    "/private/etc/hosts",
    "/private/etc/localtime",
    "/private/etc/ssl/cert.pem",
    "/private/etc/ssl/openssl.cnf",
    "/private/var/db/timezone",
    "/private/var/select",
    "/sbin",
    "/usr",
];

/// Only some `sysctl`s are readable, because others give away the environments of other processes.
const BASE: &str = r#"(version 1)
(deny default)
(deny file-link)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

/// A profile, and the paths it refers to. They are parameters, so no file name can change its meaning.
pub struct Profile {
    text: String,
    paths: Vec<PathBuf>,
}

impl Profile {
    /// Of the rules that match, the last decides, and zones come before those inside them.
    pub fn new(zones: &[Zone], proxy_port: Option<u16>) -> Self {
        let mut profile = Self { text: BASE.into(), paths: Vec::new() };
        for zone in zones {
            let rules: &[&str] = match zone.access {
                Access::Hidden => &["deny file-read* file-write* file-link"],
                Access::Read => &["allow file-read*", "deny file-write* file-link"],
                Access::Write => &["allow file-read* file-write* file-link"],
            };
            profile.add(rules, "subpath", &zone.path);
        }
        for folder in zones.iter().flat_map(Zone::movable_ancestors).collect::<BTreeSet<_>>() {
            profile.add(&["deny file-write-unlink"], "literal", folder);
        }
        if let Some(port) = proxy_port {
            profile.text += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
        }
        profile
    }

    fn add(&mut self, rules: &[&str], filter: &str, path: &Path) {
        for rule in rules {
            self.text += &format!("({rule} ({filter} (param \"P{}\")))\n", self.paths.len());
        }
        self.paths.push(path.into());
    }

    /// What `sandbox-exec` takes before the program.
    pub fn into_arguments(self) -> Vec<OsString> {
        let parameters = self.paths.iter().enumerate().map(|(index, path)| {
            let mut parameter = OsString::from(format!("-DP{index}="));
            parameter.push(path);
            parameter
        });
        ["-p".into(), self.text.into()].into_iter().chain(parameters).chain(["--".into()]).collect()
    }
}

/// The zones of `jail`, among them the system's folders.
pub fn zones(jail: &Jail) -> Result<Vec<Zone>, Error> {
    layout::zones(jail, &SYSTEM.iter().map(PathBuf::from).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_follow_outer_ones_and_paths_stay_out_of_the_text() {
        let awkward = r#"/w/"))(allow default)\ 名"#;
        let jail = Jail {
            write: vec!["/w".into()],
            hide: vec![awkward.into()],
            freeze: vec!["/w/.git/hooks".into()],
            ..Jail::new("/w/temp")
        };
        let rules = r#"(allow file-read* file-write* file-link (subpath (param "P0")))
(deny file-read* file-write* file-link (subpath (param "P1")))
(allow file-read* (subpath (param "P2")))
(deny file-write* file-link (subpath (param "P2")))
(deny file-write-unlink (literal (param "P3")))
(allow network-outbound (remote tcp "localhost:8123"))
"#;
        let (text, hidden) = (format!("{BASE}{rules}"), format!("-DP1={awkward}"));
        assert_eq!(
            Profile::new(&layout::zones(&jail, &[]).unwrap(), Some(8123)).into_arguments(),
            ["-p", &text, "-DP0=/w", &hidden, "-DP2=/w/.git/hooks", "-DP3=/w/.git", "--"],
        );
    }

    #[test]
    fn an_empty_jail_has_no_network_and_no_way_to_the_users_files() {
        let zones = zones(&Jail::new("/private/tmp/a")).unwrap();
        assert!(!Profile::new(&zones, None).text.contains("network"));
        let access = |path: &str| layout::access_to(zones.iter(), Path::new(path));
        assert_eq!(access("/usr/bin/grep"), Access::Read);
        assert_eq!(access("/System/Volumes/Data/Users"), Access::Hidden);
    }
}
