//! `moltbot security audit`.

use moltbot_testkit::apps::{ALICE, FakeApp, FakeTelegram};
use moltbot_testkit::{Home, Reply, ScriptedModel, TOKEN, Value, home, json};

use super::Report;
use crate::node_host::Hub;

#[track_caller]
fn audit(home: &Home) -> Report {
    Report::of(home.run(&["security", "audit", "--json"]))
}

impl Report {
    /// Checks that a line of the section begins with `start`, and has `words`.
    #[track_caller]
    fn says(&self, section: &str, start: &str, words: &str) {
        let fits = |line: &Value| line.as_str().is_some_and(|it| it.starts_with(start) && it.contains(words));
        let lines = &self.section(section)["lines"];
        assert!(lines.as_array().unwrap().iter().any(fits), "no {start:?} with {words:?} in {lines:#}");
    }

    fn section(&self, id: &str) -> &Value {
        self.0["sections"].as_array().unwrap().iter().find(|section| section["id"] == id).unwrap()
    }
}

#[test]
fn a_fresh_installation_has_no_risk() {
    let home = home!();
    let report = audit(&home);
    assert_eq!(report.0["findings"], json!([]));
    report.says("agent.main", "Reads and changes", "~/clawd.");
    report.says("agent.main", "May", "read public web pages");
    report.says("agent.main", "Must ask", "run a shell command");
    report.says("agent.main", "Cannot", "read Moltbot's config and keys");
    report.says("guest.main", "Cannot", "run other programs");
    report.says("gateway", "Can be reached", "this machine only");
    report.says("webhooks", "None", "");
    assert!(home.run(&["security", "audit"]).success().ends_with("0 problems, 0 warnings.\n"));
}

#[test]
fn it_follows_each_agents_policy_and_leaves_out_what_a_denial_overrides() {
    let home = home!().with_config(json!({
        "policy": {
            "fs": {"write": ["~/taxes", "~/diary", "~/.moltbot"], "deny": ["~/diary"]},
            "net": {"allow": ["a.example", "b.example"], "deny": ["b.example"]},
            "spawn": {"allow": [{"argv": ["npm", "test"], "write": ["~/app"]}]},
        },
        "agents": {"list": [{"id": "main"}, {"id": "shut", "policy": {"net": {"web": false}, "otherwise": "deny"}}]},
    }));
    let report = audit(&home);
    report.says("agent.main", "Reads and changes: ~/taxes, ~/clawd.", "");
    report.says("agent.main", "Sends any request to: a.example.", "");
    report.says("agent.main", "Runs `npm test` unasked", "changing ~/app");
    report.says("agent.shut", "Cannot", "read public web pages");
    assert!(!report.section("guest.main").to_string().contains("taxes"));
}

#[test]
fn risky_settings_are_called_out() {
    let home = home!().with_config(json!({
        "policy": {
            "fs": {"read": ["~", "~/.ssh"]},
            "net": {"allow": ["*"]},
            "env": {"allow": ["BANK_TOKEN"]},
            "secrets": {"KEY": {"hosts": ["*"]}},
            "spawn": {"allow": [{"argv": ["curl"], "net": ["*"], "write": ["~"]}]},
        },
        "marks": {"trusted": ["network:*"]},
        "gateway": {"bind": "lan", "auth": {"token": "hunter2hunter2"}, "trustedProxies": ["0.0.0.0/0"],
                    "remote": {"allowCleartext": true}},
        "hooks": {"enabled": true, "token": "hunter2hunter2", "github": {"secret": "brief"}},
        "browser": {"noSandbox": true},
        "mcp": {"servers": {"all": {"command": "node", "allow": {"write": ["~"]}}}},
    }));
    let report = audit(&home);
    let problems = "files.guarded network.anywhere secrets.anywhere gateway.cleartext gateway.weakSecret \
                    gateway.proxies webhooks.sharedSecret";
    let warnings = "files.broad secrets.visible programs.anywhere marks.wildcard gateway.remoteCleartext \
                    webhooks.weakSecret browser.unsandboxed mcp.broad";
    for (level, ids) in [("problem", problems), ("warning", warnings)] {
        for id in ids.split_whitespace() {
            report.has(id, level, "");
        }
    }
    report.has("files.broad", "warning", "`curl` change");
    assert!(!report.0.to_string().contains("hunter2"));

    let report = audit(&home!().with_config(json!({
        "gateway": {"tailscale": {"mode": "funnel"}, "auth": {"password": "a password of some length"}},
        "browser": {"cdpUrl": "http://browser.invalid"},
    })));
    report.has("gateway.public", "warning", "the internet");
    report.has("browser.attached", "warning", "its logins");
}

