//! The controlling terminal, borrowed for one question.
//!
//! It is opened afresh because standard input may be a pipe, and what flows through a pipe is not the owner.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};

use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

const CTRL_C: u8 = 3;
/// The longest line that a terminal delivers.
const LINE_BYTES: usize = 4096;

/// Whether a person is watching. A background job has a terminal, but would be stopped for reading it.
pub fn is_attended() -> bool {
    let in_foreground = |tty| termios::tcgetpgrp(&tty).is_ok_and(|group| group == rustix::process::getpgrp());
    io::stderr().is_terminal() && open().is_ok_and(in_foreground)
}

/// What was typed before it is opened, or is left unread when it is dropped, is discarded.
pub struct Tty {
    file: AsyncFd<File>,
    original_mode: Termios,
}

impl Tty {
    pub fn open() -> io::Result<Self> {
        let file = open()?;
        // SAFETY: the `File` owns its descriptor, and is never swapped or closed while it is registered.
        #[expect(unsafe_code)]
        let file = unsafe { AsyncFd::register(file) }?;
        let original_mode = termios::tcgetattr(&file)?;
        let mut mode = original_mode.clone();
        mode.input_modes.insert(InputModes::ICRNL);
        mode.local_modes.insert(LocalModes::ICANON | LocalModes::ECHO);
        // Ctrl-C ends the line instead of raising a signal, so that it is an answer.
        mode.local_modes.remove(LocalModes::ISIG);
        mode.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
        termios::tcsetattr(&file, OptionalActions::Flush, &mode)?;
        Ok(Self { file, original_mode })
    }

    pub async fn write(&self, text: &str) -> io::Result<()> {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            rest = &rest[self.file.async_io(Interest::WRITABLE, |mut file| file.write(rest)).await?..];
        }
        Ok(())
    }

    /// `None` for Ctrl-C or the end of input.
    pub async fn read_line(&self) -> io::Result<Option<String>> {
        let mut line = [0; LINE_BYTES];
        let length = self.file.async_io(Interest::READABLE, |mut file| file.read(&mut line)).await?;
        Ok(line[..length].strip_suffix(b"\n").map(|line| String::from_utf8_lossy(line).into_owned()))
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        // This fails only if the terminal has gone.
        let _ = termios::tcsetattr(&self.file, OptionalActions::Flush, &self.original_mode);
    }
}

fn open() -> io::Result<File> {
    // macOS cannot wait for input on /dev/tty, only on the device behind it.
    let path =
        if cfg!(target_os = "macos") { termios::ttyname(io::stderr(), [])? } else { c"/dev/tty".into() };
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}
