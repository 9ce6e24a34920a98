//! The canvas tool, the canvas host and the way back from a form. How they look in a browser is tested in `web/`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::thread;

use moltbot_protocol::Identity;
use moltbot_testkit::{
    Gateway, Home, Reply, ScriptedModel, Socket, TOKEN, Value, assert_has, home, json, message_text,
};
use serde_json::from_value;

/// A home whose model passes what follows `do ` to the `canvas` tool and replies with the result. It repeats the rest.
fn home_with_agent() -> (Home, ScriptedModel) {
    let model = ScriptedModel::answer(|request| {
        let text = request.last_user_text();
        match (request.last_tool_result(), text.split_once("do {")) {
            (None, Some((_, args))) => Reply::call("canvas", format!("{{{args}").parse().unwrap()),
            (result, _) => Reply::text(result.unwrap_or(text)),
        }
    });
    (home!().with_model(&model), model)
}

fn canvas(owner: &mut Socket, args: Value) -> String {
    owner.chat("main", &format!("do {args}"))
}

fn push(messages: Value) -> Value {
    json!({"action": "a2ui_push", "messages": messages})
}

fn message(kind: &str, mut body: Value) -> Value {
    body["surfaceId"] = "trip".into();
    json!({"version": "v0.9", kind: body})
}

fn surface(components: Value) -> Value {
    let create = message("createSurface", json!({"catalogId": "basic"}));
    push(json!([create, message("updateComponents", json!({"components": components}))]))
}

fn form() -> Value {
    surface(json!([
        {"id": "root", "component": "Button", "child": "word", "action": {"event": {"name": "book"}}},
        {"id": "word", "component": "Text", "text": "Book"},
    ]))
}

fn press() -> Value {
    json!({"sessionKey": "main", "surfaceId": "trip", "sourceComponentId": "root", "data": {"day": "2027-03-01"}, "idempotencyKey": "k"})
}

fn shown(owner: &mut Socket) -> Value {
    owner.call("canvas.get", json!({"sessionKey": "main"}))
}

/// Returns the node, and its `canvasHostUrl`.
fn phone(gateway: &Gateway) -> (Socket, Value) {
    let identity = Identity::from_pkcs8(&Identity::generate().unwrap()).unwrap();
    let mut params = json!({
        "minProtocol": 3, "maxProtocol": 3, "role": "node", "auth": {"token": TOKEN},
        "client": {"id": "node-host", "version": "1.0", "platform": "ios", "mode": "node", "displayName": "phone"},
        "commands": ["canvas.present", "canvas.navigate", "canvas.hide"],
    });
    let mut socket = Socket::open(gateway.port());
    let challenge = from_value(socket.event("connect.challenge")).unwrap();
    params["device"] = json!(identity.sign(&from_value(params.clone()).unwrap(), &challenge));
    let url = socket.call("connect", params)["canvasHostUrl"].take();
    (socket, url)
}

/// Calls the tool while `node` answers one request. Returns the tool's result, and the request's command and URL.
fn on_node(owner: &mut Socket, node: &mut Socket, mut args: Value) -> (String, Value, String) {
    args["node"] = "phone".into();
    thread::scope(|scope| {
        let result = scope.spawn(|| canvas(owner, args));
        let mut request = node.event("node.invoke.request");
        node.call(
            "node.invoke.result",
            json!({"id": request["id"], "nodeId": request["nodeId"], "ok": true}),
        );
        let params: Value = request["paramsJSON"].as_str().unwrap().parse().unwrap();
        (result.join().unwrap(), request["command"].take(), params["url"].as_str().unwrap_or_default().into())
    })
}

