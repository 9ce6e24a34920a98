//! Fetches and the native proxy, against loopback servers that each test starts.
//!
//! Names resolve to 127.0.0.1 or go to a proxy that connects to nothing, so even a broken guard stays on loopback.
#![allow(clippy::unwrap_used)]

mod fetch;
mod guard;
mod masking;
mod proxy;
mod secrets;

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};

use moltbot_broker::net::{Environment, FetchRequest, FetchResponse, Resolver};
use moltbot_broker::{Broker, Caller, Error, Run, load_policy};
use moltbot_policy::{Places, Principal, Rules};
use moltbot_store::Database;
use serde_json::Value;
use tempfile::TempDir;

struct Scratch {
    folder: TempDir,
    broker: Broker,
    dns: Arc<LoopbackDns>,
}

/// Answers 127.0.0.1 for every name, and remembers the questions.
#[derive(Default)]
struct LoopbackDns(Mutex<Vec<String>>);

impl Scratch {
    async fn new(variables: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let database = Database::open(&folder.path().join("moltbot.db")).unwrap();
        let broker = Broker::open(database, folder.path().join("changes")).await.unwrap();
        let dns = Arc::new(LoopbackDns::default());
        let environment = Environment::new(variables.iter().copied(), folder.path().to_owned());
        broker.set_environment(environment.with_resolver(dns.clone()));
        Self { folder, broker, dns }
    }

    fn begin(&self, rules: Value) -> Run {
        self.broker.begin(self.caller(Principal::Owner, rules))
    }

    fn caller(&self, principal: Principal, rules: Value) -> Caller {
        let rules: Rules = serde_json::from_value(rules).unwrap();
        let home = self.folder.path().to_owned();
        let places = Places { workspace: home.join("clawd"), home, protected: Vec::new() };
        let policy = Arc::new(load_policy(principal, places, &[&rules]).unwrap());
        Caller { agent: "main".into(), session: None, label: "test".into(), policy }
    }

    fn lookups(&self) -> Vec<String> {
        self.dns.0.lock().unwrap().clone()
    }
}

#[async_trait::async_trait]
impl Resolver for LoopbackDns {
    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.0.lock().unwrap().push(name.to_owned());
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    }
}

fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> FetchRequest {
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    FetchRequest { headers, body: body.into(), ..FetchRequest::new(method, url) }
}

async fn get(run: &Run, url: &str) -> Result<FetchResponse, Error> {
    run.fetch(FetchRequest::new("GET", url)).await
}

#[track_caller]
fn assert_fails(outcome: Result<FetchResponse, Error>, code: &str, words: &str) {
    let error = outcome.map(|response| response.status).unwrap_err();
    assert!(error.code() == code && error.to_string().contains(words), "{}: {error}", error.code());
}
