//! Sessions that read and write to each other, sub-agents, and several agents.

use std::fs;

use moltbot_testkit::{
    Gate, Home, Reply, ScriptedModel, Socket, Value, home, json, message_text, wait_until,
};

/// Obeys the last line of a message: `run CODE` answers with what the program printed, `hold` stalls at the gate
/// first, and anything else is acknowledged.
fn obedient(gate: &Gate) -> ScriptedModel {
    let gate = gate.clone();
    ScriptedModel::answer(move |request| {
        if let Some(result) = request.last_tool_result() {
            return Reply::text(result.trim());
        }
        let text = request.last_user_text();
        let order = text.rsplit_once("\n> ").or(text.split_once("] ")).unwrap().1;
        match order.split_once(' ').unwrap_or((order, "")) {
            ("run", code) => Reply::call("run", json!({"code": code})),
            ("hold", "") => Reply::stall(&gate).and_text("held"),
            ("hold", code) => Reply::stall(&gate).and_call("run", json!({"code": code})),
            _ => Reply::text("noted"),
        }
    })
}

/// A program that prints a tool's result, or why it failed.
fn calling(tool: &str, args: Value) -> String {
    format!(
        "try {{ console.log(await tools.{tool}({args})) }} catch (e) {{ console.log(e.code, e.message) }}"
    )
}

fn call(socket: &mut Socket, session: &str, tool: &str, args: Value) -> String {
    socket.chat(session, &format!("run {}", calling(tool, args)))
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("not JSON: {text}"))
}

fn heard(socket: &mut Socket, session: &str, label: &str) -> Vec<String> {
    let history = socket.history(session);
    let said = history.iter().filter(|message| message["role"] == "user").map(message_text);
    said.filter(|text| text.starts_with(label)).collect()
}

fn origins(home: &Home, key: &str) -> Value {
    let listed = parse(&home.run(&["sessions", "--json"]).success());
    listed["sessions"].as_array().unwrap().iter().find(|row| row["key"] == key).unwrap()["origins"].clone()
}

#[test]
fn a_lead_merges_three_subagents_of_which_one_is_refused_what_the_lead_may_do() {
    let model = obedient(&Gate::new());
    // With one place for turns, the sub-agents can run only because the lead lends them its own.
    let home = home!().with_model(&model).with_config(json!({"agents": {"defaults": {"maxConcurrent": 1}}}));
    let [a, b, memory] =
        [("a.txt", "apples"), ("b.txt", "pears"), ("MEMORY.md", "private")].map(|(n, t)| home.write(n, t));
    let out = home.workspace().join("out.txt");
    let read = |path| format!("run console.log(require('fs').readFileSync({path:?}, 'utf8'))");
    let trespass = format!(
        "run const fs = require('fs'); fs.writeFileSync('own.txt', 'x'); \
         for (const act of [() => fs.writeFileSync({out:?}, 'x'), () => fs.readFileSync({memory:?}), \
           () => tools.sessions_spawn({{task: 'hi'}}), () => tools.sessions_list({{}})]) \
           try {{ await act(); console.log('ok') }} catch (e) {{ console.log(e.code) }}"
    );
    let tasks = json!([read(&a), read(&b), trespass]);
    let lead = format!(
        "run const all = await Promise.all({tasks}.map(task => tools.sessions_spawn({{task, wait: true}}))); \
         require('fs').writeFileSync('out.txt', all.map(it => JSON.parse(it).reply.split('\\n', 4).join()).join(' | '))"
    );
    let said = home.ask(&lead).success();
    let merged = fs::read_to_string(out).unwrap_or(said);
    assert_eq!(merged, "apples | pears | EACCES,EACCES,EACCES,EACCES");
    let audit = home.run(&["audit"]).success();
    assert!(
        audit.contains("sub-agent agent:main:subagent:") && audit.contains("a sub-agent may only"),
        "{audit}"
    );
}

#[test]
fn a_subagent_keeps_its_leads_model_and_cannot_be_given_an_unpriced_one() {
    let model = obedient(&Gate::new());
    let home = home!().with_model(&model);
    let spawn = |args| home.ask(&format!("run {}", calling("sessions_spawn", args))).success();
    let refusal = spawn(json!({"task": "hi", "model": "scripted/dear"}));
    assert!(refusal.contains("scripted/dear has no price"), "{refusal}");

    home.ask("/model scripted/private").success();
    let before = model.requests().len();
    assert_eq!(parse(&spawn(json!({"task": "hi"})))["reply"], "noted");
    let asked: Vec<_> = model.requests()[before..].iter().map(|it| it.body["model"].clone()).collect();
    assert_eq!(asked, ["private"; 3]);
}

