//! macOS: programs start through `sandbox-exec`, with a [`seatbelt`] profile.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::process::{ExitStatus, Stdio};
use std::{io, mem, ptr};

use rustix::process::{Pid, Signal, kill_process_group, setsid};

use crate::layout::{self, Access, Zone};
use crate::seatbelt::{self, Profile};
use crate::{Child, Command, Error, Gap, Jail, Level, Network, Proxy, Support, child, support, unconfined};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn probe() -> Support {
    if let Err(refusal) = rehearse() {
        let mut support = unconfined::probe();
        support.limits.insert(0, format!("Seatbelt does not work here: {refusal}."));
        return support;
    }
    let limits = [
        "A program can learn whether a file exists, and its size and dates, outside what it may read.",
        "A program goes on, still confined, if Moltbot is killed or if it leaves its process group.",
    ];
    Support { level: Level::Seatbelt, limits: limits.map(String::from).into() }
}

/// Seatbelt does not nest, so it fails if Moltbot is in a sandbox itself.
fn rehearse() -> io::Result<()> {
    let zones = seatbelt::zones(&Jail::new("/dev/null/nowhere")).map_err(io::Error::other)?;
    let mut trial = std::process::Command::new(SANDBOX_EXEC);
    trial.args(Profile::new(&zones, Some(1)).into_arguments()).arg("/usr/bin/true").current_dir("/");
    let status = trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("the trial ended with {status}"))) }
}

/// Seatbelt judges each access by its resolved path, so it guards paths that do not exist yet, and a root
/// that was swapped for a link grants nothing.
pub fn gaps(jail: &Jail) -> Result<Vec<Gap>, Error> {
    match support().level {
        Level::Unconfined => unconfined::gaps(jail),
        _ => seatbelt::zones(jail).map(|_| Vec::new()),
    }
}

pub fn spawn(jail: &Jail, command: Command, accepted: &[Gap]) -> Result<Child, Error> {
    if support().level == Level::Unconfined {
        return unconfined::spawn(jail, command, accepted);
    }
    let zones = seatbelt::zones(jail)?;
    if layout::access_to(zones.iter(), &command.cwd) == Access::Hidden {
        return Err(Error::WorkingFolder(command.cwd));
    }
    let program = command.program.clone();
    start(jail, &zones, command).map_err(|source| Error::Start { program, source })
}

fn start(jail: &Jail, zones: &[Zone], mut command: Command) -> io::Result<Child> {
    let (proxy, address) = (jail.network == Network::Proxy).then(Proxy::on_loopback).transpose()?.unzip();
    let profile = Profile::new(zones, address.map(|address| address.port()));
    let program = mem::replace(&mut command.program, SANDBOX_EXEC.into());
    command.args.splice(..0, profile.into_arguments().into_iter().chain([program.into()]));

    let mut process = command.into_process(&jail.temp, address);
    let inherited = open_descriptors()?;
    // SAFETY: The closure makes only system calls, and marking a descriptor that has closed does no harm.
    unsafe {
        process.pre_exec(move || {
            for &descriptor in &inherited {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(setsid().map(drop)?)
        })
    };
    let process = process.spawn()?;
    let group = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    Ok(Child::new(process, child::Tree::Jailed(Tree { group }), proxy))
}

fn open_descriptors() -> io::Result<Vec<c_int>> {
    let numbers =
        std::fs::read_dir("/dev/fd")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(numbers.filter(|&number| number > libc::STDERR_FILENO).collect())
}

/// The program's process group, until it has been killed.
#[derive(Debug)]
pub struct Tree {
    group: Option<Pid>,
}

impl Tree {
    pub fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            // It fails only if all have ended.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    pub async fn wait(&mut self, program: &mut tokio::process::Child) -> io::Result<ExitStatus> {
        let status = program.wait().await?;
        self.kill();
        Ok(status)
    }
}

pub fn confine_self() -> io::Result<()> {
    const PROFILE: &CStr = cr#"(version 1)
(deny default)
(allow dynamic-code-generation)
(allow signal (target self))
(allow sysctl-read (sysctl-name-prefix "hw."))"#;

    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let mut message = ptr::null_mut();
    // SAFETY: The profile is a C string, and `message` is a place for the pointer that the call returns.
    if unsafe { sandbox_init(PROFILE.as_ptr(), 0, &mut message) } == 0 {
        return Ok(());
    }
    Err(io::Error::other("Seatbelt refused the worker's profile"))
}
