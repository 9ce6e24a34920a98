//! A real model on llama.cpp, which `.ci/slow` installs. It is too small to be judged on what it says.

use std::process::Command;

use moltbot_models::{Block, Client, ErrorKind, Message, Request, ToolDeclaration, choose};
use moltbot_testkit::{Process, Value, home, json, message_text, wait_until};

const APIS: [&str; 3] = ["openai-completions", "openai-responses", "anthropic-messages"];

/// One test, so that one server runs at a time.
#[test]
#[ignore = "needs llama.cpp and a model: run .ci/slow"]
fn a_real_model_converses_over_three_formats() {
    let server = Server::start();
    for api in APIS {
        a_tool_call_goes_there_and_back(&server, api);
    }
    the_binary_holds_a_streamed_conversation(&server);
}

fn the_binary_holds_a_streamed_conversation(server: &Server) {
    // One home keeps the system prompt the same, so the server reads it once for each format at most.
    let home = home!();
    for api in APIS {
        home.configure(json!({"models": {"providers": server.providers(api)}}));
        let say = |message| home.run(&["agent", "--session-key", api, "--message", message]).success();
        let first = say("Hello! My name is Ada.");
        let second = say("What is the capital of France?");

        let gateway = home.gateway();
        let mut socket = gateway.connect();
        let third = socket.chat(api, "Name three colours.");
        println!("{api}: {first:?}, {second:?}, {third:?}");
        let events = socket.take_events("agent");
        let pieces = events.iter().filter(|event| event["stream"] == "assistant");
        let pieces: Vec<_> = pieces.map(|event| event["data"]["delta"].as_str().unwrap()).collect();
        assert!(pieces.len() > 1, "the reply came in one piece");
        assert_eq!(pieces.concat().trim(), third.trim());

        let history = socket.history(api);
        let replies: Vec<_> = history.iter().filter(|message| message["role"] == "assistant").collect();
        assert_eq!(message_text(replies[0]).trim(), first.trim());
        assert!(
            replies.iter().all(|reply| reply["api"] == api && reply["usage"]["output"].as_u64() > Some(0))
        );
        let prompt_size = |reply: &&Value| {
            reply["usage"]["input"].as_u64().unwrap() + reply["usage"]["cacheRead"].as_u64().unwrap()
        };
        let sizes: Vec<_> = replies.iter().map(prompt_size).collect();
        println!("{api}: prompts of {sizes:?} tokens");
        assert!(sizes.len() >= 3 && sizes.is_sorted_by(|a, b| a < b), "each turn must carry the ones before");
    }
}

/// The model calls a tool only under a prompt far shorter than the agent's, so this uses the client alone.
fn a_tool_call_goes_there_and_back(server: &Server, api: &str) {
    let model = choose(None, &serde_json::from_value(server.providers(api)).unwrap(), |_| None).unwrap();
    let city = json!({"type": "string", "enum": ["Paris", "Rome"]});
    let tools = [ToolDeclaration {
        name: "weather".to_owned(),
        description: "Get weather".to_owned(),
        parameters: json!({"type": "object", "properties": {"city": city}, "required": ["city"]}),
    }];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ask = |messages: &[Message]| {
        runtime.block_on(Client::new().stream(
            &model,
            Request { system: "", messages, tools: &tools },
            |_| {},
        ))
    };

    let mut messages = vec![Message::user("Weather in Paris? Use the tool.")];
    let reply = ask(&messages).unwrap();
    println!("{api}: {:?}", reply.content);
    let call = reply.tool_calls().next().expect("the model calls the tool");
    assert_eq!((call.name.as_str(), &call.arguments), ("weather", &json!({"city": "Paris"})));

    messages.push(Message::Assistant(reply.clone()));
    messages
        .extend(reply.tool_calls().map(|call| Message::tool_result(call, vec![Block::text("Sunny")], false)));
    ask(&messages).expect("the server accepts the results");

    let error = ask(&[Message::user("word ".repeat(9000))]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::ContextOverflow, "{error}");
}

struct Server {
    url: String,
    _process: Process,
}

impl Server {
    fn start() -> Self {
        let variable =
            |name| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run .ci/slow"));
        let template = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/llama/chat.jinja");
        let process = Process::spawn(
            Command::new(variable("LLAMA_SERVER"))
                .args(["--model", &variable("LLAMA_MODEL"), "--chat-template-file", template])
                .args(["--host", "127.0.0.1", "--port", "0", "--offline", "--no-ui"])
                .args(["--ctx-size", "8192", "--parallel", "1", "--threads", "1", "--temp", "0"]),
        );
        let url =
            || Some(process.stderr().split_once("server is listening on ")?.1.split_once('\n')?.0.to_owned());
        wait_until("llama-server listens", || url().is_some());
        Self { url: url().unwrap(), _process: process }
    }

    fn providers(&self, api: &str) -> Value {
        json!({"llamacpp": {"baseUrl": self.url, "api": api, "models": [{"id": "smollm2", "maxTokens": 60}]}})
    }
}
