//! Questions for the owner: who is asked, what an answer does, and how a question ends without one.

mod relayed;
#[cfg(target_os = "linux")]
mod terminal;

use moltbot_testkit::{
    Gateway, Home, Reply, ScriptedModel, Socket, Value, assert_has, home, json, message_text,
};

use crate::gateway::shake_hands;

const REQUESTED: &str = "exec.approval.requested";
const RESOLVED: &str = "exec.approval.resolved";
const NOBODY: &str = "nobody was there to ask";
const SAID_NO: &str = "the owner said no";

/// A home with `~/taxes/total.txt`. Its model runs `code` in each turn, and replies with the result.
fn home_running(code: &str) -> (Home, ScriptedModel) {
    let call = json!({ "code": format!("import fs from 'node:fs'; const home = process.env.HOME; {code}") });
    let model = ScriptedModel::answer(move |request| match request.last_tool_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("run", call.clone()),
    });
    let home = home!().with_model(&model);
    home.write(home.path().join("taxes/total.txt"), "forty-two");
    (home, model)
}

fn home_reading_taxes() -> (Home, ScriptedModel) {
    home_running("console.log(fs.readFileSync(home + '/taxes/total.txt', 'utf8'))")
}

fn connect_with(gateway: &Gateway, scope: &str) -> Socket {
    shake_hands(gateway.port(), json!({ "scopes": [scope] })).0
}

fn resolve(socket: &mut Socket, question: &Value, decision: &str) -> Result<Value, Value> {
    socket.try_call("exec.approval.resolve", json!({"id": question["id"], "decision": decision}))
}

fn reply(socket: &mut Socket, run: &str) -> String {
    message_text(&socket.chat_end(run)["message"])
}

fn listed(home: &Home) -> Value {
    serde_json::from_str(&home.run(&["approvals", "--json"]).success()).unwrap()
}

#[test]
fn a_program_waits_for_the_first_answer_and_goes_on() {
    let (home, model) = home_reading_taxes();
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    let question = owner.event(REQUESTED);
    let request = &question["request"];
    assert_has(request["command"].as_str().unwrap(), "May Moltbot read ~/taxes?");
    assert_eq!((&request["runId"], &request["sessionKey"]), (&json!(run), &json!("agent:main:main")));
    assert_eq!(owner.call("exec.approval.list", json!({})), json!([question]));
    assert_eq!(model.requests().len(), 1);

    assert_eq!(resolve(&mut owner, &question, "allow-once"), Ok(json!({"ok": true})));
    let again = resolve(&mut owner, &question, "allow-always").unwrap_err();
    assert_eq!(again["details"]["reason"], "APPROVAL_ALREADY_RESOLVED");
    assert_has(&reply(&mut owner, &run), "forty-two");
    let ends = owner.take_events(RESOLVED);
    assert_eq!((ends.len(), &ends[0]["decision"]), (1, &json!("allow-once")));

    // Once meant once.
    let run = owner.start_chat("main", "again");
    let question = owner.event(REQUESTED);
    resolve(&mut owner, &question, "deny").unwrap();
    assert_has(&reply(&mut owner, &run), SAID_NO);
}

#[test]
fn a_thousand_files_in_one_folder_ask_one_question() {
    let (home, _model) = home_running(
        "const read = n => fs.promises.readFile(`${home}/taxes/${n}.txt`, 'utf8');
         const texts = await Promise.all(Array.from({ length: 1000 }, (_, n) => read(n)));
         console.log('sum', texts.reduce((sum, text) => sum + Number(text), 0));",
    );
    for number in 0..1000 {
        home.write(home.path().join(format!("taxes/{number}.txt")), number.to_string());
    }
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    let question = owner.event(REQUESTED);
    resolve(&mut owner, &question, "allow-once").unwrap();
    let next = owner.frame(|frame| frame["event"] == REQUESTED || frame["payload"]["state"] == "final");
    assert_eq!(next["payload"]["runId"], run, "{next}");
    assert_has(&message_text(&next["payload"]["message"]), "sum 499500");
}

#[test]
fn always_survives_a_restart_until_it_is_revoked() {
    let (home, _model) = home_reading_taxes();
    let mut gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    let id = owner.event(REQUESTED)["id"].as_str().unwrap().to_owned();
    assert_has(&home.run(&["approvals"]).success(), &format!("answer {id} once|always|no"));
    home.run(&["approvals", "answer", &id, "always"]).success();
    assert_has(&home.run(&["approvals", "answer", &id, "no"]).failure(), "no question");
    assert_has(&reply(&mut owner, &run), "forty-two");

    gateway.kill();
    assert_has(&home.run(&["approvals", "list"]).success(), "agent main may read ~/taxes\n");
    let grant = listed(&home)["grants"][0]["id"].to_string();
    gateway.restart();
    // There is nobody to ask here, so only the grant can allow it.
    assert_has(&home.ask("again").success(), "forty-two");

    assert_eq!(
        home.run(&["approvals", "revoke", &grant]).success(),
        "Revoked: agent main may read ~/taxes\n"
    );
    assert_has(&home.run(&["approvals", "revoke", &grant]).failure(), "there is no grant");
    assert_eq!(listed(&home), json!({"questions": [], "grants": []}));
    assert_has(&home.ask("again").success(), NOBODY);
}

