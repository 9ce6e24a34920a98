//! Starts a Chromium of our own, or connects to the owner's.

use std::fs::{self, File};
use std::future::ready;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite};
use url::{Position, Url};

use super::cdp::{Cdp, Events, text};
use super::{Own, failed};
use crate::{Error, Run};

const NAMES: &[&str] = &[
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "brave-browser",
    "microsoft-edge",
];
const MAC_APPLICATIONS: &[&str] = &[
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
const INHERITED: &[&str] =
    &["PATH", "HOME", "LANG", "TZ", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"];
const FLAGS: &[&str] = &[
    // A pipe opens no port to other programs, and Chromium exits when it closes, even if Moltbot was killed.
    "--remote-debugging-pipe",
    // These leave no way out but the proxies.
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-features=MediaRouter,Translate,OptimizationHints,AutofillServerCommunication,BackForwardCache",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-sync",
    "--deny-permission-prompts",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disk-cache-size=67108864",
    "--window-size=1280,900",
];
/// Chromium wants its pipe as descriptors 3 and 4, which the standard library cannot arrange.
const WITH_PIPE: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const LOG: &str = "stderr.log";

pub(super) struct Chromium {
    pub process: Child,
    _profile_lock: File,
}

/// Pages go through the proxy at `web`. WebSockets prefer the one listed as `socks`, which tells them apart.
pub(super) async fn start(
    run: &Run,
    own: &Own,
    [web, sockets]: [SocketAddr; 2],
) -> Result<(Chromium, Cdp, Events), Error> {
    let folder = &own.folder;
    let program = match &own.executable {
        Some(path) => Some(path.clone()),
        None => run
            .installed(NAMES)
            .await?
            .or_else(|| MAC_APPLICATIONS.iter().map(PathBuf::from).find(|path| path.exists())),
    };
    let program = program.ok_or_else(|| {
        failed("ENOENT", "no Chromium or Chrome is installed; install one, or set browser.executablePath")
    })?;
    fs::create_dir_all(folder)?;
    let profile_lock = File::create(folder.join("lock"))?;
    profile_lock
        .try_lock()
        .map_err(|_| failed("EBUSY", "another Moltbot process is using this agent's browser"))?;

    let mut process = Command::new("/bin/sh")
        .args(["-c", WITH_PIPE])
        .arg(program)
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", folder.join("profile").display()))
        .arg(format!("--proxy-server=http={web};https={web};socks=http://{sockets}"))
        .args(own.headless.then_some("--headless=new"))
        .args(own.no_sandbox.then_some("--no-sandbox"))
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(File::create(folder.join(LOG))?)
        .process_group(0)
        .kill_on_drop(true)
        .spawn()?;
    let (input, output) =
        process.stdin.take().zip(process.stdout.take()).ok_or_else(|| io::Error::other("no pipe"))?;
    let codec = || AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], MAX_MESSAGE_BYTES);
    let messages = FramedRead::new(output, codec()).filter_map(|message| ready(message.ok()));
    let (cdp, events) = Cdp::over(FramedWrite::new(input, codec()), messages);
    Ok((Chromium { process, _profile_lock: profile_lock }, cdp, events))
}

/// Why the Chromium in `folder` exited at its start.
pub(super) fn last_words(folder: &Path) -> Error {
    let log = fs::read_to_string(folder.join(LOG)).unwrap_or_default();
    let hint = if log.contains("--no-sandbox") { " (for that flag, set browser.noSandbox)" } else { "" };
    let last = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
    failed("EIO", format!("the browser did not start: {last:.500}{hint}"))
}

/// The owner chose `address`, so the network policy has no say in it.
pub(super) async fn attach(address: &str) -> Result<(Cdp, Events), Error> {
    let connect = async {
        let mut url = Url::parse(address)?;
        match url.scheme() {
            "ws" => {}
            "http" => url = discover(&url).await?,
            _ => return Err("it must start with http:// or ws://".into()),
        }
        Ok::<_, Cause>(tokio_tungstenite::connect_async(url.as_str()).await?.0)
    };
    let socket = connect
        .await
        .map_err(|cause| failed("ECONNREFUSED", format!("cannot attach to browser.cdpUrl: {cause}")))?;
    let (sink, stream) = socket.split();
    let sink = sink.with(|text: String| ready(Ok::<_, tungstenite::Error>(Message::text(text))));
    Ok(Cdp::over(
        sink,
        stream.filter_map(|message| ready(message.ok().filter(Message::is_text).map(Message::into_data))),
    ))
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

async fn discover(url: &Url) -> Result<Url, Cause> {
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(TcpStream::connect(&host).await?)).await?;
    tokio::spawn(connection);
    let request = hyper::Request::get("/json/version").header("host", &host).body(Empty::<Bytes>::new())?;
    let body = Limited::new(sender.send_request(request).await?.into_body(), 1 << 20).collect().await?;
    let version: Value = serde_json::from_slice(&body.to_bytes())?;
    let socket = Url::parse(text(&version["webSocketDebuggerUrl"]))?;
    Ok(Url::parse(&format!("ws://{host}{}", &socket[Position::BeforePath..]))?)
}
