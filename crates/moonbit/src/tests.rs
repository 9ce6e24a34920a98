//! What takes minutes by the clock, tested with the clock paused.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

/// Answers every request with a module that holds its own count of them, unless told to hang or to quit.
const FAKE_NODE: &str = r#"#!/bin/sh
module=
while read -r request; do
  module=${module}AAAA
  case $request in *hang-here*) sleep 600;; esac
  echo "{\"diagnostics\": [], \"module\": \"$module\"}"
  case $request in *quit-here*) exit;; esac
done"#;

fn with_fake_node() -> (TempDir, Compiler) {
    let home = TempDir::new().unwrap();
    let paths = Paths::in_home(home.path());
    let (node, folder) = (home.path().join("node"), install::folder(&paths));
    fs::write(&node, FAKE_NODE).unwrap();
    fs::set_permissions(&node, Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(driver::NODE_FILE), node.to_str().unwrap()).unwrap();
    (home, Compiler::new(&paths, OsString::new()))
}

/// How many requests the process that compiled `source` had seen.
async fn requests_seen(compiler: &Compiler, source: &str) -> Result<usize, Error> {
    Ok(compiler.compile("main.mbt", source.as_bytes(), &|_| false).await?.len() / 3)
}

#[tokio::test]
async fn the_compiler_stays_warm_and_is_replaced_when_idle_dead_or_stuck() {
    let (_home, compiler) = with_fake_node();
    assert_eq!(requests_seen(&compiler, "one").await.unwrap(), 1);
    assert_eq!(requests_seen(&compiler, "two").await.unwrap(), 2);
    assert_eq!(requests_seen(&compiler, "one").await.unwrap(), 1, "cached");

    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(600)).await;
    tokio::time::resume();
    assert_eq!(requests_seen(&compiler, "after a rest").await.unwrap(), 1);

    assert_eq!(requests_seen(&compiler, "quit-here").await.unwrap(), 2);
    assert_eq!(requests_seen(&compiler, "after its death").await.unwrap(), 1);

    tokio::time::pause();
    assert!(matches!(requests_seen(&compiler, "hang-here").await, Err(Error::TimeLimit(_))));
    tokio::time::resume();
    assert_eq!(requests_seen(&compiler, "after the limit").await.unwrap(), 1);

    let planted = compiler.compile("main.mbt", b"other", &|path| path.ends_with("node")).await;
    assert!(matches!(planted, Err(Error::Writable(_))));
}

#[tokio::test]
async fn syntax_is_unknown_without_a_compiler() {
    let home = TempDir::new().unwrap();
    let compiler = Compiler::new(&Paths::in_home(home.path()), OsString::new());
    assert_eq!(compiler.check_syntax("main.mbt", b"fn (", &|_| false).await, Syntax::Unknown);
}

#[tokio::test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
async fn syntax_is_judged_apart_from_names_and_types() {
    let state = std::env::var_os("MOONBIT_STATE").expect("MOONBIT_STATE is not set: run .ci/slow");
    let home = TempDir::new().unwrap();
    let paths = Paths::in_home(home.path());
    paths.ensure_state_dir().unwrap();
    std::os::unix::fs::symlink(Path::new(&state).join("toolchains"), paths.state_dir().join("toolchains"))
        .unwrap();
    let compiler = Compiler::new(&paths, OsString::new());

    let Syntax::Invalid(found) = compiler.check_syntax("a.mbt", b"\nfn f( {", &|_| false).await else {
        panic!("a broken source passed")
    };
    assert_eq!(found.errors[0].place.map(|place| place.line), Some(2));
    let mistyped = b"fn f() -> Int { @elsewhere.g() + \"text\" }";
    assert_eq!(compiler.check_syntax("a.mbt", mistyped, &|_| false).await, Syntax::Valid);
}
