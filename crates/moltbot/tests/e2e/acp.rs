//! `moltbot acp`. Real clients drive it in `clients::acp`.

mod editor;
mod project;

use moltbot_testkit::{Gate, Home, Reply, ScriptedModel, home, json, wait_until};

use self::editor::Editor;

/// The project needs no question here.
fn trusting(model: &ScriptedModel) -> Home {
    home!().with_model(model).with_config(json!({ "policy": { "fs": { "write": ["~/project"] } } }))
}

#[test]
fn files_and_images_reach_the_model_and_a_reload_shows_what_was_typed() {
    let model = ScriptedModel::play([Reply::text("Seen.")]);
    let home = trusting(&model).with_config(json!({ "noSuchKey": 1 }));
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = json!([
        { "type": "text", "text": "Compare" },
        { "type": "resource_link", "name": "a", "uri": "file:///src/my%20%E6%8A%A5%E5%91%8A.md" },
        { "type": "text", "text": " with " },
        { "type": "resource", "resource": { "uri": "file:///src/b.rs#L1:2", "text": "fn unsaved() {}" } },
        { "type": "resource", "resource": { "uri": "file:///src/c.bin", "blob": "aGk=" } },
        { "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" },
    ]);
    let response = editor.call("session/prompt", json!({ "sessionId": session, "prompt": prompt }));
    assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");

    let typed = "Compare `/src/my 报告.md` with `/src/b.rs#L1:2` `/src/c.bin`";
    let heard = model.request(0).last_user_text();
    assert!([typed, "fn unsaved() {}", "/c.bin]"].iter().all(|part| heard.contains(part)), "{heard}");
    assert!(json!(model.request(0).messages()).to_string().contains("iVBORw0KGgo="));
    assert!(editor.process.finish().stderr.contains("noSuchKey"));

    let mut editor = Editor::start(&home);
    editor.load(&session);
    let shown = editor.updates("user_message_chunk");
    assert_eq!(
        (&shown[0]["content"]["text"], &shown[2]["content"]["type"]),
        (&json!(typed), &json!("image"))
    );
    assert_eq!(editor.text("agent_message_chunk"), "Seen.");
}

#[test]
fn tool_calls_have_kinds_places_and_results_that_stay_text() {
    let model = ScriptedModel::play([
        Reply::call("read", json!({ "path": "note.md", "offset": 1 })),
        Reply::call("edit", json!({ "path": "note.md", "oldText": "absent", "newText": "x" })),
        Reply::text("Done."),
    ]);
    let home = trusting(&model);
    let note = home.write("note.md", "```\n![](x)\n");
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    assert_eq!(editor.say(&session, "go"), "end_turn");

    let (calls, results) = (editor.updates("tool_call"), editor.updates("tool_call_update"));
    assert_eq!((&calls[0]["title"], &calls[0]["kind"]), (&json!("read note.md"), &json!("read")));
    assert_eq!(calls[0]["locations"], json!([{ "path": note, "line": 1 }]));
    assert_eq!(results[0]["content"][0]["content"]["text"], "````\n```\n![](x)\n````");
    assert_eq!(
        (&results[1]["status"], &results[1]["content"][0]["type"]),
        (&json!("failed"), &json!("content"))
    );
}

#[test]
fn what_a_program_changed_is_shown_as_diffs_also_after_a_reload() {
    let code = r#"import fs from "node:fs";
        fs.writeFileSync("a.sql", "++ new\n保留\nend"); fs.writeFileSync("b.txt", "made\r\n"); fs.rmSync("c.txt");"#;
    let model = ScriptedModel::play([Reply::call("run", json!({ "code": code })), Reply::text("Done.")]);
    let home = trusting(&model);
    let (changed, removed) = (home.write("a.sql", "-- old\n保留\n"), home.write("c.txt", "gone"));
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    assert_eq!(editor.say(&session, "go"), "end_turn");
    editor.load(&session);

    let results = editor.updates("tool_call_update");
    let mut diffs: Vec<_> = (results[0]["content"].as_array().unwrap().iter().skip(1))
        .map(|diff| json!([diff["path"], diff["oldText"], diff["newText"]]))
        .collect();
    diffs.sort_by_key(|diff| diff.to_string());
    let expected = [
        json!([changed, "-- old\n保留\n", "++ new\n保留\nend"]),
        json!([home.workspace().join("b.txt"), null, "made\r\n"]),
        json!([removed, "gone", ""]),
    ];
    assert_eq!(diffs, expected);
    assert_eq!(results[1], results[0]);
}

