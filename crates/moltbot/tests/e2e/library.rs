//! What the guest library does where Node is no guide, and local times, which need a zone of their own.

use moltbot_testkit::{Home, Output, Process, Reply, ScriptedModel, home, json};

use crate::node_parity::{differing_lines, node, node_version};

fn run(home: &Home, code: &str) -> Output {
    home.run(&["run", home.write("program.mjs", code).to_str().unwrap()])
}

#[test]
fn a_refusal_is_an_eacces_that_names_the_rule() {
    let home = home!().with_config(json!({"policy": {"fs": {"deny": ["**/*.private"]}}}));
    home.write("diary.private", "Dear diary");
    let code = r#"
        import fs from "node:fs";
        for (const use of [fs.readFileSync, fs.promises.readFile, fs.existsSync]) {
          try { console.log(await use("diary.private")); }
          catch (error) { console.log(error.code, error.errno, error.path, error.message); }
        }"#;
    let output = run(&home, code).success();
    assert_eq!(output.lines().count(), 3, "{output}");
    for line in output.lines() {
        assert!(line.starts_with("EACCES -13 diary.private EACCES: permission denied"), "{line}");
        assert!(line.contains("**/*.private"), "{line}");
    }
}

#[test]
fn what_is_absent_names_its_alternative() {
    let home = home!();
    for (code, expected) in [
        ("import 'node:https'", ["https", "Use fetch"]),
        ("await import('worker_threads')", ["worker_threads", "Promise.all"]),
        ("import { watch } from 'fs'; watch('.')", ["ERR_NOT_AVAILABLE", "mtimeMs"]),
        ("import os from 'os'; os.cpus()", ["os.cpus is not available", "os.platform()"]),
        ("/(a)/.test('a'); console.log(RegExp.$1)", ["RegExp.$1 is not available", "match()"]),
        ("console.log(RegExp.lastMatch)", ["ERR_NOT_AVAILABLE", "match()"]),
        ("Math.max(...Array(100_000).fill(1))", ["RangeError", "a loop, reduce or concat"]),
    ] {
        let error = run(&home, code).failure();
        assert!(expected.iter().all(|words| error.contains(words)), "{code}: {error}");
    }
}

#[test]
fn a_program_calls_the_agents_tools() {
    let code = r#"
        await tools.write({ path: "note.txt", content: "你好" });
        console.log(await tools.read({ path: "note.txt" }));
        await tools.nonesuch().catch((error) => console.log("caught", error.message.includes("nonesuch")));"#;
    let model = ScriptedModel::play([Reply::call("run", json!({"code": code})), Reply::text("Done.")]);
    let home = home!().with_model(&model);
    home.ask("Take a note.").success();

    let result = model.request(1).last_tool_result().unwrap();
    assert!(result.contains("你好") && result.contains("caught true"), "{result}");
    assert_eq!(home.read("note.txt"), "你好");
}

#[test]
fn a_removed_file_that_is_too_large_to_keep_fails_on_use() {
    let home = home!();
    std::fs::File::create(home.write("big", "")).unwrap().set_len(65 << 20).unwrap();
    let code =
        "import fs from 'fs'; const fd = fs.openSync('big'); fs.unlinkSync('big'); fs.readFileSync(fd)";
    let error = run(&home, code).failure();
    assert!(error.contains("removed file") && error.contains("64 MB"), "{error}");
}

/// Every half hour of the days on which the three zones changed their clocks, by each way into a `Date`.
const CLOCK_CHANGES: &str = r#"
    const two = (number) => String(number).padStart(2, "0");
    for (const [month, day] of [[3, 10], [11, 3], [3, 31], [10, 27], [4, 7], [10, 6]]) {
      for (let minutes = -720; minutes < 2160; minutes += 30) {
        const wall = new Date(Date.UTC(2024, month - 1, day, 0, minutes)).toISOString().slice(0, 16);
        const stepped = new Date(2024, month - 1, day - 2, 0, minutes);
        stepped.setDate(stepped.getDate() + 2);
        console.log(
          wall, new Date(2024, month - 1, day, 0, minutes), new Date(wall), stepped, stepped.getHours(),
          Date.parse(wall.replace("T", " ").replaceAll("-", "/")), Date.parse(`${wall}-05:00`),
          new Date(2024, month - 1, day, 12).setHours(0, minutes), new Date(`2024-${two(month)}-${two(day)}`),
        );
      }
    }"#;

#[test]
fn local_times_around_a_change_of_the_clocks_are_nodes() {
    if node_version("node").is_none() {
        return moltbot_testkit::skip("there is no `node` on the PATH");
    }
    let mut home = home!();
    for zone in ["America/New_York", "Europe/Berlin", "Australia/Sydney"] {
        home = home.with_env("TZ", zone);
        let script = home.write("clocks.mjs", CLOCK_CHANGES);
        let expected = Process::spawn(&mut node(&home, &script)).finish().success();
        let report = differing_lines(&expected, &run(&home, CLOCK_CHANGES).success(), 3);
        assert!(report.is_empty(), "{zone}\n{report}");
    }
}
