//! `read`: a window of a text file's lines, or an image.

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_broker::Run;
use moltbot_models::{Block, ToolDeclaration};
use serde::Deserialize;
use serde_json::json;

use super::Tools;
use super::output::{Failure, Outcome, Output, count};

const MAX_LINES: usize = 2000;
const MAX_BYTES: usize = 50 * 1024;
/// The most that an edit, or a program's `read`, holds at once.
pub(super) const MAX_WHOLE_BYTES: u64 = 64 << 20;
/// Providers take 5 MB of base64.
pub(super) const MAX_IMAGE_BYTES: u64 = 3_750_000;
/// A file is read in pieces of this size, and only as far as the window reaches.
const PIECE_BYTES: u64 = 256 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    #[serde(alias = "file_path")]
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub(super) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "read".into(),
        description: format!(
            "Read a text file (up to {MAX_LINES} lines or {} KB a call) or see an image. \
             To search or analyse a large file, use run.",
            MAX_BYTES / 1024
        ),
        parameters: json!({
            "type": "object",
            "properties": {
                "path": { "type": "string" },
                "offset": { "type": "integer", "description": "First line, from 1" },
                "limit": { "type": "integer", "description": "Number of lines" },
            },
            "required": ["path"],
        }),
    }
}

pub(super) async fn call(tools: &Tools, args: Args) -> Outcome {
    if args.limit == Some(0) {
        return Err(Failure::invalid("limit must be at least 1."));
    }
    let run = tools.begin("read", &args.path);
    if tools.parent.is_some() {
        return for_program(&run, &args).await;
    }
    let outcome = tools.unless_stopped(for_model(&run, &args)).await;
    tools.absorb(&run);
    outcome
}

/// A program may write back what it reads, so it gets exactly the lines that it asks for.
async fn for_program(run: &Run, args: &Args) -> Outcome {
    let text = whole_text(run, "read", &args.path).await?;
    let lines = text.split_inclusive('\n').skip(args.offset.unwrap_or(1).saturating_sub(1));
    Ok(Output::text(lines.take(args.limit.unwrap_or(usize::MAX)).collect::<String>()))
}

pub(super) async fn whole_text(run: &Run, verb: &str, path: &str) -> Result<String, Failure> {
    let bytes = run.read(path, 0, Some(MAX_WHOLE_BYTES + 1)).await.map_err(Failure::cannot(verb, path))?;
    if bytes.len() as u64 > MAX_WHOLE_BYTES {
        let most = MAX_WHOLE_BYTES >> 20;
        let message = format!("{path} is over {most} MB, too large for {verb}. Use node:fs in a program.");
        return Err(Failure { code: "EFBIG", message });
    }
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| not_text(path))
}

async fn for_model(run: &Run, args: &Args) -> Outcome {
    let path = args.path.as_str();
    let read = async |offset, length| {
        run.read(path, offset, Some(length)).await.map_err(|error| {
            match Failure::cannot("read", path)(error) {
                failure if failure.code == "EISDIR" => Failure {
                    message: format!("{path} is a folder. To list it, run fs.readdirSync."),
                    ..failure
                },
                failure => failure,
            }
        })
    };
    let mut piece = read(0, PIECE_BYTES).await?;
    if let Some(mime_type) = image_type(&piece) {
        return image(path, mime_type, &read(0, MAX_IMAGE_BYTES + 1).await?);
    }

    let mut window = Window::new(args.offset.unwrap_or(1), args.limit.unwrap_or(MAX_LINES));
    let mut position = 0;
    loop {
        if piece.contains(&0) {
            return Err(not_text(path));
        }
        window.feed(&piece);
        if window.is_full || (piece.len() as u64) < PIECE_BYTES {
            return window.render(path);
        }
        position += PIECE_BYTES;
        piece = read(position, PIECE_BYTES).await?;
    }
}

fn not_text(path: &str) -> Failure {
    Failure::invalid(format!(
        "{path} is not UTF-8 text: it is binary, or in another encoding. Use run to work on its bytes; \
         new TextDecoder(encoding) reads \"utf-16le\", \"gbk\", \"windows-1252\" and others."
    ))
}

pub(super) fn image_type(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn image(path: &str, mime_type: &str, bytes: &[u8]) -> Outcome {
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        let message = format!("{path} is an image of more than {MAX_IMAGE_BYTES} bytes, too large to show.");
        return Err(Failure { code: "EFBIG", message });
    }
    let mut output = Output::text(format!("{path} is an image ({mime_type})."));
    output
        .content
        .push(Block::Image { data: BASE64_STANDARD.encode(bytes), mime_type: mime_type.to_owned() });
    Ok(output)
}

/// Collects the wanted lines from a file that arrives in pieces.
struct Window {
    first: usize,
    limit: usize,
    /// The line that the next byte belongs to, counted from 1.
    line: usize,
    /// Whether any of that line has been seen.
    line_begun: bool,
    bytes: Vec<u8>,
    /// Whether the file goes on beyond `bytes`.
    is_full: bool,
}

impl Window {
    fn new(first: usize, limit: usize) -> Self {
        let (first, limit) = (first.max(1), limit.min(MAX_LINES));
        Self { first, limit, line: 1, line_begun: false, bytes: Vec::new(), is_full: false }
    }

    fn feed(&mut self, piece: &[u8]) {
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            if let Some(taken) = self.line.checked_sub(self.first) {
                let room = if taken < self.limit { MAX_BYTES - self.bytes.len() } else { 0 };
                self.bytes.extend(part.iter().take(room));
                if part.len() > room {
                    self.is_full = true;
                    return;
                }
            }
            self.line_begun = !part.ends_with(b"\n");
            self.line += usize::from(!self.line_begun);
        }
    }

    fn render(mut self, path: &str) -> Outcome {
        let (first, next) = (self.first, self.line);
        let mut note = String::new();
        if self.is_full {
            if let Some(end) = self.bytes.iter().rposition(|&byte| byte == b'\n') {
                self.bytes.truncate(end + 1);
                note = format!("\n[Lines {first}-{}. There is more: read on with offset={next}.]", next - 1);
            } else {
                if let Err(error) = str::from_utf8(&self.bytes)
                    && error.error_len().is_none()
                {
                    self.bytes.truncate(error.valid_up_to());
                }
                note = format!("\n\n[Line {first} is too long to show in full. Use run to see the rest.]");
            }
        } else if self.bytes.is_empty() {
            return match self.line - usize::from(!self.line_begun) {
                0 => Ok(Output::text(format!("[{path} is empty.]"))),
                lines => Err(Failure::invalid(format!(
                    "offset {first} is past the end of {path}, which has {}.",
                    count(lines, "line")
                ))),
            };
        }
        let text = str::from_utf8(&self.bytes).map_err(|_| not_text(path))?;
        Ok(Output::text(text.trim_start_matches('\u{feff}').replace("\r\n", "\n") + &note))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_window_holds_the_same_lines_however_the_file_is_cut(
            lines in prop::collection::vec("[a-c浏览😀]{0,5}\n", 1..12),
            first in 1..14_usize,
            limit in 1..6_usize,
            piece in 1..9_usize,
        ) {
            let mut window = Window::new(first, limit);
            for piece in lines.concat().as_bytes().chunks(piece) {
                window.feed(piece);
            }
            let wanted: String = lines.iter().skip(first - 1).take(limit).map(String::as_str).collect();
            prop_assert_eq!(window.bytes, wanted.into_bytes());
            prop_assert_eq!(window.is_full, first + limit <= lines.len());
        }
    }
}
