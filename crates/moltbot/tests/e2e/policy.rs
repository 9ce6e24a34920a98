//! `moltbot policy explain` and `moltbot audit`.

use moltbot_testkit::{Home, Value, home, json};

fn configured() -> Home {
    home!().with_config(json!({
        "policy": {
            "fs": {"read": ["~/Documents"], "deny": ["**/.env"]},
            "net": {"allow": ["api.example.org"]},
            "env": {"allow": ["LANG"]},
            "secrets": {"TOKEN": {"hosts": ["api.example.org"]}},
        },
        "agents": {"list": [{"id": "main"}, {"id": "scribe", "policy": {"fs": {"write": ["~/Documents"]}}}]},
    }))
}

#[test]
fn explain_gives_the_verdict_for_every_kind_of_request() {
    let home = configured();
    std::os::unix::fs::symlink("../.moltbot", home.write("note.md", "").with_file_name("link")).unwrap();
    for (request, verdict) in [
        ("write note.md", "allow"),
        ("read ~/Documents/a", "allow"),
        ("write ~/Documents/a", "ask"),
        ("write ~/Documents/a --agent scribe", "allow"),
        ("read ~/Documents/a --guest", "deny"),
        ("read app/.env", "deny"),
        ("read link/moltbot.json", "deny"),
        ("remove link", "allow"),
        ("remove ~", "deny"),
        ("fetch example.org/page", "allow"),
        ("fetch example.org -X POST", "ask"),
        ("fetch api.example.org -X POST", "allow"),
        ("env LANG", "allow"),
        ("env TOKEN", "deny"),
        ("secret TOKEN api.example.org", "allow"),
        ("secret TOKEN http://api.example.org", "deny"),
        ("spawn git status --short", "allow"),
        ("spawn git push", "ask"),
        ("spawn git config user.name Me", "ask"),
        ("spawn git config -e", "ask"),
        ("spawn cat note.md", "allow"),
        ("spawn ls ..", "ask"),
    ] {
        let args: Vec<_> = ["policy", "explain", "--json"].into_iter().chain(request.split(' ')).collect();
        let explained: Value = serde_json::from_str(&home.run(&args).success()).unwrap();
        assert_eq!(explained["verdict"], verdict, "{request}: {explained}");
    }
}

#[test]
fn explain_names_the_rule_and_the_smallest_grant() {
    let home = configured();
    assert_eq!(
        home.run(&["policy", "explain", "read", ".env"]).success(),
        "deny: read ~/clawd/.env\nBecause policy.fs.deny has \"**/.env\".\n"
    );
    assert_eq!(
        home.run(&["policy", "explain", "write", "~/Documents/taxes/2026.csv"]).success(),
        "ask: write ~/Documents/taxes/2026.csv\nBecause no rule allows it.\n\
         The smallest grant that allows it is to change ~/Documents/taxes: \
         add \"~/Documents/taxes\" to policy.fs.write.\n"
    );
}

#[test]
fn the_audit_log_has_each_request_even_of_a_run_that_failed() {
    let home = configured();
    let source = "const fs = require('fs'); fs.writeFileSync('a\\nb', ''); fs.readFileSync('.env');";
    home.run(&["run", home.write("program.js", source).to_str().unwrap()]).failure();

    let records: Vec<Value> = serde_json::from_str(&home.run(&["audit", "--json"]).success()).unwrap();
    let requests: Vec<_> =
        records.iter().map(|line| json!([line["verdict"], line["action"], line["resource"]])).collect();
    assert_eq!(
        requests,
        [json!(["allow", "write", "~/clawd/a\nb"]), json!(["deny", "read", "~/clawd/.env"])]
    );
    assert_eq!(home.run(&["audit"]).success().lines().count(), 3, "a line break in a name makes no row");
    assert_eq!(home.run(&["audit", "--verdict", "deny"]).success().lines().count(), 2);
}
