//! Folders of JSON files, as Clawdbot and the first Moltbot keep them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use moltbot_testkit::{Home, ScriptedModel, Value, home, json};

use super::{THEN, agreeable, carried, everything_in, import, json_of, mentions, said};

const TRANSCRIPT: &str = "agents/main/sessions/first.jsonl";
const ODD_VALUE: &str = r#"a "b" $c 'd' \e"#;

/// A folder with a little of everything, saved as an editor on Windows would.
fn folder(home: &Home, product: &str, model: &ScriptedModel) -> PathBuf {
    let folder = home.path().join(format!(".{product}"));
    let write = |name: &str, text: &str| {
        home.write(folder.join(name), format!("\u{feff}{}", text.replace('\n', "\r\n")))
    };
    let store = |name: &str, value: Value| write(name, &format!("{value:#}"));

    let mut provider = model.provider();
    provider.as_object_mut().unwrap().remove("apiKey");
    provider["headers"] = json!({"x-odd": "${ODD}"});
    let config = json!({
        "models": {"providers": {"my-lab": provider}},
        "agents": {"defaults": {"model": {"primary": "my-lab/model"}}},
        "ui": {"seamColor": "#008080"},
    });
    write(&format!("{product}.json"), &format!("// Mine.\n{config:#}\n"));
    write(".env", "ODD=\"a \\\"b\\\" \\$c 'd' \\\\e\"\nCLAWDBOT_GATEWAY_TOKEN=old-gateway-token\n");
    let profiles = json!({
        "my-lab:default": {"type": "api_key", "provider": "my-lab", "key": ScriptedModel::KEY},
        "anthropic:me": {"type": "oauth", "provider": "anthropic", "access": "never-shown"},
    });
    store("agents/main/agent/auth-profiles.json", json!({"version": 1, "profiles": profiles}));

    let lines = [said("a", None, "user", "My colour is teal."), said("b", Some("a"), "assistant", "Noted.")];
    write(TRANSCRIPT, &lines.map(|line| format!("{line}\n")).concat());
    let sessions = json!({
        "agent:main:main": {"sessionId": "first", "updatedAt": THEN, "sessionFile": "/elsewhere/first.jsonl"},
        "agent:main:telegram:dm:7": {"sessionId": "second", "updatedAt": THEN},
        "agent:main:astray": {"sessionId": "../../astray"},
    });
    store("agents/main/sessions/sessions.json", sessions);

    let job = |id: &str, schedule: Value| json!({"id": id, "name": id, "schedule": schedule, "payload": {"kind": "systemEvent", "text": "Tea."}});
    let jobs = [
        job("daily", json!({"kind": "cron", "expr": "0 7 * * *"})),
        job("bygone", json!({"kind": "at", "atMs": THEN})),
        job("garbled", json!({"kind": "cron", "expr": "at dawn"})),
    ];
    store("cron/jobs.json", json!({"version": 1, "jobs": jobs}));
    let run = json!({"ts": THEN, "jobId": "daily", "action": "finished", "status": "ok", "summary": "Poured.", "runAtMs": THEN, "durationMs": 5});
    home.write(folder.join("cron/runs/daily.jsonl"), format!("{run}\n"));

    let allowlist = json!([{"pattern": "/opt/**/bin/touch"}, {"pattern": "/usr/local/bin/*"}]);
    store("exec-approvals.json", json!({"version": 1, "agents": {"main": {"allowlist": allowlist}}}));
    write("skills/brew-tea/SKILL.md", "---\nname: brew-tea\ndescription: Brews tea.\n---\nBoil water.\n");
    write("extensions/voice-call/index.ts", "");
    folder
}

