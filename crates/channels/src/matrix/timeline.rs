//! Which of a room's events are new to us.

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, unless_refused};
use super::event::{ENCRYPTED, Event, MEMBER, MESSAGE};
use crate::{Result, http};

const PAGE: &str = "250";
/// Of a longer gap, the newest 5,000 events are read.
const MAX_PAGES: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Timeline {
    pub events: Vec<Event>,
    /// Whether the homeserver left out events before these.
    pub limited: bool,
    prev_batch: Option<String>,
}

impl Timeline {
    /// Every event after the sync token `since`, oldest first.
    pub async fn whole(self, api: &Api, room: &str, since: &str) -> Result<Vec<Event>> {
        #[derive(Deserialize)]
        struct Page {
            chunk: Vec<Event>,
            end: Option<String>,
        }

        let mut missed = Vec::new();
        let mut next = self.prev_batch.filter(|_| self.limited);
        for _ in 0..MAX_PAGES {
            let Some(from) = next.take() else { break };
            let filter = json!({"types": [MESSAGE, ENCRYPTED, MEMBER]}).to_string();
            let query = [("dir", "b"), ("from", &from), ("to", since), ("limit", PAGE), ("filter", &filter)];
            let request = api.v3(Method::GET, &["rooms", room, "messages"]).query(&query);
            if let Some(page) = unless_refused(api.call::<Page>(request).await.map_err(http::repeatable))? {
                missed.extend(page.chunk);
                next = page.end.filter(|end| *end != from);
            }
        }
        if next.is_some() {
            tracing::warn!(room, "so much was written in a Matrix room that the oldest part is skipped");
        }
        Ok(missed.into_iter().rev().chain(self.events).collect())
    }
}

/// A room that we have just joined comes with its history. Only what followed our invitation is meant for us,
/// and only if it was written after `first_start`.
pub(super) fn without_history(mut events: Vec<Event>, us: &str, first_start: i64) -> Vec<Event> {
    let is_arrival =
        |event: &Event| event.membership_of(us) == Some("join") && event.membership_before() != Some("join");
    let Some(arrival) = events.iter().rposition(is_arrival) else { return events };
    let later = events.split_off(arrival);
    match events.iter().rposition(|event| event.membership_of(us) == Some("invite")) {
        Some(invitation) => drop(events.drain(..invitation)),
        // The invitation is older than all of these.
        None if later.first().and_then(Event::membership_before) == Some("invite") => {}
        None => events.clear(),
    }
    events.into_iter().filter(|event| event.origin_server_ts >= first_start).chain(later).collect()
}
