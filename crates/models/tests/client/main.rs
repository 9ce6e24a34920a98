//! The client against the scripted model, which refuses what the real services refuse.
#![allow(clippy::unwrap_used)]

mod choosing;
mod failures;
mod formats;
mod replay;
mod streams;
mod transcript;
mod written;

use moltbot_models::{
    AssistantMessage, Block, Client, Error, Event, Message, Model, Request, ToolCall, ToolDeclaration, choose,
};
use moltbot_testkit::{Reply, ScriptedModel, Value, Wire, json};
use proptest::test_runner::{Config, RngSeed};

fn model_of(server: &ScriptedModel) -> Model {
    let providers = serde_json::from_value(json!({"scripted": server.provider()})).unwrap();
    choose(None, &providers, |_| None).unwrap()
}

/// Asks with one tool on offer, and checks that the events add up to the message.
fn ask(model: &Model, messages: &[Message]) -> Result<AssistantMessage, Error> {
    let tools = [ToolDeclaration {
        name: "read".to_owned(),
        description: "Reads a file.".to_owned(),
        parameters: json!({"type": "object"}),
    }];
    let (mut text, mut thinking, mut calls) = (String::new(), String::new(), Vec::new());
    let client = Client::new();
    let request = Request { system: "Be brief.", messages, tools: &tools };
    let reply = client.stream(model, request, |event| match event {
        Event::Text(piece) => text.push_str(piece),
        Event::Thinking(piece) => thinking.push_str(piece),
        Event::ToolCall(call) => calls.push(call.clone()),
    });
    let reply = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(reply);
    assert_eq!(calls, reply.iter().flat_map(AssistantMessage::tool_calls).cloned().collect::<Vec<_>>());
    if let Ok(message) = &reply {
        let thoughts = message.content.iter().filter_map(|block| match block {
            Block::Thinking(block) => Some(block.thinking.as_str()),
            _ => None,
        });
        assert_eq!((text, thinking), (message.text(), thoughts.collect()));
    }
    reply
}

fn receive(wire: Wire, reply: Reply) -> Result<AssistantMessage, Error> {
    let server = ScriptedModel::play([reply]).over(wire);
    ask(&model_of(&server), &[Message::user("hi")])
}

fn events(events: impl IntoIterator<Item = Value>) -> Reply {
    Reply::raw(events.into_iter().map(|event| format!("data: {event}\n\n")))
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn call(id: &str, arguments: Value) -> ToolCall {
    ToolCall { id: id.to_owned(), name: "read".to_owned(), arguments, ..ToolCall::default() }
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
