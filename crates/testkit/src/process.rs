//! A child process whose output is collected as it comes.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crate::wait_until;

/// Killed on drop. If the test is failing by then, its output is shown.
pub struct Process {
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().expect("the program starts");
        let stdout = Capture::of(child.stdout.take().unwrap());
        let stderr = Capture::of(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Writes to its standard input.
    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits until a finished line of its output holds `text`, and returns that line.
    #[track_caller]
    pub fn wait_for_line(&self, text: &str) -> String {
        let find = |output: &str| {
            let line = output.split_inclusive('\n').find(|line| line.ends_with('\n') && line.contains(text));
            line.map(|line| line.trim_end().to_owned())
        };
        self.wait_for(text, |output| find(output).is_some());
        find(&self.stdout()).unwrap()
    }

    /// Waits until its output holds `text`.
    #[track_caller]
    pub fn wait_for_stdout(&self, text: &str) {
        self.wait_for(text, |output| output.contains(text));
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Sends a signal by name, such as `INT` or `TERM`.
    pub fn signal(&self, name: &str) {
        let status = Command::new("kill").args(["-s", name, &self.pid().to_string()]).status().unwrap();
        assert!(status.success(), "cannot send {name}");
    }

    /// Closes its input and waits for it to end.
    #[track_caller]
    pub fn finish(&mut self) -> Output {
        drop(self.child.stdin.take());
        wait_until("the program ends", || {
            self.child.try_wait().unwrap().is_some() && self.stdout.is_closed() && self.stderr.is_closed()
        });
        Output { code: self.child.wait().unwrap().code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    #[track_caller]
    fn wait_for(&self, text: &str, found: impl Fn(&str) -> bool) {
        wait_until(&format!("the program prints {text:?}"), || {
            self.stdout.is_closed() || found(&self.stdout())
        });
        assert!(found(&self.stdout()), "the program ended without printing {text:?}");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("--- stdout of {}\n{}\n--- its stderr\n{}", self.pid(), self.stdout(), self.stderr());
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts exit code 0 and returns stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts exit code 1 and returns stderr.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self.stderr
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let sink = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                sink.lock().unwrap().extend_from_slice(&buffer[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }

    fn is_closed(&self) -> bool {
        self.reader.is_finished()
    }
}
