//! Senders' ids, in the ways that people write them.

use serde::Deserialize;

pub(super) use crate::bindings::Id;

const APPS: [&str; 5] = ["telegram", "discord", "slack", "matrix", "whatsapp"];
/// No Telegram id has this many digits, and no Discord id fewer.
const DISCORD_DIGITS: usize = 17;

/// A list such as `allowFrom`. Ids alone match, since anybody can take any name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Senders(Vec<Id>);

impl Senders {
    pub fn includes(&self, app: &str, sender: &str) -> bool {
        self.0.iter().any(|id| id.0 == "*" || canonical(app, &id.0) == sender)
    }

    /// The ids as the app's adapter gives them, without `*`.
    pub fn ids(&self, app: &str) -> Vec<String> {
        self.0.iter().filter(|id| id.0 != "*").map(|id| canonical(app, &id.0)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_a_name(&self, app: &str) -> bool {
        let is_name = |id: &Id| id.0 != "*" && app_by_shape(&canonical(app, &id.0)).is_none();
        APPS.contains(&app) && self.0.iter().any(is_name)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Owner {
    pub app: String,
    pub id: String,
}

impl Owner {
    /// An id without its app belongs to the one app whose ids look like it, and never to all.
    pub fn parse(Id(written): &Id) -> Option<Self> {
        let (app, id) = match written.split_once(':').filter(|_| !written.starts_with('@')) {
            Some((app, id)) if app.eq_ignore_ascii_case("tg") => ("telegram".to_owned(), id),
            Some((app, id)) => (app.to_lowercase(), id),
            None => (app_by_shape(written)?.to_owned(), written.as_str()),
        };
        let id = canonical(&app, id);
        let is_id = if APPS.contains(&app.as_str()) { app_by_shape(&id).is_some() } else { id != "*" };
        is_id.then_some(Self { app, id })
    }
}

/// The id as the app's adapter gives it.
fn canonical(app: &str, written: &str) -> String {
    let mut id = written.trim();
    for prefix in [app, "tg", "user"] {
        if let Some((_, rest)) = id.split_once(':').filter(|(first, _)| first.eq_ignore_ascii_case(prefix)) {
            id = rest.trim();
        }
    }
    let id = id.strip_prefix("<@").and_then(|id| id.strip_suffix('>')).unwrap_or(id);
    let number = id.trim_end_matches("@s.whatsapp.net").replace(['+', ' ', '-', '(', ')'], "");
    match app {
        "whatsapp" if is_number(&number) => format!("+{number}"),
        _ => id.to_owned(),
    }
}

fn app_by_shape(id: &str) -> Option<&'static str> {
    let is_slacks = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit();
    match id.chars().next()? {
        '@' if id.contains(':') => Some("matrix"),
        'U' | 'W' | 'B' if id.chars().all(is_slacks) => Some("slack"),
        _ if id.strip_prefix('+').or(id.strip_suffix("@lid")).is_some_and(is_number) => Some("whatsapp"),
        _ if is_number(id) => Some(if id.len() < DISCORD_DIGITS { "telegram" } else { "discord" }),
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_one_id_on_one_app() {
        let cases = [
            ("Telegram: 42", Some("telegram 42")),
            ("tg:42", Some("telegram 42")),
            ("42", Some("telegram 42")),
            ("80351110224678912", Some("discord 80351110224678912")),
            ("discord:user:<@80351110224678912>", Some("discord 80351110224678912")),
            ("U024BE7LH", Some("slack U024BE7LH")),
            ("@ada:example.org", Some("matrix @ada:example.org")),
            ("matrix:@ada:example.org", Some("matrix @ada:example.org")),
            ("whatsapp:+1 (555) 010-0100", Some("whatsapp +15550100100")),
            ("*", None),
            ("telegram:*", None),
            ("telegram:@ada", None),
            ("ada", None),
        ];
        for (written, expected) in cases {
            let owner = Owner::parse(&Id(written.into())).map(|owner| format!("{} {}", owner.app, owner.id));
            assert_eq!(owner.as_deref(), expected, "{written}");
        }
    }
}
