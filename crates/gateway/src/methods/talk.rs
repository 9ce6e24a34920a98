//! `talk.*` and `voicewake.*`.

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_protocol::{
    ErrorShape, TalkAudio, TalkReceipt, TalkSay, TalkStart, TalkStop, VoiceWakeGet, VoiceWakeSet, WakeWords,
};

use super::sessions::session;
use super::{Call, Serve, invalid_params, unavailable};
use crate::limits;
use crate::speech::{Conversations, Input, wake};

impl Serve for TalkStart {
    async fn serve(self, call: Call) -> Result<TalkReceipt, ErrorShape> {
        let session = session(&call, &self.session_key, None)?;
        Conversations::start(&call.shared, call.member, session).map_err(unavailable)?;
        Ok(TalkReceipt {})
    }
}

impl Serve for TalkAudio {
    async fn serve(self, call: Call) -> Result<TalkReceipt, ErrorShape> {
        let bytes = BASE64_STANDARD.decode(self.audio).map_err(invalid_params::<Self>)?;
        if bytes.len() > limits::SOUND_BYTES || bytes.len() % 2 == 1 {
            return Err(invalid_params::<Self>(
                "audio must be whole 16-bit samples, and at most ten seconds",
            ));
        }
        pass(&call, Input::Sound(moltbot_voice::samples(&bytes))).await
    }
}

impl Serve for TalkSay {
    async fn serve(self, call: Call) -> Result<TalkReceipt, ErrorShape> {
        if self.text.len() > limits::MESSAGE_BYTES {
            return Err(invalid_params::<Self>(format!("text is over {} bytes", limits::MESSAGE_BYTES)));
        }
        pass(&call, Input::Words(self.text)).await
    }
}

async fn pass(call: &Call, input: Input) -> Result<TalkReceipt, ErrorShape> {
    let is_taken = call.shared.conversations.pass(&call.member, input).await;
    is_taken.then_some(TalkReceipt {}).ok_or_else(|| ErrorShape::invalid("call talk.start first"))
}

impl Serve for TalkStop {
    async fn serve(self, call: Call) -> Result<TalkReceipt, ErrorShape> {
        call.shared.conversations.stop(&call.member);
        Ok(TalkReceipt {})
    }
}

impl Serve for VoiceWakeGet {
    async fn serve(self, call: Call) -> Result<WakeWords, ErrorShape> {
        Ok(wake::words(&call.shared))
    }
}

impl Serve for VoiceWakeSet {
    async fn serve(self, call: Call) -> Result<WakeWords, ErrorShape> {
        let (most, chars) = (limits::WAKE_WORDS, limits::WAKE_WORD_CHARS);
        if self.triggers.len() > most || self.triggers.iter().any(|word| word.chars().count() > chars) {
            return Err(invalid_params::<Self>(format!(
                "at most {most} triggers, of {chars} characters each"
            )));
        }
        if self.triggers.iter().any(|word| !word.trim().is_empty() && !word.contains(char::is_alphanumeric)) {
            return Err(invalid_params::<Self>("a trigger needs a letter or a digit"));
        }
        let stored = tokio::task::spawn_blocking(move || wake::set(&call.shared, self.triggers));
        stored.await.map_err(unavailable)?.map_err(unavailable)
    }
}
