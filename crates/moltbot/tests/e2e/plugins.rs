//! Plugins: the examples of tools and skills, and installing.

mod authority;
mod channel;
mod hooks;

use std::fs;
use std::path::{Path, PathBuf};

use moltbot_testkit::{Home, Output, Reply, ScriptedModel, Value, assert_has_all, home, json};

const MANIFEST: &str = "moltbot.plugin.json";
const GROUP: &str = "telegram:group:42";

fn example(id: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/plugins").join(id)
}

/// Writes a plugin outside the workspace, and returns its folder.
fn source(home: &Home, id: &str, mut manifest: Value, code: &str) -> PathBuf {
    let folder = home.path().join("source").join(id);
    (manifest["id"], manifest["description"]) = (id.into(), "For a test".into());
    home.write(folder.join(MANIFEST), manifest.to_string());
    home.write(folder.join("index.ts"), code);
    folder
}

fn try_install(home: &Home, folder: &Path, flags: &[&str]) -> Output {
    home.run(&[&["plugins", "install", folder.to_str().unwrap()], flags].concat())
}

#[track_caller]
fn install(home: &Home, folder: &Path) -> String {
    try_install(home, folder, &["--yes"]).success()
}

fn row(home: &Home, id: &str) -> Value {
    serde_json::from_str(&home.run(&["plugins", "info", id, "--json"]).success()).unwrap()
}

/// Has a model make these calls in a session, and returns what it is told.
fn results<const N: usize>(home: &Home, session: &str, calls: [(&str, Value); N]) -> [String; N] {
    let replies = calls.into_iter().map(|(name, args)| Reply::call(name, args));
    let model = ScriptedModel::play(replies.chain([Reply::text("Done.")]));
    home.use_model(&model);
    home.run(&["agent", "--session-key", session, "--message", "Go."]).success();
    let mut all = model.request(N).tool_results();
    all.split_off(all.len() - N).try_into().unwrap()
}

/// Runs a program as the owner.
fn run(home: &Home, code: &str) -> Output {
    home.run(&["run", home.write("program.ts", code).to_str().unwrap()])
}

