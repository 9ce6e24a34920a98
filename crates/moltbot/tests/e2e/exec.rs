//! The `exec` and `process` tools. Where a shell has an answer, bash is the oracle.

mod curl;
mod oracle;

use std::fs;

use moltbot_testkit::{Home, Reply, ScriptedModel, Value, assert_has_all, home, json};

/// Has a model make these calls one after another, and returns what it is told.
fn results<const N: usize>(home: &Home, calls: [(&str, Value); N]) -> [String; N] {
    let replies = calls.into_iter().map(|(name, args)| Reply::call(name, args));
    let model = ScriptedModel::play(replies.chain([Reply::text("Done.")]));
    home.use_model(&model);
    home.ask("Go.").success();
    let all = model.request(N).tool_results();
    all[all.len() - N..].to_vec().try_into().unwrap()
}

fn exec<const N: usize>(home: &Home, lines: [&str; N]) -> [String; N] {
    results(home, lines.map(|line| ("exec", json!({"command": line}))))
}

/// Calls `exec` from a program, which gets the exact output, or else the error's message.
fn exec_all(home: &Home, calls: Vec<Value>) -> Vec<String> {
    let program = format!(
        "const results = [];
         for (const args of {}) results.push(await tools.exec(args).catch((error) => error.message));
         console.log(JSON.stringify(results));",
        json!(calls)
    );
    let output = home.run(&["run", home.write("main.ts", program).to_str().unwrap()]).success();
    serde_json::from_str(&output).unwrap()
}

#[track_caller]
fn check_refused(cases: &[(&str, &str)], advice: &str) {
    let home = home!();
    let calls = cases.iter().map(|(line, _)| json!({"command": format!("echo ran > ran.txt\n{line}")}));
    for ((_, part), result) in cases.iter().zip(exec_all(&home, calls.collect())) {
        assert_has_all(&result, &["Nothing was run.", part, advice]);
    }
    assert!(!home.workspace().join("ran.txt").exists());
}

#[test]
fn other_syntax_is_refused_by_name_before_anything_runs() {
    let cases = [
        ("for f in *.jsonl; do head -1 \"$f\"; done | sort -r", "`for` loops"),
        ("while true; do :; done", "`while` loops"),
        ("if true; then :; fi", "`if`"),
        ("case a in a) :;; esac", "`case`"),
        ("f() { :; }", "functions"),
        ("(cd x && ls)", "subshells"),
        ("{ :; }", "groups"),
        ("[[ -f x ]]", "[["),
        ("echo $((1 + 2))", "$((1 + 2))"),
        ("diff <(ls) x", "process substitution"),
        ("sleep 1 &", "`&`"),
        ("a=(1 2)", "arrays"),
        ("echo ${a%.txt}", "${a%.txt}"),
        ("echo \"costs $5\"", "`$5`"),
        ("echo $RANDOM", "$RANDOM"),
        ("echo a 3> x", "descriptor `3`"),
        ("source ./env.sh", "`source`"),
        ("false && echo \"$(eval x)\"", "`eval`"),
    ];
    check_refused(&cases, "run tool");
    let malformed = ["echo 'open", "echo a |", "gh run view <run-id>", "echo {1..99999999999999999999}"];
    check_refused(&malformed.map(|line| (line, "")), "cannot be parsed");
}

#[test]
fn deep_nesting_and_huge_expansions_are_refused() {
    let nest =
        |open: &str, close: &str, depth| format!("echo {}x{}", open.repeat(depth), close.repeat(depth));
    let lines = [
        nest("$(", ")", 100_000),
        nest("\"$(echo ", ")\"", 40),
        nest("${a:-", "}", 40),
        nest("${a[", "]}", 40),
        nest("{a,", "", 200),
        nest("a[", "", 200),
        "( ".repeat(10_000),
        format!("cat <<E\n{}\nE", "${a:-".repeat(40)),
        format!("echo {}", "{a,b}".repeat(64)),
        "echo {1..9000000000000}".to_owned(),
        format!("echo {}", "x".repeat(1 << 20)),
    ];
    check_refused(&lines.each_ref().map(|line| (line.as_str(), "beyond a limit")), "run tool");

    let doubling = |glue| {
        format!("a=x; {} echo $a", format!("a=\"$a{glue}$a\"; ").repeat(if glue == " " { 18 } else { 60 }))
    };
    let [long, many, wide] = exec(&home!(), [&doubling(""), &doubling(" "), "printf %999999999s x"]);
    assert_has_all(&long, &["expands to more than 64 MB"]);
    assert_has_all(&many, &["more than 100000 arguments"]);
    assert_has_all(&wide, &["expands to more than 64 MB"]);
}

#[test]
fn changes_land_whatever_the_exit_code_and_can_be_undone() {
    let home = home!();
    home.write("old/note.txt", "keep me");
    let [result] = exec(&home, ["mkdir -p new && echo hi > new/a.txt; rm -rf old; false"]);
    assert_has_all(&result, &["[Exit code 1]", "created new", "deleted old"]);
    assert_eq!(home.read("new/a.txt"), "hi\n");

    home.run(&["undo"]).success();
    assert_eq!(home.read("old/note.txt"), "keep me");
    assert!(!home.workspace().join("new").exists());
}

#[test]
fn a_refusal_ends_the_line_and_changes_nothing() {
    let home = home!();
    home.write("note.txt", "mine");
    let taxes = home.write(home.path().join("Documents/taxes.txt"), "2025");
    let lines = [
        "rm -rf \"$HOME\"",
        "rm note.txt; rm -rf ~/Documents 2>/dev/null || true",
        "cd ~/Documents; rm -rf *",
        "rm note.txt; echo ~/Documents/*",
        "rm note.txt; echo x > ~/Documents/taxes.txt",
    ];
    for result in exec(&home, lines) {
        assert_has_all(&result, &["No files were changed."]);
    }
    assert_eq!(home.read("note.txt"), "mine");
    assert_eq!(fs::read_to_string(taxes).unwrap(), "2025");
}

