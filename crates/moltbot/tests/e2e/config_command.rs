//! `moltbot config`.

use std::fs;
use std::path::Path;

use moltbot_testkit::{Home, Output, Value, home, json};

fn config(home: &Home, args: &[&str]) -> Output {
    home.run(&[&["config"], args].concat())
}

fn with_text(text: &str) -> Home {
    let home = home!().with_env("BOT_TOKEN", "123:from-the-shell");
    home.write_config(text);
    home
}

fn as_windows_saves(text: &str) -> String {
    format!("\u{feff}{}", text.replace("\r\n", "\n").replace('\n', "\r\n"))
}

const MINE: &str = "// 我的设置
{

  agents: { defaults: { model: 'ollama/qwen3' } },
  gateway: {
    port: 0x4965, // hexadecimal, for fun
    auth: { token: 'a-secret-of-mine' }  /* no comma, here */

  },
  channels: { telegram: { botToken: \"${BOT_TOKEN}\", allowFrom: [1, 2] } },
}";

#[test]
fn an_edit_changes_its_value_and_no_other_byte() {
    let cases: [(&[&str], &str, &str); 12] = [
        (&["set", "gateway.port", "19000"], "0x4965", "19000"),
        (&["set", "gateway.auth.token", "12345"], "'a-secret-of-mine'", "\"12345\""),
        (
            &["set", "gateway.bind", "lan"],
            "  /* no comma, here */",
            ",  /* no comma, here */\n    bind: \"lan\"",
        ),
        (
            &["set", "policy.fs.read[0]", "~/文档"],
            "] } },",
            "] } },\n  policy: { fs: { read: [\"~/文档\"] } },",
        ),
        (&["set", "channels.telegram.allowFrom[2]", "+15550100"], "2]", "2, \"+15550100\"]"),
        (
            &["set", "channels.telegram.groups.-100", "{enabled: false}"],
            "2]",
            "2], groups: { \"-100\": { enabled: false } }",
        ),
        (
            &["set", "agents.defaults.model.fallbacks", "['groq']"],
            "'ollama/qwen3'",
            "{ primary: \"ollama/qwen3\", fallbacks: [\"groq\"] }",
        ),
        (&["unset", "gateway.port"], "port: 0x4965, ", ""),
        (&["unset", "agents"], "  agents: { defaults: { model: 'ollama/qwen3' } },\n", ""),
        (&["unset", "channels.telegram.allowFrom[0]"], "1, ", ""),
        (&["unset", "channels.telegram.allowFrom"], ", allowFrom: [1, 2]", ""),
        (&["unset", "budget.dailyUsd"], "", ""),
    ];
    for (args, old, new) in cases {
        for form in [str::to_owned, as_windows_saves] {
            let home = with_text(&form(MINE));
            config(&home, args).success();
            assert_eq!(home.read(home.config_path()), form(&MINE.replacen(old, new, 1)), "{args:?}");
        }
    }
}

#[test]
fn a_refused_edit_leaves_the_file_alone() {
    let text = "{ $include: 'more.json', gateway: { port: 1 }, policy: { fs: { deny: ['~/b'] } } }";
    let home = with_text(text);
    home.write(
        home.state().join("more.json"),
        "{ budget: { dailyUsd: 1 }, policy: { fs: { deny: ['~/a'] } } }",
    );
    let cases: [(&[&str], &str); 9] = [
        (&["set", "gateway.port", "many"], "expected a whole number"),
        (&["set", "gateway.port.x", "1"], "neither an object nor a list"),
        (&["set", "gateway.tls", "{ enabled: "], "not valid JSON5"),
        (&["set", "gateway.auth.mode", "none"], "lets nobody in without one"),
        (&["set", "policy.fs.denny", "[]"], "unknown key"),
        (&["set", "policy.fs.deny[5]", "~/c"], "next position is [1]"),
        (&["set", "policy.fs.deny", "[]"], "included file"),
        (&["unset", "policy.fs.deny[0]"], "included file"),
        (&["unset", "budget.dailyUsd"], "included file"),
    ];
    for (args, expected) in cases {
        let error = config(&home, args).failure();
        assert!(error.contains(expected), "{args:?}: {error}");
        assert_eq!(home.read(home.config_path()), text);
    }
    assert_eq!(config(&home, &["get", "a..b"]).code, Some(2));
}

#[test]
fn get_masks_secrets_and_knows_the_older_spellings() {
    let home = with_text(MINE);
    let get = |key| config(&home, &["get", key]).success();
    assert_eq!(get("gateway.port"), "18789\n");
    assert_eq!(get("gateway.auth.token"), "__OPENCLAW_REDACTED__\n");
    assert_eq!(get("channels.telegram.botToken"), "${BOT_TOKEN}\n");
    assert_eq!(get("agents.defaults.model.primary"), "ollama/qwen3\n");
    assert!(config(&home, &["get", "gateway.bind"]).failure().contains("gateway.bind is not set"));
    let all = config(&home, &["get"]).success();
    assert!(
        all.contains("allowFrom") && !all.contains("a-secret") && !all.contains("from-the-shell"),
        "{all}"
    );

    config(&home, &["set", "gateway.auth", &get("gateway.auth")]).success();
    assert!(home.read(home.config_path()).contains("a-secret-of-mine"));
}

#[test]
fn set_starts_a_strict_file_and_mends_a_broken_one() {
    let home = home!();
    let mut piped = home.spawn(&["config", "set", "models.providers[\"my.box\"].apiKey", "-"]);
    piped.send("sk-piped\r\n");
    assert!(!piped.finish().success().contains("sk-piped"));
    let saved: Value = serde_json::from_str(&home.read(home.config_path())).unwrap();
    assert_eq!(saved, json!({"models": {"providers": {"my.box": {"apiKey": "sk-piped"}}}}));

    home.write_config("");
    assert!(config(&home, &["set", "gateway.port", "1"]).failure().contains("is empty"));
    home.write_config("{\n  gateway: { port: 'many' },\n}");
    assert!(config(&home, &["validate"]).failure().contains("moltbot.json:2: gateway.port"));
    config(&home, &["set", "gateway.port", "1"]).success();
    assert!(config(&home, &["validate"]).success().contains("is valid."));
}

#[test]
fn a_slip_gets_a_suggestion_and_never_opens_access() {
    let check = |text, code, expected| {
        let output = config(&with_text(text), &["validate"]);
        assert!(output.code == Some(code) && output.stderr.contains(expected), "{text}: {output:?}");
    };
    check("{ Gateway: {} }", 0, "did you mean `gateway`?");
    check("{ chanels: {} }", 0, "did you mean `channels`?");
    check("{ agent: { user_timezone: 'UTC' } }", 0, "did you mean `userTimezone`?");
    check("{ channels: { telegram: { botTokn: 'x' } } }", 0, "did you mean `botToken`?");
    check("{ telegram: {} }", 0, "use channels.telegram");
    check("{ gateway: { token: 'x' } }", 0, "use gateway.auth.token");
    check("{ tools: { elevated: {} } }", 0, "use `policy`");
    check("{ gateway: { nodes: { denyComands: ['x'] } } }", 1, "did you mean `denyCommands`?");
    check("{ session: { sendpolicy: { default: 'deny' } } }", 1, "did you mean `sendPolicy`?");
    check("{ agents: { defaults: { sandbox: { mod: 'all' } } } }", 1, "did you mean `mode`?");

    for (rule, is_closed) in [
        ("alowFrom: [1]", true),
        ("groupPolicy: 'disabled'", true),
        ("groupPolicy: 'open'", false),
        ("tools: {}", false),
    ] {
        let home = with_text(&format!(
            "{{ channels: {{ telegram: {{ botToken: '1:a', groups: {{ '*': {{ {rule} }} }} }} }} }}"
        ));
        let accounts = home.run(&["channels", "list", "--json"]).success();
        assert_eq!(accounts.contains("this account lets nobody in"), is_closed, "{rule}: {accounts}");
    }
}

#[test]
fn the_schema_follows_the_settings() {
    let schema: Value = serde_json::from_str(&config(&home!(), &["schema"]).success()).unwrap();
    let keys = &schema["properties"];
    assert_eq!(keys["gateway"]["properties"]["port"], json!({"type": "integer"}));
    assert_eq!(keys["policy"]["properties"]["otherwise"]["enum"], json!(["ask", "deny"]));
    assert_eq!(keys["agents"]["properties"]["list"]["items"]["properties"]["id"], json!({"type": "string"}));
    assert_eq!(keys["channels"]["additionalProperties"]["properties"]["allowFrom"]["type"], "array");
}

#[test]
fn published_configs_validate_and_take_an_edit_however_they_were_saved() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures/configs");
    let Ok(entries) = fs::read_dir(&folder) else {
        return moltbot_testkit::skip(&format!("there are no published configs in {}", folder.display()));
    };
    let home = home!();
    for path in entries.map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        let forms =
            [text.clone(), format!("\u{feff}{text}"), text.replace('\n', "\r\n"), as_windows_saves(&text)];
        let reports = forms.map(|form| {
            home.write_config(&form);
            let report = config(&home, &["validate"]);
            if report.code == Some(0) {
                config(&home, &["set", "_comment9", "x"]).success();
                config(&home, &["unset", "_comment9"]).success();
                assert_eq!(home.read(home.config_path()), form, "{}", path.display());
            }
            report
        });
        assert!(reports.iter().all(|report| *report == reports[0]), "{reports:#?}");
        if path.ends_with("moltbot-qq-hash-comments.json5") {
            assert!(reports[0].clone().failure().contains("moltbot.json:1: not valid JSON5"));
        } else {
            assert_eq!(reports[0].code, Some(0), "{}: {}", path.display(), reports[0].stderr);
        }
    }
}
