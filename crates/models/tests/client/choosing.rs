//! Which model a config and an environment lead to. Nothing here sends a request.

use moltbot_models::{ChooseError, Model, choose};
use moltbot_testkit::{Value, json};

fn chosen(reference: Option<&str>, providers: Value, env: &[(&str, &str)]) -> Result<Model, ChooseError> {
    let lookup = |name: &str| env.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    choose(reference, &serde_json::from_value(providers).unwrap(), lookup)
}

#[track_caller]
fn check(reference: Option<&str>, providers: Value, env: &[(&str, &str)], expected: &str) {
    let model = chosen(reference, providers, env).unwrap();
    let key = model.key.as_ref().map_or("-", |key| key.expose());
    assert_eq!(format!("{model} {} {} {key}", model.api.name(), model.base_url), expected);
}

#[test]
fn a_usual_key_is_enough() {
    let env = [("ANTHROPIC_API_KEY", " "), ("DEEPSEEK_API_KEY", "k\r\n")];
    check(None, json!({}), &env, "deepseek/deepseek-flash openai-completions https://api.deepseek.com/ k");
}

#[test]
fn a_defined_provider_comes_before_a_key() {
    let providers =
        json!({"box": {"baseUrl": "http://box/v1", "apiKey": "BOX_KEY", "models": [{"id": "m"}]}});
    let env = [("OPENAI_API_KEY", "other"), ("BOX_KEY", "k")];
    for reference in [None, Some(""), Some("m"), Some("box"), Some(" Box/M ")] {
        check(reference, providers.clone(), &env, "box/m openai-completions http://box/v1 k");
    }
}

#[test]
fn a_mistake_in_a_defined_provider_is_not_passed_over() {
    for (local, advice) in [
        (json!({"baseUrl": "127.0.0.1:8080/v1", "models": [{"id": "m"}]}), "models.providers.local.baseUrl"),
        (json!({"baseUrl": "http://box/v1"}), "agents.defaults.model.primary"),
        (json!({"baseUrl": "http://box/v1", "api": "opnai", "models": [{"id": "m"}]}), "\"opnai\""),
    ] {
        let message =
            chosen(None, json!({"local": local}), &[("OPENAI_API_KEY", "k")]).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn presets_fill_in_what_is_left_out() {
    let env = [("OPENROUTER_API_KEY", "k")];
    let routed = "openrouter/a/b openai-completions https://openrouter.ai/api/v1 k";
    check(Some("openrouter/a/b"), json!({}), &env, routed);
    check(
        Some("llama.cpp"),
        json!({}),
        &[],
        "llamacpp/default openai-completions http://127.0.0.1:8080/v1 -",
    );
    let moved = json!({"ollama": {"baseUrl": "http://box:11434"}});
    check(Some("ollama/qwen3:4b"), moved, &[], "ollama/qwen3:4b openai-completions http://box:11434/v1 -");
}

#[test]
fn each_error_says_what_to_do() {
    let bedrock = json!({"p": {"baseUrl": "http://box", "api": "bedrock-converse-stream"}});
    for (reference, providers, advice) in [
        (None, json!({}), "ollama pull"),
        (Some("openai/gpt"), json!({}), "set OPENAI_API_KEY"),
        (Some("opnai/gpt"), json!({}), "anthropic, openai"),
        (Some("p/m"), json!({"p": {"baseUrl": "localhost:8080"}}), "models.providers.p.baseUrl"),
        (Some("p/m"), bedrock.clone(), "\"bedrock-converse-stream\""),
        (None, bedrock, "p/MODEL"),
    ] {
        let message = chosen(reference, providers, &[]).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn debug_output_holds_no_key() {
    let model = chosen(None, json!({}), &[("OPENAI_API_KEY", "sk-hidden")]).unwrap();
    assert!(!format!("{model:?}").contains("sk-hidden"));
}
