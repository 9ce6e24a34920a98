//! A room's events. Their content is whatever a sender wrote, so it is read field by field and never trusted to fit.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

pub(super) const MESSAGE: &str = "m.room.message";
pub(super) const MEMBER: &str = "m.room.member";
pub(super) const ENCRYPTED: &str = "m.room.encrypted";
pub(super) const ENCRYPTION: &str = "m.room.encryption";
pub(super) const NAME: &str = "m.room.name";
pub(super) const JOIN_RULES: &str = "m.room.join_rules";
pub(super) const VISIBILITY: &str = "m.room.history_visibility";
/// Marks an `m.audio` as a voice note.
pub(super) const VOICE: &str = "org.matrix.msc3245.voice";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub event_id: String,
    pub sender: String,
    pub state_key: Option<String>,
    pub origin_server_ts: i64,
    #[serde(deserialize_with = "or_default")]
    pub content: Value,
    #[serde(deserialize_with = "or_default")]
    pub unsigned: Value,
}

/// A sender can nest JSON deeper than we parse. That must cost their event, not every sync from then on.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

impl Event {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.content[field].as_str()
    }

    /// The membership that this event gives to `user`.
    pub fn membership_of(&self, user: &str) -> Option<&str> {
        self.text("membership").filter(|_| self.kind == MEMBER && self.state_key.as_deref() == Some(user))
    }

    pub fn membership_before(&self) -> Option<&str> {
        self.unsigned["prev_content"]["membership"].as_str()
    }

    pub fn is_edit(&self) -> bool {
        self.relation()["rel_type"] == "m.replace"
    }

    pub fn thread(&self) -> Option<&str> {
        self.relation()["event_id"].as_str().filter(|_| self.relation()["rel_type"] == "m.thread")
    }

    /// Every message of a thread poses as a reply, for clients without threads. That does not count.
    pub fn replies_to(&self) -> Option<&str> {
        let relation = self.relation();
        relation["m.in_reply_to"]["event_id"].as_str().filter(|_| relation["is_falling_back"] != true)
    }

    fn relation(&self) -> &Value {
        &self.content["m.relates_to"]
    }
}
