//! `moltbot backup`: what comes back, and what a restore refuses.

mod refusals;
mod releases;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use moltbot_protocol::Identity;
use moltbot_testkit::{Gateway, Home, Reply, ScriptedModel, Value, home, json, message_text, wait_until};

use crate::access::Device;

const READ_TAXES: &str = "Run: console.log(fs.readFileSync(process.env.HOME + '/taxes/total.txt', 'utf8'))";
const TIDY: &str = "Run: fs.writeFileSync('notes.md', 'new'); fs.rmSync('drafts', { recursive: true })";
const SCOPES: [&str; 1] = ["operator.read"];

/// It runs the code in a message, and replies with the result.
fn model() -> ScriptedModel {
    ScriptedModel::answer(|request| {
        match (request.last_tool_result(), request.last_user_text().split_once("Run: ")) {
            (Some(result), _) => Reply::text(result),
            (None, Some((_, code))) => {
                Reply::call("run", json!({"code": format!("import fs from 'node:fs'; {code}")}))
            }
            (None, None) => Reply::text("Hello."),
        }
    })
}

/// Gives a home two sessions, a grant, a changeset, a schedule and a paired device.
fn live_in(home: &Home, gateway: &Gateway) {
    let mut owner = gateway.connect();
    home.write(home.path().join("taxes/total.txt"), "forty-two");
    let run = owner.start_chat("taxes", READ_TAXES);
    let question = owner.event("exec.approval.requested");
    owner.call("exec.approval.resolve", json!({"id": question["id"], "decision": "allow-always"}));
    owner.chat_end(&run);

    home.write("notes.md", "old");
    fs::set_permissions(home.write("drafts/草稿.sh", "draft"), Permissions::from_mode(0o751)).unwrap();
    symlink("草稿.sh", home.workspace().join("drafts/latest")).unwrap();
    owner.chat("tidying", TIDY);
    assert_eq!(home.read("notes.md"), "new");

    home.run(&["cron", "add", "--name", "Leap day", "--cron", "0 3 29 2 *", "--message", "Celebrate"])
        .success();

    let key = Identity::generate().unwrap();
    let token = Device(Identity::from_pkcs8(&key).unwrap()).token(gateway.port(), &SCOPES);
    home.write("test-device.json", json!({"key": key, "token": token}).to_string());
}

/// Checks, by using it, that all of [`live_in`] has come to this home.
fn assert_lived_in(home: &Home, model: &ScriptedModel) {
    let changesets = json_of(home, &["changes", "--limit", "10000", "--json"]);
    let tidying =
        changesets.as_array().unwrap().iter().find(|it| it["session"] == "agent:main:tidying").unwrap();
    assert!(home.run(&["undo", &tidying["id"].to_string()]).success().contains("modified ~/clawd/notes.md"));
    assert_eq!([home.read("notes.md"), home.read("drafts/latest")], ["old", "draft"]);
    assert_eq!(mode(&home.workspace().join("drafts/草稿.sh")), 0o751);

    assert!(home.run(&["cron", "list"]).success().contains("Leap day"));

    // Nobody can be asked here, so without the grant this would be denied.
    home.write(home.path().join("taxes/total.txt"), "forty-three");
    assert!(
        home.run(&["agent", "--session-key", "taxes", "--message", READ_TAXES])
            .success()
            .contains("forty-three")
    );
    assert!(model.requests().last().unwrap().assistant_texts().iter().any(|text| text.contains("forty-two")));

    let gateway = home.gateway();
    assert!(message_text(&gateway.connect().history("tidying")[0]).contains(TIDY));
    let device: Value = home.read("test-device.json").parse().unwrap();
    let key: Vec<u8> = serde_json::from_value(device["key"].clone()).unwrap();
    let signed_in =
        Device(Identity::from_pkcs8(&key).unwrap()).sign_in(gateway.port(), device["token"].clone(), &SCOPES);
    signed_in.1.expect("the device's own token lets it in");
}

fn json_of(home: &Home, args: &[&str]) -> Value {
    home.run(args).success().parse().unwrap()
}

fn back_up(home: &Home) -> PathBuf {
    json_of(home, &["backup", "create", "--json"])["file"].as_str().unwrap().into()
}

