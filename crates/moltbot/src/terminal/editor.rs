//! Reading messages, with line editing and a history that lasts.
//!
//! Reading a key blocks and cannot be cancelled, so it happens on a thread that the process does not wait for.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Context;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::sync::oneshot;

use super::tell;

const PROMPT: &str = "> ";
const HISTORY_ENTRIES: usize = 1000;

type Answer = oneshot::Sender<rustyline::Result<Option<String>>>;

pub struct Editor {
    requests: mpsc::Sender<Answer>,
    #[cfg(unix)]
    original_mode: rustix::termios::Termios,
}

impl Editor {
    pub fn start(history: PathBuf) -> anyhow::Result<Self> {
        let config = rustyline::Config::builder().max_history_size(HISTORY_ENTRIES)?.build();
        let mut editor = DefaultEditor::with_config(config).context("cannot use this terminal")?;
        if history.exists()
            && let Err(error) = editor.load_history(&history)
        {
            tell(format_args!("warning: cannot read {}: {error}", history.display()));
        }
        let (requests, queue) = mpsc::channel::<Answer>();
        std::thread::spawn(move || {
            for answer in queue {
                let _ = answer.send(read_message(&mut editor, &history));
            }
        });
        Ok(Self {
            requests,
            #[cfg(unix)]
            original_mode: rustix::termios::tcgetattr(io::stdin()).context("cannot use this terminal")?,
        })
    }

    /// The next message, or `None` when the user leaves.
    pub async fn read(&self) -> anyhow::Result<Option<String>> {
        let (answer, message) = oneshot::channel();
        self.requests.send(answer).ok().context("the line editor has stopped")?;
        message.await?.context("cannot read from the terminal")
    }
}

/// The process may be told to end in the middle of a line, while the terminal is in raw mode.
#[cfg(unix)]
impl Drop for Editor {
    fn drop(&mut self) {
        const END_BRACKETED_PASTE: &str = "\x1b[?2004l";
        use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

        if tcgetattr(io::stdin()).is_ok_and(|mode| mode.local_modes != self.original_mode.local_modes) {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.original_mode);
            let _ = writeln!(io::stdout(), "{END_BRACKETED_PASTE}");
        }
    }
}

fn read_message(editor: &mut DefaultEditor, history: &Path) -> rustyline::Result<Option<String>> {
    writeln!(io::stdout())?;
    loop {
        match editor.readline(PROMPT) {
            Ok(message) if message.trim().is_empty() => {}
            Ok(message) => {
                if let Err(error) =
                    editor.add_history_entry(&message).and_then(|_| editor.append_history(history))
                {
                    tell(format_args!("warning: cannot write {}: {error}", history.display()));
                }
                return Ok(Some(message));
            }
            Err(ReadlineError::Interrupted) => tell("Press Ctrl-D to leave."),
            Err(ReadlineError::Eof) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}
