//! One thing to say in one chat, in the form in which the outbox stores it, and the parts that it goes in.

use std::mem;

use moltbot_channels::markup::{self, Format};
use moltbot_channels::{Button, Content, File, MediaKind, MessageId, Outgoing};
use moltbot_store::{SessionKey, outbox as stored};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::style::Style;
use super::{Destination, presentable};
use crate::Shared;

/// New fields need a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    pub destination: Destination,
    /// Whose `sendPolicy` applies.
    pub session: Option<SessionKey>,
    pub text: String,
    /// Whether the text is shown exactly as it is, and not as Markdown.
    pub is_plain: bool,
    pub enclosure: Option<Enclosure>,
    /// Quoted whatever the account's `replyToMode` says.
    pub reply_to: Option<MessageId>,
    pub buttons: Vec<Button>,
    /// Whether it loses its point with this gateway, so that a later one does not send it.
    #[serde(default)]
    pub is_fleeting: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Enclosure {
    pub kind: MediaKind,
    pub name: String,
    pub mime_type: String,
    /// Stored beside the JSON.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// What one call sends.
pub(super) struct Part {
    pub index: usize,
    /// Tells whether a chat already shows this very part.
    pub digest: String,
    pub message: Outgoing,
}

impl Letter {
    /// Without whatever a model says only to itself.
    pub fn markdown(destination: Destination, text: impl AsRef<str>) -> Self {
        Self { is_plain: false, ..Self::plain(destination, presentable(text.as_ref())) }
    }

    pub fn plain(destination: Destination, text: impl Into<String>) -> Self {
        Self {
            destination,
            session: None,
            text: text.into(),
            is_plain: true,
            enclosure: None,
            reply_to: None,
            buttons: Vec::new(),
            is_fleeting: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.enclosure.is_none()
    }

    pub(super) fn masked(self, shared: &Shared) -> Self {
        Self { text: shared.agents().broker().masker().mask(&self.text).into_owned(), ..self }
    }

    pub(super) fn seal(self, shared: &Shared, key: String) -> moltbot_store::Result<stored::New> {
        let masked = self.masked(shared);
        let (line, letter) = (masked.destination.line(), serde_json::to_string(&masked)?);
        Ok(stored::New { key, line, letter, file: masked.enclosure.map(|enclosure| enclosure.bytes) })
    }

    /// The file comes first, so that its place does not depend on how the text is split.
    pub(super) fn parts(&self, key: &str, file: Option<Vec<u8>>, format: Format, style: &Style) -> Vec<Part> {
        let file =
            self.enclosure.clone().zip(file).map(|(Enclosure { kind, name, mime_type, .. }, bytes)| {
                Content::File(File { kind, name, mime_type, bytes: bytes.into() })
            });
        let (mut contents, format) = (Vec::from_iter(file), style.narrow(format));
        if self.is_plain {
            // Some adapters must escape it, which can double its length.
            contents
                .extend(markup::split_plain(&self.text, format.limit / 2).into_iter().map(Content::Plain));
        } else {
            contents.extend(markup::render(&self.text, format).into_iter().map(Content::Formatted));
        }
        let count = contents.len();
        let part = |(index, content): (usize, Content)| {
            let buttons = if index + 1 == count { self.buttons.clone() } else { Vec::new() };
            let answers = self.destination.answers.clone().filter(|_| index < style.quoting_parts);
            let reply_to = self.reply_to.clone().filter(|_| index == 0).or(answers);
            let digest = digest(&content);
            let message = Outgoing { key: format!("{key}-{index}-{digest}"), content, reply_to, buttons };
            Part { index, digest, message }
        };
        contents.into_iter().enumerate().map(part).collect()
    }
}

impl Part {
    /// Gives up its markup, and returns whether it had any.
    pub fn make_plain(&mut self) -> bool {
        let Content::Formatted(chunk) = &mut self.message.content else { return false };
        self.message.content = Content::Plain(mem::take(&mut chunk.plain));
        true
    }
}

fn digest(content: &Content) -> String {
    let text = match content {
        Content::Formatted(chunk) => &chunk.markup,
        Content::Plain(text) => text,
        Content::File(file) => &file.name,
    };
    hex::encode(&Sha256::digest(text)[..8])
}
