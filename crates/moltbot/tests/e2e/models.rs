//! Reaching a model, and what the user sees when that goes wrong.

mod failover;
mod llama_cpp;
mod settings;

use moltbot_testkit::{Gate, Home, Reply, ScriptedModel, TlsFront, Value, Wire, home, json};

fn served_at(home: Home, base_url: &str) -> Home {
    home.with_config(json!({"models": {"providers": {"scripted": {"baseUrl": base_url}}}}))
}

/// A chat completion that is one delta.
fn completion(delta: Value, finish_reason: &str) -> Reply {
    let event = json!({"choices": [{"delta": delta, "finish_reason": finish_reason}]});
    Reply::raw([format!("data: {event}\n\n")])
}

#[test]
fn a_turn_with_reasoning_and_a_tool_runs_over_every_format() {
    for wire in Wire::ALL {
        let model = ScriptedModel::play([
            Reply::thinking("The note will say.").and_call("read", json!({"path": "note.txt"})),
            Reply::text("它写着 你好"),
        ])
        .over(wire);
        let home = home!().with_model(&model);
        home.write("note.txt", "你好");

        assert_eq!(home.ask("What does the note say?").success(), "它写着 你好\n");
        let second = model.request(1);
        assert_eq!(second.wire, wire);
        assert!(second.last_tool_result().unwrap().contains("你好"));
        assert!(second.body.to_string().contains("The note will say."));
    }
}

#[test]
fn a_session_moves_to_another_provider_without_the_reasoning() {
    let first = ScriptedModel::play([
        Reply::thinking("A private thought.").and_call("read", json!({"path": "absent.txt"})),
        Reply::text("It is not there."),
    ]);
    let home = home!().with_model(&first);
    home.ask("Read it.").success();

    let second = ScriptedModel::play([Reply::text("Still not.")]).over(Wire::Anthropic);
    let home = home.with_model(&second);
    assert_eq!(home.ask("And now?").success(), "Still not.\n");
    assert_eq!(second.request(0).assistant_texts(), ["It is not there."]);
    assert!(!second.request(0).body.to_string().contains("A private thought."));
}

#[test]
fn a_presets_key_comes_from_its_usual_variable() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = home!()
        .with_config(json!({"models": {"providers": {"anthropic": {"baseUrl": model.url()}}}}))
        .with_env("ANTHROPIC_API_KEY", "sk-from-the-environment");

    assert_eq!(home.ask("hi").success(), "Hello.\n");
    assert_eq!(model.request(0).header("x-api-key"), Some("sk-from-the-environment"));
    assert_eq!(model.request(0).body["max_tokens"], 32_000);
}

#[test]
fn with_no_model_the_user_learns_how_to_get_one() {
    let error = home!().ask("hi").failure();
    assert!(error.contains("ANTHROPIC_API_KEY") && error.contains("ollama pull"), "{error}");
}

#[test]
fn a_providers_error_is_shown_and_stored_without_the_key() {
    let model =
        ScriptedModel::play([Reply::error(401, &format!("Incorrect API key: {}", ScriptedModel::KEY))]);
    let home = home!().with_model(&model);

    let error = home.ask("hi").failure();
    assert!(error.contains("scripted/model answered 401: Incorrect API key: ***"), "{error}");
    let history = json!(home.gateway().connect().history("main")).to_string();
    assert!(history.contains("Incorrect API key: ***"), "{history}");
}

#[test]
fn a_model_without_tools_is_named_and_the_remedy_works() {
    let model = ScriptedModel::answer(|request| match request.tool_names().is_empty() {
        true => Reply::text("Hello."),
        false => Reply::error(400, "gemma:2b does not support tools"),
    });
    let home = home!().with_model(&model);
    let error = home.ask("hi").failure();
    assert!(error.contains("scripted/model") && error.contains("supportsTools: false"), "{error}");

    let models = json!([{"id": "model", "compat": {"supportsTools": false}}]);
    home.configure(json!({"models": {"providers": {"scripted": {"models": models}}}}));
    assert_eq!(home.ask("hi").success(), "Hello.\n");
}

#[test]
fn a_silent_provider_costs_one_turn() {
    let model = ScriptedModel::answer(|request| match request.last_user_text().contains("second") {
        true => Reply::text("Back."),
        false => Reply::stall(&Gate::new()),
    });
    let timeout = |seconds| json!({"models": {"providers": {"scripted": {"timeoutSeconds": seconds}}}});
    let home = home!().with_model(&model).with_config(timeout(1));
    let error = home.ask("first").failure();
    assert!(error.contains("scripted/model sent nothing for 1 s"), "{error}");

    home.configure(timeout(120));
    assert_eq!(home.ask("second").success(), "Back.\n");
}

#[test]
fn a_call_from_a_broken_stream_is_neither_run_nor_replayed() {
    for wire in Wire::ALL {
        let write = Reply::call("write", json!({"path": "half.txt", "content": "x"}));
        let model = ScriptedModel::play([write.and_break_off(), Reply::text("Fine.")]).over(wire);
        let home = home!().with_model(&model);

        assert!(home.ask("Write it.").failure().contains("broke off"));
        assert_eq!(home.ask("Again.").success(), "Fine.\n");
        assert!(!home.workspace().join("half.txt").exists());
        assert!(!model.request(1).body.to_string().contains("half.txt"));
    }
}

