//! A command to start, and the running program.

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use tokio::net::TcpListener;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

/// A program to start. It inherits no environment and no descriptor.
#[derive(Debug)]
pub struct Command {
    /// An absolute path, which is also the program's `argv[0]`.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The whole environment, apart from the variables that name the temp folder and the proxy.
    pub env: Vec<(OsString, OsString)>,
    /// A folder in one of the jail's roots.
    pub cwd: PathBuf,
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

impl Command {
    /// A command with no arguments, environment or input, whose output is piped.
    pub fn new(program: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            env: Vec::new(),
            cwd: cwd.into(),
            stdin: Stdio::null(),
            stdout: Stdio::piped(),
            stderr: Stdio::piped(),
        }
    }

    pub(crate) fn into_process(self, temp: &Path, proxy: Option<SocketAddr>) -> tokio::process::Command {
        let mut process = tokio::process::Command::new(self.program);
        process.args(self.args).current_dir(self.cwd).env_clear().envs(self.env);
        process.stdin(self.stdin).stdout(self.stdout).stderr(self.stderr);
        process.envs(TEMP_VARIABLES.iter().map(|name| (name, temp)));
        if let Some(address) = proxy {
            process.envs(PROXY_VARIABLES.map(|name| (name, proxy_url(address))));
        }
        process
    }
}

const TEMP_VARIABLES: &[&str] = if cfg!(windows) { &["TMPDIR", "TEMP", "TMP"] } else { &["TMPDIR"] };
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];

/// A running program. Its descendants end when it does, and all end when this is dropped.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// Present if the jail asked for [`Network::Proxy`](crate::Network::Proxy).
    pub proxy: Option<Proxy>,
    tree: Tree,
    process: tokio::process::Child,
}

impl Child {
    pub(crate) fn new(mut process: tokio::process::Child, tree: Tree, proxy: Option<Proxy>) -> Self {
        let (stdin, stdout, stderr) = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        Self { stdin, stdout, stderr, proxy, tree, process }
    }

    /// Closes `stdin` if it is still here, and waits for the program to end. It is safe to cancel.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        match &mut self.tree {
            Tree::Unknown => self.process.wait().await,
            #[cfg(any(target_os = "linux", target_os = "macos"))]
            Tree::Jailed(tree) => tree.wait(&mut self.process).await,
        }
    }

    /// Kills the program and its descendants. [`wait`](Self::wait) tells when that is done.
    pub fn kill(&mut self) {
        match &mut self.tree {
            // It fails only if the program has ended.
            Tree::Unknown => drop(self.process.start_kill()),
            #[cfg(any(target_os = "linux", target_os = "macos"))]
            Tree::Jailed(tree) => tree.kill(),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Our hold on a program's descendants.
#[derive(Debug)]
pub(crate) enum Tree {
    Unknown,
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    Jailed(crate::os::Tree),
}

/// Where the program's connections arrive. The caller serves an HTTP proxy on it.
#[derive(Debug)]
pub struct Proxy {
    pub listener: TcpListener,
    /// The listener as the program sees it, and as its environment names it.
    pub url: String,
}

impl Proxy {
    pub(crate) fn new(listener: std::net::TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { url: proxy_url(listener.local_addr()?), listener: TcpListener::from_std(listener)? })
    }

    /// A proxy on this machine's loopback, for a program that has no network of its own.
    pub(crate) fn on_loopback() -> io::Result<(Self, SocketAddr)> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        Ok((Self::new(listener)?, address))
    }
}

fn proxy_url(address: SocketAddr) -> String {
    format!("http://{address}")
}
