//! Who gets in: secrets, the throttle, device signatures, pairing and device tokens.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::{fs, thread};

use moltbot_protocol::Identity;
use moltbot_testkit::{Socket, TOKEN, Value, home, json};
use serde_json::from_value;

use crate::gateway::{dial, shake_hands};

const READ: &str = "operator.read";
const ADMIN: &str = "operator.admin";
const PAIRING: &str = "operator.pairing";

/// A reverse proxy on loopback that adds `X-Forwarded-For`, which is how another machine looks from here.
pub fn relay(port: u16, forwarded_for: &'static str) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let pass = |mut from: BufReader<TcpStream>, mut to: TcpStream| {
        thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut gateway = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            let (mut request, mut first_line) = (BufReader::new(client.try_clone().unwrap()), String::new());
            request.read_line(&mut first_line).unwrap();
            write!(gateway, "{first_line}X-Forwarded-For: {forwarded_for}\r\n").unwrap();
            pass(request, gateway.try_clone().unwrap());
            pass(BufReader::new(gateway), client);
        }
    });
    own_port
}

pub struct Device(pub Identity);

impl Device {
    fn new() -> Self {
        Self(Identity::from_pkcs8(&Identity::generate().unwrap()).unwrap())
    }

    /// Signs the usual parameters overlaid with `changes`, lets `spoil` at them, and returns `auth` or the error.
    fn attempt(
        &self,
        port: u16,
        changes: Value,
        spoil: impl Fn(&mut Value),
    ) -> (Socket, Result<Value, Value>) {
        let mut params = Socket::connect_params(TOKEN);
        params.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let mut socket = Socket::open(port);
        let challenge = from_value(socket.event("connect.challenge")).unwrap();
        params["device"] = json!(self.0.sign(&from_value(params.clone()).unwrap(), &challenge));
        spoil(&mut params);
        let answer = socket.try_call("connect", params).map(|hello| hello["auth"].clone());
        (socket, answer)
    }

    pub fn sign_in(
        &self,
        port: u16,
        token: impl Into<Value>,
        scopes: &[&str],
    ) -> (Socket, Result<Value, Value>) {
        self.attempt(port, json!({"auth": {"token": token.into()}, "scopes": scopes}), |_| {})
    }

    #[track_caller]
    pub fn token(&self, port: u16, scopes: &[&str]) -> Value {
        self.sign_in(port, TOKEN, scopes).1.unwrap()["deviceToken"].clone()
    }

    fn in_role(&self, role: &str) -> Value {
        json!({"deviceId": self.0.id(), "role": role})
    }
}

#[track_caller]
fn details((_, answer): (Socket, Result<Value, Value>)) -> Value {
    answer.unwrap_err()["details"].clone()
}

#[test]
fn a_password_replaces_the_token() {
    let home = home!()
        .with_config(json!({"gateway": {"auth": {"mode": "password", "password": "芝麻开门 please"}}}));
    let gateway = home.gateway();
    for auth in [json!({"password": "芝麻开门 please"}), json!({"token": "芝麻开门 please"})] {
        shake_hands(gateway.port(), json!({"auth": auth})).1.unwrap();
    }
    assert_eq!(details(shake_hands(gateway.port(), json!({})))["code"], "AUTH_TOKEN_MISMATCH");
    assert!(home.run(&["gateway", "call", "health"]).success().contains("\"ok\": true"));
    assert!(
        home.run(&["gateway", "call", "health", "--password", "no"]).failure().contains("password mismatch")
    );
}

#[test]
fn a_changed_secret_ends_the_connections_that_had_only_the_old_one() {
    let home = home!();
    let gateway = home.gateway();
    let device = Device::new();
    let (mut old, token) = (gateway.connect(), device.token(gateway.port(), &[READ]));
    home.configure(json!({"gateway": {"auth": {"token": "another-gateway-token"}}}));
    assert_eq!(old.closed(), Some(1008));
    assert_eq!(details(shake_hands(gateway.port(), json!({})))["code"], "AUTH_TOKEN_MISMATCH");
    device.sign_in(gateway.port(), token, &[READ]).1.unwrap();
    let renewed = device.sign_in(gateway.port(), "another-gateway-token", &[READ]).1.unwrap();
    device.sign_in(gateway.port(), renewed["deviceToken"].clone(), &[READ]).1.unwrap();
}

