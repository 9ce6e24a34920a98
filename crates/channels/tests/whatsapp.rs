//! The real companion, up to where WhatsApp's server would have to prove who it is. `.ci/whatsapp` runs these.
#![allow(clippy::unwrap_used, clippy::expect_used)]
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use futures_util::StreamExt;
use moltbot_channels::Error;
use moltbot_channels::whatsapp::{self, Settings};
use moltbot_testkit::{Home, PATIENCE};
use tokio::net::TcpListener;
use tokio::time::timeout;

async fn loopback() -> (TcpListener, Settings) {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings = Settings {
        companion_path: Some(std::env::var_os("MOLTBOT_WHATSAPP").expect("the companion's path").into()),
        api_root: Some(format!("ws://{}/ws/chat", server.local_addr().unwrap())),
        ..Settings::default()
    };
    (server, settings)
}

#[tokio::test]
#[ignore = "needs the companion"]
async fn a_login_opens_the_noise_handshake_and_keeps_its_keys_private() {
    let ((server, settings), home) = (loopback().await, Home::new(""));
    let hang_up_after_hello = async {
        let mut socket = tokio_tungstenite::accept_async(server.accept().await.unwrap().0).await.unwrap();
        socket.next().await.unwrap().unwrap().into_data()
    };
    let login = whatsapp::log_in(&settings, home.path(), |_| panic!("no server has offered a code"));

    let (hello, outcome) =
        timeout(PATIENCE, async { tokio::join!(hang_up_after_hello, login) }).await.unwrap();

    // `WA` and two version bytes, a length of three bytes, and a protobuf with a key of 32 bytes.
    assert_eq!((&hello[..2], &hello[4..7], hello.len()), (&b"WA"[..], &[0, 0, 36][..], 43));
    assert!(
        matches!(&outcome, Err(Error::Unavailable(why)) if why.contains("closed the connection")),
        "{outcome:?}"
    );
    let keys = home.path().join("link/keys.db").metadata().unwrap();
    assert_eq!((keys.permissions().mode() & 0o777, keys.len() > 0), (0o600, true));
}

#[tokio::test]
#[ignore = "needs the companion"]
async fn keys_that_were_never_linked_are_deleted_without_a_connection() {
    let ((server, settings), home) = (loopback().await, Home::new(""));
    home.write(home.path().join("link/account.json"), r#"{"jid": "15550100100@s.whatsapp.net", "name": ""}"#);

    whatsapp::log_out(&settings, home.path()).await.unwrap();

    assert!(!home.path().join("link").exists());
    assert!(server.into_std().unwrap().accept().is_err());
}
