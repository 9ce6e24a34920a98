//! Where the text in a session came from, when not from the owner.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Stored with requests, changesets and transcripts as `guest`, `agent:ID`, `chat:APP`, `mcp:SERVER`, `network:HOST`, `webhook:NAME` or `node:ID`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TextOrigin(String);

impl TextOrigin {
    pub fn guest() -> Self {
        Self("guest".to_owned())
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
}

impl fmt::Display for TextOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