#[test]
fn guessing_locks_out_an_address_whatever_it_claims_but_not_its_paired_devices() {
    let home = home!();
    let gateway = home.gateway();
    let device = Device::new();
    let token = device.token(gateway.port(), &[READ]);
    for port in [gateway.port(), relay(gateway.port(), "192.0.2.1")].repeat(5) {
        assert_eq!(
            details(shake_hands(port, json!({"auth": {"token": "guess"}})))["code"],
            "AUTH_TOKEN_MISMATCH"
        );
    }
    assert_eq!(details(shake_hands(gateway.port(), json!({})))["code"], "AUTH_RATE_LIMITED");
    assert_eq!(details(device.sign_in(gateway.port(), TOKEN, &[READ]))["code"], "AUTH_RATE_LIMITED");
    device.sign_in(gateway.port(), token, &[READ]).1.unwrap();
}

#[test]
fn http_and_websocket_guesses_share_one_count() {
    let home = home!();
    let gateway = home.gateway();
    let status = |secret: &str| {
        let mut stream = dial(gateway.port());
        write!(
            stream,
            "POST /tools/invoke HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {secret}\r\n\r\n"
        )
        .unwrap();
        BufReader::new(stream).lines().next().unwrap().unwrap()
    };
    for _ in 0..5 {
        assert_eq!(status("guess"), "HTTP/1.1 401 Unauthorized");
        shake_hands(gateway.port(), json!({"auth": {"token": "guess"}})).1.unwrap_err();
    }
    assert_eq!(status(TOKEN), "HTTP/1.1 429 Too Many Requests");
}

#[test]
fn a_trusted_proxy_is_believed_about_who_is_guessing() {
    let home = home!().with_config(json!({"gateway": {"trustedProxies": ["127.0.0.1"]}}));
    let gateway = home.gateway();
    let spellings =
        ["192.0.2.1", "198.51.100.1, ::ffff:192.0.2.1"].map(|client| relay(gateway.port(), client));
    for port in spellings.repeat(5) {
        shake_hands(port, json!({"auth": {"token": "guess"}})).1.unwrap_err();
    }
    assert_eq!(details(shake_hands(spellings[0], json!({})))["code"], "AUTH_RATE_LIMITED");
    let neighbour = relay(gateway.port(), "192.0.2.2");
    assert_eq!(details(shake_hands(neighbour, json!({})))["code"], "DEVICE_IDENTITY_REQUIRED");
    gateway.connect();
}

#[test]
fn a_signature_must_be_fresh_and_cover_what_is_asked() {
    let home = home!();
    let gateway = home.gateway();
    let cases = [
        ("/device/nonce", json!("another"), "DEVICE_AUTH_NONCE_MISMATCH"),
        ("/device/nonce", Value::Null, "DEVICE_AUTH_SIGNATURE_INVALID"),
        ("/device/signedAt", json!(1), "DEVICE_AUTH_SIGNATURE_EXPIRED"),
        ("/device/id", json!("0".repeat(64)), "DEVICE_AUTH_DEVICE_ID_MISMATCH"),
        ("/scopes", json!([READ]), "DEVICE_AUTH_SIGNATURE_INVALID"),
        ("/role", json!("node"), "DEVICE_AUTH_SIGNATURE_INVALID"),
    ];
    for (field, value, code) in cases {
        let spoil = |params: &mut Value| *params.pointer_mut(field).unwrap() = value.clone();
        assert_eq!(details(Device::new().attempt(gateway.port(), json!({}), spoil))["code"], code, "{field}");
    }
    assert_eq!(details(Device::new().sign_in(gateway.port(), "", &[READ]))["code"], "AUTH_TOKEN_MISSING");
    assert_eq!(gateway.connect().call("device.pair.list", json!({})), json!({"pending": [], "paired": []}));
}

