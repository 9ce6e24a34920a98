//! Which conversation a message joins, and where its reply goes.

use moltbot_testkit::apps::{ALICE, Call, Chat, FakeApp, OWNER, Shown};
use moltbot_testkit::{Gate, Reply, assert_has, json, wait_until};

use super::{OPENING, Scene};

on_every_app!(
    the_owner_goes_on_in_the_terminal_and_comes_back,
    a_reply_goes_where_its_message_came_from,
    a_thread_is_a_conversation_of_its_own,
    a_preview_grows_into_the_reply,
);

fn the_owner_goes_on_in_the_terminal_and_comes_back<A: FakeApp>() {
    let scene = Scene::<A>::new();
    let _gateway = scene.start();

    scene.talk(OWNER.says("on the phone"));
    assert_has(&scene.home.ask("at the desk").success(), "Heard at the desk.");
    scene.talk(OWNER.says("back again"));

    assert_has(&scene.context_of("at the desk"), "Heard on the phone.");
    assert_has(&scene.context_of("back again"), "Heard at the desk.");
    assert_eq!(scene.app.stage().texts(OWNER.chat()), ["Heard on the phone.", "Heard back again."]);
}

fn a_reply_goes_where_its_message_came_from<A: FakeApp>() {
    let gate = Gate::new();
    let slow = Reply::stall(&gate).and_text("For the owner alone.");
    let scene = Scene::<A>::replying(move |line| (line == "slow").then(|| slow.clone()));
    let scene = scene.with_settings(json!({"dmPolicy": "open"}));
    let _gateway = scene.start();

    scene.app.say(OWNER.says("slow"));
    gate.wait_until_reached();
    // Slack shows no typing for bots.
    if A::NAME != "slack" {
        wait_until("the bot is typing", || scene.app.stage().attempts(Call::Typing, OWNER.chat()) > 0);
    }
    scene.talk(ALICE.says("quick"));
    gate.release();

    scene.app.stage().wait_for_text(OWNER.chat(), "For the owner alone.");
    assert_eq!(scene.app.stage().texts(ALICE.chat()), ["Heard quick."]);
}

fn a_thread_is_a_conversation_of_its_own<A: FakeApp>() {
    let scene = Scene::<A>::new();
    let [first, second] = [1, 2].map(|thread| Chat::Thread { group: 1, thread });
    let groups = json!({scene.app.chat_id(first): {"requireMention": false}});
    let scene = scene.with_settings(json!({"groups": groups}));
    let _gateway = scene.start();

    scene.app.say(ALICE.says("unlisted").in_chat(Chat::Thread { group: 2, thread: 1 }).mentioning_bot());
    scene.talk(ALICE.says("about quinces").in_chat(first));
    scene.talk(ALICE.says("about medlars").in_chat(second));
    scene.talk(ALICE.says("more").in_chat(first));

    let context = scene.context_of("more");
    assert!(context.contains("quinces") && !context.contains("medlars"), "{context}");
    assert_eq!(Vec::from_iter(scene.app.stage().shown().iter().map(|it| it.chat)), [first, second, first]);
}

fn a_preview_grows_into_the_reply<A: FakeApp>() {
    let gate = Gate::new();
    let reply = Reply::text(OPENING).and_stall(&gate).and_text("And **this** is the end.");
    let scene = Scene::<A>::replying(move |line| (line == "go").then(|| reply.clone())).streaming();
    let _gateway = scene.start();

    scene.app.say(OWNER.says("go"));
    let preview = scene.app.stage().wait_for_text(OWNER.chat(), "This is");
    gate.release();

    let [reply]: [Shown; 1] = scene.settled().try_into().unwrap();
    assert_eq!((reply.id, reply.text), (preview.id, format!("{}And this is the end.", OPENING)));
}
