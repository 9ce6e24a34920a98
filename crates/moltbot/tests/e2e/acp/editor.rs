//! An editor that speaks plain JSON-RPC, and fails on any line of output that is not.

use moltbot_testkit::{Home, Process, Value, json, wait_until};

pub struct Editor {
    pub process: Process,
    project: Value,
    last_id: u64,
    answered: usize,
}

impl Editor {
    /// Opens on `~/project`.
    pub fn start(home: &Home) -> Self {
        let project = home.path().join("project");
        std::fs::create_dir_all(&project).unwrap();
        let mut editor =
            Self { process: home.spawn(&["acp"]), project: json!(project), last_id: 0, answered: 0 };
        assert_eq!(
            editor.call("initialize", json!({ "protocolVersion": 1 }))["result"]["protocolVersion"],
            1
        );
        editor
    }

    pub fn new_session(&mut self) -> String {
        let response = self.call("session/new", json!({ "cwd": self.project, "mcpServers": [] }));
        response["result"]["sessionId"].as_str().unwrap_or_else(|| panic!("{response}")).into()
    }

    pub fn load(&mut self, session: &str) -> Value {
        self.call("session/load", json!({ "sessionId": session, "cwd": self.project, "mcpServers": [] }))
    }

    pub fn prompt(&mut self, session: &str, text: &str) -> u64 {
        self.send(
            "session/prompt",
            json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] }),
        )
    }

    /// The prompt's stop reason, or else its error's message.
    pub fn ending(&self, prompt: u64) -> String {
        let response = self.response(prompt);
        response["result"]["stopReason"].as_str().or(response["error"]["message"].as_str()).unwrap().into()
    }

    pub fn say(&mut self, session: &str, text: &str) -> String {
        let prompt = self.prompt(session, text);
        self.ending(prompt)
    }

    /// Waits for the next permission request.
    pub fn question(&mut self) -> Value {
        wait_until("a permission request comes", || {
            self.sent("session/request_permission").len() > self.answered
        });
        self.answered += 1;
        self.sent("session/request_permission").swap_remove(self.answered - 1)
    }

    /// Picks an option of the next permission request, and returns its title.
    pub fn choose(&mut self, option: &str) -> Value {
        let mut question = self.question();
        self.write(json!({ "id": question["id"], "result": { "outcome": { "outcome": "selected", "optionId": option } } }));
        question["params"]["toolCall"]["title"].take()
    }

    pub fn updates(&self, kind: &str) -> Vec<Value> {
        let updates = self.sent("session/update").into_iter().map(|mut it| it["params"]["update"].take());
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    pub fn sent(&self, method: &str) -> Vec<Value> {
        self.messages().into_iter().filter(|message| message["method"] == method).collect()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.process.send(&format!("{message}\n"));
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    fn response(&self, id: u64) -> Value {
        let find = || self.messages().into_iter().find(|it| it["id"] == id && it["method"].is_null());
        wait_until("the request is answered", || find().is_some());
        find().unwrap()
    }

    fn messages(&self) -> Vec<Value> {
        let output = self.process.stdout();
        let lines = output.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not protocol: {line}")))
            .collect()
    }
}
