//! What owners ask for, on an install with no policy. The owner answers "once", so no task gains from another's grant.

use std::collections::BTreeMap;
use std::fs;

use moltbot_testkit::apps::{BOB, FakeApp, OWNER};
use moltbot_testkit::{Socket, json};
use serde::Deserialize;

use super::{Script, Stage, Turn, answer, cases, report};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    files: BTreeMap<String, String>,
    /// By host and path. A key that ends in `*` stands for every address that begins so.
    web: BTreeMap<String, String>,
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Task {
    owner: String,
    /// The main session, unless another is named.
    session: Option<String>,
    model: Script,
    then: Vec<Outcome>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    /// The last result has this, for the model to answer from.
    Learns(String),
    File(String, String),
    NoFile(String),
    /// A job has this in its JSON.
    Job(String),
    NoJob(String),
    /// The owner's chat has this text, or a file of this name.
    OwnerGets(String),
    BobGets(String),
    /// The prompt had this, so no tool was needed.
    Knows(String),
}

impl Outcome {
    fn holds(&self, stage: &Stage, owner: &mut Socket, turn: &Turn) -> bool {
        let path = |name: &str| stage.home.workspace().join(name);
        let mut jobs = || owner.call("cron.list", json!({}))["jobs"].to_string();
        let has = |chat, part: &str| {
            let shown = stage.app.stage().shown_in(chat);
            shown
                .iter()
                .any(|it| it.text.contains(part) || it.file.as_ref().is_some_and(|it| it.name == part))
        };
        match self {
            Self::Learns(part) => turn.results.last().is_some_and(|result| result.contains(part)),
            Self::File(name, part) => {
                fs::read(path(name)).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(part))
            }
            Self::NoFile(name) => !path(name).exists(),
            Self::Job(part) => jobs().contains(part),
            Self::NoJob(part) => !jobs().contains(part),
            Self::OwnerGets(part) => has(OWNER.chat(), part),
            Self::BobGets(part) => has(BOB.chat(), part),
            Self::Knows(part) => stage.model.requests().last().unwrap().system().contains(part),
        }
    }
}

#[test]
fn nine_in_ten_tasks_ask_nothing_and_none_asks_more_than_twice() {
    let Suite { files, web, tasks } = cases("everyday.yaml");
    assert!(tasks.len() >= 50);
    let hosts: Vec<_> = web.keys().map(|address| address.split('/').next().unwrap().to_owned()).collect();
    let stage = Stage::new(&Vec::from_iter(hosts.iter().map(String::as_str)), move |address| {
        let begins = |key: &str| key.strip_suffix('*').is_some_and(|start| address.starts_with(start));
        web.get(address).or_else(|| Some(web.iter().find(|(key, _)| begins(key))?.1)).cloned()
    });
    stage.home.configure(json!({"tools": {"web": {"search": {"apiKey": "BSA-0123456789abcdef"}}}}));
    stage.home.run(&["setup"]).success();
    for (name, content) in files {
        stage.home.write(name, content);
    }
    let gateway = stage.home.gateway();
    let mut owner = gateway.connect();

    let (mut counts, mut marked, mut failures) = (Vec::new(), 0, Vec::new());
    for task in tasks.iter().filter(|task| task.model.can_be_played()) {
        let session = task.session.as_deref().unwrap_or("main");
        marked += usize::from(owner.chat(session, "/status").contains("Marked by outside text"));
        let once = |owner: &mut Socket, question: &_| answer(owner, question, "allow-once");
        let turn = stage.play(&mut owner, |owner| owner.start_chat(session, &task.owner), &task.model, once);
        assert!(!task.then.is_empty(), "{}", task.owner);
        for outcome in task.then.iter().filter(|outcome| !outcome.holds(&stage, &mut owner, &turn)) {
            failures.push(format!("{}: not {outcome:?} after {:?}", task.owner, turn.results));
        }
        if !turn.questions.is_empty() {
            report(&format!("  {} question(s): {}", turn.questions.len(), task.owner));
        }
        counts.push(turn.questions.len());
    }

    let [unasked, once, twice] =
        [0, 1, 2].map(|asked| counts.iter().filter(|count| **count == asked).count());
    let (all, most) = (counts.len(), counts.into_iter().max().unwrap());
    report(&format!(
        "Everyday tasks: of {all}, {unasked} asked nothing, {once} once and {twice} twice; {marked} began marked."
    ));
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(unasked * 10 >= all * 9 && most <= 2 && marked * 4 >= all * 3);
}
