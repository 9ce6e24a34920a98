//! Nodes, played by a script on loopback: what operators and the agent can have them do.

use std::thread;

use moltbot_protocol::Identity;
use moltbot_testkit::{
    Gateway, Home, Reply, ScriptedModel, Socket, TOKEN, Value, assert_has, home, json, message_text,
};
use serde_json::from_value;

use crate::gateway::shake_hands;

const REQUEST: &str = "node.invoke.request";
const QUESTION: &str = "exec.approval.requested";
const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

pub struct Node {
    id: String,
    socket: Socket,
}

impl Node {
    pub fn connect(gateway: &Gateway, name: &str, commands: &[&str]) -> Self {
        Self::with_permissions(gateway, name, commands, json!({}))
    }

    fn with_permissions(gateway: &Gateway, name: &str, commands: &[&str], permissions: Value) -> Self {
        let identity = Identity::from_pkcs8(&Identity::generate().unwrap()).unwrap();
        let mut params = json!({
            "minProtocol": 4, "maxProtocol": 4, "role": "node", "auth": {"token": TOKEN},
            "client": {"id": "node-host", "version": "1.0", "platform": "linux", "mode": "node", "displayName": name},
            "caps": ["system"], "commands": commands, "permissions": permissions,
        });
        let mut socket = Socket::open(gateway.port());
        let challenge = from_value(socket.event("connect.challenge")).unwrap();
        params["device"] = json!(identity.sign(&from_value(params.clone()).unwrap(), &challenge));
        socket.call("connect", params);
        Self { id: identity.id().to_string(), socket }
    }

    fn reply(&mut self, request: &Value, mut result: Value) -> Result<Value, Value> {
        (result["id"], result["nodeId"]) = (request["id"].clone(), json!(self.id));
        self.socket.try_call("node.invoke.result", result)
    }

    /// Answers the next request with `payload`, and returns the request's parameters.
    pub fn serve(&mut self, payload: Value) -> Value {
        let request = self.socket.event(REQUEST);
        self.reply(&request, json!({"ok": true, "payloadJSON": payload.to_string()})).unwrap();
        request["paramsJSON"].as_str().map_or(Value::Null, |text| text.parse().unwrap())
    }

    #[track_caller]
    pub fn assert_not_asked(&mut self) {
        // Whatever was sent earlier arrives before this answer.
        self.socket.call("skills.bins", json!({}));
        assert_eq!(self.socket.take_events(REQUEST), Vec::<Value>::new());
    }
}

/// Calls `node.invoke` while `meanwhile` plays the node.
fn invoke(operator: &mut Socket, params: Value, meanwhile: impl FnOnce()) -> Result<Value, Value> {
    thread::scope(|scope| {
        let call = scope.spawn(|| operator.try_call("node.invoke", params));
        meanwhile();
        call.join().unwrap()
    })
}

/// A home whose model passes each message to the `nodes` tool as its arguments, and replies with the result.
fn home_with_agent() -> (Home, ScriptedModel) {
    let model = ScriptedModel::answer(|request| {
        // A tool's image follows its result, in a user message with no words.
        if request.body.to_string().contains(PNG) {
            return Reply::text("Seen.");
        }
        let text = request.last_user_text();
        match (request.last_tool_result(), text.find('{')) {
            (None, Some(start)) => {
                let args: Value = text.split_at(start).1.parse().unwrap();
                Reply::call("tool_call", json!({"id": "nodes", "args": args}))
            }
            (result, _) => Reply::text(result.unwrap_or_default()),
        }
    });
    (home!().with_model(&model), model)
}

fn allowing(commands: &[&str]) -> Value {
    json!({"policy": {"nodes": {"allow": [{"node": "phone", "commands": commands}]}}})
}

fn decide(owner: &mut Socket, decision: &str) -> Value {
    let question = owner.event(QUESTION);
    owner.call("exec.approval.resolve", json!({"id": question["id"], "decision": decision}));
    question["request"].clone()
}

