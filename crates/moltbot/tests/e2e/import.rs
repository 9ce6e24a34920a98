//! `moltbot import`, on folders made here and on two that the real programs wrote.

mod clawdbot;
mod openclaw;
mod people;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use moltbot_testkit::{Home, Reply, ScriptedModel, Value, home, json};

/// Long ago, so that the main session is overdue for its daily fresh start.
const THEN: i64 = 1_700_000_000_000;

fn agreeable() -> ScriptedModel {
    ScriptedModel::answer(|_| Reply::text("Yes."))
}

#[track_caller]
fn json_of(home: &Home, args: &[&str]) -> Value {
    serde_json::from_str(&home.run(&[args, &["--json"]].concat()).success()).unwrap()
}

#[track_caller]
fn import(home: &Home, folder: &Path, flags: &[&str]) -> Value {
    json_of(home, &[&["import", folder.to_str().unwrap()], flags].concat())
}

/// How many of each kind were carried, where any were.
fn carried(report: &Value) -> Value {
    let counts = report["counts"].as_object().unwrap().iter();
    counts
        .filter(|(_, it)| it["carried"] != 0)
        .map(|(kind, it)| (kind.clone(), it["carried"].clone()))
        .collect()
}

/// Asserts that one of the remarks has both texts.
#[track_caller]
fn mentions(remarks: &Value, what: &str, why: &str) {
    let has = |remark: &Value, key: &str, text: &str| remark[key].as_str().unwrap().contains(text);
    let is_there = remarks.as_array().unwrap().iter().any(|it| has(it, "what", what) && has(it, "why", why));
    assert!(is_there, "nothing on {what:?} and {why:?} in {remarks:#}");
}

/// Everything below a folder, with its content and the time of its last change.
fn everything_in(folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() {
            found.extend(everything_in(&path));
        }
        found.insert(path.clone(), (fs::read(&path).unwrap_or_default(), metadata.modified().unwrap()));
    }
    found
}

fn said(id: &str, parent: Option<&str>, role: &str, text: &str) -> Value {
    let message = json!({"role": role, "content": [{"type": "text", "text": text}], "timestamp": THEN});
    json!({"type": "message", "id": id, "parentId": parent, "message": message})
}

#[test]
fn a_conversation_that_each_real_program_began_goes_on() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures/peer");
    if !fixtures.exists() {
        return moltbot_testkit::skip(&format!("real state folders, as {} is absent", fixtures.display()));
    }
    let releases = [("clawdbot-2026.1.24-3", "19101", [4, 3, 4]), ("openclaw-2026.9.6", "19100", [2, 2, 3])];
    for (release, port, expected) in releases {
        let (home, model, folder) = (home!(), agreeable(), fixtures.join(release).join("state"));
        let before = everything_in(&folder);
        let counts = carried(&import(&home, &folder, &[]));
        assert_eq!(
            ["sessions", "transcripts", "devices"].map(|kind| &counts[kind]),
            expected.map(Value::from).each_ref()
        );
        assert_eq!(counts["schedules"], 2);
        assert_eq!(carried(&import(&home, &folder, &[])), json!({}));
        assert_eq!(everything_in(&folder), before);

        let config = home.read(home.config_path());
        assert!(config.starts_with("// JSON5"), "{config}");
        home.write_config(&config.replace(&format!("http://127.0.0.1:{port}"), &model.url()));
        assert_eq!(home.ask("Do you remember?").success().trim(), "Yes.");
        let [request] = &model.requests()[..] else { panic!("one request was expected") };
        assert!(request.user_texts().iter().any(|text| text.contains("MOCKTOOL exec")), "{release}");
        assert!(request.assistant_texts().contains(&"Tool said: ping".to_owned()), "{release}");
        assert_eq!(request.tool_results(), ["ping"]);
    }
}

#[test]
fn what_is_not_a_state_folder_is_refused() {
    let home = home!();
    let folder = home.write(home.path().join("notes/a.md"), "").with_file_name("");
    assert!(home.run(&["import", folder.to_str().unwrap()]).failure().contains("is not a state folder"));
    assert!(home.run(&["import", "nowhere"]).failure().contains("cannot read"));
    assert!(!home.state().exists());
}

#[test]
fn a_refused_setting_is_left_out_unless_it_restricts_somebody() {
    let home = home!();
    let folder = home.path().join(".clawdbot");
    let write = |text: &str| home.write(folder.join("clawdbot.json"), text);

    write("{\n  gateway: {\n");
    assert!(home.run(&["import", "~/.clawdbot"]).failure().contains("clawdbot.json:"));
    write(r#"{ agents: { defaults: { sandbox: { mode: "sometimes" } } } }"#);
    assert!(home.run(&["import", "~/.clawdbot"]).failure().contains("agents.defaults.sandbox.mode"));
    assert!(!home.config_path().exists() && !home.state().join("moltbot.db").exists());

    write(r#"{ agents: { defaults: { timeoutSeconds: "long" } }, gateway: { auth: { mode: "none" } } }"#);
    let report = import(&home, &folder, &[]);
    mentions(&report["notCarried"], "agents.defaults.timeoutSeconds", "expected");
    mentions(&report["notCarried"], "gateway.auth.mode", "token");
    home.run(&["sessions"]).success();
}

#[test]
fn nothing_is_imported_under_a_running_gateway() {
    let home = home!();
    home.write(home.path().join(".clawdbot/clawdbot.json"), "{}");
    let _gateway = home.gateway();
    assert!(home.run(&["import", "~/.clawdbot"]).failure().contains("the gateway is running"));
    assert!(home.run(&["import", "~/.clawdbot", "--dry-run"]).success().contains("nothing was changed"));
}
