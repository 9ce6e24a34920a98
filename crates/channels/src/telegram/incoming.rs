//! Telegram's messages and button presses, in the terms that all apps share.

use super::wire::{CallbackQuery, Chat, Entity, File, Message, Origin, User};
use crate::{Address, ChatKind, Incoming, Media, MediaKind, Quoted, Sender};

/// `None` for a notice, such as that somebody joined, and for a command to another bot.
pub(super) fn message(message: &Message, me: &User) -> Option<Incoming> {
    let (text, names_us) = words(message, me)?;
    let media: Vec<Media> = attachment(message).into_iter().collect();
    if text.is_empty() && media.is_empty() && !names_us {
        return None;
    }
    // A message in a topic that replies to nothing is given as a reply to the topic's creation.
    let replied = message.reply_to_message.as_deref().filter(|replied| replied.forum_topic_created.is_none());
    let replies_to_us =
        replied.and_then(|replied| replied.from.as_ref()).is_some_and(|from| from.id == me.id);
    let excerpt = message.quote.as_ref().map(|quote| quote.text.clone());
    let quoted = match replied {
        Some(replied) => (source(replied).or_else(|| author(replied)))
            .map(|sender| Quoted { sender, text: excerpt.unwrap_or_else(|| replied.text.clone()) }),
        // It replies to a message in another chat, of which Telegram gives only this.
        None => excerpt.map(Quoted::forwarded),
    };
    // Each bot numbers its direct chats' messages afresh, and an account's token can be changed.
    let key = format!("{}:{}:{}", me.id, message.chat.id, message.message_id);
    let id = Some(message.message_id.to_string());
    let base = Incoming { id, media, ..located(key, message, author(message)?) };
    Some(match source(message) {
        // Somebody else's words must not count as the sender's, least of all as a command.
        Some(sender) => {
            Incoming { text: "[Forwarded message]".into(), quoted: Some(Quoted { sender, text }), ..base }
        }
        None => Incoming { text, quoted, mentions_us: names_us || replies_to_us, ..base },
    })
}

pub(super) fn press(query: &CallbackQuery) -> Incoming {
    let base = located(format!("press:{}", query.id), &query.message, person(&query.from));
    Incoming { text: query.data.clone(), mentions_us: true, ..base }
}

/// Adds a later part of an album to its first.
pub(super) fn add_to_album(album: &mut Incoming, part: Incoming) {
    // If the album comes again with more parts, it must not pass for a repeat.
    album.key = part.key;
    album.mentions_us |= part.mentions_us;
    album.media.extend(part.media);
    // A forwarded album's caption may be on any part.
    if album.quoted.as_ref().is_none_or(|quoted| quoted.text.is_empty()) {
        album.quoted = part.quoted.or(album.quoted.take());
    }
    if !part.text.is_empty() && part.text != album.text {
        album.text = format!("{}\n{}", album.text, part.text).trim_start().to_owned();
    }
}

fn located(key: String, message: &Message, sender: Sender) -> Incoming {
    // Outside forums, a chain of replies has a thread id too, which cannot be sent to.
    let topic = message.message_thread_id.filter(|_| message.is_topic_message);
    Incoming {
        key,
        id: None,
        from: Address { chat: message.chat.id.to_string(), thread: topic.map(|topic| topic.to_string()) },
        kind: match &*message.chat.kind {
            "private" => ChatKind::Direct,
            "channel" => ChatKind::Channel,
            _ => ChatKind::Group,
        },
        space: None,
        chat_name: message.chat.title.clone(),
        sender,
        roles: Vec::new(),
        text: String::new(),
        mentions_us: false,
        quoted: None,
        media: Vec::new(),
    }
}

