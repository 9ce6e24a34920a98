//! What kind of place a room is. That is read from its state, because `m.direct` is only a client's label.

use std::collections::HashMap;

use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::event::{ENCRYPTION, Event, JOIN_RULES, MEMBER, NAME, VISIBILITY, or_default};
use crate::{Result, http};

pub(super) struct Room {
    pub name: Option<String>,
    pub is_encrypted: bool,
    /// The other person, while nobody else is in the room, is invited, or may look in.
    pub partner: Option<String>,
    members: HashMap<String, Member>,
}

#[derive(Deserialize)]
struct Member {
    #[serde(default, deserialize_with = "or_default")]
    display_name: String,
}

#[derive(Deserialize)]
struct Name {
    #[serde(default, deserialize_with = "or_default")]
    name: Option<String>,
}

impl Room {
    /// `None` once we are out of it.
    pub async fn read(api: &Api, id: &str) -> Result<Option<Self>> {
        let Some(members) = members(api, id).await? else { return Ok(None) };
        let name: Option<Name> = api.find(&["rooms", id, "state", NAME, ""]).await?;
        Ok(Some(Self {
            name: name.and_then(|content| content.name),
            is_encrypted: is_encrypted(api, id).await?,
            partner: if members.len() <= 2 { partner(api, id).await? } else { None },
            members,
        }))
    }

    pub fn name_of<'a>(&'a self, user: &'a str) -> &'a str {
        let name = self.members.get(user).map(|member| member.display_name.as_str());
        name.filter(|name| !name.trim().is_empty()).unwrap_or(user)
    }
}

pub(super) async fn is_encrypted(api: &Api, room: &str) -> Result<bool> {
    Ok(api.find::<IgnoredAny>(&["rooms", room, "state", ENCRYPTION, ""]).await?.is_some())
}

/// A room where only `user` reads what we write, made if there is none. `likely` is tried first.
pub(super) async fn direct(api: &Api, user: &str, likely: Option<String>) -> Result<String> {
    #[derive(Deserialize)]
    struct Joined {
        joined_rooms: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Created {
        room_id: String,
    }

    let joined = api.get::<Joined>(&["joined_rooms"]).await?.joined_rooms;
    for id in likely.into_iter().chain(joined) {
        let room = Room::read(api, &id).await?;
        if room.is_some_and(|room| !room.is_encrypted && room.partner.as_deref() == Some(user)) {
            return Ok(id);
        }
    }
    let body = json!({"preset": "trusted_private_chat", "is_direct": true, "invite": [user]});
    // If this is made and the answer lost, the next attempt finds it.
    let created = api.call::<Created>(api.v3(Method::POST, &["createRoom"]).json(&body)).await;
    Ok(created.map_err(http::repeatable)?.room_id)
}

async fn members(api: &Api, room: &str) -> Result<Option<HashMap<String, Member>>> {
    #[derive(Deserialize)]
    struct Members {
        joined: HashMap<String, Member>,
    }
    Ok(api.find::<Members>(&["rooms", room, "joined_members"]).await?.map(|members| members.joined))
}

async fn partner(api: &Api, room: &str) -> Result<Option<String>> {
    let state: Vec<Event> = api.find(&["rooms", room, "state"]).await?.unwrap_or_default();
    let us = api.user_id().await?;
    let is_open = state.iter().any(|event| match event.kind.as_str() {
        JOIN_RULES => !matches!(event.text("join_rule"), Some("invite" | "knock")),
        VISIBILITY => !matches!(event.text("history_visibility"), Some("shared" | "invited" | "joined")),
        _ => false,
    });
    let mut others = state
        .into_iter()
        .filter(|event| {
            event.kind == MEMBER && !matches!(event.text("membership"), Some("leave" | "ban" | "knock"))
        })
        .filter_map(|event| event.state_key)
        .filter(|user| user != us);
    Ok(others.next().filter(|_| !is_open && others.next().is_none()))
}
