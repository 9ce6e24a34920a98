//! A message event, in the terms that all apps share.

use super::event::{Event, VOICE};
use super::room::Room;
use crate::{Address, ChatKind, Incoming, Media, MediaKind, Quoted, Sender};

/// `original` is the event that this one replies to. `None` if there is nothing to read, as after a redaction.
pub(super) fn read(
    event: &Event,
    original: Option<&Event>,
    room_id: &str,
    room: &Room,
    us: &str,
) -> Option<Incoming> {
    let media = media(event);
    let is_named = names(event, us);
    let text =
        if is_named { without_mention(words(event), us, room.name_of(us)) } else { words(event).into() };
    if text.is_empty() && media.is_none() && !is_named {
        return None;
    }
    let is_direct = room.partner.as_ref() == Some(&event.sender);
    Some(Incoming {
        key: event.event_id.clone(),
        id: Some(event.event_id.clone()),
        from: Address { chat: room_id.into(), thread: event.thread().map(String::from) },
        kind: if is_direct { ChatKind::Direct } else { ChatKind::Group },
        space: None,
        chat_name: room.name.clone(),
        sender: sender(event, room),
        roles: Vec::new(),
        text,
        mentions_us: is_named || original.is_some_and(|original| original.sender == us),
        quoted: original
            .map(|original| Quoted { sender: sender(original, room), text: latest_words(original).into() }),
        media: media.into_iter().collect(),
    })
}

fn sender(event: &Event, room: &Room) -> Sender {
    let is_bot = event.text("msgtype") == Some("m.notice");
    Sender { id: event.sender.clone(), name: room.name_of(&event.sender).into(), is_bot }
}

/// The homeserver bundles the last edit with an event.
fn latest_words(event: &Event) -> &str {
    let edit = &event.unsigned["m.relations"]["m.replace"]["content"]["m.new_content"];
    edit["body"].as_str().unwrap_or_else(|| words(event))
}

fn words(event: &Event) -> &str {
    let body = event.text("body").unwrap_or_default();
    // An attachment's body is a caption only where a different file name is given.
    if event.text("url").is_some() && event.text("filename").is_none_or(|name| name == body) {
        return "";
    }
    // Older clients begin a reply with a copy of the original.
    let has_copy = event.replies_to().is_some() && (body.starts_with("> <@") || body.starts_with("> * <@"));
    body.split_once("\n\n").filter(|_| has_copy).map_or(body, |(_, reply)| reply).trim()
}

fn names(event: &Event, us: &str) -> bool {
    let is_typed =
        words(event).split_whitespace().any(|word| word.trim_end_matches([':', ',', '.', '?', '!']) == us);
    let mentions = &event.content["m.mentions"];
    let is_marked = if mentions.is_object() {
        mentions["user_ids"].as_array().is_some_and(|users| users.iter().any(|user| user == us))
    } else {
        event.text("formatted_body").is_some_and(|html| html.contains(&format!("matrix.to/#/{us}\"")))
    };
    is_typed || is_marked
}

/// Clients write a mention as the display name, and put a colon after one that opens the message.
fn without_mention(text: &str, id: &str, name: &str) -> String {
    let rest = [id, name].into_iter().find_map(|us| {
        let rest = text.strip_prefix(us).or_else(|| text.strip_prefix('@')?.strip_prefix(us))?;
        rest.chars()
            .next()
            .is_none_or(|next| matches!(next, ':' | ',') || next.is_whitespace())
            .then_some(rest)
    });
    rest.map_or(text, |rest| rest.trim_start_matches([':', ','])).trim().into()
}

fn media(event: &Event) -> Option<Media> {
    let kind = match event.text("msgtype")? {
        "m.image" => MediaKind::Image,
        "m.audio" if event.content.get(VOICE).is_some() => MediaKind::Voice,
        "m.audio" | "m.video" | "m.file" => MediaKind::File,
        _ => return None,
    };
    let info = &event.content["info"];
    Some(Media {
        kind,
        name: event.text("filename").or(event.text("body")).map(String::from),
        mime_type: info["mimetype"].as_str().map(String::from),
        size: info["size"].as_u64(),
        handle: event.text("url")?.into(),
    })
}
