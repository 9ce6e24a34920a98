//! Mono audio, and its form as a WAV file.

use std::io::Cursor;
use std::time::Duration;

pub use hound::Error as WavError;
use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

/// Of microphones: the detector and Whisper take no other.
pub const SAMPLE_RATE: u32 = 16_000;
const HIGHEST_RATE: u32 = 384_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clip {
    rate: u32,
    samples: Vec<i16>,
}

/// Reads signed 16-bit little-endian samples.
pub fn samples(bytes: &[u8]) -> Vec<i16> {
    bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

impl Clip {
    pub fn recorded(samples: Vec<i16>) -> Self {
        Self { rate: SAMPLE_RATE, samples }
    }

    /// Reads a 16-bit file, and mixes its channels.
    pub fn from_wav(mut file: Vec<u8>) -> Result<Self, WavError> {
        correct_length(&mut file);
        let reader = WavReader::new(file.as_slice())?;
        let WavSpec { channels, sample_rate: rate, bits_per_sample, .. } = reader.spec();
        if bits_per_sample != 16 || !(1..=HIGHEST_RATE).contains(&rate) {
            return Err(WavError::Unsupported);
        }
        let interleaved: Vec<i16> = reader.into_samples().collect::<Result<_, _>>()?;
        let mix = |frame: &[i16]| frame.iter().copied().map(i64::from).sum::<i64>() / i64::from(channels);
        Ok(Self { rate, samples: interleaved.chunks(channels.into()).map(|it| mix(it) as i16).collect() })
    }

    pub fn to_wav(&self) -> Result<Vec<u8>, WavError> {
        let spec = WavSpec {
            channels: 1,
            sample_rate: self.rate,
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        let mut file = Cursor::new(Vec::new());
        let mut writer = WavWriter::new(&mut file, spec)?;
        self.samples.iter().try_for_each(|&sample| writer.write_sample(sample))?;
        writer.finalize()?;
        Ok(file.into_inner())
    }

    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.samples.len() as u64) / self.rate
    }
}

/// Whoever streams a file cannot know its length, and claims none or a huge one.
fn correct_length(file: &mut [u8]) {
    let Some(tag) = file.windows(4).position(|bytes| bytes == b"data") else { return };
    let Some((claimed, data)) = file[tag + 4..].split_first_chunk_mut() else { return };
    let present = u32::try_from(data.len()).unwrap_or(u32::MAX);
    if !(1..=present).contains(&u32::from_le_bytes(*claimed)) {
        *claimed = (present - present % 4).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_file_is_read_whatever_length_it_claims() {
        let clip = Clip::recorded(vec![1, -2, i16::MAX, i16::MIN]);
        for claimed in [0, 8, 0x7fff_f000, u32::MAX] {
            let mut file = clip.to_wav().unwrap();
            file[40..44].copy_from_slice(&claimed.to_le_bytes());
            assert_eq!(Clip::from_wav(file).unwrap(), clip);
        }
    }

    #[test]
    fn no_damaged_header_causes_a_panic() {
        let sound = Clip::recorded(vec![7; 8]).to_wav().unwrap();
        for (place, byte) in (0..44).flat_map(|place| [0, 2, 0x7f].map(|byte| (place, byte))) {
            let mut file = sound.clone();
            file[place] = byte;
            if let Ok(clip) = Clip::from_wav(file) {
                assert!(clip.duration() < Duration::from_secs(1) && clip.to_wav().is_ok());
            }
        }
    }
}
