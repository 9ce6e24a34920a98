//! How a turn looks: the reply on standard output, and dimmed asides about it on standard error.

use std::io::{self, IsTerminal, Write};

use anyhow::Context;
use moltbot_protocol::{CompactionProgress, Content, ToolPhase, ToolProgress};
use serde_json::Value;

use super::{printable, tell};

const SUMMARY_CHARS: usize = 70;

/// Shows one turn. Dropping it ends the last line.
pub struct View {
    shows_reply: bool,
    /// Asides are for a person watching, and would be noise in a script's log.
    shows_asides: bool,
    dims: bool,
    /// Whether both kinds of text land on one screen.
    shares_screen: bool,
    reply_line_open: bool,
    aside_line_open: bool,
    /// Whether the last thing on the screen is an aside.
    after_aside: bool,
}

impl View {
    pub fn new() -> Self {
        let watched = io::stderr().is_terminal();
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        Self {
            shows_reply: true,
            shows_asides: watched,
            dims: variable("NO_COLOR").is_empty() && variable("TERM") != "dumb",
            shares_screen: watched && io::stdout().is_terminal(),
            reply_line_open: false,
            aside_line_open: false,
            after_aside: false,
        }
    }

    pub fn silent() -> Self {
        let mut view = Self::new();
        (view.shows_reply, view.shows_asides) = (false, false);
        view
    }

    pub fn reply(&mut self, piece: &str) -> anyhow::Result<()> {
        let piece = printable(piece);
        // On a shared screen the aside has already set the paragraphs apart.
        let piece =
            if self.after_aside && self.shares_screen { piece.trim_start_matches('\n') } else { &piece };
        if piece.is_empty() || !self.shows_reply {
            return Ok(());
        }
        self.end_aside_line();
        self.after_aside = false;
        self.reply_line_open = !piece.ends_with('\n');
        let mut stdout = io::stdout();
        match stdout.write_all(piece.as_bytes()).and_then(|()| stdout.flush()) {
            // A reader that has seen enough is no reason to leave the agent's work half done.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the reply"),
        }
    }

    pub fn thinking(&mut self, piece: &str) {
        self.aside(piece);
    }

    pub fn tool(&mut self, tool: &ToolProgress) {
        let line = match &tool.phase {
            ToolPhase::Start { args } => format!("· {} {}", summary(&tool.name), summary(subject(args))),
            ToolPhase::Result { is_error: true, result } => {
                format!(
                    "  failed: {}",
                    summary(result.content.iter().find_map(Content::as_text).unwrap_or_default())
                )
            }
            ToolPhase::Result { .. } => return,
        };
        self.end_aside_line();
        self.aside(&(line + "\n"));
    }

    /// Told even where asides are not, as it changes what the model remembers.
    pub fn compaction(&mut self, progress: &CompactionProgress) {
        let line = match progress {
            CompactionProgress::Start { reason } if reason == "reset" => "starting a new conversation",
            CompactionProgress::Start { .. } => "compacting the conversation",
            CompactionProgress::End { error: Some(error), .. } => return self.warn(&printable(error)),
            CompactionProgress::End { .. } => return,
        };
        self.end_line();
        tell(format_args!("· {line}"));
    }

    pub fn end_line(&mut self) {
        self.end_aside_line();
        self.end_reply_line();
    }

    pub fn warn(&mut self, warning: &str) {
        self.end_line();
        tell(format_args!("warning: {warning}"));
    }

    fn aside(&mut self, text: &str) {
        let text = printable(text);
        if text.is_empty() || !self.shows_asides {
            return;
        }
        if self.shares_screen {
            self.end_reply_line();
        }
        self.after_aside = true;
        self.aside_line_open = !text.ends_with('\n');
        let styled = if self.dims { format!("\x1b[2m{text}\x1b[0m") } else { text };
        let _ = io::stderr().write_all(styled.as_bytes());
    }

    fn end_reply_line(&mut self) {
        if std::mem::take(&mut self.reply_line_open) {
            let _ = writeln!(io::stdout());
        }
    }

    fn end_aside_line(&mut self) {
        if std::mem::take(&mut self.aside_line_open) {
            let _ = writeln!(io::stderr());
        }
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.end_line();
    }
}

/// The argument that says most about a call: its path, or else its first text.
fn subject(args: &Value) -> &str {
    let first_text = || args.as_object()?.values().find_map(Value::as_str);
    args["path"].as_str().or_else(first_text).unwrap_or_default()
}

/// The start of `text`, on one line.
fn summary(text: &str) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = characters.by_ref().take(SUMMARY_CHARS).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
