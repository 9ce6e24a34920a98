//! Voice wake on a node. Only the words after a wake word leave it, and a reply is spoken with its own voice.

use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use futures_util::stream::{self, LocalBoxStream, StreamExt};
use moltbot_config::Config;
use moltbot_gateway::Speech;
use moltbot_protocol::{ChatEvent, ChatState, EventFrame, WakeWords};
use moltbot_voice::Sentences;

use crate::terminal::tell;
use crate::voice::{Sentry, Speaker};

pub struct Voice {
    sentry: Sentry,
    speech: Rc<Speech>,
    /// Absent if text to speech is not set up here. Replies are then only printed.
    speaker: Option<Speaker>,
    /// The reply's remaining sentences, as WAV files.
    sentences: LocalBoxStream<'static, anyhow::Result<Vec<u8>>>,
    /// A gateway may answer what it was asked, and has no other use of the loudspeaker.
    unanswered: usize,
}

impl Voice {
    pub fn open(config: &Arc<Config>) -> anyhow::Result<Self> {
        let speech = Rc::new(Speech::on_device(config.clone())?);
        let speaker = match speech.synthesizer() {
            Ok(_) => Some(Speaker::open(config)?),
            Err(why) => {
                tell(format_args!("Replies will not be spoken, as {why}."));
                None
            }
        };
        let sentences = stream::empty().boxed_local();
        Ok(Self { sentry: Sentry::post(config)?, speech, speaker, sentences, unanswered: 0 })
    }

    pub fn follow(&mut self, event: &EventFrame) {
        if let Ok(Some(WakeWords { triggers })) = event.parse() {
            tell(format_args!("Listening for: {}.", triggers.join(", ")));
            self.sentry.listen_for(triggers);
        } else if let Ok(Some(ChatEvent { state, .. })) = event.parse()
            && self.unanswered > 0
        {
            self.unanswered -= 1;
            match state {
                ChatState::Final { message: Some(message), .. } => self.say(&message.text()),
                ChatState::Error { error_message } => tell(format_args!("error: {error_message}")),
                _ => {}
            }
        }
    }

    /// Speaks while it waits for the next request. Safe to cancel; an error is final.
    pub async fn next(&mut self) -> anyhow::Result<String> {
        loop {
            tokio::select! {
                request = self.sentry.next() => {
                    let request = request?;
                    self.sentences = stream::empty().boxed_local();
                    self.speaker.iter_mut().for_each(Speaker::stop);
                    if !request.is_empty() {
                        tell(format_args!("> {request}"));
                        self.unanswered += 1;
                        return Ok(request);
                    }
                }
                Some(sound) = self.sentences.next() => match (sound, &mut self.speaker) {
                    (Ok(wav), Some(speaker)) => speaker.queue(wav),
                    (Ok(_), None) => {}
                    (Err(error), _) => tell(format_args!("warning: a sentence was not spoken: {error:#}")),
                },
                Some(Err(error)) = OptionFuture::from(self.speaker.as_mut().map(Speaker::play)) => {
                    tell(format_args!("warning: {error:#}"));
                }
            }
        }
    }

    fn say(&mut self, text: &str) {
        tell(text);
        let mut splitter = Sentences::default();
        let mut sentences = splitter.push(text);
        sentences.extend(splitter.finish());
        if self.speaker.is_some() {
            let (speech, triggers) = (self.speech.clone(), self.sentry.triggers());
            let speak = move |sentence: String| {
                let (speech, triggers) = (speech.clone(), triggers.clone());
                async move { anyhow::Ok(speech.speak(&sentence, &triggers).await?.to_wav()?) }
            };
            self.sentences = stream::iter(sentences).then(speak).fuse().boxed_local();
        }
    }
}
