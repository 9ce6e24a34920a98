//! One client's spoken conversation: listening goes on while an utterance is transcribed and answered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use moltbot_protocol::TalkUpdate;
use moltbot_store::SessionKey;
use moltbot_voice::{Clip, Detector, SAMPLE_RATE, Turn};
use tokio::sync::mpsc;
use tokio::time::Instant;
use uuid::Uuid;

use super::reply::Line;
use super::{Speech, SpeechError};
use crate::hub::Member;
use crate::{Shared, describe, locked};

const WAITING_INPUTS: usize = 16;
const UNHEARD_SAMPLES: usize = 3 * 60 * SAMPLE_RATE as usize;
/// How long a reply's last sound may take to be played, recorded and sent back.
const ECHO_TIME: Duration = Duration::from_millis(500);

pub enum Input {
    Sound(Vec<i16>),
    Words(String),
}

/// By connection. A conversation ends when its sender is dropped.
#[derive(Default)]
pub struct Conversations(Mutex<HashMap<Uuid, mpsc::Sender<Input>>>);

impl Conversations {
    pub fn start(shared: &Arc<Shared>, member: Arc<Member>, session: SessionKey) -> Result<(), SpeechError> {
        let config = shared.config();
        let speech = Speech::new(config.clone())?;
        speech.synthesizer()?;
        let (sender, inputs) = mpsc::channel(WAITING_INPUTS);
        locked(&shared.conversations.0).insert(member.peer.connection, sender);
        let quiet_at = Mutex::new(Instant::now());
        let conversation = Conversation {
            line: Arc::new(Line { shared: shared.clone(), member, session, speech, quiet_at }),
            detector: Detector::new(config.talk.pause()),
            may_interrupt: config.talk.interrupt_on_speech,
            has_replied: false,
            sends_sound: false,
            unheard: Vec::new(),
            work: None,
        };
        shared.connections.spawn(conversation.hold(inputs));
        Ok(())
    }

    /// Gives `false` if `member` has no conversation.
    pub async fn pass(&self, member: &Member, input: Input) -> bool {
        let Some(sender) = locked(&self.0).get(&member.peer.connection).cloned() else { return false };
        sender.send(input).await.is_ok()
    }

    pub fn stop(&self, member: &Member) {
        locked(&self.0).remove(&member.peer.connection);
    }
}

struct Conversation {
    line: Arc<Line>,
    detector: Detector,
    may_interrupt: bool,
    has_replied: bool,
    /// A client that sends only words does its own listening, for wake words.
    sends_sound: bool,
    /// Speech that has not become a turn yet. Whoever goes on after a pause is heard as a whole.
    unheard: Vec<i16>,
    /// Dropping it stops the transcription or the reply.
    work: Option<BoxFuture<'static, Result<Step, SpeechError>>>,
}

enum Step {
    Transcribed(String),
    Replied,
}

impl Conversation {
    async fn hold(mut self, mut inputs: mpsc::Receiver<Input>) {
        let line = self.line.clone();
        loop {
            tokio::select! {
                _ = line.member.left() => return line.shared.conversations.stop(&line.member),
                Some(step) = OptionFuture::from(self.work.as_mut()) => self.go_on(step),
                input = inputs.recv() => match input {
                    Some(Input::Sound(samples)) => self.hear(&samples),
                    Some(Input::Words(text)) => {
                        self.interrupt();
                        self.go_on(Ok(Step::Transcribed(text)));
                    }
                    None => return,
                },
            }
        }
    }

    fn hear(&mut self, samples: &[i16]) {
        self.sends_sound = true;
        let may_echo = self.has_replied && Instant::now() < *locked(&self.line.quiet_at) + ECHO_TIME;
        if !self.may_interrupt && (self.work.is_some() || may_echo) {
            return;
        }
        for turn in self.detector.hear(samples) {
            match turn {
                Turn::Began => self.interrupt(),
                Turn::Ended(utterance) => self.transcribe(utterance),
            }
        }
    }

    fn interrupt(&mut self) {
        self.work = None;
        *locked(&self.line.quiet_at) = Instant::now();
        self.line.member.notify(&TalkUpdate::Speech);
    }

    fn transcribe(&mut self, utterance: Vec<i16>) {
        self.line.member.notify(&TalkUpdate::Pause);
        self.unheard.extend(utterance);
        self.unheard.drain(..self.unheard.len().saturating_sub(UNHEARD_SAMPLES));
        let (line, clip) = (self.line.clone(), Clip::recorded(self.unheard.clone()));
        self.work = Some(Box::pin(async move { line.speech.transcribe(&clip).await.map(Step::Transcribed) }));
    }

    fn go_on(&mut self, step: Result<Step, SpeechError>) {
        (self.work, self.unheard) = (None, Vec::new());
        match step {
            Ok(Step::Transcribed(text)) if !text.trim().is_empty() => {
                let reply = self.line.clone().reply(text, !self.sends_sound);
                self.work = Some(Box::pin(async { reply.await.map(|()| Step::Replied) }));
                self.has_replied = true;
            }
            Ok(_) => self.line.member.notify(&TalkUpdate::Done),
            Err(error) => self.line.member.notify(&TalkUpdate::Error { message: describe(&error) }),
        }
    }
}
