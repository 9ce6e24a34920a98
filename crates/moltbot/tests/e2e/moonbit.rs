//! MoonBit programs. The compiler is jailed, so these need Linux with user namespaces or Landlock.
#![cfg(target_os = "linux")]

mod native;
mod real;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use moltbot_testkit::{Home, Output, Reply, ScriptedModel, home, json, wait_until};

const INSTALL: [&str; 3] = ["toolchain", "install", "moonbit"];
const HELLO: &str = "fn main {\n  println(\"hello\")\n}\n";

fn run(home: &Home, source: &str) -> Output {
    home.run(&["run", home.write("main.mbt", source).to_str().unwrap()])
}

fn write_script(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, script).unwrap();
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

/// A home whose `PATH` is one folder of its own, and then the system's.
fn home_with_path(folder: &str) -> Home {
    let home = home!();
    let path = format!("{}:/usr/bin:/bin", home.path().join(folder).display());
    home.with_env("PATH", path)
}

fn toolchains(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.state().join("toolchains")).into_iter().flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name != "moonbit.lock").collect()
}

#[test]
fn without_a_compiler_the_owner_and_the_model_are_told_how_to_get_one() {
    let model = ScriptedModel::play([
        Reply::call("run", json!({"language": "moonbit", "code": HELLO})),
        Reply::text("done"),
    ]);
    let home = home_with_path("tools").with_model(&model);
    home.ask("go").success();
    for message in [run(&home, HELLO).failure(), model.request(1).last_tool_result().unwrap()] {
        assert!(message.contains("`moltbot toolchain install moonbit`"), "{message}");
    }
}

#[test]
fn a_failed_fetch_shows_npms_reason_and_installs_nothing() {
    let home = home_with_path("tools");
    write_script(&home.path().join("tools/node"), "#!/bin/sh\necho /bin/sh");
    write_script(&home.path().join("tools/npm"), "#!/bin/sh\necho \"offline: $*\" >&2; exit 1");
    let message = home.run(&INSTALL).failure();
    assert!(message.contains("offline: ci --ignore-scripts"), "{message}");
    assert_eq!(toolchains(&home), [""; 0]);
}

#[test]
fn what_a_killed_installation_leaves_is_never_used_and_is_cleared_by_the_next() {
    let home = home_with_path("tools");
    let (npm, started) = (home.path().join("tools/npm"), home.path().join("started"));
    write_script(&home.path().join("tools/node"), "#!/bin/sh\necho /bin/sh");
    write_script(&npm, "#!/bin/sh\ntouch ~/started; while echo waiting; do sleep 0.1; done");
    let mut first = home.spawn(&INSTALL);
    wait_until("npm has started", || started.exists());
    first.kill();
    assert_eq!(toolchains(&home).len(), 1);
    assert!(run(&home, HELLO).failure().contains("MoonBit is not installed"));

    fs::remove_file(&npm).unwrap();
    write_script(&npm, "#!/bin/sh\nexit 1");
    home.run(&INSTALL).failure();
    assert_eq!(toolchains(&home), [""; 0]);
}
