//! Discord's messages and presses, in the terms that all apps share.

use super::Discord;
use super::wire::{Attachment, Body, IS_VOICE_MESSAGE, Interaction, Message};
use crate::{Incoming, Media, MediaKind, Quoted, Result};

impl Discord {
    /// Nothing, if it is the bot's own or holds nothing that can be read.
    pub(super) async fn read_message(&self, message: Message, bot_id: &str) -> Result<Option<Incoming>> {
        if message.author.id == bot_id || !message.is_written() {
            return Ok(None);
        }
        let own_role = match &message.guild_id {
            Some(guild_id) if !message.mention_roles.is_empty() => self.own_role(guild_id, bot_id).await?,
            _ => None,
        };
        let own_role = own_role.filter(|role| message.mention_roles.contains(role));
        let mentions_us = own_role.is_some()
            || message.body.mentions.iter().any(|user| user.id == bot_id)
            || message.referenced_message.as_ref().is_some_and(|earlier| earlier.author.id == bot_id);

        let text = readable(&message.body, bot_id, own_role.as_deref());
        let forwarded = message.message_snapshots.first().map(|snapshot| &snapshot.message);
        let media = Vec::from_iter([&message.body].into_iter().chain(forwarded).flat_map(media_of));
        let quoted = quoted(&message, bot_id);
        if text.is_empty() && media.is_empty() && quoted.is_none() && !mentions_us {
            return Ok(None);
        }

        let place = self.place(&message.channel_id, message.guild_id.as_deref()).await?;
        let mut sender = message.author.as_sender(message.member.as_ref());
        sender.is_bot |= message.webhook_id.is_some();
        Ok(Some(Incoming {
            key: message.id.clone(),
            id: Some(message.id),
            from: place.address,
            kind: place.kind,
            space: message.guild_id,
            chat_name: place.name,
            sender,
            roles: message.member.map(|member| member.roles).unwrap_or_default(),
            text,
            mentions_us,
            quoted,
            media,
        }))
    }

    pub(super) async fn read_press(&self, press: &Interaction) -> Result<Option<Incoming>> {
        let member = press.member.as_ref();
        let Some(user) = member.and_then(|member| member.user.as_ref()).or(press.user.as_ref()) else {
            return Ok(None);
        };
        let place = self.place(&press.channel_id, press.guild_id.as_deref()).await?;
        Ok(Some(Incoming {
            key: press.id.clone(),
            id: None,
            from: place.address,
            kind: place.kind,
            space: press.guild_id.clone(),
            chat_name: place.name,
            sender: user.as_sender(member),
            roles: member.map(|member| member.roles.clone()).unwrap_or_default(),
            text: press.data.custom_id.clone(),
            mentions_us: true,
            quoted: None,
            media: Vec::new(),
        }))
    }
}

/// What a message replies to or forwards. Discord does not say who wrote the latter.
fn quoted(message: &Message, bot_id: &str) -> Option<Quoted> {
    Some(match &message.referenced_message {
        Some(earlier) => {
            Quoted { sender: earlier.author.as_sender(None), text: readable(&earlier.body, bot_id, None) }
        }
        None => Quoted::forwarded(readable(&message.message_snapshots.first()?.message, bot_id, None)),
    })
}

/// The text, without mentions of the bot, and with the names of other people in place of their ids.
fn readable(body: &Body, bot_id: &str, own_role: Option<&str>) -> String {
    let mut text = body.content.replace("<@!", "<@");
    if let Some(role) = own_role {
        text = text.replace(&format!("<@&{role}>"), "");
    }
    for user in &body.mentions {
        let name = if user.id == bot_id { String::new() } else { format!("@{}", user.name()) };
        text = text.replace(&format!("<@{}>", user.id), &name);
    }
    text.trim().into()
}

fn media_of(body: &Body) -> impl Iterator<Item = Media> {
    body.attachments.iter().map(|Attachment { filename, content_type, size, url }| Media {
        kind: match content_type {
            _ if body.flags & IS_VOICE_MESSAGE != 0 => MediaKind::Voice,
            Some(mime_type) if mime_type.starts_with("image/") => MediaKind::Image,
            _ => MediaKind::File,
        },
        name: Some(filename.clone()),
        mime_type: content_type.clone(),
        size: Some(*size),
        handle: url.clone(),
    })
}