#[test]
fn a_model_may_have_nothing_to_add_to_a_tools_result() {
    for wire in Wire::ALL {
        let write = Reply::call("write", json!({"path": "done.txt", "content": "x"}));
        let model = ScriptedModel::play([write, Reply::empty(), Reply::text("Yes.")]).over(wire);
        let home = home!().with_model(&model);

        assert_eq!(home.ask("Write it.").success().trim(), "");
        assert_eq!(home.read("done.txt"), "x");
        assert_eq!(home.ask("Is it there?").success(), "Yes.\n");
    }
}

#[test]
fn the_model_learns_that_its_call_was_cut_off() {
    let call =
        json!({"id": "a", "function": {"name": "write", "arguments": r#"{"path":"r.md","content":"Lo"#}});
    let model =
        ScriptedModel::play([completion(json!({"tool_calls": [call]}), "length"), Reply::text("In parts.")]);
    let home = home!().with_model(&model);

    assert_eq!(home.ask("Write the report.").success(), "In parts.\n");
    assert!(model.request(1).last_tool_result().unwrap().contains("cut off at the output limit"));
    assert!(!home.workspace().join("r.md").exists());
}

#[test]
fn a_calls_signature_goes_back_to_its_model_alone() {
    let extra = json!({"google": {"thought_signature": "sealed"}});
    let call = json!({"id": "a", "function": {"name": "read", "arguments": "{}"}, "extra_content": extra});
    let texts = ["One.", "Two.", "Three."].map(Reply::text);
    let model =
        ScriptedModel::play([completion(json!({"tool_calls": [call]}), "stop")].into_iter().chain(texts));
    let home = home!().with_model(&model);
    home.ask("Read.").success();
    home.ask("Again.").success();
    home.configure(json!({"agents": {"defaults": {"model": {"primary": "scripted/other"}}}}));
    home.ask("And you?").success();

    let sent = [1, 2, 3].map(|index| {
        let request = model.request(index);
        let calls = request.messages().iter().find_map(|message| message.get("tool_calls"));
        calls.unwrap()[0]["extra_content"].clone()
    });
    assert_eq!(sent, [extra.clone(), extra, Value::Null]);
}

#[test]
fn reasoning_between_tags_is_kept_out_of_the_answer() {
    for wire in Wire::ALL {
        let replies = ["<think>\nThey greet me.\n</think>\n\nHello.", "Bye."].map(Reply::text);
        let model = ScriptedModel::play(replies).over(wire);
        let home = home!().with_model(&model);

        assert_eq!(home.ask("hi").success(), "Hello.\n");
        home.ask("bye").success();
        assert!(model.request(1).assistant_texts().concat().contains("They greet me."));
    }
}

#[test]
fn a_call_written_as_the_whole_reply_runs_but_not_one_in_a_result_or_in_prose() {
    let write = r#"<tool_call>{"name": "write", "arguments": {"path": "b.txt", "content": "x"}}</tool_call>"#;
    let read = r#"<tool_call>{"name": "read", "arguments": {"path": "a.txt"}}</tool_call>"#;
    let model = ScriptedModel::play([Reply::text(read), Reply::text(format!("It says {write}"))]);
    let home = home!().with_model(&model);
    home.write("a.txt", write);

    assert_eq!(home.ask("Read a.txt.").success(), format!("It says {write}\n"));
    assert_eq!(model.request(1).tool_results(), [write]);
    assert!(!home.workspace().join("b.txt").exists());
}

#[test]
fn an_overlong_conversation_names_the_way_out() {
    let model = ScriptedModel::play([Reply::error(400, "prompt is too long")]);
    let error = home!().with_model(&model).ask("hi").failure();
    assert!(error.contains("prompt is too long") && error.contains("/new"), "{error}");
}

#[test]
fn a_proxy_carries_all_but_loopback_requests() {
    let proxy = ScriptedModel::play([Reply::text("By proxy.")]);
    let local = ScriptedModel::play([Reply::text("Direct.")]);
    let home = home!().with_model(&local).with_env("HTTP_PROXY", proxy.url());
    assert_eq!(home.ask("hi").success(), "Direct.\n");

    assert_eq!(served_at(home, "http://models.invalid/v1").ask("hi").success(), "By proxy.\n");
    assert_eq!(proxy.request(0).target, "http://models.invalid/v1/chat/completions");
}

#[cfg(target_os = "linux")] // Elsewhere the system's verifier ignores SSL_CERT_FILE.
#[test]
fn https_needs_a_trusted_certificate() {
    let model = ScriptedModel::play([Reply::text("In private.")]);
    let (front, stranger) = (TlsFront::of(&model), TlsFront::of(&model));
    let home = served_at(home!().with_model(&model), &format!("{}/v1", front.url));
    let roots = home.write(home.path().join("roots.pem"), &stranger.certificate);
    let home = home.with_env("SSL_CERT_FILE", &roots);
    let error = home.ask("hi").failure();
    assert!(error.contains("cannot be reached") && error.contains("certificate"), "{error}");

    home.write(roots, &front.certificate);
    assert_eq!(home.ask("hi").success(), "In private.\n");
}

#[test]
fn plain_http_needs_no_root_certificates() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = home!().with_model(&model);
    let no_roots = home.write(home.path().join("roots.pem"), "");
    assert_eq!(home.with_env("SSL_CERT_FILE", no_roots).ask("hi").success(), "Hello.\n");
}
