//! Transactions and undo as the owner meets them, through crashes and full disks.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use moltbot_testkit::{Home, Value, home, json, mount_small_disk, snapshot, with_private_mounts};

const CLEANUP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/mistaken-cleanup.ts");

fn furnish(home: &Home, folder: &Path) {
    home.write(folder.join("photos/2026/假期.jpg"), [0xff, 0xd8, 0, 1]);
    fs::set_permissions(home.write(folder.join("tool.sh"), "#!/bin/sh\n"), Permissions::from_mode(0o751))
        .unwrap();
    symlink("photos/2026", folder.join("latest")).unwrap();
}

fn program(home: &Home, source: &str) -> String {
    let source = format!("import fs from 'node:fs';\n{source}");
    home.write(home.path().join("program.ts"), source).to_str().unwrap().to_owned()
}

#[test]
fn the_mistaken_cleanup_aimed_at_the_home_folder_changes_nothing() {
    let home = home!();
    let documents = home.path().join("Documents");
    furnish(&home, &documents);
    let before = snapshot(&documents);
    assert!(home.run(&["run", CLEANUP]).failure().contains("not allowed to read ~: no rule allows it"));

    // Nor does it with the whole home folder readable, though it then gets as far as the workspace.
    home.write("note.md", "kept");
    home.configure(json!({"policy": {"fs": {"read": ["~"]}}}));
    assert!(home.run(&["run", CLEANUP]).failure().contains("not allowed to remove ~/Documents"));
    assert_eq!((snapshot(&documents), home.read("note.md")), (before, "kept".to_owned()));
}

#[test]
fn the_mistaken_cleanup_aimed_at_the_workspace_is_undone_byte_for_byte() {
    let home = home!()
        .with_config(json!({"policy": {"spawn": {"allow": [{"argv": ["rm"], "write": ["~/clawd"]}]}}}));
    home.run(&["setup"]).success();
    furnish(&home, &home.workspace());
    let before = snapshot(&home.workspace());
    for how in ["program", "native"] {
        home.run(&["run", CLEANUP, "--", home.workspace().to_str().unwrap(), how]).success();
        assert!(!home.workspace().join("photos").exists());
        assert!(home.run(&["changes", "--limit", "1"]).success().contains("deleted  ~/clawd/AGENTS.md"));
        home.run(&["undo"]).success();
        assert_eq!(snapshot(&home.workspace()), before, "{how}");
    }
}