#[test]
fn a_local_device_is_paired_silently_and_keeps_one_token_that_is_never_stored() {
    let home = home!();
    let mut gateway = home.gateway();
    let device = Device::new();
    let token = device.token(gateway.port(), &[READ]);
    gateway.restart();
    assert_eq!(device.token(gateway.port(), &[READ]), token);
    assert_eq!(device.sign_in(gateway.port(), token.clone(), &[READ]).1.unwrap()["deviceToken"], token);

    // It is no use without the key, nor for more than was approved.
    shake_hands(gateway.port(), json!({"auth": {"token": token}})).1.unwrap_err();
    Device::new().sign_in(gateway.port(), token.clone(), &[READ]).1.unwrap_err();
    assert_eq!(details(device.sign_in(gateway.port(), token.clone(), &[ADMIN]))["reason"], "scope-upgrade");
    let as_node = json!({"auth": {"token": token}, "role": "node"});
    assert_eq!(details(device.attempt(gateway.port(), as_node, |_| {}))["code"], "AUTH_TOKEN_MISMATCH");
    let unnamed = json!({"auth": {"token": token}, "scopes": [], "maxProtocol": 3});
    assert_eq!(device.attempt(gateway.port(), unnamed, |_| {}).1.unwrap()["scopes"], json!([READ]));

    let files = fs::read_dir(home.state()).unwrap().filter_map(|file| fs::read(file.unwrap().path()).ok());
    let stored = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
    assert!(stored.contains(&device.0.id()) && !stored.contains(token.as_str().unwrap()));
}

#[test]
fn a_distant_device_waits_under_a_code_that_approves_only_what_was_shown() {
    let home = home!();
    let gateway = home.gateway();
    let (mut owner, afar, device) = (gateway.connect(), relay(gateway.port(), "192.0.2.1"), Device::new());
    let ask =
        |scope| details(device.sign_in(afar, TOKEN, &[scope]))["pairingCode"].as_str().unwrap().to_owned();
    let modest = ask(READ);
    assert_eq!(
        (&ask(READ), owner.event("device.pair.requested")["code"].as_str()),
        (&modest, Some(&*modest))
    );
    let greedy = ask(ADMIN);
    assert!(home.run(&["pairing", "approve", &modest]).failure().contains("no device waits"));
    assert!(home.run(&["devices"]).success().contains(&greedy));
    home.run(&["devices", "reject", &greedy]).success();
    assert_eq!(owner.event("device.pair.resolved")["decision"], "rejected");

    let paired = home.run(&["pairing", "approve", "device", &ask(READ).to_lowercase()]).success();
    assert_eq!(paired, "Paired cli (linux, from 127.0.0.1): operator with operator.read\n");
    assert_eq!(owner.event("device.pair.resolved")["decision"], "approved");
    let (mut socket, auth) = device.sign_in(afar, TOKEN, &[READ]);
    assert_eq!(
        (&auth.unwrap()["scopes"], &socket.call("health", json!({}))["ok"]),
        (&json!([READ]), &json!(true))
    );
    ask(ADMIN);
    socket.call("health", json!({}));
    assert_eq!(socket.take_events("device.pair.requested"), [] as [Value; 0]);
}

#[test]
fn rotating_revoking_and_removing_end_the_token_and_its_connections() {
    let home = home!();
    let gateway = home.gateway();
    let port = gateway.port();
    for (action, is_still_paired) in [("rotate", true), ("revoke", false), ("remove", false)] {
        let device = Device::new();
        let token = device.token(port, &[READ]);
        let (mut live, _) = device.sign_in(port, token.clone(), &[READ]);
        home.run(&["devices", action, device.0.id().get(..12).unwrap()]).success();
        assert_eq!(live.closed(), Some(1008), "{action}");
        assert_eq!(details(device.sign_in(port, token, &[READ]))["code"], "AUTH_TOKEN_MISMATCH", "{action}");
        assert_eq!(
            device.sign_in(relay(port, "192.0.2.1"), TOKEN, &[READ]).1.is_ok(),
            is_still_paired,
            "{action}"
        );
    }

    let device = Device::new();
    let (mut own, _) = device.sign_in(port, TOKEN, &[PAIRING]);
    let rotated = own.call("device.token.rotate", device.in_role("operator"));
    assert_eq!(own.closed(), Some(1008));
    device.sign_in(port, rotated["token"].clone(), &[PAIRING]).1.unwrap();
}