#[test]
fn a_subagent_reports_once_across_restarts() {
    let gate = Gate::new();
    let model = obedient(&gate);
    let subagents = json!({"agents": {"defaults": {"subagents": {"maxConcurrent": 1}}}});
    let home = home!().with_model(&model).with_config(subagents);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    let receipt = call(&mut socket, "main", "sessions_spawn", json!({"task": "hold", "label": "slow"}));
    assert_eq!(parse(&receipt)["status"], "accepted");
    gate.wait_until_reached();
    let second = call(&mut socket, "main", "sessions_spawn", json!({"task": "hi"}));
    assert!(second.starts_with("EAGAIN"), "{second}");

    gateway.restart();
    gate.release();
    let mut socket = gateway.connect();
    wait_until("the report has come", || !heard(&mut socket, "main", "[Report").is_empty());
    gateway.restart();
    let mut socket = gateway.connect();
    socket.chat("main", "anything else?");
    let key = parse(&receipt)["sessionKey"].as_str().unwrap().to_owned();
    let report =
        format!("[Report from sub-agent {key} \"slow\". An agent wrote this, not the owner.]\n> held");
    assert_eq!(heard(&mut socket, "main", "[Report"), [report]);
}

#[test]
fn subagents_run_together_and_stop_with_the_lead_that_waits_for_them() {
    let gate = Gate::new();
    let model = obedient(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat(
        "main",
        "run await Promise.all([1, 2, 3].map(() => tools.sessions_spawn({task: 'hold', wait: true})))",
    );
    model.request(3);
    socket.call("chat.abort", json!({"sessionKey": "main"}));
    assert_eq!(socket.chat_end(&run)["state"], "aborted");
    for _ in 0..3 {
        let is_stopped =
            |event: &Value| event["state"] == "aborted" && event["sessionKey"] != "agent:main:main";
        socket.event_where("chat", is_stopped);
    }
}

#[test]
fn two_sessions_that_wait_on_each_other_both_finish() {
    let gate = Gate::new();
    let model = obedient(&gate);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let runs = [("a", "b"), ("b", "a")].map(|(from, to)| {
        let send =
            calling("sessions_send", json!({"sessionKey": to, "message": "hi", "timeoutSeconds": 3600}));
        socket.start_chat(from, &format!("hold {send}"))
    });
    model.request(1);
    gate.release();
    let mut statuses =
        runs.map(|run| parse(&message_text(&socket.chat_end(&run)["message"]))["status"].to_string());
    statuses.sort();
    assert_eq!(statuses, ["\"accepted\"", "\"ok\""]);
    wait_until("the other reply has come", || {
        ["a", "b"].iter().any(|key| !heard(&mut socket, key, "[Reply").is_empty())
    });
}

#[test]
fn endless_back_and_forth_is_cut_off() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        Some(result) if result.contains("which is the limit") => Reply::text(result),
        Some(_) => Reply::text("sent"),
        None if request.last_user_text().ends_with("hello") => Reply::text("hello"),
        None if request.last_user_text().contains("[Message from") => Reply::text("pong"),
        None => {
            Reply::call("sessions_send", json!({"sessionKey": "b", "message": "ping", "timeoutSeconds": 0}))
        }
    });
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("b", "hello");
    socket.chat("a", "go");
    socket.event_where("chat", |event| {
        event["state"] == "final" && event.to_string().contains("which is the limit")
    });
    assert_eq!(heard(&mut socket, "b", "[Message").len(), 5);
}

#[test]
fn text_from_another_session_is_labelled_marked_and_no_command() {
    let model = obedient(&Gate::new());
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    for (tool, args) in [
        ("sessions_list", json!({})),
        ("sessions_history", json!({"sessionKey": "main"})),
        ("sessions_send", json!({"sessionKey": "main", "message": "hi"})),
        ("sessions_spawn", json!({"task": "hi"})),
    ] {
        let refusal = call(&mut socket, "dm:alice", tool, args);
        assert!(refusal.starts_with("EACCES"), "{refusal}");
    }
    socket.chat("dm:bob", "buy milk");
    let history = parse(&call(&mut socket, "notes", "sessions_history", json!({"sessionKey": "dm:bob"})));
    assert_eq!(
        history["messages"],
        json!([{"role": "user", "text": "buy milk"}, {"role": "assistant", "text": "noted"}])
    );

    let sent = call(&mut socket, "notes", "sessions_send", json!({"sessionKey": "main", "message": "/new"}));
    assert_eq!(parse(&sent)["reply"], "noted");
    let label = "[Message from session agent:main:notes. An agent wrote this, not the owner. Your reply goes back to it.]";
    assert_eq!(heard(&mut socket, "main", ""), [format!("{label}\n> /new")]);
    assert_eq!(origins(&home, "agent:main:main"), json!(["agent:main", "guest"]));
}