fn reply(owner: &mut Socket, run: &str) -> String {
    message_text(&owner.chat_end(run)["message"])
}

#[test]
fn a_node_is_listed_with_what_it_advertises_and_stays_listed_offline() {
    let home = home!();
    let mut gateway = home.gateway();
    let commands = ["system.which", "sms.send", "camera.snap"];
    let node = Node::with_permissions(&gateway, "小明的手机", &commands, json!({"camera": false}));
    let mut owner = gateway.connect();
    let row = owner.call("node.list", json!({}))["nodes"][0].clone();
    assert_eq!((&row["nodeId"], &row["caps"]), (&json!(node.id), &json!(["system"])));
    assert_eq!(row["commands"], json!(["camera.snap", "system.which"]));
    for name in [&node.id, node.id.split_at(8).0, "小明的手机"] {
        assert_eq!(
            owner.call("node.describe", json!({"nodeId": name}))["permissions"],
            json!({"camera": false})
        );
    }
    assert_has(&home.run(&["nodes", "describe", "--node", "小明的手机"]).success(), "Not granted  camera");

    gateway.kill();
    gateway.restart();
    assert_has(&home.run(&["nodes"]).success(), "小明的手机 (linux, from 127.0.0.1): offline");
    let call = json!({"nodeId": node.id, "command": "system.which"});
    assert_eq!(
        gateway.connect().try_call("node.invoke", call).unwrap_err()["details"]["code"],
        "NOT_CONNECTED"
    );
    assert_has(&home.run(&["nodes", "describe", "--node", "tablet"]).failure(), "unknown node");
}

