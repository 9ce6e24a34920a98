//! What a server's result becomes for a model, and for a program.

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_models::Block;
use serde_json::{Value, json};

use crate::tools::dynamic::Reply;
use crate::tools::output::{Failure, Output};
use crate::tools::read::{MAX_IMAGE_BYTES, image_type};

const MAX_IMAGES: usize = 8;

pub(super) fn read(mut result: Value) -> Result<Reply, Failure> {
    let structured = result.get_mut("structuredContent").map(Value::take).filter(|value| !value.is_null());
    let parts = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut lines, mut images) = (Vec::new(), Vec::new());
    for part in parts {
        match image(part).filter(|_| images.len() < MAX_IMAGES) {
            Some(image) => images.push(image),
            None => lines.push(in_words(part)),
        }
    }
    // Servers should repeat it as text, but not all do.
    if !parts.iter().any(|part| part["type"] == "text") {
        lines.extend(structured.as_ref().map(Value::to_string));
    }
    let text = lines.join("\n");
    if result["isError"] == true {
        return Err(Failure { code: "EREMOTEIO", message: format!("The tool failed: {text}") });
    }
    let has_more_than_text = parts.iter().any(|part| part["type"] != "text");
    let value = structured.or_else(|| has_more_than_text.then(|| json!({ "content": parts })));
    let value = value.unwrap_or_else(|| text.clone().into());
    let mut output =
        Output::text(if text.is_empty() { "[The result has no text.]".to_owned() } else { text });
    output.content.extend(images);
    Ok(Reply { output, value: Some(value) })
}

/// An image that a provider would refuse would spoil every later request of the session, so its bytes decide.
fn image(part: &Value) -> Option<Block> {
    let data = part["data"].as_str().filter(|_| part["type"] == "image")?;
    let bytes = BASE64_STANDARD.decode(data).ok().filter(|bytes| bytes.len() as u64 <= MAX_IMAGE_BYTES)?;
    Some(Block::Image { data: data.to_owned(), mime_type: image_type(&bytes)?.to_owned() })
}

fn in_words(part: &Value) -> String {
    let field = |of: &Value, name: &str| of[name].as_str().unwrap_or_default().to_owned();
    let (kind, resource) = (field(part, "type"), &part["resource"]);
    match kind.as_str() {
        "text" => field(part, "text"),
        "resource_link" => format!("[Link: {} {}]", field(part, "name"), field(part, "uri")),
        "resource" if resource["text"].is_string() => {
            format!("[{}]\n{}", field(resource, "uri"), field(resource, "text"))
        }
        _ => format!("[A part of type {kind} cannot be shown. A program gets it in the result's `content`.]"),
    }
}
