//! Speech to text and back, by whichever engines the config names.

use std::sync::Arc;

use moltbot_config::{Config, SpeechEngine};
use moltbot_models::Client;
use moltbot_voice::{Clip, spoken_words, without_wake_words};

use super::{SpeechError, program};
use crate::describe;

/// A tenth of a second, for a sentence of which nothing may be said.
const BEAT_SAMPLES: usize = 1600;

pub struct Speech {
    config: Arc<Config>,
    client: Client,
    transcribers: Vec<SpeechEngine>,
}

impl Speech {
    pub(super) fn new(config: Arc<Config>) -> Result<Self, SpeechError> {
        let (usable, unusable): (Vec<_>, _) = config.transcribers().into_iter().partition(Result::is_ok);
        let chosen = if usable.is_empty() { unusable } else { usable };
        let transcribers: Vec<_> = chosen.into_iter().collect::<Result<_, _>>()?;
        if transcribers.is_empty() {
            return Err(SpeechError::NoTranscriber);
        }
        Ok(Self { config, client: Client::new(), transcribers })
    }

    /// Leaves out the transcribers that would take audio off this machine.
    pub fn on_device(config: Arc<Config>) -> Result<Self, SpeechError> {
        let mut speech = Self::new(config).map_err(|_| SpeechError::NoLocalTranscriber)?;
        speech.transcribers.retain(|engine| match engine {
            SpeechEngine::Program(_) => true,
            SpeechEngine::Endpoint(model) => model.is_on_this_machine(),
        });
        if speech.transcribers.is_empty() { Err(SpeechError::NoLocalTranscriber) } else { Ok(speech) }
    }

    /// The words in `clip`. Noise has none.
    pub async fn transcribe(&self, clip: &Clip) -> Result<String, SpeechError> {
        self.try_each(self.transcribers.iter().collect(), "wav", &clip.to_wav()?).await
    }

    /// Programs are not confined, so they get only the WAV files that we have written.
    pub(super) async fn transcribe_undecoded(
        &self,
        extension: &str,
        file: &[u8],
    ) -> Result<String, SpeechError> {
        let endpoints = self.transcribers.iter().filter(|engine| matches!(engine, SpeechEngine::Endpoint(_)));
        self.try_each(endpoints.collect(), extension, file).await
    }

    async fn try_each(
        &self,
        engines: Vec<&SpeechEngine>,
        extension: &str,
        file: &[u8],
    ) -> Result<String, SpeechError> {
        let mut failure = SpeechError::NoDecoder;
        for (place, engine) in engines.into_iter().enumerate() {
            if place > 0 {
                tracing::warn!("trying the next engine for speech to text: {}", describe(&failure));
            }
            let outcome = match engine {
                SpeechEngine::Program(program) => program::transcribe(program, file).await,
                SpeechEngine::Endpoint(model) => {
                    let upload = (format!("speech.{extension}"), file.to_vec());
                    self.client
                        .transcribe(model, upload, self.config.spoken_language())
                        .await
                        .map_err(Into::into)
                }
            };
            match outcome {
                Ok(transcript) => return Ok(spoken_words(&transcript)),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Leaves out an opening wake word: a device that heard it would take the rest for its owner's words.
    pub async fn speak(&self, text: &str, wake_words: &[String]) -> Result<Clip, SpeechError> {
        let text = without_wake_words(text, wake_words);
        if text.is_empty() {
            return Ok(Clip::recorded(vec![0; BEAT_SAMPLES]));
        }
        let file = match self.synthesizer()? {
            (SpeechEngine::Program(program), _) => program::speak(&program, text).await?,
            (SpeechEngine::Endpoint(model), voice) => self.client.speak(&model, voice, text).await?,
        };
        Ok(Clip::from_wav(file)?)
    }

    pub fn synthesizer(&self) -> Result<(SpeechEngine, &str), SpeechError> {
        match self.config.synthesizer()?.ok_or(SpeechError::NoSynthesizer)? {
            (SpeechEngine::Program(program), _) if program::mentions(&program, "{{Text}}") => {
                Err(SpeechError::TextAsArgument)
            }
            chosen => Ok(chosen),
        }
    }
}
