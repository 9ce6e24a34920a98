//! Finds where speech begins and ends in a microphone's stream. Time is counted in samples, so delays on the way
//! change nothing.

use std::mem;
use std::time::Duration;

use crate::SAMPLE_RATE;

/// What earshot judges at once: 16 ms.
const FRAME: usize = 256;
const VOICE_SCORE: f32 = 0.5;
/// Less voice than this is a click or a cough, which must not stop a reply.
const ONSET_FRAMES: usize = 12;
/// Kept from before the onset was certain.
const LEAD_IN: usize = 48 * FRAME;
const LONGEST_UTTERANCE: usize = 60 * SAMPLE_RATE as usize;

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    Began,
    /// With all that was said.
    Ended(Vec<i16>),
}

pub struct Detector {
    scorer: Box<earshot::Detector>,
    closing_frames: usize,
    /// Less than a frame.
    unjudged: Vec<i16>,
    kept: Vec<i16>,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// The count rises with each voiced frame and falls with each other.
    Waiting {
        voiced: usize,
    },
    Speaking {
        silent: usize,
    },
}

impl Detector {
    /// `pause` is the silence that ends an utterance.
    pub fn new(pause: Duration) -> Self {
        Self {
            scorer: earshot::Detector::default_boxed(),
            closing_frames: (pause.as_secs_f64() * f64::from(SAMPLE_RATE)) as usize / FRAME,
            unjudged: Vec::new(),
            kept: Vec::new(),
            state: State::Waiting { voiced: 0 },
        }
    }

    pub fn hear(&mut self, samples: &[i16]) -> Vec<Turn> {
        let samples = [&self.unjudged, samples].concat();
        let (frames, rest) = samples.as_chunks::<FRAME>();
        self.unjudged = rest.to_vec();
        frames.iter().filter_map(|frame| self.judge(frame)).collect()
    }

    fn judge(&mut self, frame: &[i16]) -> Option<Turn> {
        let is_voice = self.scorer.predict_i16(frame) >= VOICE_SCORE;
        self.kept.extend(frame);
        match &mut self.state {
            State::Waiting { voiced } => {
                self.kept.drain(..self.kept.len().saturating_sub(LEAD_IN));
                *voiced = if is_voice { *voiced + 1 } else { voiced.saturating_sub(1) };
                (*voiced >= ONSET_FRAMES).then(|| {
                    self.state = State::Speaking { silent: 0 };
                    Turn::Began
                })
            }
            State::Speaking { silent } => {
                *silent = if is_voice { 0 } else { *silent + 1 };
                (*silent > self.closing_frames || self.kept.len() >= LONGEST_UTTERANCE).then(|| {
                    self.state = State::Waiting { voiced: 0 };
                    Turn::Ended(mem::take(&mut self.kept))
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_and_clicks_are_no_speech_and_are_not_hoarded() {
        let mut detector = Detector::new(Duration::from_millis(700));
        for _ in 0..10 {
            assert_eq!(detector.hear(&[0; 16_001]), []);
            assert_eq!(detector.hear(&[20_000, -20_000, 9_000]), []);
        }
        assert!(detector.kept.len() <= LEAD_IN);
    }
}
