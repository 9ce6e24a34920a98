//! The methods behind the web app's Manage pages.

use std::os::unix::fs::symlink;

use moltbot_testkit::{Reply, ScriptedModel, Socket, TOKEN, Value, home, json, wait_until};

fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn a_save_can_be_undone_and_never_overwrites_another_edit() {
    let home = home!();
    home.write("MEMORY.md", "\u{feff}茶\r\n");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let read = socket.call("workspace.read", json!({ "path": "MEMORY.md" }));
    assert_eq!(read["content"], "\u{feff}茶\r\n");

    let save = |hash: &Value| json!({ "path": "MEMORY.md", "content": "mine", "baseHash": hash });
    let saved = socket.call("workspace.write", save(&read["hash"]));
    assert_eq!(home.read("MEMORY.md"), "mine");
    home.run(&["undo", &saved["changeset"].to_string()]);
    assert_eq!(home.read("MEMORY.md"), "\u{feff}茶\r\n");

    home.write("MEMORY.md", "theirs");
    let delete = json!({ "path": "MEMORY.md", "delete": true, "baseHash": read["hash"] });
    for stale in [save(&read["hash"]), save(&Value::Null), delete] {
        assert_eq!(socket.try_call("workspace.write", stale).unwrap_err()["details"]["code"], "CONFLICT");
    }
    assert_eq!(home.read("MEMORY.md"), "theirs");
}

#[test]
fn only_text_that_the_agent_may_read_is_shown() {
    let home = home!().with_config(json!({ "policy": { "fs": { "deny": ["**/.env"] } } }));
    home.write(".env", "KEY=needle");
    home.write("photo.png", b"\x89PNG\0needle");
    home.write("huge.txt", "x".repeat(3 << 20));
    home.write("memory/Needle.md", format!("one\n{}the NEEDLE", "长".repeat(500)));
    symlink(home.config_path(), home.workspace().join("link")).unwrap();
    let gateway = home.gateway();
    let mut socket = gateway.connect();

    for (path, expected) in [
        (".env", "not allowed"),
        ("link", "not allowed"),
        ("../notes.md", "not a path inside"),
        (home.config_path().to_str().unwrap(), "not a path inside"),
        ("photo.png", "not UTF-8 text"),
        ("huge.txt", "larger than 2 MiB"),
    ] {
        let error = socket.try_call("workspace.read", json!({ "path": path })).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(expected), "{path}: {error}");
    }
    let found = socket.call("workspace.search", json!({ "query": "needle" }))["matches"].take();
    assert_eq!(column(&found, "path"), ["memory/Needle.md"; 2]);
    assert_eq!(column(&found, "line"), [Value::Null, json!(2)]);
    assert_eq!(found[1]["text"], format!("…{}the NEEDLE", "长".repeat(46)));
    assert_eq!(socket.call("workspace.list", json!({}))["entries"][0]["name"], "memory");
}

#[test]
fn the_audit_log_is_searched_and_paged_and_usage_is_summed() {
    let reads = ["a_1", "a_2", "ab3"].map(|name| Reply::call("read", json!({ "path": name })));
    let model = ScriptedModel::play(reads.into_iter().chain([Reply::text("Done.")]));
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "Read them");
    assert_eq!(socket.call("usage.report", json!({}))["days"][0]["calls"], 4);

    let query = |before: &Value| json!({ "search": "READ ~/clawd/a_", "limit": 1, "before": before });
    wait_until("the log is written", || socket.call("audit.list", query(&Value::Null))["hasMore"] == true);
    let first = socket.call("audit.list", query(&Value::Null));
    let second = socket.call("audit.list", query(&first["entries"][0]["id"]));
    assert_eq!(column(&first["entries"], "resource"), ["~/clawd/a_2"]);
    assert_eq!(column(&second["entries"], "resource"), ["~/clawd/a_1"]);
    assert_eq!(second["hasMore"], false);
}

#[test]
fn a_client_that_may_only_chat_cannot_manage() {
    let home = home!();
    let gateway = home.gateway();
    let (mut socket, mut connect) = (Socket::open(gateway.port()), Socket::connect_params(TOKEN));
    connect["scopes"] = json!(["operator.write"]);
    socket.event("connect.challenge");
    socket.call("connect", connect);
    let methods = "workspace.list workspace.read workspace.write workspace.search grants.list grants.revoke config.validate";
    for method in methods.split(' ') {
        assert_eq!(socket.try_call(method, json!({})).unwrap_err()["code"], "FORBIDDEN", "{method}");
    }
}
