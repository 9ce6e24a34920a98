//! Other people's ACP clients against `moltbot acp`: a turn, a permission request, a cancel and a reload.

use std::fs;
use std::process::Command;

use moltbot_testkit::{Gate, Home, Process, Reply, ScriptedModel, home, json};

use super::Clients;

const BINARY: &str = env!("CARGO_BIN_EXE_moltbot");

#[test]
fn the_official_sdk_is_served_in_messages_that_fit_its_schema() {
    let Some(clients) = Clients::installed("@agentclientprotocol/sdk") else { return };
    let (home, model, _) = scene();
    clients.write("acp-sdk.ts", include_str!("../../clients/acp-sdk.ts").into());

    let mut script = node(&clients, &home);
    Process::spawn(script.args(["acp-sdk.ts", BINARY]).arg(home.path().join("project"))).finish().success();
    check(&home, &model);
}

#[test]
fn acpx_is_served() {
    let Some(clients) = Clients::installed("acpx") else { return };
    let (home, model, stall) = scene();
    let _gateway = home.gateway();
    let acpx = |args: &[&str]| {
        let mut command = node(&clients, &home);
        command
            .arg(clients.folder.join("node_modules/acpx/dist/cli.js"))
            .current_dir(home.path().join("project"));
        // Its helper process, and so the bridge, ends a second after the last prompt.
        command.args([
            "--agent",
            &format!("{BINARY:?} acp"),
            "--approve-all",
            "--ttl",
            "1",
            "--format",
            "json",
        ]);
        Process::spawn(command.args(args))
    };

    acpx(&["sessions", "new"]).finish().success();
    let turn = acpx(&["prompt", "edit"]).finish().success();
    for part in ["session/request_permission", "May Moltbot change ~/project?", "Edited.", "end_turn"] {
        assert!(turn.contains(part), "{part} is not in {turn}");
    }

    let mut stalled = acpx(&["prompt", "stall"]);
    stall.wait_until_reached();
    acpx(&["cancel"]).finish().success();
    assert!(stalled.finish().stdout.contains(r#""stopReason":"cancelled""#));

    let is_running = || acpx(&["status"]).finish().success().contains(r#""pid":"#);
    moltbot_testkit::wait_until("acpx lets the bridge go", || !is_running());
    let reloaded = acpx(&["prompt", "again"]).finish().success();
    assert!(reloaded.contains("session/load") && !reloaded.contains("session/new"), "{reloaded}");
    acpx(&["sessions", "close"]).finish().success();
    check(&home, &model);
}

fn scene() -> (Home, ScriptedModel, Gate) {
    let stall = Gate::new();
    let model = ScriptedModel::play([
        Reply::thinking("Simple.")
            .and_call("edit", json!({ "path": "~/project/a.txt", "oldText": "old", "newText": "new" })),
        Reply::text("Edited."),
        Reply::text("Hold on, please. ").and_stall(&stall),
        Reply::text("I remember."),
    ]);
    let home = home!().with_model(&model);
    home.write(home.path().join("project/a.txt"), "old\n");
    (home, model, stall)
}

fn check(home: &Home, model: &ScriptedModel) {
    assert_eq!(fs::read_to_string(home.path().join("project/a.txt")).unwrap(), "new\n");
    assert!(model.request(3).assistant_texts().contains(&"Edited.".to_owned()), "the context was lost");
}

/// Node, with the environment that the bridge is to inherit.
fn node(clients: &Clients, home: &Home) -> Command {
    let (mut node, moltbot) = (clients.node(), home.command());
    node.envs(
        moltbot
            .get_envs()
            .filter(|(name, _)| *name != "PATH")
            .filter_map(|(name, value)| Some((name, value?))),
    );
    node
}
