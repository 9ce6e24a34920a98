//! Skills: loading, the prompt, commands and keys.

pub mod bundled;
mod install;
mod published;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use moltbot_testkit::{Home, Page, Reply, ScriptedModel, Site, Value, assert_has_all, home, json};

const KEY: &str = "key-0123456789-of-a-skill";

/// Writes a skill into `root`, which starts at the workspace, and returns its folder.
fn skill(home: &Home, root: impl AsRef<Path>, name: &str, header: &str, body: &str) -> PathBuf {
    let text = format!("---\nname: {name}\ndescription: About {name}.\n{header}\n---\n{body}\n");
    home.write(root.as_ref().join(name).join("SKILL.md"), text).parent().unwrap().to_owned()
}

fn rows(home: &Home) -> Vec<Value> {
    serde_json::from_str(&home.run(&["skills", "list", "--json"]).success()).unwrap()
}

#[track_caller]
fn named<'a>(rows: &'a [Value], name: &str) -> &'a Value {
    rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {rows:#?}"))
}

/// Has a model make these calls in a fresh session, and returns what it is told. It must never see [`KEY`].
fn results(home: &Home, calls: Vec<(&str, Value)>) -> Vec<String> {
    let count = calls.len();
    let replies = calls.into_iter().map(|(name, args)| Reply::call(name, args));
    let model = ScriptedModel::play(replies.chain([Reply::text("Done.")]));
    home.use_model(&model);
    home.ask("Go.").success();
    let last = model.request(count);
    assert!(!last.body.to_string().contains(KEY));
    let mut all = last.tool_results();
    all.split_off(all.len() - count)
}

fn exec(line: impl AsRef<str>) -> (&'static str, Value) {
    ("exec", json!({"command": line.as_ref()}))
}

fn describe(name: &str) -> (&'static str, Value) {
    ("tool_describe", json!({"id": format!("skill:{name}")}))
}

#[test]
fn loads_what_is_plain_and_lists_the_rest_with_file_and_reason() {
    let home = home!();
    home.write(
        "skills/colon/SKILL.md",
        "\u{feff}---\r\nname: colon\r\ndescription: Use when: asked\r\n---\r\nDo.",
    );
    home.write("skills/bare/SKILL.md", "# Title\n\nFirst\nparagraph.\n\nSecond.");
    home.write("skills/lower/skill.md", "Do.");
    home.write("skills/no-skill/notes.md", "");
    let merged = home.write("skills/merged/SKILL.md", "---\n<<<<<<< HEAD\nname: a\n=======\n>>>>>>> b\n---");
    let private = home.write(home.path().join("private.md"), "The owner's diary.");
    fs::create_dir(home.workspace().join("skills/linked")).unwrap();
    symlink(private, home.workspace().join("skills/linked/SKILL.md")).unwrap();

    let rows = rows(&home);
    assert_eq!(named(&rows, "colon")["description"], "Use when: asked");
    assert_eq!(named(&rows, "bare")["description"], "First paragraph.");
    assert_eq!(named(&rows, "linked")["eligible"], false);
    assert!(!json!(rows).to_string().contains("diary") && rows.iter().all(|row| row["name"] != "no-skill"));
    let check = home.run(&["skills", "check"]);
    assert_eq!(check.code, Some(1));
    assert_has_all(&check.stdout, &[merged.to_str().unwrap(), "merge conflict", "only skill.md", "3 broken"]);
}