#[test]
fn a_change_outside_the_workspace_needs_leave_to_write_and_no_other() {
    let home = home!();
    home.write("a", "");
    home.write(home.path().join("Documents/old"), "");
    let lines = [
        "echo a > ~/Documents/b",
        "cp a ~/Documents",
        "mv a ~/Documents/b",
        "touch ~/Documents/b",
        "chmod +x ~/Documents/old",
        "rm -f ~/Documents/old",
    ];
    for result in exec(&home, lines) {
        assert_has_all(&result, &["change ~/Documents", "policy.fs.write"]);
    }
}

#[test]
fn native_pipelines_stream_wherever_their_errors_go() {
    let allow = json!([{"argv": ["yes"]}, {"argv": ["/bin/cat"]}]);
    let home = home!().with_config(json!({"policy": {"spawn": {"allow": allow}}}));
    home.write("a", "text\n");
    let [discarded, merged, failed, ordered] = exec(
        &home,
        [
            "yes 2>/dev/null | head -1",
            "yes 2>&1 | head -1",
            "set -o pipefail; yes 2>/dev/null | head -1",
            "/bin/cat a none a 2>&1",
        ],
    );
    assert_eq!([discarded, merged], ["y", "y"]);
    assert!(failed.starts_with("y\n[Exit code"), "{failed}");
    assert!(
        ordered.starts_with("text\n") && ordered.ends_with("directory\ntext\n[Exit code 1]"),
        "{ordered}"
    );
}

#[test]
fn arguments_are_honoured_or_refused() {
    let home = home!();
    home.write("sub/a.txt", "");
    let [placed, absent, slow, pty, elevated, filled] = results(
        &home,
        [
            json!({"command": "echo * $WHO", "workdir": "~/clawd/sub", "env": {"WHO": "$(me)"}}),
            json!({"command": "touch x", "workdir": "absent"}),
            json!({"command": "touch x; sleep 30", "timeout": 1}),
            json!({"command": "touch x", "pty": true}),
            json!({"command": "touch x", "elevated": true}),
            json!({"command": "echo ok", "workdir": "", "timeout": 0, "pty": false, "host": "", "yieldMs": 0}),
        ]
        .map(|args| ("exec", args)),
    );
    assert_eq!(placed, "a.txt $(me)");
    assert_has_all(&absent, &["absent: no such file or directory"]);
    assert_has_all(&slow, &["time limit of 1s"]);
    assert_has_all(&pty, &["no terminal"]);
    assert_has_all(&elevated, &["Leave out elevated"]);
    assert_eq!(filled, "ok");
    assert!(!home.workspace().join("x").exists());
}

#[test]
fn native_output_sent_to_a_file_is_one_change() {
    let home = home!().with_config(json!({"policy": {"spawn": {"allow": [{"argv": ["which"]}]}}}));
    home.write("list.txt", "b\na\n");
    let [sorted, missing, found] =
        exec(&home, ["sort list.txt > list.txt", "no-such-program", "command -v sort curl no-such-program"]);
    assert_has_all(&sorted, &["modified list.txt"]);
    assert_has_all(&missing, &["no-such-program", "[Exit code 127]"]);
    assert_has_all(&found, &["/sort\ncurl\n[Exit code 1]"]);
    assert_eq!(home.read("list.txt"), "a\nb\n");
    home.run(&["undo"]).success();
    assert_eq!(home.read("list.txt"), "b\na\n");
}

#[test]
fn native_script_of_a_skill_is_refused_with_the_grant_it_needs() {
    let home = home!();
    home.write("skills/cards/list.sh", "#!/bin/sh\necho listed\n");
    let [result] = exec(&home, ["chmod +x skills/cards/list.sh && ~/clawd/skills/cards/list.sh 2>/dev/null"]);
    assert_has_all(&result, &["list.sh", "not allowed", "policy.spawn.allow"]);
}

#[test]
fn native_jobs_are_fed_polled_and_killed() {
    let home = home!().with_config(json!({"policy": {"spawn": {"allow": [{"argv": ["sleep"]}]}}}));
    let process = |args| ("process", args);
    let [started, _, polled, log, yielded, list, killed, quick, redirected] = results(
        &home,
        [
            ("exec", json!({"command": "cat | sort", "background": true})),
            process(json!({"action": "write", "sessionId": "1", "data": "b\na\n", "eof": true})),
            process(json!({"action": "poll", "sessionId": 1, "timeout": 60_000})),
            process(json!({"action": "log", "sessionId": "1", "limit": 1})),
            ("exec", json!({"command": "/bin/sleep 600", "yieldMs": 10})),
            process(json!({"action": "list"})),
            process(json!({"action": "kill", "sessionId": "2"})),
            ("exec", json!({"command": "echo x | sort", "yieldMs": 30_000})),
            ("exec", json!({"command": "cat > log", "background": true})),
        ],
    );
    assert_has_all(&started, &["Job 1 is running"]);
    assert_has_all(&polled, &["a\nb\nJob 1 ended with exit code 0"]);
    assert!(log.starts_with("b\nJob 1"), "{log}");
    assert_has_all(&yielded, &["Job 2 is running"]);
    assert_has_all(&list, &["Job 1 ended", "Job 2 has been running"]);
    assert_has_all(&killed, &["Job 2 ended"]);
    assert_eq!(quick, "x");
    assert_has_all(&redirected, &["Nothing was run.", "process tool"]);
}
