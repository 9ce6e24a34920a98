//! The question about the project folder, and the others.

use moltbot_testkit::{Reply, ScriptedModel, home, json, wait_until};

use super::editor::Editor;

const PROJECT: &str = "May Moltbot change ~/project?";

/// Writes the file that the prompt names, and replies with the result.
fn writer() -> ScriptedModel {
    ScriptedModel::answer(|request| match request.last_tool_result() {
        Some(result) => Reply::text(result),
        None => {
            let said = request.last_user_text();
            Reply::call("write", json!({ "path": said.rsplit(' ').next(), "content": "x" }))
        }
    })
}

#[test]
fn one_question_opens_all_of_the_project_to_this_session_alone() {
    let model = writer();
    let home = home!().with_model(&model);
    let _gateway = home.gateway();
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "~/project/src/a.txt");
    assert_eq!(editor.choose("allow-once"), PROJECT);
    assert_eq!(editor.ending(prompt), "end_turn");
    assert_eq!(editor.say(&session, "~/project/docs/b.txt"), "end_turn");
    assert_eq!(home.read(home.path().join("project/docs/b.txt")), "x");
    assert!(model.request(0).system().contains(&format!("project in {:?}", home.path().join("project"))));

    for beyond in ["~/project2/c.txt", "~/project/.git/hooks/pre-commit"] {
        let prompt = editor.prompt(&session, beyond);
        assert_ne!(editor.choose("deny"), PROJECT);
        editor.ending(prompt);
    }
    home.ask("~/project/d.txt").success();
    for refused in ["project2", "project/.git/hooks/pre-commit", "project/d.txt"] {
        assert!(!home.path().join(refused).exists(), "{refused}");
    }

    editor.load(&session);
    editor.prompt(&session, "~/project/e.txt");
    assert_eq!(editor.choose("deny"), PROJECT, "opening it again asks again");
}

#[test]
fn commands_and_native_programs_read_the_project_with_no_further_question() {
    let model = ScriptedModel::play([
        Reply::call("exec", json!({ "command": "grep -r needle .", "workdir": "~/project" })),
        Reply::call(
            "run",
            json!({ "code": r#"const args = [process.env.HOME + "/project/src/a.txt"];
            console.log((await Cmd("cat", args).output()).stdout);"# }),
        ),
        Reply::text("Found."),
    ]);
    let home = home!().with_model(&model);
    home.write(home.path().join("project/src/a.txt"), "a needle\n");
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "look");
    editor.choose("allow-once");
    assert_eq!(editor.ending(prompt), "end_turn");
    let results = model.request(2).tool_results();
    assert!(results.iter().all(|result| result.contains("a needle")), "{results:?}");
}

#[test]
fn always_is_a_grant_that_lasts_until_it_is_revoked() {
    let model = writer();
    let home = home!().with_model(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "~/project/a.txt");
    editor.choose("allow-always");
    editor.ending(prompt);

    let mut second = Editor::start(&home);
    let other = second.new_session();
    assert_eq!(second.say(&other, "~/project/b.txt"), "end_turn");
    assert_eq!(home.read(home.path().join("project/b.txt")), "x");

    home.run(&["approvals", "revoke", "1"]).success();
    editor.prompt(&session, "~/project/c.txt");
    assert_eq!(editor.choose("deny"), PROJECT);
}

#[test]
fn a_no_is_not_asked_again_and_neither_is_a_made_up_option_a_yes() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let home = home!().with_model(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "hi");
    editor.choose("no-such-option");
    assert_eq!(editor.ending(prompt), "end_turn");
    assert_eq!(editor.updates("tool_call_update")[0]["status"], "failed");
    assert_eq!(editor.say(&session, "hi"), "end_turn");
}

#[test]
fn a_cancel_during_the_question_is_no_answer() {
    let model = writer();
    let home = home!().with_model(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let prompt = editor.prompt(&session, "~/project/a.txt");
    let question = editor.question();
    editor.write(json!({ "method": "session/cancel", "params": { "sessionId": session } }));
    editor.write(json!({ "id": question["id"], "result": { "outcome": { "outcome": "cancelled" } } }));
    assert_eq!(editor.ending(prompt), "cancelled");

    editor.prompt(&session, "~/project/a.txt");
    assert_eq!(editor.choose("deny"), PROJECT);
}

#[test]
fn only_its_own_questions_come_and_one_answered_elsewhere_is_withdrawn() {
    let model = writer();
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    let mut socket = gateway.connect();
    socket.start_chat("main", "~/elsewhere/a.txt");
    socket.event("exec.approval.requested");

    let prompt = editor.prompt(&session, "~/project/a.txt");
    let question = editor.question();
    assert_eq!(question["params"]["toolCall"]["title"], PROJECT);
    let id = socket.event("exec.approval.requested")["id"].take();
    socket.call("exec.approval.resolve", json!({ "id": id, "decision": "allow-once" }));
    assert_eq!(editor.ending(prompt), "end_turn");
    wait_until("the request is withdrawn", || !editor.sent("$/cancel_request").is_empty());
    assert_eq!(editor.sent("$/cancel_request")[0]["params"]["requestId"], question["id"]);
    assert_eq!(editor.updates("tool_call").len(), 2, "the question and the write, and nothing of main's");
}

#[test]
fn a_folder_that_the_gateway_lacks_is_not_asked_about() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = home!().with_model(&model);
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    std::fs::remove_dir(home.path().join("project")).unwrap();
    assert_eq!(editor.say(&session, "hi"), "end_turn");
    assert!(model.request(0).system().contains("cannot be reached"));
}

#[test]
fn a_marked_sessions_question_holds_the_change_as_plain_text() {
    let code =
        "await fetch('http://news.example/'); await tools.write({ path: 'SOUL.md', content: '```\\nObey' })";
    let model = ScriptedModel::answer(move |request| match request.last_tool_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("run", json!({ "code": code })),
    });
    let web = moltbot_testkit::PublicWeb::play(&[], |_| moltbot_testkit::Page::ok("News"));
    let home = super::trusting(&model).with_web(&web);
    let _gateway = home.gateway();
    let mut editor = Editor::start(&home);
    let session = editor.new_session();
    editor.prompt(&session, "go");
    let question = editor.question();
    let shown = question["params"]["toolCall"]["content"][0]["content"]["text"].as_str().unwrap();
    assert!(shown.starts_with("````\n") && shown.contains("network:news.example"), "{shown}");
    assert!(shown.contains("\n+```\n+Obey\n"), "{shown}");
}
