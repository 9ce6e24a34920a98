//! The gateway's timers, on a paused clock that skips ahead whenever everything waits.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use futures_util::StreamExt;
use moltbot_config::{Config, Paths, Secret};
use moltbot_gateway::Gateway;
use moltbot_protocol::{ApprovalRequest, ApprovalWait, Client, Connect, Lapse, Scope};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{self, Instant};
use tokio_tungstenite::tungstenite::Message;

const URL: &str = "ws://localhost";
const TOKEN: &str = "token";

async fn gateway() -> (Gateway, TempDir) {
    let home = TempDir::new().unwrap();
    let config = Config::load(Paths::in_home(home.path())).unwrap();
    let gateway = Gateway::open(Arc::new(config), Secret::new(TOKEN)).await.unwrap();
    time::pause();
    (gateway, home)
}

async fn connect(gateway: &Gateway) -> Client {
    Client::over(gateway.pipe(), URL, Connect::operator(TOKEN, &[Scope::Admin])).await.unwrap()
}

#[tokio::test]
async fn clients_hear_a_tick_every_thirty_seconds() {
    let (gateway, _home) = gateway().await;
    let mut client = connect(&gateway).await;
    let start = Instant::now();
    for count in 1..=2 {
        let tick = client.next_event().await.unwrap();
        assert_eq!((&*tick.event, tick.seq, start.elapsed().as_secs()), ("tick", Some(count), 30 * count));
    }
}

#[tokio::test]
async fn a_stranger_who_says_nothing_is_shown_out() {
    let (gateway, _home) = gateway().await;
    let start = Instant::now();
    let (mut socket, _) = tokio_tungstenite::client_async(URL, gateway.pipe()).await.unwrap();
    let _challenge = socket.next().await;
    let Some(Ok(Message::Close(Some(close)))) = socket.next().await else { panic!("no close frame") };
    assert_eq!((u16::from(close.code), start.elapsed().as_secs()), (1008, 10));
}

#[tokio::test]
async fn half_a_request_is_not_waited_for() {
    let (gateway, _home) = gateway().await;
    let start = Instant::now();
    let mut pipe = gateway.pipe();
    pipe.write_all(b"GET / HTTP/1.1\r\nHo").await.unwrap();
    let mut answer = String::new();
    pipe.read_to_string(&mut answer).await.unwrap();
    assert_eq!((answer.contains("101"), start.elapsed().as_secs()), (false, 10));
}

#[tokio::test]
async fn a_question_lapses_after_ten_minutes_even_if_its_asker_has_left() {
    let (gateway, _home) = gateway().await;
    let (mut asker, mut approver) = (connect(&gateway).await, connect(&gateway).await);
    let start = Instant::now();
    let request = ApprovalRequest { command: "echo ok".into(), two_phase: true, ..Default::default() };
    let id = asker.call(&request).await.unwrap().id;
    drop(asker);
    let outcome = approver.call(&ApprovalWait { id }).await.unwrap();
    assert_eq!(
        (outcome.decision, outcome.terminal_reason, start.elapsed().as_secs()),
        (None, Some(Lapse::Timeout), 600)
    );
}
