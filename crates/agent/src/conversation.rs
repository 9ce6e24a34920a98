//! A session's messages as the model sees them, kept in step with its transcript.
//!
//! Every message passes through [`for_model`], whether it was stored a year ago or just now, so a request
//! always begins with the bytes of the one before it and the provider's cache stays warm.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use moltbot_broker::TextOrigin;
use moltbot_broker::net::Masker;
use moltbot_models::{Block, Message, StopReason, ToolCall, UserMessage};
use moltbot_store::Session;

use crate::event::Sink;
use crate::masking::mask_message;
use crate::standing::Standing;
use crate::{Error, Event};

const INTERRUPTED: &str = "This call was interrupted, and its outcome is unknown: it may or may not have taken \
                           effect. Check before you repeat it.";

/// Without it, an order that the owner stopped would reach the next turn as if it still stood.
const STOPPED: &str = "[This turn was stopped. I will not carry on with it unless I am asked to.]";

pub(crate) struct Conversation<'a> {
    session: &'a Session,
    standing: Standing,
    masker: &'a Masker,
    zone: TimeZone,
    messages: Vec<Message>,
}

impl<'a> Conversation<'a> {
    /// Loads the history, and closes the calls that a crash left open without running them again.
    pub async fn resume(
        session: &'a Session,
        standing: Standing,
        masker: &'a Masker,
        zone: TimeZone,
        sink: Sink<'_>,
    ) -> Result<Self, Error> {
        // The peer's transcripts also hold roles that mean nothing to a model.
        let stored = session.messages();
        let known = stored.iter().filter_map(|json| serde_json::from_str(json.get()).ok());
        let mut messages: Vec<_> = known.map(|message| for_model(message, &zone)).collect();
        withhold_failed_images(&mut messages);
        let mut conversation = Self { session, standing, masker, zone, messages };
        for call in conversation.open_calls() {
            conversation
                .push(Message::tool_result(&call, vec![Block::text(INTERRUPTED)], true), sink)
                .await?;
        }
        Ok(conversation)
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds a message with its secrets masked, which is on the disk when this returns.
    pub async fn push(&mut self, message: Message, sink: Sink<'_>) -> Result<(), Error> {
        self.store(message, None, sink).await
    }

    /// Adds a user's message, under its id in the inbox if it has one.
    pub async fn hear(
        &mut self,
        content: Vec<Block>,
        id: Option<String>,
        sink: Sink<'_>,
    ) -> Result<(), Error> {
        let timestamp = Timestamp::now().as_millisecond().unsigned_abs();
        self.store(Message::User(UserMessage { content, timestamp }), id, sink).await
    }

    async fn store(&mut self, mut message: Message, id: Option<String>, sink: Sink<'_>) -> Result<(), Error> {
        mask_message(self.masker, &mut message);
        self.session.append_as(&message, id).await?;
        sink(Event::Stored(&message));
        self.messages.push(for_model(message, &self.zone));
        Ok(())
    }

    /// Records that the next message holds text from these origins.
    pub async fn mark(&mut self, origins: BTreeSet<TextOrigin>) -> Result<(), Error> {
        self.standing.add(origins, self.session).await
    }

    /// The calls of the last reply that have no result.
    fn open_calls(&self) -> Vec<ToolCall> {
        let mut answered = Vec::new();
        for message in self.messages.iter().rev() {
            match message {
                Message::ToolResult(result) => answered.push(&result.tool_call_id),
                Message::Assistant(reply) => {
                    return reply
                        .tool_calls()
                        .filter(|call| !answered.contains(&&call.id))
                        .cloned()
                        .collect();
                }
                Message::User(_) => break,
            }
        }
        Vec::new()
    }
}

fn for_model(mut message: Message, zone: &TimeZone) -> Message {
    match &mut message {
        // The time is told here, because in the system prompt it would change every request's first bytes.
        Message::User(user) => {
            if let Some(stamp) = stamp(user.timestamp, zone) {
                match user.content.first_mut() {
                    Some(Block::Text { text }) => *text = format!("{stamp} {text}"),
                    _ => user.content.insert(0, Block::text(stamp)),
                }
            }
        }
        // A reply that broke off may hold half a call, or reasoning without its signature.
        Message::Assistant(reply) if matches!(reply.stop_reason, StopReason::Error | StopReason::Aborted) => {
            reply.content.retain(|block| matches!(block, Block::Text { .. }));
            if reply.stop_reason == StopReason::Aborted {
                reply.content.push(Block::text(STOPPED));
            }
        }
        Message::Assistant(_) | Message::ToolResult(_) => {}
    }
    message
}

/// A provider that refuses an image would refuse every later request that held it, so the images that were
/// new in a failed request are not sent again.
fn withhold_failed_images(messages: &mut [Message]) {
    let mut failed = false;
    for message in messages.iter_mut().rev() {
        let content = match message {
            Message::Assistant(reply) => {
                failed = reply.stop_reason == StopReason::Error;
                continue;
            }
            Message::User(user) => &mut user.content,
            Message::ToolResult(result) => &mut result.content,
        };
        for block in content.iter_mut().filter(|block| failed && matches!(block, Block::Image { .. })) {
            *block = Block::text("[An image is left out here, because the request that held it failed.]");
        }
    }
}

/// Such as `[Fri 2026-12-25 17:30 +08:00]`.
fn stamp(unix_ms: u64, zone: &TimeZone) -> Option<String> {
    let time = Timestamp::from_millisecond(i64::try_from(unix_ms).ok().filter(|&ms| ms > 0)?).ok()?;
    Some(time.to_zoned_datetime(zone.clone()).strftime("[%a %Y-%m-%d %H:%M %:z]").to_string())
}
