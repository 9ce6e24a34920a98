//! `moltbot node run`, with a home of its own, and a real gateway on loopback.

mod namespaces;
mod programs;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use moltbot_testkit::{
    Home, Output, Process, Reply, ScriptedModel, Socket, TOKEN, Value, assert_has, home, json, wait_until,
};

/// A gateway that keeps its port across restarts, and whose agent may run programs on any node.
///
/// The model takes a message in JSON for the arguments of `run`, and replies with the result. It repeats others.
pub struct Hub {
    pub home: Home,
    model: ScriptedModel,
    process: Process,
    port: u16,
}

impl Hub {
    pub fn start(settings: Value) -> Self {
        let model = ScriptedModel::answer(|request| {
            let text = request.last_user_text();
            let arguments = text.find("{\"").and_then(|start| text.split_at(start).1.parse().ok());
            match (request.last_tool_result(), arguments) {
                (Some(result), _) => Reply::text(result),
                (None, Some(arguments)) => Reply::call("run", arguments),
                (None, None) => Reply::text(format!("Heard: {text}")),
            }
        });
        let home = home!().with_model(&model).with_config(json!({
            "gateway": {"auth": {"token": TOKEN}},
            "policy": {"nodes": {"allow": [{"node": "*", "commands": ["program.*"]}]}},
        }));
        home.configure(settings);
        let process = listen(&home);
        let port = status(&home)["url"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
        Self { home, model, process, port }
    }

    pub fn url(&self) -> String {
        format!("ws://127.0.0.1:{}", self.port)
    }

    /// Runs `device` as the node "laptop", and waits until it is connected.
    pub fn attach(&self, device: &Home, flags: &[&str]) -> Process {
        let url = self.url();
        let node = device
            .spawn(&[&["node", "run", "--url", &url, "--token", TOKEN, "--name", "laptop"], flags].concat());
        hears(&node, "Connected to");
        node
    }

    pub fn invoke(&self, command: &str, params: Value) -> Output {
        self.home.run(&[
            "nodes",
            "invoke",
            "--node",
            "laptop",
            "--command",
            command,
            "--params",
            &params.to_string(),
        ])
    }

    fn result(&self, command: &str, params: Value) -> Value {
        self.invoke(command, params).success().parse().unwrap()
    }

    fn describe(&self) -> Value {
        self.home.run(&["nodes", "describe", "--node", "laptop", "--json"]).success().parse().unwrap()
    }

    fn owner(&self) -> Socket {
        Socket::connect(self.port, TOKEN)
    }

    /// What the model is told of `code`, run on the node from a new session.
    fn run(&self, session: &str, code: &str) -> String {
        self.home.run(&["agent", "--session-key", session, "--message", &on_laptop(code)]).success()
    }

    /// Starts it again after it has been stopped.
    fn resume(&mut self) {
        self.process = listen(&self.home);
    }
}

fn listen(home: &Home) -> Process {
    let process = home.spawn(&["gateway"]);
    process.wait_for_line("listening on");
    process
}

fn status(home: &Home) -> Value {
    home.run(&["gateway", "status", "--json"]).success().parse().unwrap()
}

fn on_laptop(code: &str) -> String {
    json!({"node": "laptop", "code": format!("import fs from 'node:fs'; {code}")}).to_string()
}

#[track_caller]
pub fn hears(node: &Process, text: &str) {
    wait_until(&format!("the node says {text:?}"), || node.stderr().contains(text));
}

/// A home whose only program is a `notify-send` that writes down its arguments.
fn with_notifier() -> Home {
    let device = home!();
    let folder = device.path().join("bin");
    let script =
        device.write(folder.join("notify-send"), "#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$HOME/shown\"\n");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    device.with_env("PATH", folder)
}

#[test]
fn native_programs_answer_in_the_peers_shapes_and_obey_the_nodes_rules() {
    let (hub, device) = (Hub::start(json!({})), home!());
    device.configure(json!({"policy": {"fs": {"deny": ["**/private.txt"]}}}));
    device.write("notes.txt", "茶\n");
    device.write("private.txt", "hush");
    let _node = hub.attach(&device, &[]);

    let found = hub.result("system.which", json!({"bins": ["cat", "no-such-program", "/bin/cat"]}));
    assert_eq!(Vec::from_iter(found["bins"].as_object().unwrap().keys()), ["cat"]);
    let expected = json!({
        "exitCode": 0, "timedOut": false, "success": true, "stdout": "茶\n", "stderr": "", "error": null, "truncated": false,
    });
    assert_eq!(hub.result("system.run", json!({"command": ["cat", "notes.txt"]})), expected);
    let hidden = hub.result("system.run", json!({"command": ["cat", "private.txt"]}));
    assert!(hidden["success"] == false && !hidden.to_string().contains("hush"), "{hidden}");

    let vouched = json!({"command": ["sh", "-c", "echo > made"], "approved": true});
    assert_has(&hub.invoke("system.run", vouched).failure(), "nobody was there to ask");
    assert!(!device.workspace().join("made").exists());
    assert_has(&hub.invoke("system.run", json!({"command": []})).failure(), "the command is empty");
    assert_has(&hub.invoke("system.run", json!({"command": "ls"})).failure(), "INVALID_REQUEST");
    assert_has(&device.run(&["audit"]).success(), "system.run with");
}

#[test]
fn only_what_the_machine_has_and_lends_is_advertised() {
    let (hub, device) = (Hub::start(json!({})), home!());
    let empty = device.path().join("bin");
    let device = device.with_env("PATH", empty);
    device.configure(json!({"policy": {"lend": {"deny": ["program.*", "System.Run"]}}}));
    let _node = hub.attach(&device, &[]);

    let row = hub.describe();
    assert_eq!((&row["commands"], &row["caps"]), (&json!(["system.which"]), &json!(["system"])));
    assert_has(&hub.run("a", ""), "does not offer");

    let misspelt = home!().with_config(json!({"policy": {"lend": {"deny": ["*.run"]}}}));
    assert_has(&misspelt.run(&["config", "validate"]).failure(), "policy.lend.deny");
}

#[cfg(target_os = "linux")]
#[test]
fn a_notification_is_plain_text_and_needs_a_desktop() {
    let (hub, device) = (Hub::start(json!({})), with_notifier());
    let notice = json!({"title": "--help", "body": "<b>a\\n & 茶"});
    let headless = hub.attach(&device, &[]);
    assert_has(&hub.invoke("system.notify", notice.clone()).failure(), "PERMISSION_MISSING");
    drop(headless);

    let bus = format!("unix:path={}/bus", device.path().display());
    let device = device.with_env("DBUS_SESSION_BUS_ADDRESS", bus);
    let _node = hub.attach(&device, &[]);
    hub.result("system.notify", notice);
    let shown = device.read(device.path().join("shown"));
    assert_eq!(shown, "--app-name=Moltbot\n--\n--help\n&lt;b&gt;a\\\\n &amp; 茶\n");
}

#[test]
fn a_node_outlasts_its_gateway_but_not_a_wrong_secret_or_a_revocation() {
    let (mut hub, device) = (Hub::start(json!({})), home!());
    let port = hub.port.to_string();
    let run = ["node", "run", "--host", "127.0.0.1", "--port", &port, "--name", "laptop"];
    assert_has(&device.run(&run).failure(), "needs --token");
    assert_has(&device.run(&[&run[..], &["--token", "wrong"]].concat()).failure(), "token mismatch");
    let mut first = hub.attach(&device, &[]);
    assert_has(&device.run(&run).failure(), "already running");
    first.signal("TERM");
    first.finish().success();

    hub.process.kill();
    let mut node = device.spawn(&run);
    hears(&node, "Waiting: cannot use the gateway");
    hub.resume();
    hears(&node, "Connected to");

    hub.home.run(&["devices", "remove", hub.describe()["nodeId"].as_str().unwrap()]).success();
    assert_has(&node.finish().failure(), "device token mismatch");
}
