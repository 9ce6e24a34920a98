//! Thinking levels, and `moltbot models`.

use moltbot_testkit::{Reply, ScriptedModel, Value, Wire, home, json};

#[test]
fn a_sessions_level_overrides_the_default_and_can_pick_the_model() {
    let model = ScriptedModel::answer(|_| Reply::text("Done.")).over(Wire::Responses);
    let defaults = json!({"thinkingDefault": "Low", "model": {"byThinking": {"xhigh": "scripted/deep"}}});
    let home = home!().with_model(&model).with_config(json!({"agents": {"defaults": defaults}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "one");
    socket.call("sessions.patch", json!({"key": "main", "thinkingLevel": "xhigh"}));
    socket.chat("main", "two");

    let asked = [0, 1].map(|index| model.request(index).body);
    let asked = asked.map(|body| json!([body["model"], body["reasoning"]["effort"]]));
    assert_eq!(asked, [json!(["model", "low"]), json!(["deep", "xhigh"])]);
}

#[test]
fn a_level_that_the_model_lacks_gives_way_to_one_it_has() {
    let model = ScriptedModel::answer(|request| match request.body["reasoning_effort"] == "xhigh" {
        true => Reply::error(400, "reasoning_effort does not support 'xhigh' with this model"),
        false => Reply::text("Done."),
    });
    let home =
        home!().with_model(&model).with_config(json!({"agents": {"defaults": {"thinkingDefault": "xhigh"}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_eq!([socket.chat("main", "one"), socket.chat("main", "two")], ["Done.", "Done."]);

    let efforts = [0, 1, 2].map(|index| model.request(index).body["reasoning_effort"].clone());
    assert_eq!(efforts, ["xhigh", "high", "high"]);
}

#[test]
fn the_default_model_is_set_listed_and_shown() {
    let home = home!().with_env("GEMINI_API_KEY", "a-key-not-to-show");
    home.write_config("{\n  // Mine.\n  agents: { defaults: { model: \"ollama/qwen3\" } },\n}\n");
    let ask = |args: &[&str]| serde_json::from_str::<Value>(&home.run(args).success()).unwrap();

    assert!(home.run(&["models", "set", "kimi"]).failure().contains("MOONSHOT_API_KEY"));
    assert_eq!(ask(&["models", "list", "--json"])["count"], 2);
    assert_eq!(ask(&["models", "set", "gemini", "--json"])["model"], "google/gemini-3.8-flash");
    assert!(home.read(home.config_path()).contains("// Mine."));
    assert_eq!(ask(&["models", "status", "--json"])["primary"]["api"], "google-generative-ai");
    let listed = home.run(&["models", "list", "--all"]).success();
    assert!(listed.contains("* google/gemini-3.8-flash") && listed.contains("set ZAI_API_KEY"), "{listed}");
    assert!(!listed.contains("a-key-not-to-show"));

    home.write_config(r#"{agents: {defaults: {model: {primary: "gemini", fallbacks: ["kimi"]}}}}"#);
    home.run(&["models", "status"]).failure();
}
