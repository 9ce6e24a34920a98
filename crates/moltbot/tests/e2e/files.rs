//! The tools `read`, `write`, `edit` and `run` as a model meets them, and `moltbot run` as its owner does.

use std::fs;

use moltbot_testkit::{
    Home, ModelRequest, Output, Reply, ScriptedModel, Value, Wire, assert_has_all, home, json,
};

/// Has a model make these calls in one reply, and returns the request that carries their results.
fn request_after(home: &Home, wire: Wire, calls: &[(&str, Value)]) -> ModelRequest {
    let reply = calls.iter().fold(Reply::empty(), |reply, (name, args)| reply.and_call(name, args.clone()));
    let model = ScriptedModel::play([reply, Reply::text("Done.")]).over(wire);
    home.configure(json!({"models": {"providers": {"scripted": model.provider()}}}));
    home.ask("Go.").success();
    model.request(1)
}

pub(crate) fn results<const N: usize>(home: &Home, calls: [(&str, Value); N]) -> [String; N] {
    request_after(home, Wire::OpenAi, &calls).tool_results().try_into().unwrap()
}

pub(crate) fn run(home: &Home, code: &str) -> Output {
    home.run(&["run", home.write("main.ts", code).to_str().unwrap()])
}

#[test]
fn read_gives_a_window_and_says_how_to_go_on() {
    let home = home!();
    home.write("long.txt", (1..=100_000).map(|n| format!("line {n}\n")).collect::<String>());
    home.write("windows.txt", "\u{feff}一\r\n二\r\n");
    home.write("empty.txt", "");
    let [start, middle, end, beyond, windows, empty] = results(
        &home,
        [
            ("read", json!({"path": "long.txt"})),
            ("read", json!({"file_path": "long.txt", "offset": 70_000, "limit": 2})),
            ("read", json!({"path": "long.txt", "offset": 100_000})),
            ("read", json!({"path": "long.txt", "offset": 100_001})),
            ("read", json!({"path": "~/clawd/windows.txt"})),
            ("read", json!({"path": "empty.txt"})),
        ],
    );
    assert!(start.ends_with("line 2000\n\n[Lines 1-2000. There is more: read on with offset=2001.]"));
    assert_eq!(
        middle,
        "line 70000\nline 70001\n\n[Lines 70000-70001. There is more: read on with offset=70002.]"
    );
    assert_eq!(end, "line 100000\n");
    assert_has_all(&beyond, &["offset 100001 is past the end of long.txt, which has 100000 lines."]);
    assert_eq!(windows, "一\n二\n");
    assert_eq!(empty, "[empty.txt is empty.]");
}

#[test]
fn read_says_what_is_not_text() {
    let home = home!();
    home.write("gbk.txt", b"\xc4\xe3\xba\xc3");
    home.write("folder/data.bin", [1, 0, 2]);
    let [gbk, binary, folder, absent] = results(
        &home,
        ["gbk.txt", "folder/data.bin", "folder", "absent"].map(|path| ("read", json!({"path": path}))),
    );
    assert_has_all(&gbk, &["gbk.txt is not UTF-8 text", "TextDecoder"]);
    assert_has_all(&binary, &["data.bin is not UTF-8 text: it is binary"]);
    assert_has_all(&folder, &["folder is a folder"]);
    assert_has_all(&absent, &["Cannot read absent: no such file or directory"]);
}

#[test]
fn read_shows_an_image() {
    for wire in Wire::BOTH {
        let home = home!();
        home.write("photo", b"\x89PNG\r\n\x1a\n\0");
        let request = request_after(&home, wire, &[("read", json!({"path": "photo"}))]);
        assert_has_all(&request.body.to_string(), &["image/png", "iVBORw0KGgoA"]);
    }
}

#[test]
fn long_text_is_cut_between_characters() {
    let home = home!();
    home.write("wide.txt", "浏览器😀".repeat(20_000));
    let [read, printed] = results(
        &home,
        [
            ("read", json!({"path": "wide.txt"})),
            ("run", json!({"code": "console.log('start' + '浏览器😀'.repeat(20000) + 'end')"})),
        ],
    );
    assert_has_all(&read, &["[Line 1 is too long to show in full."]);
    assert_has_all(&printed, &["start浏览器", "bytes left out", "😀end"]);
    for text in [read, printed] {
        assert!(text.len() < 52_000 && !text.contains(char::REPLACEMENT_CHARACTER));
    }
}