#[test]
fn a_lasting_grant_shows_until_it_is_revoked() {
    let model =
        ScriptedModel::play([Reply::call("read", json!({"path": "~/.ssh/key"})), Reply::text("Done.")]);
    let home = home!().with_model(&model);
    home.write(home.path().join(".ssh/key"), "made up");
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    let question = owner.event("exec.approval.requested");
    owner.call("exec.approval.resolve", json!({"id": question["id"], "decision": "allow-always"}));
    owner.chat_end(&run);

    let report = audit(&home);
    report.says("agent.main", "You answered", "read ~/.ssh/key (grant 1)");
    let remedy = &report.has("files.guarded", "problem", "~/.ssh/key")["remedy"];
    assert!(remedy.as_str().unwrap().contains("moltbot approvals revoke 1"));
    assert!(!report.0.to_string().contains(TOKEN));
    home.run(&["approvals", "revoke", "1"]).success();
    audit(&home).lacks("files.guarded");
}

#[test]
fn senders_are_listed_as_the_gateway_would_hear_them() {
    let home = home!().with_config(json!({
        "commands": {"ownerAllowFrom": ["telegram:1"]},
        "channels": {
            "telegram": {"botToken": "1:a", "allowFrom": ["tg:2", "1"],
                         "groups": {"-5": {"requireMention": false}, "-6": {"enabled": false}}},
            "slack": {"dmPolicy": "open", "groupPolicy": "open"},
            "discord": {"dmPolicy": "disabled", "allowFrom": ["80351110224678912"],
                        "guilds": {"7": {"roles": ["80351110224678913"]}}},
        },
    }));
    let report = audit(&home);
    report.says("owner", "On telegram: 1.", "");
    assert_eq!(report.section("senders")["lines"], json!(["On telegram: 2."]));
    report.says("groups", "On telegram, in the group -5, at every message: 2, 1.", "");
    report.says("groups", "On discord", "on the server 7, when mentioned: the role 80351110224678913");
    assert_eq!(report.section("groups")["lines"].as_array().unwrap().len(), 3);
    report.says("strangers", "On telegram", "pairing code");
    report.says("strangers", "On discord", "ignored");
    report.has("strangers.heard", "warning", "slack");
    report.has("groups.open", "warning", "slack");
}

#[test]
fn a_sender_counts_once_paired_and_not_while_waiting() {
    let app = FakeTelegram::start();
    let home = home!().with_app(&app);
    let _gateway = home.gateway();
    app.say(ALICE.says("hello"));
    let reply = app.stage().wait_for_text(ALICE.chat(), "Pairing code: ").text;
    audit(&home).says("senders", "There are none", "");
    let code = reply.split_once("Pairing code: ").unwrap().1.get(..8).unwrap();
    home.run(&["pairing", "approve", "telegram", code]).success();
    audit(&home).says("senders", "On telegram", &app.user_id(ALICE));
}

#[test]
fn nodes_hooks_routes_plugins_and_servers() {
    let hub = Hub::start(json!({}));
    let (home, device) = (&hub.home, home!());
    let _node = hub.attach(&device, &[]);
    let folder = home.path().join("plugin");
    let manifest = json!({"id": "tidy", "description": "For a test", "tools": {"go": {"description": "Go."}},
                          "permissions": {"fs": {"write": ["~/Downloads"]}}});
    home.write(folder.join("moltbot.plugin.json"), manifest.to_string());
    home.write(folder.join("index.ts"), "");
    home.run(&["plugins", "install", folder.to_str().unwrap(), "--yes"]).success();
    home.configure(json!({
        "hooks": {"enabled": true, "token": "a-long-token-for-hooks", "allowedAgentIds": ["main"]},
        "gateway": {"http": {"endpoints": {"responses": {"enabled": true}}}},
        "mcp": {"servers": {
            "far": {"url": "https://mcp.example/unlisted-key/sse"},
            "notes": {"command": "node", "args": ["--key", "unlisted-key"], "allow": {"read": ["~/Vault"]}},
        }},
    }));
    let report = audit(home);
    report.says("devices", "", "\"laptop\" is a node");
    report.says("agent.main", "Uses unasked on nodes", "program.* on *");
    report.says("webhooks", "Whoever has hooks.token", "[main]");
    report.says("http", "Serves: /tools/invoke, /v1/responses.", "");
    report.says("plugins", "tidy may", "~/Downloads");
    report.says("mcp", "far is at https://mcp.example,", "");
    report.says("mcp", "notes also reads", "~/Vault");
    assert!(!report.0.to_string().contains("unlisted-key"));
}
