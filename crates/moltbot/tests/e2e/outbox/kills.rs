//! Kills while replies are on their way out.

use std::thread::sleep;
use std::time::Duration;

use moltbot_testkit::apps::{Call, Chat, FakeApp, FakeTelegram, Fault, OWNER};
use moltbot_testkit::{Gate, json, wait_until};

use super::{drained, home_on, obedient};

const CHATS: u32 = 12;
const PARTS: usize = 4;
const KILLS: u64 = 12;
/// A turn that is cut off more often is given up, as the likely cause.
const KILLS_DURING_TURNS: u64 = 3;

#[test]
fn a_turn_that_is_resumed_finishes_its_preview_and_answers_once() {
    let (app, gate) = (FakeTelegram::start(), Gate::new());
    let model = obedient(&gate);
    let home = home_on(&app, &model);
    let mut gateway = home.gateway();
    app.say(OWNER.says("draft nearly"));
    let preview = app.stage().wait_for_text(OWNER.chat(), "nearly");
    // The answer to a later call in this chat shows that the preview's id has been stored.
    let send = json!({"to": "owner", "message": "meanwhile", "idempotencyKey": "1"});
    gateway.connect().call("send", send);
    gateway.kill();
    gate.release();
    gateway.restart();
    assert_eq!(app.stage().wait_for_text(OWNER.chat(), "nearly done").id, preview.id);
    assert!(drained(&mut gateway.connect()).is_empty());
    assert_eq!(app.stage().texts(OWNER.chat()), ["nearly done", "meanwhile"]);
}

#[test]
fn a_retry_sends_only_the_part_whose_outcome_is_unknown() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model).with_config(json!({"channels": {"telegram": {"textChunkLimit": 100}}}));
    let mut gateway = home.gateway();
    let parts = ["a", "b", "c"].map(|letter| letter.repeat(80));
    app.stage().fail_after(1, Call::Send, OWNER.chat(), Fault::NeverAnswered);
    app.say(OWNER.says(&format!("say {}", parts.join(" "))));
    app.stage().wait_for_text(OWNER.chat(), &parts[1]);
    gateway.restart();

    let mut socket = gateway.connect();
    let failed = drained(&mut socket);
    assert!(failed[0]["reason"].as_str().unwrap().starts_with("part 2 of 3 may not have arrived"));
    assert_eq!(app.stage().texts(OWNER.chat()), parts);
    socket.call("outbox.retry", json!({"id": failed[0]["id"]}));
    assert!(drained(&mut socket).is_empty());
    assert_eq!(app.stage().texts(OWNER.chat())[3..], parts[1..2]);
}

#[test]
fn under_kills_no_part_is_repeated_and_none_goes_missing_unlisted() {
    let (app, model) = (FakeTelegram::start(), obedient(&Gate::new()));
    let home = home_on(&app, &model).with_config(json!({"channels": {"telegram": {"textChunkLimit": 100}}}));
    let mut gateway = home.gateway();
    let parts = |chat: u32| (1..=PARTS).map(move |part| format!("{chat}x{part}x{}", "y".repeat(70)));
    let mut socket = gateway.connect();
    for chat in 1..=CHATS {
        let message = format!("say {}", Vec::from_iter(parts(chat)).join(" "));
        let (key, to) = (format!("s{chat}"), app.chat_id(Chat::Direct(chat)));
        let run =
            json!({"sessionKey": key, "idempotencyKey": key, "message": message, "deliver": true, "to": to});
        socket.call("chat.send", run);
    }
    for kill in 0..KILLS {
        if kill == KILLS_DURING_TURNS {
            let mut socket = gateway.connect();
            for chat in 1..=CHATS {
                assert_eq!(socket.call("agent.wait", json!({"runId": format!("s{chat}")}))["status"], "ok");
            }
        }
        let seen = app.stage().shown().len();
        wait_until("another part is sent", || {
            app.stage().shown().len() > seen
                || gateway.connect().call("outbox.list", json!({}))["waiting"] == json!([])
        });
        sleep(Duration::from_millis(kill * 13 % 40));
        gateway.restart();
    }

    let mut socket = gateway.connect();
    let failed = drained(&mut socket);
    for chat in 1..=CHATS {
        let shown = app.stage().texts(Chat::Direct(chat));
        let listed = failed.iter().find(|it| it["text"].as_str().unwrap().starts_with(&format!("{chat}x")));
        let doubts = listed.map_or("", |it| it["reason"].as_str().unwrap().split_once(" of ").unwrap().0);
        let due = parts(chat)
            .zip(1..)
            .filter(|(part, number)| shown.contains(part) || !doubts.contains(&format!("{number}")));
        assert_eq!(shown, Vec::from_iter(due.map(|(part, _)| part)), "{listed:?}");
    }
}
