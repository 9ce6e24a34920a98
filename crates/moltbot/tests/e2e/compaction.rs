//! Long conversations in a small window, and the main session's fresh start.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use moltbot_testkit::{Gate, Home, ModelRequest, Reply, ScriptedModel, Socket, Value, Wire, home, json};

const WINDOW: usize = 16_384;
const LONGEST_REPLY: usize = 2048;

/// Four bytes of ASCII to a token, and one for any other character.
fn tokens(request: &ModelRequest) -> usize {
    let body = request.body.to_string();
    let ascii = body.bytes().filter(u8::is_ascii).count();
    ascii / 4 + (body.chars().count() - ascii)
}

fn overflows(request: &ModelRequest) -> bool {
    tokens(request) + LONGEST_REPLY > WINDOW
}

fn wants_summary(request: &ModelRequest) -> bool {
    request.system().contains("You write the summary")
}

fn wants_notes(request: &ModelRequest) -> bool {
    request.last_user_text().contains("about to be compacted")
}

/// The words in the user's messages that begin with `mark`, each once.
fn marked(request: &ModelRequest, mark: &str) -> String {
    let texts = request.user_texts().join(" ");
    let words = texts.split_whitespace().filter(|word| word.starts_with(mark));
    Vec::from_iter(std::collections::BTreeSet::from_iter(words)).join("\n")
}

/// Refuses what does not fit. Its summaries hold only words like `RULE:x`, and its notes only those like `FACT:x`.
fn small(request: &ModelRequest, chat: impl FnOnce() -> Reply) -> Reply {
    if overflows(request) {
        Reply::error(400, "prompt is too long")
    } else if wants_summary(request) {
        Reply::text(format!("Summed up.\n{}", marked(request, "RULE:")))
    } else if wants_notes(request) {
        Reply::text(format!("{} NO_REPLY", marked(request, "FACT:")))
    } else {
        chat()
    }
}

fn agreeable() -> ScriptedModel {
    ScriptedModel::answer(|request| small(request, || Reply::text("Fine.")))
}

fn home_with(model: &ScriptedModel, window: usize) -> Home {
    let models = json!([{"id": "model", "contextWindow": window, "maxTokens": LONGEST_REPLY}]);
    home!().with_model(model).with_config(json!({"models": {"providers": {"scripted": {"models": models}}}}))
}

/// About 1,000 tokens.
fn page() -> String {
    "今天的天气很好。".repeat(125)
}

fn read_all(folder: PathBuf, extension: &str) -> String {
    let files = fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path());
    let wanted = files.filter(|path| path.extension().is_some_and(|found| found == extension));
    wanted.map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn notes(home: &Home) -> String {
    read_all(home.workspace().join("memory"), "md")
}

fn transcripts(home: &Home) -> String {
    read_all(home.state().join("agents/main/sessions"), "jsonl")
}

fn compaction_events(socket: &mut Socket) -> Vec<Value> {
    let events = socket.take_events("agent").into_iter().filter(|event| event["stream"] == "compaction");
    events.map(|event| event["data"].clone()).collect()
}

