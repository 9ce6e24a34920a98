//! Connections that break, and messages that must come in once all the same.

use moltbot_testkit::apps::{Call, FakeApp, FakeSlack, FakeTelegram, Fault, OWNER};
use moltbot_testkit::{Gate, Reply, json, wait_until};

use super::Scene;

on_every_app!(
    nothing_is_missed_while_the_connection_is_down,
    queued_messages_survive_a_kill_and_a_redelivery,
    a_stuck_account_stalls_no_other,
);

fn nothing_is_missed_while_the_connection_is_down<A: FakeApp>() {
    let scene = Scene::<A>::new();
    let _gateway = scene.start();
    scene.talk(OWNER.says("before"));

    scene.app.stage().fail(Call::Listen, None, Fault::Unavailable);
    scene.app.drop_connections();
    scene.talk(OWNER.says("meanwhile"));

    assert_eq!(scene.settled_texts(), ["Heard before.", "Heard meanwhile."]);
    scene.app.stage().wait_for_faults();
}

fn queued_messages_survive_a_kill_and_a_redelivery<A: FakeApp>() {
    let gate = Gate::new();
    let held = Reply::stall(&gate).and_text("Heard one.");
    let scene = Scene::<A>::replying(move |line| (line == "one").then(|| held.clone()));
    let mut gateway = scene.start();

    let ids = ["one", "two", "three"].map(|text| scene.app.say(OWNER.says(text)));
    gate.wait_until_reached();
    gateway.kill();
    gate.release();
    scene.app.redeliver(&ids[1]);
    scene.app.say(OWNER.says("four"));
    gateway.restart();

    assert_eq!(scene.settled_texts(), ["Heard one.", "Heard two.", "Heard three.", "Heard four."]);
}

fn a_stuck_account_stalls_no_other<A: FakeApp>() {
    // The other app is not the one under test.
    if A::NAME == FakeSlack::NAME {
        stall_beside::<A, FakeTelegram>()
    } else {
        stall_beside::<A, FakeSlack>()
    }
}

fn stall_beside<Stuck: FakeApp, Sound: FakeApp>() {
    let (scene, stuck) = (Scene::<Sound>::new(), Stuck::start());
    let mut account = stuck.account();
    account["allowFrom"] = json!([stuck.user_id(OWNER)]);
    scene.home.configure(json!({"channels": {Stuck::NAME: account}}));
    let _gateway = scene.start();

    stuck.stage().fail(Call::Send, None, Fault::NeverAnswered);
    stuck.say(OWNER.says("hello"));
    stuck.stage().wait_for_faults();
    for _ in 0..1000 {
        stuck.stage().fail(Call::Listen, None, Fault::Unavailable);
    }
    stuck.drop_connections();

    scene.talk(OWNER.says("still there"));
}

/// Discord and Slack let several programs listen with one token, so only Telegram has conflicts.
#[test]
fn a_poll_conflict_is_shown_and_waited_out() {
    let scene = Scene::<FakeTelegram>::new().with_settings(json!({"pollTimeoutSeconds": 50}));
    let _gateway = scene.start();

    scene.app.stage().fail(Call::Listen, None, Fault::Conflict);
    scene.app.drop_connections();
    wait_until("the status shows the conflict", || {
        scene.home.run(&["channels", "status"]).stdout.contains("another program is using this account")
    });

    // Any other failure is followed by a new poll within a second.
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(scene.app.stage().connections(), 1);
}