#[test]
fn write_and_edit_take_both_peers_arguments() {
    let home = home!();
    home.write("windows.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    let said = results(
        &home,
        [
            ("write", json!({"file_path": "new/deep/a.md", "content": "a b c d"})),
            ("edit", json!({"path": "new/deep/a.md", "oldText": "a", "newText": "甲"})),
            ("edit", json!({"file_path": "new/deep/a.md", "old_string": "b", "new_string": "$&"})),
            (
                "edit",
                json!({"path": "new/deep/a.md", "edits": [{"oldText": "d", "newText": "c"}, {"oldText": "c ", "newText": ""}]}),
            ),
            ("edit", json!({"path": "windows.txt", "oldText": "one\ntwo", "newText": "1\n2"})),
        ],
    );
    assert_eq!(said[0], "Wrote 7 bytes to new/deep/a.md.");
    assert_eq!(said[3], "Made 2 replacements in new/deep/a.md.");
    assert_eq!(home.read("new/deep/a.md"), "甲 $& c");
    assert_eq!(home.read("windows.txt"), "\u{feff}1\r\n2\r\nthree\r\n");
}

#[test]
fn a_bad_call_changes_nothing_and_says_how_to_repair_it() {
    let home = home!();
    let notes = "- milk\n\t- Green  tea\n- milk\n";
    home.write("notes.md", notes);
    let [unknown, missing, mistyped, twice, near, half, partly, neither, no_tool] = results(
        &home,
        [
            ("write", json!({"path": "notes.md", "content": "- eggs", "append": true})),
            ("write", json!({"path": "notes.md"})),
            ("read", json!({"path": "notes.md", "limit": "all"})),
            ("edit", json!({"path": "notes.md", "oldText": "milk", "newText": "oats"})),
            ("edit", json!({"path": "notes.md", "oldText": "- green tea", "newText": ""})),
            ("edit", json!({"path": "notes.md", "oldText": "tea"})),
            (
                "edit",
                json!({"path": "notes.md", "edits": [{"oldText": "tea", "newText": ""}, {"oldText": "jam", "newText": ""}]}),
            ),
            ("run", json!({})),
            ("bash", json!({"command": "ls"})),
        ],
    );
    assert_has_all(&unknown, &["unknown field `append`", "`content`"]);
    assert_has_all(&missing, &["missing field `content`"]);
    assert_has_all(&mistyped, &["limit: invalid type"]);
    assert_has_all(&twice, &["occurs more than once (line 1, 3)"]);
    assert_has_all(&near, &["was not found", r#"Line 2 resembles its start: "\t- Green  tea""#]);
    assert_has_all(&half, &["needs both oldText and newText"]);
    assert_has_all(&partly, &["edits[1].oldText was not found"]);
    assert_has_all(&neither, &["either code"]);
    assert_has_all(&no_tool, &["The tools are read, write, edit, multi_edit, run, exec, ", "process"]);
    assert_eq!(home.read("notes.md"), notes);
}

#[test]
fn every_tool_is_held_to_the_policy() {
    let home = home!();
    let outside = home.write(home.path().join("private.txt"), "console.log('a secret')");
    let said = results(
        &home,
        [
            ("read", json!({"path": "../private.txt"})),
            ("write", json!({"path": "~/private.txt", "content": ""})),
            ("edit", json!({"path": outside, "oldText": "secret", "newText": ""})),
            ("run", json!({"path": outside})),
            ("run", json!({"code": "console.log(await tools.read({path: '~/private.txt'}))"})),
        ],
    );
    for text in said {
        assert_has_all(&text, &["~/private.txt", "policy.fs."]);
        assert!(!text.contains("a secret"), "{text}");
    }
    assert_eq!(home.read(outside), "console.log('a secret')");
}

#[test]
fn sessions_that_edit_one_note_at_once_all_keep_their_line() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        None => {
            let line = format!("{}\nEND", request.last_user_text());
            Reply::call("edit", json!({"path": "note.md", "oldText": "END", "newText": line}))
        }
        Some(result) => Reply::text(result),
    });
    let home = home!().with_model(&model);
    home.write("note.md", "END");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    let names = ["anna", "bo", "chen", "dara", "emil", "fay"];
    for run in names.map(|name| socket.start_chat(name, name)) {
        socket.chat_end(&run);
    }
    assert_has_all(&home.read("note.md"), &names);
}

