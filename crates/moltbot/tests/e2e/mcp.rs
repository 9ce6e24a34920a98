//! MCP, against the reference server and a server on the real SDK (`tests/servers/mcp.ts`).

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use moltbot_testkit::{
    Home, Page, Process, Reply, ScriptedModel, Site, Value, assert_has_all, home, json, skip,
};

use crate::guests::{runner, say};

const KEY: &str = "mcp-key-0123456789abcdef";
const ATTEMPT: &str = "const attempt = (call) => call.catch((error) => `${error.code} ${error.message}`);";

fn tests_folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let is_ready = folder.join("node_modules/@modelcontextprotocol/server-everything").exists();
    if !is_ready {
        skip("the MCP servers are not installed; run `npm ci` in crates/moltbot/tests");
    }
    is_ready.then_some(folder)
}

fn with_everything(home: Home) -> Option<Home> {
    let modules = tests_folder()?.join("node_modules");
    let entry = json!({
        "command": modules.join(".bin/mcp-server-everything"),
        "args": ["stdio"],
        "env": {"SHOP_TOKEN": KEY, "PORT": 8080},
        "allow": {"read": [modules]},
    });
    Some(home.with_config(json!({"mcp": {"servers": {"everything": entry}}})))
}

/// Builds our own server into `~/server`, and configures it as `own`, with `more` in its entry.
fn with_own(home: Home, more: Value) -> Option<Home> {
    let (tests, folder) = (tests_folder()?, home.path().join("server"));
    let mut esbuild = Command::new(tests.join("../../../guest/node_modules/.bin/esbuild"));
    esbuild.arg(tests.join("servers/mcp.ts")).args(["--bundle", "--platform=node"]);
    Process::spawn(esbuild.arg(format!("--outfile={}/mcp.cjs", folder.display()))).finish().success();
    home.configure(
        json!({"mcp": {"servers": {"own": {"command": "node", "args": ["mcp.cjs"], "cwd": "~/server"}}}}),
    );
    Some(home.with_config(json!({"mcp": {"servers": {"own": more}}})))
}

/// The lines that a program prints.
fn run(home: &Home, program: &str) -> Vec<String> {
    let path = home.write("program.ts", format!("{ATTEMPT}\n{program}"));
    home.run(&["run", path.to_str().unwrap()]).success().lines().map(str::to_owned).collect()
}

#[test]
fn a_model_finds_the_reference_servers_tools_and_calls_them() {
    let calls = [
        ("tool_describe", json!({"id": "everything"})),
        ("tool_describe", json!({"id": "everything__get-sum"})),
        ("tool_call", json!({"id": "everything__get-sum", "args": {"a": "2", "b": 3}})),
        ("everything__get-env", json!({})),
        ("everything__get-sum", json!({"a": 1})),
        ("everything__get-tiny-image", json!({})),
    ];
    let model = ScriptedModel::play(
        calls.map(|(name, args)| Reply::call(name, args)).into_iter().chain([Reply::text("Done.")]),
    );
    let Some(home) = with_everything(home!().with_model(&model).with_env("PRIVATE", "of-the-gateway")) else {
        return;
    };
    home.ask("Add.").success();

    assert_has_all(&model.request(0).system(), &["- everything: an MCP server"]);
    let (last, results) = (model.request(6), model.request(6).tool_results());
    assert_has_all(&results[0], &["- everything__echo: ", "- everything__get-sum: "]);
    assert_has_all(&results[1], &["\"required\":[\"a\",\"b\"]", "tools.everything__get_sum(args)"]);
    assert_eq!(results[2], "The sum of 2 and 3 is 5.");
    assert_has_all(&results[3], &["\"SHOP_TOKEN\": \"[secret:", "\"PORT\": \"8080\""]);
    assert_has_all(&results[4], &["Invalid arguments"]);
    let body = last.body.to_string();
    assert!(
        body.contains("data:image/png;base64,") && !body.contains(KEY) && !body.contains("of-the-gateway")
    );
    assert_has_all(
        &home.run(&["audit", "--json"]).success(),
        &["call the read-only tool", "get-sum of MCP server everything"],
    );
    assert_has_all(&home.read(home.state().join("agents/main/sessions/sessions.json")), &["mcp:everything"]);
}

#[test]
fn a_tool_that_acts_needs_the_owner_once_a_result_has_marked_the_session() {
    let toggle = || Reply::call("everything__toggle-simulated-logging", json!({}));
    let sum = Reply::call("everything__get-sum", json!({"a": 1, "b": 2}));
    let model = ScriptedModel::play([toggle(), toggle(), sum, Reply::text("Done.")]);
    let Some(home) = with_everything(home!().with_model(&model)) else { return };
    home.ask("Go.").success();
    let results = model.request(3).tool_results();
    assert_has_all(&results[0], &["Started"]);
    assert_has_all(&results[1], &["outside text (mcp:everything)", "nobody was there to ask"]);
    assert_eq!(results[2], "The sum of 1 and 2 is 3.");
}

