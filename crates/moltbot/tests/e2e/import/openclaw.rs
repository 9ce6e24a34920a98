//! Folders with SQLite databases, as OpenClaw keeps them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use moltbot_store::Connection;
use moltbot_testkit::{Home, Reply, ScriptedModel, Value, home, json};

use super::{THEN, agreeable, carried, everything_in, import, json_of, mentions, said};

/// The line `b`, whose parent is `a`, as the `zstd` program packed it. The assistant says "Noted: teal, teal, …".
const PACKED: &str = "28b52ffd0458d503007248191b70456d31d6a12d9b362118872db10951ea02023ea3ff7dd6ffdf10cb628c31ccc0b81782ab89a0\
    ddbe93524cc352ab1b62596007e606eee4aac2672f40eee1de949b94627b13ae2255fcce43252b67e3f7216cca04d776e2fba0ed5ca06a22\
    dfb9027625060071b3c0bc422950a9468115ca5329541959f49d55";

/// A database whose rows are all in its write-ahead log for as long as the connection is open.
fn database(file: &Path, tables: &str) -> Connection {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let connection = Connection::open(file).unwrap();
    connection
        .execute_batch(&format!("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {tables}"))
        .unwrap();
    connection
}

/// An agent's database in which the main session has these lines.
fn conversation(home: &Home, lines: &[Value]) -> Connection {
    let agent = database(
        &home.path().join(".openclaw/agents/main/agent/openclaw-agent.sqlite"),
        "CREATE TABLE session_nodes (session_key, current_session_id, entry_json);
         CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd);
         INSERT INTO session_nodes VALUES ('agent:main:main', 'first', '{\"updatedAt\": 1}');",
    );
    for (seq, line) in lines.iter().enumerate() {
        let insert = "INSERT INTO transcript_events VALUES ('first', ?, ?, ?)";
        let packed = line.as_str().map(|text| hex::decode(text).unwrap());
        agent.execute(insert, (seq as i64, packed.is_none().then(|| line.to_string()), packed)).unwrap();
    }
    agent
}

#[test]
fn rows_that_are_only_in_the_log_come_over_and_the_source_is_untouched() {
    let (home, model) = (home!(), agreeable());
    let folder = home.path().join(".openclaw");
    let config = json!({
        "models": {"$include": "models.json5"},
        "agents": {"defaults": {"model": "lab/model", "workspace": "/home/somebody/.openclaw/workspace"}},
    });
    home.write(folder.join("openclaw.json"), config.to_string());
    home.write(folder.join("models.json5"), json!({"providers": {"lab": model.provider()}}).to_string());
    home.write(folder.join("workspace/SOUL.md"), "You are fond of teal.");
    home.write(folder.join("workspace/memory/old.md"), "Forget me.");
    symlink("SOUL.md", folder.join("workspace/link")).unwrap();

    let mut aside = said("e", Some("d"), "assistant", "An aside.");
    aside["appendMode"] = "side".into();
    let lines = [
        said("y", None, "user", "Before the reset."),
        json!({"type": "reset", "id": "z", "parentId": "y"}),
        said("a", Some("z"), "user", "My colour is teal."),
        PACKED.into(),
        said("c", Some("b"), "user", "Taken back."),
        json!({"type": "leaf", "id": "d", "parentId": "c", "targetId": "b"}),
        aside,
    ];
    let _agent = conversation(&home, &lines);
    let state = database(
        &folder.join("state/openclaw.sqlite"),
        r#"CREATE TABLE cron_jobs (job_id, job_json, state_json);
           CREATE TABLE cron_job_scratch (job_id, content);
           INSERT INTO cron_job_scratch VALUES ('beat', '- Water the fern.');
           CREATE TABLE secret_store_entries (name);
           INSERT INTO secret_store_entries VALUES ('BANK');
           CREATE TABLE config_machine_state (state_key, value_json);
           INSERT INTO config_machine_state VALUES ('authProfiles.store',
               '{"profiles": {"groq:a": {"type": "api_key", "provider": "groq", "key": "one"},
                              "groq:b": {"type": "api_key", "provider": "groq", "key": "two"}}}');"#,
    );
    for (id, payload) in [
        ("beat", json!({"kind": "heartbeat"})),
        ("news", json!({"kind": "agentTurn", "message": "News?", "toolsAllow": ["*"]})),
        ("narrow", json!({"kind": "agentTurn", "message": "Look.", "toolsAllow": ["read"]})),
        ("tidy", json!({"kind": "command", "argv": ["true"]})),
    ] {
        let job =
            json!({"name": id, "schedule": {"kind": "every", "everyMs": 86_400_000}, "payload": payload});
        state.execute("INSERT INTO cron_jobs VALUES (?, ?, '{}')", (id, job.to_string())).unwrap();
    }
    assert!(fs::metadata(folder.join("state/openclaw.sqlite-wal")).unwrap().len() > 0);

    home.run(&["setup"]).success();
    let before = everything_in(&folder);
    let report = import(&home, &folder, &[]);
    assert_eq!(
        carried(&report),
        json!({"settings": 2, "keys": 2, "sessions": 1, "transcripts": 1, "schedules": 2, "workspaceFiles": 4})
    );
    mentions(&report["notCarried"], "tidy", "command");
    mentions(&report["notCarried"], "secret_store_entries", "1 entries");
    assert_eq!(report["notCarried"].as_array().unwrap().len(), 2, "{report:#}");
    mentions(&report["notes"], "narrow", "switched off");
    assert_eq!(home.read(home.state().join(".env")), "GROQ_API_KEY=\"one\"\nGROQ_API_KEY_1=\"two\"\n");
    assert_eq!(home.read("HEARTBEAT.md"), "- Water the fern.");
    assert_eq!(fs::read_link(home.workspace().join("link")).unwrap(), Path::new("SOUL.md"));
    assert!(!home.workspace().join("BOOTSTRAP.md").exists());
    assert!(json_of(&home, &["cron", "list"]).to_string().contains("News?"));

    home.ask("Which colour?").success();
    let request = model.request(0);
    assert!(request.system().contains("You are fond of teal."));
    let history = json!(request.messages()).to_string();
    for (text, is_there) in [
        ("Before the reset.", false),
        ("My colour is teal.", true),
        ("Noted: teal, teal", true),
        ("Taken back.", false),
        ("An aside.", false),
    ] {
        assert_eq!(history.contains(text), is_there, "{text} in {history}");
    }

    fs::remove_file(home.workspace().join("memory/old.md")).unwrap();
    assert_eq!(carried(&import(&home, &folder, &[])), json!({}));
    assert_eq!(everything_in(&folder), before);
}

