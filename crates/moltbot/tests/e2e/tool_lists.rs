//! `tools.allow`, `tools.deny` and profiles, and rules of access that cannot be understood.

use moltbot_testkit::{Reply, ScriptedModel, Value, home, json};

/// The tools that the model is offered, besides the two that only lead to others.
fn offered(config: Value) -> String {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    home!().with_model(&model).with_config(config).ask("Hi.").success();
    let mut names = model.request(0).tool_names();
    names.retain(|name| !name.starts_with("tool_"));
    names.join(" ")
}

#[test]
fn the_lists_decide_which_tools_are_offered() {
    let no_commands = "read write edit multi_edit memory_search";
    for (tools, expected) in [
        (json!({"profile": "full", "allow": []}), "read write edit multi_edit run exec memory_search"),
        (json!({"deny": ["Bash"]}), no_commands),
        (json!({"exec": {"security": "deny", "ask": "off"}}), no_commands),
        (json!({"profile": "coding", "deny": ["group:runtime", "gateway"]}), no_commands),
        (json!({"profile": "minimal", "alsoAllow": ["read"]}), "read"),
        (json!({"allow": ["group:fs", "mem*_s*"], "deny": ["edit"]}), "read write memory_search"),
        (json!({"allow": ["a_tool_of_some_plugin"]}), ""),
        (json!({"byProvider": {"openai": {"profile": "messaging"}}}), ""),
        (json!({"allow": ["read"], "subagents": {"tools": {"deny": ["*"]}}}), "read"),
        (json!({"deny": ["exce"]}), ""),
        (json!({"deny": "exec"}), ""),
    ] {
        assert_eq!(offered(json!({"tools": tools})), expected, "{tools}");
    }
    let own = json!({"id": "main", "tools": {"profile": "full", "allow": ["read", "write"]}});
    let tools = json!({"profile": "minimal", "deny": ["write"]});
    assert_eq!(offered(json!({"tools": tools, "agents": {"list": [own]}})), "read");
}

#[test]
fn a_denied_tool_is_refused_by_every_route() {
    let program = "await tools.web_fetch({ url: 'http://a.example/' })";
    let model = ScriptedModel::play([
        Reply::call("write", json!({"path": "a.md", "content": "a"}))
            .and_call("tool_call", json!({"id": "write", "args": {"path": "a.md", "content": "a"}}))
            .and_call("run", json!({"code": program})),
        Reply::text("Done."),
    ]);
    let home = home!().with_model(&model).with_config(json!({"tools": {"deny": ["write", "group:web"]}}));
    home.ask("Try.").success();
    let results = model.request(1).tool_results();
    assert_eq!(results.iter().filter(|it| it.contains("withheld by tools.deny")).count(), 3, "{results:?}");
    assert!(!home.path().join("clawd/a.md").exists());
    assert!(!model.request(0).system().contains("- web_fetch:"));
}

#[test]
fn a_gateway_starts_on_a_misspelt_policy_and_denies() {
    let model = ScriptedModel::play([Reply::call("read", json!({"path": "diary.md"})), Reply::text("No.")]);
    let home = home!().with_model(&model).with_config(json!({"policy": {"fs": {"denny": ["diary.md"]}}}));
    home.write("diary.md", "Dear diary");
    let gateway = home.gateway();
    assert!(gateway.stderr().contains("policy.fs.denny: unknown key"));
    home.ask("Read my diary.").success();
    assert!(model.request(1).tool_results()[0].contains("moltbot config validate"));
    assert!(home.run(&["policy", "explain", "read", "diary.md"]).stdout.starts_with("deny"));

    home.run(&["config", "validate"]).failure();
    home.run(&["config", "unset", "policy.fs.denny"]).success();
    assert!(home.run(&["policy", "explain", "read", "diary.md"]).stdout.starts_with("allow"));
}