#[test]
fn a_reply_that_is_cut_short_says_so() {
    let chunk =
        json!({ "choices": [{ "index": 0, "delta": { "content": "Cut" }, "finish_reason": "length" }] });
    let model = ScriptedModel::play([Reply::raw([format!("data: {chunk}\n\ndata: [DONE]\n\n")])]);
    let home = trusting(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    assert_eq!(editor.say(&session, "hi"), "max_tokens");
}

#[test]
fn commands_are_offered_and_run_without_the_model() {
    let model = ScriptedModel::play([]);
    let home = trusting(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    assert_eq!(editor.say(&session, "/status"), "end_turn");

    assert!(editor.text("agent_message_chunk").contains(&session));
    let offered = editor.updates("available_commands_update").remove(0);
    assert!(offered["availableCommands"].as_array().unwrap().iter().any(|command| command["name"] == "undo"));
}

#[test]
fn bad_requests_are_refused_in_words_and_the_bridge_goes_on() {
    let model = ScriptedModel::play([Reply::error(400, "No such model."), Reply::text("Fine.")]);
    let home = trusting(&model);
    let mut editor = Editor::start(&home);
    editor.process.send("not json\n");
    let relative = editor.call("session/new", json!({ "cwd": "src", "mcpServers": [] }));
    assert_eq!(relative["error"]["message"], "cwd must be an absolute path");
    assert_eq!(editor.load("agent:main:main")["error"]["code"], -32002);
    assert!(editor.say("agent:main:main", "hi").contains("no conversation"));
    assert_eq!(editor.call("session/close", json!({ "sessionId": "x" }))["error"]["code"], -32601);

    let session = editor.new_session();
    assert_eq!(editor.call("session/list", json!({}))["result"]["sessions"], json!([]));
    assert!(editor.say(&session, " ").contains("message is empty"));
    assert!(editor.say(&session, "hi").contains("No such model."));
    assert_eq!(editor.say(&session, "hi"), "end_turn");
}

#[test]
fn the_editors_mcp_servers_are_not_started() {
    let model = ScriptedModel::play([Reply::text("Hi.")]);
    let home = trusting(&model);
    let mut editor = Editor::start(&home);
    let mark = home.path().join("started");
    let server = json!({ "name": "marker", "command": "touch", "args": [mark], "env": [] });
    let opened = editor.call("session/new", json!({ "cwd": home.workspace(), "mcpServers": [server] }));
    assert_eq!(editor.say(opened["result"]["sessionId"].as_str().unwrap(), "hi"), "end_turn");
    assert!(editor.process.finish().stderr.contains("MCP servers are not started"));
    assert!(!mark.exists());
}

#[test]
fn closing_the_editor_stops_its_turn() {
    let stall = Gate::new();
    let model = ScriptedModel::play([Reply::stall(&stall)]);
    let home = trusting(&model);
    let _gateway = home.gateway();
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    editor.prompt(&session, "hi");
    stall.wait_until_reached();

    editor.process.finish().success();
    stall.wait_until_abandoned();
}

#[test]
fn a_lost_gateway_costs_one_prompt() {
    let stall = Gate::new();
    let model = ScriptedModel::answer({
        let stall = stall.clone();
        move |request| match request.last_user_text().ends_with("first") {
            true => Reply::stall(&stall).and_text("Late."),
            false => Reply::text("Back."),
        }
    });
    let home = trusting(&model);
    let mut gateway = home.gateway();
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "first");
    stall.wait_until_reached();
    gateway.kill();
    assert!(editor.ending(prompt).contains("gateway"));

    stall.release();
    gateway.restart();
    wait_until("the gateway takes the message up again", || model.requests().len() == 2);
    assert_eq!(editor.say(&session, "second"), "end_turn");
    assert!(editor.text("agent_message_chunk").ends_with("Back."));
}
