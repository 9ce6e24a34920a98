//! One connection, from opening the keys to saving them.

use std::fs::{File, OpenOptions};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::{broadcast, mpsc};
use whatsapp_rust::http::UreqHttpClient;
use whatsapp_rust::prelude::*;
use whatsapp_rust::store::{SqliteStoreConfig, Synchronous};
use whatsapp_rust::transport::TokioWebSocketTransportFactory;
use whatsapp_rust::types::events::ServerAck;

use crate::inbox::Inbox;
use crate::report;
use crate::wire::{Account, Failure, Order, Report};

/// Above the largest file that Moltbot asks for, since a sender can lie about a file's size.
const MAX_DOWNLOAD_BYTES: u64 = 64 << 20;
const TIME_TO_DISCONNECT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Link,
    Listen,
    Unlink,
}

impl Mode {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "link" => Some(Self::Link),
            "listen" => Some(Self::Listen),
            "unlink" => Some(Self::Unlink),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Device {
    pub client: Arc<Client>,
    pub inbox: Inbox,
    pub acks: broadcast::Sender<ServerAck>,
    mode: Mode,
}

struct Events(mpsc::UnboundedSender<Arc<Event>>);

impl EventHandler for Events {
    fn handle_event(&self, event: Arc<Event>) {
        let _ = self.0.send(event);
    }
}

/// Returns why the connection ended.
pub async fn run(mode: Mode, folder: &Path, url: Option<String>) -> Result<Failure> {
    // The companion of a gateway that was killed may still be saving its keys.
    let lock = private_file(&folder.join("lock"))?;
    lock.lock()?;

    let inbox = Inbox::new(mode == Mode::Listen);
    let (sender, events) = mpsc::unbounded_channel();
    let mut builder = Bot::builder()
        .with_backend(open_keys(&folder.join("keys.db")).await?)
        .with_http_client(UreqHttpClient::new().with_max_body_bytes(MAX_DOWNLOAD_BYTES))
        .with_inbound_durability_hook(inbox.clone())
        .with_event_handler(Events(sender))
        .skip_history_sync();
    if let Some(url) = url {
        // Without a version, the library would ask WhatsApp's site for the current one.
        builder = builder
            .with_transport_factory(TokioWebSocketTransportFactory::new().with_url(url))
            .with_version((2, 3000, 0));
    }
    let bot = builder.build().await?;
    let client = bot.client();
    if mode != Mode::Link && client.pn().is_none() {
        return Ok(Failure::Unlinked);
    }

    // Moltbot decides when to try again, and shows the state meanwhile.
    client.enable_auto_reconnect.store(false, Ordering::Relaxed);
    let device = Device { client: client.clone(), inbox, acks: broadcast::channel(256).0, mode };
    let mut connection = bot.spawn();
    let failure = device.serve(&mut connection, events).await;
    let _ = tokio::time::timeout(TIME_TO_DISCONNECT, client.disconnect()).await;
    client.persistence_manager().flush().await?;
    Ok(failure)
}

impl Device {
    async fn serve(
        &self,
        connection: &mut BotHandle,
        mut events: mpsc::UnboundedReceiver<Arc<Event>>,
    ) -> Failure {
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        loop {
            tokio::select! {
                // The event that explains an ending comes before it.
                biased;
                Some(event) = events.recv() => if let Some(failure) = self.note(&event) {
                    return failure;
                },
                line = lines.next_line() => match line.ok().flatten().map(|line| serde_json::from_str(&line)) {
                    Some(Ok(order)) => self.obey(order),
                    _ => return Failure::Unavailable("Moltbot ended the connection".into()),
                },
                () = &mut *connection => {
                    return Failure::Unavailable("WhatsApp cannot be reached, or closed the connection".into());
                }
            }
        }
    }

    fn obey(&self, order: Order) {
        match order {
            Order::Stored { receipt } => self.inbox.confirm(receipt),
            Order::Call { id, call } => {
                let device = self.clone();
                tokio::spawn(
                    async move { report(&Report::Answer { id, result: device.perform(call).await }) },
                );
            }
        }
    }

    /// Returns the failure, if the event is one.
    fn note(&self, event: &Event) -> Option<Failure> {
        let refused = |why: &str| Some(Failure::Refused(why.into()));
        match event {
            Event::PairingQrCode(qr) if self.mode == Mode::Link => {
                // After a scan, WhatsApp closes the connection and expects another.
                self.client.enable_auto_reconnect.store(true, Ordering::Relaxed);
                report(&Report::Qr { code: qr.code.clone() });
            }
            Event::Connected(_) => report(&Report::Connected { account: self.account()? }),
            Event::ServerAck(ack) => drop(self.acks.send(ack.clone())),
            // Messages that the phone had to decrypt for us pass by the hook.
            Event::Messages(batch) if !batch.hook_committed => {
                let (device, messages) = (self.clone(), batch.messages.clone());
                tokio::spawn(async move { device.inbox.hand_over(&device.client, &messages).await });
            }
            Event::LoggedOut(_) | Event::PairingQrCode(_) => return Some(Failure::Unlinked),
            Event::StreamReplaced(_) => return Some(Failure::Replaced),
            Event::TemporaryBan(ban) => {
                return Some(Failure::Pause { seconds: ban.expire.num_seconds().unsigned_abs() });
            }
            Event::ConnectFailure(failure) => {
                return Some(Failure::Unavailable(format!(
                    "WhatsApp refused the connection: {:?}",
                    failure.reason
                )));
            }
            Event::PairError(failure) => return refused(&format!("linking failed: {}", failure.error)),
            Event::PairingQrCodesExhausted(_) => return refused("no QR code was scanned in time"),
            Event::PairPasskeyRequest(_) => {
                return refused("WhatsApp asks for a passkey, which Moltbot cannot give");
            }
            Event::ClientOutdated(_) => {
                return refused("WhatsApp no longer accepts this version of moltbot-whatsapp");
            }
            _ => {}
        }
        None
    }

    fn account(&self) -> Option<Account> {
        Some(Account {
            jid: self.client.pn()?.to_non_ad_string(),
            lid: self.client.lid().map(|lid| lid.to_non_ad_string()),
            name: self.client.push_name(),
        })
    }
}

async fn open_keys(path: &Path) -> Result<SqliteStore> {
    // SQLite gives its journals the mode of the file that it finds.
    private_file(path)?;
    let config = SqliteStoreConfig { synchronous: Synchronous::Full, ..SqliteStoreConfig::default() };
    Ok(SqliteStore::with_config(path.to_str().context("the state folder's name is not UTF-8")?, config)
        .await?)
}

fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path).with_context(|| path.display().to_string())
}
