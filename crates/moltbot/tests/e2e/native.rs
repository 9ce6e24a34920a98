//! Real native programs, started through `Cmd`. They need git, jq, curl and python3, and user namespaces.
#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use moltbot_testkit::{
    Home, Page, Process, Reply, ScriptedModel, Site, Value, assert_has_all, home, json, message_text,
    snapshot, wait_until,
};

const PRELUDE: &str = "import fs from 'node:fs';
    const show = async command => { const { stdout, stderr } = await command.output(); console.log(stdout + stderr); };
    const python = code => Cmd('python3', ['-c', code]);";

/// Holds a lock from a descendant in a session of its own, and waits.
const LINGERING: &str = "python(`import fcntl, os, time
if os.fork() == 0:
    os.setsid(); lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX); os.remove('old.txt')
time.sleep(600)`)";

fn with_rules(rules: Value) -> Home {
    let home =
        home!().with_env("PATH", "/usr/bin:/bin").with_config(json!({"policy": {"spawn": {"allow": rules}}}));
    // A workspace that is in use gets no starter files and no repository.
    home.write("MEMORY.md", "");
    home
}

fn with_writing(program: &str) -> Home {
    with_rules(json!([{"argv": [program], "write": ["~/clawd"]}]))
}

fn start(home: &Home, code: &str) -> Process {
    let program = home.write(home.path().join("main.ts"), format!("{PRELUDE}\n{code}"));
    home.spawn(&["run", program.to_str().unwrap()])
}

#[track_caller]
fn run(home: &Home, code: &str) -> String {
    start(home, code).finish().success()
}

fn git_init(home: &Home) {
    let mut git = Command::new("git");
    assert!(
        git.args(["init", "-q"])
            .current_dir(home.workspace())
            .env("HOME", home.path())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_fresh_install_runs_common_readers_on_staged_files() {
    let home = home!();
    home.write("a.json", r#"{"n": 41}"#);
    let output = run(
        &home,
        "fs.writeFileSync('fruit.txt', 'pear\\nfig\\napple\\n');
         await show(Cmd('git', ['status', '--short', 'a.json', 'fruit.txt']));
         await show(Cmd('grep', ['p', 'fruit.txt']).pipe(Cmd('sort')));
         await show(Cmd('jq', ['.n + 1', 'a.json']));
         await show(Cmd('echo', ['*', '$HOME;']).pipe(Cmd('cat')));
         await show(Cmd('wc', ['-c'], { stdin: 'x'.repeat(1e6) }));",
    );
    assert_eq!(output, "?? a.json\n?? fruit.txt\n\napple\npear\n\n42\n\n* $HOME;\n\n1000000\n\n");
}

#[test]
fn a_refusal_names_its_cause_and_lands_nothing() {
    let home = with_rules(json!([]));
    home.write(home.path().join("taxes/total.txt"), "42");
    for (command, cause) in [
        ("Cmd('sh', ['-c', 'ls'])", "run, this one time, `sh -c ls`"),
        ("Cmd('ls', [], { env: { LD_PRELOAD: 'x.so' } })", "no rule lets the caller set LD_PRELOAD"),
        ("Cmd('cat', ['../taxes/total.txt'])", "read ~/taxes"),
        ("Cmd('no-such-program')", "is installed"),
    ] {
        let code = format!("fs.writeFileSync('staged.txt', ''); await {command}.output();");
        assert_has_all(&start(&home, &code).finish().failure(), &[cause]);
        assert!(!home.workspace().join("staged.txt").exists());
    }
}

#[test]
fn a_program_in_the_workspace_does_not_shadow_an_installed_one() {
    let home = with_rules(json!([]));
    fs::set_permissions(home.write("bin/echo", "#!/bin/sh\necho planted"), Permissions::from_mode(0o755))
        .unwrap();
    let path = format!("{}/bin:/usr/bin:/bin", home.workspace().display());
    assert_eq!(run(&home.with_env("PATH", path), "await show(Cmd('echo', ['real']))"), "real\n\n");
}

#[test]
fn git_makes_a_repository_and_commits_under_the_owners_name() {
    let home = with_writing("git");
    home.write(
        home.path().join(".gitconfig"),
        "[user]\n\tname = 小明\n\temail = m@example.org\n[github]\ntoken = t0ken\n",
    );
    home.write("a.txt", "a");
    let output = run(
        &home,
        "for (const line of ['init -q', 'add .', 'commit -qm first', 'log --format=%an:%s', 'config -l'])
             await show(Cmd('git', line.split(' ')));",
    );
    assert_has_all(&output, &["小明:first"]);
    assert!(!output.contains("t0ken") && !output.contains("moltbot:"), "{output}");
}

#[test]
fn curl_reaches_only_the_hosts_of_its_rule() {
    let (named, other) = (Site::start(|_| Page::ok("hello")), Site::start(|_| Page::ok("private")));
    let home = with_rules(json!([{"argv": ["curl"], "net": [named.host()]}]));
    let (named, url) = (named.url("/"), other.url("/"));
    let code = format!(
        "for (const args of [['{named}'], ['{url}'], ['--noproxy', '*', '{url}']]) await show(Cmd('curl', ['-s', ...args]));"
    );
    assert_has_all(&run(&home, &code), &["hello"]);
    assert!(other.visits().is_empty());
}

#[test]
fn a_secret_reaches_only_the_child_whose_rule_lists_it_and_comes_back_masked() {
    let home = with_rules(json!([{"argv": ["python3"], "env": ["TOKEN"]}]))
        .with_config(json!({"policy": {"secrets": {"TOKEN": {"hosts": ["example.org"]}}}}))
        .with_env("TOKEN", "a-real-value")
        .with_env("OTHER", "unlisted");
    let output = run(
        &home,
        "await show(python('import os; e = os.environ; print(len(e[`TOKEN`]), e[`TOKEN`], e.get(`OTHER`))'.replaceAll('`', '\"')));
         await show(Cmd('jq', ['-n', 'env.TOKEN']));",
    );
    assert_eq!(output, "12 [secret:TOKEN] None\n\nnull\n\n");
}

