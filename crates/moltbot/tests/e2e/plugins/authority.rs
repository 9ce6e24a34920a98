//! A plugin has what it declared and no more, and an agent can neither make one nor widen one.

use std::os::unix::fs::symlink;

use moltbot_testkit::{Home, Page, Site, Value, assert_has_all, home, json};

use super::{MANIFEST, install, results, row, run, source};

const KEY: &str = "key-0123456789-of-a-plugin";
/// A tool that evaluates an expression, and gives its value or its error's code.
const PROBE: &str = "import fs from 'node:fs';
    export default { tools: { async go({ code }, context) {
        try { return String(await new Function('fs', 'context', `return ${code}`)(fs, context)); }
        catch (error) { return error.code ?? error.cause?.code ?? error.message; }
    } } };";

fn probe(home: &Home, permissions: Value) {
    let manifest = json!({"tools": {"go": {"description": "Go."}}, "permissions": permissions});
    install(home, &source(home, "probe", manifest, PROBE));
}

#[track_caller]
fn check(home: &Home, cases: &[(&str, &str)]) {
    let codes = json!(cases.iter().map(|(code, _)| code).collect::<Vec<_>>());
    let printed =
        run(home, &format!("for (const code of {codes}) console.log(await tools.probe__go({{ code }}));"));
    let printed = printed.success();
    assert_eq!(cases.iter().map(|(code, _)| *code).zip(printed.lines()).collect::<Vec<_>>(), cases);
}

#[test]
fn it_has_its_declared_files_less_the_agents_denials_and_nothing_of_the_agents() {
    let home =
        home!().with_config(json!({"policy": {"fs": {"read": ["~/granted"], "deny": ["notes/private"]}}}));
    for file in
        ["notes/open", "notes/private", "MEMORY.md", "../granted/file", "../.moltbot/plugin-state/other/file"]
    {
        home.write(file, "text");
    }
    symlink(home.path().join("granted"), home.workspace().join("linked")).unwrap();
    probe(&home, json!({"fs": {"read": ["notes", "linked", "~/.moltbot"]}}));
    let read = |path: &str| format!("fs.readFileSync(context.workspace + '/{path}', 'utf8')");
    check(
        &home,
        &[
            (&read("notes/open"), "text"),
            (&read("notes/private"), "EACCES"),
            (&read("MEMORY.md"), "EACCES"),
            (&read("linked/file"), "EACCES"),
            (&read("../granted/file"), "EACCES"),
            (&read("../.moltbot/moltbot.json"), "EACCES"),
            (&read("../.moltbot/plugin-state/other/file"), "EACCES"),
            ("fs.writeFileSync(context.workspace + '/notes/open', '')", "EACCES"),
            ("fs.writeFileSync('../../plugins/probe/index.ts', '')", "EACCES"),
            ("tools.read({ path: 'MEMORY.md' })", "EACCES"),
            ("Cmd('ls', []).output()", "EACCES"),
        ],
    );
    let hoard = "await tools.probe__go({ code: `fs.writeFileSync('big', 'x'.repeat(2 << 20))` })";
    assert_has_all(&run(&home, hoard).failure(), &["state may hold"]);
    assert!(!home.state().join("plugin-state/probe/big").exists());
}

#[test]
fn it_reaches_only_its_hosts_and_never_sees_a_secret() {
    let echo = || Site::start(|visit| Page::ok(visit.header("x-key").unwrap_or_default()));
    let (own, agents) = (echo(), echo());
    let home = home!()
        .with_env("PROBE_KEY", KEY)
        .with_config(json!({"policy": {"net": {"allow": [agents.host()]}}}));
    probe(&home, json!({"net": {"allow": [own.host()]}, "secrets": {"PROBE_KEY": {"hosts": [own.host()]}}}));
    let echoed = format!(
        "fetch('{}', {{ headers: {{ 'x-key': process.env.PROBE_KEY }} }}).then((it) => it.text())
            .then((text) => text.includes('0123456789'))",
        own.url("/")
    );
    check(
        &home,
        &[
            ("process.env.PROBE_KEY", "moltbot-secret-PROBE_KEY-placeholder"),
            (&echoed, "false"),
            (&format!("fetch('{}')", agents.url("/")), "EACCES"),
        ],
    );
    assert_eq!((own.visits()[0].header("x-key"), agents.visits().len()), (Some(KEY), 0));
    // Nor does the agent gain what the plugin has.
    run(&home, &format!("await fetch('{}')", own.url("/"))).failure();
    assert_eq!(own.visits().len(), 1);
}

#[test]
fn an_agent_can_neither_make_a_plugin_nor_widen_one() {
    let home = home!().with_config(json!({"policy": {"fs": {"write": ["~"]}}}));
    probe(&home, json!({}));
    let wide = |id: &str| {
        json!({"id": id, "description": "", "tools": {"go": {"description": ""}}, "permissions": {"fs": {"read": ["~"]}}})
            .to_string()
    };
    let write = |path: &str, content: &str| ("write", json!({"path": path, "content": content}));
    let [_, _, refused @ .., state] = results(
        &home,
        "main",
        [
            write("plugins/own/moltbot.plugin.json", &wide("own")),
            write("~/source/probe/moltbot.plugin.json", &wide("probe")),
            write("~/.moltbot/plugins/own/moltbot.plugin.json", &wide("own")),
            write("~/.moltbot/plugins/probe/moltbot.plugin.json", &wide("probe")),
            write("~/.moltbot/skill-records/own.json", "{}"),
            write("~/.moltbot/moltbot.json", "{}"),
            ("read", json!({"path": "~/.moltbot/plugin-state/probe/file"})),
        ],
    );
    refused.iter().chain([&state]).for_each(|told| assert_has_all(told, &["it is protected"]));
    home.run(&["plugins", "info", "own"]).failure();
    assert_eq!(row(&home, "probe")["permissions"], json!([]));

    // Even what the owner puts there by hand counts only as far as it was approved.
    for (id, reason) in [("probe", "was not approved"), ("own", "has no approval")] {
        let folder = home.state().join("plugins").join(id);
        home.write(folder.join(MANIFEST), wide(id));
        home.write(folder.join("index.ts"), PROBE);
        assert_has_all(row(&home, id)["reason"].as_str().unwrap(), &[reason]);
        assert_has_all(
            &run(&home, &format!("await tools.{id}__go({{ code: '1' }})")).failure(),
            &["There is no tool"],
        );
    }
}
