//! The gateway's timers, on a paused clock that skips ahead whenever everything waits.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use futures_util::{SinkExt, StreamExt};
use moltbot_config::{Config, Paths, Secret};
use moltbot_gateway::Gateway;
use moltbot_protocol::{ApprovalRequest, ApprovalWait, Client, Connect, Health, Lapse, Scope};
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
async fn half_a_frame_is_not_waited_for_even_from_the_owner() {
    let (gateway, _home) = gateway().await;
    let connect = serde_json::json!({"type": "req", "id": "1", "method": "connect", "params": Connect::operator(TOKEN, &[])});
    // Part of a header, part of a payload, and a fragment with no sequel.
    for half in [&[0x81][..], &[0x81, 0x85, 0, 0, 0, 0, b'{'], &[0x01, 0x81, 0, 0, 0, 0, b'{']] {
        let (mut socket, _) = tokio_tungstenite::client_async(URL, gateway.pipe()).await.unwrap();
        socket.send(Message::text(connect.to_string())).await.unwrap();
        // Silence between frames is fine.
        while !socket.next().await.unwrap().unwrap().to_string().contains(r#""event":"tick""#) {}
        let start = Instant::now();
        socket.get_mut().write_all(half).await.unwrap();
        let Some(Ok(Message::Close(Some(close)))) = socket.next().await else { panic!("no close frame") };
        assert_eq!((close.reason.as_str(), start.elapsed().as_secs()), ("incomplete frame", 10));
    }
}

#[tokio::test]
async fn a_crowd_of_strangers_pushes_out_its_own_oldest_and_nobody_else() {
    let (gateway, _home) = gateway().await;
    let mut earlier = connect(&gateway).await;
    let start = Instant::now();
    let mut crowd: Vec<_> = (0..300).map(|_| gateway.pipe()).collect();
    connect(&gateway).await;
    assert_eq!((crowd[0].read(&mut [0]).await.unwrap(), start.elapsed().as_secs()), (0, 0));
    assert_eq!((crowd[299].read(&mut [0]).await.unwrap(), start.elapsed().as_secs()), (0, 10));
    earlier.call(&Health::default()).await.unwrap();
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
