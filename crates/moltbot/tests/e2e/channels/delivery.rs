//! Replies that arrive once, or are listed with the reason.

use moltbot_store::Database;
use moltbot_testkit::apps::{ALICE, Call, FakeApp, FakeDiscord, Fault, OWNER, Shown};
use moltbot_testkit::{Gate, Gateway, Reply, assert_has, json, wait_until};

use super::{OPENING, Scene};

on_every_app!(
    a_kill_after_two_chunks_of_three_is_followed_by_the_third,
    a_send_whose_answer_is_lost_is_shown_once,
    a_send_that_a_kill_leaves_in_doubt_is_shown_once,
    a_chat_that_is_gone_ends_in_the_failed_list,
    a_reply_that_waited_fifteen_hours_ends_in_the_failed_list,
    a_reply_waits_for_an_account_that_is_still_connecting,
    a_flood_limit_holds_back_one_chat_and_loses_nothing,
);

/// Its model answers `go` with three messages' worth: one of `a`, one of `b` and one of `c`.
fn three_chunks<A: FakeApp>() -> Scene<A> {
    let text = ["a", "b", "c"].map(|letter| letter.repeat(A::TEXT_LIMIT * 2 / 3)).join("\n\n");
    Scene::replying(move |line| (line == "go").then(|| Reply::text(&text)))
}

fn initials(messages: &[Shown]) -> String {
    messages.iter().filter_map(|message| message.text.chars().next()).collect()
}

fn database<A>(scene: &Scene<A>) -> Database {
    Database::open(&scene.home.state().join("moltbot.db")).unwrap()
}

/// The reasons on the failed list.
fn failures(gateway: &Gateway) -> Vec<String> {
    let list = gateway.connect().call("outbox.list", json!({}));
    list["failed"].as_array().unwrap().iter().map(|entry| entry["reason"].as_str().unwrap().into()).collect()
}

/// Discord drops repeats, so there a second attempt settles the doubt.
#[track_caller]
fn expect_doubt_on_record<A: FakeApp>(gateway: &Gateway) {
    let failures = failures(gateway);
    assert_eq!(failures.len(), usize::from(A::NAME != FakeDiscord::NAME), "{failures:?}");
    failures.iter().for_each(|reason| assert_has(reason, "part 2 of 3 may not have arrived"));
}

fn a_kill_after_two_chunks_of_three_is_followed_by_the_third<A: FakeApp>() {
    let scene = three_chunks::<A>();
    let mut gateway = scene.start();

    scene.app.stage().fail_after(2, Call::Send, None, Fault::RateLimited { seconds: 3 });
    scene.app.say(OWNER.says("go"));
    // A kill before that would leave the third chunk in doubt.
    let (database, query) = (database(&scene), "SELECT 1 FROM outbox WHERE progress ->> 'notBefore' > 0");
    wait_until("the pause is stored", || {
        database.read(move |it| Ok(it.prepare(query)?.exists([])?)).wait().unwrap()
    });
    gateway.restart();

    assert_eq!(initials(&scene.settled()), "abc");
}

fn a_send_whose_answer_is_lost_is_shown_once<A: FakeApp>() {
    let scene = three_chunks::<A>();
    let gateway = scene.start();

    scene.app.stage().fail_after(1, Call::Send, None, Fault::AnswerLost);
    scene.app.say(OWNER.says("go"));

    assert_eq!(initials(&scene.settled()), "abc");
    expect_doubt_on_record::<A>(&gateway);
}

fn a_send_that_a_kill_leaves_in_doubt_is_shown_once<A: FakeApp>() {
    let scene = three_chunks::<A>();
    let mut gateway = scene.start();

    scene.app.stage().fail_after(1, Call::Send, None, Fault::NeverAnswered);
    scene.app.say(OWNER.says("go"));
    scene.app.stage().wait_for_text(OWNER.chat(), "bbb");
    gateway.restart();

    assert_eq!(initials(&scene.settled()), "abc");
    expect_doubt_on_record::<A>(&gateway);
}

fn a_chat_that_is_gone_ends_in_the_failed_list<A: FakeApp>() {
    let scene = Scene::<A>::new();
    let gateway = scene.start();

    scene.app.stage().fail(Call::Send, None, Fault::ChatNotFound);
    scene.app.say(OWNER.says("in vain"));

    assert_eq!(scene.settled_texts(), [""; 0]);
    let [reason]: [String; 1] = failures(&gateway).try_into().unwrap();
    assert_has(&reason.replace('_', " "), "not found");
    assert_has(&scene.home.run(&["channels", "status"]).stdout, "Heard in vain.");
}

fn a_reply_that_waited_fifteen_hours_ends_in_the_failed_list<A: FakeApp>() {
    let scene = Scene::<A>::new();
    let mut gateway = scene.start();

    for _ in 0..3 {
        scene.app.stage().fail(Call::Send, None, Fault::Unavailable);
    }
    scene.app.say(OWNER.says("yesterday"));
    wait_until("a send has failed", || scene.app.stage().attempts(Call::Send, OWNER.chat()) > 0);
    gateway.kill();
    scene.app.stage().cancel_faults();
    let night_passes = "UPDATE outbox SET queued_at = queued_at - 15 * 3600000";
    database(&scene).write(move |it| Ok(it.execute(night_passes, [])?)).wait().unwrap();
    gateway.restart();

    assert_eq!(scene.settled_texts(), [""; 0]);
    let [reason]: [String; 1] = failures(&gateway).try_into().unwrap();
    assert_has(&reason, "too old");
}

fn a_reply_waits_for_an_account_that_is_still_connecting<A: FakeApp>() {
    let gate = Gate::new();
    let held = Reply::stall(&gate).and_text("Worth the wait.");
    let scene = Scene::<A>::replying(move |line| (line == "go").then(|| held.clone()));
    let mut gateway = scene.start();

    scene.app.say(OWNER.says("go"));
    gate.wait_until_reached();
    gateway.kill();
    gate.release();
    for _ in 0..2 {
        scene.app.stage().fail(Call::Listen, None, Fault::Unavailable);
    }
    gateway.restart();

    assert_eq!(scene.settled_texts(), ["Worth the wait."]);
}

/// The stage counts any send or edit in that chat during the wait as a violation.
fn a_flood_limit_holds_back_one_chat_and_loses_nothing<A: FakeApp>() {
    let [first, second] = [Gate::new(), Gate::new()];
    let reply =
        Reply::text(OPENING).and_stall(&first).and_text(OPENING).and_stall(&second).and_text("The end.");
    let scene = Scene::<A>::replying(move |line| (line == "go").then(|| reply.clone())).streaming();
    let scene = scene.with_settings(json!({"dmPolicy": "open"}));
    let _gateway = scene.start();
    let stage = scene.app.stage();

    scene.app.say(OWNER.says("go"));
    stage.wait_for_text(OWNER.chat(), "This is");
    stage.fail(Call::Edit, OWNER.chat(), Fault::RateLimited { seconds: 3 });
    first.release();
    stage.wait_for_faults();
    second.release();
    assert_eq!(scene.settled_texts(), [format!("{OPENING}{OPENING}The end.")]);

    stage.fail(Call::Send, OWNER.chat(), Fault::RateLimited { seconds: 3600 });
    scene.app.say(OWNER.says("held back"));
    stage.wait_for_faults();
    scene.talk(ALICE.says("another chat"));
}
