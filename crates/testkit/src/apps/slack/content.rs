//! What Slack accepts as a message, and what a reader then sees.

use std::collections::HashSet;

use serde_json::Value;

use super::web::{Arguments, Refusal};
use crate::apps::Button;

pub const SECTION_LIMIT: usize = 3000;

/// A marker next to one of these is shown as it is.
const INVISIBLE: [char; 3] = ['\u{ad}', '\u{200b}', '\u{2060}'];

pub struct Content {
    pub text: String,
    pub markup: String,
    pub buttons: Vec<Button>,
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Reads `text` and `blocks`. With blocks, the text appears only in notifications.
pub fn read(arguments: &Arguments) -> Result<Content, Refusal> {
    let markup = arguments.optional("text").unwrap_or_default();
    if length(markup) > 4000 {
        return Err(Refusal::Breach("msg_too_long"));
    }
    let mut content = Content { text: render(markup)?, markup: markup.into(), buttons: Vec::new() };
    let blocks: Vec<Value> = serde_json::from_str(arguments.optional("blocks").unwrap_or("[]"))
        .map_err(|_| Refusal::Breach("invalid_blocks_format"))?;
    if blocks.is_empty() {
        return if markup.trim().is_empty() { Err(Refusal::Breach("no_text")) } else { Ok(content) };
    }
    require(blocks.len() <= 50)?;
    (content.text, content.markup) = Default::default();
    for block in &blocks {
        match block["type"].as_str() {
            Some("section") => {
                let text = bounded(&block["text"]["text"], SECTION_LIMIT)?;
                content.markup += text;
                content.text += &match block["text"]["type"].as_str() {
                    Some("mrkdwn") => render(text)?,
                    Some("plain_text") => text.into(),
                    _ => return Err(INVALID_BLOCKS),
                };
            }
            Some("actions") => content.buttons.extend(buttons(&block["elements"])?),
            _ => return Err(INVALID_BLOCKS),
        }
    }
    Ok(content)
}

const INVALID_BLOCKS: Refusal = Refusal::Breach("invalid_blocks");

fn buttons(elements: &Value) -> Result<Vec<Button>, Refusal> {
    let elements = elements.as_array().ok_or(INVALID_BLOCKS)?;
    require((1..=25).contains(&elements.len()))?;
    let mut action_ids = HashSet::new();
    let mut buttons = Vec::new();
    for element in elements {
        require(element["type"] == "button" && element["text"]["type"] == "plain_text")?;
        require(action_ids.insert(bounded(&element["action_id"], 255)?))?;
        let (label, data) = (bounded(&element["text"]["text"], 75)?, bounded(&element["value"], 2000)?);
        buttons.push(Button { label: label.into(), data: data.into() });
    }
    Ok(buttons)
}

fn require(holds: bool) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(INVALID_BLOCKS) }
}

fn bounded(text: &Value, limit: usize) -> Result<&str, Refusal> {
    text.as_str().filter(|text| (1..=limit).contains(&length(text))).ok_or(INVALID_BLOCKS)
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Resolves mrkdwn. Slack would take a stray `<` for the start of a link or a mention, so that is a breach.
fn render(markup: &str) -> Result<String, Refusal> {
    let mut pieces = markup.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (link, rest) = piece.split_once('>').ok_or(Refusal::Breach("unescaped_text"))?;
        if !link.contains(':') || link.starts_with(['!', '@', '#']) {
            return Err(Refusal::Breach("unescaped_text"));
        }
        text.extend([link.split_once('|').map_or(link, |(_, label)| label), rest]);
    }
    let blocks = text.split("```").enumerate().map(|(index, part)| match index % 2 {
        0 => part.split('\n').map(render_line).collect::<Vec<_>>().join("\n"),
        _ => part.trim_matches('\n').to_owned(),
    });
    let text = blocks.collect::<String>().replace(INVISIBLE, "");
    Ok(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}

fn render_line(line: &str) -> String {
    let (mut text, mut rest) = (String::new(), line);
    let emphasised = |prose: &str| ['*', '_', '~'].into_iter().fold(prose.to_owned(), without_pairs);
    while let Some((before, (code, after))) = rest
        .split_once('`')
        .and_then(|(before, tail)| Some((before, tail.split_once('`')?)))
        .filter(|(_, (code, _))| !code.starts_with(INVISIBLE))
    {
        text += &(emphasised(before) + code);
        rest = after;
    }
    text + &emphasised(rest)
}

/// A marker counts only at the edge of a word, and only with a partner.
fn without_pairs(text: String, marker: char) -> String {
    let mut chars: Vec<Option<char>> = text.chars().map(Some).collect();
    let mut opened = None;
    for at in 0..chars.len() {
        let (before, after) =
            (at.checked_sub(1).and_then(|at| chars[at]), chars.get(at + 1).copied().flatten());
        let faces = |inner: Option<char>, outer: Option<char>| {
            inner.is_some_and(|c| !c.is_whitespace() && !INVISIBLE.contains(&c))
                && !outer.is_some_and(char::is_alphanumeric)
        };
        match opened {
            _ if chars[at] != Some(marker) => {}
            Some(start) if faces(before, after) => (chars[start], chars[at], opened) = (None, None, None),
            None if faces(after, before) => opened = Some(at),
            _ => {}
        }
    }
    chars.into_iter().flatten().collect()
}