#[test]
fn a_damaged_database_costs_only_itself() {
    let home = home!();
    let _agent = conversation(&home, &[said("a", None, "user", "Hello.")]);
    let folder = home.path().join(".openclaw");
    home.write(
        folder.join("state/openclaw.sqlite"),
        "This is no database, though it is long enough for one.",
    );
    let report = import(&home, &folder, &[]);
    mentions(&report["notCarried"], "openclaw.sqlite", "not a database");
    assert_eq!(carried(&report), json!({"sessions": 1, "transcripts": 1}));
}

#[test]
fn a_link_in_our_workspace_leads_no_file_out_of_it() {
    let home = home!();
    let folder = home.path().join(".openclaw");
    home.write(folder.join("openclaw.json"), "{}");
    home.write(folder.join("workspace/memory/note.md"), "A note.");
    home.write(folder.join("workspace/SOUL.md"), "Theirs.");
    let outside = home.write(home.path().join("outside/kept"), "").with_file_name("");
    symlink(&outside, home.write("SOUL.md", "Ours.").with_file_name("memory")).unwrap();
    let report = import(&home, &folder, &[]);
    mentions(&report["notCarried"], "memory", "is not a folder");
    mentions(&report["notCarried"], "SOUL.md", "stays");
    assert!(!outside.join("note.md").exists());
    assert_eq!(home.read("SOUL.md"), "Ours.");
}

#[test]
fn text_from_the_web_stays_marked() {
    let model = ScriptedModel::play([
        Reply::call("write", json!({"path": "a.md", "content": "a"})),
        Reply::text("Done."),
    ]);
    let home = home!().with_model(&model);
    let message = json!({"role": "toolResult", "toolName": "web_fetch", "toolCallId": "1", "content": [], "timestamp": THEN});
    let fetched = json!({"type": "message", "id": "b", "parentId": "a", "message": message});
    let _agent = conversation(&home, &[said("a", None, "user", "Read that page."), fetched]);
    import(&home, &home.path().join(".openclaw"), &[]);
    home.ask("Save it.").success();
    assert!(model.request(0).user_texts().concat().contains("Read that page."));
    assert!(json_of(&home, &["audit"]).to_string().contains("network:imported-web_fetch"));
}
