//! What happens between `fork` and `exec`.
//!
//! Another thread may have held any lock at the fork, so nothing here or in what it calls may allocate,
//! lock or panic. Paths are `CStr`s made beforehand, and errors are bare error numbers.
//!
//! ```text
//! Moltbot ── keeper ── init ── program      with namespaces, which begin at init
//! Moltbot ── keeper ── program              without
//! ```

use std::convert::Infallible;
use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use landlock::RulesetCreated;
use rustix::fs::{FileType, Mode, OFlags, fstat, open};
use rustix::process::{
    DumpableBehavior, Resource, Rlimit, Signal, getegid, geteuid, getpid, set_child_subreaper,
    set_dumpable_behavior, set_parent_process_death_signal, setrlimit, setsid,
};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout, stderr, stdin, stdout};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_name, set_no_new_privs};
use seccompiler::BpfProgram;

use super::mounts::Mounts;
use super::sys::{self, Program};
use super::{network, rules, seccomp, tree};

const NEW_NAMESPACES: i32 =
    libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWNET | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;

pub struct Launch {
    pub lifeline: OwnedFd,
    pub namespaces: Option<Namespaces>,
    /// Taken when it is enforced.
    pub ruleset: Option<RulesetCreated>,
    pub filter: BpfProgram,
    /// Without one, the jail is built and left again.
    pub program: Option<Program>,
}

impl Launch {
    /// Becomes the keeper and starts the others. Whichever of them fails returns.
    pub fn run(&mut self) -> io::Result<Infallible> {
        let lifeline = self.lifeline.as_fd();
        let mut ruleset = self.ruleset.take().ok_or(io::ErrorKind::InvalidInput)?;

        // Moltbot's handlers must not run in its copies, and the terminal's signals are for Moltbot alone.
        sys::block_signals(true)?;
        setsid()?;
        sys::close_on_exec_all_but_stdio()?;
        set_name(c"jail-keeper")?;
        set_child_subreaper(Some(getpid()))?;
        // A core dump may be handed to a program outside the jail.
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        if let Some(child) = sys::fork(if self.namespaces.is_some() { NEW_NAMESPACES } else { 0 })? {
            tree::keep(child, lifeline);
        }

        set_parent_process_death_signal(Some(Signal::KILL))?;
        if let Some(namespaces) = &self.namespaces {
            namespaces.furnish(lifeline)?;
            rules::allow_own_mounts(&mut ruleset)?;
            if let Some(program) = sys::fork(0)? {
                tree::init(program, lifeline);
            }
        }

        setsid()?;
        drop_capabilities()?;
        rules::enforce(ruleset)?;
        seccomp::enforce(&self.filter)?;
        sys::block_signals(false)?;
        match &self.program {
            Some(program) => program.exec(),
            None => sys::exit(0),
        }
    }
}

/// With `no_new_privs`, not even root gets a capability back from `exec`.
pub fn drop_capabilities() -> io::Result<()> {
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

/// What init puts into its new namespaces.
pub struct Namespaces {
    uid_map: String,
    gid_map: String,
    mounts: Mounts,
    proxy: bool,
}

impl Namespaces {
    pub fn new(mounts: Mounts, proxy: bool) -> Self {
        let itself = |id: u32| format!("{id} {id} 1");
        Self { uid_map: itself(geteuid().as_raw()), gid_map: itself(getegid().as_raw()), mounts, proxy }
    }

    fn furnish(&self, lifeline: BorrowedFd<'_>) -> io::Result<()> {
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", &self.uid_map)?;
        write(c"/proc/self/gid_map", &self.gid_map)?;
        // This process still has a copy of Moltbot's memory, secrets included.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        network::open(lifeline, self.proxy)?;
        self.mounts.enter()?;
        reopen_null_streams()
    }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

/// A `/dev/null` that was opened outside lies on a writable mount, so root could change its mode.
fn reopen_null_streams() -> io::Result<()> {
    let null = open(c"/dev/null", OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
    let device = fstat(&null)?.st_rdev;
    let is_null = |stream| {
        fstat(stream)
            .map(|stat| FileType::from_raw_mode(stat.st_mode).is_char_device() && stat.st_rdev == device)
    };
    if is_null(stdin())? {
        dup2_stdin(&null)?;
    }
    if is_null(stdout())? {
        dup2_stdout(&null)?;
    }
    if is_null(stderr())? {
        dup2_stderr(&null)?;
    }
    Ok(())
}
