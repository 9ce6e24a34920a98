//! Where the text in a session came from, when not from the owner.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stored with requests, changesets and transcripts as `guest`, `attachment`, `agent:ID`, `chat:APP`,
/// `mcp:SERVER`, `plugin:ID`, `network:HOST`, `webhook:NAME` or `node:ID`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextOrigin(String);

impl TextOrigin {
    pub fn guest() -> Self {
        Self("guest".to_owned())
    }

    /// A file that came with a message of the owner's.
    pub fn attachment() -> Self {
        Self("attachment".to_owned())
    }

    /// A message that a session of this agent wrote.
    pub fn agent(id: &str) -> Self {
        Self(format!("agent:{id}"))
    }

    /// A file or a quotation that came with a message from a chat app.
    pub fn chat(app: &str) -> Self {
        Self(format!("chat:{app}"))
    }

    pub fn mcp(server: &str) -> Self {
        Self(format!("mcp:{server}"))
    }

    pub fn network(host: &str) -> Self {
        Self(format!("network:{host}"))
    }

    pub fn webhook(name: &str) -> Self {
        Self(format!("webhook:{name}"))
    }

    /// What a plugin that can reach the network has said, perhaps from its state.
    pub fn plugin(id: &str) -> Self {
        Self(format!("plugin:{id}"))
    }

    pub fn node(id: &str) -> Self {
        Self(format!("node:{id}"))
    }

    pub(crate) fn stored(text: String) -> Self {
        Self(text)
    }

    /// Another session is no source itself: if it is marked, its message brings its origins along.
    pub(crate) fn is_outside(&self) -> bool {
        !self.0.starts_with("agent:")
    }

    /// `source` is in lower case, and a `*` in it stands for any text.
    pub(crate) fn matches(&self, source: &str) -> bool {
        let origin = self.0.to_lowercase();
        match source.split_once('*') {
            Some((start, end)) => origin.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => origin == source,
        }
    }
}

impl fmt::Display for TextOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
