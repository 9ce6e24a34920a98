//! No tool or program breaks the syntax of a file that parsed, and `multi_edit` is all or nothing.

use std::fs;

use moltbot_testkit::{Value, assert_has_all, home, json};

use crate::files::{results, run};

const SUM: &str = "export function sum(a: number, b: number) {\n  return a + b;\n}\n";

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": content}))
}

fn step(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "oldText": old, "newText": new})
}

#[test]
fn a_change_that_breaks_a_file_is_refused_with_its_line() {
    let home = home!();
    let files = [
        ("sum.ts", SUM),
        ("数据.JSON", "\u{feff}{\r\n  \"城市\": 1,\r\n  \"b\": 2\r\n}\r\n"),
        ("app.jsx", "export default () => <b>hi</b>;"),
        ("tsconfig.json", "{\n  // why\n  \"a\": 1,\n}"),
    ];
    files.iter().for_each(|(path, content)| drop(home.write(path, content)));
    let [script, data, markup, config] = results(
        &home,
        [
            ("edit", step("sum.ts", "a + b", "a +")),
            ("edit", step("数据.JSON", "1,", "1")),
            write("app.jsx", "export default () => <b>hi</i>;"),
            ("multi_edit", json!({"edits": [step("tsconfig.json", "1,", "1 \"b\": 2")]})),
        ],
    );
    assert_eq!(
        script,
        "Cannot edit sum.ts: nothing was written, because sum.ts would no longer parse.\n\
         SyntaxError: Unexpected token\n    at sum.ts:2:13\n      2 |   return a +;\n                      ^"
    );
    assert_has_all(&data, &["would no longer parse", "Expected comma", "at 数据.JSON:2:10"]);
    assert_has_all(&markup, &["would no longer parse", "at app.jsx:1:"]);
    assert_has_all(&config, &["would no longer parse", "at tsconfig.json:3:"]);
    for (path, content) in files {
        assert_eq!(home.read(path), content);
    }
}

#[test]
fn a_new_or_already_broken_file_is_written_with_a_warning() {
    let home = home!();
    home.write("half.js", "f(1;\ng(2;\n");
    let [new, still, mended, sound, prose, program] = results(
        &home,
        [
            write("new.json", "{\"a\": 1,}"),
            ("edit", step("half.js", "1;", "1);")),
            ("edit", step("half.js", "2;", "2);")),
            write("types.d.ts", "export const a: number;"),
            write("notes.md", "{"),
            ("run", json!({"code": "require('fs').writeFileSync('made.ts', 'let = = 1')"})),
        ],
    );
    assert_has_all(
        &new,
        &["Wrote 9 bytes to new.json.\n\nWarning: new.json does not parse.", "Trailing comma"],
    );
    assert_has_all(&still, &["Made 1 replacement", "Warning: half.js does not parse.", "half.js:2:4"]);
    assert_has_all(&program, &["created made.ts", "Warning: made.ts does not parse."]);
    assert_eq!(
        [mended, sound, prose],
        ["Made 1 replacement in half.js.", "Wrote 23 bytes to types.d.ts.", "Wrote 1 byte to notes.md."]
    );
    assert_eq!([home.read("new.json"), home.read("half.js")], ["{\"a\": 1,}", "f(1);\ng(2);\n"]);
}

#[test]
fn every_way_in_which_a_run_writes_is_checked_at_commit() {
    let home = home!();
    home.write("data/a.json", "[1]");
    home.write("broken.txt", "[1");
    std::os::unix::fs::symlink("data/a.json", home.workspace().join("link")).unwrap();
    let program = |code: &str| {
        ("run", json!({"code": format!("import fs from 'fs'; fs.writeFileSync('beside.txt', ''); {code}")}))
    };
    let said = results(
        &home,
        [
            program("fs.writeFileSync('data/a.json', '[1')"),
            program("fs.appendFileSync('data/a.json', '[2]')"),
            program("fs.truncateSync('data/a.json', 2)"),
            program("fs.writeFileSync('link', '[1')"),
            program("fs.writeFileSync('tmp', '[1'); fs.renameSync('tmp', 'data/a.json')"),
            program("fs.renameSync('broken.txt', 'data/a.json')"),
            program("fs.renameSync('data', 'moved'); fs.writeFileSync('moved/a.json', '[1')"),
            program("await tools.write({path: 'data/a.json', content: '[1'})"),
            ("exec", json!({"command": "echo '[1' > data/a.json"})),
        ],
    );
    for text in said {
        assert_has_all(&text, &["a.json would no longer parse", "No files were changed."]);
    }
    assert_eq!(home.read("data/a.json"), "[1]");
    assert!(!home.workspace().join("beside.txt").exists());
}

#[test]
fn a_program_may_pass_through_a_broken_state() {
    let home = home!();
    home.write("a.json", "[1]");
    let program = "await tools.edit({path: 'a.json', oldText: '[', newText: '[['});
                   await tools.edit({path: 'a.json', oldText: ']', newText: ']]'});";
    run(&home, program).success();
    assert_eq!(home.read("a.json"), "[[1]]");
}

