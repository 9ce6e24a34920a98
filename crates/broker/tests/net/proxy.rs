//! The proxy of a native program, spoken to as such a program would.

use std::net::SocketAddr;

use moltbot_broker::net::ChildProxy;
use moltbot_broker::{Run, TextOrigin};
use moltbot_testkit::{Page, PublicWeb, Site, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::Scratch;

async fn start(run: &Run, hosts: &[String]) -> (ChildProxy, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (run.proxy(hosts, listener).unwrap(), address)
}

async fn ask(mut stream: TcpStream, line: &str) -> String {
    let request =
        format!("{line} HTTP/1.1\r\nHost: other.test\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

/// The connection, and the status that the proxy answered with.
async fn tunnel(proxy: SocketAddr, host: &str) -> (TcpStream, String) {
    let mut stream = TcpStream::connect(proxy).await.unwrap();
    stream.write_all(format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).await.unwrap();
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    (stream, head.split(' ').nth(1).unwrap().to_owned())
}

#[tokio::test]
async fn a_named_host_is_reached_by_request_and_by_tunnel() {
    let site = Site::start(|visit| Page::ok(visit.body.clone()));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({}));
    let (_proxy, address) = start(&run, &[site.host()]).await;

    let stream = TcpStream::connect(address).await.unwrap();
    assert!(ask(stream, &format!("POST {}", site.url("/a?b"))).await.ends_with("\r\n\r\nhi"));
    assert_eq!((&site.visits()[0].host, &*site.visits()[0].path), (&site.host(), "/a?b"));
    assert!(ask(tunnel(address, &site.host()).await.0, "POST /").await.ends_with("\r\n\r\nhi"));

    assert_eq!(run.origins(), [TextOrigin::network("127.0.0.1")].into());
    assert_eq!(run.sent(), [format!("a native program's traffic to {} (2 times)", site.host())]);
}

#[tokio::test]
async fn other_hosts_and_private_answers_are_refused() {
    let site = Site::start(|_| Page::ok(""));
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"allow": [site.host()]}}));
    let (_proxy, address) = start(&run, &["rebound.test".into()]).await;
    for host in ["127.0.0.1", "rebound.test", "unnamed.test"].map(|host| format!("{host}:{}", site.port)) {
        assert_eq!(tunnel(address, &host).await.1, "403");
        let response = ask(TcpStream::connect(address).await.unwrap(), &format!("POST http://{host}/")).await;
        assert!(
            response.starts_with("HTTP/1.1 403") && response.contains("policy.spawn.allow"),
            "{response}"
        );
    }
    assert!(site.visits().is_empty());
}

#[tokio::test]
async fn the_owners_proxy_is_used_in_turn() {
    let web = PublicWeb::play(&["a.test"], |visit| Page::ok(visit.host.clone()));
    let scratch = Scratch::new(&[("ALL_PROXY", &web.proxy.url(""))]).await;
    let (_proxy, address) = start(&scratch.begin(json!({})), &["a.test".into()]).await;
    assert!(ask(TcpStream::connect(address).await.unwrap(), "POST http://a.test/").await.ends_with("a.test"));
    assert_eq!(tunnel(address, "a.test:443").await.1, "200");
    assert!(scratch.lookups().is_empty());
}

#[tokio::test]
async fn tunnels_end_with_the_proxy() {
    let site = Site::start(|_| Page::ok(""));
    let scratch = Scratch::new(&[]).await;
    let (proxy, address) = start(&scratch.begin(json!({})), &[site.host()]).await;
    let (mut stream, status) = tunnel(address, &site.host()).await;
    drop(proxy);
    assert_eq!((&*status, stream.read(&mut [0]).await.unwrap()), ("200", 0));
}
