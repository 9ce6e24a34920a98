//! Changing the config of a running gateway, in its files and over the wire.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use moltbot_testkit::{Gate, Gateway, Reply, ScriptedModel, Socket, TOKEN, Value, home, json, wait_until};

const COMMENTED: &str = r#"// 我的设置
{
  gateway: { port: 18000, /* not the usual one */ auth: { token: 'THE_TOKEN' } },
  channels: { telegram: { enabled: false, botToken: "${BOT_TOKEN}" } },
  models: { providers: { p: {
    baseUrl: "http://127.0.0.1:1/v1",
    apiKey: "sk-a-real-key", // from the dashboard
    models: [{ id: "m", maxTokens: 4096 }],
  } } },
}
"#;

fn commented() -> String {
    COMMENTED.replace("THE_TOKEN", TOKEN)
}

fn change(socket: &mut Socket, method: &str, raw: &str) -> Result<Value, Value> {
    let hash = socket.call("config.get", json!({}))["hash"].take();
    socket.try_call(method, json!({ "raw": raw, "baseHash": hash }))
}

fn agent_ids(socket: &mut Socket) -> Vec<String> {
    let listed = socket.call("agents.list", json!({}));
    listed["agents"].as_array().unwrap().iter().map(|agent| agent["id"].as_str().unwrap().into()).collect()
}

fn wait_for_log(gateway: &Gateway, text: &str) {
    wait_until(text, || gateway.stderr().contains(text));
}

#[test]
fn a_patch_changes_one_value_and_no_other_byte_nor_the_mode_nor_a_link() {
    let home = home!().with_env("BOT_TOKEN", "123:from-the-environment");
    let real = home.write(home.path().join("dotfiles/moltbot.json5"), commented());
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir_all(home.state()).unwrap();
    symlink(&real, home.config_path()).unwrap();
    let gateway = home.gateway();

    let result = change(&mut gateway.connect(), "config.patch", "{ gateway: { port: 18001 } }").unwrap();
    assert_eq!(home.read(&real), commented().replace("18000", "18001"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(home.config_path().is_symlink());
    assert_eq!(result["restartNeeded"], json!(["gateway.port"]));
    let health = gateway.connect().call("health", json!({}));
    assert_eq!(health["problems"], json!(["restart the gateway for the change to gateway.port"]));
}

#[test]
fn saving_a_masked_view_keeps_the_secrets_and_the_references() {
    let home = home!().with_env("BOT_TOKEN", "123:from-the-environment");
    home.write_config(&commented());
    let gateway = home.gateway();
    let mut socket = gateway.connect();

    let got = socket.call("config.get", json!({}));
    assert_eq!(got["config"]["models"]["providers"]["p"]["models"][0]["maxTokens"], 4096);
    let set =
        change(&mut socket, "config.set", &got["raw"].as_str().unwrap().replace("18000", "18001")).unwrap();
    assert_eq!(home.read(home.config_path()), commented().replace("18000", "18001"));
    for secret in [TOKEN, "sk-a-real-key", "from-the-environment"] {
        assert!(!format!("{got}{set}").contains(secret), "{secret}");
    }

    change(&mut socket, "config.apply", &got["config"].to_string()).unwrap();
    let saved = home.read(home.config_path());
    assert!(saved.contains("sk-a-real-key") && saved.contains("${BOT_TOKEN}"), "{saved}");
}

#[test]
fn a_stale_or_invalid_change_writes_nothing() {
    let home = home!();
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let stale = socket.call("config.get", json!({}))["hash"].take();
    change(&mut socket, "config.patch", "{ agents: { list: [{ id: 'ops' }] } }").unwrap();
    assert_eq!(agent_ids(&mut socket), ["ops"]);

    let before = home.read(home.config_path());
    let refusals = [
        (socket.try_call("config.set", json!({ "raw": "{}" })), "base hash required"),
        (socket.try_call("config.set", json!({ "raw": "{}", "baseHash": stale })), "changed since"),
        (change(&mut socket, "config.patch", "{ gateway: { port: 'x' } }"), "gateway.port: expected"),
        (change(&mut socket, "config.patch", "{ gateway: { tailscale: { mode: 'funnel' } } }"), "password"),
        (change(&mut socket, "config.set", "{ policy: "), "not valid JSON5"),
        (change(&mut socket, "config.set", ""), "expected an object"),
    ];
    for (refusal, expected) in refusals {
        let error = refusal.unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(expected), "{error}");
    }
    assert_eq!(home.read(home.config_path()), before);
}

#[test]
fn a_running_turn_ends_on_the_old_model_and_the_next_has_the_new_one_and_the_history() {
    let gate = Gate::new();
    let old = ScriptedModel::play([
        Reply::stall(&gate).and_call("read", json!({ "path": "a" })),
        Reply::text("Old."),
    ]);
    let new = ScriptedModel::play([Reply::text("New.")]);
    let home = home!().with_model(&old);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "One");
    gate.wait_until_reached();

    home.configure(json!({
        "models": { "providers": { "other": new.provider() } },
        "agents": { "defaults": { "model": { "primary": "other/model" } } },
    }));
    wait_for_log(&gateway, "the model is other/model");
    gate.release();
    assert_eq!(socket.chat_end(&run)["state"], "final");
    assert_eq!(socket.chat("main", "Two"), "New.");
    assert!(new.request(0).assistant_texts().contains(&"Old.".to_owned()));
}

