//! Which values are secret. Names decide, so that the keys of features that Moltbot lacks are covered too.

use std::collections::BTreeSet;

use serde_json::Value;
use url::Url;

use crate::Env;
use crate::variables::is_reference;

/// `tokens` is not among them: `maxTokens` and its like are counts.
const SECRET_ENDINGS: &str = "token secret password passwd passphrase credential credentials authorization cookie \
                              apikey apikeys accesskey encryptkey privatekey secretkey serviceaccount webhookurl";
/// Every value directly below one of these is secret, whatever it is called.
const SECRET_TABLES: [&str; 3] = ["env", "vars", "headers"];
/// A shorter value would turn up in ordinary text.
const MIN_RECOGNISED_BYTES: usize = 8;

/// The secret values of a config, which stay secret wherever else they are repeated.
pub(super) struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn among<'a>(documents: impl Iterator<Item = &'a Value>, env: &Env) -> Self {
        let mut secrets = Self(BTreeSet::new());
        documents.for_each(|document| secrets.collect("", document));
        env.iter().for_each(|(name, value)| secrets.add(name, value));
        secrets
    }

    fn collect(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.add(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.collect(name, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, field)| self.collect(name, field)),
            _ => {}
        }
    }

    fn add(&mut self, name: &str, value: &str) {
        let value = value.trim().trim_start_matches("Bearer ");
        if is_secret_name(name) && value.len() >= MIN_RECOGNISED_BYTES && !is_reference(value) {
            self.0.insert(value.to_owned());
        }
    }

    /// A value that begins with another comes before it.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().rev().map(String::as_str)
    }

    /// Whether `value` must be hidden when it stands under `keys`, which leave out positions in lists.
    pub fn covers(&self, keys: &[String], value: &Value) -> bool {
        let is_secret_place = match keys {
            [.., policy, _, _] if policy == "policy" => false,
            [.., table, name] => SECRET_TABLES.contains(&table.as_str()) || is_secret_name(name),
            [name] => is_secret_name(name),
            [] => false,
        };
        match value {
            Value::String(text) if text.is_empty() || is_reference(text) => false,
            Value::String(text) => {
                is_secret_place || is_url_with_secret(text) || self.values().any(|known| text.contains(known))
            }
            Value::Number(_) => is_secret_place,
            _ => false,
        }
    }
}

/// Whether a key or a variable of this name would hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let joined = name.replace(['_', '-'], "");
    name.rsplit(['_', '-']).next() == Some("key")
        || SECRET_ENDINGS.split_whitespace().any(|ending| joined.ends_with(ending))
}

fn is_url_with_secret(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        !url.username().is_empty()
            || url.password().is_some()
            || url.query_pairs().any(|(name, _)| is_secret_name(&name))
    })
}
