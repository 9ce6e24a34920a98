//! An account's settings for how replies look.

use moltbot_channels::ChatKind;
use moltbot_channels::markup::Format;
use serde_json::Value;

use super::Destination;
use crate::Shared;

/// A smaller `textChunkLimit` would leave no room beside the markup.
const MIN_LIMIT: u64 = 100;

pub(super) struct Style {
    pub streams: bool,
    /// How many of a reply's parts quote the message that it answers.
    pub quoting_parts: usize,
    limit: Option<u64>,
}

impl Style {
    pub fn of(shared: &Shared, to: &Destination) -> Self {
        let config = shared.config();
        let settings = config.channels.account(&to.account).map_or(&Value::Null, |account| account.json());
        let streaming = [&settings["streaming"]["mode"], &settings["streaming"], &settings["streamMode"]];
        Self {
            streams: !streaming.into_iter().any(|mode| *mode == false || *mode == "off"),
            quoting_parts: match settings["replyToMode"].as_str() {
                Some("off") => 0,
                Some("all") => usize::MAX,
                None if to.kind == ChatKind::Direct => 0,
                _ => 1,
            },
            limit: settings["textChunkLimit"].as_u64(),
        }
    }

    pub fn narrow(&self, format: Format) -> Format {
        let limit = self.limit.map_or(format.limit, |limit| format.limit.min(limit.max(MIN_LIMIT) as usize));
        Format { limit, ..format }
    }
}
