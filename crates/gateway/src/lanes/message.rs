//! A message for the agent, in the form in which the inbox stores it.

use std::collections::BTreeSet;

use moltbot_agent::Attachment;
use moltbot_broker::TextOrigin;
use moltbot_config::QueueMode;
use moltbot_store::SessionKey;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::commands::{InTurn, Invocation, Rights};
use crate::outbox::Destination;

/// All that is needed to run a message, also after a restart. New fields need a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inbound {
    /// Also its idempotency key.
    pub run_id: String,
    pub session: SessionKey,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub origin: Origin,
    /// Present if an operator wrote the text, which may then be a command.
    pub rights: Option<Rights>,
    /// Absent means the session's mode, or else the config's.
    pub queue_mode: Option<QueueMode>,
    /// Follows the system prompt, in this turn alone.
    pub extra_system_prompt: Option<String>,
    /// Takes the place of `agents.defaults.timeoutSeconds`.
    pub timeout_ms: Option<u64>,
    /// Whose words it carries besides its sender's.
    #[serde(default)]
    pub origins: BTreeSet<TextOrigin>,
    /// The chat that gets the reply, besides the gateway's clients.
    pub destination: Option<Destination>,
    /// Present if another session wrote it.
    pub relay: Option<crate::teamwork::Relay>,
}

impl Inbound {
    pub fn new(run_id: String, session: SessionKey, text: String, origin: Origin) -> Self {
        Self {
            run_id,
            session,
            text,
            attachments: Vec::new(),
            origin,
            rights: None,
            queue_mode: None,
            extra_system_prompt: None,
            timeout_ms: None,
            origins: BTreeSet::new(),
            destination: None,
            relay: None,
        }
    }

    /// The command that it is, with its arguments, if that is one which waits in the lane.
    pub(super) fn queued_command(&self) -> Option<(InTurn, &str)> {
        let invocation = Invocation::of(self)?;
        Some((invocation.in_turn()?, invocation.arguments))
    }

    /// Whether it asks for a new transcript.
    pub(super) fn is_reset(&self) -> bool {
        matches!(self.queued_command(), Some((InTurn::New, _)))
    }

    /// The part of the text that is for the model.
    pub(super) fn prompt(&self) -> &str {
        self.queued_command().map_or(&self.text, |(_, opening)| opening)
    }

    /// A guest cannot stop the owner's runs.
    pub(super) fn may_stop(&self, other: &Self) -> bool {
        other.origin.is_guest || !self.origin.is_guest
    }

    /// A turn has one authority, one prompt, one time limit and one destination.
    pub(super) fn can_share_a_turn_with(&self, other: &Self) -> bool {
        self.origin.is_guest == other.origin.is_guest
            && self.origins.is_subset(&other.origins)
            && self.relay.is_none()
            && other.relay.is_none()
            && self.extra_system_prompt == other.extra_system_prompt
            && self.timeout_ms == other.timeout_ms
            && match (&self.destination, &other.destination) {
                (Some(own), Some(others)) => own.is_same_place(others),
                (own, others) => own == others,
            }
    }

    /// Tells a repeat from another message under the same key, without keeping the text.
    pub(super) fn fingerprint(&self) -> [u8; 32] {
        let parts = [self.session.as_str(), &self.text]
            .into_iter()
            .chain(self.attachments.iter().map(Attachment::data));
        parts.fold(Sha256::new(), |hash, part| hash.chain_update(Sha256::digest(part))).finalize().into()
    }
}

/// Where a message came from, and who sent it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The way in, such as `gateway` or `http`.
    pub channel: String,
    /// The sender's id on that channel.
    pub sender: Option<String>,
    /// Whether the sender speaks as a guest, whatever the session's key says.
    pub is_guest: bool,
    /// Whether the sender counts as somebody to ask when the turn needs approval.
    pub may_approve: bool,
}

impl Origin {
    /// The owner, who cannot be asked questions on this channel.
    pub fn owner(channel: &str) -> Self {
        Self { channel: channel.into(), sender: None, is_guest: false, may_approve: false }
    }
}

/// A message that was accepted. This is the stored form.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope {
    pub version: u32,
    /// Marks the message in its transcript, where a run id would not do: those can be used again once forgotten.
    /// Absent if it is not to outlive this process.
    pub id: Option<String>,
    /// Unix milliseconds.
    pub accepted_at: u64,
    pub mode: QueueMode,
    pub message: Inbound,
}

impl Envelope {
    pub const VERSION: u32 = 1;
}
