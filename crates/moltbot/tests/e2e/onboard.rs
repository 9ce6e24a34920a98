//! `moltbot onboard` and `moltbot configure`.

use moltbot_testkit::apps::{FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{Home, Output, Process, Reply, ScriptedModel, Value, home, json, wait_until};

use crate::chat::terminal::on_terminal;
use crate::service::Managed;

fn run(home: &Home, line: &str) -> Output {
    home.run(&Vec::from_iter(line.split(' ')))
}

fn saved(home: &Home) -> Value {
    serde_json::from_str(&home.read(home.config_path())).unwrap()
}

fn telegram_flags(app: &FakeTelegram) -> String {
    let setting = |key| app.account()[key].as_str().unwrap().to_owned();
    format!("--token {} --api-root {}", setting("botToken"), setting("apiRoot"))
}

/// Answers questions in the order that they appear.
struct Newcomer {
    terminal: Process,
    seen: usize,
}

impl Newcomer {
    #[track_caller]
    fn sees(&mut self, text: &str) {
        let next = || self.terminal.stdout().split_at(self.seen).1.find(text);
        wait_until(&format!("the screen shows {text:?}"), || next().is_some());
        self.seen += next().unwrap() + text.len();
    }

    #[track_caller]
    fn answers(&mut self, question: &str, answer: &str) {
        self.sees(question);
        if question.starts_with("API key") {
            // The prompt comes just before the echo is switched off, which discards what was typed ahead.
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        self.terminal.send(&format!("{answer}\r"));
    }
}

#[test]
fn a_newcomer_gets_from_nothing_to_the_first_conversation_and_is_the_owner_on_their_app() {
    let model = ScriptedModel::answer(|request| match request.header("authorization") {
        Some("Bearer sk-right") if request.system().contains("# First conversation") => {
            Reply::text("What is my name?")
        }
        Some("Bearer sk-right") => Reply::text("ready"),
        _ => Reply::error(401, "Incorrect API key"),
    });
    let (app, service) = (FakeTelegram::start(), Managed::by("systemctl", home!()));
    let home = &service.0;
    service.lend("script");
    let line = format!("exec \"$MOLTBOT\" onboard {}", telegram_flags(&app));
    let Some(terminal) = on_terminal(home, &line) else { return };
    let mut newcomer = Newcomer { terminal, seen: 0 };

    for (key, outcome) in [("sk-wrong", "nothing was saved"), ("sk-right", "It answered")] {
        assert!(!home.config_path().exists());
        newcomer.answers("Provider [", "other");
        newcomer.answers("Address", "localhost:1");
        newcomer.sees("Write it in full");
        newcomer.answers("Address", &format!("{}/v1", model.url()));
        newcomer.answers("API key (", key);
        newcomer.answers("Model: ", "model");
        newcomer.sees(outcome);
    }
    newcomer.answers("Folder [", "~");
    newcomer.sees("whole home folder");
    newcomer.answers("Folder [", "~/.moltbot");
    newcomer.sees("config and keys");
    newcomer.answers("Folder [", "~/desk");
    newcomer.answers("Chat app [", "1");
    newcomer.answers("Code (", "WRONG234");
    app.say(OWNER.says("hi"));
    app.stage().wait_for_text(OWNER.chat(), "pairing approve");
    let waiting: Value = serde_json::from_str(&run(home, "pairing list telegram --json").success()).unwrap();
    newcomer.answers("Code (", waiting["requests"][0]["code"].as_str().unwrap());
    newcomer.sees("is the owner on Telegram");
    newcomer.answers("Install a background service?", "");
    newcomer.sees("Joined the gateway");
    newcomer.sees("What is my name?");
    newcomer.sees("\x1b[?2004h");
    newcomer.terminal.send("\x04");
    assert!(!newcomer.terminal.finish().success().contains("sk-right"));

    // Only the owner's sessions are shown BOOTSTRAP.md.
    app.say(OWNER.says("hi again"));
    app.stage().wait_for_text(OWNER.chat(), "What is my name?");
    assert!(home.path().join("desk/BOOTSTRAP.md").exists() && !home.workspace().exists());
}

#[test]
fn flags_set_everything_up_and_a_second_run_changes_nothing() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let (app, service) =
        (FakeTelegram::start(), Managed::by("systemctl", home!().with_env("CUSTOM_API_KEY", "sk-shell")));
    let home = &service.0;
    let line = format!(
        "onboard --non-interactive --accept-risk --mode local --auth-choice custom-api-key --custom-base-url {}/v1 \
         --custom-model-id model --workspace ~/desk --channel telegram {} --owner telegram:{} --install-daemon",
        model.url(),
        telegram_flags(&app),
        app.user_id(OWNER),
    );
    run(home, &line).success();
    assert!(service.is_up());
    assert_eq!(saved(home)["models"]["providers"]["custom"]["apiKey"], "${CUSTOM_API_KEY}");
    app.say(OWNER.says("hi"));
    app.stage().wait_for_text(OWNER.chat(), "Hello.");
    assert_eq!(model.request(1).header("authorization"), Some("Bearer sk-shell"));

    let desk = home.path().join("desk");
    std::fs::remove_file(desk.join("BOOTSTRAP.md")).unwrap();
    home.write(desk.join("IDENTITY.md"), "Pinch");
    let before = home.read(home.config_path());
    run(home, &line).success();
    run(home, "onboard").success();
    assert_eq!(home.read(home.config_path()), before);
    assert!(home.read(desk.join("IDENTITY.md")) == "Pinch" && !desk.join("BOOTSTRAP.md").exists());
}

#[test]
fn what_does_not_work_is_not_saved_and_a_key_stays_with_its_server() {
    let (old, new) =
        (ScriptedModel::play([]), ScriptedModel::play([Reply::error(401, "No key"), Reply::text("ready")]));
    let home = home!().with_model(&old);
    let before = saved(&home);
    let switch = format!("configure --model scripted/model --custom-base-url {}/v1", new.url());
    for (line, expected) in [
        (switch.as_str(), "nothing was saved"),
        ("configure", "nobody to ask"),
        ("configure --owner telegram:@ada", "A name will not do"),
        ("configure --model nowhere/model", "names no known provider"),
        ("configure --model groq --openai-api-key sk-x", "not for groq"),
        ("configure --auth-choice github-copilot", "not supported"),
    ] {
        let error = run(&home, line).failure();
        assert!(error.contains(expected), "{line}: {error}");
        assert_eq!(saved(&home), before);
    }
    run(&home, &switch).success();
    assert!(new.requests().iter().all(|request| request.header("authorization").is_none()));
    assert!(run(&home!(), "onboard").failure().contains("there is no model"));
}

#[test]
fn openclaws_flags_are_understood_and_its_folder_is_pointed_out() {
    let home = home!();
    home.write(home.path().join(".openclaw/openclaw.json"), "{}");
    let output = run(
        &home,
        "onboard --auth-choice apiKey --anthropic-api-key sk-ant --gateway-port 19001 --skip-health",
    );
    assert!(output.stderr.contains("moltbot import ~/.openclaw"), "{output:?}");
    output.success();
    let expected = json!({
        "gateway": {"port": 19001},
        "agents": {"defaults": {"model": {"primary": "anthropic"}}},
        "models": {"providers": {"anthropic": {"apiKey": "sk-ant"}}},
    });
    assert_eq!(saved(&home), expected);
}