fn session_keys(home: &Home) -> Vec<String> {
    let listed = json_of(home, &["sessions"]);
    let mut keys: Vec<_> = listed["sessions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["key"].as_str().unwrap().to_owned())
        .collect();
    keys.sort();
    keys
}

#[track_caller]
fn assert_remembers(home: &Home, model: &ScriptedModel) {
    home.ask("Which colour?").success();
    let request = model.requests().pop().unwrap();
    assert!(request.user_texts()[0].ends_with("My colour is teal."), "{:?}", request.user_texts());
    assert_eq!(request.header("x-odd"), Some(ODD_VALUE));
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn everything_comes_over_or_is_named() {
    let (home, model) = (home!(), agreeable());
    let folder = folder(&home, "clawdbot", &model);
    let before = everything_in(&folder);
    let rehearsal = import(&home, &folder, &["--dry-run"]);
    assert!(!home.state().exists() && !home.workspace().exists());

    let report = import(&home, &folder, &[]);
    for part in ["counts", "notCarried", "notes"] {
        assert_eq!(rehearsal[part], report[part]);
    }
    assert_eq!(
        carried(&report),
        json!({"settings": 3, "keys": 4, "sessions": 2, "transcripts": 1, "schedules": 2, "skills": 1, "policyProposals": 1})
    );
    for (what, why) in [
        ("anthropic:me", "API key"),
        ("ui", "no effect"),
        ("agent:main:astray", "name of a file"),
        ("garbled", "schedule.expr"),
        ("/usr/local/bin/*", "one program"),
        ("extensions", "Node programs"),
        ("workspace", "is not there"),
    ] {
        mentions(&report["notCarried"], what, why);
    }
    mentions(&report["notes"], "bygone", "switched off");
    for secret in [ScriptedModel::KEY, "never-shown", "old-gateway-token"] {
        assert!(!report.to_string().contains(secret));
    }

    assert!(home.read(home.config_path()).starts_with("// Mine.\r\n"));
    assert!(home.read(home.state().join(".env")).contains("MOLTBOT_GATEWAY_TOKEN=\"old-gateway-token\""));
    for file in [".env", "moltbot.json", TRANSCRIPT] {
        assert_eq!(mode(&home.state().join(file)), 0o600, "{file}");
    }
    assert_eq!(session_keys(&home), ["agent:main:main", "agent:main:telegram:direct:7"]);
    assert!(home.run(&["skills", "list"]).success().contains("brew-tea"));
    assert!(home.run(&["cron", "list"]).success().contains("07:00"));
    assert!(json_of(&home, &["cron", "runs", "--id", "daily"]).to_string().contains("Poured."));
    assert_remembers(&home, &model);
    assert_eq!(model.requests().len(), 1);
    assert_eq!(everything_in(&folder), before);
}

#[test]
fn allowed_commands_are_only_proposed() {
    let (home, model) = (home!().with_config(json!({})), agreeable());
    import(&home, &folder(&home, "clawdbot", &model), &[]);
    let verdict = || home.run(&["policy", "explain", "spawn", "touch", "a"]).stdout;
    assert!(verdict().starts_with("ask"), "{}", verdict());
    home.write_config(r#"{ policy: { $include: "proposed-policy/main.json5" } }"#);
    assert!(verdict().starts_with("allow"), "{}", verdict());
}

#[test]
fn a_second_import_brings_what_is_new_and_undoes_nothing() {
    let (home, model) = (home!(), agreeable());
    let folder = folder(&home, "clawdbot", &model);
    import(&home, &folder, &[]);
    let continue_there = |id: &str, parent: &str, text: &str| {
        let so_far = home.read(folder.join(TRANSCRIPT));
        home.write(folder.join(TRANSCRIPT), format!("{so_far}{}\n", said(id, Some(parent), "user", text)));
    };

    continue_there("c", "b", "And ochre.");
    home.run(&["cron", "rm", "daily"]).success();
    fs::remove_dir_all(home.state().join("skills/brew-tea")).unwrap();
    home.write_config(&home.read(home.config_path()).replace("#008080", "#cc7722"));
    let config = home.read(home.config_path());
    assert_eq!(carried(&import(&home, &folder, &[])), json!({"transcripts": 1}));
    assert_eq!(home.read(home.config_path()), config);
    assert_remembers(&home, &model);
    assert!(model.request(0).user_texts().concat().contains("And ochre."));

    continue_there("d", "c", "And mauve.");
    mentions(&import(&home, &folder, &[])["notCarried"], "first.jsonl", "stays");
    assert!(home.read(home.state().join(TRANSCRIPT)).contains("Which colour?"));
}

#[test]
fn what_was_here_first_stays() {
    let model = agreeable();
    let home = home!().with_model(&model);
    home.ask("Hello.").success();
    let report = import(&home, &folder(&home, "clawdbot", &model), &[]);
    mentions(&report["notCarried"], "agents.defaults.model", "stays");
    mentions(&report["notes"], "agent:main:main", "agent:main:imported:main");
    mentions(&report["notes"], "workspace", "used where it is");
    assert!(home.read(home.config_path()).contains("my-lab"));

    home.ask("Again.").success();
    assert!(model.request(1).user_texts()[0].contains("Hello."));
    home.run(&["agent", "--session-key", "imported:main", "--message", "And here?"]).success();
    assert!(model.request(2).user_texts()[0].ends_with("My colour is teal."));
}

#[test]
fn a_folder_that_the_first_moltbot_wrote_opens_in_place_after_a_backup() {
    let (home, model) = (home!(), agreeable());
    let folder = folder(&home, "moltbot", &model);
    let before = everything_in(&folder);
    assert_eq!(carried(&import(&home, &folder, &["--dry-run"]))["sessions"], 2);
    for look in [&["config", "get"][..], &["config", "validate"], &["status"], &["health"], &["logs"]] {
        home.run(look);
        assert_eq!(everything_in(&folder), before, "{look:?}");
    }

    assert!(home.run(&["sessions"]).stderr.contains("in place"));
    assert_remembers(&home, &model);
    assert!(home.run(&["cron", "list"]).success().contains("daily"));
    assert!(!home.run(&["sessions"]).stderr.contains("in place"));
    assert_eq!(carried(&import(&home, &folder, &[])), json!({}));

    let backups: Vec<_> =
        fs::read_dir(folder.join("before-import")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(backups.len(), 1);
    for (path, (content, _)) in before.iter().filter(|(path, _)| path.is_file()) {
        assert_eq!(&fs::read(backups[0].join(path.strip_prefix(&folder).unwrap())).unwrap(), content);
    }
}
