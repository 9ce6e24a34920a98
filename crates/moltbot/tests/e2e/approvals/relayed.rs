//! Questions that a client asks, and the requests that wait for them.

use moltbot_testkit::{Socket, Value, assert_has, home, json};

use super::{REQUESTED, RESOLVED, resolve};
use crate::gateway::shake_hands;

const REQUEST: &str = "exec.approval.request";
const WAIT: &str = "exec.approval.waitDecision";

fn send(socket: &mut Socket, id: &str, method: &str, params: Value) {
    socket.send_text(&json!({"type": "req", "id": id, "method": method, "params": params}).to_string());
}

fn response(socket: &mut Socket, id: &str) -> Value {
    socket.frame(|frame| frame["type"] == "res" && frame["id"] == id)["payload"].take()
}

#[test]
fn a_version_3_client_answers_its_own_request_on_the_same_connection() {
    let home = home!();
    let gateway = home.gateway();
    let (mut client, _) = shake_hands(gateway.port(), json!({"maxProtocol": 3}));
    send(&mut client, "ask", REQUEST, json!({"id": "q", "command": "echo ok", "cwd": null}));
    resolve(&mut client, &json!({"id": "q"}), "allow-always").unwrap();
    assert_eq!(response(&mut client, "ask")["decision"], "allow-always");
}

#[test]
fn a_two_phase_request_is_accepted_first_unless_nobody_else_is_there() {
    let home = home!();
    let gateway = home.gateway();
    let mut asker = gateway.connect();
    let request = json!({"command": "echo ok", "twoPhase": true});
    let alone = asker.call(REQUEST, request.clone());
    assert_eq!((&alone["decision"], &alone["terminalReason"]), (&Value::Null, &json!("no-route")));

    let mut approver = gateway.connect();
    send(&mut asker, "ask", REQUEST, request);
    let accepted = response(&mut asker, "ask");
    assert_eq!(accepted["status"], "accepted");
    send(&mut asker, "wait", WAIT, json!({"id": accepted["id"]}));
    resolve(&mut approver, &accepted, "deny").unwrap();
    let outcome = response(&mut asker, "ask");
    assert_eq!(outcome["decision"], "deny");
    assert_eq!(response(&mut asker, "wait"), outcome);
    assert_eq!(approver.call(WAIT, json!({"id": accepted["id"]})), outcome);
}

#[test]
fn a_request_ends_when_its_time_is_up_or_its_asker_leaves() {
    let home = home!();
    let gateway = home.gateway();
    let (mut asker, mut approver) = (gateway.connect(), gateway.connect());
    assert_eq!(asker.call(REQUEST, json!({"command": "a", "timeoutMs": 1}))["decision"], Value::Null);
    assert_eq!(approver.event(RESOLVED)["terminalReason"], "timeout");

    send(&mut asker, "ask", REQUEST, json!({"id": "b", "command": "b"}));
    approver.event_where(REQUESTED, |question| question["id"] == "b");
    drop(asker);
    assert_eq!(approver.event(RESOLVED)["terminalReason"], "run-aborted");
}

#[test]
fn requests_beyond_the_limits_are_refused_and_answers_still_get_through() {
    let home = home!();
    let gateway = home.gateway();
    let (mut asker, _approver) = (gateway.connect(), gateway.connect());
    send(&mut asker, "ask", REQUEST, json!({"id": "q", "command": "a"}));
    let cases = [
        (REQUEST, json!({"command": " "}), "command is empty"),
        (REQUEST, json!({"command": "a", "id": "q"}), "already used"),
        (REQUEST, json!({"command": "a", "timeoutMs": u64::MAX}), "timeoutMs is over"),
        (REQUEST, json!({"command": "长".repeat(20_000)}), "too long to be read"),
        (WAIT, json!({"id": "other"}), "unknown approval id"),
    ];
    for (method, params, words) in cases {
        assert_has(&asker.try_call(method, params).unwrap_err().to_string(), words);
    }

    let question = json!({"id": "q"});
    for place in 1..64 {
        send(&mut asker, &place.to_string(), WAIT, question.clone());
    }
    assert_eq!(asker.try_call(WAIT, question.clone()).unwrap_err()["code"], "UNAVAILABLE");
    resolve(&mut asker, &question, "deny").unwrap();
    for place in 1..64 {
        assert_eq!(response(&mut asker, &place.to_string())["decision"], "deny");
    }
}
