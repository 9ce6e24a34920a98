//! Listening: one long poll after another. The cursor moves only when all that came before it is stored.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::unless_refused;
use super::event::{ENCRYPTED, ENCRYPTION, Event, JOIN_RULES, MEMBER, MESSAGE, NAME, VISIBILITY};
use super::room::Room;
use super::timeline::{Timeline, without_history};
use super::{Matrix, incoming};
use crate::{Channel, ChatKind, Error, Port, Result, http, locked};

const POLL: Duration = Duration::from_secs(30);
const TIMELINE_LIMIT: u32 = 50;
const JOIN_ATTEMPTS: u8 = 10;

/// The account data by which a room remembers that it has had [`ENCRYPTION_NOTICE`].
const NOTICE_GIVEN: &str = "moltbot.encryption_notice";
const ENCRYPTION_NOTICE: &str = "I cannot read this room, because it is encrypted. Please make a private room with \
                                 encryption switched off, and invite me there.";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// A token means nothing for another account.
    user: String,
    since: Option<String>,
    /// In milliseconds since 1970.
    first_start: i64,
    /// Rooms to join, with the attempts so far. A sync names an invitation only once.
    invitations: BTreeMap<String, u8>,
}

#[derive(Deserialize)]
struct Batch {
    next_batch: String,
    #[serde(default)]
    rooms: Rooms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rooms {
    invite: BTreeMap<String, Update>,
    join: BTreeMap<String, Update>,
    leave: BTreeMap<String, Update>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    timeline: Timeline,
    state: Events,
    invite_state: Events,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Events {
    events: Vec<Event>,
}

struct Listener<'a> {
    matrix: &'a Matrix,
    port: &'a dyn Port,
    cursor: Cursor,
    /// Each is forgotten when its state changes.
    rooms: HashMap<String, Room>,
    notified: HashSet<String>,
}

pub(super) async fn listen(matrix: &Matrix, port: &dyn Port) -> Result<Infallible> {
    let identity = matrix.identify().await?;
    let saved = port.cursor().await?.and_then(|text| serde_json::from_str::<Cursor>(&text).ok());
    let cursor =
        saved.filter(|cursor| cursor.user == identity.id).unwrap_or_else(|| Cursor::new(&identity.id));
    let mut listener = Listener { matrix, port, cursor, rooms: HashMap::new(), notified: HashSet::new() };
    listener.advance(Duration::ZERO).await?;
    port.connected(identity);
    loop {
        listener.advance(POLL).await?;
    }
}

impl Cursor {
    fn new(user: &str) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        let first_start = now.try_into().unwrap_or_default();
        Self { user: user.into(), since: None, first_start, invitations: BTreeMap::new() }
    }
}

impl Listener<'_> {
    async fn advance(&mut self, wait: Duration) -> Result<()> {
        let before = self.cursor.clone();
        let Batch { next_batch, rooms } = self.poll(wait).await?;
        let is_quiet = rooms.join.is_empty() && before.since.is_some();
        for id in rooms.leave.keys() {
            self.rooms.remove(id);
            self.notified.remove(id);
            self.cursor.invitations.remove(id);
        }
        // The first sync only tells where the present is.
        if let Some(since) = &before.since {
            for (id, update) in rooms.join {
                self.read_room(&id, update, since).await?;
            }
        }
        for (id, Update { invite_state, .. }) in rooms.invite {
            let invitation =
                invite_state.events.iter().find(|event| event.membership_of(&before.user).is_some());
            if self.matrix.invitations.accepts(&id, invitation.map(|event| event.sender.as_str())) {
                self.cursor.invitations.insert(id, 0);
            }
        }
        self.join_rooms().await;
        self.cursor.since = Some(next_batch);
        // The token moves with everything that happens on the homeserver, which is not worth a write to the disk.
        if is_quiet && self.cursor.invitations == before.invitations {
            return Ok(());
        }
        self.port.save_cursor(&json!(self.cursor).to_string()).await
    }

    async fn poll(&self, wait: Duration) -> Result<Batch> {
        let nothing = json!({"types": []});
        let types = [MESSAGE, ENCRYPTED, MEMBER, ENCRYPTION, NAME, JOIN_RULES, VISIBILITY];
        let limit = if self.cursor.since.is_some() { TIMELINE_LIMIT } else { 1 };
        let filter = json!({
            "presence": nothing,
            "account_data": nothing,
            "room": {
                "ephemeral": nothing,
                "account_data": nothing,
                "state": {"types": types},
                "timeline": {"types": types, "limit": limit},
            },
        });
        let api = &self.matrix.api;
        let request = api
            .v3(Method::GET, &["sync"])
            .query(&[("filter", filter.to_string()), ("timeout", wait.as_millis().to_string())])
            .query(&[("since", &self.cursor.since)])
            .timeout(wait + 2 * POLL);
        api.call(request).await.map_err(http::repeatable)
    }

    async fn read_room(
        &mut self,
        id: &str,
        Update { timeline, state, .. }: Update,
        since: &str,
    ) -> Result<()> {
        let (api, us) = (&self.matrix.api, self.cursor.user.as_str());
        if timeline.limited
            || state.events.iter().chain(&timeline.events).any(|event| event.state_key.is_some())
        {
            self.rooms.remove(id);
        }
        let mut events = without_history(timeline.whole(api, id, since).await?, us, self.cursor.first_start);
        events.retain(|event| {
            matches!(&*event.kind, MESSAGE | ENCRYPTED) && event.sender != us && !event.is_edit()
        });
        if events.is_empty() {
            return Ok(());
        }
        let room = match self.rooms.entry(id.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => match Room::read(api, id).await? {
                Some(room) => unknown.insert(room),
                None => return Ok(()),
            },
        };
        if room.is_encrypted {
            return self.explain_encryption(id).await;
        }
        for event in events {
            let original = match event.replies_to() {
                // The sender chose this id, and may have chosen one that always fails.
                Some(original) => api.get::<Event>(&["rooms", id, "event", original]).await.ok(),
                None => None,
            };
            let Some(message) = incoming::read(&event, original.as_ref(), id, room, us) else { continue };
            if message.kind == ChatKind::Direct {
                locked(&self.matrix.direct_rooms).insert(event.sender, id.into());
            }
            self.port.receive(message).await?;
        }
        Ok(())
    }

    async fn explain_encryption(&mut self, room: &str) -> Result<()> {
        let api = &self.matrix.api;
        let mark = ["user", &self.cursor.user, "rooms", room, "account_data", NOTICE_GIVEN];
        if self.notified.insert(room.into()) && api.find::<Value>(&mark).await?.is_none() {
            let notice = json!({"msgtype": "m.notice", "body": ENCRYPTION_NOTICE});
            unless_refused(self.matrix.post(room, NOTICE_GIVEN, &notice).await)?;
            unless_refused(api.put::<Value>(&mark, &json!({"given": true})).await)?;
        }
        Ok(())
    }

    /// An inviter's homeserver may be down, which must not keep us from the other rooms.
    async fn join_rooms(&mut self) {
        let api = &self.matrix.api;
        for (room, attempts) in std::mem::take(&mut self.cursor.invitations) {
            let request = api.v3(Method::POST, &["rooms", &room, "join"]).json(&json!({}));
            match api.call::<Value>(request).await {
                Ok(_) => {}
                Err(error) if matches!(error, Error::Refused(_)) || attempts >= JOIN_ATTEMPTS => {
                    tracing::warn!(room, %error, "cannot join a Matrix room");
                }
                Err(_) => drop(self.cursor.invitations.insert(room, attempts + 1)),
            }
        }
    }
}
