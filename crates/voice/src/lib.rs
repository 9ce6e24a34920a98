//! The parts of a spoken conversation that need no I/O, and so are the same on a gateway and on a device.

mod clip;
mod detector;
mod sentences;
mod words;

pub use self::clip::{Clip, SAMPLE_RATE, WavError, samples};
pub use self::detector::{Detector, Turn};
pub use self::sentences::Sentences;
pub use self::words::{after_wake_word, spoken_words, without_wake_words};