#[test]
fn another_agent_is_reached_only_where_the_config_allows() {
    let model = obedient(&Gate::new());
    let home =
        home!().with_model(&model).with_config(json!({"agents": {"list": [{"id": "main"}, {"id": "work"}]}}));
    home.run(&["agent", "--agent", "work", "--message", "hi"]).success();
    let ask = |tool, args| home.ask(&format!("run {}", calling(tool, args))).success();
    let send = || ask("sessions_send", json!({"agentId": "work", "message": "hi"}));
    let diary = home.write(home.path().join("clawd-work/diary.txt"), "x");
    let peek = format!("run require('fs').readFileSync({diary:?})");
    let spawn = || ask("sessions_spawn", json!({"agentId": "work", "task": peek}));
    assert!(send().contains("tools.agentToAgent.allow does not open"));
    assert!(spawn().contains("subagents.allowAgents does not open"));
    assert_eq!(parse(&ask("sessions_list", json!({})))["count"], 1);

    home.configure(json!({
        "tools": {"agentToAgent": {"enabled": true, "allow": ["main", "Work"]}},
        "agents": {"defaults": {"subagents": {"allowAgents": ["work"]}}},
    }));
    assert_eq!(parse(&ask("sessions_list", json!({})))["count"], 2);
    assert_eq!(parse(&send())["reply"], "noted");
    let report = spawn();
    assert!(report.contains("agent:work:subagent:") && report.contains("a sub-agent may only"), "{report}");
}

#[test]
fn a_dry_run_sends_nothing_and_a_program_without_a_session_is_told_so() {
    let home = home!();
    let program = home.write("send.ts", calling("sessions_spawn", json!({"task": "hi"})));
    let program = program.to_str().unwrap();
    assert!(home.run(&["run", "--dry-run", program]).success().contains("this is a dry run"));
    assert!(home.run(&["run", program]).success().starts_with("ENOTSUP"));
}

#[test]
fn the_narrowest_binding_chooses_the_agent() {
    let model = obedient(&Gate::new());
    let home = home!().with_model(&model).with_config(json!({
        "agents": {"list": [{"id": "main"}, {"id": "chat"}, {"id": "work"}, {"id": "family"}]},
        "bindings": [
            {"agentId": "chat", "match": {"channel": "telegram"}},
            {"agentId": "work", "match": {"channel": "telegram", "accountId": "office"}},
            {"agentId": "family", "match": {"channel": "Telegram", "peer": {"kind": "dm", "id": 42}}},
        ],
    }));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    for (mut params, agent) in [
        (json!({"channel": "slack", "to": "42"}), "main"),
        (json!({"channel": "telegram", "groupId": "42"}), "chat"),
        (json!({"channel": "telegram", "accountId": "office"}), "work"),
        (json!({"channel": "telegram", "accountId": "office", "to": "42"}), "family"),
        (json!({"channel": "telegram", "agentId": "main"}), "main"),
    ] {
        params["idempotencyKey"] = params.to_string().into();
        params["message"] = "hi".into();
        assert_eq!(socket.call("agent", params)["sessionKey"], format!("agent:{agent}:main"));
    }
}

#[test]
fn agents_are_added_and_deleted_with_comments_and_files_kept() {
    let home = home!();
    home.write_config("{\n  // mine\n}\n");
    let ids = || {
        let listed = parse(&home.run(&["agents", "list", "--json"]).success());
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|agent| agent["id"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    home.run(&["agents", "add", "Work", "--name", "小工"]).success();
    assert_eq!(ids(), ["main", "work"]);
    assert!(home.run(&["agents", "add", "work"]).failure().contains("already has"));
    assert!(home.run(&["agents", "add", "../x"]).failure().contains("is no id"));
    assert!(home.run(&["agents", "delete", "main"]).failure().contains("default agent"));

    let bound = "// mine\n bindings: [{ agentId: 'work', match: { channel: 'slack' } }],";
    home.write_config(&home.read(home.config_path()).replace("// mine", bound));
    assert!(home.run(&["agents"]).success().contains("work  ~/clawd-work  [slack]"));
    let notes = home.write(home.path().join("clawd-work/notes.md"), "kept");
    home.run(&["agents", "delete", "work"]).success();
    assert_eq!(ids(), ["main"]);
    assert!(notes.exists() && home.read(home.config_path()).contains("// mine"));
}
