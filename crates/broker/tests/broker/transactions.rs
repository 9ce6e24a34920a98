//! Runs that overlap, and undo after other changes.

use std::fs;
use std::os::unix::fs::MetadataExt;

use moltbot_broker::{Change, ChangeKind, Error, Position, Removal, UndoError};

use crate::scratch::{Scratch, snapshot, write};

#[tokio::test]
async fn a_dropped_run_leaves_nothing_behind() {
    let scratch = Scratch::new().await;
    write(&scratch.begin(), "note", "x").await.unwrap();
    assert!(snapshot(&scratch.workspace).is_empty());
    assert!(snapshot(&scratch.home.join(".moltbot/changes/kept")).is_empty());
}

#[tokio::test]
async fn the_second_of_two_rewrites_is_refused_whole() {
    let scratch = Scratch::new().await;
    scratch.put("clawd/note", "0");
    let (first, second) = (scratch.begin(), scratch.begin());
    second.read("note", 0, None).await.unwrap();
    write(&first, "note", "1").await.unwrap();
    first.commit().await.unwrap();
    write(&second, "note", "2").await.unwrap();
    write(&second, "other", "2").await.unwrap();
    assert!(matches!(second.commit().await, Err(Error::Conflict(_))));
    assert_eq!(scratch.text("clawd/note"), "1");
    assert!(!scratch.workspace.join("other").exists());
}

#[tokio::test]
async fn lines_appended_by_overlapping_runs_all_survive() {
    let scratch = Scratch::new().await;
    for expected in ["a\nb\n", "a\nb\na\nb\n"] {
        let runs = [(scratch.begin(), "a\n"), (scratch.begin(), "b\n")];
        for (run, line) in &runs {
            run.make_dir("memory", true, None).await.unwrap();
            run.write("memory/today.md", *line, Position::Append, None).await.unwrap();
        }
        for (run, _) in runs {
            run.commit().await.unwrap();
        }
        assert_eq!(scratch.text("clawd/memory/today.md"), expected);
    }
}

#[tokio::test]
async fn a_folder_that_gained_a_file_meanwhile_is_not_deleted() {
    let scratch = Scratch::new().await;
    scratch.put("clawd/old/a", "");
    let run = scratch.begin();
    run.remove("old", Removal::Tree).await.unwrap();
    scratch.put("clawd/old/new", "just saved");
    assert!(matches!(run.commit().await, Err(Error::Conflict(_))));
    assert_eq!(scratch.text("clawd/old/new"), "just saved");
}

#[tokio::test]
async fn trees_are_moved_deleted_and_restored_without_a_copy() {
    let scratch = Scratch::new().await;
    scratch.put("clawd/a/deep/file", "x");
    let inode = |path: &str| fs::metadata(scratch.workspace.join(path)).unwrap().ino();
    let original = inode("a/deep/file");

    let run = scratch.begin();
    run.rename("a", "b").await.unwrap();
    let kind = ChangeKind::Moved { from: scratch.workspace.join("a") };
    assert_eq!(
        run.commit().await.unwrap().unwrap().changes,
        [Change { path: scratch.workspace.join("b"), kind }]
    );
    run.remove("b", Removal::Tree).await.unwrap();
    run.commit().await.unwrap();
    scratch.broker.undo(None, false).await.unwrap();
    assert_eq!(inode("b/deep/file"), original);
}

#[tokio::test]
async fn undo_spares_a_later_edit_unless_forced_and_keeps_it_even_then() {
    let scratch = Scratch::new().await;
    scratch.put("clawd/note", "original");
    let run = scratch.begin();
    write(&run, "note", "by the agent").await.unwrap();
    run.commit().await.unwrap();
    scratch.put("clawd/note", "by the owner, later");

    let refusal = scratch.broker.undo(None, false).await.unwrap_err();
    assert!(
        matches!(refusal, UndoError::LaterEdits { paths, .. } if paths == [scratch.workspace.join("note")])
    );
    assert_eq!(scratch.text("clawd/note"), "by the owner, later");

    let forced = scratch.broker.undo(None, true).await.unwrap();
    assert_eq!(scratch.text("clawd/note"), "original");
    assert!(matches!(scratch.broker.undo(None, false).await, Err(UndoError::Nothing)));
    scratch.broker.undo(Some(forced.undo.id), false).await.unwrap();
    assert_eq!(scratch.text("clawd/note"), "by the owner, later");
}

#[tokio::test]
async fn undo_leaves_what_others_put_in_a_new_folder() {
    let scratch = Scratch::new().await;
    let run = scratch.begin();
    run.make_dir("notes", false, None).await.unwrap();
    write(&run, "notes/ours", "").await.unwrap();
    run.commit().await.unwrap();
    scratch.put("clawd/notes/theirs", "kept");
    scratch.broker.undo(None, false).await.unwrap();
    assert_eq!(
        snapshot(&scratch.workspace.join("notes")).into_keys().collect::<Vec<_>>(),
        ["theirs"].map(std::path::PathBuf::from)
    );
}
