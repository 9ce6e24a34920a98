//! A gateway and a node as two hosts: two network namespaces of the test's own, joined by one cable.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::os::fd::AsFd;
use std::process::Command;
use std::thread;

use moltbot_testkit::{TOKEN, assert_has, home, json, skip, wait_until};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::programs::{LONG_WORK, unreported, wait_for_report};
use super::{Hub, hears, on_laptop, status};

const GATEWAY_ADDRESS: &str = "192.0.2.1";

struct Host(String);

impl Host {
    fn new(role: &str) -> Option<Self> {
        let name = format!("moltbot-test-{}-{role}", std::process::id());
        let made = Command::new("ip").args(["netns", "add", &name]).output();
        made.is_ok_and(|made| made.status.success()).then(|| Self(name))
    }

    fn ip(&self, words: &str) {
        let status = Command::new("ip").args(["-n", &self.0]).args(words.split(' ')).status().unwrap();
        assert!(status.success(), "ip {words}");
    }

    /// The sockets and the processes that `work` makes are on this host.
    fn does<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let namespace = File::open(format!("/run/netns/{}", self.0)).unwrap();
        let inside = || {
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            work()
        };
        thread::scope(|scope| scope.spawn(inside).join().unwrap())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

#[test]
fn two_hosts_pair_over_tls_work_heal_and_refuse_a_changed_certificate() {
    let (Some(server), Some(laptop)) = (Host::new("gateway"), Host::new("node")) else {
        return skip("network namespaces, which need root and iproute2");
    };
    server.ip(&format!("link add cable type veth peer name cable netns {}", laptop.0));
    for (host, address) in [(&server, GATEWAY_ADDRESS), (&laptop, "192.0.2.2")] {
        host.ip(&format!("address add {address}/24 dev cable"));
        host.ip("link set cable up");
        host.ip("link set lo up");
    }
    server.does(|| story(&laptop));
}

fn story(laptop: &Host) {
    let mut hub = Hub::start(json!({"gateway": {"bind": "lan", "tls": {"enabled": true}}}));
    let (device, url) = (home!(), format!("wss://{GATEWAY_ADDRESS}:{}", hub.port));
    let start = |flags: &[&str]| {
        laptop.does(|| device.spawn(&[&["node", "run", "--name", "laptop", "--url", &url], flags].concat()))
    };
    device.write("notes.txt", "before");

    assert_has(&start(&["--token", TOKEN]).finish().failure(), "--tls-fingerprint");
    let pin = status(&hub.home)["tlsFingerprint"].as_str().unwrap().to_owned();
    let node = start(&["--token", TOKEN, "--tls-fingerprint", &pin]);
    hears(&node, "`\n");
    assert_has(&hub.home.run(&["nodes"]).success(), "No node is paired");
    let said = node.stderr();
    let code = said.split_once("moltbot pairing approve ").unwrap().1.split('`').next().unwrap();
    hub.home.run(&["pairing", "approve", code]).success();
    hears(&node, "Connected to");
    assert_has(&hub.home.run(&["nodes"]).success(), "laptop (linux, from 192.0.2.2): connected");

    // From now on it needs neither the secret nor the fingerprint.
    drop(node);
    let node = start(&[]);
    hears(&node, "Connected to");
    assert_eq!(hub.result("system.run", json!({"command": ["cat", "notes.txt"]}))["stdout"], "before");
    assert_has(&hub.run("a", "fs.writeFileSync('notes.txt', 'after')"), "modified notes.txt");
    assert_eq!(device.read("notes.txt"), "after");
    hub.home.run(&["nodes", "undo", "--node", "laptop"]).success();
    assert_eq!(device.read("notes.txt"), "before");

    let which = ["nodes", "invoke", "--command", "system.which", "--params", r#"{"bins": ["cat"]}"#];
    laptop.ip("link set cable down");
    assert_has(&hub.home.run(&[&which[..], &["--invoke-timeout", "300"]].concat()).failure(), "timed out");
    laptop.ip("link set cable up");
    wait_until("the link heals", || hub.home.run(&which).code == Some(0));

    // Work ends while the link is cut, and the gateway that comes back knows nothing of the old connection.
    wait_until("the first program is reported", || unreported(&device) == 0);
    let _chat = hub.home.spawn(&["agent", "--message", &on_laptop(LONG_WORK)]);
    wait_until("the program starts", || unreported(&device) == 1);
    laptop.ip("link set cable down");
    hub.process.kill();
    device.write("go", "");
    wait_until("the program lands", || device.workspace().join("made").exists());
    hub.resume();
    assert_has(&hub.invoke("system.which", json!({"bins": []})).failure(), "node not connected");
    laptop.ip("link set cable up");
    wait_for_report(&hub, &device, "sum 42");

    hub.process.kill();
    for file in ["gateway-cert.pem", "gateway-key.pem"] {
        fs::remove_file(hub.home.state().join("credentials").join(file)).unwrap();
    }
    hub.resume();
    hears(&node, "does not have the expected fingerprint");
    assert_has(&hub.home.run(&["nodes"]).success(), "offline");
}
