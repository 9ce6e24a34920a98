//! Which of an account's messages are meant for the assistant, and what they say.
//!
//! A linked device sees everything on the number. On somebody's personal number, nearly all of that is for them.

use serde_json::Value;

use super::wire::{Account, Attachment, Kind, Message};
use super::{Settings, ids};
use crate::{Address, ChatKind, Incoming, Media, MediaKind, Quoted, Sender};

pub(super) fn read(message: Message, account: &Account, settings: &Settings) -> Option<Incoming> {
    let is_us = |jid: &str| jid == account.jid || Some(jid) == account.lid.as_deref();
    let is_personal = settings.self_chat_mode || allowed(settings).any(|id| lists(&id, &account.jid));
    let is_group = ids::is_group(&message.chat);
    let is_for_us = if message.is_own {
        is_personal && is_us(&message.chat)
    } else if is_group {
        true
    } else {
        // The gateway would answer the owner's friends with pairing codes.
        let is_allowed = || allowed(settings).any(|id| id == "*" || lists(&id, &message.sender));
        ids::is_person(&message.chat) && (!is_personal || is_allowed())
    };
    if !is_for_us {
        return None;
    }

    let id_of = |jid: &str| ids::from_jid(if is_us(jid) { &account.jid } else { jid });
    let person = |jid: &str, name: String| {
        let id = id_of(jid);
        Sender { name: if name.is_empty() { id.clone() } else { name }, id, is_bot: false }
    };
    let is_named = !is_personal && message.mentions.iter().any(|jid| is_us(jid));
    let is_answered = !is_personal && message.quoted.as_ref().is_some_and(|quote| is_us(&quote.sender));
    let text = if is_named { without_mention(&message.text, account) } else { message.text };
    let quoted =
        message.quoted.map(|quote| Quoted { sender: person(&quote.sender, String::new()), text: quote.text });
    // Somebody else's words must not count as the sender's, least of all as a command.
    let (text, quoted) =
        if message.is_forwarded { (String::new(), Some(Quoted::forwarded(text))) } else { (text, quoted) };
    Some(Incoming {
        key: message.key,
        id: Some(message.id),
        from: Address { chat: id_of(&message.chat), thread: None },
        kind: if is_group { ChatKind::Group } else { ChatKind::Direct },
        space: None,
        chat_name: message.chat_name,
        sender: person(&message.sender, message.sender_name),
        roles: Vec::new(),
        text,
        mentions_us: is_named || is_answered,
        quoted,
        media: message.attachment.map(media).into_iter().collect(),
    })
}

fn allowed(settings: &Settings) -> impl Iterator<Item = String> {
    settings.allow_from.iter().map(|entry| match entry {
        Value::String(id) => id.clone(),
        number => number.to_string(),
    })
}

fn lists(entry: &str, jid: &str) -> bool {
    ids::to_jid(entry).is_ok_and(|listed| listed == jid)
}

/// In the text, a mention is `@` and the digits of either of the account's ids.
fn without_mention(text: &str, account: &Account) -> String {
    let users = account.lid.iter().chain([&account.jid]).filter_map(|jid| jid.split('@').next());
    users.fold(text.to_owned(), |text, user| text.replace(&format!("@{user}"), "")).trim().into()
}

fn media(Attachment { kind, name, mime_type, size, handle }: Attachment) -> Media {
    let kind = match kind {
        Kind::Image => MediaKind::Image,
        Kind::Voice => MediaKind::Voice,
        Kind::File => MediaKind::File,
    };
    Media { kind, name, mime_type, size, handle }
}
