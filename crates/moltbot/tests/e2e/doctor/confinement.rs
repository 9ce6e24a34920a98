//! The trial of the jail, at each level that this machine can show.

use std::process::Command;

use moltbot_testkit::{Process, home, skip};

use super::{Report, offline};

/// It sets the limit of a user namespace of its own.
const WITHOUT_NAMESPACES: &str = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#;

#[test]
fn a_jail_is_really_tried() {
    let report = offline(&home!());
    if !report.all("confinement.none").is_empty() {
        return skip("this machine confines nothing");
    }
    report.has("confinement.holds", "ok", "could not read or write");
    let home = home!();
    let no_programs = home.path().to_owned();
    offline(&home.with_env("PATH", no_programs)).has("confinement.untried", "warning", "no `cp`");
}

#[test]
fn a_system_without_user_namespaces_is_told_what_it_lacks() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-current-user", "--keep-caps", "sh", "-c", WITHOUT_NAMESPACES, "sh"]);
        command
    };
    if !unshare().arg("true").output().is_ok_and(|output| output.status.success()) {
        return skip("this machine refuses user namespaces");
    }
    let home = home!();
    let (plain, mut command) = (home.command(), unshare());
    command.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(home.path()).arg(plain.get_program()).args(["doctor", "--json"]);
    let report = Report::of(Process::spawn(&mut command).finish());
    if report.all("confinement.none").is_empty() {
        report.has("confinement.holds", "ok", "Landlock");
        report.has("confinement.limited", "warning", "refuses user namespaces");
    } else {
        report.has("confinement.none", "warning", "refuses user namespaces");
    }
}