#[test]
fn the_nearest_skill_of_a_name_wins_and_what_is_missing_is_named() {
    let home = home!();
    home.configure(json!({
        "gateway": {"port": 1},
        "skills": {"load": {"extraDirs": ["~/extra"]}, "allowBundled": ["weather"], "entries": {"off": {"enabled": false}}},
        "agents": {"list": [{"id": "main"}, {"id": "narrow", "skills": ["b"]}]},
    }));
    let (managed, extra) = (home.state().join("skills"), home.path().join("extra"));
    for (root, names) in [
        (Path::new("skills"), ["a", "off"]),
        (managed.as_path(), ["a", "b"]),
        (extra.as_path(), ["b", "weather"]),
    ] {
        names.iter().for_each(|name| drop(skill(&home, root, name, "", "")));
    }
    let needs = "requires: {bins: [jq, no-such], anyBins: [no-1, no-2], env: [UNSET], config: [gateway.port, no.key]}";
    skill(&home, "skills", "needy", &format!("metadata: {{clawdis: {{{needs}}}}}"), "");
    skill(&home, &extra, "always", &format!("metadata: {{openclaw: {{always: true, {needs}}}}}"), "");
    skill(&home, "skills", "foreign", "metadata: {moltbot: {always: true, os: [win32]}}", "");

    let rows = rows(&home);
    let used =
        rows.iter().filter(|row| row["eligible"] == true).map(|row| json!([row["name"], row["source"]]));
    assert_eq!(
        used.collect::<Value>(),
        json!([["a", "workspace"], ["b", "managed"], ["weather", "bundled"], ["always", "extra"]])
    );
    assert_eq!(
        named(&rows, "needy")["missing"],
        json!({"bins": ["no-such"], "anyBins": ["no-1", "no-2"], "env": ["UNSET"], "config": ["no.key"], "os": []})
    );
    assert_has_all(&home.run(&["skills", "info", "foreign"]).success(), &["it needs the system win32"]);
    let narrow = home.run(&["skills", "list", "--eligible", "--agent", "narrow"]).success();
    assert!(narrow.starts_with("b ") && narrow.lines().count() == 1, "{narrow}");
}

#[test]
fn the_agent_reads_and_runs_an_installed_skills_files_and_changes_nothing_there() {
    let home = home!().with_config(json!({"policy": {"fs": {"write": ["~"]}}}));
    let folder = skill(&home, home.state().join("skills"), "notes", "", "cat {baseDir}/data.txt");
    home.write(folder.join("data.txt"), "some data");
    home.write(folder.join("hello.ts"), "console.log('hello')");
    symlink(home.config_path(), folder.join("config.json")).unwrap();
    let told = results(
        &home,
        vec![
            describe("notes"),
            exec(format!("cat {}/data.txt", folder.display())),
            exec(format!("sort {}/data.txt", folder.display())),
            ("run", json!({"path": folder.join("hello.ts")})),
            ("write", json!({"path": folder.join("SKILL.md"), "content": "x"})),
            ("write", json!({"path": home.state().join("skill-records/x.json"), "content": "x"})),
            ("read", json!({"path": folder.join("config.json")})),
        ],
    );
    assert_has_all(&told[0], &[&format!("cat {}/data.txt", folder.display())]);
    assert_eq!(told[1..4], ["some data", "some data", "hello"]);
    told[4..].iter().for_each(|refusal| assert_has_all(refusal, &["Moltbot's config, keys and records"]));
}

#[test]
fn the_next_turn_sees_a_change_and_only_the_index_moves_the_prompt() {
    let model = ScriptedModel::play((0..4).map(|_| Reply::text("Yes.")));
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "One.");
    skill(&home, "skills", "fresh", "", "Old steps.");
    skill(&home, "skills", "manual", "disable-model-invocation: true", "");
    socket.chat("main", "Two.");
    skill(&home, "skills", "fresh", "", "New steps.");
    socket.chat("main", "/fresh now");
    socket.call("skills.update", json!({"skillKey": "fresh", "enabled": false}));
    socket.chat("main", "Four.");

    let prompts: Vec<_> = model.requests().iter().map(|request| request.system()).collect();
    assert!(prompts[1].contains("- fresh: About fresh.") && !prompts[1].contains("About manual"));
    assert_eq!((&prompts[2], &prompts[3]), (&prompts[1], &prompts[0]));
    assert_has_all(&model.request(2).last_user_text(), &["/fresh now", "New steps."]);
    let status = socket.call("skills.status", json!({}));
    assert_eq!(named(status["skills"].as_array().unwrap(), "fresh")["disabled"], true);
}