#[test]
fn nobody_approves_or_rotates_their_way_to_more() {
    let home = home!();
    let gateway = home.gateway();
    let (port, clerk, boss) = (gateway.port(), Device::new(), Device::new());
    let token = clerk.token(port, &[PAIRING]);
    boss.token(port, &[ADMIN]);
    let (mut socket, _) = clerk.sign_in(port, token.clone(), &[PAIRING]);
    let as_node = clerk.attempt(relay(port, "192.0.2.1"), json!({"role": "node"}), |_| {});
    let wider = json!({"deviceId": clerk.0.id(), "role": "operator", "scopes": [ADMIN]});
    let misspelt = json!({"deviceId": boss.0.id(), "role": "operator", "scopes": ["operator.raed"]});
    let refusal = gateway.connect().try_call("device.token.rotate", misspelt).unwrap_err();
    assert!(refusal["message"].as_str().unwrap().starts_with("unknown scope"), "{refusal}");
    let upgrade = details(clerk.sign_in(port, token, &[ADMIN]));
    let cases = [
        ("device.pair.approve", upgrade.clone(), "missing scope: operator.admin"),
        ("device.pair.reject", upgrade, "missing scope: operator.admin"),
        ("device.pair.approve", details(as_node), "missing scope: operator.write"),
        ("device.token.rotate", wider, "the device is not approved for operator.admin"),
        ("device.token.rotate", clerk.in_role("node"), "unknown deviceId/role"),
        ("device.token.rotate", boss.in_role("operator"), "missing scope: operator.admin"),
        ("device.token.revoke", boss.in_role("operator"), "missing scope: operator.admin"),
        ("device.pair.remove", boss.in_role("operator"), "missing scope: operator.admin"),
    ];
    for (method, params, message) in cases {
        assert_eq!(socket.try_call(method, params).unwrap_err()["message"], message, "{method}");
    }
}

#[test]
fn revoking_drops_the_request_for_more() {
    let home = home!();
    let gateway = home.gateway();
    let (mut owner, device) = (gateway.connect(), Device::new());
    let token = device.token(gateway.port(), &[READ]);
    assert_eq!(details(device.sign_in(gateway.port(), token, &[ADMIN]))["reason"], "scope-upgrade");
    owner.call("device.token.revoke", device.in_role("operator"));
    assert_eq!(owner.call("device.pair.list", json!({})), json!({"pending": [], "paired": []}));
}

#[test]
fn a_node_has_no_scopes_whatever_it_asks_for() {
    let home = home!();
    let gateway = home.gateway();
    let (mut node, auth) = Device::new().attempt(gateway.port(), json!({"role": "node"}), |_| {});
    assert_eq!(auth.unwrap()["scopes"], json!([]));
    assert_eq!(
        node.try_call("device.pair.list", json!({})).unwrap_err()["message"],
        "unauthorized role: node"
    );
}

#[test]
fn a_ticket_pairs_one_node_which_gains_nothing_of_an_operators() {
    let home = home!();
    let gateway = home.gateway();
    let (port, phone) = (relay(gateway.port(), "192.0.2.1"), Device::new());
    let ticket = gateway.connect().call("device.pair.invite", json!({}))["ticket"].take();
    let as_node = json!({"role": "node", "scopes": [ADMIN], "auth": {"token": ticket}});

    let (mut node, auth) = phone.attempt(port, as_node.clone(), |_| {});

    let token = auth.unwrap()["deviceToken"].take();
    for method in ["device.pair.invite", "config.get"] {
        node.try_call(method, json!({})).unwrap_err();
    }
    assert_eq!(details(phone.sign_in(port, token, &[READ]))["code"], "AUTH_TOKEN_MISMATCH");
    assert_eq!(details(Device::new().attempt(port, as_node, |_| {}))["code"], "AUTH_TOKEN_MISMATCH");
}