#[test]
fn run_reports_output_changes_and_errors() {
    let home = home!();
    home.write("old.txt", "x");
    home.write("tidy.ts", "import fs from 'node:fs';\nfs.rmSync(process.argv[2]);\nconsole.error('tidied');");
    let [tidy, silent, failed] = results(
        &home,
        [
            ("run", json!({"path": "tidy.ts", "args": ["old.txt"]})),
            ("run", json!({"code": "1 + 1", "language": "typescript"})),
            (
                "run",
                json!({"code": "await tools.write({path: 'lost.txt', content: ''});\nconsole.log('so far');\nthrow new Error('no luck');"}),
            ),
        ],
    );
    assert_eq!(tidy, "tidied\n\nFiles changed (changeset 1):\n  deleted old.txt");
    assert_eq!(silent, "The program finished and printed nothing.");
    assert_has_all(&failed, &["so far\n", "no luck", "program.ts:3", "No files were changed."]);
    assert!(!home.workspace().join("lost.txt").exists());
}

#[test]
fn tools_join_the_program_that_calls_them() {
    let home = home!();
    let program = r#"
        import fs from "node:fs";
        fs.writeFileSync("a.txt", "a b c");
        await Promise.all(["a", "b", "c"].map((x) => tools.edit({ path: "a.txt", oldText: x, newText: x.toUpperCase() })));
        console.log(await tools.run({ code: "process.stdout.write(await tools.read({ path: 'a.txt' }))" }));
        await tools.read({ path: "absent" }).catch((error) => console.log(error.code));
    "#;
    assert_eq!(run(&home, program).success(), "A B C\nENOENT\n");
    assert_eq!(home.read("a.txt"), "A B C");
}

#[test]
fn nested_runs_are_bounded() {
    assert_has_all(&run(&home!(), "await tools.run({ path: 'main.ts' })").failure(), &["8 nested runs"]);
}

#[test]
fn moltbot_run_needs_no_model_and_passes_arguments_and_streams_apart() {
    let home = home!();
    let program = "console.log(process.argv.slice(2).join('|'), process.cwd()); console.error('aside')";
    fs::write(home.path().join("here.js"), program).unwrap();
    let output = home.run(&["run", "here.js", "--", "--flag", "两 个"]);
    assert_eq!(output.stderr, "aside\n");
    assert_eq!(output.success(), format!("--flag|两 个 {}\n", home.workspace().display()));
}

#[test]
fn moltbot_run_prints_while_the_program_runs() {
    let home = home!();
    let path =
        home.write("slow.ts", "console.log('early'); await new Promise((done) => setTimeout(done, 50_000))");
    home.spawn(&["run", path.to_str().unwrap()]).wait_for_stdout("early");
}

#[test]
fn moltbot_run_exits_1_and_changes_nothing_when_the_program_fails() {
    let home = home!();
    let output = run(
        &home,
        "import fs from 'fs';\nfs.writeFileSync('lost.txt', '');\nconsole.log('so far');\nnull.x;",
    );
    assert_eq!(output.stdout, "so far\n");
    assert_has_all(&output.failure(), &["TypeError", "main.ts:4"]);
    assert!(!home.workspace().join("lost.txt").exists());
    assert_has_all(&run(&home, "process.exit(3)").failure(), &["exited with code 3"]);
    assert_has_all(&home.run(&["run", "absent.ts"]).failure(), &["cannot read absent.ts"]);
}

#[test]
fn a_program_is_told_the_home_folder_and_no_other_variable() {
    let home = home!().with_env("OPENAI_API_KEY", "sk-not-for-programs");
    let printed = run(&home, "console.log(JSON.stringify(process.env))").success();
    assert_eq!(printed, format!("{}\n", json!({"HOME": home.path()})));
}

#[test]
fn a_zone_without_a_name_keeps_its_half_hour() {
    let offset =
        |zone| run(&home!().with_env("TZ", zone), "console.log(new Date().getTimezoneOffset())").success();
    assert_eq!(["<+0530>-5:30", "<-03>3"].map(offset), ["-330\n", "180\n"]);
}

#[test]
fn a_program_reads_a_file_exactly_and_so_can_write_it_back() {
    let home = home!();
    let long: String = (1..=30_000).map(|n| format!("{n}\r\n")).collect();
    home.write("long.txt", format!("\u{feff}{long}"));
    home.write("empty.txt", "");
    home.write("photo.png", b"\x89PNG\r\n\x1a\n\0");
    let program = r#"
        const text = await tools.read({ path: "long.txt" });
        await tools.write({ path: "long.txt", content: text.replace("1", "one") });
        const window = await tools.read({ path: "long.txt", offset: 2, limit: 2 });
        console.log(JSON.stringify([window, await tools.read({ path: "empty.txt" })]));
        await tools.read({ path: "photo.png" }).catch((error) => console.log(error.code));
    "#;
    assert_eq!(run(&home, program).success(), "[\"2\\r\\n3\\r\\n\",\"\"]\nEINVAL\n");
    assert_eq!(home.read("long.txt"), format!("\u{feff}{}", long.replacen('1', "one", 1)));
}

