//! Runs the other tests again as another user, and where user namespaces are refused.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use moltbot_confine::support;
use rustix::process::geteuid;

use crate::scene::has_namespaces;

const EXPECTED_LEVEL: &str = "CONFINE_TEST_LEVEL";
const AS_NOBODY: &[&str] = &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const WITHOUT_CAPABILITIES: &[&str] = &["setpriv", "--ambient-caps=-all", "--inh-caps=-all"];
/// Enters a user namespace of its own, and sets that one's limit.
const WITHOUT_NAMESPACES: &[&str] = &[
    "unshare",
    "--map-current-user",
    "--keep-caps",
    "sh",
    "-c",
    r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#,
    "sh",
];

#[test]
fn again_without_namespaces() {
    rerun(&[WITHOUT_NAMESPACES], "Landlock");
}

#[test]
fn again_as_an_ordinary_user() {
    rerun(&[AS_NOBODY], "Namespaces");
}

#[test]
fn again_as_an_ordinary_user_without_namespaces() {
    rerun(&[AS_NOBODY, WITHOUT_NAMESPACES, WITHOUT_CAPABILITIES], "Landlock");
}

#[test]
fn the_probe_finds_the_level_and_names_its_limits() {
    if let Ok(expected) = std::env::var(EXPECTED_LEVEL) {
        assert_eq!(format!("{:?}", support().level), expected, "{:?}", support().limits);
    }
    assert_eq!(support().limits.iter().any(|limit| limit.contains("user namespaces")), !has_namespaces());
}

fn rerun(wrappers: &[&[&str]], level: &str) {
    if !has_namespaces() {
        return moltbot_testkit::skip("this machine refuses user namespaces");
    }
    if wrappers.contains(&AS_NOBODY) && !geteuid().is_root() {
        return moltbot_testkit::skip("the other tests already run as an ordinary user");
    }
    // Another user may not be able to reach the build folder. `cp` keeps the file's descriptor out of this
    // process, where a fork on another thread would hold it open and make the copy unrunnable.
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    let copy = folder.path().join("tests");
    assert!(Command::new("cp").arg(std::env::current_exe().unwrap()).arg(&copy).status().unwrap().success());

    let argv = wrappers.concat();
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).arg(copy).args(["--skip", "again_"]).current_dir(&folder);
    let output = command.env(EXPECTED_LEVEL, level).env_remove("TMPDIR").output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains("names_its_limits ... ok"), "{stdout}{stderr}");
}
