//! The sweep: what goes with age, and what never does unless the owner says so.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use moltbot_store::Database;
use moltbot_testkit::{Home, Reply, ScriptedModel, TOKEN, home, json, wait_until};

const REQUEST: &str = "openai:3f2b8c1e-7a4d-4e9b-9c55-0d6f1a2b3c4d";
const OVERSIZED: &str = "oversized/0123456789ab.txt";

fn talk_in(home: &Home, sessions: &[&str]) {
    for session in sessions {
        home.run(&["agent", "--session-key", session, "--message", "Hi"]).success();
    }
}

fn age_sessions(home: &Home) {
    let database = Database::open(&home.state().join("moltbot.db")).unwrap();
    let age = "UPDATE sessions SET updated_at = 1, entry = json_set(entry, '$.updatedAt', 1)";
    database.write(move |connection| Ok(connection.execute(age, [])?)).wait().unwrap();
    fs::remove_file(transcripts(home).join("sessions.json")).unwrap();
}

fn write_old(home: &Home, path: impl AsRef<Path>) -> PathBuf {
    let file = home.write(path, "{}\n");
    File::open(&file).unwrap().set_modified(SystemTime::now() - Duration::from_hours(400 * 24)).unwrap();
    file
}

fn transcripts(home: &Home) -> PathBuf {
    home.state().join("agents/main/sessions")
}

/// Starts a gateway, and returns the sessions that are left once it has swept.
fn sweep(home: &Home) -> BTreeSet<String> {
    let mut gateway = home.gateway();
    wait_until("the sweep is over", || gateway.stderr().contains("deleted what was past its retention"));
    let listed = gateway.connect().call("sessions.list", json!({}));
    assert!(!gateway.terminate().stderr.contains("cannot be deleted"));
    let keys = listed["sessions"].as_array().unwrap().iter().map(|row| row["key"].as_str().unwrap());
    keys.map(|key| key.trim_start_matches("agent:main:").to_owned()).collect()
}

#[test]
fn what_is_the_owners_stays_until_they_set_a_limit() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let home = home!().with_model(&model);
    talk_in(&home, &["diary", "openai:mine", "telegram:group:1", "hook:old", REQUEST]);
    age_sessions(&home);
    let sandboxes = home.state().join("sandboxes/main");
    let idle_guest = fs::read_dir(&sandboxes).unwrap().next().unwrap().unwrap().path();
    home.write(idle_guest.join("notes/theirs.md"), "theirs");
    talk_in(&home, &["hook:new", "telegram:group:2"]);
    let guest =
        fs::read_dir(&sandboxes).unwrap().map(|it| it.unwrap().path()).find(|it| *it != idle_guest).unwrap();
    // A guest's link must not lead the sweep to the owner's files.
    fs::create_dir(guest.join("media")).unwrap();
    symlink(home.path().join("photos"), guest.join("media/nodes")).unwrap();
    symlink(home.path().join("photos"), idle_guest.join("photos")).unwrap();

    let going = [
        write_old(&home, OVERSIZED),
        write_old(&home, guest.join("attachments/0123456789ab/cat.jpg")),
        home.write(transcripts(&home).join("a.jsonl.deleted.1000"), ""),
        idle_guest,
    ];
    let going_when_told = [
        write_old(&home, "attachments/0123456789ab/contract.pdf"),
        write_old(&home, "media/nodes/1700000000000000.jpg"),
        write_old(&home, transcripts(&home).join("yesteryear.jsonl")),
    ];
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let staying = [
        write_old(&home, "notes.md"),
        write_old(&home, "oversized/mine.txt"),
        write_old(&home, "attachments/wedding.jpg"),
        write_old(&home, "attachments/2019/passport.pdf"),
        write_old(&home, "media/nodes/diagram.png"),
        write_old(&home, home.path().join("photos/1700000000000000.jpg")),
        write_old(&home, guest.join("notes.md")),
        write_old(&home, sandboxes.join("mcp-notes-0123abcd/data")),
        write_old(&home, transcripts(&home).join(format!("b.jsonl.deleted.{now}"))),
        home.write("oversized/ba9876543210.txt", "recent"),
    ];
    let present = |files: &[PathBuf]| files.iter().filter(|file| file.exists()).cloned().collect::<Vec<_>>();
    let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<BTreeSet<_>>();

    let left = sweep(&home);
    assert_eq!(left, names(&["diary", "hook:new", "openai:mine", "telegram:group:1", "telegram:group:2"]));
    assert_eq!(present(&going), Vec::<PathBuf>::new());
    assert_eq!(present(&going_when_told), going_when_told);

    home.configure(json!({"retention": {"conversationDays": 365, "mediaDays": 365, "oversizedDays": 0}}));
    let kept_for_ever = write_old(&home, OVERSIZED);
    assert_eq!(sweep(&home), names(&["hook:new", "telegram:group:2"]));
    assert_eq!(present(&going_when_told), Vec::<PathBuf>::new());
    assert_eq!(present(&staying), staying);
    assert!(kept_for_ever.exists());
    let files = fs::read_dir(transcripts(&home)).unwrap().map(|file| file.unwrap().path());
    assert_eq!(files.filter(|file| file.extension().is_some_and(|end| end == "jsonl")).count(), 2);
}

#[test]
fn the_log_holds_no_key_even_if_a_provider_repeats_it() {
    let model = ScriptedModel::answer(|_| {
        Reply::error(401, &format!("{} is no good, nor {TOKEN}", ScriptedModel::KEY))
    });
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "Hi");
    socket.chat_end(&run);
    let printed = gateway.terminate().stderr;
    for log in [printed, home.read(home.state().join("logs/gateway.log"))] {
        assert!(
            log.contains("is no good") && !log.contains(ScriptedModel::KEY) && !log.contains(TOKEN),
            "{log}"
        );
    }
}
