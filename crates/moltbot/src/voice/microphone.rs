//! Sound from a recording program: 16 kHz, mono, signed 16-bit little-endian.

use std::process::Stdio;

use anyhow::{Context, bail};
use moltbot_config::Config;
use tokio::io::AsyncReadExt;
use tokio::process::Child;
use tokio::sync::mpsc;

const RECORDERS: [&str; 3] = [
    "arecord -q -t raw -f S16_LE -r 16000 -c 1",
    "rec -q -t raw -e signed -b 16 -L -r 16000 -c 1 -",
    "pw-cat --record --format s16 --rate 16000 --channels 1 -",
];
/// 64 ms.
const PIECE_BYTES: usize = 2048;
/// About a minute, so that nothing is lost while an utterance is transcribed.
const WAITING_PIECES: usize = 1024;

/// Dropping it stops the recording.
pub struct Microphone {
    recorder: Child,
    pieces: mpsc::Receiver<Vec<u8>>,
}

impl Microphone {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let line = super::command_line(config, "talk.recordCommand", &config.talk.record_command, &RECORDERS)
            .context("nothing here can record")?;
        let started = line.command().stdout(Stdio::piped()).spawn();
        let mut recorder = started.with_context(|| format!("cannot start {}", line.program.display()))?;
        let mut sound = recorder.stdout.take().context("the recorder has no output")?;
        let (sender, pieces) = mpsc::channel(WAITING_PIECES);
        tokio::spawn(async move {
            let mut piece = vec![0; PIECE_BYTES];
            while sound.read_exact(&mut piece).await.is_ok() && sender.send(piece.clone()).await.is_ok() {}
        });
        Ok(Self { recorder, pieces })
    }

    /// All that has been recorded since the last call, up to four seconds. Safe to cancel.
    pub async fn next(&mut self) -> anyhow::Result<Vec<u8>> {
        let mut pieces = Vec::new();
        if self.pieces.recv_many(&mut pieces, 64).await == 0 {
            bail!("the recorder has stopped ({})", self.recorder.wait().await?);
        }
        Ok(pieces.concat())
    }
}