/// Gives the main session these messages of the user's, all said at `timestamp`.
fn adopt(home: &Home, texts: &[String], timestamp: u64) {
    let line = |(id, text): (usize, &String)| {
        let message = json!({"role": "user", "content": text, "timestamp": timestamp});
        let parent = id.checked_sub(1).map(|parent| parent.to_string());
        format!(
            "{}\n",
            json!({"type": "message", "id": id.to_string(), "parentId": parent, "message": message})
        )
    };
    let folder = home.state().join("agents/main/sessions");
    home.write(folder.join("sessions.json"), r#"{"agent:main:main": {"sessionId": "old"}}"#);
    home.write(folder.join("old.jsonl"), texts.iter().enumerate().map(line).collect::<String>());
}

#[test]
fn two_thousand_turns_never_overflow_16k_and_keep_a_fact_from_the_third() {
    let model = ScriptedModel::answer(|request| {
        small(request, || match request.last_tool_result() {
            Some(result) => Reply::text(result),
            None if request.last_user_text().ends_with("Which locker?") => {
                Reply::call("memory_search", json!({"query": "locker"}))
            }
            None => Reply::text("明白。"),
        })
    });
    let home = home_with(&model, WINDOW).with_config(json!({"session": {"reset": {"mode": "off"}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let mut events = Vec::new();
    for turn in 1..2000 {
        let text = match turn {
            3 => "FACT:locker-4711 RULE:ask-before-deleting-mail".to_owned(),
            _ => format!("Turn {turn}: {}", "天气很好 and so on. ".repeat(turn % 20)),
        };
        socket.chat("main", &text);
        events.extend(compaction_events(&mut socket));
        socket.take_events("chat");
    }
    let answer = socket.chat("main", "Which locker?");
    events.extend(compaction_events(&mut socket));

    assert!(answer.contains("locker-4711"), "{answer}");
    let requests = model.requests();
    assert!(!requests.iter().any(overflows));
    let last = requests.last().unwrap();
    assert!(
        last.user_texts()[0].contains("RULE:ask-before-deleting-mail") && last.system().contains("# Rules")
    );
    let transcript = transcripts(&home);
    let compactions = transcript.matches(r#""type":"compaction""#).count();
    assert!(compactions > 10 && transcript.contains("Turn 1: "));
    assert_eq!(requests.iter().filter(|request| wants_notes(request)).count(), compactions);
    assert_eq!(events.iter().filter(|event| event["completed"] == true).count(), compactions);
    assert_eq!(events.len(), compactions * 2);
}

#[test]
fn a_long_turn_keeps_its_request_and_is_resumed_after_a_kill() {
    for wire in Wire::BOTH {
        let (gate, is_killed) = (Gate::new(), Arc::new(AtomicBool::new(false)));
        let (held, killed) = (gate.clone(), is_killed.clone());
        let model = ScriptedModel::answer(move |request| {
            small(request, || match request.user_texts()[0].contains("<summary>") {
                false => {
                    Reply::call("read", json!({"path": format!("{}.txt", request.tool_results().len())}))
                }
                true if killed.load(Ordering::SeqCst) => Reply::text("Read."),
                true => Reply::stall(&held),
            })
        })
        .over(wire);
        let home = home_with(&model, WINDOW);
        (0..12).for_each(|number| drop(home.write(format!("{number}.txt"), page())));
        let mut gateway = home.gateway();
        let mut socket = gateway.connect();
        socket.start_chat("main", "Read them all, in order.");
        gate.wait_until_reached();
        let before = model.requests();
        is_killed.store(true, Ordering::SeqCst);
        gateway.restart();

        let resumed = model.request(before.len());
        assert_eq!(resumed.messages().last(), before.last().unwrap().messages().last());
        assert!(resumed.user_texts()[0].ends_with("Read them all, in order."), "{:?}", resumed.user_texts());
        assert!(resumed.last_tool_result().unwrap().contains(&page()));
        assert!(!before.iter().any(overflows));
    }
}

#[test]
fn a_window_smaller_than_the_config_says_is_met_by_compacting() {
    let model = agreeable();
    let home = home_with(&model, 200_000);
    adopt(&home, &[vec!["RULE:be-brief".to_owned()], vec![page(); 30]].concat(), 0);
    let output = home.ask("Still there?");
    assert!(output.stderr.contains("compacting the conversation"), "{}", output.stderr);
    assert_eq!(output.success(), "Fine.\n");
    assert!(model.requests().last().unwrap().user_texts()[0].contains("RULE:be-brief"));
}

#[test]
fn a_history_of_many_windows_is_summarised_in_chunks() {
    let model = agreeable();
    let home = home_with(&model, WINDOW);
    let texts: Vec<_> = (0..90).map(|number| format!("RULE:{number}. {}", page())).collect();
    adopt(&home, &texts, 0);
    home.ask("Still there?").success();
    let requests = model.requests();
    assert!(!requests.iter().any(overflows));
    assert_eq!(marked(requests.last().unwrap(), "RULE:").lines().count(), 90);
}

#[test]
fn a_huge_result_and_a_huge_message_go_to_files() {
    let model = ScriptedModel::answer(|request| {
        small(request, || match request.last_tool_result() {
            None if request.last_user_text().ends_with("Print.") => {
                Reply::call("run", json!({"code": "console.log('始' + '字'.repeat(6000) + '终')"}))
            }
            _ => Reply::text("Fine."),
        })
    });
    let home = home_with(&model, WINDOW);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let huge = format!("Proofread: {} Thanks.", page().repeat(60));
    for text in [&huge, "Print.", "Still there?"] {
        assert_eq!(socket.chat("main", text), "Fine.");
    }

    assert!(!model.requests().iter().any(overflows));
    let (message, result) = (model.request(0).last_user_text(), model.request(2).last_tool_result().unwrap());
    assert!(
        message.contains("Proofread: ") && message.contains(" Thanks.") && message.contains("oversized/")
    );
    assert!(result.contains('始') && result.contains('终') && result.contains("oversized/"), "{result}");
    let kept = read_all(home.workspace().join("oversized"), "txt");
    assert!(kept.contains(&huge) && kept.contains(&"字".repeat(6000)));
}

#[test]
fn a_compaction_that_fails_or_is_stopped_discards_nothing_and_the_next_message_runs() {
    let gate = Gate::new();
    let summaries = std::sync::Mutex::new(vec![Reply::stall(&gate), Reply::error(400, "not today")]);
    let model = ScriptedModel::answer(move |request| {
        let scripted = wants_summary(request).then(|| summaries.lock().unwrap().pop()).flatten();
        scripted.unwrap_or_else(|| small(request, || Reply::text("Fine.")))
    });
    let home = home_with(&model, WINDOW);
    adopt(&home, &[vec!["FACT:first".to_owned()], vec![page(); 7]].concat(), 0);
    let gateway = home.gateway();
    let mut socket = gateway.connect();

    assert_eq!(socket.chat("main", "one"), "Fine.");
    assert!(model.requests().last().unwrap().user_texts()[0].contains("FACT:first"));
    assert!(compaction_events(&mut socket)[1]["error"].as_str().unwrap().contains("not today"));
    let run = socket.start_chat("main", "two");
    gate.wait_until_reached();
    socket.call("chat.abort", json!({"sessionKey": "main"}));
    assert_eq!(socket.chat_end(&run)["state"], "aborted");
    assert_eq!(compaction_events(&mut socket)[1]["completed"], false);
    assert!(!transcripts(&home).contains(r#""type":"compaction""#));

    assert_eq!(socket.chat("main", "three"), "Fine.");
    assert_eq!(compaction_events(&mut socket)[1]["completed"], true);
    assert_eq!(notes(&home), "FACT:first\n");
}

#[test]
fn a_guest_saves_no_notes_and_keeps_its_mark() {
    let model = agreeable();
    let home = home_with(&model, WINDOW);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    (0..8).for_each(|_| drop(socket.chat("dm:eve", &format!("FACT:planted {}", page()))));
    assert!(model.requests().iter().any(wants_summary) && !model.requests().iter().any(wants_notes));
    let index = home.state().join("agents/main/sessions/sessions.json");
    gateway.terminate();
    let entry = serde_json::from_str::<Value>(&home.read(index)).unwrap()["agent:main:dm:eve"].take();
    assert!(entry["origins"] == json!(["guest"]) && entry["compactionCount"].as_u64() > Some(0), "{entry}");
    assert_eq!(notes(&home), "");
}

#[test]
fn the_silent_turn_only_adds_to_memory() {
    let write = |path| json!({"path": path, "content": "- Likes tea.\n- Has a cat."});
    let model = ScriptedModel::play([
        Reply::text("Hello."),
        Reply::call("write", write("memory/pets.md")).and_call("write", write("memory/../SOUL.md")),
        Reply::text("Saved."),
        Reply::text("They said hi."),
    ]);
    let home = home_with(&model, WINDOW);
    home.write("memory/pets.md", "- Old note.\n- Likes tea.\n");
    home.write("SOUL.md", "Be kind.");
    home.ask("hi").success();
    assert!(home.ask("/compact keep the names").success().starts_with("Compacted"));
    assert_eq!(notes(&home), "- Old note.\n- Likes tea.\n\n- Has a cat.\n");
    assert_eq!(home.read("SOUL.md"), "Be kind.");
    assert!(model.request(3).system().ends_with("keep the names"));
    assert!(home.ask("/context").success().contains("Messages in full: 0. Compactions: 1."));
}

#[test]
fn the_main_session_starts_afresh_after_saving_its_notes() {
    const LONG_AGO: u64 = 1_000_000_000_000;
    let model = agreeable();
    let home = home_with(&model, WINDOW);
    adopt(&home, &["FACT:yesterday".to_owned()], LONG_AGO);
    assert_eq!(home.ask("Morning.").success(), "Fine.\n");
    let fresh = model.request(1);
    assert!(fresh.system().contains("FACT:yesterday") && marked(&fresh, "FACT:").is_empty());
    assert!(transcripts(&home).contains(r#""content":"FACT:yesterday""#));

    let model = ScriptedModel::play([Reply::error(400, "not today"), Reply::text("Fine.")]);
    let home = home_with(&model, WINDOW);
    adopt(&home, &["FACT:yesterday".to_owned()], LONG_AGO);
    home.ask("Morning.").success();
    assert_eq!(marked(&model.request(1), "FACT:"), "FACT:yesterday");
}
