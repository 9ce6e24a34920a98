//! A WhatsApp message, reduced to what Moltbot reads.

use whatsapp_rust::prelude::*;

use crate::media;
use crate::wire::{Message, Quote};

/// `None` for what nobody wrote as a message: reactions, edits, receipts and the library's own traffic.
pub fn read(message: &wa::Message, info: &MessageInfo) -> Option<Message> {
    let (message, source) = (message.get_base_message(), &info.source);
    let (text, attachment) = (text(message), media::describe(message));
    if text.is_empty() && attachment.is_none() {
        return None;
    }
    let number = source.sender_alt.as_ref().filter(|other| other.is_pn());
    let sender = number.unwrap_or(&source.sender).to_non_ad_string();
    let is_senders_chat = source.chat.to_non_ad() == source.sender.to_non_ad();
    let context = context(message);
    Some(Message {
        key: format!("{} {} {}", source.chat.to_non_ad_string(), source.sender.to_non_ad_string(), info.id),
        id: info.id.to_string(),
        chat: if is_senders_chat { sender.clone() } else { source.chat.to_non_ad_string() },
        chat_name: None,
        sender,
        sender_name: info.push_name.clone(),
        is_own: source.is_from_me,
        is_forwarded: message.is_forwarded(),
        text,
        mentions: context
            .iter()
            .flat_map(|context| &context.mentioned_jid)
            .filter_map(|jid| person(jid))
            .collect(),
        quoted: context.and_then(quote),
        attachment,
    })
}

fn text(message: &wa::Message) -> String {
    if let Some(place) = message.location_message.as_option()
        && let Some((latitude, longitude)) = place.degrees_latitude.zip(place.degrees_longitude)
    {
        return format!("Location: {latitude}, {longitude} {}", place.name.as_deref().unwrap_or_default())
            .trim()
            .into();
    }
    let card = message.contact_message.as_option().and_then(|contact| contact.vcard.as_deref());
    message.text_content().or(message.get_caption()).or(card).unwrap_or_default().into()
}

fn context(message: &wa::Message) -> Option<&wa::ContextInfo> {
    macro_rules! first_of {
        ($($part:ident),+) => {
            None$(.or(message.$part.as_option().and_then(|part| part.context_info.as_option())))+
        };
    }
    first_of!(
        extended_text_message,
        image_message,
        video_message,
        audio_message,
        document_message,
        location_message
    )
}

fn quote(context: &wa::ContextInfo) -> Option<Quote> {
    let original = context.quoted_message.as_option()?.get_base_message();
    Some(Quote { sender: person(context.participant.as_deref()?)?, text: text(original) })
}

fn person(jid: &str) -> Option<String> {
    jid.parse::<Jid>().ok().map(|jid| jid.to_non_ad_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Kind;

    fn info(chat: &str, sender: &str, number: Option<&str>) -> MessageInfo {
        let mut info = MessageInfo { id: "A1".into(), ..MessageInfo::default() };
        info.source.chat = chat.parse().unwrap();
        info.source.sender = sender.parse().unwrap();
        info.source.sender_alt = number.map(|jid| jid.parse().unwrap());
        info
    }

    #[test]
    fn a_number_replaces_the_lid_everywhere_but_in_the_key() {
        let hello = wa::Message::text("hello");
        let hidden = read(&hello, &info("77@lid", "77:3@lid", None)).unwrap();
        let known = read(&hello, &info("77@lid", "77:3@lid", Some("1555:3@s.whatsapp.net"))).unwrap();

        assert_eq!([&hidden.chat, &hidden.sender], ["77@lid"; 2]);
        assert_eq!([&known.chat, &known.sender], ["1555@s.whatsapp.net"; 2]);
        assert_eq!(hidden.key, known.key);
    }

    #[test]
    fn a_reply_in_a_group_keeps_its_mentions_and_what_it_quotes() {
        let mut context =
            whatsapp_rust::proto_helpers::build_quote_context("B2", "88:1@lid", &wa::Message::text("Lunch?"));
        context.mentioned_jid = vec!["99@lid".into()];
        let reply = wa::Message::text_with_context("@99 when?", context);

        let message = read(&reply, &info("120@g.us", "1555@s.whatsapp.net", None)).unwrap();

        assert_eq!((&*message.chat, &*message.text), ("120@g.us", "@99 when?"));
        assert_eq!(message.mentions, ["99@lid"]);
        assert_eq!(message.quoted, Some(Quote { sender: "88@lid".into(), text: "Lunch?".into() }));
    }

    #[test]
    fn a_voice_note_is_an_attachment_and_a_reaction_is_nothing() {
        let audio = wa::message::AudioMessage {
            ptt: Some(true),
            direct_path: Some("/v/1".into()),
            media_key: Some(vec![1; 32]),
            file_sha256: Some(vec![2; 32]),
            file_enc_sha256: Some(vec![3; 32]),
            file_length: Some(900),
            ..Default::default()
        };
        let voice = wa::Message { audio_message: MessageField::some(audio), ..Default::default() };
        let reaction =
            wa::Message { reaction_message: MessageField::some(Default::default()), ..Default::default() };
        let from = info("77@lid", "77@lid", None);

        let attachment = read(&voice, &from).unwrap().attachment.unwrap();

        assert_eq!((attachment.kind, attachment.size), (Kind::Voice, Some(900)));
        assert_eq!(read(&reaction, &from), None);
    }
}
