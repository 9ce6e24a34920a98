//! Reaching a gateway from elsewhere. "Elsewhere" is another home folder, and Tailscale is a fake.

use std::net::{Ipv4Addr, TcpListener};

use moltbot_testkit::{Home, Process, TOKEN, Value, home, json};

use crate::access::relay;

/// Starts a gateway with these settings, and returns it with its `gateway status`.
fn start(home: &Home, settings: Value) -> (Process, Value) {
    home.configure(json!({"gateway": {"auth": {"token": TOKEN}}}));
    home.configure(json!({"gateway": settings}));
    let process = home.spawn(&["gateway", "--port", "0"]);
    process.wait_for_line("listening on");
    (process, serde_json::from_str(&home.run(&["gateway", "status", "--json"]).success()).unwrap())
}

fn health(home: &Home, flags: &[&str]) -> moltbot_testkit::Output {
    home.run(&[&["gateway", "call", "health"], flags].concat())
}

#[test]
fn status_and_call_say_when_there_is_no_gateway_or_no_answer() {
    let home = home!();
    assert!(health(&home, &[]).failure().contains("not running"));
    home.run(&["gateway", "status"]).failure();
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = format!("ws://{}", silent.local_addr().unwrap());
    assert!(
        health(&home, &["--url", &url, "--token", "t", "--timeout", "50"])
            .failure()
            .contains("not answering")
    );

    let gateway = home.gateway();
    assert!(home.run(&["gateway", "status"]).success().contains(&format!("process {}", gateway.pid())));
    let history =
        home.run(&["gateway", "call", "chat.history", "--params", r#"{"sessionKey":"main"}"#]).success();
    assert_eq!(serde_json::from_str::<Value>(&history).unwrap()["sessionKey"], "agent:main:main");
    assert!(home.run(&["gateway", "call", "no.such"]).failure().contains("unknown method"));
}

#[test]
fn a_generated_certificate_lasts_and_only_its_fingerprint_is_accepted() {
    let (server, laptop) = (home!(), home!());
    let (first, before) = start(&server, json!({"tls": {"enabled": true}}));
    drop(first);
    let (_gateway, status) = start(&server, json!({}));
    assert_eq!(status["tlsFingerprint"], before["tlsFingerprint"]);
    let [url, pin] = ["url", "tlsFingerprint"].map(|key| status[key].as_str().unwrap());
    let with = |more: &[&str]| health(&laptop, &[&["--url", url, "--token", TOKEN], more].concat());
    assert!(with(&[]).failure().contains("--tls-fingerprint"));
    assert!(with(&["--tls-fingerprint", &"0".repeat(64)]).failure().contains("does not have the expected"));
    with(&["--tls-fingerprint", &format!("SHA256:{}", pin.to_uppercase())]).success();
}

#[test]
fn in_remote_mode_one_approval_serves_every_command_and_the_secret_can_then_go() {
    let server = home!();
    let gateway = server.gateway();
    let url = format!("ws://127.0.0.1:{}", relay(gateway.port(), "192.0.2.1"));
    let laptop =
        home!().with_config(json!({"gateway": {"mode": "remote", "remote": {"url": url, "token": TOKEN}}}));
    let refusal = laptop.run(&["gateway", "status"]).failure();
    let code = refusal.split_once("moltbot pairing approve ").unwrap().1.split('`').next().unwrap();
    server.run(&["pairing", "approve", code]).success();
    health(&laptop, &[]).success();
    laptop.configure(json!({"gateway": {"remote": {"token": ""}}}));
    laptop.run(&["gateway", "status"]).success();
    assert!(laptop.run(&["gateway"]).failure().contains("gateway.mode"));
}

#[test]
fn a_credential_goes_only_where_and_how_it_was_meant_to() {
    let server = home!().with_config(json!({"gateway": {"allowedHosts": ["127.1"]}}));
    let gateway = server.gateway();
    let laptop =
        home!().with_config(json!({"gateway": {"auth": {"token": TOKEN}, "remote": {"token": TOKEN}}}));
    let url = format!("ws://127.0.0.1:{}", gateway.port());
    assert!(health(&laptop, &["--url", &url]).failure().contains("needs --token"));
    let refusal = health(&laptop, &["--url", &format!("{url}/?token=hush"), "--token", TOKEN]).failure();
    assert!(refusal.contains("no credential or query") && !refusal.contains("hush"), "{refusal}");

    // This resolves to loopback, but to the client it is a name like any other.
    let url = format!("ws://127.1:{}", gateway.port());
    assert!(health(&laptop, &["--url", &url, "--token", TOKEN]).failure().contains("unencrypted"));
    let allowed = health(&laptop, &["--url", &url, "--token", TOKEN, "--allow-cleartext"]).failure();
    assert!(allowed.contains("pairing required"), "{allowed}");
}

#[test]
fn a_custom_address_is_served_beside_loopback() {
    if TcpListener::bind("127.0.0.2:0").is_err() {
        return moltbot_testkit::skip("a second address, as this machine has no 127.0.0.2");
    }
    let server = home!();
    let (_gateway, status) = start(&server, json!({"bind": "custom", "customBindHost": "127.0.0.2"}));
    let url = status["otherUrls"][0].as_str().unwrap();
    assert!(url.starts_with("ws://127.0.0.2:"), "{url}");
    health(&home!(), &["--url", url, "--token", TOKEN]).success();
}

#[cfg(unix)]
mod tailscale {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::gateway::{dial, upgrade};

    /// A home whose only program is a `tailscale` in this state, which notes its arguments in `~/calls`.
    fn home_in_tailnet(state: &str) -> Home {
        let home = home!();
        let status = json!({"BackendState": state, "Self": {"DNSName": "mini.tail0.ts.net.", "TailscaleIPs": ["127.0.0.2"]}});
        let script = format!(
            "#!/bin/sh\nif [ $1 = status ]; then echo '{status}'; else echo \"$@\" >> \"$HOME/calls\"; fi\n"
        );
        let folder = home.path().join("bin");
        fs::set_permissions(home.write(folder.join("tailscale"), script), fs::Permissions::from_mode(0o700))
            .unwrap();
        home.with_env("PATH", folder)
    }

    #[test]
    fn the_port_is_offered_while_the_gateway_runs() {
        for mode in ["serve", "funnel"] {
            let home = home_in_tailnet("Running");
            let (mut gateway, status) =
                start(&home, json!({"tailscale": {"mode": mode}, "auth": {"password": "a long password"}}));
            assert_eq!(status["otherUrls"], json!(["wss://mini.tail0.ts.net"]));
            let port = status["url"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
            for (origin, answer) in [("mini", 101), ("other", 403)] {
                let headers = format!(
                    "Host: mini.tail0.ts.net\r\nX-Forwarded-For: 192.0.2.1\r\nOrigin: https://{origin}.tail0.ts.net"
                );
                assert_eq!(upgrade(dial(port), &headers).0, answer);
            }
            let url = format!("ws://127.0.0.1:{}", relay(port, "127.0.0.1"));
            let refusal = health(&home!(), &["--url", &url, "--password", "a long password"]).failure();
            assert!(refusal.contains("pairing required"), "{refusal}");

            gateway.signal("TERM");
            gateway.finish().success();
            let mount = "--yes --https=443 --set-path=/";
            assert_eq!(
                home.read(home.path().join("calls")),
                format!("{mode} --bg {mount} http://127.0.0.1:{port}\n{mode} {mount} off\n")
            );
        }
    }

    #[test]
    fn settings_that_would_leave_it_open_or_unreachable_are_refused() {
        let cases = [
            (json!({"tailscale": {"mode": "funnel"}}), "needs a password"),
            (
                json!({"tailscale": {"mode": "funnel"}, "auth": {"mode": "password", "password": " "}}),
                "auth.password",
            ),
            (json!({"tailscale": {"mode": "serve"}, "bind": "tailnet"}), "must be \"loopback\""),
            (json!({"tailscale": {"mode": "serve"}}), "tailscale up"),
            (
                json!({"bind": "custom", "customBindHost": "127.0.0.2", "auth": {"mode": "none"}}),
                "lets nobody in",
            ),
            (json!({"bind": "custom"}), "customBindHost"),
            (json!({"tls": {"enabled": true, "autoGenerate": false}}), "gateway-cert.pem"),
        ];
        for (settings, words) in cases {
            let home = home_in_tailnet("Stopped").with_config(json!({"gateway": settings}));
            let error = home.run(&["gateway", "--port", "0"]).failure();
            assert!(error.contains(words) && !home.path().join("calls").exists(), "{error}");
        }
    }
}