/// The whole response. The path goes as it is written, dots and all.
fn http(method: &str, url: &str, host: Option<&str>, body: &str) -> String {
    let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(address).unwrap();
    let (host, length) = (host.unwrap_or(address), body.len());
    let head = format!(
        "host: {host}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {length}"
    );
    stream.write_all(format!("{method} /{path} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn get(url: &str) -> String {
    http("GET", url, None, "")
}

#[test]
fn a_form_outlives_a_restart_answers_once_and_goes_with_its_session() {
    let (home, model) = home_with_agent();
    let mut gateway = home.gateway();
    assert_eq!(canvas(&mut gateway.connect(), form()), r#"The surface "trip" is shown."#);
    gateway.kill();
    gateway.restart();
    let mut owner = gateway.connect();
    owner.call("canvas.action", press());
    assert_has(
        &message_text(&owner.chat_end("k")["message"]),
        r#"[Canvas action] {"name":"book","surfaceId":"trip","componentId":"root","data":{"day":"2027-03-01"}}"#,
    );
    owner.call("canvas.action", press());
    owner.chat("main", "hi");
    let texts = model.requests().last().unwrap().user_texts();
    assert_eq!(texts.iter().filter(|text| text.contains("[Canvas action]")).count(), 1);

    owner.call("sessions.reset", json!({"key": "main"}));
    assert_eq!(shown(&mut owner)["surfaces"], json!([]));
    assert_has(&owner.try_call("canvas.action", press()).unwrap_err().to_string(), "no longer on the canvas");
}

#[test]
fn a_wrong_payload_changes_nothing_and_its_error_says_what_to_mend() {
    let (home, _model) = home_with_agent();
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let root = |mut component: Value| {
        component["id"] = "root".into();
        surface(json!([component]))
    };
    let old = |component: Value| {
        push(
            json!([{"surfaceUpdate": {"surfaceId": "old", "components": [{"id": "a", "component": component}]}}]),
        )
    };
    let deep = (0..30).fold(json!(true), |inner, _| json!({"call": "not", "args": {"value": inner}}));
    #[rustfmt::skip]
    let cases = [
        (root(json!({"component": "DatePicker"})), &["components[id=\"root\"].component: ", "'DateTimeInput'"][..]),
        (root(json!({"component": "Text"})), &["messages[1].updateComponents", "missing properties 'text'"]),
        (root(json!({"component": "Text", "text": "a", "colour": "red"})), &[".colour: there is no such property"]),
        (root(json!({"component": "Text", "text": "a", "variant": "big"})), &[".variant: ", "'h1'"]),
        (root(json!({"component": "Text", "text": 5})), &[".text: want string, but got number"]),
        (root(json!({"component": "Button", "child": "a", "action": {"name": "go"}})), &[".action: ", "'event'"]),
        (root(json!({"component": "Card", "child": "root"})), &["contains itself"]),
        (root(json!({"component": "CheckBox", "label": "a", "value": deep})), &["nested more than"]),
        (old(json!({"Text": {"text": "plain"}})), &[".Text.text: want object, but got string"]),
        (old(json!({})), &["exactly one type"]),
        (push(json!([message("updateDataModel", json!({"value": {}}))])), &["send createSurface first"]),
        (push(json!([{"createSurface": {"surfaceId": "a", "catalogId": "b"}}])), &["'version'"]),
        (push(json!([{"type": "form"}])), &["exactly one of createSurface"]),
        (json!({"action": "a2ui_push", "jsonl": "{}\n{oops"}), &["line 2"]),
    ];
    for (args, parts) in cases {
        let error = canvas(&mut owner, args);
        parts.iter().for_each(|part| assert_has(&error, part));
        assert!(error.lines().count() <= 2, "one mistake gave:\n{error}");
    }
    assert_eq!(shown(&mut owner)["surfaces"], json!([]));
    let lacking = canvas(&mut owner, root(json!({"component": "Card", "child": "later"})));
    assert_has(&lacking, r#"incomplete: no component has the id ["later"]"#);
}

#[test]
fn a_surface_does_not_grow_with_updates_that_replace_each_other() {
    let (home, _model) = home_with_agent();
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    canvas(&mut owner, form());
    let updates = (0..50).flat_map(|count| {
        let word = json!({"id": "word", "component": "Text", "text": count.to_string()});
        let data = message("updateDataModel", json!({"path": "/count", "value": count}));
        [data, message("updateComponents", json!({"components": [word]}))].map(|line| format!("{line}\r\n"))
    });
    home.write(home.workspace().join("updates.jsonl"), format!("\u{feff}{}", String::from_iter(updates)));
    canvas(&mut owner, json!({"action": "a2ui_push", "jsonlPath": "updates.jsonl"}));
    let steps = shown(&mut owner)["surfaces"][0]["steps"].take();
    assert_eq!(steps.as_array().unwrap().len(), 4);
    assert_eq!(steps[2]["message"]["updateDataModel"]["value"], 49);
    assert_eq!(canvas(&mut owner, json!({"action": "a2ui_reset"})), "Surfaces removed: 1.");
}

#[test]
fn the_host_serves_its_folder_and_no_more_to_a_node_that_is_connected() {
    let home = home!().with_config(json!({"policy": {"fs": {"deny": ["**/private.txt"]}}}));
    let root = home.workspace().join("canvas");
    for name in ["index.html", "图 表/index.html", ".env", "private.txt", "../notes.txt"] {
        home.write(root.join(name), format!("the text of {name}"));
    }
    symlink("../notes.txt", root.join("out.txt")).unwrap();
    symlink("..", root.join("up")).unwrap();
    let gateway = home.gateway();
    let (node, base) = phone(&gateway);
    let base = base.as_str().unwrap();
    let file = |path: &str| get(&format!("{base}/files/{path}"));

    assert_has(&file(""), "the text of index.html");
    assert_has(&file(""), "content-security-policy: sandbox allow-scripts allow-forms; default-src 'self'");
    assert_has(&file("%E5%9B%BE%20%E8%A1%A8/"), "the text of 图 表/index.html");
    assert_has(&get(&format!("{base}/__openclaw__/canvas/")), "canvas-frame.js");
    let absolute = home.workspace().join("notes.txt").display().to_string().replace('/', "%2F");
    for path in
        ["../notes.txt", "%2e%2e%2fnotes.txt", &absolute, "out.txt", "up/notes.txt", ".env", "private.txt"]
    {
        assert_has(&file(path), "404 Not Found");
    }
    assert_has(&get(&format!("{base}/board")), "404 Not Found");
    assert_has(&http("GET", &format!("{base}/files/"), Some("other.example"), ""), "403 Forbidden");
    let (origin, _) = base.rsplit_once('/').unwrap();
    assert_has(&get(&format!("{origin}/{}/files/", "0".repeat(32))), "404 Not Found");

    std::fs::rename(&root, home.workspace().join("moved")).unwrap();
    symlink(".", &root).unwrap();
    assert_has(&file("notes.txt"), "404 Not Found");

    drop(node);
    moltbot_testkit::wait_until("the pass ends with its connection", || file("").contains("has expired"));
}

#[test]
fn a_node_shows_pages_and_forms_whose_addresses_reach_no_model_or_log() {
    let (home, model) = home_with_agent();
    let nodes = json!({"allow": [{"node": "phone", "commands": ["canvas.*"]}]});
    home.configure(json!({"policy": {"nodes": nodes, "net": {"deny": ["denied.example"]}}}));
    home.write(home.workspace().join("canvas/map.html"), "a map");
    let gateway = home.gateway();
    let (mut owner, (mut node, base)) = (gateway.connect(), phone(&gateway));
    let base = base.as_str().unwrap();

    let (_, command, url) =
        on_node(&mut owner, &mut node, json!({"action": "navigate", "url": "canvas/map.html"}));
    assert_eq!((command, url), (json!("canvas.navigate"), format!("{base}/__moltbot__/canvas/map.html")));
    assert_eq!(on_node(&mut owner, &mut node, json!({"action": "hide"})).1, "canvas.hide");
    let away = json!({"action": "present", "node": "phone", "url": "https://denied.example/"});
    assert_has(&canvas(&mut owner, away), "policy.net.deny");

    let (result, _, url) = on_node(&mut owner, &mut node, form());
    assert_has(&result, "is shown");
    let forms = url.strip_suffix("/surfaces").unwrap();
    assert_has(&get(&format!("{forms}/board")), r#""text":"Book""#);
    assert_has(&http("POST", &format!("{base}/action"), None, &press().to_string()), "404 Not Found");
    assert_has(&http("POST", &format!("{forms}/action"), None, &press().to_string()), "204 No Content");
    assert_has(&message_text(&owner.chat_end("k")["message"]), "2027-03-01");

    let seen =
        format!("{}{}", model.requests().last().unwrap().body, home.run(&["audit", "--json"]).success());
    assert_has(&seen, "canvas.navigate on");
    for address in [base, forms] {
        assert!(!seen.contains(address.rsplit_once('/').unwrap().1));
    }
}

#[test]
fn a_taken_port_is_a_warning_and_forms_still_work() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (home, _model) = home_with_agent();
    home.configure(json!({"canvasHost": {"port": taken.local_addr().unwrap().port()}}));
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    assert_has(&canvas(&mut owner, json!({"action": "present"})), "the canvas host is not listening");
    assert_has(&canvas(&mut owner, form()), "is shown");
    assert_has(&gateway.stderr(), "the canvas host is off");
    assert_eq!(phone(&gateway).1, Value::Null);
}

#[test]
fn a_guest_has_no_canvas() {
    let (home, _model) = home_with_agent();
    let gateway = home.gateway();
    let (mut owner, session) = (gateway.connect(), "agent:main:telegram:group:1");
    assert_has(&owner.chat(session, &format!("do {}", form())), "guest");
    assert_eq!(owner.call("canvas.get", json!({"sessionKey": session}))["surfaces"], json!([]));
}
