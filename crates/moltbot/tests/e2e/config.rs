//! Finding and reading the config, as the commands do it.

use std::fs;

use moltbot_testkit::{Reply, ScriptedModel, Socket, home, json};

#[test]
fn a_written_config_with_an_include_and_a_dotenv_key_is_enough_for_a_turn() {
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = home!();
    let mut provider = model.provider();
    provider["apiKey"] = "${LOCAL_KEY}".into();
    home.write(home.state().join("provider.json"), provider.to_string());
    home.write(home.state().join(".env"), "LOCAL_KEY=from-dotenv\r\n");
    home.write_config(
        "\u{feff}// Mine\r\n{ agent: { model: 'mine/model' },\r\n  models: { providers: { mine: { $include: 'provider.json' } } }, }",
    );

    let output = home.ask("hi");
    assert_eq!((output.stdout.trim(), output.stderr.as_str()), ("Hello.", ""));
    assert_eq!(model.request(0).header("authorization"), Some("Bearer from-dotenv"));
}

#[test]
fn an_unknown_key_warns_and_so_does_a_bad_policy() {
    let home = home!();
    let file = home.config_path().display().to_string();
    home.write_config("{\n  gatway: {},\n}");
    let output = home.run(&["setup"]);
    assert!(output.stderr.contains(&format!("{file}:2: gatway: unknown key")), "{output:?}");
    output.success();

    home.write_config("{\n  policy: {\n    fs: { denny: ['~/private'] },\n  },\n}");
    let error = home.run(&["setup"]).stderr;
    assert!(error.contains(&format!("{file}:3: policy.fs.denny: unknown key")), "{error}");
}

#[test]
fn a_profile_has_folders_of_its_own() {
    let folders = |variable: &str, args: &[&str]| {
        let home = home!().with_env("MOLTBOT_PROFILE", variable);
        home.run(args).success();
        let mut names: Vec<_> =
            fs::read_dir(home.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    assert_eq!(folders("work", &["setup"]), [".moltbot-work", "clawd-work"]);
    assert_eq!(folders("work", &["--profile", "play", "setup"]), [".moltbot-play", "clawd-play"]);
    assert_eq!(folders("default", &["setup"]), [".moltbot", "clawd"]);
    assert!(home!().run(&["--profile", "a/b", "setup"]).failure().contains("not a profile name"));
}

#[test]
fn variables_move_the_state_folder_and_the_config() {
    let home =
        home!().with_env("MOLTBOT_STATE_DIR", "~/state").with_env("MOLTBOT_CONFIG_PATH", "etc/my.json5");
    assert!(home.run(&["setup"]).stderr.contains("which does not exist"));
    home.write(home.path().join("etc/my.json5"), "{ agents: { defaults: { workspace: '~/desk' } } }");
    home.run(&["setup"]).success();
    assert!(home.path().join("desk/AGENTS.md").exists());
    assert!(home.path().join("state/credentials/gateway-token").exists());
    assert!(!home.state().exists());
}

#[cfg(unix)]
#[test]
fn the_first_run_makes_a_private_token_that_opens_the_gateway() {
    use std::os::unix::fs::PermissionsExt;

    let home = home!();
    home.write_config("{ /* No token here. */ }");
    let gateway = home.gateway();
    let file = home.state().join("credentials/gateway-token");
    let token = home.read(&file);
    assert_eq!(Socket::connect(gateway.port(), token.trim()).hello["type"], "hello-ok");
    assert!(!gateway.stderr().contains(token.trim()));

    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(home.state()), mode(file.clone())], [0o700, 0o600]);
    home.run(&["setup"]).success();
    assert_eq!(home.read(&file), token);
}

#[test]
fn the_agent_cannot_rewrite_an_included_file_even_in_its_workspace() {
    let write = |path| json!({"path": path, "content": "{}"});
    let model = ScriptedModel::play([
        Reply::call("write", write("policy.json5")).and_call("write", write("other.json5")),
        Reply::text("Done."),
    ]);
    let home =
        home!().with_model(&model).with_config(json!({"policy": {"$include": "~/clawd/policy.json5"}}));
    home.write("policy.json5", "{ otherwise: 'deny' }");
    home.ask("Loosen your policy.").success();
    assert_eq!([home.read("policy.json5"), home.read("other.json5")], ["{ otherwise: 'deny' }", "{}"]);
}
