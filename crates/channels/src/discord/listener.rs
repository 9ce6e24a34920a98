//! A gateway session: beginning or resuming it, and handing on its events.

use std::convert::Infallible;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::cursor::{Cursor, DirectChat, Session};
use super::socket::{Event, Frame, IDENTIFY, RESUME, Socket, lost};
use super::{Discord, wire};
use crate::{ChatKind, Error, Incoming, Port, Result, http};

const IDENTIFY_GAP: Duration = Duration::from_secs(5);
/// Discord resets the token of a bot that goes over its 1,000 sessions a day.
const IDENTIFIES_IN_RESERVE: u32 = 10;
/// Discord waits no longer for the answer to a press.
const PRESS_TIMEOUT: Duration = Duration::from_secs(3);
const DEFERRED_UPDATE: u8 = 6;
const PAGE_SIZE: usize = 100;

struct Listener<'a> {
    discord: &'a Discord,
    port: &'a dyn Port,
    socket: Socket,
    cursor: Cursor,
}

pub(super) async fn listen(discord: &Discord, port: &dyn Port) -> Result<Infallible> {
    let saved = port.cursor().await?;
    let mut cursor: Cursor = saved.and_then(|saved| serde_json::from_str(&saved).ok()).unwrap_or_default();
    cursor.session.take_if(|session| session.settings != discord.fingerprint);
    let socket = match &cursor.session {
        Some(session) => dial_to_resume(discord, session).await?,
        None => dial_to_identify(discord).await?,
    };
    Listener { discord, port, socket, cursor }.run().await
}

async fn dial_to_resume(discord: &Discord, session: &Session) -> Result<Socket> {
    if let Ok(socket) = Socket::dial(&discord.rest.client, &session.url, session.sequence).await {
        return Ok(socket);
    }
    // The session's own server may be gone for good.
    let gateway: wire::Gateway = discord.rest.get(&["gateway", "bot"]).await?;
    Socket::dial(&discord.rest.client, &gateway.url, session.sequence).await
}

async fn dial_to_identify(discord: &Discord) -> Result<Socket> {
    let wire::Gateway { url, session_start_limit: limit } = discord.rest.get(&["gateway", "bot"]).await?;
    if limit.remaining <= IDENTIFIES_IN_RESERVE {
        return Err(Error::RateLimited {
            wait: Duration::from_millis(limit.reset_after),
            whole_account: false,
        });
    }
    sleep_until(*discord.next_identify.lock().await).await;
    Socket::dial(&discord.rest.client, &url, None).await
}