#[test]
fn a_question_outlives_its_client_and_only_approvers_see_or_answer_it() {
    let (home, _model) = home_reading_taxes();
    let gateway = home.gateway();
    let mut early = connect_with(&gateway, "operator.write");
    let run = gateway.connect().start_chat("main", "go");
    let question = connect_with(&gateway, "operator.approvals").event(REQUESTED);

    let mut late = connect_with(&gateway, "operator.write");
    for method in ["list", "resolve", "request", "waitDecision"] {
        let params = json!({"id": question["id"], "decision": "allow-always", "command": "x"});
        let error = late.try_call(&format!("exec.approval.{method}"), params).unwrap_err();
        assert_eq!(error["message"], "missing scope: operator.approvals");
    }

    let mut approver = connect_with(&gateway, "operator.approvals");
    assert_eq!(approver.event(REQUESTED), question);
    assert_has(&resolve(&mut approver, &question, "maybe").unwrap_err().to_string(), "params: decision");
    resolve(&mut approver, &question, "deny").unwrap();
    for bystander in [&mut early, &mut late] {
        assert_has(&reply(bystander, &run), SAID_NO);
        assert_eq!((bystander.take_events(REQUESTED), bystander.take_events(RESOLVED)), (vec![], vec![]));
    }
}

#[test]
fn an_abort_or_a_shutdown_withdraws_the_question() {
    let (home, _model) = home_reading_taxes();
    let mut gateway = home.gateway();
    let mut owner = gateway.connect();
    let assert_withdrawn = |owner: &mut Socket, run: &str, question: &Value| {
        let end = owner.event_where(RESOLVED, |end| end["id"] == question["id"]);
        assert_eq!((&end["decision"], &end["terminalReason"]), (&Value::Null, &json!("run-aborted")));
        assert_eq!(owner.chat_end(run)["state"], "aborted");
    };

    let run = owner.start_chat("main", "go");
    let question = owner.event(REQUESTED);
    owner.call("chat.abort", json!({"sessionKey": "main"}));
    assert_withdrawn(&mut owner, &run, &question);
    resolve(&mut owner, &question, "allow-always").unwrap_err();
    assert_eq!(listed(&home), json!({"questions": [], "grants": []}));

    let run = owner.start_chat("other", "go");
    let question = owner.event(REQUESTED);
    crate::lanes::ask_to_stop(&gateway);
    gateway.terminate().success();
    assert_withdrawn(&mut owner, &run, &question);
}

#[test]
fn with_nobody_to_ask_a_request_is_denied_and_reported() {
    let (home, _model) = home_reading_taxes();
    let mut piped = home.spawn(&["agent", "-m", "go"]);
    piped.send("always\n");
    let output = piped.finish();
    assert_has(&output.stderr, "nobody to ask");
    assert_has(&output.success(), NOBODY);

    let gateway = home.gateway();
    let denial = home.ask("go").success();
    assert_has(&denial, NOBODY);
    assert_has(&denial, "policy.fs.read");
    assert_has(&home.run(&["approvals", "wait"]).failure(), "no terminal");

    let mut approver = connect_with(&gateway, "operator.approvals");
    let mut script = home.spawn(&["agent", "-m", "go"]);
    let question = approver.event(REQUESTED);
    resolve(&mut approver, &question, "allow-once").unwrap();
    assert_has(&script.finish().success(), "forty-two");
}

#[test]
fn a_name_cannot_redraw_the_question() {
    let (home, _model) = home_running(r"fs.readFileSync(home + '/税\x1b[2K\n\u202e/a')");
    home.write(home.path().join("税\x1b[2K\n\u{202e}/a"), "");
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    owner.start_chat("main", "go");
    let question = owner.event(REQUESTED);
    for shown in [question["request"]["command"].as_str().unwrap(), &home.run(&["approvals"]).success()] {
        assert_has(shown, r"read ~/税\u{1b}[2K\n\u{202e}?");
        assert!(!shown.contains(['\x1b', '\u{202e}']), "{shown:?}");
    }
}

#[test]
fn a_question_is_withdrawn_when_its_program_exits() {
    let (home, _model) = home_running(
        "Cmd('cat', [home + '/taxes/total.txt']).output();
         while (!(await fs.promises.readdir('.')).includes('asked')) await new Promise(go => setTimeout(go, 20));
         process.exit(0);",
    );
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    let question = owner.event(REQUESTED);
    home.write("asked", "");
    let end = owner.event_where(RESOLVED, |end| end["id"] == question["id"]);
    assert_eq!((&end["decision"], &end["terminalReason"]), (&Value::Null, &json!("run-aborted")));
    assert_eq!(owner.chat_end(&run)["state"], "final");
    resolve(&mut owner, &question, "allow-always").unwrap_err();
    assert_eq!(listed(&home), json!({"questions": [], "grants": []}));
}

#[test]
fn a_question_too_long_to_read_is_denied_in_those_words() {
    let (home, _model) = home_running(
        "await Cmd('sh', ['-c', '税'.repeat(15000)]).output().catch(error => console.log(error.message.slice(0, 2200)))",
    );
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    assert_has(&reply(&mut owner, &run), "the question is too long");
}
