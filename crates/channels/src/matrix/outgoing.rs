//! The content of the events that we send.

use serde_json::{Value, json};

use super::event::VOICE;
use crate::markup::Chunk;
use crate::{File, MediaKind};

/// The empty `m.mentions` keeps an `@room` in a model's text from alerting everybody.
pub(super) fn plain(text: &str) -> Value {
    json!({"msgtype": "m.text", "body": text, "m.mentions": {}})
}

pub(super) fn formatted(chunk: &Chunk) -> Value {
    let mut content = plain(&chunk.plain);
    content["format"] = "org.matrix.custom.html".into();
    content["formatted_body"] = chunk.markup.as_str().into();
    content
}

pub(super) fn file(file: &File, url: &str) -> Value {
    let mut content = plain(&file.name);
    content["filename"] = file.name.as_str().into();
    content["url"] = url.into();
    content["info"] = json!({"mimetype": file.mime_type, "size": file.bytes.len()});
    content["msgtype"] = match file.kind {
        MediaKind::Image => "m.image",
        MediaKind::Voice => "m.audio",
        MediaKind::File => "m.file",
    }
    .into();
    if file.kind == MediaKind::Voice {
        content[VOICE] = json!({});
        content["org.matrix.msc1767.audio"] = json!({});
    }
    content
}

pub(super) fn placed(mut content: Value, thread: Option<&str>, reply_to: Option<&str>) -> Value {
    content["m.relates_to"] = match (thread, reply_to) {
        (None, None) => return content,
        (None, Some(original)) => json!({"m.in_reply_to": {"event_id": original}}),
        (Some(root), _) => json!({
            "rel_type": "m.thread",
            "event_id": root,
            "is_falling_back": reply_to.is_none(),
            "m.in_reply_to": {"event_id": reply_to.unwrap_or(root)},
        }),
    };
    content
}

pub(super) fn replacing(original: &str, content: Value) -> Value {
    let mut edit = plain(&format!("* {}", content["body"].as_str().unwrap_or_default()));
    edit["m.new_content"] = content;
    edit["m.relates_to"] = json!({"rel_type": "m.replace", "event_id": original});
    edit
}
