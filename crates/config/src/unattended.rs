//! `cron`, `hooks` and `heartbeat`: what sets an agent going when nobody has written to it.

use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo};
use serde::Deserialize;

use crate::Secret;
use crate::schema::NamedZone;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(30 * 60);
const DEFAULT_ACK_MAX_CHARS: usize = 300;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct CronSettings {
    /// Default: `true`.
    enabled: Option<bool>,
}

impl CronSettings {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HookSettings {
    /// Serves webhooks. Default: `false`.
    pub enabled: bool,
    /// The secret of `/hooks/wake` and `/hooks/agent`. It must differ from the gateway's.
    pub token: Option<Secret>,
    /// The agents that a request may name. Absent or `*` means all.
    pub allowed_agent_ids: Option<Vec<String>>,
    pub github: GithubHook,
    internal: Internal,
}

impl HookSettings {
    pub fn runs_boot_file(&self) -> bool {
        self.internal.enabled != Some(false) && self.internal.entries.boot.is_enabled()
    }

    pub(crate) fn secrets(&self) -> [Option<Secret>; 2] {
        [self.token.clone(), self.github.secret.clone()]
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GithubHook {
    /// What `X-Hub-Signature-256` is checked with.
    pub secret: Option<Secret>,
    /// Default: the default agent.
    pub agent_id: Option<String>,
    /// What the agent is to do with a delivery. Default: tell the owner what happened.
    pub prompt: Option<String>,
    /// Such as `push` or `issues.opened`. Default: all.
    pub events: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Internal {
    /// With `false`, `BOOT.md` is not run when the gateway starts.
    enabled: Option<bool>,
    entries: Entries,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Entries {
    /// The run of `BOOT.md`.
    #[serde(rename = "boot-md")]
    boot: CronSettings,
}

/// The heartbeat of an agent that has one.
#[derive(Debug, Clone, PartialEq)]
pub struct HeartbeatSettings {
    pub every: Duration,
    pub active_hours: Option<ActiveHours>,
    pub prompt: Option<String>,
    pub model: Option<String>,
    /// `none`, a chat app, or else the owner.
    pub target: Option<String>,
    pub to: Option<String>,
    /// A reply with `HEARTBEAT_OK` and no more than this besides is not delivered.
    pub ack_max_chars: usize,
}

/// From `start` until before `end`, which may be on the next day. If they are equal, it is all day.
#[derive(Debug, Clone, PartialEq)]
pub struct ActiveHours {
    pub start: Time,
    pub end: Time,
    pub zone: TimeZone,
}

/// A `heartbeat` block as it is written.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Heartbeat {
    /// Counted from the gateway's start. `0m` switches it off. Default: `30m`.
    every: Option<Interval>,
    /// A beat that falls outside them waits for their start. Default: all day.
    active_hours: Option<Hours>,
    /// Replaces the built-in instruction.
    prompt: Option<String>,
    /// Default: the agent's.
    model: Option<String>,
    /// A chat app, or `none`. Default: wherever the owner is.
    target: Option<String>,
    /// A chat on that app.
    to: Option<String>,
    /// An answer with `HEARTBEAT_OK` at either end and no more than this besides is dropped. Default: 300.
    ack_max_chars: Option<usize>,
}

impl Heartbeat {
    /// `None` if the interval is zero.
    pub fn over(self, defaults: &Self, owners_zone: &TimeZone) -> Option<HeartbeatSettings> {
        let defaults = defaults.clone();
        let every = self.every.or(defaults.every).map_or(DEFAULT_INTERVAL, |every| every.0);
        (!every.is_zero()).then(|| HeartbeatSettings {
            every,
            active_hours: self.active_hours.or(defaults.active_hours).map(|hours| ActiveHours {
                start: hours.start.0,
                end: hours.end.0,
                zone: hours.timezone.0.unwrap_or_else(|| owners_zone.clone()),
            }),
            prompt: self.prompt.or(defaults.prompt),
            model: self.model.or(defaults.model),
            target: self.target.or(defaults.target),
            to: self.to.or(defaults.to),
            ack_max_chars: self.ack_max_chars.or(defaults.ack_max_chars).unwrap_or(DEFAULT_ACK_MAX_CHARS),
        })
    }
}

/// Reads a length of time such as `90s`, `1h30m` or `2 days`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let span: Span = text.trim().to_ascii_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Interval(Duration);

impl TryFrom<String> for Interval {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let every = match text.trim() {
            "" | "off" => Some(Duration::ZERO),
            text => parse_duration(text).or_else(|| parse_duration(&format!("{text}m"))),
        };
        every
            .filter(|every| every.is_zero() || every.as_secs() > 0)
            .map(Self)
            .ok_or("expected a second or more, such as \"30m\" or \"2h\", or \"0m\" for no heartbeat")
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Hours {
    /// As in `08:00`.
    start: TimeOfDay,
    /// As in `23:00`.
    end: TimeOfDay,
    /// An IANA name. Default: the owner's.
    timezone: Zone,
}

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
struct TimeOfDay(Time);

impl TryFrom<String> for TimeOfDay {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "24:00" => Ok(Self::default()),
            text => Time::strptime("%H:%M", text).map(Self).map_err(|_| "expected a time such as \"08:00\""),
        }
    }
}

/// `None` is the owner's.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "String")]
struct Zone(Option<TimeZone>);

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        Ok(Self(match name.trim() {
            "" | "user" => None,
            "local" => Some(TimeZone::system()),
            _ => Some(NamedZone::try_from(name)?.0),
        }))
    }
}
