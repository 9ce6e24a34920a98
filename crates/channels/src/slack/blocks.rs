//! A message's `text` and `blocks` arguments.

use serde_json::{Value, json};

use crate::markup::{self, Dialect};
use crate::{Button, Content, Error, Outgoing, Result};

/// `chat.update` refuses a longer `text`, though a section of as many characters is fine.
const MAX_TEXT_BYTES: usize = 4000;
/// Even escaped, this many characters fit in [`MAX_TEXT_BYTES`].
const NOTIFICATION_CHARS: usize = 500;
const MAX_LABEL_CHARS: usize = 75;

pub(super) struct Layout {
    /// Where there are blocks, this is only for notifications.
    pub text: String,
    /// A JSON array. An empty one takes away the blocks of a message that is edited.
    pub blocks: String,
}

pub(super) fn lay_out(message: &Outgoing) -> Result<Layout> {
    let (body, plain) = match &message.content {
        Content::Formatted(chunk) if message.buttons.is_empty() && chunk.markup.len() <= MAX_TEXT_BYTES => {
            return Ok(Layout { text: chunk.markup.clone(), blocks: "[]".into() });
        }
        // Without `verbatim`, Slack would turn a written "@channel" into a call to everybody.
        Content::Formatted(chunk) => {
            (json!({"type": "mrkdwn", "text": chunk.markup, "verbatim": true}), &chunk.plain)
        }
        Content::Plain(text) => (json!({"type": "plain_text", "text": text, "emoji": false}), text),
        Content::File(_) => return Err(Error::Refused("a message cannot be edited into a file".into())),
    };
    let mut blocks = vec![json!({"type": "section", "text": body, "expand": true})];
    if !message.buttons.is_empty() {
        let buttons: Value = message.buttons.iter().enumerate().map(button).collect();
        blocks.push(json!({"type": "actions", "elements": buttons}));
    }
    let text = markup::escape(&start(plain, NOTIFICATION_CHARS), Dialect::Slack);
    Ok(Layout { text, blocks: Value::from(blocks).to_string() })
}

fn button((index, Button { label, command }): (usize, &Button)) -> Value {
    json!({
        "type": "button",
        "action_id": format!("command-{index}"),
        "text": {"type": "plain_text", "text": start(label, MAX_LABEL_CHARS)},
        "value": command,
    })
}

fn start(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}