fn restore(home: &Home, file: &Path, flags: &[&str]) -> moltbot_testkit::Output {
    home.run(&[&["backup", "restore", file.to_str().unwrap()], flags].concat())
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Runs a program with no model.
fn run(home: &Home, code: &str) {
    let program = home.write(home.path().join("program.ts"), format!("import fs from 'node:fs'; {code}"));
    home.run(&["run", program.to_str().unwrap()]).success();
}

#[test]
fn a_backup_taken_under_load_restores_on_an_empty_home() {
    const COUNT: &str = "Run: const n = Number(fs.readFileSync('a.txt', 'utf8')) + 1; \
                         for (const file of ['a.txt', 'z/z.txt']) fs.writeFileSync(file, String(n))";
    let model = model();
    let old = home!().with_model(&model);
    let gateway = old.gateway();
    live_in(&old, &gateway);
    old.write(old.state().join("credentials/key"), "open sesame");
    for file in ["a.txt", "z/z.txt"] {
        old.write(file, "0");
    }
    // Packing these takes long enough for commits to land meanwhile.
    (0..2000).for_each(|number| drop(old.write(format!("many/{number}"), "text")));

    let (turns, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (counting, chatting) = (gateway.connect(), gateway.connect());
    let backup = thread::scope(|scope| {
        for (mut socket, session, message) in [(counting, "counting", COUNT), (chatting, "chatting", "Hi")] {
            let (turns, is_over) = (&turns, &is_over);
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    socket.chat(session, message);
                    turns.fetch_add(usize::from(message == COUNT), Ordering::Relaxed);
                }
            });
        }
        wait_until("the load is under way", || turns.load(Ordering::Relaxed) >= 2);
        let backup = old.run(&["backup", "create", "--json"]);
        is_over.store(true, Ordering::Relaxed);
        backup
    });
    let file = PathBuf::from(backup.success().parse::<Value>().unwrap()["file"].as_str().unwrap());
    assert_eq!(mode(&file), 0o600);

    let new = home!();
    restore(&new, &file, &[]).success();
    assert_eq!(
        (mode(&new.state()), new.read(new.state().join("credentials/key"))),
        (0o700, "open sesame".into())
    );
    let count: usize = new.read("a.txt").parse().unwrap();
    let changesets = json_of(&new, &["changes", "--limit", "10000", "--json"]);
    let counted = changesets.as_array().unwrap().iter().filter(|it| it["session"] == "agent:main:counting");
    assert_eq!((counted.count(), new.read("z/z.txt")), (count, count.to_string()));
    for undone in 1..=2 {
        new.run(&["undo"]).success();
        assert_eq!(
            [new.read("a.txt"), new.read("z/z.txt")].map(|text| text.parse::<usize>()),
            [Ok(count - undone), Ok(count - undone)]
        );
    }
    assert_lived_in(&new, &model);
    assert_eq!(old.read("notes.md"), "new", "the first home is left alone");
}

#[test]
fn a_restore_keeps_what_is_in_its_way() {
    let home = home!();
    run(&home, "fs.writeFileSync('notes.md', 'first')");
    let file = back_up(&home);
    run(&home, "fs.writeFileSync('notes.md', 'second')");

    assert!(restore(&home, &file, &[]).failure().contains("is not empty, and nothing was changed"));
    assert!(restore(&home, &file, &["--dry-run"]).success().contains("needs --move-aside"));
    let mut gateway = home.gateway();
    assert!(restore(&home, &file, &["--move-aside"]).failure().contains("the gateway is running"));
    gateway.terminate();
    assert_eq!(home.read("notes.md"), "second");

    home.write_config("{ broken");
    let report: Value = restore(&home, &file, &["--move-aside", "--json"]).success().parse().unwrap();
    let aside = |index: usize| {
        Path::new(
            report["notes"][index]
                .as_str()
                .unwrap()
                .split_once(" is now in ")
                .unwrap()
                .1
                .trim_end_matches('.'),
        )
    };
    assert_eq!(home.read(aside(0).join("moltbot.json")), "{ broken");
    assert_eq!([home.read("notes.md"), home.read(aside(1).join("notes.md"))], ["first", "second"]);
    assert_eq!(json_of(&home, &["changes", "--json"]).as_array().unwrap().len(), 1);
    assert!(file.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_folder_is_moved_aside_too() {
    use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

    let home = home!();
    let folder = home.write("archive/2020.md", "old").parent().unwrap().to_owned();
    fs::set_permissions(&folder, Permissions::from_mode(0o555)).unwrap();
    let file = back_up(&home);
    thread::scope(|scope| {
        scope.spawn(|| {
            // Modes then bind this thread's children, even if the tests run as root.
            let _ = remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE);
            restore(&home, &file, &["--move-aside"]).success();
        });
    });
    let copies = fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().path().join("archive"));
    let copies: Vec<_> = copies.filter(|copy| copy.exists()).collect();
    assert_eq!(copies.iter().map(|copy| mode(copy)).collect::<Vec<_>>(), [0o555; 2]);
    // Or the home could not be deleted.
    copies.iter().for_each(|copy| fs::set_permissions(copy, Permissions::from_mode(0o755)).unwrap());
}

#[test]
fn a_workspace_outside_the_home_comes_back_inside_it_or_where_the_owner_says() {
    let (old, elsewhere) = (home!(), home!());
    old.write_config(&format!(
        "{{ // mine\n agents: {{ defaults: {{ workspace: {:?} }} }} }}",
        elsewhere.path()
    ));
    elsewhere.write(elsewhere.path().join("notes.md"), "old");
    run(&old, "fs.writeFileSync('notes.md', 'new')");
    let file = back_up(&old);

    for (flags, folder) in [(&[][..], "clawd-main"), (&["--workspace", "main=~/work"], "work")] {
        let new = home!();
        assert!(restore(&new, &file, flags).success().contains("The config now names"));
        assert!(new.read(new.config_path()).contains("// mine"));
        new.run(&["undo"]).success();
        run(&new, "fs.appendFileSync('notes.md', 'er')");
        assert_eq!(new.read(new.path().join(folder).join("notes.md")), "older");
    }
    assert_eq!(elsewhere.read(elsewhere.path().join("notes.md")), "new");
}

