//! Ties a program and its descendants to Moltbot.
//!
//! Moltbot's own child is a keeper, which stays outside the jail and holds one end of a socket, the lifeline.
//! When the other end closes, because Moltbot hung up or died, the keeper kills everything. A parent-death
//! signal would not do: it fires when the spawning *thread* ends, and reaches one process only.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, iter};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{AddressFamily, SendFlags, Shutdown, SocketFlags, SocketType, send, shutdown, socketpair};
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitOptions, WaitStatus, getpid, kill_process, kill_process_group, pidfd_open,
    wait,
};
use tokio::net::UnixDatagram;

use super::sys;

/// Also matches a child that was cloned without an exit signal.
const ANY_CHILD: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);

/// Moltbot's end of the lifeline.
#[derive(Debug)]
pub struct Tree {
    lifeline: OwnedFd,
    status: Option<ExitStatus>,
}

impl Tree {
    /// Also returns the keeper's end.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
            None,
        )?;
        Ok((Self { lifeline: ours, status: None }, theirs))
    }

    pub fn lifeline(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }

    pub fn kill(&self) {
        // It fails only if the keeper has gone, and the program with it.
        let _ = shutdown(&self.lifeline, Shutdown::Write);
    }

    /// Waits for the first report of how the program ended. The `keeper` itself may take many milliseconds
    /// longer, while the kernel takes the namespaces apart, and tokio reaps it unawaited.
    pub async fn wait(&mut self, keeper: &mut tokio::process::Child) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let mut raw = [0; size_of::<i32>()];
        let lifeline = UnixDatagram::from_std(self.lifeline.try_clone()?.into())?;
        let status = match lifeline.recv(&mut raw).await? {
            // A keeper that was killed reports nothing.
            0 => keeper.wait().await?,
            _ => ExitStatus::from_raw(i32::from_ne_bytes(raw)),
        };
        Ok(*self.status.insert(status))
    }
}

/// The keeper's life. Its `child` is the first process of a PID namespace, which takes the others with it,
/// or else the leader of a process group that nobody can leave.
pub fn keep(child: Pid, lifeline: BorrowedFd<'_>) -> ! {
    let lifeline = sys::close_all_but(lifeline);
    if let Ok(ended) = pidfd_open(child, PidfdFlags::empty()) {
        let mut either = [PollFd::new(&lifeline, PollFlags::IN), PollFd::new(&ended, PollFlags::IN)];
        let _ = retry_on_intr(|| poll(&mut either, None));
    }
    // The child has not been reaped, so its number cannot have passed to another process.
    let _ = kill_process(child, Signal::KILL);
    let _ = kill_process_group(child, Signal::KILL);
    report(reap_until(child), lifeline)
}

/// The life of a PID namespace's first process. The program cannot be that itself, as the kernel would
/// shield it from signals and leave it orphans to reap.
pub fn init(program: Pid, lifeline: BorrowedFd<'_>) -> ! {
    let lifeline = sys::close_all_but(lifeline);
    let status = reap_until(program);
    // Our number is 1, and that "group" stands for every other process in the namespace.
    let _ = kill_process_group(getpid(), Signal::KILL);
    report(status, lifeline)
}

fn reap_until(awaited: Pid) -> Option<WaitStatus> {
    let mut ended = iter::from_fn(|| wait(ANY_CHILD).ok().flatten());
    ended.find_map(|(pid, status)| (pid == awaited).then_some(status))
}

/// Waits until no descendant is left, so that none changes a file after the report, and exits.
fn report(status: Option<WaitStatus>, lifeline: BorrowedFd<'_>) -> ! {
    while let Ok(Some(_)) = wait(ANY_CHILD) {}
    if let Some(status) = status {
        // Moltbot may no longer be listening.
        let _ = send(lifeline, &status.as_raw().to_ne_bytes(), SendFlags::NOSIGNAL);
    }
    sys::exit(status.and_then(WaitStatus::exit_status).unwrap_or(1))
}