impl Listener<'_> {
    async fn run(mut self) -> Result<Infallible> {
        loop {
            match self.socket.next().await? {
                Event::Hello => self.greet().await?,
                Event::Dispatch(frame) => self.dispatch(frame).await?,
                Event::Pulse if self.has_unsaved_events() => self.save().await?,
                Event::Pulse => {}
                Event::SessionEnded => {
                    self.cursor.session = None;
                    self.save().await?;
                    return Err(lost("the session has ended"));
                }
            }
        }
    }

    async fn greet(&mut self) -> Result<()> {
        let Discord { token, intents, .. } = self.discord;
        if let Some(Session { id, sequence, .. }) = &self.cursor.session {
            return self
                .socket
                .send(RESUME, json!({"token": token, "session_id": id, "seq": sequence}))
                .await;
        }
        self.delay_next_identify().await;
        let properties = json!({"os": std::env::consts::OS, "browser": "moltbot", "device": "moltbot"});
        self.socket
            .send(IDENTIFY, json!({"token": token, "intents": intents, "properties": properties}))
            .await
    }

    async fn dispatch(&mut self, frame: Frame) -> Result<()> {
        match frame.name.as_deref().unwrap_or_default() {
            "READY" => self.begin(frame.data().ok_or_else(|| lost("its greeting cannot be read"))?).await?,
            "RESUMED" => self.announce(),
            "MESSAGE_CREATE" => match frame.data() {
                Some(message) => {
                    if self.hear(message).await? {
                        self.save().await?;
                    }
                }
                None => tracing::warn!("a message from Discord cannot be read"),
            },
            "INTERACTION_CREATE" => {
                if let Some(press) = frame.data() {
                    self.answer(press).await?;
                }
            }
            "CHANNEL_UPDATE" | "THREAD_UPDATE" => {
                if let Some(wire::Object { id }) = frame.data() {
                    self.discord.directory.forget_place(&id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn begin(&mut self, ready: wire::Ready) -> Result<()> {
        // Discord counts the gap from a moment between our identify and this answer.
        self.delay_next_identify().await;
        self.cursor.session = Some(Session {
            id: ready.session_id,
            url: ready.resume_gateway_url,
            sequence: None,
            bot_id: ready.user.id,
            bot_name: ready.user.username,
            settings: self.discord.fingerprint.clone(),
        });
        for chat in self.cursor.direct_chats.clone() {
            self.catch_up(chat).await?;
        }
        self.save().await?;
        self.announce();
        Ok(())
    }

    /// A new session replays nothing, so what was written while the machine slept is read from the history.
    async fn catch_up(&mut self, DirectChat { id, last_message: mut after }: DirectChat) -> Result<()> {
        loop {
            let (path, query) = (["channels", &id, "messages"], json!({"after": after, "limit": PAGE_SIZE}));
            let page = self.discord.rest.fetch(Method::GET, &path, |request| request.query(&query)).await;
            let page: Vec<Value> = match page.map_err(http::repeatable) {
                Ok(page) => page,
                Err(Error::RateLimited { wait, .. }) => {
                    sleep(wait).await;
                    continue;
                }
                Err(Error::Refused(_)) => Vec::new(),
                Err(error) => return Err(error),
            };
            let newest = page.first().and_then(|message| message["id"].as_str()).map(String::from);
            let next = newest.filter(|_| page.len() == PAGE_SIZE);
            for message in page.into_iter().rev().filter_map(|message| serde_json::from_value(message).ok()) {
                self.hear(message).await?;
            }
            let Some(next) = next else { return Ok(()) };
            after = next;
        }
    }

    /// Returns whether the message was handed on.
    async fn hear(&mut self, message: wire::Message) -> Result<bool> {
        let Some(session) = &self.cursor.session else { return Ok(false) };
        let Some(message) = unless_refused(self.discord.read_message(message, &session.bot_id).await)? else {
            return Ok(false);
        };
        if message.kind == ChatKind::Direct {
            self.cursor.note_direct(&message.from.chat, &message.key);
        }
        self.port.receive(message).await?;
        Ok(true)
    }

    async fn answer(&mut self, press: wire::Interaction) -> Result<()> {
        if let Some(message) = unless_refused(self.discord.read_press(&press).await)? {
            self.port.receive(message).await?;
        }
        let (path, body) =
            (["interactions", &press.id, &press.token, "callback"], json!({"type": DEFERRED_UPDATE}));
        let answered =
            self.discord.rest.call(Method::POST, &path, |request| request.json(&body).timeout(PRESS_TIMEOUT));
        // A replayed press is too old to be answered, and counts all the same.
        if let Err(error) = answered.await {
            tracing::debug!(%error, "a press on Discord was not acknowledged");
        }
        self.save().await
    }

    fn announce(&self) {
        if let Some(session) = &self.cursor.session {
            self.port.connected(session.identity());
        }
    }

    async fn delay_next_identify(&mut self) {
        *self.discord.next_identify.lock().await = Instant::now() + IDENTIFY_GAP;
    }

    fn has_unsaved_events(&self) -> bool {
        self.cursor.session.as_ref().is_some_and(|session| session.sequence != self.socket.sequence)
    }

    async fn save(&mut self) -> Result<()> {
        if let Some(session) = &mut self.cursor.session {
            session.sequence = self.socket.sequence;
        }
        self.port.save_cursor(&json!(self.cursor).to_string()).await
    }
}

/// Any other failure ends the connection, and the event is replayed. This one would then come back for ever.
fn unless_refused(read: Result<Option<Incoming>>) -> Result<Option<Incoming>> {
    match read {
        Err(Error::Refused(why)) => {
            tracing::warn!(
                "a message from Discord is dropped, because its channel cannot be looked up: {why}"
            );
            Ok(None)
        }
        other => other,
    }
}
