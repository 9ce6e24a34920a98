//! Where the values of secrets and keys are hidden: in all that is shown, stored as history or logged.
//!
//! What a program reads is left as it is, so that it can write a file back unharmed.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use moltbot_broker::net::{MaskStream, Masker};
use moltbot_config::Config;
use moltbot_models::{Block, Message};
use moltbot_sandbox::Stream;
use serde_json::Value;

use crate::Printer;

/// The log belongs to the process, and is set up before there is a config.
static LOG_MASKER: OnceLock<Masker> = OnceLock::new();

/// Wraps the writer of the log, which must be given whole lines. It masks from the time that the agents are opened.
pub fn mask_log(writer: impl Write) -> impl Write {
    MaskedLog(writer)
}

struct MaskedLog<W>(W);

impl<W: Write> Write for MaskedLog<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write_all(&LOG_MASKER.get().map_or(Cow::Borrowed(line), |masker| masker.mask_bytes(line)))?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Teaches `masker` the keys that the config knows of, and puts it before the log.
pub fn learn_keys(masker: &Masker, config: &Config) {
    let layers = || config.agents().iter().flat_map(|agent| &agent.policy);
    for (name, value) in config.env.iter() {
        if name.ends_with("_API_KEYS") {
            moltbot_models::split_keys(value).for_each(|key| masker.add(name, key));
        }
        let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        if unnumbered.ends_with("_API_KEY") || layers().any(|rules| rules.secrets.contains_key(name)) {
            masker.add(name, value);
        }
    }
    for (id, provider) in &config.providers {
        // Other headers hold ordinary words, such as a content type.
        let is_credential = |name: &str| {
            ["auth", "key", "token", "secret"].iter().any(|word| name.to_ascii_lowercase().contains(word))
        };
        let headers = provider.headers.iter().filter(|(name, _)| is_credential(name)).map(|(_, value)| value);
        for key in provider.api_key.iter().chain(&provider.api_keys).chain(headers) {
            masker.add(&format!("{id}-key"), key.expose().trim_start_matches("Bearer "));
        }
    }
    if let Some(key) = config.embedding_model().ok().flatten().and_then(|model| model.key) {
        masker.add("embeddings-key", key.expose());
    }
    for account in &config.channels.accounts {
        account.secrets().for_each(|(key, token)| masker.add(&format!("{}-{key}", account.key.app), token));
    }
    for (skill, entry) in &config.skills.entries {
        entry.variables().for_each(|(name, value)| masker.add(name, value));
        entry.api_key().inspect(|key| masker.add(&format!("{skill}-key"), key));
    }
    for (name, value) in config.mcp.servers.values().flat_map(|entry| entry.secrets()) {
        masker.add(&name, &value);
    }
    config.brave_key().inspect(|key| masker.add("BRAVE_API_KEY", key));
    for token in config.gateway_tokens() {
        masker.add("gateway-token", token.expose());
    }
    LOG_MASKER.get_or_init(|| masker.clone());
}

pub(crate) fn mask_message(masker: &Masker, message: &mut Message) {
    let content = match message {
        Message::User(user) => &mut user.content,
        Message::ToolResult(result) => &mut result.content,
        Message::Assistant(reply) => {
            reply.error_message.iter_mut().for_each(|text| mask_text(masker, text));
            &mut reply.content
        }
    };
    for block in content {
        match block {
            Block::Text { text } => mask_text(masker, text),
            Block::ToolCall(call) => mask_json(masker, &mut call.arguments),
            // Reasoning is signed, and a provider refuses it once it is changed.
            Block::Thinking(_) | Block::Image { .. } => {}
        }
    }
}

pub(crate) fn mask_text(masker: &Masker, text: &mut String) {
    if let Cow::Owned(masked) = masker.mask(text) {
        *text = masked;
    }
}

pub(crate) fn mask_json(masker: &Masker, value: &mut Value) {
    match value {
        Value::String(text) => mask_text(masker, text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_json(masker, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| mask_json(masker, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Masks a program's output, also where a value is printed in pieces. Dropping the printer lets out the rest.
pub(crate) fn mask_printer(masker: &Masker, printer: Printer) -> Printer {
    let masked = Mutex::new(MaskedPrinter { printer, stdout: masker.stream(), stderr: masker.stream() });
    Box::new(move |stream, bytes| masked.lock().unwrap_or_else(PoisonError::into_inner).print(stream, bytes))
}

struct MaskedPrinter {
    printer: Printer,
    stdout: MaskStream,
    stderr: MaskStream,
}

impl MaskedPrinter {
    fn print(&mut self, stream: Stream, bytes: &[u8]) {
        let pending = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
        (self.printer)(stream, &pending.push(bytes));
    }
}

impl Drop for MaskedPrinter {
    fn drop(&mut self) {
        (self.printer)(Stream::Stdout, &self.stdout.finish());
        (self.printer)(Stream::Stderr, &self.stderr.finish());
    }
}

#[cfg(test)]
mod tests {
    use moltbot_config::Paths;

    use super::*;

    #[test]
    fn the_log_hides_the_keys_of_the_config() {
        let env =
            [("OPENAI_API_KEY", "sk-0123456789"), ("EDITOR", "an-ordinary-value")].into_iter().collect();
        learn_keys(
            &Masker::default(),
            &Config::load_with(Paths::in_home("/no-such-home"), env, None).unwrap(),
        );
        let mut log = Vec::new();
        mask_log(&mut log).write_all(b"sk-0123456789 an-ordinary-value\n").unwrap();
        assert_eq!(log, b"[secret:OPENAI_API_KEY] an-ordinary-value\n");
    }
}
