//! Backups that must not be written, and files that must not be restored.

use std::fs;
use std::io::{Cursor, Read, Write};

use moltbot_testkit::{Value, home, json};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{back_up, restore};

/// The backup with its manifest changed.
fn edited(backup: &[u8], edit: impl Fn(&mut Value)) -> Vec<u8> {
    let (mut old, mut new) =
        (ZipArchive::new(Cursor::new(backup)).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    for index in 0..old.len() {
        let (mut member, mut content) = (old.by_index(index).unwrap(), Vec::new());
        member.read_to_end(&mut content).unwrap();
        let name = member.name().unwrap().into_owned();
        if name == "manifest.json" {
            let mut manifest = serde_json::from_slice(&content).unwrap();
            edit(&mut manifest);
            content = Value::to_string(&manifest).into_bytes();
        }
        new.start_file(name, SimpleFileOptions::default()).unwrap();
        new.write_all(&content).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn a_file_that_is_cut_short_damaged_or_would_escape_changes_nothing() {
    let (old, new) = (home!(), home!());
    old.write("notes.md", "a note");
    let backup = fs::read(back_up(&old)).unwrap();
    let with_entries = |added: &[(&str, Value)]| {
        edited(&backup, |manifest| {
            let entries = manifest["workspaces"][0]["tree"]["entries"].as_array_mut().unwrap();
            let modified = entries[0]["modified"].clone();
            let entry = |(path, kind): &(&str, Value)| json!({"path": path, "kind": kind, "mode": 0o700, "modified": modified});
            entries.extend(added.iter().map(entry));
        })
    };
    let (folder, outside) = (json!("folder"), new.path().join("escaped"));
    let mut flipped = backup.clone();
    let name = b"workspaces/main/notes.md";
    flipped[backup.windows(name.len()).position(|bytes| bytes == name).unwrap() + name.len() + 2] ^= 1;

    for (file, complaint) in [
        (Vec::new(), "cut short"),
        (backup[..backup.len() / 2].to_vec(), "cut short"),
        (backup[..backup.len() - 30].to_vec(), "cut short"),
        (flipped, "notes.md\" is damaged"),
        (with_entries(&[("missing", json!({"file": {"size": 1}}))]), "missing\" is damaged"),
        (with_entries(&[("../escaped", folder.clone())]), "leads out"),
        (with_entries(&[(outside.to_str().unwrap(), folder.clone())]), "leads out"),
        (
            with_entries(&[("up", json!({"link": {"to": new.path()}})), ("up/escaped", folder.clone())]),
            "leads out",
        ),
        (edited(&backup, |it| it["workspaces"][0]["place"] = json!({"inHome": "a/../escaped"})), "leads out"),
        (
            edited(&backup, |it| it["workspaces"][0]["place"] = json!({"inHome": ".moltbot/x"})),
            "a folder of its own",
        ),
        (edited(&backup, |it| it["version"] = json!(2)), "upgrade this one"),
    ] {
        let error = restore(&new, &old.write(old.path().join("bad.zip"), file), &[]).failure();
        assert!(error.contains(complaint), "{complaint:?} is not in: {error}");
        assert_eq!(fs::read_dir(new.path()).unwrap().count(), 0, "after: {error}");
    }
    restore(&new, &old.write(old.path().join("good.zip"), with_entries(&[("plain", folder)])), &[]).success();
    assert_eq!(new.read("notes.md"), "a note");
}

#[test]
fn a_backup_replaces_no_file_and_is_not_left_in_a_workspace() {
    let home = home!();
    home.write("notes.md", "a note");
    home.write(home.path().join("taken.zip"), "precious");
    assert!(home.run(&["backup", "create", "taken.zip"]).failure().contains("exists already"));
    assert!(home.run(&["backup", "create", "~/clawd"]).failure().contains("holds your keys"));
    assert!(home.run(&["backup", "create", "usb/"]).failure().contains("there is no folder"));
    assert!(home.run(&["backup", "create", "mine.zip"]).success().contains("The backup is ~/mine.zip"));
    assert_eq!(home.read(home.path().join("taken.zip")), "precious");
    assert_eq!(fs::read_dir(home.state().join("backups")).unwrap().count(), 0);
}

#[test]
fn a_database_that_another_command_has_open_is_not_moved_aside() {
    let home = home!();
    home.write("notes.md", "a note");
    let file = back_up(&home);
    home.write("waits.ts", "console.log('begun'); setTimeout(() => {}, 50_000)");
    let mut running = home.spawn(&["run", "clawd/waits.ts"]);
    running.wait_for_stdout("begun");

    let error = restore(&home, &file, &["--move-aside"]).failure();
    assert!(error.contains(&format!("in use by process {}", running.pid())), "{error}");
    assert!(home.workspace().join("waits.ts").exists());
    running.kill();
    restore(&home, &file, &["--move-aside"]).success();
}
