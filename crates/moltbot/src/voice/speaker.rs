//! Plays WAV files in order, each through a run of a playing program.

use std::collections::VecDeque;
use std::io::Write;

use anyhow::{Context, ensure};
use moltbot_config::Config;
use tempfile::TempPath;
use tokio::process::Child;

use super::CommandLine;

/// Each takes a file as its last argument.
const PLAYERS: [&str; 4] = ["aplay -q", "afplay", "play -q", "pw-cat --playback"];

/// Dropping it stops the sound.
pub struct Speaker {
    player: CommandLine,
    playing: Option<(Child, TempPath)>,
    waiting: VecDeque<Vec<u8>>,
}

impl Speaker {
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let player = super::command_line(config, "talk.playCommand", &config.talk.play_command, &PLAYERS)
            .context("nothing here can play sound")?;
        Ok(Self { player, playing: None, waiting: VecDeque::new() })
    }

    pub fn queue(&mut self, wav: Vec<u8>) {
        self.waiting.push_back(wav);
    }

    pub fn stop(&mut self) {
        self.playing = None;
        self.waiting.clear();
    }

    /// Plays for as long as it is polled, and ends only if the player fails. Safe to cancel.
    pub async fn play(&mut self) -> anyhow::Result<std::convert::Infallible> {
        let name = self.player.program.display();
        loop {
            if let Some((player, _)) = &mut self.playing {
                let status = player.wait().await?;
                self.playing = None;
                ensure!(status.success(), "{name} failed ({status})");
            }
            let Some(wav) = self.waiting.pop_front() else { return std::future::pending().await };
            let mut file = tempfile::NamedTempFile::with_suffix(".wav")?;
            file.write_all(&wav)?;
            let file = file.into_temp_path();
            let player =
                self.player.command().arg(&file).spawn().with_context(|| format!("cannot start {name}"))?;
            self.playing = Some((player, file));
        }
    }
}
