//! Whole turns: what the model is sent, what is stored, and what survives a kill.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use moltbot_testkit::{Gate, Home, Reply, ScriptedModel, Value, Wire, home, json, message_text, wait_until};

const TOTAL_SALES: &str = r#"
import { readFileSync, writeFileSync } from "node:fs";
const totals = new Map<string, number>();
for (const row of readFileSync("sales.csv", "utf8").trim().split("\n").slice(1)) {
  const [, region, cents] = row.split(",");
  totals.set(region, (totals.get(region) ?? 0) + Number(cents));
}
writeFileSync("report.md", [...totals].map(([region, sum]) => `- ${region}: ${sum}\n`).join(""));
console.log("total", [...totals.values()].reduce((a, b) => a + b));
"#;

const WRITE_THEN_WAIT: &str = r#"
import fs from "node:fs";
fs.writeFileSync("staged.txt", "never lands");
await new Promise((resolve) => setTimeout(resolve, 50_000));
"#;

fn roles(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["role"].as_str().unwrap()).collect()
}

fn sessions_folder(home: &Home) -> PathBuf {
    home.state().join("agents/main/sessions")
}

fn transcript(home: &Home) -> PathBuf {
    let mut files = fs::read_dir(sessions_folder(home)).unwrap().map(|file| file.unwrap().path());
    files.find(|path| path.extension().is_some_and(|extension| extension == "jsonl")).unwrap()
}

/// Waits until [`WRITE_THEN_WAIT`] has written its file, which shows only as a staged copy in the state folder.
fn wait_until_staged(home: &Home) {
    fn holds_it(path: &Path) -> bool {
        match fs::read_dir(path) {
            Ok(entries) => entries.flatten().any(|entry| holds_it(&entry.path())),
            Err(_) => fs::read(path).is_ok_and(|content| content == b"never lands"),
        }
    }
    wait_until("the program has written its file", || holds_it(&home.state().join("changes")));
}

#[test]
fn a_message_totals_a_large_csv_and_the_history_survives_a_kill() {
    let regions = ["north", "华东", "south"];
    let (mut csv, mut sums) = ("order,region,cents,note\n".to_owned(), [0; 3]);
    for order in 0..120_000_usize {
        let cents = order * 7919 % 10_000;
        sums[order % 3] += cents;
        writeln!(csv, "{order},{},{cents},delivered to the front desk", regions[order % 3]).unwrap();
    }
    assert!(csv.len() > 5 << 20);
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        None => Reply::call("run", json!({"code": TOTAL_SALES})),
        Some(result) => Reply::text(result),
    });
    let home = home!().with_model(&model);
    home.write("sales.csv", csv);
    let mut gateway = home.gateway();

    let answer = gateway.connect().chat("main", "Total sales.csv by region.");
    assert_eq!(
        answer,
        format!("total {}\n\nFiles changed (changeset 1):\n  created report.md", sums.iter().sum::<usize>())
    );
    assert_eq!(
        home.read("report.md"),
        format!("- north: {}\n- 华东: {}\n- south: {}\n", sums[0], sums[1], sums[2])
    );

    gateway.restart();
    let history = gateway.connect().history("main");
    assert_eq!(roles(&history), ["user", "assistant", "toolResult", "assistant"]);
    assert_eq!(message_text(&history[0]), "Total sales.csv by region.");
    assert_eq!(message_text(&history[3]), answer);
}

#[test]
fn the_request_for_hi_is_under_12_kb() {
    for wire in Wire::BOTH {
        let model = ScriptedModel::play([Reply::text("Hello.")]).over(wire);
        home!().with_model(&model).ask("hi").success();
        let request = model.request(0);
        assert!(request.system().contains("BOOTSTRAP.md"), "a new workspace has the longest prompt");
        assert_eq!(
            request.tool_names(),
            [
                "read",
                "write",
                "edit",
                "multi_edit",
                "run",
                "exec",
                "memory_search",
                "tool_describe",
                "tool_call"
            ]
        );
        let size = request.body.to_string().len();
        assert!(size < 12_000, "{size} bytes");
    }
}

