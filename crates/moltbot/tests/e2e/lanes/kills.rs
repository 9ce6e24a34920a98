//! A hundred kills under traffic. The seed fixes the traffic and the delays; the scheduler does the rest.

use std::thread::sleep;
use std::time::Duration;

use moltbot_testkit::{Reply, ScriptedModel, Socket, Value, home, json, message_text};

use super::wait;

const SEED: u64 = 0x6d6f_6c74;
const KILLS: usize = 100;
const SESSIONS: u64 = 4;
/// A message is waited for once it has lived through this many kills, or it would rightly be given up.
const KILLS_PER_MESSAGE: usize = 3;

struct Sent {
    session: String,
    /// Also its idempotency key.
    text: String,
    life: usize,
}

impl Sent {
    fn params(&self) -> Value {
        json!({"sessionKey": self.session, "message": self.text, "idempotencyKey": self.text})
    }
}

/// Adds each message to its session's file, by an edit that would show if it were made twice.
fn model() -> ScriptedModel {
    ScriptedModel::answer(|request| {
        let said = request.last_user_text();
        let text = said.split_whitespace().last().unwrap();
        let path = text.split_once('-').unwrap().0;
        match request.last_tool_result() {
            None => {
                Reply::call("edit", json!({"path": path, "oldText": "END", "newText": format!("{text} END")}))
            }
            Some(_) => Reply::text(format!("re {text}")),
        }
    })
}

#[test]
fn every_acknowledged_message_is_answered_once_and_in_order() {
    let mut state = SEED;
    let mut below = move |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % bound
    };
    let model = model();
    let home = home!().with_model(&model);
    let sessions: Vec<_> = (0..SESSIONS).map(|number| format!("s{number}")).collect();
    for session in &sessions {
        home.write(session, "END");
    }
    let mut gateway = home.gateway();
    let mut sent: Vec<Sent> = Vec::new();
    let mut recoveries = 0;
    // The last message of each life is sent without waiting for its acknowledgement, so a client would repeat it.
    let reconnect = |mut socket: Socket, sent: &[Sent]| {
        if let Some(unsure) = sent.last() {
            socket.call("chat.send", unsure.params());
        }
        socket
    };

    for life in 0..KILLS {
        let mut socket = reconnect(gateway.connect(), &sent);
        for old in sent.iter().filter(|old| old.life + KILLS_PER_MESSAGE == life) {
            assert_eq!(wait(&mut socket, &old.text)["status"], "ok", "{}", old.text);
        }
        let next = |sent: &mut Vec<Sent>, session| {
            let text = format!("s{session}-{}", sent.len());
            sent.push(Sent { session: format!("s{session}"), text, life });
            sent[sent.len() - 1].params()
        };
        for _ in 0..=below(3) {
            assert_eq!(socket.call("chat.send", next(&mut sent, below(SESSIONS)))["status"], "started");
        }
        // However slow the machine, many kills fall during a call or just after it.
        if below(2) == 0 {
            let run = &sent[sent.len() - 1].text;
            socket.event_where("agent", |step| step["runId"] == *run && step["stream"] == "tool");
        }
        let params = next(&mut sent, below(SESSIONS));
        socket.send_text(
            &json!({"type": "req", "id": "last", "method": "chat.send", "params": params}).to_string(),
        );
        let longest = 1 << (8 + below(8));
        sleep(Duration::from_micros(below(longest)));
        recoveries += usize::from(gateway.stderr().contains("carrying on with stored messages"));
        gateway.restart();
    }

    let mut socket = reconnect(gateway.connect(), &sent);
    for message in &sent {
        assert_eq!(wait(&mut socket, &message.text)["status"], "ok", "{}", message.text);
    }
    let mut interrupted = 0;
    for session in &sessions {
        let history = socket.call("chat.history", json!({"sessionKey": session, "limit": 1000}));
        let expected: Vec<_> = sent.iter().filter(|it| it.session == *session).map(|it| &*it.text).collect();
        interrupted += check(&expected, history["messages"].as_array().unwrap(), &home.read(session));
    }
    println!("{} messages, {recoveries} recoveries, {interrupted} interrupted calls", sent.len());
    assert!(recoveries > 0 && interrupted > 0, "the kills hit nothing");
}

/// Returns how many calls were interrupted. Each of those took effect once or not at all, and every other once.
fn check(expected: &[&str], history: &[Value], file: &str) -> usize {
    assert_eq!(history.len(), expected.len() * 4, "{history:#?}");
    let mut effects = file.split(' ').peekable();
    let mut interrupted = 0;
    for (text, turn) in expected.iter().zip(history.chunks(4)) {
        assert_eq!(
            [message_text(&turn[0]), message_text(&turn[3])],
            [text.to_string(), format!("re {text}")]
        );
        let took_effect = effects.next_if_eq(text).is_some();
        if message_text(&turn[2]).contains("interrupted") {
            interrupted += 1;
        } else {
            assert!(took_effect, "{text} is not next in {file}: {turn:#?}");
        }
    }
    assert_eq!(Vec::from_iter(effects), ["END"], "an effect was repeated in {file}");
    interrupted
}
