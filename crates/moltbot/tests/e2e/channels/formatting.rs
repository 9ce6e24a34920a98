//! What a reader sees of what the model wrote.

use moltbot_testkit::apps::{Call, FakeApp, FakeTelegram, Fault, OWNER, Shown};
use moltbot_testkit::{Gate, Reply, json};

use super::{OPENING, Scene};

on_every_app!(
    five_thousand_emoji_arrive_whole,
    a_code_block_across_the_limit_stays_code,
    a_preview_that_outgrows_the_limit_loses_nothing,
    text_that_looks_like_markup_is_shown_as_written,
    internal_text_is_never_shown,
);

/// The messages that a reply of this text becomes. Each fake refuses one that is too long or ill formed.
fn shown_for<A: FakeApp>(reply: String) -> Vec<Shown> {
    let scene = Scene::<A>::replying(move |line| (line == "go").then(|| Reply::text(&reply)));
    let _gateway = scene.start();
    scene.app.say(OWNER.says("go"));
    scene.settled()
}

fn words(messages: &[Shown]) -> Vec<&str> {
    messages.iter().flat_map(|message| message.text.split_whitespace()).collect()
}

fn five_thousand_emoji_arrive_whole<A: FakeApp>() {
    let emoji = "😀".repeat(5000);
    assert_eq!(words(&shown_for::<A>(emoji.clone())).concat(), emoji);
}

fn a_code_block_across_the_limit_stays_code<A: FakeApp>() {
    let lines = Vec::from_iter((0..A::TEXT_LIMIT / 12).map(|number| format!("if(*a<{number}&&_b_)")));
    let shown = shown_for::<A>(format!("```\n{}\n```", lines.join("\n")));

    assert!(shown.len() > 1);
    assert_eq!(words(&shown), lines);
    for Shown { markup, .. } in &shown {
        let fences = [("```", "```"), ("<pre", "</pre>")];
        assert!(
            fences.iter().any(|(open, close)| markup.starts_with(open) && markup.ends_with(close)),
            "{markup}"
        );
    }
}

fn a_preview_that_outgrows_the_limit_loses_nothing<A: FakeApp>() {
    let (gate, rest) =
        (Gate::new(), String::from_iter((0..A::TEXT_LIMIT / 50).map(|it| format!("{it:060} "))));
    let reply = Reply::text(OPENING).and_stall(&gate).and_text(&rest);
    let scene = Scene::<A>::replying(move |line| (line == "go").then(|| reply.clone())).streaming();
    let _gateway = scene.start();

    scene.app.say(OWNER.says("go"));
    scene.app.stage().wait_for_text(OWNER.chat(), "This is");
    gate.release();

    assert_eq!(
        words(&scene.settled()),
        Vec::from_iter(OPENING.split_whitespace().chain(rest.split_whitespace()))
    );
}

fn text_that_looks_like_markup_is_shown_as_written<A: FakeApp>() {
    let shown = shown_for::<A>("a_b * <c> & d\n\n```\nnever closed".into());
    assert_eq!(words(&shown), ["a_b", "*", "<c>", "&", "d", "never", "closed"]);
}

/// Only Telegram refuses markup.
#[test]
fn refused_markup_is_sent_once_as_plain_text() {
    let scene = Scene::<FakeTelegram>::replying(|line| (line == "go").then(|| Reply::text("**bold** <c>")));
    let _gateway = scene.start();

    scene.app.stage().fail(Call::Send, None, Fault::MarkupRefused);
    scene.app.say(OWNER.says("go"));

    let [plain]: [Shown; 1] = scene.settled().try_into().unwrap();
    assert_eq!((plain.text.as_str(), plain.markup.as_str()), ("bold <c>", "bold <c>"));
}

fn internal_text_is_never_shown<A: FakeApp>() {
    let scene = Scene::<A>::replying(|line| match line {
        "silent" => Some(Reply::text("NO").and_text("_RE").and_text("PLY")),
        "heartbeat" => Some(Reply::text("HEARTBEAT_OK")),
        "thinking" => Some(Reply::text("<thi").and_text(format!("nk>{OPENING}</think>One."))),
        "markup" => Some(Reply::text("Two. <tool_call>{\"name\": \"read\"}</tool_call>")),
        "tool" => {
            Some(Reply::call("message", json!({"action": "send", "message": "<think>Hm.</think>Three."})))
        }
        _ => None,
    });
    let scene = scene.streaming();
    let _gateway = scene.start();

    for line in ["silent", "heartbeat", "thinking", "markup", "tool"] {
        scene.app.say(OWNER.says(line));
    }

    let texts = scene.settled_texts();
    assert_eq!(
        Vec::from_iter(texts.iter().filter(|text| !text.starts_with("Result:"))),
        ["One.", "Two.", "Three."]
    );
    for Shown { text, earlier, .. } in scene.app.stage().shown() {
        for text in earlier.iter().chain([&text]) {
            assert!(
                !["NO", "HEART", "<t", "This is", "Hm."].iter().any(|part| text.contains(part)),
                "{text}"
            );
        }
    }
}
