//! Setting up a workspace, and what of it reaches the model.

use std::fs;
use std::process::Command;

use moltbot_testkit::{Home, Reply, ScriptedModel, home, json};

fn chatting() -> (ScriptedModel, Home) {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let home = home!().with_model(&model);
    (model, home)
}

fn prompt(model: &ScriptedModel, home: &Home) -> String {
    home.ask("hi").success();
    model.requests().pop().unwrap().system()
}

fn names(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.workspace()).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn setup_seeds_a_new_workspace_even_without_git() {
    let home = home!().with_env("PATH", "no-such-folder");
    home.run(&["setup"]).success();
    let expected = ".gitignore AGENTS.md BOOTSTRAP.md HEARTBEAT.md IDENTITY.md SOUL.md TOOLS.md USER.md";
    assert_eq!(names(&home).join(" "), expected);
}

#[test]
fn a_new_workspace_is_a_repository_that_ignores_secrets() {
    let home = home!();
    home.run(&["setup"]).success();
    let files = [".env", "a/b.key", "c.pem", "a/secrets.txt", "notes.md"];
    let mut git = Command::new("git");
    let Ok(ignored) =
        git.env_remove("GIT_DIR").current_dir(home.workspace()).arg("check-ignore").args(files).output()
    else {
        return moltbot_testkit::skip("git is not installed");
    };
    assert!(home.workspace().join(".git").is_dir());
    assert_eq!(String::from_utf8_lossy(&ignored.stdout).lines().collect::<Vec<_>>(), files[..4]);
}

#[test]
fn setup_restores_what_is_missing_but_never_overwrites_or_repeats_the_first_run() {
    let home = home!();
    home.run(&["setup"]).success();
    home.write("SOUL.md", "mine");
    fs::remove_file(home.workspace().join("BOOTSTRAP.md")).unwrap();
    fs::remove_file(home.workspace().join("USER.md")).unwrap();
    let report = home.run(&["setup"]).success();
    assert_eq!(report.trim(), format!("Workspace {}: added USER.md.", home.workspace().display()));
    assert_eq!(home.read("SOUL.md"), "mine");
}

#[test]
fn skip_bootstrap_leaves_the_workspace_empty() {
    let home = home!().with_config(json!({"agent": {"skipBootstrap": true}}));
    home.run(&["setup"]).success();
    assert_eq!(names(&home), [""; 0]);
}

#[test]
fn a_named_workspace_goes_into_a_first_config_but_not_over_an_existing_one() {
    let home = home!();
    home.run(&["setup", "--workspace", "我的 'desk'"]).success();
    let written = home.read(home.config_path());
    assert!(home.run(&["setup"]).success().contains("我的 'desk': nothing to add"));

    let advice = home.run(&["setup", "--workspace", "~/other"]).success();
    assert!(advice.contains("set agents.defaults.workspace to \"~/other\""), "{advice}");
    assert!(home.path().join("other/AGENTS.md").exists());
    assert_eq!(home.read(home.config_path()), written);
}

#[test]
fn a_first_turn_seeds_the_workspace_and_its_request_is_small() {
    let (model, home) = chatting();
    let prompt = prompt(&model, &home);
    for name in ["AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "USER.md", "BOOTSTRAP.md"] {
        assert!(prompt.contains(home.read(name).trim()), "{name} is not in: {prompt}");
    }
    assert!(!prompt.contains("HEARTBEAT.md") && !prompt.contains("[missing"), "{prompt}");
    let size = model.request(0).body.to_string().len();
    assert!(size < 8000, "the request takes {size} bytes");
}

#[test]
fn a_deleted_file_leaves_a_marker_and_a_long_one_is_cut_by_characters() {
    let (model, home) = chatting();
    home.configure(json!({"agents": {"defaults": {"bootstrapMaxChars": 4}}}));
    home.write("AGENTS.md", "\u{feff}🦀🦀🦀🦀🦀");
    home.write("USER.md", "\u{feff}一\r\n二三");
    fs::File::create(home.workspace().join("TOOLS.md")).unwrap().set_len(1 << 32).unwrap();
    let prompt = prompt(&model, &home);
    for expected in [
        "\n🦀🦀🦀🦀\n[truncated at 4 characters: read AGENTS.md for the rest]\n",
        "\n一\n二三\n</file>",
        "read TOOLS.md for the rest",
        "[missing: there is no SOUL.md]",
    ] {
        assert!(prompt.contains(expected), "{expected} is not in: {prompt}");
    }
}

#[cfg(unix)]
#[test]
fn the_notes_of_today_and_yesterday_are_loaded() {
    let date_in = |zone| {
        let output = Command::new("date").env("TZ", zone).arg("+%F").output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let (model, home) = chatting();
    home.configure(json!({"agents": {"defaults": {"userTimezone": "Pacific/Kiritimati"}}}));
    // Honolulu is exactly one day behind.
    let (today, yesterday) = (date_in("Pacific/Kiritimati"), date_in("Pacific/Honolulu"));
    home.write(format!("memory/{today}.md"), "Fresh note");
    home.write(format!("memory/{yesterday}.md"), "Recent note");
    home.write("memory/2020-01-01.md", "Old note");

    let prompt = prompt(&model, &home);
    let midnight_passed = date_in("Pacific/Kiritimati") != today;
    assert!(prompt.contains("Fresh note") && !prompt.contains("Old note"), "{prompt}");
    assert!(prompt.contains("Recent note") || midnight_passed, "{prompt}");
}

#[test]
fn only_the_main_session_sees_long_term_memory_and_its_prompt_stays_fixed() {
    let (model, home) = chatting();
    home.write("MEMORY.md", "The safe's code is in the piano.");
    home.write("USER.md", "Call me Ada.");
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.chat("main", "hi");
    socket.chat("side", "hi");
    home.write("MEMORY.md", "It has moved to the cello.");
    socket.chat("main", "again");

    let [main, side, again] = [0, 1, 2].map(|index| model.request(index).system());
    assert!(main.contains("piano") && main.contains("Ada"), "{main}");
    assert!(!side.contains("piano") && side.contains("Ada"), "{side}");
    assert_eq!(again, main);
}

#[cfg(unix)]
#[test]
fn links_obey_the_policy_and_a_pipe_does_not_stall_the_turn() {
    let (model, home) = chatting();
    home.configure(json!({"policy": {"fs": {"read": ["~/shared"]}}}));
    home.write("AGENTS.md", "Rules.");
    for (name, target) in [("SOUL.md", "shared/soul.md"), ("USER.md", "private/diary.md")] {
        let target = home.write(home.path().join(target), format!("Contents for {name}"));
        std::os::unix::fs::symlink(target, home.workspace().join(name)).unwrap();
    }
    assert!(Command::new("mkfifo").arg(home.workspace().join("TOOLS.md")).status().unwrap().success());

    let prompt = prompt(&model, &home);
    assert!(prompt.contains("Contents for SOUL.md") && !prompt.contains("Contents for USER.md"), "{prompt}");
    assert_eq!(prompt.matches("[not loaded: ").count(), 2, "{prompt}");
}
