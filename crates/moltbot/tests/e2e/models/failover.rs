//! Retries, spare keys and fallback models.

use moltbot_testkit::{Home, Reply, ScriptedModel, Wire, home, json};

fn with_fallback(primary: &ScriptedModel, fallback: &ScriptedModel) -> Home {
    home!().with_model(primary).with_config(json!({
        "models": {"providers": {"spare": fallback.provider()}},
        "agents": {"defaults": {"model": {"fallbacks": ["nowhere/model", "spare/model"]}}},
    }))
}

fn long_limit() -> Reply {
    Reply::error(429, "Slow down").with_header("retry-after", "1200")
}

#[test]
fn keys_are_tried_in_turn_and_those_that_failed_rest() {
    let model = ScriptedModel::play([
        Reply::error(401, "No"),
        long_limit(),
        Reply::text("One."),
        Reply::text("Two."),
    ]);
    let home = home!()
        .with_config(json!({"models": {"providers": {"anthropic": {"baseUrl": model.url()}}}}))
        .with_env("ANTHROPIC_API_KEYS", "first-of-three, second-of-three")
        .with_env("ANTHROPIC_API_KEY_2", "third-of-three");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_eq!([socket.chat("main", "hi"), socket.chat("main", "again")], ["One.", "Two."]);

    let keys =
        [0, 1, 2, 3].map(|index| model.request(index).header("x-api-key").unwrap().replace("-of-three", ""));
    assert_eq!(keys, ["first", "second", "third", "third"]);
}

#[test]
fn a_fallback_takes_over_in_the_middle_of_a_turn() {
    let primary = ScriptedModel::play([
        Reply::thinking("A private thought.").and_call("read", json!({"path": "absent.txt"})),
        long_limit(),
    ]);
    let replies = [Reply::call("read", json!({"path": "other.txt"})), Reply::text("Neither is there.")];
    let fallback = ScriptedModel::play(replies).over(Wire::Gemini);

    assert_eq!(with_fallback(&primary, &fallback).ask("Read it.").success(), "Neither is there.\n");
    assert!(!fallback.request(0).body.to_string().contains("A private thought."));
}

#[test]
fn an_outage_is_retried_twice_and_every_cause_is_shown() {
    let primary = ScriptedModel::answer(|_| Reply::error(503, "Overloaded"));
    let fallback = ScriptedModel::play([long_limit()]);

    let error = with_fallback(&primary, &fallback).ask("hi").failure();
    assert!(
        error.contains("scripted/model answered 503") && error.contains("Try again in 20 minutes."),
        "{error}"
    );
    assert_eq!(primary.requests().len(), 3);
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let model =
        ScriptedModel::play([Reply::error(429, "Busy").with_header("retry-after", "0"), Reply::text("Now.")]);
    assert_eq!(home!().with_model(&model).ask("hi").success(), "Now.\n");
}

#[test]
fn nothing_else_is_tried_for_a_bad_request_or_after_text() {
    let primary = ScriptedModel::play([
        Reply::error(400, "messages.1: unexpected tool_use_id"),
        Reply::text("It began ").and_break_off(),
        Reply::text("Well."),
    ]);
    let fallback = ScriptedModel::play([]);
    let home = with_fallback(&primary, &fallback);

    assert!(home.ask("one").failure().contains("unexpected tool_use_id"));
    assert!(home.ask("two").failure().contains("broke off"));
    assert_eq!(home.ask("three").success(), "Well.\n");
}

#[test]
fn reasoning_that_is_no_longer_accepted_does_not_end_the_session() {
    let model = ScriptedModel::play([
        Reply::thinking("An old thought.").and_text("One."),
        Reply::error(400, "Invalid `signature` in `thinking` block"),
        Reply::text("Two."),
    ]);
    let model = model.over(Wire::Anthropic);
    let home = home!().with_model(&model);
    home.ask("hi").success();

    assert_eq!(home.ask("again").success(), "Two.\n");
    assert!(!model.request(2).body.to_string().contains("An old thought."));
}
