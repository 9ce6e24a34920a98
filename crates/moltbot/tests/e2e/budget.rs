//! The daily ceiling, and the record of usage.

use moltbot_testkit::{Gate, Home, Reply, ScriptedModel, Value, home, json, wait_until};

use crate::chat::echo;

const REFUSED: &str = "The daily budget does not cover this call";

/// Input is free and a token of output costs $0.001, so each scripted reply, with its 5 tokens, costs $0.005.
fn home_with(model: &ScriptedModel, max_tokens: u32, budget: Value) -> Home {
    let mut provider = model.provider();
    provider["models"][0]["maxTokens"] = json!(max_tokens);
    provider["models"][0]["cost"] = json!({"output": 1000});
    home!()
        .with_model(model)
        .with_config(json!({"budget": budget, "models": {"providers": {"scripted": provider}}}))
}

fn usage(home: &Home) -> Value {
    serde_json::from_str(&home.run(&["usage", "--json"]).success()).unwrap()
}

#[test]
fn twenty_sessions_racing_on_a_nearly_spent_budget_stay_under_it() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home_with(&model, 5, json!({"dailyUsd": 0.052}));
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    for _ in 0..7 {
        socket.chat("main", "spend");
    }
    let runs: Vec<_> = (0..20).map(|racer| socket.start_chat(&format!("racer-{racer}"), "hold")).collect();
    wait_until("what fits is in flight", || model.requests().len() >= 10);
    gate.release();
    let ends: Vec<_> = runs.iter().map(|run| socket.chat_end(run)).collect();
    let refused =
        ends.iter().filter(|end| end["errorMessage"].as_str().is_some_and(|it| it.contains(REFUSED)));
    assert_eq!((refused.count(), model.requests().len()), (17, 10));

    gateway.restart();
    let refusal = home.ask("more").failure();
    for part in ["$0.0500 of $0.0520", "midnight", "raise budget.dailyUsd"] {
        assert!(refusal.contains(part), "{refusal}");
    }
    assert_eq!(usage(&home)["today"]["costUsd"], 0.05);
}

#[test]
fn processes_share_the_budget_and_wait_for_each_others_calls() {
    let gate = Gate::new();
    let model = echo(&gate);
    // There is room to reserve for one call at a time, and to pay for three.
    let home = home_with(&model, 20, json!({"dailyUsd": 0.03}));
    let start = |key| home.spawn(&["agent", "--local", "--session-key", key, "-m", "hold"]);
    let mut racers = ["a", "b", "c", "d", "e"].map(start);
    gate.wait_until_reached();
    gate.release();
    let answered = racers.iter_mut().map(|racer| racer.finish()).filter(|output| output.code == Some(0));
    assert_eq!((answered.count(), model.requests().len()), (3, 3));
}

#[test]
fn a_call_that_a_crash_cut_off_counts_in_full() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home_with(&model, 20, json!({"dailyUsd": 0.03}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "first");
    let mut doomed = home.spawn(&["agent", "--local", "--session-key", "other", "-m", "hold"]);
    gate.wait_until_reached();
    let waiting = socket.start_chat("main", "second");
    doomed.kill();
    assert!(socket.chat_end(&waiting)["errorMessage"].as_str().unwrap().contains("$0.0250 of $0.0300"));
    assert_eq!(usage(&home)["days"][0]["estimatedCalls"], 1);
}

#[test]
fn the_output_limit_is_lowered_to_what_is_left() {
    let model = echo(&Gate::new());
    let home = home_with(&model, 8192, json!({"dailyUsd": 1}));
    home.ask("one").success();
    home.ask("two").success();
    assert_eq!([0, 1].map(|index| model.request(index).body["max_tokens"].clone()), [1000, 995]);
}

#[test]
fn a_refused_call_costs_nothing_and_a_stopped_one_is_estimated() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::error(400, "no"), Reply::text("Holding").and_stall(&gate)]);
    let home = home_with(&model, 8192, json!({}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "one");
    assert_eq!(socket.chat_end(&run)["state"], "error");
    let today = &usage(&home)["today"];
    assert_eq!([&today["tokens"], &today["reservedTokens"]], [0, 0]);
    assert_eq!(today["dailyUsd"], 20.0);

    let run = socket.start_chat("main", "two");
    socket.event_where("chat", |chat| chat["state"] == "delta");
    socket.chat("main", "/stop");
    socket.chat_end(&run);
    let report = usage(&home);
    assert_eq!([&report["days"][0]["estimatedCalls"], &report["today"]["reservedTokens"]], [1, 0]);
    assert!(report["days"][0]["output"].as_u64() >= Some(7), "{report}");
}

#[test]
fn tokens_are_limited_and_a_bad_budget_is_an_error() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model).with_config(json!({"budget": {"dailyTokens": 100}}));
    assert!(home.ask("hi").failure().contains("raise budget.dailyTokens"));
    assert!(model.requests().is_empty());
    home.configure(json!({"budget": {"dailyUsd": -1}}));
    assert!(home.ask("hi").failure().contains("budget.dailyUsd"));
}

#[test]
fn cached_tokens_with_no_price_of_their_own_cost_as_much_as_input() {
    let chunk = json!({
        "choices": [{"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 900}},
    });
    let model = ScriptedModel::play([Reply::raw([format!("data: {chunk}\n\ndata: [DONE]\n\n")])]);
    let mut provider = model.provider();
    provider["models"][0]["cost"] = json!({"input": 10});
    let home =
        home!().with_model(&model).with_config(json!({"models": {"providers": {"scripted": provider}}}));
    home.ask("hi").success();
    assert_eq!(usage(&home)["today"]["costUsd"], 0.01);
}

#[test]
fn usage_is_shown_by_day_session_job_and_model() {
    let chunk = json!({
        "choices": [{"index": 0, "delta": {"content": "Hi."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 200}},
    });
    let model =
        ScriptedModel::play([Reply::text("Hi."), Reply::raw([format!("data: {chunk}\n\ndata: [DONE]\n\n")])]);
    let home = home_with(&model, 100, json!({"dailyUsd": 5}));
    home.ask("one").success();
    home.run(&["agent", "--session-key", "side", "-m", "two"]).success();
    let report = usage(&home);
    assert_eq!(
        report["jobs"],
        json!([{"name": "chat", "calls": 2, "estimatedCalls": 0, "unpricedCalls": 0, "input": 200, "output": 15,
            "cacheRead": 200, "cacheWrite": 0, "costUsd": 0.015}])
    );
    assert_eq!(
        [0, 1].map(|row| report["sessions"][row]["name"].clone()),
        ["agent:main:side", "agent:main:main"]
    );
    assert!(
        home.run(&["usage"])
            .success()
            .contains("   $0.0150       2         400     50%          15  scripted/model")
    );
    let reply = home.ask("/usage").success();
    assert!(reply.starts_with("Today: $0.0150 of $5.00, 415 tokens"), "{reply}");
    assert!(reply.contains("- chat: $0.0150, 400 in (50% cached), 15 out"), "{reply}");
}
