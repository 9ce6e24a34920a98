//! Other people's clients, unmodified, against the gateway. `.ci/clients` installs them.
//!
//! The scripts in `tests/clients` assert what a library was given, and the tests here what the gateway saw.

mod acp;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use moltbot_testkit::{Gate, Gateway, Process, Reply, ScriptedModel, TOKEN, Value, home, json, wait_until};
use tempfile::TempDir;

use crate::gateway::shake_hands;

#[test]
fn the_official_library_takes_a_turn_in_frames_that_fit_both_schemas() {
    let Some(clients) = Clients::installed("@openclaw/gateway-client") else { return };
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        None => Reply::call("read", json!({ "path": "note.txt" })),
        Some(note) => Reply::text(format!("It says: {note}")),
    });
    let home = home!().with_model(&model);
    home.write("note.txt", "买牛奶");
    clients.write("moltbot.schema.json", home.run(&["gateway", "schema"]).success());

    clients.drive("gateway-client.ts", &home.gateway());
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn openclaw_node_is_paired_by_its_key_and_chats() {
    let Some(clients) = Clients::installed("openclaw-node") else { return };
    let model = echo();
    let home = home!().with_model(&model);
    let gateway = home.gateway();

    clients.drive("openclaw-node.ts", &gateway);
    let identity = parse(&fs::read_to_string(clients.path(".openclaw/device-identity.json")).unwrap());
    let paired = gateway.connect().call("device.pair.list", json!({}))["paired"].take();
    assert_eq!(paired.as_array().unwrap().len(), 1);
    assert_eq!(paired[0]["deviceId"].as_str().unwrap(), identity["deviceId"]);
}

#[test]
fn the_openai_sdk_completes_responds_and_streams() {
    let Some(clients) = Clients::installed("openai") else { return };
    let model = echo();
    let endpoints = json!({ "chatCompletions": { "enabled": true }, "responses": { "enabled": true } });
    let home =
        home!().with_model(&model).with_config(json!({ "gateway": { "http": { "endpoints": endpoints } } }));

    clients.drive("openai.ts", &home.gateway());
    assert_eq!(model.requests().len(), 5, "the request with a wrong key does not reach the model");
    assert_eq!(model.request(4).assistant_texts(), ["You said: four"]);
}

#[test]
fn the_openclaw_command_chats_checks_health_and_calls_a_method() {
    let Some(clients) = Clients::installed("openclaw") else { return };
    let model = echo();
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let run = |args: &[&str]| clients.openclaw(&gateway, args).finish().success();

    assert_eq!(run(&["agent", "--agent", "main", "--message", "你好 there"]), "You said: 你好 there\n");
    let health = run(&["health"]);
    assert!(health.contains("Agents: main (default)") && health.contains("agent:main:main"), "{health}");
    let history = run(&["gateway", "call", "chat.history", "--params", r#"{"sessionKey":"main"}"#, "--json"]);
    assert_eq!(parse(&history)["messages"][1]["content"][0]["text"], "You said: 你好 there");
}

#[test]
fn the_openclaw_command_serves_as_a_node() {
    let Some(clients) = Clients::installed("openclaw node run") else { return };
    let home = home!();
    let gateway = home.gateway();
    let mut operator = gateway.connect();

    let port = gateway.port().to_string();
    let _node = clients.openclaw(&gateway, &["node", "run", "--host", "127.0.0.1", "--port", &port]);
    let mut node = Value::Null;
    wait_until("the node connects", || {
        node = operator.call("node.list", json!({}))["nodes"][0].clone();
        node["connected"] == true
    });

    let params = json!({ "bins": ["node", "no-such-program"] });
    let invoke = json!({ "nodeId": node["nodeId"], "command": "system.which", "params": params, "idempotencyKey": "1" });
    let found = operator.call("node.invoke", invoke)["payload"].take();
    assert_eq!(found, json!({ "bins": { "node": clients.programs().join("node") } }));
}

#[test]
fn the_schema_describes_exactly_what_the_gateway_announces() {
    let home = home!();
    let schema = parse(&home.run(&["gateway", "schema"]).success());
    let features = shake_hands(home.gateway().port(), json!({})).1.unwrap()["features"].take();
    let described = |kind: &str| {
        json!(schema[kind].as_object().unwrap().keys().filter(|name| *name != "connect").collect::<Vec<_>>())
    };
    assert_eq!(features, json!({ "methods": described("methods"), "events": described("events") }));
    assert_eq!(schema["methods"]["chat.send"]["scope"], "operator.write");
    assert_eq!(schema["methods"]["node.invoke.result"]["role"], "node");
}

/// What `/new` does in `openclaw tui`.
#[test]
fn a_session_is_created_only_under_a_free_key_and_only_as_asked() {
    let home = home!();
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let params = json!({ "key": "TUI-1", "label": "New", "parentSessionKey": "main", "incognito": false });
    let created = socket.call("sessions.create", params);
    assert_eq!((&created["key"], &created["entry"]["label"]), (&json!("agent:main:tui-1"), &json!("New")));

    for (params, words) in [
        (json!({ "key": "tui-1" }), "exists already"),
        (json!({ "key": "tui-2", "incognito": true }), "incognito is not supported"),
        (json!({ "key": "tui-2", "message": "hi" }), "message is not supported"),
    ] {
        let error = socket.try_call("sessions.create", params).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(socket.call("sessions.list", json!({}))["count"], 1);
}

#[test]
fn messages_that_share_a_turn_each_name_their_own_run() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::stall(&gate).and_text("First."), Reply::text("Both.")]);
    let home =
        home!().with_model(&model).with_config(json!({ "messages": { "queue": { "mode": "collect" } } }));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("sessions.subscribe", json!({}));
    let first = socket.start_chat("main", "hold");
    gate.wait_until_reached();
    let [second, third] = ["same", "same"].map(|text| socket.start_chat("main", text));
    socket.call("health", json!({}));
    gate.release();

    let live = [(); 5].map(|()| socket.event("session.message")["message"]["__openclaw"].take());
    assert_eq!(
        live.each_ref().map(|it| it["runId"].as_str().unwrap()),
        [&first, &first, &second, &third, &second]
    );
    let stored: Vec<_> = socket.history("main").iter().map(|it| it["__openclaw"]["id"].clone()).collect();
    assert_eq!(stored, live.map(|mut it| it["id"].take()));
}

