//! `marks`: the sources whose text the owner trusts.

use serde::Deserialize;

const KINDS: [&str; 6] = ["network", "mcp", "webhook", "node", "chat", "plugin"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct MarkSettings {
    /// Sources whose text marks nothing, such as `network:wiki.example.org` or `mcp:notes`.
    trusted: Vec<Source>,
}

impl MarkSettings {
    /// In lower case. A name may begin with `*`.
    pub fn trusted(&self) -> Vec<String> {
        self.trusted.iter().map(|source| source.0.clone()).collect()
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Source(String);

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let source = written.trim().to_lowercase();
        let is_named = source.split_once(':').is_some_and(|(kind, name)| {
            let plain = name.strip_prefix("*.").unwrap_or(name);
            let has_port = kind == "network" && name.matches(':').count() == 1;
            let is_plain = !plain.is_empty() && !plain.contains(['*', '/', ' ']) && !has_port;
            KINDS.contains(&kind) && (name == "*" || is_plain)
        });
        if is_named || source == "attachment" {
            return Ok(Self(source));
        }
        Err(
            "expected a source as /status names it, such as \"network:example.org\", \"mcp:notes\" or \"attachment\"",
        )
    }
}
