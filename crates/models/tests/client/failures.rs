//! Every failure is classified, and told in words that a user can act on.

use std::time::Duration;

use moltbot_models::{Client, ErrorKind, Message, Request, Secret};
use moltbot_testkit::{Gate, Reply, ScriptedModel, Wire, json};

use crate::{ask, delta, events, finish, model_of, receive};

#[test]
fn refusals_are_classified_and_quoted() {
    for (status, words, kind) in [
        (401, "invalid x-api-key", ErrorKind::Auth),
        (402, "Insufficient Balance", ErrorKind::Billing),
        (400, "Your credit balance is too low", ErrorKind::Billing),
        (429, "Slow down", ErrorKind::RateLimit { retry_after: None }),
        (400, "prompt is too long: 201000 tokens > 200000 maximum", ErrorKind::ContextOverflow),
        (400, "library/gemma:2b does not support tools", ErrorKind::NoToolSupport),
        (500, "tools param requires --jinja flag", ErrorKind::NoToolSupport),
        (400, "messages.1: unexpected tool_use_id", ErrorKind::Rejected),
        (529, "Overloaded", ErrorKind::Unavailable),
    ] {
        for wire in Wire::ALL {
            let error = receive(wire, Reply::error(status, words)).unwrap_err();
            assert_eq!(error.kind, kind, "{words}");
            assert_eq!(
                error.message.lines().next().unwrap(),
                format!("scripted/model answered {status}: {words}")
            );
        }
    }
}

#[test]
fn the_providers_words_are_found_in_any_body() {
    for (body, words) in [
        (r#"{"error":"model not found"}"#, "model not found"),
        (r#"{"detail":"Not allowed"}"#, "Not allowed"),
        (r#"{"error":{"message":"Provider error","metadata":{"raw":"no GPU"}}}"#, "Provider error: no GPU"),
        ("upstream\u{1b}[2J down\n", "upstream [2J down"),
        ("", "Bad Gateway"),
    ] {
        let error = receive(Wire::OpenAi, Reply::raw([body]).with_status(502)).unwrap_err();
        assert_eq!(error.message, format!("scripted/model answered 502: {words}"));
    }
}

#[test]
fn a_long_error_is_masked_and_then_cut_between_characters() {
    let words = format!("{}{}{}", "错".repeat(990), ScriptedModel::KEY, "误".repeat(100));
    let error = receive(Wire::OpenAi, Reply::error(400, &words)).unwrap_err();
    assert_eq!(
        error.message,
        format!("scripted/model answered 400: {}***{}…", "错".repeat(990), "误".repeat(7))
    );
}

#[test]
fn a_rate_limit_tells_the_wait() {
    let error =
        receive(Wire::OpenAi, Reply::error(429, "Busy").with_header("retry-after", "1200")).unwrap_err();
    assert_eq!(error.kind, ErrorKind::RateLimit { retry_after: Some(Duration::from_secs(1200)) });
    assert_eq!(error.message, "scripted/model answered 429: Busy\nTry again in 20 minutes.");
}

#[test]
fn an_error_may_follow_status_200() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    for wire in Wire::BOTH {
        let error = receive(wire, events([delta(json!({"content": "So"})), overloaded.clone()])).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unavailable);
        assert_eq!(error.message, "scripted/model reported an error: Overloaded");
    }
    let as_json = Reply::error(200, "No such model").with_header("content-type", "application/json");
    assert_eq!(
        receive(Wire::OpenAi, as_json).unwrap_err().message,
        "scripted/model reported an error: No such model"
    );
    let filtered = events([delta(json!({"content": "So"})), finish("content_filter")]);
    assert_eq!(receive(Wire::OpenAi, filtered).unwrap_err().kind, ErrorKind::Rejected);
}

#[test]
fn a_web_page_points_at_the_base_url() {
    let page = Reply::raw(["<h1>Welcome</h1>"]).with_header("content-type", "text/html");
    let message = receive(Wire::OpenAi, page).unwrap_err().message;
    assert!(message.contains("<h1>Welcome</h1>") && message.contains("baseUrl"), "{message}");
}

#[test]
fn a_redirect_does_not_take_the_key_along() {
    let elsewhere = ScriptedModel::play([]);
    let moved = Reply::raw([""]).with_status(307).with_header("location", &elsewhere.url());
    assert!(
        receive(Wire::Anthropic, moved)
            .unwrap_err()
            .message
            .contains(&format!("moved to {}", elsewhere.url()))
    );
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn an_empty_reply_is_an_error() {
    for wire in Wire::ALL {
        for reply in [Reply::empty(), Reply::text("\n"), Reply::thinking("Hm.")] {
            let message = receive(wire, reply).unwrap_err().message;
            assert!(
                message.starts_with("scripted/model replied with nothing.")
                    && message.contains("supportsTools")
            );
        }
    }
}

#[test]
fn a_key_that_cannot_be_a_header_is_named_but_not_shown() {
    let server = ScriptedModel::play([]);
    let mut model = model_of(&server);
    model.key = Some(Secret::new("first\nsecond"));
    let message = ask(&model, &[Message::user("hi")]).unwrap_err().message;
    assert!(message.contains("authorization") && !message.contains("first"), "{message}");
}

#[test]
fn silence_ends_the_request() {
    for wire in Wire::BOTH {
        let server = ScriptedModel::play([Reply::text("So").and_stall(&Gate::new())]).over(wire);
        let mut model = model_of(&server);
        model.idle_timeout = Duration::from_millis(100);
        assert_eq!(ask(&model, &[Message::user("hi")]).unwrap_err().kind, ErrorKind::Idle);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn dropping_the_request_hangs_up() {
    let gate = Gate::new();
    let server = ScriptedModel::play([Reply::stall(&gate)]);
    let (model, client) = (model_of(&server), Client::new());
    let shared = client.clone();
    let task = tokio::spawn(async move {
        shared
            .stream(&model, Request { messages: &[Message::user("hi")], ..Request::default() }, |_| {})
            .await
    });
    gate.wait_until_reached();
    task.abort();
    gate.wait_until_abandoned();
}
