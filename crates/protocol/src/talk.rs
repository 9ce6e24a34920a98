//! A spoken conversation, and the words that wake a device.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Method};

/// `talk.start`: begins this connection's conversation, in place of any that it had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TalkStart {
    /// The session that takes the turns.
    pub session_key: String,
}

impl Method for TalkStart {
    const NAME: &'static str = "talk.start";
    type Output = TalkReceipt;
}

/// `talk.audio`: the next piece of what the microphone hears, silence included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TalkAudio {
    /// Base64 of up to ten seconds: 16 kHz, mono, signed 16-bit little-endian samples.
    pub audio: String,
}

impl Method for TalkAudio {
    const NAME: &'static str = "talk.audio";
    type Output = TalkReceipt;
}

/// `talk.say`: words that the device has recognised by itself. They stop the reply before them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TalkSay {
    /// If it is empty, no turn follows.
    pub text: String,
}

impl Method for TalkSay {
    const NAME: &'static str = "talk.say";
    type Output = TalkReceipt;
}

/// `talk.stop`: ends the conversation and its run, as closing the connection does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TalkStop {}

impl Method for TalkStop {
    const NAME: &'static str = "talk.stop";
    type Output = TalkReceipt;
}

/// The answer to every `talk` method.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TalkReceipt {}

/// `talk.update`: a step of this connection's conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum TalkUpdate {
    /// The user has begun to speak. Stop playing, and drop what is queued.
    Speech,
    /// The user has finished.
    Pause,
    /// A turn has begun.
    Heard {
        /// What was understood.
        text: String,
        /// Names the turn in `chat` events.
        run_id: String,
    },
    /// The next sentence of the reply.
    Audio {
        /// What it says.
        text: String,
        /// Base64 of a mono, 16-bit WAV file.
        audio: String,
    },
    /// The reply has no more sentences, or the sound held no words.
    Done,
    /// Takes the place of `done`. The conversation goes on.
    Error {
        /// For the user.
        message: String,
    },
}

impl Event for TalkUpdate {
    const NAME: &'static str = "talk.update";
}

/// `voicewake.get`: the words that wake a device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VoiceWakeGet {}

impl Method for VoiceWakeGet {
    const NAME: &'static str = "voicewake.get";
    type Output = WakeWords;
}

/// `voicewake.set`: replaces the words that wake a device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VoiceWakeSet {
    /// An empty list brings back the default.
    pub triggers: Vec<String>,
}

impl Method for VoiceWakeSet {
    const NAME: &'static str = "voicewake.set";
    type Output = WakeWords;
}

/// The words in force. As `voicewake.changed`, it also greets each node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WakeWords {
    /// Words or short phrases.
    pub triggers: Vec<String>,
}

impl Event for WakeWords {
    const NAME: &'static str = "voicewake.changed";
}