/// The text without our name and with its hidden links shown, and whether it named us.
fn words(message: &Message, me: &User) -> Option<(String, bool)> {
    if let Some(description) = description(message) {
        return Some((description, false));
    }
    let units: Vec<u16> = message.text.encode_utf16().collect();
    let between = |start: usize, end: usize| units.get(start..end).map(String::from_utf16_lossy);
    let is_me = |name: &str| me.username.as_deref().is_some_and(|ours| ours.eq_ignore_ascii_case(name));
    let (mut text, mut copied, mut names_us) = (String::new(), 0, false);
    for Entity { kind, offset, length, url, user } in &message.entities {
        let end = offset.saturating_add(*length);
        let (Some(before), Some(covered)) = (between(copied, *offset), between(*offset, end)) else {
            continue;
        };
        let replacement = match (&**kind, covered.split_once('@'), url) {
            ("text_link", _, Some(url)) => format!("{covered} ({url})"),
            ("text_mention", ..) if user.as_ref().is_some_and(|user| user.id == me.id) => String::new(),
            ("mention" | "bot_command", Some((command, name)), _) if is_me(name) => command.to_owned(),
            ("bot_command", Some(_), _) if *offset == 0 => return None,
            _ => continue,
        };
        names_us |= kind != "text_link";
        let leaves_two_spaces = replacement.is_empty() && units.get(end) == Some(&u16::from(b' '));
        text += before.strip_suffix(' ').filter(|_| leaves_two_spaces).unwrap_or(&before);
        text += &replacement;
        copied = end;
    }
    text += &between(copied, units.len()).unwrap_or_default();
    Some((text.trim().to_owned(), names_us))
}

/// Words for what has neither text nor a file worth fetching.
fn description(message: &Message) -> Option<String> {
    match (&message.sticker, &message.location, &message.contact) {
        (Some(sticker), ..) => Some(format!("[Sticker: {}]", sticker.emoji.as_deref().unwrap_or("no emoji"))),
        (_, Some(place), _) => Some(format!("[Location: {}, {}]", place.latitude, place.longitude)),
        (.., Some(contact)) => Some(format!("[Contact: {}, {}]", contact.first_name, contact.phone_number)),
        _ => None,
    }
}

fn attachment(message: &Message) -> Option<Media> {
    let largest_photo = message.photo.iter().max_by_key(|size| size.width);
    let candidates: [(Option<&File>, _, _); 6] = [
        (largest_photo, MediaKind::Image, Some("image/jpeg")),
        (message.voice.as_ref(), MediaKind::Voice, Some("audio/ogg")),
        (message.document.as_ref(), MediaKind::File, None),
        (message.audio.as_ref(), MediaKind::File, None),
        (message.video.as_ref(), MediaKind::File, Some("video/mp4")),
        (message.video_note.as_ref(), MediaKind::File, Some("video/mp4")),
    ];
    candidates.into_iter().find_map(|(file, kind, usual_type)| {
        let file = file?;
        let mime_type = file.mime_type.as_deref().or(usual_type);
        // People send a picture as a file to keep it sharp.
        let is_picture = matches!(mime_type, Some("image/jpeg" | "image/png" | "image/webp"));
        Some(Media {
            kind: if is_picture { MediaKind::Image } else { kind },
            name: file.file_name.clone(),
            mime_type: mime_type.map(str::to_owned),
            size: file.file_size,
            handle: file.file_id.clone(),
        })
    })
}

/// Whoever writes as a group or a channel is that chat: `from` is then a stand-in that all of them share.
fn author(message: &Message) -> Option<Sender> {
    message.sender_chat.as_ref().map(chat_as_sender).or_else(|| message.from.as_ref().map(person))
}

/// Whose words they are, if the sender only passed them on.
fn source(message: &Message) -> Option<Sender> {
    message.via_bot.as_ref().map(person).or_else(|| message.forward_origin.as_ref().map(originator))
}

fn originator(origin: &Origin) -> Sender {
    let known = origin.sender_user.as_ref().map(person).or_else(|| origin.chat.as_ref().map(chat_as_sender));
    known.unwrap_or_else(|| Sender {
        id: "hidden".into(),
        name: origin.sender_user_name.clone().unwrap_or_default(),
        is_bot: false,
    })
}

fn person(user: &User) -> Sender {
    let name = match &user.last_name {
        Some(last_name) => format!("{} {last_name}", user.first_name),
        None => user.first_name.clone(),
    };
    Sender { id: user.id.to_string(), name, is_bot: user.is_bot }
}

fn chat_as_sender(chat: &Chat) -> Sender {
    Sender { id: chat.id.to_string(), name: chat.title.clone().unwrap_or_default(), is_bot: false }
}