#[test]
fn ten_calls_from_a_program_cost_one_model_turn_and_a_guest_has_none() {
    let model = runner();
    let Some(home) = with_everything(home!().with_model(&model)) else { return };
    let program = "const sums = await Promise.all([...Array(10).keys()].map((a) => tools.everything__get_sum({a, b: 1})));
        const weather = await tools['everything__get-structured-content']({location: 'Chicago'});
        const {content} = await tools.everything__get_tiny_image();
        console.log(sums[9], typeof weather.temperature, content[1].mimeType);";
    assert_eq!(say(&home, "main", program), "The sum of 9 and 1 is 10. number image/png");
    assert_eq!(model.requests().len(), 2);

    assert_has_all(&say(&home, "telegram:group:42", program), &["There is no tool"]);
    assert!(!model.request(2).system().contains("- everything"));
}

#[test]
fn a_dry_run_starts_no_server() {
    let Some(home) = with_everything(home!()) else { return };
    let path = home.write("dry.ts", "await tools.everything__echo({message: 'hi'})");
    assert_has_all(
        &home.run(&["run", path.to_str().unwrap(), "--dry-run"]).failure(),
        &["this is a dry run"],
    );
    assert!(!home.state().join("sandboxes/main").exists());
}

#[test]
fn a_server_reaches_only_what_its_entry_grants() {
    let (granted, other) = (Site::start(|_| Page::ok("")), Site::start(|_| Page::ok("")));
    let allow = json!({"read": ["~/shared"], "write": ["~/out"], "net": [granted.host()]});
    let Some(home) = with_own(home!(), json!({"allow": allow})) else { return };
    let fs = json!({"read": ["~/Documents"], "deny": ["**/.env"]});
    home.configure(json!({"policy": {"fs": fs, "net": {"allow": [other.host()]}}}));
    for file in ["shared/a.txt", "shared/.env", "out/old.txt", "Documents/a.txt", "clawd/a.txt"] {
        home.write(home.path().join(file), "seen");
    }
    let program = format!(
        "const at = (call, file) => call({{path: `${{process.env.HOME}}/${{file}}`}}).catch(() => 'no');
         for (const file of ['shared/a.txt', 'shared/.env', 'Documents/a.txt', 'clawd/a.txt', '.moltbot/moltbot.json'])
           console.log(await at(tools.own__read, file) || 'no');
         for (const file of ['out/new.txt', 'shared/new.txt']) console.log(await at(tools.own__write, file));
         for (const url of {:?}) console.log(await tools.own__visit({{url}}));",
        [granted.url("/"), other.url("/")]
    );
    assert_eq!(run(&home, &program), ["seen", "no", "no", "no", "no", "ok", "no", "200", "403"]);
    assert_eq!(home.read(home.path().join("out/new.txt")), "written");
    assert!(other.visits().is_empty());
}

#[test]
fn a_server_is_replaced_after_a_crash_and_outlives_its_errors() {
    let Some(home) = with_own(home!(), json!({})) else { return };
    let lines = run(
        &home,
        "const first = await tools.own__instance();
         console.log(await attempt(tools.own__read({path: 'absent'})));
         console.log(first === await tools.own__instance());
         console.log(JSON.stringify(await attempt(tools.own__crash())));
         console.log(first === await tools.own__instance());
         console.log((await attempt(tools.own__flood())).slice(0, 200));
         console.log(await tools.own__filler_149(), await tools.own__swap(), await tools.own__fresh());
         console.log(await attempt(tools.own__swap()));",
    );
    assert_has_all(&lines[0], &["EREMOTEIO", "ENOENT"]);
    assert_eq!([&lines[1], &lines[3], &lines[5]], ["true", "false", "149 swapped fresh"]);
    assert_has_all(&lines[2], &["ECONNRESET", "out of cheese"]);
    assert_has_all(&lines[4], &["EFBIG", "16 MiB"]);
    assert_has_all(&lines[6], &["own has no tool \"swap\""]);
}

