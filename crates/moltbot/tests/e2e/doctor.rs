//! `moltbot doctor`: each finding, and each fix.

mod audit;
mod confinement;

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use moltbot_testkit::apps::{FakeApp, FakeTelegram};
use moltbot_testkit::{Home, Output, Reply, ScriptedModel, Value, home, json, wait_until};

/// What either command printed with `--json`.
struct Report(Value);

impl Report {
    /// Also checks what holds for every report.
    #[track_caller]
    fn of(output: Output) -> Self {
        let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
        let findings = report["findings"].as_array().unwrap();
        let is_well = findings.iter().all(|finding| finding["level"] != "problem");
        assert_eq!((output.code, &report["ok"]), (Some(i32::from(!is_well)), &json!(is_well)), "{report:#}");
        let needs_remedy = |it: &&Value| it["level"] == "warning" || it["level"] == "problem";
        assert!(findings.iter().filter(needs_remedy).all(|it| it["remedy"].is_string()), "{report:#}");
        assert!(!format!("{}{}", output.stdout, output.stderr).contains(ScriptedModel::KEY));
        Self(report)
    }

    fn all(&self, id: &str) -> Vec<&Value> {
        self.0["findings"].as_array().unwrap().iter().filter(|finding| finding["id"] == id).collect()
    }

    #[track_caller]
    fn has(&self, id: &str, level: &str, words: &str) -> &Value {
        let fits = |it: &&Value| it["level"] == level && it["message"].as_str().unwrap().contains(words);
        let found = self.all(id).into_iter().find(fits);
        found.unwrap_or_else(|| panic!("no {level} {id} with {words:?} in {:#}", self.0))
    }

    #[track_caller]
    fn lacks(&self, id: &str) {
        assert!(self.all(id).is_empty(), "{id} is in {:#}", self.0);
    }
}

#[track_caller]
fn doctor(home: &Home, flags: &[&str]) -> Report {
    Report::of(home.run(&[&["doctor", "--json"], flags].concat()))
}

#[track_caller]
fn offline(home: &Home) -> Report {
    doctor(home, &["--offline"])
}

