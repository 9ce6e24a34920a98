//! A scratch home with a workspace, a broker, and an owner who answers from a script.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use moltbot_broker::{Answer, Approver, Broker, Caller, Position, Question, Run, Unanswered, load_policy};
use moltbot_policy::{Places, Principal, Rules};
use moltbot_store::Database;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Scratch {
    _folder: TempDir,
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub broker: Broker,
    pub owner: Arc<Owner>,
}

#[derive(Default)]
pub struct Owner {
    answers: Mutex<VecDeque<Answer>>,
    asked: Mutex<Vec<Question>>,
}

impl Scratch {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = folder.path().canonicalize().unwrap().join("home");
        let workspace = home.join("clawd");
        fs::create_dir_all(&workspace).unwrap();
        let database = Database::open(&home.join(".moltbot/moltbot.db")).unwrap();
        let broker = Broker::open(database, home.join(".moltbot/changes")).await.unwrap();
        let owner = Arc::new(Owner::default());
        broker.set_approver(owner.clone());
        Self { _folder: folder, home, workspace, broker, owner }
    }

    pub fn begin(&self) -> Run {
        self.begin_with(json!({}))
    }

    pub fn begin_with(&self, rules: Value) -> Run {
        let rules: Rules = serde_json::from_value(rules).unwrap();
        let protected = vec![self.home.join(".moltbot")];
        let places = Places { home: self.home.clone(), workspace: self.workspace.clone(), protected };
        let policy = Arc::new(load_policy(Principal::Owner, places, &[&rules]).unwrap());
        self.broker.begin(Caller { agent: "main".into(), session: None, label: "test".into(), policy })
    }

    /// Writes a file below the home folder, as the owner would.
    pub fn put(&self, path: &str, content: &str) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }
}

impl Owner {
    pub fn will_answer(&self, answer: Answer) {
        self.answers.lock().unwrap().push_back(answer);
    }

    pub fn asked(&self) -> Vec<Question> {
        self.asked.lock().unwrap().clone()
    }
}

#[async_trait::async_trait]
impl Approver for Owner {
    async fn ask(&self, question: Question) -> Result<Answer, Unanswered> {
        self.asked.lock().unwrap().push(question);
        self.answers.lock().unwrap().pop_front().ok_or(Unanswered::NobodyThere)
    }
}

pub async fn write(run: &Run, path: &str, content: &'static str) -> Result<(), moltbot_broker::Error> {
    run.write(path, content, Position::Replace, None).await
}

/// Every path below `root`, with its mode and its content or target.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut all = BTreeMap::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = fs::symlink_metadata(&path).unwrap();
            let mode = metadata.permissions().mode();
            let description = if metadata.is_symlink() {
                format!("link to {:?}", fs::read_link(&path).unwrap())
            } else if metadata.is_dir() {
                pending.push(path.clone());
                format!("folder {mode:o}")
            } else {
                format!("file {mode:o} {}", fs::read(&path).unwrap().escape_ascii())
            };
            all.insert(path.strip_prefix(root).unwrap().to_owned(), description);
        }
    }
    all
}

pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}
