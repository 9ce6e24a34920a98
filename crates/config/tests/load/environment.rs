use crate::Home;

#[test]
fn a_variable_comes_from_the_first_layer_that_has_it() {
    let home = Home::with("{ env: { A: 'block', B: 'block', C: 'block', vars: { D: 'block ${C}', E: 5 } } }")
        .and("../.env", "A=local\nB=local\n")
        .and(".env", "\u{feff}A=state\r\n\r\n# note\r\nB=state\r\nexport C='state' ")
        .env(&[("A", "process"), ("B", "")]);
    let config = home.load();
    let expected = [("A", "process"), ("B", "local"), ("C", "state"), ("D", "block state"), ("E", "5")];
    assert_eq!(config.env.iter().collect::<Vec<_>>(), expected);
    assert_eq!(
        config.sources,
        [".moltbot/moltbot.json", ".env", ".moltbot/.env"].map(|name| home.path(name))
    );
    assert_eq!(config.warnings, []);
}

#[test]
fn variables_fill_strings_numbers_and_secret_references() {
    let home = Home::with(
        "{ env: { PORT: '81' }, gateway: { port: '${PORT}', auth: { token: { source: 'env', provider: 'default', id: 'T' } } },
           agents: { defaults: { workspace: '~/${WHO}/$${KEPT}' } } }",
    )
    .env(&[("WHO", "小明"), ("T", "t0ken")]);
    let config = home.load();
    assert_eq!(config.gateway_port().unwrap(), 81);
    assert_eq!(config.gateway_token().unwrap().expose(), "t0ken");
    assert_eq!(config.default_agent().workspace, home.path("小明/${KEPT}"));
}

#[test]
fn an_unset_variable_drops_a_credential_and_stops_anything_else() {
    let home = Home::with("{ models: { providers: { p: { apiKey: '${KEY}' } } }, meta: '${UNREAD}' }");
    assert_eq!(
        home.warnings(),
        ["moltbot.json:1: models.providers.p.apiKey: ignored: the variable KEY is not set"]
    );
    assert_eq!(home.load().providers["p"].api_key, None);

    let home = Home::with("{ policy: { fs: { deny: ['${PRIVATE}/x'] } } }");
    assert_eq!(home.error(), "moltbot.json:1: policy.fs.deny[0]: the variable PRIVATE is not set");
}

#[test]
fn a_bad_line_of_a_dotenv_file_costs_only_itself_and_is_not_shown() {
    let home = Home::empty().and(".env", "A=1\nKEY=hunter2 oops\nB=2\n");
    let [warning] = &home.warnings()[..] else { panic!("{:?}", home.warnings()) };
    assert!(warning.starts_with(".env:2: skipped") && !warning.contains("hunter2"), "{warning}");
    assert_eq!(home.load().env.iter().collect::<Vec<_>>(), [("A", "1"), ("B", "2")]);
}

#[test]
fn a_dotenv_file_that_an_agent_could_have_written_is_ignored() {
    let home = Home::with("{ agents: { defaults: { workspace: '~/${FOLDER}' } } }")
        .and(".env", "FOLDER=clawd")
        .and("../clawd/app/.env", "FOLDER=elsewhere\nMOLTBOT_GATEWAY_TOKEN=chosen");
    let config = home.load_in("clawd/app").unwrap();
    assert_eq!(config.env.iter().collect::<Vec<_>>(), [("FOLDER", "clawd")]);
    assert_eq!(config.warnings[0].message, "ignored, because an agent can write in this folder");
}

#[test]
fn a_dotenv_file_that_a_rule_lets_an_agent_write_is_ignored() {
    let chosen = |policy: &str| {
        let home = Home::with(format!("{{ policy: {policy} }}")).and("../src/app/.env", "A=chosen");
        home.load_in("src/app").unwrap().env.get("A").is_some()
    };
    assert!(!chosen("{ fs: { write: ['~/src'] } }"));
    assert!(!chosen("{ spawn: { allow: [{ argv: ['npm'], write: ['~/src/app'] }] } }"));
    assert!(chosen("{ fs: { read: ['~/src'], write: ['~/notes'] } }"));
    assert!(chosen("{ fs: { write: ['~/src'], deny: ['**/.env'] } }"));
}

#[test]
fn a_dotenv_file_that_would_be_read_is_protected_before_it_exists() {
    let home = Home::empty().and("../src/x", "").and("../clawd/x", "");
    let is_protected =
        |folder| home.load_in(folder).unwrap().protected().contains(&home.path(folder).join(".env"));
    assert!(is_protected("src"));
    assert!(!is_protected("clawd"));
}