#[test]
fn a_request_begins_with_the_one_before_though_memory_changed() {
    let model = ScriptedModel::answer(|_| Reply::text("Noted."));
    let home = home!()
        .with_model(&model)
        .with_config(json!({"agents": {"defaults": {"userTimezone": "Asia/Kathmandu"}}}));
    home.write("MEMORY.md", "Likes oolong.");
    home.ask("one").success();
    home.write("MEMORY.md", "Likes coffee.");
    home.ask("two").success();
    home.ask("three").success();

    let (first, second) = (model.request(0), model.request(1));
    assert!(first.system().contains("Likes oolong."));
    assert!(second.messages().starts_with(first.messages()), "{:#}", second.body);
    assert_eq!(first.body["tools"], second.body["tools"]);
    assert!(second.last_user_text().ends_with(" +05:45] two"), "{}", second.last_user_text());
    assert!(second.last_user_text().contains("Likes coffee."), "{}", second.last_user_text());
    let third = model.request(2);
    assert!(third.messages().starts_with(second.messages()) && !third.last_user_text().contains("coffee"));
}

#[test]
fn new_instructions_and_deleted_memory_reach_the_next_turn() {
    let model = ScriptedModel::answer(|_| Reply::text("Noted."));
    let home = home!().with_model(&model);
    let memory = home.write("MEMORY.md", "Likes oolong.");
    home.ask("one").success();
    home.write("SOUL.md", "Answer in haiku.");
    fs::remove_file(memory).unwrap();
    home.ask("two").success();
    let system = model.request(1).system();
    assert!(system.contains("Answer in haiku.") && !system.contains("oolong"), "{system}");
}

#[test]
fn a_call_that_a_kill_left_open_is_closed_and_not_run_again() {
    for wire in Wire::BOTH {
        let calls = Reply::call("write", json!({"path": "a.txt", "content": "a"}))
            .and_call("run", json!({"code": WRITE_THEN_WAIT}));
        let model = ScriptedModel::play([calls, Reply::text("Half done."), Reply::text("Back.")]).over(wire);
        let home = home!().with_model(&model);
        let mut gateway = home.gateway();
        let mut socket = gateway.connect();
        socket.start_chat("main", "Do two things.");
        wait_until_staged(&home);

        gateway.restart();
        let mut socket = gateway.connect();
        assert_eq!(socket.chat("main", "Still there?"), "Back.");
        let results = model.request(1).tool_results();
        assert_eq!(results[0], "Wrote 1 byte to a.txt.");
        assert!(results[1].contains("interrupted, and its outcome is unknown"), "{results:?}");
        assert_eq!(
            roles(&socket.history("main")),
            ["user", "assistant", "toolResult", "toolResult", "assistant", "user", "assistant"]
        );
        assert!(!home.workspace().join("staged.txt").exists());
    }
}

#[test]
fn a_kill_that_leaves_half_a_record_leaves_no_lock_and_loses_no_history() {
    let gate = Gate::new();
    let model = ScriptedModel::play([
        Reply::text("One."),
        Reply::stall(&gate),
        Reply::text("Two."),
        Reply::text("Three."),
    ]);
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "one");
    socket.start_chat("main", "two");
    gate.wait_until_reached();
    gateway.kill();
    let path = transcript(&home);
    let half =
        r#"{"type":"message","message":{"role":"assistant","content":"浏"#.as_bytes().split_last().unwrap().1;
    fs::write(&path, [&fs::read(&path).unwrap(), half].concat()).unwrap();

    gateway.restart();
    let mut socket = gateway.connect();
    socket.chat("main", "three");
    let texts: Vec<_> = socket.history("main").iter().map(message_text).collect();
    assert_eq!(texts, ["one", "One.", "two", "Two.", "three", "Three."]);
    assert!(fs::read(path.with_added_extension("torn")).unwrap().starts_with(half));
}

