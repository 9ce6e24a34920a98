//! `session.sendPolicy`: which sessions may send to which chats.

use serde::Deserialize;

/// A misspelt key would widen a rule or lose it, so none is let pass.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SendPolicy {
    /// For a session that no rule matches. Default: `allow`.
    default: Action,
    /// A matching `deny` beats a matching `allow`.
    rules: Vec<Rule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChatType {
    #[serde(alias = "dm")]
    Direct,
    Group,
    #[serde(alias = "room")]
    Channel,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Allow,
    Deny,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// Required.
    action: Action,
    #[serde(default, rename = "match")]
    condition: Condition,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Condition {
    /// The chat app.
    channel: Option<String>,
    /// The kind of chat.
    chat_type: Option<ChatType>,
    /// The start of the session's key, with or without `agent:<id>:`.
    key_prefix: Option<String>,
    /// The start of the whole key.
    raw_key_prefix: Option<String>,
}

impl SendPolicy {
    /// Of the rules that match, the strictest decides. `session` is a key in full.
    pub fn allows(&self, session: &str, app: &str, chat_type: ChatType) -> bool {
        let matching = self.rules.iter().filter(|rule| rule.condition.holds(session, app, chat_type));
        matching.map(|rule| rule.action).max().unwrap_or(self.default) == Action::Allow
    }
}

impl Condition {
    fn holds(&self, session: &str, app: &str, chat_type: ChatType) -> bool {
        let short = session.splitn(3, ':').nth(2).unwrap_or(session);
        let starts = |key: &str, prefix: &str| key.starts_with(&prefix.trim().to_lowercase());
        self.channel.as_ref().is_none_or(|channel| channel.trim().eq_ignore_ascii_case(app))
            && self.chat_type.is_none_or(|wanted| wanted == chat_type)
            && self.key_prefix.as_ref().is_none_or(|prefix| starts(session, prefix) || starts(short, prefix))
            && self.raw_key_prefix.as_ref().is_none_or(|prefix| starts(session, prefix))
    }
}