#[test]
fn what_an_interrupted_backup_or_restore_left_is_cleared_away() {
    let (old, new) = (home!(), home!());
    let leave = |folder: PathBuf| old.write(folder.join(".moltbot-backup-left/draft"), "keys");
    old.write("notes.md", "a note");
    let usb = old.path().join("usb");
    let beside_backups = [old.state().join("backups"), usb.clone()].map(leave);
    let in_use = old.write(usb.join(".moltbot-backup-busy/draft"), "keys");
    let its_lock = File::open(in_use.parent().unwrap()).unwrap();
    its_lock.lock().unwrap();
    for folder in [old.state(), old.workspace()] {
        leave(folder);
    }

    let report = json_of(&old, &["backup", "create", "usb", "--json"]);
    let file = Path::new(report["file"].as_str().unwrap());
    assert!(beside_backups.iter().all(|left| !left.exists()) && in_use.exists());
    assert_eq!(fs::read_dir(&usb).unwrap().count(), 2);

    let in_the_way = [new.state(), new.workspace()].map(leave);
    restore(&new, file, &[]).success();
    assert!(in_the_way.iter().all(|left| !left.exists()));
    assert_eq!(new.read("notes.md"), "a note");
}

#[test]
fn the_report_names_a_missing_workspace_and_an_agent_that_may_read_the_backup() {
    let model = model();
    let home = home!().with_model(&model).with_config(json!({"policy": {"fs": {"read": ["~/Documents"]}}}));
    let notes = |file: &str| json_of(&home, &["backup", "create", file, "--json"])["notes"].to_string();
    home.write(home.path().join("Documents/letter.txt"), "Dear Sam");
    home.ask("Hi").success();
    assert_eq!(notes("private.zip"), "[]");
    assert!(notes("Documents").contains("The agent main may read this file"));

    fs::rename(home.workspace(), home.path().join("unmounted")).unwrap();
    assert!(notes("partial.zip").contains("clawd, which is not there"));
}

#[test]
fn a_file_that_is_unzipped_by_itself_has_its_date() {
    let home = home!();
    let in_july_2020 = SystemTime::UNIX_EPOCH + Duration::from_secs(1_594_800_000);
    File::open(home.write("notes.md", "a note")).unwrap().set_modified(in_july_2020).unwrap();
    let mut zip = zip::ZipArchive::new(File::open(back_up(&home)).unwrap()).unwrap();
    let date = zip.by_name("workspaces/main/notes.md").unwrap().last_modified().unwrap();
    assert_eq!((date.year(), date.month()), (2020, 7));
}

#[test]
fn a_marked_file_stays_marked() {
    let old = home!();
    let page = old.write("page.md", "from outside");
    run(&old, "");
    let database = moltbot_store::Database::open(&old.state().join("moltbot.db")).unwrap();
    let origins = ["network:news.test".to_owned()].into();
    let mark = moltbot_store::marks::Mark { path: page, at: 1, origins, lines: None, kept_by: None };
    moltbot_store::marks::put(&database, vec![mark]).wait().unwrap();

    let new = home!();
    restore(&new, &back_up(&old), &[]).success();
    assert!(new.run(&["marks"]).success().contains("page.md"));
    assert!(!new.run(&["marks", "--json"]).success().contains(old.path().to_str().unwrap()));
}

#[cfg(target_os = "linux")]
#[test]
fn files_kept_on_another_disk_and_names_that_are_not_text_come_back() {
    use std::os::unix::ffi::OsStrExt;

    let (old, disk) = (home!(), home!());
    let odd = Path::new(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    old.write(odd, "latin");
    old.write("notes.md", "old");
    run(&old, "fs.writeFileSync('notes.md', 'new')");
    // The locker is made to look as it does for a workspace on another disk.
    let locker = fs::read_dir(old.state().join("changes/kept")).unwrap().next().unwrap().unwrap().path();
    let annex = disk.path().join("annex");
    fs::rename(&locker, &annex).unwrap();
    fs::create_dir(&locker).unwrap();
    symlink(&annex, locker.join("annex-1")).unwrap();
    let database = moltbot_store::Database::open(&old.state().join("moltbot.db")).unwrap();
    let folders = [locker, annex].map(|folder| folder.to_str().unwrap().to_owned());
    let update = "UPDATE changeset_details SET journal = replace(journal, ?, ?)";
    database.write(move |connection| Ok(connection.execute(update, folders)?)).wait().unwrap();

    let (file, new) = (back_up(&old), home!());
    drop(disk);
    restore(&new, &file, &[]).success();
    new.run(&["undo"]).success();
    assert_eq!([new.read("notes.md"), new.read(odd)], ["old", "latin"]);
}