#[test]
fn the_tool_example_serves_models_and_programs_and_its_state_stays_out_of_undo() {
    let home = home!()
        .with_config(json!({"plugins": {"entries": {"shopping-list": {"config": {"title": "Market"}}}}}));
    assert_has_all(&install(&home, &example("shopping-list")), &["read and change \"shopping.md\""]);
    let [described, wrong, added] = results(
        &home,
        "main",
        [
            ("tool_describe", json!({"id": "shopping-list"})),
            ("shopping-list__add", json!({"items": [1]})),
            ("tool_call", json!({"id": "shopping-list__add", "args": {"items": ["tea"]}})),
        ],
    );
    assert_has_all(&described, &["shopping-list__add: Add items", "shopping-list__finish"]);
    assert_has_all(&wrong, &["items.0: want string"]);
    assert_eq!(added, r#"["tea"]"#);
    assert_has_all(&home.run(&["undo"]).failure(), &["nothing to undo"]);

    let program = "await Promise.all(['jam', 'rye'].map((item) => tools.shopping_list__add({ items: [item] })));
        console.log((await tools.shopping_list__add({ items: [] })).sort().join(), await tools.shopping_list__finish());";
    assert_eq!(run(&home, program).success(), "jam,rye,tea Wrote 3 items to shopping.md.\n");
    assert_has_all(&home.read("shopping.md"), &["# Market\n\n- [ ] tea\n"]);
    home.run(&["undo"]).success();
    assert!(!home.workspace().join("shopping.md").exists());

    let [guests] = results(&home, GROUP, [("shopping-list__add", json!({"items": ["gin"]}))]);
    assert_has_all(&guests, &["There is no tool"]);
    home.run(&["plugins", "remove", "shopping-list"]).success();
    assert!(!home.state().join("plugin-state/shopping-list").exists());
}

#[test]
fn the_skill_example_is_in_use_until_it_is_disabled() {
    let home = home!();
    try_install(&home, &example("meeting-notes"), &[]).success();
    let folder = home.state().join("plugins/meeting-notes/skills/meeting-notes");
    let template = folder.join("template.md");
    let calls =
        [("tool_describe", json!({"id": "skill:meeting-notes"})), ("read", json!({"path": template}))];
    let [skill, read] = results(&home, "main", calls);
    assert_has_all(&skill, &[template.to_str().unwrap()]);
    assert_has_all(&read, &["## Decisions"]);

    let is_listed = || home.run(&["skills", "list"]).success().contains("meeting-notes");
    home.run(&["plugins", "disable", "meeting-notes"]).success();
    assert_eq!((is_listed(), &row(&home, "meeting-notes")["status"]), (false, &json!("disabled")));
    home.run(&["plugins", "enable", "meeting-notes"]).success();
    assert!(is_listed());
}

#[test]
fn installing_runs_nothing_and_an_update_that_wants_more_asks_again() {
    let home = home!();
    let mut manifest =
        json!({"tools": {"go": {"description": "Go."}}, "permissions": {"fs": {"write": ["~/a"]}}});
    let code = "import fs from 'node:fs'; fs.writeFileSync(process.env.HOME + '/a', 'ran');";
    let folder = source(&home, "eager", manifest.clone(), code);
    assert_has_all(&try_install(&home, &folder, &[]).failure(), &["--yes"]);
    assert_eq!(home.run(&["plugins", "list", "--json"]).success().trim(), "[]");
    install(&home, &folder);
    assert_has_all(&try_install(&home, &folder, &[]).success(), &["Updated eager"]);

    manifest["hooks"] = json!(["before_tool_call"]);
    let more = try_install(&home, &source(&home, "eager", manifest, code), &[]);
    assert!(more.stdout.contains("read every tool call") && !more.stdout.contains("~/a"), "{}", more.stdout);
    more.failure();
    assert_eq!(row(&home, "eager")["hooks"], json!([]));

    let elsewhere = home.path().join("elsewhere");
    fs::rename(folder, &elsewhere).unwrap();
    assert_has_all(&try_install(&home, &elsewhere, &[]).stdout, &["~/a", "take over the settings and state"]);
    assert!(!home.path().join("a").exists() && !home.state().join("plugin-state").exists());
}

#[test]
fn what_cannot_load_is_refused_or_listed_with_file_and_reason() {
    let home = home!();
    let tools = json!({"go": {"description": "Go."}});
    let outside = format!("file://{}", home.write("schema.json", "{}").display());
    for (manifest, reason) in [
        (json!({"hooks": ["before_tool"]}), "unknown variant `before_tool`"),
        (json!({"tools": tools, "main": "../index.ts"}), "is not a file in the plugin"),
        (json!({"tools": tools, "permissions": {"spawn": {}}}), "cannot start native programs"),
        (json!({"tools": tools, "configSchema": {"$ref": outside}}), "configSchema: the schema is not valid"),
        (json!({}), "it adds no tools"),
    ] {
        assert_has_all(
            &try_install(&home, &source(&home, "bad", manifest, ""), &["-y"]).failure(),
            &[MANIFEST, reason],
        );
    }
    let peers = home.state().join("extensions/voice-call");
    home.write(peers.join("openclaw.plugin.json"), r#"{"id": "voice-call", "configSchema": {}}"#);
    assert_has_all(&try_install(&home, &peers, &["-y"]).failure(), &["a Node plugin for OpenClaw"]);

    let schema = json!({"properties": {"key": {"pattern": "^k-"}}});
    let folder = source(&home, "fussy", json!({"tools": tools, "configSchema": schema}), "");
    home.write(folder.join(MANIFEST), format!("\u{feff}// A note\r\n{}", home.read(folder.join(MANIFEST))));
    install(&home, &folder);
    home.configure(json!({"plugins": {"entries": {"fussy": {"config": {"key": "hunter2"}}, "absent": {}}}}));
    let listed = home.run(&["plugins", "list"]).success();
    let fussy = "fussy/moltbot.plugin.json: plugins.entries.fussy.config: key: must match ^k-";
    assert_has_all(&listed, &[fussy, "voice-call: it is a Node plugin", "is not installed"]);
    assert!(!listed.contains("hunter2"));
    home.run(&["plugins", "remove", ".."]).failure();
    assert_eq!(run(&home, "console.log('unharmed')").success(), "unharmed\n");
}
