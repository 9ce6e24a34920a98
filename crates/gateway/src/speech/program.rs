//! The owner's speech programs. Their arguments come from the config alone; a model's text is their input.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use moltbot_config::SpeechProgram;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::SpeechError;

const MEDIA_PATH: &str = "{{MediaPath}}";
const OUTPUT_PATH: &str = "{{OutputPath}}";
const OUTPUT_BYTES: u64 = 16 << 20;
const REASON_CHARS: usize = 300;

pub async fn transcribe(program: &SpeechProgram, wav: &[u8]) -> Result<String, SpeechError> {
    Ok(String::from_utf8_lossy(&run(program, ("speech.wav", wav)).await?).into_owned())
}

pub async fn speak(program: &SpeechProgram, text: &str) -> Result<Vec<u8>, SpeechError> {
    run(program, ("speech.txt", format!("{text}\n").as_bytes())).await
}

pub fn mentions(program: &SpeechProgram, placeholder: &str) -> bool {
    program.args.iter().any(|arg| arg.to_string_lossy().contains(placeholder))
}

/// The input is both a file and standard input. The output is a file if the arguments name one.
async fn run(program: &SpeechProgram, (name, content): (&str, &[u8])) -> Result<Vec<u8>, SpeechError> {
    let folder = private_folder()?;
    let (input, output) = (folder.path().join(name), folder.path().join("output.wav"));
    tokio::fs::write(&input, content).await?;
    let fill = |arg: &OsString| {
        let arg = arg.to_string_lossy().replace(MEDIA_PATH, &input.to_string_lossy());
        arg.replace(OUTPUT_PATH, &output.to_string_lossy())
    };
    let mut command = Command::new(&program.command);
    command.args(program.args.iter().map(fill)).current_dir(&folder).kill_on_drop(true);
    command.stdin(std::fs::File::open(&input)?).stdout(Stdio::piped()).stderr(Stdio::piped());

    let failed = |reason: String| failure(&program.command, reason);
    let mut child = command.spawn().map_err(|error| failed(format!("cannot be started: {error}")))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let ending =
        async { tokio::try_join!(child.wait(), read(stdout, OUTPUT_BYTES), read(stderr, OUTPUT_BYTES)) };
    let (status, printed, complaints) = timeout(program.time_limit, ending)
        .await
        .map_err(|_| failed(format!("took over {} seconds", program.time_limit.as_secs())))??;
    check(&program.command, status, &complaints)?;
    if !mentions(program, OUTPUT_PATH) {
        return Ok(printed);
    }
    let file = tokio::fs::File::open(output).await.map_err(|_| failed("wrote no file".into()))?;
    Ok(read(Some(file), OUTPUT_BYTES).await?)
}

/// What was said is not for the machine's other users.
pub fn private_folder() -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("moltbot-speech-").tempdir()
}

/// Reads up to `limit` bytes, and then closes the source.
pub async fn read(source: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(source) = source {
        source.take(limit).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

pub fn check(program: &Path, status: ExitStatus, complaints: &[u8]) -> Result<(), SpeechError> {
    if status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(complaints);
    let last = complaints.trim().lines().next_back().unwrap_or_default();
    Err(failure(program, format!("failed ({status}): {last:.REASON_CHARS$}")))
}

pub fn failure(program: &Path, reason: String) -> SpeechError {
    SpeechError::Program { program: program.file_name().unwrap_or_default().display().to_string(), reason }
}
