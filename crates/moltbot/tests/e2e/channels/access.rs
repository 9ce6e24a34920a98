//! Who is heard, and as whom.

use moltbot_testkit::apps::{ALICE, BOB, Chat, FakeApp, OWNER, User};
use moltbot_testkit::{assert_has, json};

use super::Scene;

on_every_app!(
    a_stranger_reaches_no_model_until_paired_and_is_then_a_guest,
    a_group_is_answered_only_when_it_addresses_the_bot,
    each_account_has_its_own_people_and_its_own_replies,
);

fn a_stranger_reaches_no_model_until_paired_and_is_then_a_guest<A: FakeApp>() {
    let scene = Scene::<A>::new();
    scene.home.write("MEMORY.md", "The safe opens with 4711.");
    let _gateway = scene.start();
    let namesake = User { name: OWNER.name, ..ALICE };

    scene.app.say(namesake.says("let me in"));
    let offer = scene.app.stage().wait_for_text(namesake.chat(), "pairing approve").text;
    assert_has(&offer, &scene.app.user_id(namesake));
    scene.talk(OWNER.says("my word is marzipan"));
    scene.home.run(&["pairing", "approve", A::NAME, offer.split_whitespace().last().unwrap()]).success();
    scene.talk(namesake.says("thank you"));

    assert!(!scene.model_was_told("let me in"));
    assert_has(&scene.context_of("my word is marzipan"), "4711");
    let guests = scene.context_of("thank you");
    assert!(!guests.contains("4711") && !guests.contains("marzipan"), "{guests}");
}

fn a_group_is_answered_only_when_it_addresses_the_bot<A: FakeApp>() {
    let scene = Scene::<A>::new().with_settings(json!({"groupPolicy": "open"}));
    let _gateway = scene.start();
    let (group, other_bot) = (Chat::Group(1), User { is_bot: true, ..BOB });

    scene.talk(OWNER.says("my word is marzipan"));
    scene.app.say(ALICE.says("idle talk").in_chat(group));
    scene.app.say(other_bot.says("beep").in_chat(group).mentioning_bot());
    let answer = scene.talk(ALICE.says("a question").in_chat(group).mentioning_bot());
    scene.talk(ALICE.says("and another").in_chat(group).replying_to(&answer.id));

    assert_eq!(scene.app.stage().texts(group), ["Heard a question.", "Heard and another."]);
    assert!(!scene.model_was_told("beep"));
    let context = scene.context_of("a question");
    assert!(
        context.contains(ALICE.name) && context.contains("idle talk") && !context.contains("marzipan"),
        "{context}"
    );
}

fn each_account_has_its_own_people_and_its_own_replies<A: FakeApp>() {
    let (scene, work) = (Scene::<A>::new(), A::start());
    let mut account = work.account();
    account["allowFrom"] = json!([work.user_id(ALICE)]);
    let scene = scene.with_settings(json!({"accounts": {"work": account}}));
    let _gateway = scene.start();

    work.say(ALICE.says("at work"));
    work.stage().wait_for_text(ALICE.chat(), "Heard at work.");
    scene.app.say(ALICE.says("at home"));
    scene.app.stage().wait_for_text(ALICE.chat(), "pairing approve");

    assert_eq!((scene.app.stage().shown().len(), work.stage().shown().len()), (1, 1));
    assert!(!scene.model_was_told("at home"));
}