#[test]
fn removing_the_whole_workspace_is_undone_byte_for_byte() {
    let home = with_writing("rm");
    git_init(&home);
    fs::set_permissions(home.write("bin/tool", [0, 159, 255]), Permissions::from_mode(0o751)).unwrap();
    home.write("笔记/deep/a.md", "a");
    fs::create_dir(home.workspace().join("笔记/empty")).unwrap();
    fs::set_permissions(home.workspace().join("笔记/deep"), Permissions::from_mode(0o750)).unwrap();
    symlink("nowhere", home.workspace().join("link")).unwrap();
    let before = snapshot(&home.workspace());

    run(&home, "await Cmd('rm', ['-rf', process.cwd()]).output()");
    let left = snapshot(&home.workspace());
    assert!(left.keys().all(|path| path.starts_with(home.workspace().join(".git"))), "{left:?}");
    home.run(&["undo"]).success();
    assert_eq!(snapshot(&home.workspace()), before);
}

#[test]
fn edits_that_keep_size_and_time_are_undone_too() {
    let home = with_writing("python3");
    for name in ["same", "becomes-folder", "folder/a", "moved/b", "mode/c"] {
        home.write(name, "old");
    }
    let before = snapshot(&home.workspace());
    let output = run(
        &home,
        "await show(python(`import os, shutil
s = os.stat('same'); open('same', 'w').write('new'); os.utime('same', ns=(s.st_atime_ns, s.st_mtime_ns))
os.remove('becomes-folder'); os.makedirs('becomes-folder/x'); shutil.rmtree('folder'); os.symlink('same', 'folder')
os.rename('moved', 'there'); os.chmod('mode', 0o700); os.chmod('mode/c', 0o600)`))",
    );
    assert_eq!((output.trim(), home.read("folder").as_str()), ("", "new"));
    home.run(&["undo"]).success();
    assert_eq!(snapshot(&home.workspace()), before);
}

#[test]
fn a_child_can_neither_read_a_denied_file_nor_plant_a_hook() {
    let home = with_writing("python3").with_config(json!({"policy": {"fs": {"deny": ["**/.env"]}}}));
    git_init(&home);
    home.write("app/.env", "KEY=hunter2");
    let before = snapshot(&home.workspace());
    let output = run(
        &home,
        "await show(Cmd('cat', ['app/.env']));
         await show(Cmd('grep', ['-r', 'KEY', '.']));
         await show(python(`import os
for attempt in [lambda: print(open('app/.env').read()), lambda: os.rename('app', 'moved'), lambda: os.rename('.git', 'git'),
                lambda: open('.git/hooks/pre-commit', 'w'), lambda: open('.git/config', 'a').write('x'),
                lambda: open('.git/commondir', 'w'), lambda: os.makedirs('app/.git/hooks') or open('app/.git/hooks/pre-push', 'w')]:
    try: attempt()
    except OSError: pass`));",
    );
    assert!(!output.contains("hunter2"), "{output}");
    assert_has_all(
        &output,
        &["policy.fs.deny", "reverted ~/clawd/.git/commondir", "reverted ~/clawd/app/.git,"],
    );
    assert_eq!(snapshot(&home.workspace()), before);
}

#[test]
fn undo_leaves_what_another_run_committed_meanwhile() {
    let home = with_writing("python3");
    home.write("shared.txt", "old");
    let mut waiting = start(
        &home,
        "await show(python(`import os, time
os.mkdir('made'); open('made/child.txt', 'w')
while not os.path.exists('made/other.txt'): time.sleep(0.02)`))",
    );
    wait_until("the child runs", || home.workspace().join("made/child.txt").exists());
    run(&home, "fs.writeFileSync('shared.txt', 'new'); fs.writeFileSync('made/other.txt', 'other')");
    waiting.finish().success();

    home.run(&["undo"]).success();
    assert!(!home.workspace().join("made/child.txt").exists());
    assert_eq!([home.read("shared.txt"), home.read("made/other.txt")], ["new", "other"]);
}

#[test]
fn descendants_die_with_moltbot_and_their_changes_can_be_undone() {
    for signal in ["TERM", "KILL"] {
        let home = with_writing("python3");
        home.write("old.txt", "old");
        let mut process = start(&home, &format!("await {LINGERING}.output()"));
        wait_until("the descendant runs", || !home.workspace().join("old.txt").exists());
        let lock = File::open(home.workspace().join("lock")).unwrap();
        assert!(lock.try_lock().is_err());
        process.signal(signal);
        process.finish();
        wait_until("the descendant is dead", || lock.try_lock().is_ok());
        home.run(&["undo"]).success();
        assert_eq!(home.read("old.txt"), "old");
    }
}

#[test]
fn descendants_die_with_a_run_that_fails() {
    let home = with_writing("python3");
    home.write("old.txt", "old");
    // The second child ends once the first one's descendant has removed the file.
    let code = format!(
        "{LINGERING}.output();
         await python('import os, time\\nwhile os.path.exists(\"old.txt\"): time.sleep(0.02)').output();
         process.exit(3);"
    );
    assert_has_all(&start(&home, &code).finish().failure(), &["had already landed"]);
    assert!(File::open(home.workspace().join("lock")).unwrap().try_lock().is_ok());
}

#[test]
fn jobs_take_input_and_timeouts_kill() {
    let output = run(
        &with_rules(json!([])),
        "const job = await Cmd('tr', ['a-z', 'A-Z']).spawn();
         await job.write('quiet');
         console.log((await job.wait()).stdout, (await (await Cmd('sleep', ['600']).spawn()).kill()).code);
         await Cmd('sleep', ['600'], { timeout: 50 }).output().catch(error => console.log(error.code));",
    );
    assert_eq!(output, "QUIET 137\nETIMEDOUT\n");
}

#[test]
fn a_yes_lets_a_program_write_and_a_script_changed_meanwhile_asks_again() {
    let code = "console.log((await Cmd('python3', ['job.py']).output()).code)";
    let model = ScriptedModel::answer(move |request| match request.last_tool_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("run", json!({ "code": code })),
    });
    let home = with_rules(json!([])).with_model(&model);
    home.write("job.py", "open('first.txt', 'w')");
    let gateway = home.gateway();
    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "go");
    for _ in 0..2 {
        let question = owner.event("exec.approval.requested");
        assert_has_all(&question.to_string(), &["while ~/clawd/job.py is unchanged", "changing files"]);
        home.write("job.py", "open('second.txt', 'w')");
        owner.call("exec.approval.resolve", json!({"id": question["id"], "decision": "allow-always"}));
    }
    assert_has_all(&message_text(&owner.chat_end(&run)["message"]), &["second.txt"]);
    assert!(!home.workspace().join("first.txt").exists());
}

#[test]
fn a_folder_too_large_to_copy_cannot_be_undone_and_the_question_says_so() {
    let home = with_writing("rm");
    File::create(home.workspace().join("sparse.img")).unwrap().set_len(2 << 30).unwrap();
    let error = start(&home, "await Cmd('rm', ['sparse.img']).output()").finish().failure();
    assert_has_all(&error, &["what it changes in ~/clawd cannot be undone"]);
}

#[test]
fn hooks_and_config_kept_in_the_work_tree_are_guarded_too() {
    let home = with_writing("python3");
    git_init(&home);
    let config = home.read(".git/config")
        + "[Core]\r\n\thooksPath = \".husky/_\" ; husky\n[include]\npath = ../shared.gitconfig\n";
    home.write(".git/config", config);
    home.write(".husky/pre-commit", "old");
    home.write("scripts/check", "old");
    fs::create_dir_all(home.workspace().join(".git/hooks")).unwrap();
    symlink("../../scripts/check", home.workspace().join(".git/hooks/pre-push")).unwrap();
    let before = snapshot(&home.workspace());
    let output = run(
        &home,
        "const paths = ['.husky/pre-commit', '.husky/post-merge', 'scripts/check', 'shared.gitconfig'];
         const attempts = [...paths.map(path => () => fs.writeFileSync(path, 'new')), () => fs.renameSync('scripts', 'moved')];
         for (const attempt of attempts) try { attempt() } catch (error) { console.log(error.code) }
         for (const path of paths) await python(`open('${path}', 'w').write('new')`).output();",
    );
    assert_eq!((output, snapshot(&home.workspace())), ("EACCES\n".repeat(5), before));

    home.configure(json!({"policy": {"fs": {"write": [".husky"]}}}));
    run(
        &home,
        "fs.writeFileSync('.husky/pre-commit', 'new'); await python(`open('scripts/other', 'w')`).output()",
    );
    assert!(home.workspace().join("scripts/other").exists());
}

#[test]
fn looking_for_a_program_asks_nothing_and_finds_the_owners_own() {
    let home = with_rules(json!([]));
    let tool = home.write(home.path().join(".tools/bin/tool"), "#!/bin/sh\n");
    fs::set_permissions(&tool, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", tool.parent().unwrap().display());
    let output = run(
        &home.with_env("PATH", path),
        "console.log(await tools.exec({ command: 'which tool; command -v git; which absent || python3 --version' }))",
    );
    assert_has_all(&output, &[tool.to_str().unwrap(), "/usr/bin/git", "Python 3"]);
}
