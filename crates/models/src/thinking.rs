//! How hard a model is asked to think. Each wire format turns the level into its own control.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub enum ThinkingLevel {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
}

impl ThinkingLevel {
    pub const ALL: [Self; 6] = [Self::Off, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh];

    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
        }
    }

    /// OpenAI's name for it, which many other servers have adopted.
    pub(crate) fn effort(self) -> &'static str {
        if self == Self::Off { "none" } else { self.name() }
    }

    /// For the models that take a number of tokens.
    pub(crate) fn tokens(self) -> u64 {
        match self {
            Self::Off => 0,
            Self::Minimal => 1024,
            Self::Low => 2048,
            Self::Medium => 8192,
            Self::High => 16_384,
            Self::XHigh => 24_576,
        }
    }

    /// What to ask of a model that refuses this level. Nearly all that think at all know `low` and `high`.
    pub(crate) fn substitute(self) -> Option<Self> {
        match self {
            Self::Off | Self::Minimal => Some(Self::Low),
            Self::Medium | Self::XHigh => Some(Self::High),
            Self::Low | Self::High => None,
        }
    }
}

impl fmt::Display for ThinkingLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected off, minimal, low, medium, high or xhigh")]
pub struct UnknownLevel;

impl FromStr for ThinkingLevel {
    type Err = UnknownLevel;

    fn from_str(written: &str) -> Result<Self, UnknownLevel> {
        match written.trim().to_ascii_lowercase().as_str() {
            "none" => Ok(Self::Off),
            "adaptive" => Ok(Self::Medium),
            "max" => Ok(Self::XHigh),
            name => Self::ALL.into_iter().find(|level| level.name() == name).ok_or(UnknownLevel),
        }
    }
}

impl TryFrom<String> for ThinkingLevel {
    type Error = UnknownLevel;

    fn try_from(written: String) -> Result<Self, UnknownLevel> {
        written.parse()
    }
}