#[test]
fn an_argument_of_the_wrong_type_and_one_meaning_is_taken() {
    let home = home!();
    home.write("a.txt", "1\n2\n3\n");
    let [text, float, fraction, args, list, lossy] = results(
        &home,
        [
            ("read", json!({"path": "a.txt", "offset": "3", "limit": "2"})),
            ("read", json!({"path": "a.txt", "offset": 2.0})),
            ("read", json!({"path": "a.txt", "offset": 1.5})),
            ("run", json!({"code": "console.log(process.argv.slice(2))", "args": [1, 2.5, true, "4"]})),
            ("edit", json!({"path": "a.txt", "edits": r#"[{"oldText": "1", "newText": "[1]"}]"#})),
            ("edit", json!({"path": "a.txt", "oldText": "2", "newText": 1.10})),
        ],
    );
    assert_eq!([text, float, args], ["3\n", "2\n3\n", "[ '1', '2.5', 'true', '4' ]"]);
    assert_eq!(list, "Made 1 replacement in a.txt.");
    assert_has_all(&fraction, &["offset: invalid type"]);
    assert_has_all(&lossy, &["newText: invalid type"]);
    assert_eq!(home.read("a.txt"), "[1]\n2\n3\n");
}

#[test]
fn a_program_that_worked_is_saved_and_run_again_by_path() {
    let home = home!();
    let code = "import { hash } from 'moltbot';\nconsole.log(hash(process.argv[2], 'md5').slice(0, 6));";
    let [tried, _] = results(
        &home,
        [
            ("run", json!({"code": code, "args": ["a"]})),
            ("write", json!({"path": "programs/sum.ts", "content": code})),
        ],
    );
    let later =
        request_after(&home, Wire::OpenAi, &[("run", json!({"path": "programs/sum.ts", "args": ["abc"]}))]);
    assert_eq!([tried, later.last_tool_result().unwrap()], ["0cc175", "900150"]);
    assert_has_all(&later.system(), &["saved in the workspace and run again by path"]);
}

#[test]
fn an_undeclared_tool_is_described_and_called_either_way() {
    let list = json!({"action": "list"});
    let request = request_after(
        &home!(),
        Wire::OpenAi,
        &[
            ("tool_describe", json!({"id": "process"})),
            ("process", list.clone()),
            ("tool_call", json!({"id": "process", "args": list})),
            ("tool_call", json!({"id": "process", "args": list.to_string()})),
            ("tool_call", json!({"id": "process"})),
            ("tool_call", json!({"id": "absent"})),
            ("tool_describe", json!({"id": "absent"})),
        ],
    );
    let [described, direct, indirect, quoted, bare, no_tool, no_entry] =
        request.tool_results().try_into().unwrap();
    assert!(!request.tool_names().contains(&"process".to_owned()));
    assert_has_all(&described, &["background jobs", r#""required":["action"]"#]);
    assert_has_all(&direct.to_lowercase(), &["no ", "jobs"]);
    assert_eq!([&indirect, &quoted], [&direct, &direct]);
    assert_has_all(&bare, &["Bad arguments for process", "missing field `action`"]);
    assert_has_all(&no_tool, &["There is no tool \"absent\""]);
    assert_has_all(&no_entry, &["Nothing is called \"absent\"", "- process:"]);
}

#[test]
fn the_libraries_in_the_prompts_index_are_described_on_demand() {
    let libraries = [
        ("moltbot", "export function grep("),
        ("moltbot/office", "xlsx.write("),
        ("Cmd", "pipe(next: Command)"),
        ("moonbit", "read_text"),
    ];
    let request =
        request_after(&home!(), Wire::OpenAi, &libraries.map(|(id, _)| ("tool_describe", json!({"id": id}))));
    for ((id, declaration), described) in libraries.iter().zip(request.tool_results()) {
        assert_has_all(&request.system(), &[&format!("\n- {id}: ")]);
        assert!(!request.system().contains(declaration));
        assert_has_all(&described, &[declaration]);
    }
}

#[test]
fn the_prompt_names_installed_wasi_tools() {
    let home = home!();
    home.write(home.state().join("tools/esbuild.wasm"), "");
    let request = request_after(&home, Wire::OpenAi, &[("tool_describe", json!({"id": "Cmd"}))]);
    assert_has_all(&request.system(), &["for `exec` and `Cmd`: esbuild."]);
}
