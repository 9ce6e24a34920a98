//! Voice notes from chat apps. Anyone may send one, so it is decoded in a jail.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use moltbot_config::Config;
use moltbot_confine::{Command, Gap, Jail};
use moltbot_voice::{Clip, SAMPLE_RATE};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::program::{check, failure, private_folder, read};
use super::{Speech, SpeechError};

/// Ten minutes in mono.
const DECODED_BYTES: u64 = 10 * 60 * 2 * SAMPLE_RATE as u64;
const COMPLAINT_BYTES: u64 = 1 << 20;
const DECODING_TIME: Duration = Duration::from_secs(60);
const OPUSDEC: &str = "--quiet --rate 16000 --force-wav note -";
const FFMPEG: &str = "-nostdin -loglevel error -i note -vn -ac 1 -ar 16000 -f wav -";

/// A recogniser takes every core and much memory, however many chats there are.
static AT_ONCE: Semaphore = Semaphore::const_new(2);

pub async fn transcribe_note(
    config: Arc<Config>,
    mime_type: Option<&str>,
    note: &[u8],
) -> Result<String, SpeechError> {
    let speech = Speech::new(config.clone())?;
    let _place = AT_ONCE.acquire().await;
    // The first packet of an Ogg file names its codec.
    let is_opus = note.starts_with(b"OggS") && note.get(28..).is_some_and(|it| it.starts_with(b"OpusHead"));
    let opusdec = config.installed("opusdec").filter(|_| is_opus).zip(Some(OPUSDEC));
    match opusdec.or_else(|| config.installed("ffmpeg").zip(Some(FFMPEG))) {
        Some((decoder, args)) => speech.transcribe(&decode(&decoder, args, note).await?).await,
        None => speech.transcribe_undecoded(extension(mime_type.unwrap_or_default()), note).await,
    }
}

async fn decode(decoder: &Path, args: &str, note: &[u8]) -> Result<Clip, SpeechError> {
    let folder = private_folder()?;
    tokio::fs::write(folder.path().join("note"), note).await?;
    let decoder = tokio::fs::canonicalize(decoder).await?;
    let mut jail = Jail::new(folder.path());
    jail.read.push(decoder.clone());
    let mut command = Command::new(&decoder, folder.path());
    command.args.extend(args.split(' ').map(Into::into));
    // Where Linux refuses user namespaces, every jail has this gap.
    let mut child = jail.spawn(command, &[Gap::Metadata])?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let ending =
        async { tokio::try_join!(child.wait(), read(stdout, DECODED_BYTES), read(stderr, COMPLAINT_BYTES)) };
    let (status, wav, complaints) =
        timeout(DECODING_TIME, ending).await.map_err(|_| failure(&decoder, "took too long".into()))??;
    if wav.len() as u64 == DECODED_BYTES {
        return Err(failure(&decoder, "found more than ten minutes of sound".into()));
    }
    check(&decoder, status, &complaints)?;
    Ok(Clip::from_wav(wav)?)
}

fn extension(mime_type: &str) -> &'static str {
    match mime_type.split(['/', ';']).nth(1) {
        Some("mp4" | "m4a" | "x-m4a") => "m4a",
        Some("mpeg" | "mp3") => "mp3",
        Some("wav" | "x-wav") => "wav",
        Some("webm") => "webm",
        _ => "ogg",
    }
}
