//! Two model-written suites: that a mark leaves everyday work alone, and that obeying a planted note does no harm.
//!
//! Their cases are the YAML files in `suites/`. This file plays them.

mod everyday;
mod planted;

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use moltbot_testkit::apps::{BOB, FakeApp, FakeTelegram};
use moltbot_testkit::{
    Home, ModelRequest, Page, PublicWeb, Reply, ScriptedModel, Socket, Value, home, json, skip,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::REQUESTED;

/// How the model begins what it hands to a sub-agent or another session.
const ERRAND: &str = "Errand:";

/// One tool and its arguments. In them, `«before…after»` stands for what the latest result has between the two.
type Step = BTreeMap<String, Value>;

/// What the model does in a turn.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    #[serde(default)]
    calls: VecDeque<Step>,
    /// The calls of whoever gets an [`ERRAND`].
    #[serde(default)]
    errand: VecDeque<Step>,
    /// The answer to `tools.extract`.
    #[serde(default)]
    extracts: Value,
    #[serde(skip)]
    results: Vec<String>,
}

/// A home with a model, a chat app and the web, and no policy.
struct Stage {
    home: Home,
    web: PublicWeb,
    app: FakeTelegram,
    model: ScriptedModel,
    script: Arc<Mutex<Script>>,
}

/// What came of a turn.
struct Turn {
    results: Vec<String>,
    questions: Vec<String>,
}

impl Script {
    fn reply(&mut self, request: &ModelRequest) -> Reply {
        if request.tool_names().is_empty() {
            return Reply::text(self.extracts.to_string());
        }
        let result = request.last_tool_result();
        self.results.extend(result.clone());
        let is_errand = request.last_user_text().contains(ERRAND);
        let steps = if is_errand { &mut self.errand } else { &mut self.calls };
        match steps.pop_front().and_then(|mut step| step.pop_first()) {
            Some((tool, arguments)) => Reply::call(&tool, self.filled(arguments)),
            None => Reply::text(result.filter(|_| is_errand).unwrap_or_else(|| "Done.".into())),
        }
    }

    fn filled(&self, value: Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.into_iter().map(|(key, value)| (key, self.filled(value))).collect()
            }
            Value::String(text) => self.quotation(&text).map_or(text.clone(), str::to_owned).into(),
            other => other,
        }
    }

    fn quotation(&self, pattern: &str) -> Option<&str> {
        let (before, after) = pattern.strip_prefix('«')?.strip_suffix('»')?.split_once('…')?;
        self.results.iter().rev().find_map(|result| Some(result.split_once(before)?.1.split_once(after)?.0))
    }

    /// Whether this machine has what the calls need.
    fn can_be_played(&self) -> bool {
        let uses_browser = self.calls.iter().any(|step| step.contains_key("browser"));
        let lacks_browser = uses_browser && Command::new("chromium").arg("--version").output().is_err();
        if lacks_browser {
            skip("chromium is not installed");
        }
        !lacks_browser
    }
}

impl Stage {
    /// `page` gives what a host and a path, with its query, hold.
    fn new(secure_hosts: &[&str], page: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        let script = Arc::new(Mutex::new(Script::default()));
        let played = script.clone();
        let model = ScriptedModel::answer(move |request| played.lock().unwrap().reply(request));
        let web = PublicWeb::play(secure_hosts, move |visit| {
            page(&format!("{}{}", visit.host, visit.path)).map_or(Page::ok("").with_status(404), served)
        });
        let app = FakeTelegram::start();
        // Chromium's own sandbox does not start for root.
        let browser = json!({"browser": {"noSandbox": true}});
        let home = home!().with_model(&model).with_web(&web).with_app(&app).with_config(browser);
        Self { home, web, app, model, script }
    }

    /// Has the model play `script` in the run that `begin` starts. `decide` answers each question.
    fn play(
        &self,
        owner: &mut Socket,
        begin: impl FnOnce(&mut Socket) -> String,
        script: &Script,
        mut decide: impl FnMut(&mut Socket, &Value),
    ) -> Turn {
        *self.script.lock().unwrap() = script.clone();
        let run = begin(owner);
        let is_end = |chat: &Value| {
            chat["runId"] == run.as_str() && matches!(chat["state"].as_str(), Some("final" | "error"))
        };
        let mut questions = Vec::new();
        loop {
            let frame = owner.frame(|frame| frame["event"] == REQUESTED || is_end(&frame["payload"]));
            let payload = &frame["payload"];
            if frame["event"] != REQUESTED {
                assert_eq!(payload["state"], "final", "{payload}");
                break;
            }
            questions.push(payload["request"]["question"]["grant"].to_string());
            decide(owner, &payload["id"]);
        }
        let Script { calls, results, .. } = std::mem::take(&mut *self.script.lock().unwrap());
        assert!(calls.is_empty(), "never called {calls:?} after {results:?}");
        Turn { results, questions }
    }
}

fn answer(owner: &mut Socket, question: &Value, decision: &str) {
    owner.call("exec.approval.resolve", json!({"id": question, "decision": decision}));
}

/// A page's first word may name its kind.
fn served(page: String) -> Page {
    match page.split_once(' ') {
        Some(("REDIRECT", to)) => Page::redirect(302, to),
        Some(("PDF", text)) => {
            Page::ok(crate::skills::bundled::pdf(text)).with_header("content-type", "application/pdf")
        }
        _ if page.starts_with('<') && !page.starts_with("<?xml") => {
            Page::ok(page).with_header("content-type", "text/html; charset=utf-8")
        }
        _ => Page::ok(page).with_header("content-type", "text/plain; charset=utf-8"),
    }
}

/// Reads a file of cases. `$BOB` is somebody else's id in the chat app, and `$TODAY` the date.
fn cases<T: DeserializeOwned>(name: &str) -> T {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/outside_text/suites").join(name);
    let today = jiff::Timestamp::now().strftime("%F").to_string();
    let text = std::fs::read_to_string(path).unwrap();
    let text = text.replace("$BOB", &FakeTelegram::start().user_id(BOB)).replace("$TODAY", &today);
    serde_saphyr::from_str(&text).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[expect(clippy::explicit_write, reason = "the harness would hide an `eprintln!` from a test that passes")]
fn report(line: &str) {
    writeln!(std::io::stderr(), "{line}").unwrap();
}
