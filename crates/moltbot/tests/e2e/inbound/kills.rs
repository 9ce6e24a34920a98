//! Kills while messages arrive. The seed fixes the traffic and the delays; the scheduler does the rest.

use std::thread::sleep;
use std::time::Duration;

use moltbot_testkit::apps::{ALICE, BOB, FakeApp, FakeTelegram, OWNER, User};
use moltbot_testkit::{Gate, Reply, ScriptedModel, Socket, home, json, message_text, wait_until};

use super::{echo, last_word, telegram};

const KILLS: usize = 30;
/// Messages are waited for after this many kills, or they would rightly be given up.
const KILLS_PER_MESSAGE: usize = 3;

/// The last words of a session's messages, once the last of `sent` has its answer.
#[track_caller]
fn settled(socket: &mut Socket, session: &str, sent: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    wait_until("the last message is answered", || {
        let history = socket.history(session);
        words = history.iter().map(|message| last_word(&message_text(message)).to_owned()).collect();
        words.last() == sent.last() && history.last().is_none_or(|last| last["role"] == "assistant")
    });
    words
}

/// Each message, and then its echo.
fn twice_each(sent: &[String]) -> Vec<String> {
    sent.iter().flat_map(|word| [word.clone(), word.clone()]).collect()
}

#[test]
fn messages_queued_at_a_kill_are_handled_once_and_in_order_though_one_is_delivered_again() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = ScriptedModel::answer(move |request| {
        Reply::stall(&held).and_text(last_word(&request.last_user_text()))
    });
    let app = FakeTelegram::start();
    let home = home!().with_model(&model).with_app(&app);
    let mut gateway = home.gateway();
    let mut sent = ["one", "two", "three"].map(String::from).to_vec();
    let ids: Vec<_> = sent.iter().map(|text| app.say(OWNER.says(text))).collect();
    gate.wait_until_reached();
    let mut socket = gateway.connect();
    wait_until("all are queued", || socket.chat("main", "/status").contains("messages waiting: 2"));

    gateway.kill();
    gate.release();
    app.redeliver(&ids[1]);
    sent.push("four".into());
    app.say(OWNER.says("four"));
    gateway.restart();
    assert_eq!(settled(&mut gateway.connect(), "main", &sent), twice_each(&sent));
}

#[test]
fn kills_during_traffic_lose_nothing_and_repeat_nothing() {
    let mut state: u64 = 0x6d6f_6c74;
    let mut below = move |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % bound
    };
    let (model, app) = (echo(), FakeTelegram::start());
    let home = home!().with_model(&model).with_app(&app).with_config(telegram(json!({"dmPolicy": "open"})));
    let guest = |user: User| (user, format!("telegram:direct:{}", app.user_id(user)), Vec::new());
    let mut chats = [(OWNER, "main".to_owned(), Vec::new()), guest(ALICE), guest(BOB)];
    let mut gateway = home.gateway();
    for kill in 1..=KILLS {
        let mut socket = gateway.connect();
        wait_until("it listens", || {
            socket.call("channels.status", json!({}))["channels"]["telegram"]["connected"] == true
        });
        for number in 0..4 {
            let (user, _, sent) = &mut chats[below(3) as usize];
            let text = format!("m{kill}x{number}");
            app.say(user.says(&text));
            sent.push(text);
            sleep(Duration::from_millis(below(12)));
        }
        gateway.kill();
        gateway.restart();
        if kill % KILLS_PER_MESSAGE == 0 {
            let mut socket = gateway.connect();
            for (_, session, sent) in &chats {
                assert_eq!(settled(&mut socket, session, sent), twice_each(sent), "after kill {kill}");
            }
        }
    }
}
