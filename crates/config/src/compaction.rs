//! When a conversation is shortened, and when the main one starts afresh.

use std::num::NonZeroU32;

use serde::Deserialize;

const DEFAULT_HOUR: i8 = 4;
const DEFAULT_IDLE_MINUTES: u32 = 60;

/// `agents.defaults.compaction`.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionSettings {
    /// The least room that is kept for a reply. Default: by the model's window.
    pub reserve_tokens_floor: Option<u32>,
    pub memory_flush: MemoryFlush,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default)]
pub struct MemoryFlush {
    /// Whether notes are saved before history is summarised or left behind. Default: `true`.
    pub enabled: bool,
}

impl Default for MemoryFlush {
    fn default() -> Self {
        Self { enabled: true }
    }
}

/// `session.reset`.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResetSettings {
    /// Default: `daily`.
    mode: ResetMode,
    /// From 0 to 23, for `daily`. Default: 4.
    at_hour: Option<Hour>,
    /// A silence this long also starts afresh. Default: none, or 60 for `idle`.
    idle_minutes: Option<NonZeroU32>,
}

impl ResetSettings {
    /// The hour of the owner's day at which the main session ends, if it ends daily.
    pub fn daily_hour(&self) -> Option<i8> {
        (self.mode == ResetMode::Daily).then(|| self.at_hour.map_or(DEFAULT_HOUR, |hour| hour.0))
    }

    /// How long a silence ends it, if any does.
    pub fn idle_minutes(&self) -> Option<u32> {
        let written = self.idle_minutes.map(NonZeroU32::get);
        match self.mode {
            ResetMode::Daily => written,
            ResetMode::Idle => written.or(Some(DEFAULT_IDLE_MINUTES)),
            ResetMode::Off => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ResetMode {
    #[default]
    Daily,
    Idle,
    #[serde(alias = "none")]
    Off,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
struct Hour(i8);

impl TryFrom<u32> for Hour {
    type Error = &'static str;

    fn try_from(hour: u32) -> Result<Self, Self::Error> {
        i8::try_from(hour).ok().filter(|&hour| hour < 24).map(Self).ok_or("expected an hour from 0 to 23")
    }
}