#[test]
fn the_csv_example_writes_its_report() {
    let home = home!();
    home.write("sales.csv", "region,amount\r\n北,1000\r\n北,234\r\n");
    home.run(&["run", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/total-csv.ts")]).success();
    assert_eq!(home.read("report.md"), "| Region | Total |\n|---|---|\n| 北 | 1,234 |\n");
}

#[test]
fn a_dry_run_shows_the_diff_and_changes_nothing() {
    let home = home!();
    home.write("note.md", "old\n");
    let file = program(
        &home,
        "fs.writeFileSync('note.md', 'new\\n'); console.log(fs.readFileSync('note.md', 'utf8'));",
    );
    let output = home.run(&["run", &file, "--dry-run"]);
    assert!(
        output.stderr.contains("modified ~/clawd/note.md") && output.stderr.contains("-old\n+new"),
        "{output:?}"
    );
    assert_eq!((output.success().trim(), home.read("note.md").as_str()), ("new", "old\n"));
    assert_eq!(home.run(&["changes", "--json"]).success().trim(), "[]");
}

#[test]
fn undo_refuses_a_later_edit_until_it_is_forced() {
    let home = home!();
    home.write("note.md", "original\n");
    home.run(&["run", &program(&home, "fs.writeFileSync('note.md', 'agent\\n')")]).success();
    let shown: Value = serde_json::from_str(&home.run(&["changes", "1", "--json"]).success()).unwrap();
    assert_eq!(shown["changes"], json!([{"path": home.workspace().join("note.md"), "kind": "modified"}]));
    assert!(shown["diff"].as_str().unwrap().ends_with("-original\n+agent\n"));

    home.write("note.md", "the owner's edit\n");
    assert!(home.run(&["undo"]).failure().contains("have changed since changeset 1:\n    ~/clawd/note.md"));
    home.run(&["undo", "1", "--force"]).success();
    assert_eq!(home.read("note.md"), "original\n");
    assert!(home.run(&["undo", "1"]).failure().contains("undone already"));
}

#[test]
fn processes_that_race_on_one_counter_lose_no_update() {
    let home = home!();
    home.write("counter", "0");
    let file =
        program(&home, "fs.writeFileSync('counter', String(Number(fs.readFileSync('counter', 'utf8')) + 1))");
    home.run(&["run", &file]).success();
    let racers: Vec<_> = (0..12).map(|_| home.spawn(&["run", &file])).collect();
    let mut landed = 1;
    for output in racers.into_iter().map(|mut racer| racer.finish()) {
        assert!(output.code == Some(0) || output.stderr.contains("changed by something else"), "{output:?}");
        landed += usize::from(output.code == Some(0));
    }
    assert_eq!(home.read("counter"), landed.to_string());
}

/// A commit with every kind of step, and the workspace before and after it.
struct Reshuffle {
    file: String,
    old: BTreeMap<PathBuf, (u32, Vec<u8>)>,
    new: BTreeMap<PathBuf, (u32, Vec<u8>)>,
}

impl Reshuffle {
    const GROUPS: u64 = 10;

    fn prepare(home: &Home) -> Self {
        home.run(&["setup"]).success();
        for n in 0..Self::GROUPS {
            for name in ["edited", "deleted", "moved/inner", "private"] {
                home.write(format!("{n:02}/{name}"), format!("old {name}"));
            }
        }
        let file = program(
            home,
            "for (const group of fs.readdirSync('.').filter((name) => /^\\d+$/.test(name))) {
                fs.writeFileSync(`${group}/edited`, 'new'.repeat(2000));
                fs.rmSync(`${group}/deleted`);
                fs.mkdirSync(`${group}/made`);
                fs.renameSync(`${group}/moved`, `${group}/made/arrived`);
                fs.chmodSync(`${group}/private`, 0o600);
            }
            console.log('staged');",
        );
        let old = snapshot(&home.workspace());
        home.run(&["run", &file]).success();
        let new = snapshot(&home.workspace());
        home.run(&["undo"]).success();
        assert!(old != new && snapshot(&home.workspace()) == old);
        Self { file, old, new }
    }

    /// Starts Moltbot again, checks that the commit is whole or absent, and leaves the old state. True if it landed.
    #[track_caller]
    fn settle(&self, home: &Home) -> bool {
        home.run(&["changes"]).success();
        let landed = snapshot(&home.workspace()) == self.new;
        if landed {
            home.run(&["undo"]).success();
        }
        assert!(snapshot(&home.workspace()) == self.old, "neither the old state nor the new");
        landed
    }
}

#[test]
fn kills_at_200_points_of_a_commit_leave_the_old_state_or_the_new() {
    let home = home!();
    let reshuffle = Reshuffle::prepare(&home);
    let mut seed = 1u64;
    let mut random = |below: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % below
    };
    let (mut kills, mut torn, mut landed) = (0, 0, 0);
    while kills < 200 {
        let mut run = home.spawn(&["run", &reshuffle.file]);
        run.wait_for_stdout("staged");
        // Timing alone would seldom hit the few renames, so most kills wait for a step chosen at random.
        let group = home.workspace().join(format!("{:02}", random(Reshuffle::GROUPS)));
        let (start, aim) = (Instant::now(), random(4));
        let delay = Duration::from_micros(random(20_000));
        while !match aim {
            0 => start.elapsed() > delay,
            1 => !group.join("deleted").exists(),
            2 => group.join("made").exists(),
            _ => group.join("private").metadata().unwrap().permissions().mode() & 0o777 == 0o600,
        } {
            assert!(start.elapsed() < moltbot_testkit::PATIENCE, "the commit never came");
        }
        if aim == 3 {
            // The modes are the last step, so a little later comes the commit point itself.
            std::thread::sleep(delay);
        }
        run.kill();
        let killed = run.finish().code.is_none();
        let found = snapshot(&home.workspace());
        kills += usize::from(killed);
        torn += usize::from(found != reshuffle.old && found != reshuffle.new);
        landed += usize::from(reshuffle.settle(&home) && killed);
    }
    println!("{kills} kills: {torn} between two renames, {landed} after the commit point");
    assert!(torn > 0, "no kill came between two renames, so nothing was shown");
}

