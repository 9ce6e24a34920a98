//! Questions for the owner, and taking a change back.

use moltbot_testkit::apps::{ALICE, FakeApp, OWNER};
use moltbot_testkit::{Reply, assert_has, json};

use super::Scene;

on_every_app!(only_the_owners_press_answers_a_question, undo_takes_back_what_a_reply_changed);

fn only_the_owners_press_answers_a_question<A: FakeApp>() {
    let read = Reply::call("read", json!({"path": "~/taxes/total.txt"}));
    let scene = Scene::<A>::replying(move |line| (line == "my taxes").then(|| read.clone()));
    let scene = scene.with_settings(json!({"dmPolicy": "open"}));
    scene.home.write(scene.home.path().join("taxes/total.txt"), "forty-two");
    let _gateway = scene.start();
    let stage = scene.app.stage();

    scene.app.say(OWNER.says("my taxes"));
    let first = stage.wait_for(OWNER.chat(), |message| !message.buttons.is_empty());
    assert_has(&first.text, "~/taxes");
    // A guest who has learnt the command gets no further than one who can reach the button.
    scene.app.say(ALICE.says(&first.button("Allow once").data));
    scene.app.press(ALICE, &first, "Allow once");
    scene.talk(ALICE.says("did it work"));
    scene.app.press(OWNER, &first, "Deny");
    stage.wait_for_text(OWNER.chat(), "the owner said no");
    assert!(!scene.model_was_told("forty-two"));
    assert_eq!(
        stage.wait_for(OWNER.chat(), |it| it.id == first.id && it.text.ends_with("Denied.")).buttons,
        []
    );

    scene.app.say(OWNER.says("my taxes"));
    let second =
        stage.wait_for(OWNER.chat(), |message| message.id != first.id && !message.buttons.is_empty());
    scene.app.press(OWNER, &second, "Allow once");
    stage.wait_for_text(OWNER.chat(), "Result: forty-two");
}

fn undo_takes_back_what_a_reply_changed<A: FakeApp>() {
    let write = Reply::call("write", json!({"path": "list.txt", "content": "tea"}));
    let scene = Scene::<A>::replying(move |line| (line == "rewrite it").then(|| write.clone()));
    scene.home.write("list.txt", "coffee");
    let _gateway = scene.start();

    scene.app.say(OWNER.says("rewrite it"));
    assert_has(&scene.app.stage().wait_for_text(OWNER.chat(), "Result:").text, "/undo");
    assert_eq!(scene.home.read("list.txt"), "tea");
    scene.app.say(OWNER.says("/undo"));
    scene.app.stage().wait_for_text(OWNER.chat(), "Undid changeset");
    assert_eq!(scene.home.read("list.txt"), "coffee");
}
