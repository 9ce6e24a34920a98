//! A model that answers at once and remembers nothing. It greets, unless the message orders a tool call, whose
//! result it then repeats. So a reply proves that the work was done.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use moltbot_testkit::{ModelRequest, Reply, ScriptedModel, message_text};
use serde_json::{Deserializer, Value, json};

pub const GREETING: &str = "Hello from the scripted model.";
const ORDER: &str = "Make this call: ";

/// A message that makes the model call `tool`.
pub fn order(tool: &str, arguments: &Value) -> String {
    format!("{ORDER}{}", json!({"name": tool, "arguments": arguments.to_string()}))
}

pub struct Model {
    pub server: ScriptedModel,
    last_bytes: Arc<AtomicUsize>,
}

impl Model {
    pub fn start() -> Self {
        let last_bytes = Arc::<AtomicUsize>::default();
        let seen = Arc::clone(&last_bytes);
        let server = ScriptedModel::unchecked(move |request| {
            let length = request.header("content-length").and_then(|length| length.parse().ok());
            let bytes = length.unwrap_or_else(|| request.body.to_string().len());
            seen.store(bytes, Ordering::Relaxed);
            encode(request, answer(request), bytes)
        });
        Self { server, last_bytes }
    }

    pub fn last_request_kilobytes(&self) -> f64 {
        self.last_bytes.load(Ordering::Relaxed) as f64 / 1000.0
    }
}

fn answer(request: &ModelRequest) -> Value {
    // A product may put messages of its own around the user's, and text of its own around the user's words.
    let news = || request.messages().iter().rev().take_while(|message| message["role"] != "assistant");
    if let Some(result) = news().find(|message| message["role"] == "tool") {
        return json!({"role": "assistant", "content": format!("It gave: {}", message_text(result))});
    }
    let call = news().filter(|message| message["role"] == "user").find_map(|message| {
        let text = message_text(message);
        Deserializer::from_str(text.rsplit_once(ORDER)?.1).into_iter::<Value>().next()?.ok()
    });
    let Some(call) = call else { return json!({"role": "assistant", "content": GREETING}) };
    let id = format!("call_{}", request.messages().len());
    let call = json!({"index": 0, "id": id, "type": "function", "function": call});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

/// One write, whether or not a stream was asked for.
fn encode(request: &ModelRequest, message: Value, request_bytes: usize) -> Reply {
    let is_stream = request.body["stream"] == true;
    let finish = if message.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
    let (object, key) =
        if is_stream { ("chat.completion.chunk", "delta") } else { ("chat.completion", "message") };
    let tokens = request_bytes / 4;
    let body = json!({
        "id": "chatcmpl-bench",
        "object": object,
        "model": request.body["model"],
        "choices": [{"index": 0, key: message, "finish_reason": finish}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5},
    });
    if is_stream {
        Reply::raw([format!("data: {body}\n\ndata: [DONE]\n\n")])
    } else {
        Reply::raw([body.to_string()]).with_header("content-type", "application/json")
    }
}