#[test]
fn a_disk_that_fills_at_any_point_leaves_the_old_state_or_the_new() {
    if !with_private_mounts() {
        return;
    }
    let home = home!();
    mount_small_disk(home.path());
    let reshuffle = Reshuffle::prepare(&home);
    let ballast = home.path().join("ballast");
    let mut failures = 0;
    for free_pages in (0..).step_by(3) {
        assert!(fs::write(&ballast, vec![0; 48 << 20]).is_err());
        let filled = fs::File::options().write(true).open(&ballast).unwrap();
        filled.set_len(filled.metadata().unwrap().len() - free_pages * 4096).unwrap();
        drop(filled);
        let output = home.run(&["run", &reshuffle.file]);
        fs::remove_file(&ballast).unwrap();
        assert_eq!(reshuffle.settle(&home), output.code == Some(0), "{output:?}");
        if output.code == Some(0) {
            break;
        }
        failures += usize::from(output.stdout.contains("staged"));
    }
    assert!(failures > 0, "the disk never filled during the commit itself");
}

#[test]
fn a_workspace_on_another_disk_is_changed_and_undone() {
    if with_private_mounts() {
        let home = home!().with_config(json!({"agents": {"defaults": {"workspace": "~/disk/clawd"}}}));
        mount_small_disk(&home.path().join("disk"));
        home.run(&["setup"]).success();
        let workspace = home.path().join("disk/clawd");
        furnish(&home, &workspace);
        let before = snapshot(&workspace);
        let source =
            "fs.rmSync('photos', {recursive: true}); fs.mkdirSync('a'); fs.writeFileSync('a/b', 'new');
                      fs.appendFileSync('tool.sh', 'true'); fs.renameSync('latest', 'a/link');";
        home.run(&["run", &program(&home, source)]).success();
        assert_eq!(
            [home.read(workspace.join("a/b")), home.read(workspace.join("tool.sh"))],
            ["new", "#!/bin/sh\ntrue"]
        );
        home.run(&["undo"]).success();
        assert!(snapshot(&workspace) == before);
    }
}

#[test]
fn undo_goes_on_from_a_change_that_was_redone() {
    let home = home!();
    for text in ["1", "2"] {
        home.run(&["run", &program(&home, &format!("fs.writeFileSync('note.md', '{text}')"))]).success();
    }
    for (args, text) in [(&["undo"][..], "1"), (&["undo", "3"], "2"), (&["undo"], "1")] {
        home.run(args).success();
        assert_eq!(home.read("note.md"), text);
    }
    home.run(&["undo"]).success();
    assert!(!home.workspace().join("note.md").exists());
    assert!(home.run(&["undo"]).failure().contains("nothing to undo"));
}

#[test]
fn an_ordinary_user_undoes_a_read_only_folder() {
    // Root may rename anything, so the undo runs as a user with no such right.
    let as_user = || {
        let mut command = Command::new("unshare");
        command.args(["--map-user=1000", "--map-group=1000"]);
        command
    };
    if !as_user().arg("true").status().is_ok_and(|status| status.success()) {
        return moltbot_testkit::skip("this system does not allow user namespaces");
    }
    let home = home!()
        .with_config(json!({"policy": {"spawn": {"allow": [{"argv": ["mkdir"], "write": ["~/clawd"]}]}}}));
    home.run(&["run", &program(&home, "await Cmd('mkdir', ['-m', '555', 'unpacked']).output()")]).success();
    assert!(home.workspace().join("unpacked").exists());

    let (moltbot, mut undo) = (home.command(), as_user());
    undo.env_clear().envs(moltbot.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = undo.arg(moltbot.get_program()).arg("undo").output().unwrap();
    assert!(!home.workspace().join("unpacked").exists(), "{output:?}");
}
