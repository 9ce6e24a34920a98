//! What an installation holds: a binary that needs nothing beside it, completions and manual pages.

use std::process::Command;
use std::{env, fs};

use moltbot_testkit::{Home, Reply, ScriptedModel, home, json};

/// Uses each thing that is built with npm or embedded from outside a crate.
#[test]
#[ignore = "`.ci/installs` runs it with each installed copy"]
fn a_copy_holds_a_turn_that_runs_a_program() {
    let program = r#"console.log(new Intl.NumberFormat("de-DE").format(6 * 7000))"#;
    let model = ScriptedModel::answer(move |request| match request.last_tool_result() {
        None => Reply::call("run", json!({"code": program})),
        Some(result) => Reply::text(result),
    });
    let home = Home::new(env::var_os("MOLTBOT_INSTALLED").unwrap()).with_env("PATH", "").with_model(&model);

    assert_eq!(home.ask("What is six times 7000, in German?").success().trim(), "42.000");
    assert!(home.run(&["skills", "list"]).success().contains("weather"));

    let gateway = home.gateway();
    let page = Command::new("curl")
        .args(["--fail", "--silent", &format!("http://127.0.0.1:{}/assets/app.js", gateway.port())])
        .output();
    assert!(page.unwrap().stdout.len() > 10_000);
}

#[test]
fn bash_completes_a_subcommand_whatever_the_config() {
    let home = home!().with_env("SHELL", "/bin/bash");
    home.write_config("{ broken");
    let script = home.path().join("completion.bash");
    fs::write(&script, home.run(&["completion"]).success()).unwrap();

    let complete = r#"source "$0"; COMP_WORDS=(moltbot memory sea); COMP_CWORD=2
        _moltbot moltbot sea memory; echo "${COMPREPLY[@]}""#;
    let output = Command::new("bash").args(["-c", complete]).arg(script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "search\n");
}

#[test]
fn each_command_has_a_manual_page() {
    let home = home!();
    home.run(&["man", "man/man1"]).success();
    let page = |name| fs::read_to_string(home.path().join("man/man1").join(name)).unwrap();
    assert!(page("moltbot.1").contains("A personal AI assistant that has no shell"));
    assert!(page("moltbot-run.1").contains(r"\-\-dry\-run"));
}
