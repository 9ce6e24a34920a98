//! Pictures and recordings from anything that ffmpeg can read.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::process::Command;

use super::group::{Failure, output_of};

const LONGEST_MS: u64 = 60_000;
/// Keeps the longest recording well inside one frame of the protocol.
const BIT_RATE: &str = "1000k";

/// An ffmpeg command that has its input, and lacks its output.
pub struct Source(Command);

impl Source {
    pub fn new(mut ffmpeg: Command, input: &[&str]) -> Self {
        ffmpeg.args(["-nostdin", "-loglevel", "error"]).args(input);
        Self(ffmpeg)
    }

    /// The frame that comes after `delay`, as a JPEG. `size` is an argument of the `scale` filter.
    pub async fn picture(mut self, size: &str, delay: Duration) -> Result<Vec<u8>, Failure> {
        self.0.args(["-ss", &format!("{}ms", delay.as_millis()), "-frames:v", "1"]);
        // Colour at full resolution keeps small text legible.
        self.0.args(["-vf", &format!("scale={size}"), "-pix_fmt", "yuvj444p", "-q:v", "3"]);
        match output_of(self.0.args(["-c:v", "mjpeg", "-f", "image2pipe", "-"])).await? {
            jpeg if jpeg.is_empty() => Err(Failure::unavailable("ffmpeg was given no picture")),
            jpeg => Ok(jpeg),
        }
    }

    /// A silent MP4, as the result of a command.
    pub async fn recording(mut self, duration_ms: u64) -> Result<Value, Failure> {
        if !(1..=LONGEST_MS).contains(&duration_ms) {
            return Err(Failure::invalid(format!("durationMs must be from 1 to {LONGEST_MS}")));
        }
        // An MP4's index is written last, by seeking, so a pipe will not do.
        let folder = tempfile::tempdir().map_err(Failure::unavailable)?;
        let file = folder.path().join("recording.mp4");
        self.0.args(["-t", &format!("{duration_ms}ms"), "-an", "-b:v", BIT_RATE, "-pix_fmt", "yuv420p"]);
        // That pixel format needs even sides.
        output_of(self.0.args(["-vf", "scale='2*trunc(min(1280,iw)/2)':-2"]).arg(&file)).await?;
        let video = BASE64_STANDARD.encode(tokio::fs::read(file).await.map_err(Failure::unavailable)?);
        Ok(json!({ "format": "mp4", "durationMs": duration_ms, "hasAudio": false, "base64": video }))
    }
}
