//! Linking and unlinking WhatsApp, which has no token.

use std::time::{Duration, Instant};

use moltbot_channels::{Error, Identity, whatsapp};
use moltbot_config::{ChannelAccount, Config};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use tokio::time::sleep;

use super::PATIENCE;
use super::apps::App;
use crate::terminal;

/// Shows each fresh code until a phone has scanned one.
pub async fn link(config: &Config, account: &ChannelAccount) -> anyhow::Result<Identity> {
    terminal::tell(format_args!("{}\n", whatsapp::WARNING));
    config.paths.ensure_state_dir()?;
    let show = |code: &str| match draw(code) {
        Ok(picture) => terminal::tell(format_args!("{picture}\n{}", App::Whatsapp.guide())),
        Err(error) => terminal::tell(format_args!("WhatsApp's code cannot be drawn: {error}")),
    };
    Ok(whatsapp::log_in(&account.settings()?, &config.channel_dir(&account.key), show).await?)
}

pub async fn unlink(config: &Config, account: &ChannelAccount) -> anyhow::Result<()> {
    let (settings, folder) = (account.settings()?, config.channel_dir(&account.key));
    let start = Instant::now();
    loop {
        match whatsapp::log_out(&settings, &folder).await {
            // A running gateway lets go of the link once it has read the changed config.
            Err(Error::Conflict { .. }) if start.elapsed() < PATIENCE => {
                sleep(Duration::from_millis(250)).await
            }
            outcome => return Ok(outcome?),
        }
    }
}

/// The light squares are the ones drawn, as most terminals are dark.
fn draw(code: &str) -> Result<String, qrcode::types::QrError> {
    let code = QrCode::with_error_correction_level(code, EcLevel::L)?;
    Ok(code.render::<Dense1x2>().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build())
}
