use std::time::Duration;
use std::{fs, thread};

use moltbot_config::Config;

use crate::Home;

fn agents(home: &Home) -> Vec<String> {
    let describe = |agent: &moltbot_config::AgentSettings| {
        let workspace = agent.workspace.strip_prefix(home.path("")).unwrap().display();
        format!("{} in {workspace} on {}", agent.id, agent.model.as_deref().unwrap_or("any"))
    };
    home.load().agents().iter().map(describe).collect()
}

fn token(config: &Config) -> String {
    config.gateway_token().unwrap().expose().to_owned()
}

#[test]
fn no_file_gives_the_defaults_and_loading_writes_nothing() {
    let home = Home::empty();
    let config = home.load();
    let agent = config.default_agent();
    assert_eq!(agents(&home), ["main in clawd on any"]);
    assert_eq!((agent.timeout, agent.bootstrap_max_chars), (Duration::from_secs(600), 20_000));
    assert_eq!(config.gateway_port().unwrap(), 18789);
    assert_eq!(config.sources, [home.path(".moltbot/moltbot.json")]);
    assert_eq!(config.warnings, []);
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}

#[test]
fn agents_inherit_the_model_and_only_the_default_one_the_workspace() {
    let home = Home::with(
        "{ agents: {
            defaults: { workspace: '~/home', model: { primary: 'a/big' }, models: { 'a/small': { alias: 'quick' } } },
            list: [{ id: 'Work', model: 'Quick' }, { id: 'me', default: true }, { id: 'x', workspace: 'beside' }],
        } }",
    );
    let expected = ["me in home on a/big", "work in clawd-work on a/small", "x in .moltbot/beside on a/big"];
    assert_eq!(agents(&home), expected);
    assert_eq!(home.load().agent("WORK").unwrap().id, "work");
    let unknown = home.load().agent("wrok").unwrap_err().to_string();
    assert_eq!(unknown, "there is no agent \"wrok\"; the agents are: me, work, x");
}

#[test]
fn older_and_newer_spellings_mean_the_same() {
    let old = Home::with("{ agent: { workspace: '~/old', model: 'a/b', skipBootstrap: true } }");
    assert_eq!(agents(&old), ["main in old on a/b"]);
    assert!(old.load().default_agent().skip_bootstrap);

    let both = Home::with(
        "{ agents: { defaults: { workspace: '~/new' } }, agent: { workspace: '~/old', model: 'a/b' } }",
    );
    assert_eq!(agents(&both), ["main in new on a/b"]);

    let new = Home::with(
        "{ agents: { entries: { zed: { model: 'a/b' }, amy: { policy: { fs: { deny: ['x'] } } } } } }",
    );
    assert_eq!(agents(&new), ["zed in clawd on a/b", "amy in clawd-amy on any"]);
    assert_eq!(new.load().agent("amy").unwrap().policy[1].fs.deny, ["x"]);
    assert_eq!([old.warnings(), both.warnings(), new.warnings()].concat(), [""; 0]);
}

#[test]
fn the_environment_outranks_the_config_for_port_and_token() {
    let home = Home::with("{ gateway: { port: 1.0, auth: { token: 'written' } } }");
    assert_eq!((home.load().gateway_port().unwrap(), token(&home.load())), (1, "written".into()));
    let home = home.env(&[("MOLTBOT_GATEWAY_PORT", "2"), ("MOLTBOT_GATEWAY_TOKEN", "inherited")]);
    assert_eq!((home.load().gateway_port().unwrap(), token(&home.load())), (2, "inherited".into()));
    assert!(!home.paths().credentials_dir().exists());
}

#[test]
fn a_blank_or_unresolved_token_is_never_the_password() {
    for written in ["''", "' '", "'${UNSET}'", "{ source: 'exec', id: 'x' }"] {
        let config = Home::with(format!("{{ gateway: {{ auth: {{ token: {written} }} }} }}"));
        assert_eq!(token(&config.load()).len(), 64, "{written}");
    }
}

#[test]
fn racing_first_runs_agree_on_one_token() {
    let home = Home::empty();
    let config = home.load();
    let tokens: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> = (0..8).map(|_| scope.spawn(|| token(&config))).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert_eq!(tokens, vec![token(&config); 8]);
    assert_eq!(fs::read_dir(home.paths().credentials_dir()).unwrap().count(), 1);
}

#[test]
fn debug_output_holds_no_secret() {
    let home = Home::with(
        "{ env: { A: 'hunter2' }, gateway: { auth: { token: 'hunter2' } },
           models: { providers: { p: { apiKey: 'hunter2', headers: { 'X-Key': 'hunter2' } } } } }",
    );
    let shown = format!("{:?}", home.load());
    assert!(shown.contains("X-Key") && !shown.contains("hunter2"), "{shown}");
}
