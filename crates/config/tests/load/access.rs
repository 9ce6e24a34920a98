use moltbot_config::{ChatType, Config, ToolUser};

use crate::Home;

#[track_caller]
fn closed(config: &str, warning: &str) -> Config {
    let home = Home::with(config);
    assert!(home.warnings().iter().any(|it| it.contains(warning)), "{:?}", home.warnings());
    assert!(home.load().reload().is_err());
    home.load()
}

fn has_tools(config: &Config) -> bool {
    config.default_agent().tools.binding(ToolUser::default()).withholding("read").is_none()
}

#[test]
fn a_rule_that_is_not_understood_closes_what_it_is_about() {
    let config =
        closed("{ gateway: { nodes: {\n denyComands: ['x'] } } }", "json:2: gateway.nodes.denyComands");
    assert!(config.denied_node_commands().eq(["*"]) && has_tools(&config));

    for session in ["sendpolicy: { default: 'deny' }", "sendPolicy: { default: 'allow', rule: [] }"] {
        let config = closed(&format!("{{ session: {{ {session} }} }}"), "nothing is sent to any chat");
        assert!(!config.send_policy.allows("agent:main:main", "telegram", ChatType::Direct));
    }

    for config in [
        "{ policy: { messages: { deny: ['telegram'] } } }",
        "{ policy: { messages: { deny: ['telegram:'] } } }",
        "{ policy: { messages: { deny: ['telegram:**'] } } }",
        "{ agents: { list: [{ id: 'a', policy: { messages: { deny: ['*:42'] } } }] } }",
    ] {
        let config = closed(config, "the message tool sends nothing");
        assert!(config.default_agent().policy[0].messages.deny == ["*"] && has_tools(&config));
    }

    let config = closed("{ mcp: { servers: { a: { toolFiltr: {} }, b: {} } } }", "this server is off");
    assert!(config.mcp.servers.values().map(|server| server.is_enabled()).eq([false, true]));

    for config in [
        "{ agent: { sandbox: { mod: 'all' } } }",
        "{ policy: { fs: 'x', net: { denny: [] } } }",
        "{ policy: null }",
        "{ tool: { deny: ['exec'] } }",
        "{ tools: { profile: 'codin' } }",
        "{ tools: { deny: ['group:shell'] } }",
        "{ tools: { gatewayPolicy: { allow: [] } } }",
        "{ agents: { entries: { a: { tools: { denny: ['exec'] } } } } }",
    ] {
        assert!(!has_tools(&closed(config, "have no tools")), "{config}");
    }
}

#[test]
fn a_dotenv_that_a_misspelt_rule_may_cover_is_not_read() {
    let home = Home::with("{ policy: { fs: { write: ['~/a'], denny: [] } } }").and("../a/.env", "PLANTED=1");
    assert_eq!(home.load_in("a").unwrap().env.get("PLANTED"), None);
}

#[test]
fn a_groups_list_binds_guests() {
    for (group, expected) in [
        ("a: { tools: { deny: ['exec'] } }", [true, false]),
        ("a: { toolsBySender: { '*': { allow: ['read'] } } }", [true, false]),
        ("a: { tools: { denny: ['exec'] } }", [false, false]),
        ("tools: { requireMention: true }", [true, true]),
    ] {
        let config =
            Home::with(format!("{{ channels: {{ telegram: {{ groups: {{ {group} }} }} }} }}")).load();
        let gates = config.default_agent().tools.binding(ToolUser { is_guest: true, ..ToolUser::default() });
        assert_eq!(["read", "run"].map(|tool| gates.withholding(tool).is_none()), expected, "{group}");
        assert!(has_tools(&config));
    }
}

#[test]
fn lists_cover_the_tools_of_servers() {
    let passes = |lists: &str, tool| {
        let config = Home::with(format!("{{ tools: {{ {lists} }} }}")).load();
        config.default_agent().tools.withholding_from_set("My Mail", tool).is_none()
    };
    for (lists, expected) in [
        ("profile: 'coding'", [true, true, true]),
        ("deny: ['my-mail__send']", [true, true, false]),
        ("deny: ['send']", [true, true, false]),
        ("deny: ['my*']", [false; 3]),
        ("deny: ['group:plugins']", [false; 3]),
        ("allow: ['my-mail__read']", [true, true, false]),
        ("allow: ['read']", [false; 3]),
    ] {
        assert_eq!([None, Some("read"), Some("send")].map(|tool| passes(lists, tool)), expected, "{lists}");
    }
}