/// Says the user's words back, without the time that they are stamped with.
fn echo() -> ScriptedModel {
    ScriptedModel::answer(|request| {
        Reply::text(format!("You said: {}", request.last_user_text().split_once("] ").unwrap().1))
    })
}

#[track_caller]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// The installed clients, and a scratch home for them.
struct Clients {
    folder: PathBuf,
    home: TempDir,
}

impl Clients {
    fn installed(client: &str) -> Option<Self> {
        let Some(folder) = std::env::var_os("MOLTBOT_CLIENTS").map(PathBuf::from) else {
            moltbot_testkit::skip(&format!("{client}: set MOLTBOT_CLIENTS to what .ci/clients prints"));
            return None;
        };
        let clients = Self { folder, home: tempfile::tempdir().unwrap() };
        symlink(clients.folder.join("node_modules"), clients.path("node_modules")).unwrap();
        Some(clients)
    }

    /// Runs a script of `tests/clients` from the scratch home, where its imports are found.
    #[track_caller]
    fn drive(&self, script: &str, gateway: &Gateway) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(script);
        self.write(script, fs::read_to_string(source).unwrap());
        Process::spawn(self.node().args([script, &gateway.port().to_string(), TOKEN])).finish().success();
    }

    /// Starts the `openclaw` command with everything off that would reach beyond `gateway`.
    fn openclaw(&self, gateway: &Gateway, args: &[&str]) -> Process {
        let url = format!("ws://127.0.0.1:{}", gateway.port());
        let config = json!({
            "gateway": { "mode": "remote", "remote": { "url": url, "token": TOKEN } },
            "browser": { "enabled": false },
            "discovery": { "mdns": { "mode": "off" } },
            "logging": { "file": self.path("openclaw.log") },
            "models": { "catalogRefresh": { "enabled": false } },
            "telemetry": { "enabled": false },
            "update": { "checkOnStart": false },
        });
        self.write(".openclaw/openclaw.json", config.to_string());
        let mut command = self.node();
        // It would otherwise start itself again, in a process that a kill of this one leaves running.
        command.env("OPENCLAW_NO_RESPAWN", "1").env("OPENCLAW_GATEWAY_TOKEN", TOKEN);
        Process::spawn(command.arg(self.folder.join("node_modules/openclaw/openclaw.mjs")).args(args))
    }

    fn node(&self) -> Command {
        let (home, mut command) = (self.home.path(), Command::new(self.programs().join("node")));
        command
            .current_dir(home)
            .env_clear()
            .env("HOME", home)
            .env("TMPDIR", home)
            .env("PATH", self.programs());
        command
    }

    fn programs(&self) -> PathBuf {
        self.folder.join("node/bin")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn write(&self, name: &str, text: String) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}