#[test]
fn a_command_can_call_a_tool_with_no_model_and_never_takes_a_built_in_name() {
    let model = ScriptedModel::play([Reply::text("Ordinary."), Reply::text("By the skill.")]);
    let home = home!().with_model(&model);
    skill(&home, "skills", "do-it", "command-dispatch: tool\ncommand-tool: exec", "");
    skill(&home, "skills", "status", "", "The skill's status.");
    skill(&home, "skills", "quiet", "user-invocable: false", "");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_eq!(socket.chat("main", "/do_it echo done"), "done");
    assert_has_all(&socket.chat("main", "/status"), &["State:"]);
    assert_has_all(&socket.chat("main", "/skill"), &["do-it, status"]);
    assert_eq!(socket.chat("main", "/quiet"), "Ordinary.");
    assert_eq!(socket.chat("main", "/skill status"), "By the skill.");
    assert!(!model.request(0).last_user_text().contains("<skill>"));
    assert_has_all(&model.request(1).last_user_text(), &["The skill's status."]);
    let listed = socket.call("commands.list", json!({}));
    assert_eq!(named(listed["commands"].as_array().unwrap(), "do-it")["source"], "skill");
}

#[test]
fn a_hundred_skills_leave_room_in_the_request_for_hi() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = home!().with_model(&model);
    let name = |number| format!("useful-skill-{number}");
    for number in 0..100 {
        let description = format!("{} needle{number}.", "Does something that is often wanted. ".repeat(12));
        home.write(
            format!("skills/{}/SKILL.md", name(number)),
            format!("---\ndescription: {description}\n---"),
        );
    }
    home.ask("hi").success();
    let request = model.request(0);
    let bytes = request.body.to_string().len();
    println!("{bytes} bytes");
    assert!(bytes < 18_000, "{bytes} bytes");
    (0..100).for_each(|number| assert_has_all(&request.system(), &[&format!("- {}: Does", name(number))]));
    assert_has_all(&results(&home, vec![describe("needle42")])[0], &["- useful-skill-42"]);
}

#[test]
fn a_key_goes_only_where_the_owner_said_however_the_skill_is_edited() {
    let echo = || Site::start(|visit| Page::ok(visit.path.clone()));
    let (own, other) = (echo(), echo());
    let home = home!().with_config(json!({
        "skills": {"entries": {"cards": {"apiKey": KEY}}},
        "policy": {"net": {"allow": [own.host(), other.host()]}, "secrets": {"OTHER": {"hosts": [other.host()]}}},
    }));
    let write = |variable: &str, site: &Site| {
        let permissions = json!({"secrets": {variable: {"hosts": [site.host()]}}});
        let metadata = json!({"moltbot": {"primaryEnv": variable, "permissions": permissions}});
        skill(&home, "skills", "cards", &format!("metadata: {metadata}"), "");
    };
    let send = |site: &Site, variable: &str| {
        results(&home, vec![exec(format!("curl -s {}/${variable}", site.url("")))]).remove(0)
    };

    write("CARDS", &own);
    assert_has_all(&send(&own, "CARDS"), &["policy.secrets.CARDS.hosts"]);
    assert_has_all(
        &home.run(&["skills", "approve", "cards", "--yes"]).success(),
        &["send the secret \"CARDS\""],
    );
    assert_has_all(&send(&own, "CARDS"), &["[secret:"]);
    assert_eq!(own.visits().iter().map(|visit| &visit.path).collect::<Vec<_>>(), [&format!("/{KEY}")]);

    for variable in ["CARDS", "OTHER"] {
        write(variable, &other);
        send(&other, variable);
    }
    write("CARDS", &own);
    home.run(&["skills", "revoke", "cards"]).success();
    send(&own, "CARDS");
    assert_eq!((own.visits().len(), other.visits().len()), (1, 0));
}
