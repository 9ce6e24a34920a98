//! Listening for a wake word. Every utterance is transcribed on this machine, and only what follows one gets out.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use moltbot_config::Config;
use moltbot_gateway::Speech;
use moltbot_voice::{Clip, Detector, SAMPLE_RATE, Turn, after_wake_word, samples};
use tokio::sync::{mpsc, watch};

use super::Microphone;

/// How long after a wake word by itself the request may begin.
const PATIENCE_SAMPLES: usize = 8 * SAMPLE_RATE as usize;

pub struct Sentry {
    triggers: watch::Sender<Vec<String>>,
    requests: mpsc::UnboundedReceiver<String>,
    listening: BoxFuture<'static, anyhow::Result<Infallible>>,
}

impl Sentry {
    /// It lets nothing through until it has triggers.
    pub fn post(config: &Arc<Config>) -> anyhow::Result<Self> {
        let speech = Speech::on_device(config.clone())?;
        let (microphone, detector) = (Microphone::open(config)?, Detector::new(config.talk.pause()));
        let ((triggers, in_force), (sender, requests)) =
            (watch::channel(Vec::new()), mpsc::unbounded_channel());
        let listening = Box::pin(listen(microphone, detector, speech, in_force, sender));
        Ok(Self { triggers, requests, listening })
    }

    pub fn listen_for(&self, triggers: Vec<String>) {
        self.triggers.send_replace(triggers);
    }

    pub fn triggers(&self) -> Vec<String> {
        self.triggers.borrow().clone()
    }

    /// The next request, which is empty if a wake word came by itself. Safe to cancel; an error is final.
    pub async fn next(&mut self) -> anyhow::Result<String> {
        tokio::select! {
            biased;
            Some(request) = self.requests.recv() => Ok(request),
            Err(error) = &mut self.listening => Err(error),
        }
    }
}

async fn listen(
    mut microphone: Microphone,
    mut detector: Detector,
    speech: Speech,
    triggers: watch::Receiver<Vec<String>>,
    requests: mpsc::UnboundedSender<String>,
) -> anyhow::Result<Infallible> {
    let (mut patience, mut is_awaited) = (0_usize, false);
    loop {
        // In small steps, so that patience runs out at the right place in a backlog too.
        for step in samples(&microphone.next().await?).chunks(1024) {
            patience = patience.saturating_sub(step.len());
            for turn in detector.hear(step) {
                let Turn::Ended(utterance) = turn else {
                    is_awaited = patience > 0;
                    continue;
                };
                let transcript =
                    speech.transcribe(&Clip::recorded(utterance)).await.unwrap_or_else(|error| {
                        tracing::warn!("an utterance was not understood: {error}");
                        String::new()
                    });
                let awaited = Some(transcript.as_str()).filter(|text| is_awaited && !text.is_empty());
                if let Some(request) = after_wake_word(&transcript, &triggers.borrow()).or(awaited) {
                    patience = if request.is_empty() { PATIENCE_SAMPLES } else { 0 };
                    requests.send(request.to_owned())?;
                }
            }
        }
    }
}