#[test]
fn an_include_that_an_editor_replaces_changes_the_policy_of_the_next_turn() {
    let read = || Reply::call("read", json!({ "path": "diary.txt" }));
    let model = ScriptedModel::play([read(), Reply::text("Read."), read(), Reply::text("Refused.")]);
    let home =
        home!().with_model(&model).with_config(json!({ "policy": { "$include": "../rules/policy.json5" } }));
    let include = home.write(home.path().join("rules/policy.json5"), "{}");
    home.write("diary.txt", "Dear diary");
    let gateway = home.gateway();
    gateway.connect().chat("main", "Read it");
    assert!(model.request(1).last_tool_result().unwrap().contains("Dear diary"));

    fs::rename(home.write(include.with_extension("swp"), "{ fs: { deny: ['**/diary.txt'] } }"), include)
        .unwrap();
    wait_for_log(&gateway, "with changes to policy.fs.deny");
    gateway.connect().chat("main", "Again");
    let refusal = model.request(3).last_tool_result().unwrap();
    assert!(refusal.contains("deny") && !refusal.contains("Dear diary"), "{refusal}");
}

#[test]
fn a_broken_emptied_or_vanished_file_keeps_the_last_good_config_and_says_so() {
    let model = ScriptedModel::play([]);
    let home = home!().with_model(&model).with_config(json!({ "agents": { "list": [{ "id": "ops" }] } }));
    let gateway = home.gateway();
    let good = home.read(home.config_path());
    let mut socket = gateway.connect();

    for (text, expected) in
        [(Some("{ agents: "), "not valid JSON5"), (Some(""), "is empty"), (None, "has vanished")]
    {
        match text {
            Some(text) => home.write_config(text),
            None => fs::remove_file(home.config_path()).unwrap(),
        }
        wait_for_log(&gateway, expected);
        for method in ["health", "status"] {
            let problems = socket.call(method, json!({}))["problems"].to_string();
            assert!(problems.contains("last good config") && problems.contains(expected), "{problems}");
        }
        assert_eq!(agent_ids(&mut gateway.connect()), ["ops"]);
        assert!(change(&mut socket, "config.patch", "{}").is_err());
    }
    home.write_config(&good);
    wait_until("the problem is gone", || socket.call("health", json!({}))["problems"].is_null());
}

#[test]
fn with_reloading_off_only_a_hangup_or_an_apply_changes_anything() {
    let home = home!().with_config(json!({ "gateway": { "reload": { "mode": "off" } } }));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let patched = change(&mut socket, "config.patch", "{ agents: { list: [{ id: 'one' }] } }").unwrap();
    assert_eq!(patched["applied"], false);
    // Many times what a watching gateway waits for a save to settle.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(agent_ids(&mut socket), ["main"]);

    assert!(Command::new("kill").args(["-HUP", &gateway.pid().to_string()]).status().unwrap().success());
    wait_until("the hangup is obeyed", || agent_ids(&mut socket) == ["one"]);
    change(&mut socket, "config.apply", &home.read(home.config_path()).replace("\"one\"", "\"two\""))
        .unwrap();
    assert_eq!(agent_ids(&mut socket), ["two"]);
}

#[test]
fn a_changed_token_shuts_out_the_old_one() {
    let home = home!();
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    home.configure(json!({ "gateway": { "auth": { "token": "a-brand-new-token" } } }));
    socket.closed();
    assert!(Socket::open(gateway.port()).try_call("connect", Socket::connect_params(TOKEN)).is_err());
    Socket::connect(gateway.port(), "a-brand-new-token");
}
