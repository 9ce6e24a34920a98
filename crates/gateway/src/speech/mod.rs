//! Hearing and speaking.
//!
//! A client only carries sound: the `conversation` that finds the end of speech, takes the turn and reads the `reply`
//! runs here, so the web app and the terminal behave alike. Only `wake` words are listened for on the device.

mod conversation;
mod engines;
mod notes;
mod program;
mod reply;
pub mod wake;

use std::io;

pub use self::conversation::{Conversations, Input};
pub use self::engines::Speech;
pub use self::notes::transcribe_note;

#[derive(Debug, thiserror::Error)]
pub enum SpeechError {
    #[error("speech to text is not set up: name a program or an endpoint in tools.media.audio.models")]
    NoTranscriber,
    #[error(
        "wake words are recognised on this machine, so tools.media.audio.models must name a program or a \
         loopback endpoint"
    )]
    NoLocalTranscriber,
    #[error("text to speech is not set up: name a program or an endpoint in tts.provider")]
    NoSynthesizer,
    #[error("take {{{{Text}}}} out of the speech program's args: it gets the text on standard input")]
    TextAsArgument,
    #[error("decoding it needs ffmpeg, or opusdec for Ogg Opus")]
    NoDecoder,
    #[error("{program} {reason}")]
    Program { program: String, reason: String },
    #[error("the audio is not a 16-bit WAV file")]
    Wav(#[from] moltbot_voice::WavError),
    #[error(transparent)]
    Choice(#[from] moltbot_models::ChooseError),
    #[error(transparent)]
    Endpoint(#[from] moltbot_models::Error),
    #[error(transparent)]
    Jail(#[from] moltbot_confine::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Turn(String),
}