fn ready() -> ScriptedModel {
    ScriptedModel::answer(|_| Reply::text("ready"))
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_sound_installation_passes_with_and_without_its_gateway() {
    let model = ready();
    let home = home!().with_model(&model);
    chmod(&home.config_path(), 0o600);
    home.ask("hello").success();
    let report = doctor(&home, &[]);
    for id in
        ["config.valid", "files.private", "database.sound", "port.free", "model.answers", "secrets.none"]
    {
        report.has(id, "ok", "");
    }
    let _gateway = home.gateway();
    let text = home.run(&["doctor"]).success();
    assert!(text.contains("The gateway is running") && text.contains("0 problems"), "{text}");
    assert_eq!(model.requests().len(), 3);
    offline(&home).has("model.set", "ok", "scripted/model");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn an_empty_home_lacks_a_model_and_stays_empty() {
    let home = home!();
    doctor(&home, &["--fix"]).has("model.missing", "problem", "No model is set up");
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn a_broken_config_is_named_by_line_and_left_alone() {
    let home = home!();
    let text = format!("{{\n  gateway: {{ port: '{}' }},\n}}", ScriptedModel::KEY);
    home.write_config(&text);
    let report = doctor(&home, &["--fix"]);
    report.has("config.invalid", "problem", "moltbot.json:2");
    report.has("files.open", "fixed", "moltbot.json");
    report.lacks("model.missing");
    assert_eq!(home.read(home.config_path()), text);

    home.write_config("{ gatewey: {} }");
    offline(&home).has("config.warning", "warning", "gateway");
}

#[test]
fn a_model_that_refuses_is_a_problem_and_its_key_is_not_repeated() {
    let model = ScriptedModel::answer(|_| Reply::error(401, &format!("bad key {}", ScriptedModel::KEY)));
    let home = home!().with_model(&model);
    home.configure(json!({"agents": {"defaults": {"model": {"fallbacks": ["openai/gpt-5"]}}}}));
    let report = doctor(&home, &[]);
    report.has("model.fails", "problem", "bad key");
    report.has("model.fallback", "warning", "OPENAI_API_KEY");
}

#[test]
fn a_key_that_only_the_gateway_has_is_no_problem() {
    let home = home!().with_config(json!({"agents": {"defaults": {"model": {"primary": "openai/gpt-5"}}}}));
    let variables = home.write(home.state().join(".env"), "OPENAI_API_KEY=never-sent-anywhere");
    home.configure(json!({"gateway": {"reload": {"mode": "off"}}}));
    let _gateway = home.gateway();
    fs::remove_file(variables).unwrap();
    offline(&home).has("model.untested", "warning", "this shell lacks");
}

#[test]
fn chat_apps_are_asked_and_need_an_owner() {
    let app = FakeTelegram::start();
    let home = home!().with_config(json!({"channels": {"telegram": app.account()}}));
    let report = doctor(&home, &[]);
    report.has("channel.works", "ok", FakeTelegram::BOT_NAME);
    report.has("channel.ownerless", "warning", "telegram");
    report.has("gateway.stopped", "warning", "no answer");

    let home = home.with_app(&app);
    let token = "123456:a-token-that-was-revoked";
    home.configure(json!({"channels": {"telegram": {"botToken": token}}}));
    let report = doctor(&home, &[]);
    report.has("channel.fails", "problem", "telegram");
    report.lacks("channel.ownerless");
    assert!(!report.0.to_string().contains(token));

    let _gateway = home.gateway();
    wait_until("the gateway has tried", || !offline(&home).all("channel.fails").is_empty());
    offline(&home).lacks("gateway.problem");
}

#[test]
fn ports_that_another_program_has() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let home = home!().with_env("MOLTBOT_GATEWAY_PORT", port.to_string());
    home.configure(json!({"canvasHost": {"port": port}}));
    let report = offline(&home);
    report.has("port.gateway", "problem", &format!("{port}: another program"));
    report.has("port.canvas", "warning", "another program");
}

#[test]
fn a_gateway_that_needs_a_restart_or_has_lost_its_config() {
    let model = ready();
    let home = home!().with_model(&model);
    let _gateway = home.gateway();
    home.configure(json!({"gateway": {"port": 1}}));
    wait_until("the gateway has noticed", || !offline(&home).all("gateway.problem").is_empty());
    offline(&home).has("gateway.problem", "problem", "gateway.port");

    home.write_config("{ gateway: { auth: ");
    let report = offline(&home);
    report.has("config.invalid", "problem", "");
    report.has("gateway.unreachable", "warning", "last good config");
}

#[test]
fn a_service_that_has_stopped() {
    let home = home!();
    let manager = home.write(home.path().join("bin/systemctl"), "");
    let unit = home.path().join(".config/systemd/user/moltbot-gateway.service");
    home.write(unit, "# Written by `moltbot gateway install`, which replaces it when it is run again.");
    let home = home.with_env("PATH", manager.parent().unwrap());
    let report = offline(&home);
    report.has("gateway.service", "problem", "no gateway is running");
}

#[test]
fn fix_closes_our_own_files_and_no_others() {
    let home = home!().with_config(json!({}));
    let key = home.write(home.state().join("credentials/matrix/default/token"), "x");
    let shared = home.write(home.path().join("shared.txt"), "x");
    symlink(&shared, home.state().join("credentials/LINKED")).unwrap();
    [&key, &shared, &home.config_path()].into_iter().for_each(|file| chmod(file, 0o644));
    chmod(&home.state(), 0o700);
    assert_eq!(offline(&home).has("files.open", "warning", "default/token has mode 644")["fixable"], true);
    assert_eq!(mode(&key), 0o644);

    chmod(&home.state(), 0o755);
    let report = doctor(&home, &["--offline", "--fix"]);
    report.has("files.open", "fixed", "~/.moltbot has mode 755");
    assert_eq!(report.has("files.open", "warning", "LINKED")["fixable"], false);
    assert_eq!(
        [&home.state(), &home.config_path(), &key, &shared].map(|it| mode(it)),
        [0o700, 0o600, 0o600, 0o644]
    );
    assert_eq!(offline(&home).all("files.open").len(), 1);
}

#[test]
fn fix_replaces_an_empty_token() {
    let home = home!();
    home.write(home.state().join("credentials/gateway-token"), "\n");
    home.run(&["setup"]).failure();
    offline(&home).has("gateway.token", "problem", "is empty");
    doctor(&home, &["--offline", "--fix"]).has("gateway.token", "fixed", "");
    home.run(&["setup"]).success();
}

#[test]
fn a_damaged_or_newer_database_is_left_as_it_is() {
    const USER_VERSION: usize = 60;
    let model = ready();
    let home = home!().with_model(&model);
    home.ask("hello").success();
    // Closing it moves the log into the file.
    offline(&home).has("database.sound", "ok", "");
    let file = home.state().join("moltbot.db");
    let sound = fs::read(&file).unwrap();
    let (mut newer, mut torn) = (sound.clone(), sound);
    newer[USER_VERSION + 2] = 1;
    let half = torn.len() / 2;
    torn[half..].fill(0xff);
    for (bytes, id) in
        [(newer, "database.newer"), (torn, "database.damaged"), (vec![7; 4096], "database.damaged")]
    {
        fs::write(&file, &bytes).unwrap();
        doctor(&home, &["--fix"]).has(id, "problem", "moltbot.db");
        assert!(fs::read(&file).unwrap() == bytes);
    }
}

#[test]
fn workspaces_that_are_extra_gone_or_no_folder() {
    let model = ready();
    let home = home!().with_model(&model);
    home.ask("hello").success();
    home.write(home.path().join("moltbot/MEMORY.md"), "old notes");
    home.write(home.path().join("openclaw/AGENTS.md"), "a source tree");
    symlink(home.workspace(), home.path().join("clawdbot")).unwrap();
    let report = offline(&home);
    report.has("workspace.extra", "warning", "~/moltbot ");
    assert_eq!(report.all("workspace.extra").len(), 1);

    fs::rename(home.workspace(), home.path().join("moved")).unwrap();
    doctor(&home, &["--offline", "--fix"]).has("workspace.missing", "warning", "is gone");
    fs::write(home.workspace(), "").unwrap();
    offline(&home).has("workspace.unusable", "problem", "not a folder");
}

#[test]
fn keys_in_the_workspace_are_placed_and_never_shown() {
    let model = ready();
    let home = home!().with_model(&model);
    home.configure(
        json!({"policy": {"fs": {"deny": ["vault"]}, "secrets": {"BANK": {"hosts": ["a.example"]}}}}),
    );
    let (github, bank) = (format!("ghp_{}", "a1".repeat(18)), "correct-horse-battery");
    home.write(home.state().join("credentials/BANK"), bank);
    home.write("TOOLS.md", format!("\u{feff}# Tools\r\nkey: {}\r\n", ScriptedModel::KEY));
    home.write("bank.txt", bank.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    home.write("notes/ci.env", format!("TOKEN={github}"));
    home.write("id", "-----BEGIN OPENSSH PRIVATE KEY-----");
    home.write("vault/denied.env", &github);
    home.write(
        "README.md",
        format!("Use sk-{} for task-1234567890123456789012345678901234567890", "x".repeat(40)),
    );

    let report = offline(&home);
    report.has("secrets.own", "problem", "~/clawd/TOOLS.md:2");
    report.has("secrets.own", "problem", "~/clawd/bank.txt:1");
    report.has("secrets.likely", "warning", "ci.env:1 seems to hold a GitHub token");
    report.has("secrets.likely", "warning", "a private key");
    assert_eq!(report.all("secrets.likely").len(), 2);
    let text = home.run(&["doctor", "--offline"]).stdout;
    assert!([github.as_str(), bank, ScriptedModel::KEY].iter().all(|key| !text.contains(key)), "{text}");
}

#[test]
fn a_search_that_is_cut_short_says_so() {
    let home = home!();
    let first = home.write("0", "");
    (1..=20_000).for_each(|number| fs::hard_link(&first, home.workspace().join(number.to_string())).unwrap());
    let report = offline(&home);
    report.has("secrets.unsearched", "warning", "~/clawd");
    report.lacks("secrets.none");
}

#[test]
fn a_state_folder_that_cannot_be_opened() {
    let model = ready();
    let home = home!().with_model(&model);
    fs::create_dir(home.state().join("moltbot.db.lock")).unwrap();
    doctor(&home, &[]).has("files.unusable", "problem", "moltbot.db.lock");
}
