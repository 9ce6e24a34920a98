use crate::Home;

#[track_caller]
fn check(config: &str, expected: &str) {
    let error = Home::with(config).error();
    assert!(error.starts_with(&format!("moltbot.json:{expected}")), "{error}");
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn a_syntax_error_names_its_line_and_a_likely_cause() {
    check("{\n a: 'hunter2'\n b: 2 }", "2: not valid JSON5 at column 14: Expected comma");
    check("{\n a: hunter2 }", "2: not valid JSON5 at column 5");
    for (config, hint) in [
        ("```json\n{}\n```", "remove the Markdown backticks"),
        ("# note\n{}", "a comment starts with //"),
        ("{ a: “b” }", "use straight quotes"),
        (r"{ a: 'C:\users' }", r"write a backslash in a string as \\"),
        ("{ a：1 }", "use an ASCII comma or colon"),
        ("{ a: 1，b: 2 }", "use an ASCII comma or colon"),
    ] {
        assert!(Home::with(config).error().ends_with(hint), "{}", Home::with(config).error());
    }
}

#[test]
fn a_wrong_value_is_placed_and_never_quoted() {
    check("['hunter2']", "1: expected an object");
    check(
        "{\n gateway: {\n port: 'hunter2' } }",
        "3: gateway.port: expected a whole number from 0 to 65535, found text",
    );
    check("{ gateway: { port: 70000 } }", "1: gateway.port: expected a whole number from 0 to 65535");
    check("{ gateway: { auth: 'hunter2' } }", "1: gateway.auth: expected an object");
    check("{ agent: { timeoutSeconds: 0 } }", "1: agent.timeoutSeconds: expected a whole number, 1 or more");
    check("{ agent: { userTimezone: 'hunter2' } }", "1: agent.userTimezone: not a time zone");
    check("{ agent: { workspace: '' } }", "1: agent.workspace: is empty");
    check("{ agents: { list: [\n{ name: 'x' }] } }", "2: agents.list[0]: needs the key `id`");
    check("{ agents: { list: [{ id: '../x' }] } }", "1: agents.list[0].id: expected up to 64 letters");
    check(
        "{ agents: { list: [{ id: 'a' }],\n entries: { A: {} } } }",
        "2: agents.entries.A: another agent already",
    );
}

#[test]
fn nothing_in_a_policy_is_skipped() {
    check(
        "{ policy: { fs: {\n denny: ['x'] } } }",
        "2: policy.fs.denny: unknown key; the keys here are: read, write, deny",
    );
    check("{ policy: { fs: { deny: 'x' } } }", "1: policy.fs.deny: expected a list, found text");
    check("{ policy: { fs: [['a'], ['b']] } }", "1: policy.fs: expected an object");
    check("{ policy: { fs: { deny: ['a',\n'[b'] } } }", "2: policy.fs.deny[1]: this rule ");
    check("{ policy: { otherwise: 'allow' } }", "1: policy.otherwise: expected one of: ask, deny");
    check("{ policy: { net: { web: null } } }", "1: policy.net.web: expected true or false, found null");
    check("{ agents: { list: [{ id: 'a', policy: { x: 1 } }] } }", "1: agents.list[0].policy.x: unknown key");
}

#[test]
fn a_policy_cannot_be_lost_by_repeating_misspelling_or_misplacing_it() {
    check(
        "{ policy: { fs: { deny: ['a'],\n deny: [] } } }",
        "2: policy.fs.deny: is also set at moltbot.json:1",
    );
    check(
        "{ agents: { list: [{ id: 'a', policy: {} }] },\n agents: {} }",
        "2: agents: is also set at moltbot.json:1",
    );
    check("{ Policy: {} }", "1: Policy: not understood");
    check("{ polcy: { fs: { deny: ['a'] } } }", "1: polcy: not understood");
    check("{ agents: { defaults: { policy: {} } } }", "1: agents.defaults.policy: not understood");

    let home = Home::with("{ $include: 'a', agents: null }")
        .and("a", "{ agents: { entries: { a: { policy: {} } } } }");
    assert_eq!(home.error(), "moltbot.json:1: agents: would discard the policy at a:1");
}

#[test]
fn unknown_keys_are_warned_of_and_inherited_ones_share_a_line() {
    let home = Home::with(
        "{ _comment: 'x', meta: {}, diagnostics: {}, agents: { list: [{ id: 'a', tools: { fs: {} } }, { id: 'b', tools: { fs: {} } }] }, tools: { elevated: {} },
           gateway: { mode: 'local', controlUi: {}, prot: 1, port: null },
           'odd\\u001b': 1, 'odd\\u001b': 2 }",
    );
    let expected = [
        r#"moltbot.json:3: ["odd\u{1b}"]: is also set at moltbot.json:3, which is ignored"#,
        "moltbot.json:2: gateway.prot: unknown key, ignored; did you mean `port`?",
        r#"moltbot.json:3: ["odd\u{1b}"]: unknown key, ignored"#,
        "moltbot.json: these keys have no effect in this version: tools.elevated, agents.list[].tools.fs, diagnostics, gateway.controlUi; to restrict an agent, use `policy`",
    ];
    assert_eq!(home.warnings(), expected);
}