#[test]
fn a_call_whose_stream_broke_is_neither_run_nor_replayed() {
    for wire in Wire::BOTH {
        let broken = Reply::text("Writing.").and_call_written("write", r#"{"path":"a"#).and_break_off();
        let model = ScriptedModel::play([broken, Reply::text("Fine.")]).over(wire);
        let home = home!().with_model(&model);
        home.ask("one").failure();
        home.ask("two").success();
        let request = model.request(1);
        assert_eq!(request.assistant_texts(), ["Writing."]);
        assert!(request.tool_results().is_empty() && !home.workspace().join("a").exists());
    }
}

#[test]
fn stray_results_half_calls_and_unknown_roles_in_an_adopted_transcript_stay_out_of_requests() {
    let messages = [
        json!({"role": "user", "content": "old question"}),
        json!({"role": "toolResult", "toolCallId": "nobody", "toolName": "read", "content": "stray"}),
        json!({"role": "bashExecution", "command": "ls"}),
        json!({"role": "assistant", "stopReason": "aborted", "content": [
            {"type": "text", "text": "old answer"},
            {"type": "toolCall", "id": "half", "name": "write", "arguments": {"path": "a"}},
        ]}),
    ];
    let lines = messages.map(|message| format!("{}\n", json!({"type": "message", "message": message})));
    for wire in Wire::BOTH {
        let model = ScriptedModel::play([Reply::text("Fine.")]).over(wire);
        let home = home!().with_model(&model);
        home.write(
            sessions_folder(&home).join("sessions.json"),
            r#"{"agent:main:main": {"sessionId": "old"}}"#,
        );
        home.write(sessions_folder(&home).join("old.jsonl"), lines.concat());
        home.ask("new question").success();
        let request = model.request(0);
        let [reply] = &request.assistant_texts()[..] else { panic!("{:#}", request.body) };
        assert!(reply.starts_with("old answer") && reply.contains("This turn was stopped"), "{reply}");
        assert!(request.tool_results().is_empty());
    }
}

#[test]
fn an_image_that_the_provider_refused_does_not_end_the_session() {
    let read = Reply::call("read", json!({"path": "cut.png"}));
    let model =
        ScriptedModel::play([read, Reply::error(400, "Could not process image"), Reply::text("Yes.")]);
    let home = home!().with_model(&model);
    home.write("cut.png", b"\x89PNG\r\n\x1a\n\0");
    assert!(home.ask("Look.").failure().contains("Could not process image"));
    home.ask("Still there?").success();
    assert_eq!([1, 2].map(|n| model.request(n).body.to_string().contains("iVBORw0KGgoA")), [true, false]);
}

#[test]
fn a_tool_stop_without_a_call_is_plain_text() {
    let chunk = json!({"choices": [{"index": 0, "delta": {"content": "Just words."}, "finish_reason": "tool_calls"}]});
    let model = ScriptedModel::play([Reply::raw([format!("data: {chunk}\n\ndata: [DONE]\n\n")])]);
    assert_eq!(home!().with_model(&model).ask("hi").success(), "Just words.\n");
}

#[test]
fn a_silent_provider_ends_the_turn_at_its_time_limit_and_the_next_one_runs() {
    let gate = Gate::new();
    let model = ScriptedModel::answer(move |request| match request.last_user_text().ends_with("again") {
        true => Reply::text("Here."),
        false => Reply::stall(&gate),
    });
    let home = home!().with_model(&model).with_config(json!({"agents": {"defaults": {"timeoutSeconds": 1}}}));
    let error = home.ask("hello").failure();
    assert!(error.contains("time limit of 1s") && error.contains("timeoutSeconds"), "{error}");
    home.configure(json!({"agents": {"defaults": {"timeoutSeconds": 600}}}));
    assert_eq!(home.ask("again").success(), "Here.\n");
}

#[test]
fn abort_during_a_reply_keeps_its_text() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::text("你好").and_stall(&gate), Reply::text("Yes.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "Tell a story.");
    socket.event_where("chat", |chat| chat["state"] == "delta");
    socket.call("chat.abort", json!({"sessionKey": "main"}));
    assert_eq!(socket.chat_end(&run)["state"], "aborted");
    gate.wait_until_abandoned();

    let stored = socket.history("main").pop().unwrap();
    assert_eq!((message_text(&stored).as_str(), &stored["stopReason"]), ("你好", &json!("aborted")));
    socket.chat("main", "Still there?");
    let replayed = model.request(1).assistant_texts().concat();
    assert!(replayed.starts_with("你好") && replayed.contains("[This turn was stopped."), "{replayed}");
}

#[test]
fn abort_during_a_program_discards_its_files_and_skips_the_later_calls() {
    let calls = Reply::call("run", json!({"code": WRITE_THEN_WAIT}))
        .and_call("write", json!({"path": "later.txt", "content": "x"}));
    let model = ScriptedModel::play([calls, Reply::text("Yes.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let run = socket.start_chat("main", "Go.");
    wait_until_staged(&home);
    socket.call("chat.abort", json!({"sessionKey": "main"}));
    assert_eq!(socket.chat_end(&run)["state"], "aborted");

    socket.chat("main", "Still there?");
    assert_eq!(
        model.request(1).tool_results(),
        [
            "The program was cancelled.\n\nNo files were changed.",
            "The turn was stopped, so this call changed nothing."
        ]
    );
    assert!(!home.workspace().join("staged.txt").exists() && !home.workspace().join("later.txt").exists());
}

#[test]
fn two_processes_take_turns_in_one_session() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        None => Reply::call("read", json!({"path": "SOUL.md"})),
        Some(_) => Reply::text("Done."),
    });
    let home = home!().with_model(&model);
    let processes = ["one", "two", "three"].map(|text| home.spawn(&["agent", "--message", text]));
    for mut process in processes {
        process.finish().success();
    }
    let history = home.gateway().connect().history("main");
    assert_eq!(roles(&history), ["user", "assistant", "toolResult", "assistant"].repeat(3));
}

#[test]
fn a_model_that_never_answers_is_stopped() {
    let model = ScriptedModel::answer(|request| {
        Reply::call("read", json!({"path": format!("absent-{}", request.messages().len())}))
    });
    let error = home!().with_model(&model).ask("Go.").failure();
    assert!(error.contains("stopped after 100 rounds of tool calls"), "{error}");
    assert_eq!(model.requests().len(), 100);
}

#[test]
fn a_turn_that_goes_round_in_circles_is_warned_and_then_stopped() {
    let model = ScriptedModel::answer(|request| {
        Reply::call("read", json!({"path": format!("absent-{}", request.tool_results().len() % 2)}))
    });
    let error = home!().with_model(&model).ask("Go.").failure();
    assert!(error.contains("kept making the same calls"), "{error}");
    assert_eq!(model.requests().len(), 8);
    assert!(model.request(5).last_tool_result().unwrap().contains("made this call before"));
}

#[test]
fn polling_that_waits_is_not_stopped() {
    let model = ScriptedModel::answer(|request| match request.tool_results().len() {
        13.. => Reply::text("Still not there."),
        4 | 9 => Reply::call("run", json!({"code": "await new Promise((done) => setTimeout(done, 1100))"})),
        _ => Reply::call("read", json!({"path": "absent"})),
    });
    assert_eq!(home!().with_model(&model).ask("Wait for it.").success(), "Still not there.\n");
}

#[test]
fn no_reply_is_never_shown_though_it_comes_in_pieces() {
    let piece = |text, finish| {
        format!(
            "data: {}\n\n",
            json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})
        )
    };
    let silent =
        Reply::raw([piece("NO_", None), piece("REPLY", Some("stop")), "data: [DONE]\n\n".to_owned()]);
    let model = ScriptedModel::play([silent, Reply::text("NO way.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_eq!(socket.chat("main", "Thanks."), "");
    assert!(!json!([socket.take_events("chat"), socket.take_events("agent")]).to_string().contains("NO_"));
    assert_eq!(socket.chat("main", "Really?"), "NO way.");
    assert_eq!(roles(&socket.history("main")), ["user", "user", "assistant"]);
    assert_eq!(model.request(1).assistant_texts(), ["NO_REPLY"]);
}

#[test]
fn the_sessions_folder_of_a_killed_gateway_is_enough_on_a_new_machine() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let old = home!().with_model(&model);
    let mut gateway = old.gateway();
    gateway.connect().chat("Side", "hi");
    wait_until("sessions.json is written", || sessions_folder(&old).join("sessions.json").exists());
    gateway.kill();

    let new = home!();
    for file in fs::read_dir(sessions_folder(&old)).unwrap().map(Result::unwrap) {
        new.write(sessions_folder(&new).join(file.file_name()), fs::read(file.path()).unwrap());
    }
    let history = new.gateway().connect().history("agent:main:side");
    assert_eq!(history.iter().map(message_text).collect::<Vec<_>>(), ["hi", "Hello."]);
}

#[test]
fn waiting_for_the_owner_counts_against_neither_the_program_nor_the_turn() {
    let model = crate::guests::runner();
    let limits =
        json!({"agents": {"defaults": {"timeoutSeconds": 8}}, "policy": {"limits": {"timeMs": 8000}}});
    let home = home!().with_model(&model).with_config(limits);
    let letter = home.write(home.path().join("Documents/letter.txt"), "Dear Li");
    // The first program compiles the engine, which is not what the limits here are for.
    home.run(&["run", home.write("empty.js", "").to_str().unwrap()]).success();
    let gateway = home.gateway();
    let mut socket = gateway.connect();

    let run =
        socket.start_chat("main", &format!("console.log(require('fs').readFileSync({letter:?}, 'utf8'))"));
    let question = socket.event("exec.approval.requested");
    std::thread::sleep(std::time::Duration::from_secs(9));
    socket.call("exec.approval.resolve", json!({"id": question["id"], "decision": "allow-once"}));
    assert_eq!(message_text(&socket.chat_end(&run)["message"]).trim_end(), "Dear Li");
}

#[test]
fn cmd_runs_native_programs_with_input_pipes_timeouts_and_jobs() {
    let rules = ["cat", "sleep", "sort"].map(|program| json!({"argv": [program]}));
    let home = home!().with_config(json!({"policy": {"spawn": {"allow": rules}}}));
    let program = r#"
        import assert from "node:assert/strict";
        import { execFile, execFileSync, execSync, spawnSync } from "node:child_process";
        import fs from "node:fs";
        import { promisify } from "node:util";

        fs.mkdirSync("in");
        fs.writeFileSync("in/$x *.txt", "乙\n");
        assert.deepEqual(await Cmd("cat", ["$x *.txt"], { cwd: "in" }).output(), { code: 0, stdout: "乙\n", stderr: "" });
        assert.equal((await Cmd("cat", [], { stdin: "b\na\n" }).pipe(Cmd("sort"))).stdout, "a\nb\n");
        assert.deepEqual([...(await Cmd("cat", [], { stdin: Buffer.from([0, 255]) }).bytes()).stdout], [0, 255]);
        const missing = await Cmd("cat", ["absent"]).output();
        assert.deepEqual([missing.code, missing.stdout, missing.stderr.includes("absent")], [1, "", true]);
        await assert.rejects(Cmd("sleep", [50], { timeout: 100 }).output(), { code: "ETIMEDOUT" });
        await assert.rejects(Cmd("no-such-program").output(), { code: "ENOENT" });
        assert.throws(() => Cmd("cat", [], { input: "x" }), /no option "input"/);

        const job = await Cmd("sort").spawn();
        await job.write("2\n1\n");
        assert.equal((await job.poll()).code, null);
        assert.deepEqual(await job.wait(), { code: 0, stdout: "1\n2\n", stderr: "" });

        assert.equal(execFileSync("cat", { input: "in", encoding: "utf8" }), "in");
        assert.equal(spawnSync("cat", ["absent"]).status, 1);
        await assert.rejects(promisify(execFile)("cat", ["absent"]), { code: 1 });
        assert.throws(() => execSync("ls"), /Cmd/);
        console.log("checked");
    "#;
    assert_eq!(home.run(&["run", home.write("cmd.mjs", program).to_str().unwrap()]).success(), "checked\n");
}

#[test]
fn a_failed_run_says_what_had_landed_for_a_native_program() {
    let model = crate::guests::runner();
    let home = home!().with_model(&model);
    let program = "import fs from 'node:fs'; fs.writeFileSync('first.txt', ''); await Cmd('ls');
                   fs.writeFileSync('second.txt', ''); process.exit(1);";
    let result = crate::guests::say(&home, "main", program);
    assert!(result.contains("Changeset 1 had already landed"), "{result}");
    assert!(result.ends_with("No other files were changed."), "{result}");
    assert_eq!(["first.txt", "second.txt"].map(|name| home.workspace().join(name).exists()), [true, false]);
}
