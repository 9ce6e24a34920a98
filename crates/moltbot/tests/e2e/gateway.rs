//! The gateway's door: who gets in, what bad input costs, and how the process starts and stops.

mod captures;

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};

use moltbot_testkit::{Gate, PATIENCE, Reply, ScriptedModel, Socket, TOKEN, Value, home, json, message_text};

/// Opens a socket and sends `connect` with the usual parameters, overlaid with `changes`.
pub fn shake_hands(port: u16, changes: Value) -> (Socket, Result<Value, Value>) {
    let mut params = Socket::connect_params(TOKEN);
    params.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mut socket = Socket::open(port);
    let answer = socket.try_call("connect", params);
    (socket, answer)
}

/// Asks for a WebSocket with these headers, and returns the status and the stream after the response's head.
pub fn upgrade(mut stream: TcpStream, headers: &str) -> (u16, TcpStream) {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let request = format!(
        "GET / HTTP/1.1\r\n{headers}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    (String::from_utf8(head).unwrap().split(' ').nth(1).unwrap().parse().unwrap(), stream)
}

pub fn dial(port: u16) -> TcpStream {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap()
}

/// What the gateway sends until it hangs up.
fn last_words(mut stream: TcpStream) -> String {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn a_client_is_answered_in_its_own_version_and_every_listed_method_exists() {
    let home = home!();
    let gateway = home.gateway();
    for (min, max, spoken) in [(3, 3, 3), (4, 4, 4), (3, 4, 4), (1, 9, 4)] {
        let (mut socket, hello) =
            shake_hands(gateway.port(), json!({"minProtocol": min, "maxProtocol": max}));
        let hello = hello.unwrap();
        assert_eq!((&hello["type"], &hello["protocol"]), (&json!("hello-ok"), &json!(spoken)));
        assert_eq!(hello["snapshot"]["sessionDefaults"]["mainSessionKey"], "agent:main:main");
        assert_eq!(socket.call("health", Value::Null)["ok"], true);
        for method in hello["features"]["methods"].as_array().unwrap() {
            let params = json!({"sessionKey": "main", "message": "hi", "idempotencyKey": "k", "newField": 1});
            if let Err(error) = socket.try_call(method.as_str().unwrap(), params) {
                assert!(!error["message"].as_str().unwrap().starts_with("unknown method"), "{error}");
            }
        }
    }
}

#[test]
fn refusals_come_in_the_protocols_words() {
    let home = home!();
    let gateway = home.gateway();
    let mismatch = "unauthorized: gateway token mismatch";
    let cases = [
        (json!({"auth": {"token": "wrong"}}), "INVALID_REQUEST", mismatch, 1008),
        (json!({"auth": {"token": format!("{TOKEN}x")}}), "INVALID_REQUEST", mismatch, 1008),
        (json!({"auth": {"token": ""}}), "NOT_PAIRED", "device identity required", 1008),
        (json!({"auth": {}}), "NOT_PAIRED", "device identity required", 1008),
        (json!({"minProtocol": 1, "maxProtocol": 2}), "INVALID_REQUEST", "protocol mismatch", 1002),
        (json!({"minProtocol": 5, "maxProtocol": 6}), "INVALID_REQUEST", "protocol mismatch", 1002),
        (json!({"client": "界".repeat(200)}), "INVALID_REQUEST", "invalid connect params: client", 1008),
        (json!({"role": "node"}), "NOT_PAIRED", "device identity required", 1008),
    ];
    for (changes, code, words, close) in cases {
        let (mut socket, answer) = shake_hands(gateway.port(), changes);
        let error = answer.unwrap_err();
        assert!(error["code"] == code && error["message"].as_str().unwrap().starts_with(words), "{error}");
        assert_eq!(socket.closed(), Some(close), "{error}");
    }

    let mut hasty = Socket::open(gateway.port());
    let error = hasty.try_call("health", json!({})).unwrap_err();
    assert_eq!(error["message"], "invalid handshake: first request must be connect");
    assert_eq!(hasty.closed(), Some(1008));
}

#[test]
fn scopes_decide_what_a_client_may_call_and_hear() {
    let model = ScriptedModel::play([Reply::text("private")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let send = json!({"sessionKey": "main", "message": "hi", "idempotencyKey": "k"});

    for (version, code) in [(3, "INVALID_REQUEST"), (4, "FORBIDDEN")] {
        let asked = json!({"maxProtocol": version, "scopes": ["operator.read", "operator.made-up"]});
        let (mut reader, hello) = shake_hands(gateway.port(), asked);
        assert_eq!(hello.unwrap()["auth"]["scopes"], json!(["operator.read"]));
        let error = reader.try_call("chat.send", send.clone()).unwrap_err();
        assert_eq!(
            (&error["code"], &error["message"]),
            (&json!(code), &json!("missing scope: operator.write"))
        );
        assert!(reader.history("main").is_empty());
    }

    let (mut nobody, _) = shake_hands(gateway.port(), json!({"scopes": []}));
    gateway.connect().chat("main", "hi");
    assert_eq!(nobody.try_call("health", json!({})).unwrap_err()["message"], "missing scope: operator.read");
    assert_eq!((nobody.take_events("chat"), nobody.take_events("agent")), (vec![], vec![]));
}

#[test]
fn pages_of_other_sites_cannot_open_a_socket() {
    let home = home!();
    let gateway = home.gateway();
    let port = gateway.port();
    let cases = [
        (format!("Host: 127.0.0.1:{port}"), 101),
        (format!("Host: LocalHost:{port}\r\nOrigin: http://localhost:{port}"), 101),
        (format!("Host: 127.0.0.1:{port}\r\nOrigin: https://other.example"), 403),
        (format!("Host: localhost:{port}\r\nOrigin: http://localhost:1"), 403),
        (format!("Host: localhost:{port}\r\nOrigin: null"), 403),
        (format!("Host: other.example:{port}\r\nOrigin: http://other.example:{port}"), 403),
        (format!("Host: localhost.other.example:{port}"), 403),
    ];
    for (headers, status) in cases {
        assert_eq!(upgrade(dial(port), &headers).0, status, "{headers}");
    }
}

#[test]
fn it_listens_on_ipv6_loopback_too() {
    if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_err() {
        return moltbot_testkit::skip("IPv6, as this machine has no such loopback");
    }
    let home = home!();
    let gateway = home.gateway();
    let stream = TcpStream::connect((Ipv6Addr::LOCALHOST, gateway.port())).unwrap();
    assert_eq!(upgrade(stream, &format!("Host: [::1]:{}", gateway.port())).0, 101);
}

#[test]
fn a_bad_request_costs_one_answer_and_a_bad_frame_one_connection() {
    let home = home!();
    let gateway = home.gateway();
    let mut bystander = gateway.connect();
    let send = |key: &str, text: &str| json!({"sessionKey": key, "message": text, "idempotencyKey": "k"});
    let mut with_file = send("main", "hi");
    with_file["attachments"] = json!([{"type": "image", "content": "?"}]);
    let cases = [
        ("no.such", json!({}), "unknown method: no.such"),
        ("chat.send", json!({"sessionKey": "main", "message": "hi"}), "missing field `idempotencyKey`"),
        ("chat.send", send("main", " \n"), "message is empty"),
        ("chat.send", send("agent:../x:main", "hi"), "is not an agent id"),
        ("chat.send", send("agent:nobody:main", "hi"), "there is no agent"),
        ("chat.send", with_file, "attachments[0].content is empty or not base64"),
        ("chat.history", json!({"sessionKey": "main", "limit": -1}), "invalid chat.history params: limit"),
    ];
    for (method, params, words) in cases {
        let error = bystander.try_call(method, params).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }

    for frame in ["not json", r#"{"type":"req","id":"","method":"health"}"#, &"[".repeat(200_000)] {
        let mut socket = gateway.connect();
        socket.send_text(frame);
        assert_eq!(socket.closed(), Some(1008));
    }
    assert_eq!(bystander.call("health", json!({}))["ok"], true);
}

#[test]
fn an_oversized_frame_is_refused_before_it_has_all_arrived() {
    let home = home!();
    let gateway = home.gateway();
    for (declared, sent, words) in
        [(1_u64 << 30, 0, "frame larger than"), (1 << 20, 66_000, "handshake larger than")]
    {
        let (_, mut stream) = upgrade(dial(gateway.port()), "Host: localhost");
        let masked_text_header = [&[0x81, 0xff][..], &declared.to_be_bytes(), &[0; 4]].concat();
        stream.write_all(&[masked_text_header, vec![b' '; sent]].concat()).unwrap();
        assert!(last_words(stream).contains(words), "{words}");
    }
    // Past the handshake, far larger frames are fine.
    assert_eq!(gateway.connect().call("health", json!({"padding": "x".repeat(1 << 20)}))["ok"], true);
}

#[test]
fn a_frame_that_breaks_the_websocket_rules_is_refused_in_words() {
    let home = home!();
    let gateway = home.gateway();
    for (frame, words) in
        [(&[0x81, 0x81, 0, 0, 0, 0, 0xff][..], "must be UTF-8"), (&[0x81, 1, b'x'], "unmasked")]
    {
        let (_, mut stream) = upgrade(dial(gateway.port()), "Host: localhost");
        stream.write_all(frame).unwrap();
        assert!(last_words(stream).contains(words), "{words}");
    }
}

#[test]
fn half_an_emoji_costs_one_character() {
    let model = ScriptedModel::play([Reply::text("Noted.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.send_text(
        r#"{"type":"req","id":"1","method":"chat.send","params":{"sessionKey":"main","idempotencyKey":"k",
            "message":"界\ud83d \ud83d\ude00 \\ud83d \ude00\ud83d"}}"#,
    );
    socket.chat_end("k");
    assert_eq!(message_text(&socket.history("main")[0]), "界\u{fffd} 😀 \\ud83d \u{fffd}\u{fffd}");
}

#[test]
fn a_client_that_stops_reading_is_dropped_while_others_carry_on() {
    let model = ScriptedModel::answer(|_| Reply::text("x".repeat(1 << 20)));
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let (mut asleep, mut awake) = (gateway.connect(), gateway.connect());
    for session in 0..100 {
        assert_eq!(awake.chat(&format!("s{session}"), "hi").len(), 1 << 20);
        awake.take_events("chat");
        awake.take_events("agent");
        if gateway.stderr().contains("slow consumer") {
            asleep.closed();
            return assert_eq!(awake.call("health", json!({}))["ok"], true);
        }
    }
    panic!("the sleeping client was never dropped");
}

#[test]
fn a_second_sigterm_aborts_the_running_turn_and_says_goodbye() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::text("Half").and_stall(&gate), Reply::text("Now.")]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    let [running, queued] = [socket.start_chat("main", "running"), socket.start_chat("main", "queued")];
    socket.event_where("chat", |chat| chat["state"] == "delta");

    let port = gateway.port();
    crate::lanes::ask_to_stop(&gateway);
    assert_eq!(
        gateway.terminate().success(),
        format!("Moltbot gateway listening on ws://127.0.0.1:{port}\n")
    );
    let end = socket.chat_end(&running);
    assert_eq!((&end["state"], &end["stopReason"]), (&json!("aborted"), &json!("shutdown")));
    assert_eq!(socket.event("shutdown")["reason"], "gateway stopping");
    assert_eq!(socket.closed(), Some(1012));

    gateway.restart();
    gateway.connect().call("agent.wait", json!({"runId": queued}));
    assert_eq!(
        gateway.connect().history("main").iter().map(message_text).collect::<Vec<_>>(),
        ["running", "Half", "queued", "Now."]
    );
}

#[test]
fn a_taken_port_and_a_second_gateway_are_each_named() {
    let home = home!();
    let other_program = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = other_program.local_addr().unwrap().port().to_string();
    let error = home.run(&["gateway", "run", "--port", &port]).failure();
    assert!(error.starts_with(&format!("error: port {port} is already in use")), "{error}");

    let gateway = home.gateway();
    let error = home.run(&["gateway", "--port", "0"]).failure();
    assert!(
        error.contains("already running") && error.contains(&format!("process {}", gateway.pid())),
        "{error}"
    );

    home.spawn(&["--profile", "work", "gateway", "--port", "0"]).wait_for_line("ws://127.0.0.1:");
}

#[test]
fn the_token_never_goes_to_a_program_that_took_a_dead_gateways_port() {
    let model = ScriptedModel::play([Reply::text("Answered here.")]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    gateway.kill();
    // The record of a crashed gateway, naming a port that is now another program's.
    let other_program = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = other_program.local_addr().unwrap();
    let record = home.state().join("gateway.json");
    home.write(
        &record,
        home.read(&record).replace(&format!("127.0.0.1:{}", gateway.port()), &address.to_string()),
    );

    let mut ask = home.command();
    ask.env("MOLTBOT_GATEWAY_PORT", address.port().to_string()).args(["agent", "-m", "hi"]);
    assert_eq!(ask.output().unwrap().stdout, b"Answered here.\n");
    other_program.set_nonblocking(true).unwrap();
    assert_eq!(other_program.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
