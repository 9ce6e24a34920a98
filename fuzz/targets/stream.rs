//! In each wire format, a reply keeps the promises of `Client::stream`. Each line of the input is an event.

#![no_main]

use std::collections::HashSet;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use moltbot_models::fuzzing::assemble;
use moltbot_models::{Api, Event, Model, Providers, Request, StopReason, ToolDeclaration, choose};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static MODEL: LazyLock<Model> =
    LazyLock::new(|| choose(Some("openai/any"), &Providers::default(), |_| Some("key".into())).unwrap());

fuzz_target!(|lines: &str| {
    let body: String = lines.lines().map(|line| format!("data: {line}\n\n")).collect();
    let tools = [ToolDeclaration { name: "read".into(), description: String::new(), parameters: json!({}) }];
    for api in [Api::OpenAiCompletions, Api::OpenAiResponses, Api::Gemini, Api::AnthropicMessages] {
        let (model, request) =
            (Model { api, ..MODEL.clone() }, Request { tools: &tools, ..Request::default() });
        let (mut text, mut calls) = (String::new(), 0);
        let reply =
            assemble(&model, request, http::Response::new(body.clone()).into(), |event| match event {
                Event::Text(piece) => text.push_str(piece),
                Event::ToolCall(_) => calls += 1,
                Event::Thinking(_) => {}
            });
        let Ok(message) = RUNTIME.block_on(reply) else {
            assert_eq!(calls, 0);
            continue;
        };
        assert_eq!(text, message.text());
        assert_eq!(message.tool_calls().map(|call| &call.id).collect::<HashSet<_>>().len(), calls);
        assert_eq!(message.stop_reason == StopReason::ToolUse, calls > 0);
        assert!(message.tool_calls().all(|call| call.arguments.is_object()));
    }
});