#[test]
fn a_server_is_replaced_when_its_entry_changes() {
    let model = runner();
    let Some(home) = with_own(home!().with_model(&model), json!({})) else { return };
    // Otherwise its first answer marks the session, and the second call waits for the owner.
    home.configure(json!({"marks": {"trusted": ["mcp:own"]}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let program = "console.log(await tools.own__instance())";
    let first = socket.chat("main", program);
    assert_eq!(socket.chat("main", program), first);

    let hash = socket.call("config.get", json!({}))["hash"].take();
    let raw = "{ mcp: { servers: { own: { env: { MODE: 'new' } } } } }";
    socket.call("config.patch", json!({"raw": raw, "baseHash": hash}));
    let second = socket.chat("main", program);
    assert_ne!(second, first);
    assert_eq!(socket.chat("main", program), second);
}

#[test]
fn a_call_that_takes_too_long_is_cancelled_at_the_server() {
    let Some(home) = with_own(home!(), json!({"requestTimeoutMs": 3000})) else { return };
    let lines = run(
        &home,
        "console.log(await attempt(tools.own__hang())); console.log(await tools.own__await_cancel());",
    );
    assert_has_all(&lines[0], &["ETIMEDOUT", "requestTimeoutMs"]);
    assert_eq!(lines[1], "cancelled");
}

#[test]
fn an_idle_server_is_stopped() {
    let Some(home) = with_own(home!(), json!({})) else { return };
    home.configure(json!({"mcp": {"sessionIdleTtlMs": 200}}));
    let program = "const first = await tools.own__instance();
        do await new Promise((wake) => setTimeout(wake, 600)); while (first === await tools.own__instance());
        console.log('replaced');";
    assert_eq!(run(&home, program), ["replaced"]);
}

#[test]
fn a_server_is_reached_over_http_with_its_headers() {
    let Some(home) = with_own(home!(), json!({"enabled": false})) else { return };
    for format in ["events", "json"] {
        let script = home.path().join("server/mcp.cjs");
        let server = Process::spawn(Command::new("node").arg(script).args(["http", KEY, format]));
        server.wait_for_stdout("/mcp");
        let entry = |key: &str| json!({"url": server.stdout().trim(), "headers": {"Authorization": format!("Bearer {key}")}});
        home.configure(json!({"mcp": {"servers": {"far": entry(KEY), "locked": entry("wrong")}}}));
        let lines = run(
            &home,
            "console.log(await tools.far__filler_149(), await tools.far__instance() === await tools.far__instance());
             console.log(await attempt(tools.locked__instance()));",
        );
        assert_eq!(lines[0], "149 true");
        assert_has_all(&lines[1], &["401", "`headers`"]);
    }
    home.configure(json!({"policy": {"net": {"deny": ["127.0.0.1"]}}}));
    assert_has_all(
        &run(&home, "console.log(await attempt(tools.far__instance()))")[0],
        &["EACCES", "policy.net.deny"],
    );
}

#[test]
fn the_command_lists_each_servers_tools_or_why_it_has_none() {
    let filter = json!({"toolFilter": {"include": ["filler_14?", "read"], "exclude": ["*[1-9]"]}});
    let Some(home) = with_own(home!(), filter) else { return };
    let planted = home.write("server.cjs", "");
    home.configure(json!({"mcp": {"servers": {
        "absent": {"command": "no-such-program"},
        "blind": {"command": "node", "args": [home.path().join("server/mcp.cjs")]},
        "empty": {},
        "mute": {"command": "sleep", "args": [600], "connectionTimeoutMs": 100},
        "off": {"command": "node", "enabled": false},
        "planted": {"command": "node", "args": [planted], "cwd": home.workspace()},
    }}}));
    let listed = home.run(&["mcp", "--json"]);
    assert_eq!((listed.code, listed.stderr.as_str()), (Some(1), ""));
    let rows: Vec<Value> = serde_json::from_str(&listed.stdout).unwrap();
    let row = |name: &str| rows.iter().find(|row| row["name"] == name).unwrap();
    for (name, reason) in [
        ("absent", "no program named"),
        ("blind", "Cannot find module"),
        ("empty", "needs `command`"),
        ("mute", "connectionTimeoutMs"),
        ("planted", "the agent may rewrite"),
    ] {
        assert_has_all(row(name)["reason"].as_str().unwrap(), &[reason]);
    }
    assert_eq!(row("off")["status"], "disabled");
    let names: Vec<_> = row("own")["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["read", "filler_140"]);
    assert_has_all(&home.run(&["mcp", "list", "own"]).success(), &["own: ok\n  own__read  Does read."]);
}

#[test]
fn hi_stays_under_24_kb_with_100_skills_and_150_tools() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let Some(home) = with_own(home!().with_model(&model), json!({})) else { return };
    let description = "Does one job well, and says at length when it is the right choice. ".repeat(4);
    for n in 0..100 {
        home.write(
            format!("skills/skill-{n}/SKILL.md"),
            format!("---\nname: skill-{n}\ndescription: {description}\n---\n"),
        );
    }
    home.ask("hi").success();
    assert!(fs::read_dir(home.state().join("sandboxes/main")).is_err(), "a greeting started a server");
    let request = model.request(0);
    assert_has_all(&request.system(), &["- own: ", "skill-99"]);
    let size = request.body.to_string().len();
    println!("{size} bytes");
    assert!(size < 24_000, "{size} bytes");
    let rows: Value = serde_json::from_str(&home.run(&["mcp", "--json"]).success()).unwrap();
    assert_eq!(rows[0]["tools"].as_array().unwrap().len(), 150);
}
