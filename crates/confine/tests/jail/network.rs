//! A program reaches its proxy and nothing else.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use moltbot_confine::{Gap, Network};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::scene::{PATIENCE, Scene, finish, has_namespaces};

#[tokio::test]
async fn curl_goes_through_the_proxy() {
    let mut scene = Scene::new();
    scene.jail.network = Network::Proxy;
    let gaps = scene.jail.gaps().unwrap();
    assert!(matches!((has_namespaces(), &gaps[..]), (true, []) | (false, [Gap::ProxyPort | Gap::Tcp])));

    let mut child = scene.start(&["curl", "-sS", "http://site.test/page"]);
    let proxy = child.proxy.take().unwrap();
    assert_eq!(proxy.url, format!("http://{}", proxy.listener.local_addr().unwrap()));
    let (mut stream, _) = tokio::time::timeout(PATIENCE, proxy.listener.accept()).await.unwrap().unwrap();
    let mut head = BufReader::new(&mut stream).lines();
    assert_eq!(head.next_line().await.unwrap().unwrap(), "GET http://site.test/page HTTP/1.1");
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello").await.unwrap();
    assert_eq!(finish(child).await.stdout, "hello");
}

#[tokio::test]
async fn no_other_socket_can_be_reached() {
    let mut scene = Scene::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    let name = scene.path("abstract").display().to_string();
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let _named = UnixListener::bind(scene.path("work/bus")).unwrap();
    let _datagrams = UnixDatagram::bind(scene.path("work/log")).unwrap();

    for network in [Network::None, Network::Proxy] {
        scene.jail.network = network;
        let open = scene.jail.gaps().unwrap().contains(&Gap::Tcp);
        let unreachable = if open { "ok" } else { "ECONNREFUSED EACCES EPERM" };
        let cases = [
            (&*format!("socket().connect(('127.0.0.1', {tcp}))"), unreachable),
            (
                &format!("socket().sendto(b'x', MSG_FASTOPEN, ('127.0.0.1', {tcp}))"),
                "ECONNREFUSED EPERM ENOTSUP",
            ),
            ("socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP)", "EPERM"),
            (&format!("socket(AF_INET, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))"), "EPERM"),
            ("socket(AF_UNIX).connect('bus')", "EPERM"),
            (&format!("socket(AF_UNIX).connect('\\0{name}')"), "EPERM"),
            ("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 'log')", "EPERM"),
            ("a, b = socketpair(); a.send(b'x'); b.recv(1)", "ok"),
            ("create_server(('127.0.0.1', 0))", if has_namespaces() { "ok" } else { "EPERM" }),
        ];
        scene.check(&cases).await;
    }
}
