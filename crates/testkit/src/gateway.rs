//! A running `moltbot gateway`.

use std::sync::atomic::Ordering;

use crate::{Home, Output, Process, Socket, TOKEN};

const ADDRESS: &str = "ws://127.0.0.1:";

/// Made by [`Home::gateway`], and killed on drop. While it runs, the home's commands go through it.
pub struct Gateway<'a> {
    home: &'a Home,
    process: Process,
    port: u16,
    /// What the home's commands are pointed back at when this gateway stops.
    closed_port: u16,
}

impl<'a> Gateway<'a> {
    #[track_caller]
    pub(crate) fn start(home: &'a Home) -> Self {
        let (process, port) = launch(home);
        Self { home, process, port, closed_port: home.port.swap(port, Ordering::Relaxed) }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn stderr(&self) -> String {
        self.process.stderr()
    }

    /// An operator's connection, past the handshake.
    #[track_caller]
    pub fn connect(&self) -> Socket {
        Socket::connect(self.port, TOKEN)
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        self.process.kill();
        self.home.port.store(self.closed_port, Ordering::Relaxed);
    }

    /// Sends a signal such as `TERM`, and does not wait.
    pub fn signal(&self, name: &str) {
        self.process.signal(name);
    }

    /// Sends SIGTERM and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> Output {
        self.process.signal("TERM");
        self.home.port.store(self.closed_port, Ordering::Relaxed);
        self.process.finish()
    }

    /// Kills it if it still runs, and starts it again on a new port.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.port) = launch(self.home);
        self.home.port.store(self.port, Ordering::Relaxed);
    }
}

impl Drop for Gateway<'_> {
    fn drop(&mut self) {
        self.home.port.store(self.closed_port, Ordering::Relaxed);
    }
}

#[track_caller]
fn launch(home: &Home) -> (Process, u16) {
    let process = home.spawn(&["gateway", "--port", "0"]);
    let line = process.wait_for_line(ADDRESS);
    let digits = line.split_once(ADDRESS).unwrap().1.split(|c: char| !c.is_ascii_digit()).next().unwrap();
    (process, digits.parse().expect("the gateway prints its port"))
}
