//! `moltbot agent`, and bare `moltbot` with no terminal.

use std::process::Stdio;

use moltbot_testkit::{Gate, Reply, ScriptedModel, Value, home, json};

use super::{echo, texts};

#[test]
fn the_reply_alone_is_printed_and_cannot_steer_the_terminal() {
    let model = ScriptedModel::play([
        Reply::thinking("Hm.").and_call("read", json!({"path": "AGENTS.md"})),
        Reply::text("a\u{1b}]0;title\u{7}b\r\n\t你好\u{9b}"),
    ]);
    let output = home!().with_model(&model).ask("hi");
    assert_eq!(output.stderr, "");
    assert_eq!(output.success(), "a]0;titleb\n\t你好\n");
}

#[test]
fn a_turn_goes_through_the_running_gateway_unless_it_is_local() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut watcher = gateway.connect();

    assert_eq!(home.run(&["agent", "--local", "-m", "here"]).success(), "re here\n");
    assert_eq!(home.ask("there").success(), "re there\n");
    assert_eq!(watcher.event_where("chat", super::is_ending)["message"]["content"][0]["text"], "re there");
    assert_eq!(texts(&mut watcher, "main"), ["here", "re here", "there", "re there"]);
}

#[test]
fn flags_choose_the_session_and_json_reports_it() {
    let model = echo(&Gate::new());
    let agents = json!({"agents": {"list": [{"id": "main"}, {"id": "work"}]}});
    let home = home!().with_model(&model).with_config(agents);
    let cases: [(&[&str], &str); 3] = [
        (&["--agent", "work"], "agent:work:main"),
        (&["--session-key", "Notes"], "agent:main:notes"),
        (&["--agent", "work", "--session-id", "42"], "agent:work:explicit:42"),
    ];
    for (flags, key) in cases {
        let printed = home.run(&[&["agent", "--json", "-m", "hi"], flags].concat()).success();
        let outcome: Value = serde_json::from_str(&printed).unwrap();
        assert_eq!((&outcome["status"], &outcome["sessionKey"]), (&json!("ok"), &json!(key)));
        assert_eq!(outcome["result"]["payloads"][0]["text"], "re hi");
    }
    let error =
        home.run(&["agent", "-m", "hi", "--agent", "work", "--session-key", "agent:main:x"]).failure();
    assert!(error.contains("does not belong to the agent"), "{error}");
}

#[test]
fn ctrl_c_aborts_the_turn_wherever_it_runs() {
    for through_gateway in [false, true] {
        let gate = Gate::new();
        let model = echo(&gate);
        let home = home!().with_model(&model);
        let _gateway = through_gateway.then(|| home.gateway());
        let mut agent = home.spawn(&["agent", "-m", "hold"]);
        agent.wait_for_stdout("Holding");
        agent.signal("INT");
        let output = agent.finish();
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(130), "Holding\n", "Stopped.\n"));
        gate.wait_until_abandoned();
    }
}

#[test]
fn a_gateway_that_dies_mid_turn_is_an_error() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut agent = home.spawn(&["agent", "-m", "hold"]);
    agent.wait_for_stdout("Holding");
    gateway.kill();
    let error = agent.finish().failure();
    assert!(error.starts_with("error: ") && error.contains("gateway"), "{error}");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    for flags in [&[][..], &["--json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut agent = home.command();
        let output = agent
            .args(["agent", "-m", "hi"])
            .args(flags)
            .stdin(Stdio::null())
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), String::new())
        );
    }
}

#[test]
fn with_no_model_a_turn_says_how_to_get_one() {
    let home = home!();
    let local = home.ask("hi").failure();
    assert!(local.contains("ANTHROPIC_API_KEY") && local.to_lowercase().contains("ollama"), "{local}");
    let _gateway = home.gateway();
    assert_eq!(home.ask("hi").failure(), local);
}

#[test]
fn with_no_terminal_the_bare_command_sets_up_and_serves() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model).with_env("MOLTBOT_GATEWAY_PORT", "0");
    let mut first = home.spawn(&[]);
    let ready = first.wait_for_line("ws://127.0.0.1:");
    assert!(home.workspace().join("AGENTS.md").exists());
    assert_eq!(home.ask("hi").success(), "re hi\n");

    let second = home.run(&[]).success();
    assert!(
        second.contains("already running") && second.contains(ready.rsplit(' ').next().unwrap()),
        "{second}"
    );
    first.signal("INT");
    first.finish().success();
}
