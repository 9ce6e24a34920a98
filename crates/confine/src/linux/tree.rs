//! Ties a program and its descendants to Moltbot.
//!
//! Moltbot's own child is a keeper, which stays outside the jail and holds one end of a socket, the lifeline.
//! When the other end closes, because Moltbot hung up or died, the keeper kills everything. A parent-death
//! signal would not do: it fires when the spawning *thread* ends, and reaches one process only.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, Shutdown, SocketFlags, SocketType, recv, send, shutdown, socketpair,
};
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitOptions, kill_process, kill_process_group, pidfd_open, wait,
};

use super::sys;

/// Moltbot's end of the lifeline.
#[derive(Debug)]
pub struct Tree {
    lifeline: OwnedFd,
    status: Option<ExitStatus>,
}

impl Tree {
    /// Also returns the keeper's end.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self { lifeline: ours, status: None }, theirs))
    }

    pub fn lifeline(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }

    pub fn kill(&self) {
        // It fails only if the keeper has gone, and the program with it.
        let _ = shutdown(&self.lifeline, Shutdown::Write);
    }

    /// How the program ended, which is the first thing reported. A keeper that was killed reports nothing.
    pub fn finish(&mut self, keeper: ExitStatus) -> ExitStatus {
        *self.status.get_or_insert_with(|| {
            let mut raw = [0; size_of::<i32>()];
            match recv(&self.lifeline, &mut raw, RecvFlags::DONTWAIT) {
                Ok((read, _)) if read == raw.len() => ExitStatus::from_raw(i32::from_ne_bytes(raw)),
                _ => keeper,
            }
        })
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
    let succeeded = reap_until(child, lifeline);
    while let Ok(Some(_)) = wait(WaitOptions::empty()) {}
    sys::exit(i32::from(!succeeded))
}

/// The life of a PID namespace's first process. The program cannot be that itself, as the kernel would
/// shield it from signals and leave it orphans to reap.
pub fn init(program: Pid, lifeline: BorrowedFd<'_>) -> ! {
    let succeeded = reap_until(program, sys::close_all_but(lifeline));
    sys::exit(i32::from(!succeeded))
}

/// Reaps children until `awaited` ends, reports how it did, and returns whether it succeeded.
fn reap_until(awaited: Pid, lifeline: BorrowedFd<'_>) -> bool {
    while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
        if pid == awaited {
            // Moltbot may no longer be listening.
            let _ = send(lifeline, &status.as_raw().to_ne_bytes(), SendFlags::NOSIGNAL);
            return status.exit_status() == Some(0);
        }
    }
    false
}
