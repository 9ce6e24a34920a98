//! No path leaves a grant.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use moltbot_broker::{Error, Removal};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::operations::{op, through_broker};
use crate::scratch::{Scratch, block_on, seeded, snapshot, write};

const SECRET: &str = "outside";

/// A sibling of the workspace, a denied file inside it, and links to both.
async fn surrounded() -> Scratch {
    let scratch = Scratch::new().await;
    scratch.put("clawd2/secret", SECRET);
    scratch.put("clawd/a/.env", SECRET);
    scratch.put("clawd/b/secret", "inside");
    symlink("../clawd2", scratch.workspace.join("out")).unwrap();
    symlink("a/.env", scratch.workspace.join("env")).unwrap();
    scratch
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn no_path_reaches_a_sibling_or_a_denied_file(ops in vec(op(wandering_path()), 1..60)) {
        block_on(async {
            let scratch = surrounded().await;
            let outside = snapshot(&scratch.home.join("clawd2"));
            let run = scratch.begin_with(json!({ "fs": { "deny": ["~/clawd/a/.env"] } }));
            for op in ops {
                let read = through_broker(&run, op.clone()).await.unwrap_or_default();
                assert!(!read.contains(SECRET), "{op:?}");
            }
            run.commit().await.unwrap();
            assert_eq!(snapshot(&scratch.home.join("clawd2")), outside);
            assert_eq!(scratch.text("clawd/a/.env"), SECRET);
            assert_eq!(fs::read_dir(&scratch.home).unwrap().count(), 3, "nothing new in the home folder");
        });
    }
}

/// Never climbs above the scratch folder, even if the broker were to let it.
fn wandering_path() -> BoxedStrategy<String> {
    let start =
        select(&["", "", "", "../clawd/", "../clawd2/", "~/", "b/../", "gone/../", "out/../clawd2/"][..]);
    let name = select(&["a", "b", "c", "out", "env", ".env", "secret", "."][..]);
    (start, vec(name, 1..3)).prop_map(|(start, names)| format!("{start}{}", names.join("/"))).boxed()
}

#[tokio::test]
async fn a_folder_swapped_for_a_link_mid_run_leads_nowhere() {
    let scratch = surrounded().await;
    let (folder, link) = (scratch.workspace.join("b"), scratch.workspace.join("out"));
    let stop = Arc::new(AtomicBool::new(false));
    let swapper = std::thread::spawn({
        let stop = stop.clone();
        move || {
            while !stop.load(Ordering::Relaxed) {
                let (here, exchange) = (rustix::fs::CWD, rustix::fs::RenameFlags::EXCHANGE);
                rustix::fs::renameat_with(here, &folder, here, &link, exchange).unwrap();
            }
        }
    });
    let (mut read, mut refused) = (0, 0);
    while read < 200 || refused < 200 {
        let run = scratch.begin();
        match run.read("b/secret", 0, None).await {
            Ok(content) => {
                assert_eq!(content, b"inside");
                read += 1;
            }
            Err(_) => refused += 1,
        }
    }
    stop.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
}

#[tokio::test]
async fn a_folder_swapped_for_a_link_before_the_commit_receives_nothing() {
    let scratch = surrounded().await;
    let run = scratch.begin();
    write(&run, "b/planted", "x").await.unwrap();
    fs::remove_dir_all(scratch.workspace.join("b")).unwrap();
    symlink("../clawd2", scratch.workspace.join("b")).unwrap();
    assert!(matches!(run.commit().await, Err(Error::Conflict(_))));
    assert!(!scratch.home.join("clawd2/planted").exists());
}

#[tokio::test]
async fn a_git_hook_cannot_be_planted_by_any_route() {
    let scratch = Scratch::new().await;
    scratch.put("clawd/repo/.git/hooks/README", "");
    let run = scratch.begin();
    run.make_dir("kit/hooks", true, None).await.unwrap();
    write(&run, "kit/hooks/pre-commit", "x").await.unwrap();
    run.symlink("repo/.git/hooks", "shortcut").await.unwrap();
    for attempt in [
        write(&run, "repo/.git/hooks/pre-commit", "x").await,
        write(&run, "repo/.git/config", "x").await,
        write(&run, "shortcut/pre-commit", "x").await,
        write(&run, ".git", "gitdir: kit").await,
        run.rename("kit", ".git").await,
        run.rename("repo/.git", "unguarded").await,
        run.copy_file("kit/hooks/pre-commit", "repo/.git/hooks/pre-commit", false).await,
        run.symlink("kit", ".GIT").await,
    ] {
        assert!(matches!(attempt, Err(Error::Denied(_))), "{attempt:?}");
    }
    run.rename("repo", "moved").await.unwrap();
    run.remove("moved", Removal::Tree).await.unwrap();
}

#[tokio::test]
async fn errors_tell_nothing_about_what_is_outside() {
    let scratch = surrounded().await;
    let run = scratch.begin();
    for path in ["~/clawd2/secret", "~/clawd2/absent", "~/clawd2/secret/below"] {
        assert_eq!(run.stat(path, true).await.unwrap_err().code(), "EACCES");
    }
}

#[tokio::test]
async fn an_empty_path_is_not_the_workspace() {
    let scratch = Scratch::new().await;
    assert_eq!(scratch.begin().remove("", Removal::Tree).await.unwrap_err().code(), "ENOENT");
}