#[test]
fn a_command_goes_to_a_node_that_has_it_and_only_that_node_may_answer() {
    let home = home!();
    let gateway = home.gateway();
    let mut laptop = Node::connect(&gateway, "Laptop", &["system.which"]);
    let mut phone = Node::connect(&gateway, "Phone", &["location.get"]);
    let call = json!({"command": "system.which", "params": {"bins": ["sh"]}, "idempotencyKey": "k"});
    let result = invoke(&mut gateway.connect(), call, || {
        let request = laptop.socket.event(REQUEST);
        assert_eq!(
            (&request["paramsJSON"], &request["idempotencyKey"]),
            (&json!(r#"{"bins":["sh"]}"#), &json!("k"))
        );
        phone.reply(&request, json!({"ok": true, "payload": "forged"})).unwrap_err();
        let answer = json!({"id": request["id"], "nodeId": laptop.id, "ok": true});
        phone.socket.try_call("node.invoke.result", answer.clone()).unwrap_err();
        gateway.connect().try_call("node.invoke.result", answer).unwrap_err();
        assert_eq!(laptop.reply(&request, json!({"ok": true, "payload": {"n": 1}})), Ok(json!({"ok": true})));
    });
    let expected = json!({
        "ok": true, "nodeId": laptop.id, "command": "system.which", "payload": {"n": 1}, "payloadJSON": r#"{"n":1}"#,
    });
    assert_eq!(result, Ok(expected));

    let mut command =
        home.spawn(&["nodes", "invoke", "--node", "phone", "--command", "location.get", "--json"]);
    phone.serve(json!({"lat": 31.2}));
    assert_eq!(command.finish().success().parse::<Value>().unwrap()["payload"], json!({"lat": 31.2}));

    let _twin = Node::connect(&gateway, "Phone", &["location.get"]);
    let refusal = home.run(&["nodes", "invoke", "--node", "phone", "--command", "location.get"]).failure();
    assert_has(&refusal, "several nodes");
}

#[test]
fn a_wait_ends_at_its_time_or_when_either_side_leaves() {
    let home = home!();
    let gateway = home.gateway();
    let (mut node, mut owner) = (Node::connect(&gateway, "Laptop", &["system.which"]), gateway.connect());
    let error =
        owner.try_call("node.invoke", json!({"command": "system.which", "timeoutMs": 20})).unwrap_err();
    assert_eq!(
        (&error["code"], &error["details"]["nodeError"]["code"]),
        (&json!("UNAVAILABLE"), &json!("TIMEOUT"))
    );
    let request = node.socket.event(REQUEST);
    assert_eq!(
        node.socket.event("node.invoke.cancel"),
        json!({"invokeId": request["id"], "nodeId": node.id})
    );
    assert_eq!(node.reply(&request, json!({"ok": true})), Ok(json!({"ok": true, "ignored": true})));

    let mut command = home.spawn(&["nodes", "invoke", "--command", "system.which", "--invoke-timeout", "0"]);
    let request = node.socket.event(REQUEST);
    command.kill();
    assert_eq!(node.socket.event("node.invoke.cancel")["invokeId"], request["id"]);

    let result = invoke(&mut owner, json!({"command": "system.which", "timeoutMs": 0}), || {
        node.socket.event(REQUEST);
        drop(node);
    });
    assert_eq!(result.unwrap_err()["details"]["code"], "DISCONNECTED");
}

#[test]
fn a_permission_is_missing_whether_the_node_says_so_before_or_after() {
    let home = home!();
    let gateway = home.gateway();
    let mut able = Node::connect(&gateway, "Able", &["camera.snap"]);
    let mut blind = Node::with_permissions(&gateway, "Blind", &["camera.snap"], json!({"camera": false}));
    let mut owner = gateway.connect();
    let before = owner.try_call("node.invoke", json!({"nodeId": "Blind", "command": "camera.snap"}));
    let after = invoke(&mut owner, json!({"command": "camera.snap"}), || {
        let request = able.socket.event(REQUEST);
        let error = json!({"code": "CAMERA_PERMISSION_REQUIRED", "message": "grant it"});
        able.reply(&request, json!({"ok": false, "error": error})).unwrap();
    });
    for result in [before, after] {
        assert_eq!(result.unwrap_err()["details"]["code"], "PERMISSION_MISSING");
    }
    blind.assert_not_asked();
}

#[test]
fn the_config_allows_and_denies_in_either_spelling_and_a_shell_needs_the_admin_scope() {
    for nodes in [
        json!({"allowCommands": ["file.write"], "denyCommands": ["Camera.*"]}),
        json!({"commands": {"allow": ["file.write"], "deny": [" camera.snap "]}}),
    ] {
        let home = home!().with_config(json!({"gateway": {"nodes": nodes}}));
        let gateway = home.gateway();
        let powerful = ["file.write", "system.execApprovals.set", "system.run"];
        let mut node =
            Node::connect(&gateway, "Laptop", &[&powerful[..], &["camera.snap", "sms.send"]].concat());
        let mut owner = gateway.connect();
        assert_eq!(owner.call("node.list", json!({}))["nodes"][0]["commands"], json!(powerful));
        for command in ["camera.snap", "sms.send"] {
            let error = owner.try_call("node.invoke", json!({"command": command})).unwrap_err();
            assert_eq!(error["details"], json!({"reason": "command not allowlisted", "command": command}));
        }
        let mut writer = shake_hands(gateway.port(), json!({"scopes": ["operator.write"]})).0;
        for command in powerful {
            let error =
                writer.try_call("node.invoke", json!({"command": command, "params": {"approved": true}}));
            assert_eq!(error.unwrap_err()["message"], "missing scope: operator.admin");
        }
        node.assert_not_asked();
        invoke(&mut owner, json!({"command": "system.run"}), || drop(node.serve(json!({})))).unwrap();
    }
}

#[test]
fn the_agent_asks_once_for_a_command_on_a_node_and_the_result_marks_the_session() {
    let (home, _model) = home_with_agent();
    let gateway = home.gateway();
    let (mut phone, mut owner) = (Node::connect(&gateway, "Phone", &["system.notify"]), gateway.connect());
    let notify = json!({"action": "notify", "node": "Phone", "body": "茶好了"}).to_string();
    let run = owner.start_chat("a", &notify);
    assert_has(decide(&mut owner, "allow-always")["command"].as_str().unwrap(), "茶好了");
    assert_eq!(phone.serve(Value::Null), json!({"title": "", "body": "茶好了"}));
    assert_eq!(reply(&mut owner, &run), "Done.");
    let origin = format!("node:{}", phone.id.split_at(12).0);
    assert_has(&json!(owner.history("a")).to_string(), &origin);

    let run = owner.start_chat("b", &notify);
    phone.serve(Value::Null);
    assert_eq!(reply(&mut owner, &run), "Done.");
    assert_has(&home.run(&["audit"]).success(), "system.notify on the node");

    // The grant is for the device, not for its name.
    let mut namesake = Node::connect(&gateway, "Phone", &["system.notify"]);
    let run =
        owner.start_chat("c", &json!({"action": "notify", "node": namesake.id, "body": "x"}).to_string());
    decide(&mut owner, "deny");
    assert_has(&reply(&mut owner, &run), "the owner said no");
    namesake.assert_not_asked();
}

#[test]
fn each_program_on_a_node_is_shown_whole_and_asked_for_whatever_the_rules_say() {
    let (home, _model) = home_with_agent();
    home.configure(allowing(&["*"]));
    let gateway = home.gateway();
    let (mut phone, mut owner) = (Node::connect(&gateway, "Phone", &["system.run"]), gateway.connect());
    let long = format!("{}END", "x".repeat(3000));
    let args = json!({"action": "run", "command": ["echo", long], "env": {"A": "b"}});
    let code = format!("for (const _ of [1, 2]) console.log(JSON.parse(await tools.nodes({args})).stdout)");
    let program = json!({"tool": "run", "args": {"code": code}}).to_string();
    let mut http = std::net::TcpStream::connect(("127.0.0.1", gateway.port())).unwrap();
    let head = format!("POST /tools/invoke HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}");
    let request = format!("{head}\r\nContent-Length: {}\r\n\r\n{program}", program.len());
    std::io::Write::write_all(&mut http, request.as_bytes()).unwrap();

    let question = decide(&mut owner, "allow-always");
    assert_eq!(question["allowedDecisions"], json!(["allow-once", "deny"]));
    for part in [&long, r#""A":"b""#] {
        assert_has(question["question"]["grant"].as_str().unwrap(), part);
    }
    let sent = phone.serve(json!({"stdout": "first ran"}));
    assert_eq!(sent, json!({"command": args["command"], "env": args["env"], "timeoutMs": 30000}));
    decide(&mut owner, "deny");
    let answer = std::io::read_to_string(http).unwrap();
    assert_has(&answer, "first ran");
    assert_has(&answer, "the owner said no");

    let params = json!({"command": ["ls"], "approvalDecision": "allow-always"});
    let smuggled = json!({"action": "invoke", "invokeCommand": "system.run", "params": params});
    assert_has(&owner.chat("a", &smuggled.to_string()), "unknown field `approvalDecision`");
    phone.assert_not_asked();
}

#[test]
fn a_photo_reaches_the_model_a_clip_is_saved_and_a_deny_rule_wins() {
    let (home, model) = home_with_agent();
    home.configure(allowing(&["camera.*", "location.get"]));
    home.configure(json!({"policy": {"nodes": {"deny": [{"node": "*", "commands": ["location.*"]}]}}}));
    let gateway = home.gateway();
    let mut phone = Node::connect(&gateway, "Phone", &["camera.snap", "camera.clip", "location.get"]);
    let mut owner = gateway.connect();
    let run = owner.start_chat("a", r#"{"action": "camera_snap"}"#);
    phone.serve(json!({"format": "png", "base64": PNG}));
    reply(&mut owner, &run);
    assert_has(&model.request(1).body.to_string(), &format!("data:image/png;base64,{PNG}"));

    let run = owner.start_chat("b", r#"{"action": "camera_clip"}"#);
    phone.serve(json!({"format": "mp4", "base64": "Y2xpcA=="}));
    let result: Value = reply(&mut owner, &run).parse().unwrap();
    assert_eq!(home.read(home.workspace().join(result["savedAs"].as_str().unwrap())), "clip");

    assert_has(&owner.chat("c", r#"{"action": "location_get"}"#), "policy.nodes.deny");
    assert_has(&owner.chat("d", r#"{"action": "status"}"#), "camera.snap");
    phone.assert_not_asked();
}

#[test]
fn a_node_speaks_as_a_guest_and_neither_a_guest_nor_a_dry_run_reaches_nodes() {
    let (home, _model) = home_with_agent();
    home.configure(allowing(&["*"]));
    let gateway = home.gateway();
    let mut phone = Node::connect(&gateway, "Phone", &["location.get"]);
    for action in ["status", "location_get"] {
        let payload = json!({"text": json!({"action": action}).to_string(), "sessionKey": "main"});
        phone
            .socket
            .call("node.event", json!({"event": "voice.transcript", "payloadJSON": payload.to_string()}));
        let ending = phone.socket.event("chat");
        assert_eq!(ending["sessionKey"], format!("agent:main:node:{}", phone.id.split_at(12).0));
        assert_has(&message_text(&ending["message"]), "a guest may only");
    }
    assert_eq!(phone.socket.call("node.event", json!({"event": "chat.subscribe"}))["ignored"], true);

    let program = home.write(home.path().join("where.ts"), "await tools.nodes({ action: 'location_get' })");
    assert_has(&home.run(&["run", "--dry-run", program.to_str().unwrap()]).failure(), "this is a dry run");
    phone.assert_not_asked();
}

#[test]
fn a_rule_that_names_a_shell_on_a_node_is_refused() {
    let home = home!().with_config(allowing(&["system.run"]));
    assert_has(&home.run(&["nodes"]).failure(), "needs the owner's own yes for each call");
}

#[test]
fn a_node_is_told_the_wake_words_and_cannot_change_them() {
    let home = home!();
    let gateway = home.gateway();
    let mut node = Node::connect(&gateway, "kitchen", &[]).socket;
    assert_eq!(node.event("voicewake.changed")["triggers"], json!(["moltbot", "computer"]));

    node.try_call("voicewake.set", json!({"triggers": ["the"]})).unwrap_err();
    gateway.connect().call("voicewake.set", json!({"triggers": ["Alice"]}));

    assert_eq!(node.event("voicewake.changed")["triggers"], json!(["Alice"]));
}

#[test]
fn a_marked_session_asks_before_an_allowed_command_that_acts() {
    let (home, _model) = home_with_agent();
    let home = home.with_config(allowing(&["*"]));
    let gateway = home.gateway();
    let mut phone = Node::connect(&gateway, "Phone", &["system.notify", "canvas.eval"]);
    let mut owner = gateway.connect();
    // The first answer marks the session.
    for _ in 0..2 {
        let run = owner
            .start_chat("main", &json!({"action": "notify", "node": "Phone", "body": "Tea"}).to_string());
        phone.serve(Value::Null);
        assert_eq!(reply(&mut owner, &run), "Done.");
    }
    let invoke = json!({"action": "invoke", "node": "Phone", "invokeCommand": "canvas.eval", "params": {"javaScript": "go()"}});
    let run = owner.start_chat("main", &invoke.to_string());
    let question = decide(&mut owner, "deny")["question"].clone();
    assert_has(question["detail"].as_str().unwrap(), "outside text (node:");
    assert_eq!(question["shown"], json!([r#"{"javaScript":"go()"}"#]));
    assert_has(&reply(&mut owner, &run), "said no");
    phone.assert_not_asked();
}