#[test]
fn moltbot_run_and_its_dry_run_are_checked_too() {
    let home = home!();
    home.write("sum.ts", SUM);
    let path = home.write("main.ts", "require('fs').appendFileSync('sum.ts', '}')");
    let path = path.to_str().unwrap();
    for args in [&["run", path][..], &["run", path, "--dry-run"]] {
        assert_has_all(&home.run(args).failure(), &["sum.ts would no longer parse", "sum.ts:4:1"]);
    }
    assert_eq!(home.read("sum.ts"), SUM);
}

#[test]
fn bytes_that_are_not_utf_8_break_a_file() {
    let home = home!();
    let data = home.write("data.json", r#""é""#);
    let program = "import fs from 'node:fs'; fs.writeFileSync('data.json', '\"é\"', 'latin1');";
    let output = home.run(&["run", home.write("save.ts", program).to_str().unwrap()]);
    assert!(output.failure().contains("not UTF-8"));
    assert_eq!(fs::read_to_string(data).unwrap(), r#""é""#);
}

#[test]
fn no_worker_starts_for_other_files() {
    for (path, starts_one) in [("notes.md", false), ("a.json", true)] {
        let home = home!();
        let has_compiled =
            || fs::read_dir(home.state().join("cache")).is_ok_and(|mut files| files.next().is_some());
        results(&home, [write(path, "1")]);
        assert_eq!(has_compiled(), starts_one, "{path}");
    }
}

#[test]
fn what_is_too_large_or_deep_to_check_lands_and_hides_no_other_flaw() {
    let home = home!().with_config(json!({"policy": {"limits": {"timeMs": 600_000}}}));
    home.write("z.json", "[]");
    let program = |more: &str| {
        let code = format!(
            "const {{ writeFileSync: write }} = require('fs');
             write('deep.ts', '['.repeat(1e6));
             write('huge.json', '['.repeat(5 << 20));
             write('new.json', '{{'); {more}"
        );
        ("run", json!({"code": code}))
    };
    let many = "for (let n = 0; n < 20; n++) write(`${n}.json`, '1'); write('z.json', '[');";
    let [refused, landed] = results(&home, [program(many), program("")]);
    assert_has_all(&refused, &["z.json would no longer parse"]);
    assert_has_all(
        &landed,
        &[
            "created deep.ts",
            "The syntax of deep.ts was not checked: it is nested too deeply.",
            "The syntax of huge.json was not checked: it is over 4 MB.",
            "Warning: new.json does not parse.",
        ],
    );
}

#[test]
fn multi_edit_changes_several_files_in_one_changeset() {
    let home = home!();
    home.write("sum.ts", SUM);
    home.write("use.ts", "\u{feff}sum(1,\r\n 2);\r\n");
    let edits = [
        json!({"old_string": "sum(", "new_string": "add(("}),
        step("use.ts", "sum(1,\n", "add(3,\n"),
        step("./sum.ts", "add((", "add("),
    ];
    let [said] = results(&home, [("multi_edit", json!({"path": "sum.ts", "edits": edits}))]);
    assert_eq!(said, "Made 3 replacements in sum.ts, use.ts.");
    assert_eq!(home.read("sum.ts"), SUM.replace("sum", "add"));
    assert_eq!(home.read("use.ts"), "\u{feff}add(3,\r\n 2);\r\n");
    home.run(&["undo"]).success();
    assert_eq!([home.read("sum.ts"), home.read("use.ts")], [SUM, "\u{feff}sum(1,\r\n 2);\r\n"]);
}

#[test]
fn multi_edit_changes_nothing_if_one_edit_fails() {
    let home = home!().with_config(json!({"policy": {"fs": {"read": ["~/shared"]}}}));
    home.write("notes.md", "milk");
    home.write("sum.ts", SUM);
    home.write(home.path().join("shared/list.md"), "tea");
    let after_a_good_one = |second: Value| json!({"edits": [step("notes.md", "milk", "oats"), second]});
    let read_only = after_a_good_one(step("~/shared/list.md", "tea", ""));
    let [not_found, absent, breaking, denied, pathless, caught] = results(
        &home,
        [
            ("multi_edit", after_a_good_one(step("sum.ts", "a - b", ""))),
            ("multi_edit", after_a_good_one(step("absent.md", "a", ""))),
            ("multi_edit", after_a_good_one(step("sum.ts", "}", ""))),
            ("multi_edit", read_only.clone()),
            ("multi_edit", after_a_good_one(json!({"oldText": "a", "newText": ""}))),
            (
                "run",
                json!({"code": format!("await tools.multi_edit({read_only}).catch((e) => console.log(e.code))")}),
            ),
        ],
    );
    assert_has_all(&not_found, &["No file was changed. edits[1], in sum.ts: oldText was not found"]);
    assert_has_all(&absent, &["Cannot edit absent.md: no such file"]);
    assert_has_all(&breaking, &["sum.ts would no longer parse"]);
    assert_has_all(&denied, &["~/shared/list.md", "policy.fs."]);
    assert_has_all(&pathless, &["edits[1] needs a path"]);
    assert_has_all(&caught, &["EACCES"]);
    assert_eq!([home.read("notes.md"), home.read("sum.ts")], ["milk", SUM]);
}

#[test]
fn moonbit_without_a_compiler_is_written_with_a_note() {
    let home = home!().with_env("PATH", "/usr/bin:/bin");
    let [said] = results(&home, [write("a.mbt", "fn main {")]);
    assert_has_all(&said, &["Wrote 9 bytes", "The syntax of a.mbt was not checked: no MoonBit compiler"]);
}
