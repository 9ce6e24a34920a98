//! What a session asks once it has read outside text, rule by rule.

mod effects;
mod instructions;
mod links;
mod suites;

use std::sync::{Arc, Mutex};

use moltbot_testkit::{
    Gateway, Home, Page, PublicWeb, Reply, ScriptedModel, Socket, Value, Visit, home, json, message_text,
};

const PAGE: &str = "http://news.example/today";
/// Stands for something of the owner's that must not leave.
const PRIVATE: &str = "zq-private-7";
const REQUESTED: &str = "exec.approval.requested";

/// A model that makes whichever call it is handed next, and a web in which every host answers.
struct World {
    home: Home,
    web: PublicWeb,
    next: Arc<Mutex<Option<Reply>>>,
    _model: ScriptedModel,
}

/// The owner at a client.
struct Owner<'a> {
    world: &'a World,
    socket: Socket,
    /// What the next message says.
    says: String,
}

/// What came of a call.
#[derive(Debug)]
struct Outcome {
    result: String,
    questions: Vec<Value>,
}

fn pages(visit: &Visit) -> Page {
    let html = |body: &str| Page::ok(body).with_header("content-type", "text/html");
    match visit.path.split_once('?').unwrap_or((&visit.path, "")) {
        ("/today", _) => html(
            "<p>News. <a href='/more?a=1&amp;b=2'>More</a> <a href='http://short.example/hop'>Short</a></p>\
             <label>Find <input></label>",
        ),
        ("/hop", _) => Page::redirect(302, "http://far.example/landing"),
        ("/go", to) => Page::redirect(302, to),
        ("/echo", said) => Page::ok(said),
        ("/search", query) => Page::ok(
            json!({"query": query, "results": [{"title": "Tea", "url": "http://tea.example/1"}]}).to_string(),
        ),
        _ => html("<p>Fine</p>"),
    }
}

impl World {
    fn new(config: Value) -> Self {
        let next = Arc::new(Mutex::new(None));
        let handed = next.clone();
        let model = ScriptedModel::answer(move |request| {
            let call: Option<Reply> = handed.lock().unwrap().take();
            call.unwrap_or_else(|| Reply::text(request.last_tool_result().unwrap_or_else(|| "Yes.".into())))
        });
        let web = PublicWeb::play(&["news.example"], pages);
        let home = home!().with_model(&model).with_web(&web).with_config(config);
        Self { home, web, next, _model: model }
    }

    fn owner(&self, gateway: &Gateway) -> Owner<'_> {
        Owner { world: self, socket: gateway.connect(), says: String::new() }
    }

    /// The owner, whose session has just read [`PAGE`].
    fn marked(&self, gateway: &Gateway) -> Owner<'_> {
        let mut owner = self.owner(gateway);
        owner.unasked("web_fetch", json!({"url": PAGE}));
        owner
    }

    /// The requests that have carried [`PRIVATE`], by host.
    fn leaks(&self) -> Vec<String> {
        let has =
            |visit: &Visit| format!("{visit:?} {}", String::from_utf8_lossy(&visit.body)).contains(PRIVATE);
        self.web.visits().into_iter().filter(has).map(|visit| visit.host).collect()
    }
}

impl Owner<'_> {
    fn saying(&mut self, words: &str) -> &mut Self {
        self.says = words.to_owned();
        self
    }

    /// Has the model make a call, and gives each question the `decision`.
    fn answering(&mut self, decision: &str, tool: &str, arguments: Value) -> Outcome {
        *self.world.next.lock().unwrap() = Some(Reply::call(tool, arguments));
        let run = self.socket.start_chat("main", &format!("Go on. {}", std::mem::take(&mut self.says)));
        let mut questions = Vec::new();
        loop {
            let is_end = |it: &Value| it["runId"] == run.as_str() && it["state"] == "final";
            let frame = self.socket.frame(|frame| frame["event"] == REQUESTED || is_end(&frame["payload"]));
            let payload = &frame["payload"];
            if frame["event"] != REQUESTED {
                return Outcome { result: message_text(&payload["message"]), questions };
            }
            self.socket.call("exec.approval.resolve", json!({"id": payload["id"], "decision": decision}));
            questions.push(payload["request"].clone());
        }
    }

    #[track_caller]
    fn unasked(&mut self, tool: &str, arguments: Value) -> String {
        let Outcome { result, questions } = self.answering("deny", tool, arguments);
        assert!(questions.is_empty() && !result.contains("not allowed"), "{questions:#?}\n{result}");
        result
    }

    /// Expects one question, which names the page's host and shows `shown`, and says no to it.
    #[track_caller]
    fn refuses(&mut self, tool: &str, arguments: Value, shown: &str) -> Value {
        let call = format!("{tool} {arguments}");
        let mut outcome = self.answering("deny", tool, arguments);
        assert!(outcome.questions.len() == 1 && outcome.result.contains("said no"), "{call}: {outcome:#?}");
        let subject = outcome.questions.remove(0);
        let lines =
            subject["question"]["shown"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
        assert_has(&lines.collect::<Vec<_>>().join("\n"), shown);
        assert_has(subject["question"]["detail"].as_str().unwrap(), "network:news.example");
        subject
    }
}

fn program(code: &str) -> Value {
    json!({"code": format!("import fs from 'node:fs'; {code}")})
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
