//! The system calls that `rustix` has no safe form of. All of this crate's `unsafe` for Linux is here.
#![expect(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_long, c_uint};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{io, mem, ptr};

use rustix::mount::MountAttrFlags;
use rustix::process::{Pid, chdir};

use super::launch::Launch;

/// Has the child of `command` carry out `launch` once its standard streams are in place.
pub fn instead_of_exec(command: &mut Command, mut launch: Launch) {
    // SAFETY: `Launch::run` makes only system calls: it neither allocates, locks nor panics.
    unsafe { command.pre_exec(move || launch.run().map(|never| match never {})) };
}

/// A command in the form that `execve` takes. The standard library would call `execvp`, which hands a file
/// of unknown format to the shell.
pub struct Program {
    cwd: CString,
    path: CString,
    argv: Strings,
    env: Strings,
}

impl Program {
    pub fn of(command: &Command) -> io::Result<Self> {
        let bytes = |text: &OsStr| text.as_bytes().to_vec();
        let variable =
            |(name, value): (&OsStr, Option<&OsStr>)| Some([bytes(name), bytes(value?)].join(&b'='));
        Ok(Self {
            cwd: CString::new(bytes(command.get_current_dir().unwrap_or(Path::new("/")).as_os_str()))?,
            path: CString::new(bytes(command.get_program()))?,
            argv: Strings::new([command.get_program()].into_iter().chain(command.get_args()).map(bytes))?,
            env: Strings::new(command.get_envs().filter_map(variable))?,
        })
    }

    pub fn exec(&self) -> io::Result<Infallible> {
        chdir(self.cwd.as_c_str())?;
        // SAFETY: The path is a C string, and both arrays hold C strings that `self` owns and end in null.
        unsafe { libc::execve(self.path.as_ptr(), self.argv.pointers.as_ptr(), self.env.pointers.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}

struct Strings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

// SAFETY: The pointers lead only into the strings beside them, which are never changed.
unsafe impl Send for Strings {}
// SAFETY: As above.
unsafe impl Sync for Strings {}

impl Strings {
    fn new(texts: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned = texts.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            pointers: owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect(),
            _owned: owned,
        })
    }
}

/// Forks into new `namespaces`, and returns the child to the parent. Only for use after a first `fork`.
pub fn fork(namespaces: i32) -> io::Result<Option<Pid>> {
    let (flags, null) = (c_long::from(namespaces | libc::SIGCHLD), ptr::null::<u8>());
    // SAFETY: With these flags the child shares no memory, and the caller has one thread. Unlike the C
    // library's `fork`, the bare call runs no handlers, which might take locks.
    let pid = check(unsafe { libc::syscall(libc::SYS_clone, flags, null, null, null, null) })?;
    Ok(Pid::from_raw(pid as i32))
}

pub fn exit(code: i32) -> ! {
    // SAFETY: It ends the process at once, and runs none of Moltbot's exit handlers.
    unsafe { libc::_exit(code) }
}

pub fn block_signals(block: bool) -> io::Result<()> {
    // SAFETY: All zeroes is a valid signal set, and it outlives the calls.
    let result = unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(if block { libc::SIG_BLOCK } else { libc::SIG_UNBLOCK }, &all, ptr::null_mut())
    };
    check(result.into()).map(drop)
}

pub fn close_on_exec_all_but_stdio() -> io::Result<()> {
    // SAFETY: With this flag nothing is closed yet.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) })
        .map(drop)
}

/// Lets go of every other descriptor, so that pipes end when the program closes them. The caller must end
/// in [`exit`], without using or dropping one of those.
pub fn close_all_but(kept: BorrowedFd<'_>) -> BorrowedFd<'_> {
    // The standard streams are open, so this is not one of them.
    let number = kept.as_raw_fd();
    // SAFETY: The callers never return to the owners of what is closed. The calls cannot fail, since the
    // ranges are valid and `close_on_exec_all_but_stdio` has shown that the kernel has the call.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, number - 1, 0);
        libc::syscall(libc::SYS_close_range, number + 1, c_uint::MAX, 0);
    }
    kept
}

/// Adds `attributes` to a mount and all those beneath it.
pub fn restrict_mounts(tree: BorrowedFd<'_>, attributes: MountAttrFlags) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: attributes.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (tree, flags) = (tree.as_raw_fd(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE);
    // SAFETY: The path and the structure outlive the call, which is told the structure's size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree,
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    check(result).map(drop)
}

pub fn bring_up_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: All zeroes is a valid `ifreq`, which is what this request reads, and it outlives the call.
    let result = unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as c_char, b'o' as c_char]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as i16;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    check(result.into()).map(drop)
}

pub fn landlock_version() -> u32 {
    const ASK_FOR_VERSION: c_uint = 1;
    // SAFETY: With this flag the call reads no memory and creates nothing.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0_usize, ASK_FOR_VERSION)
    };
    version.try_into().unwrap_or(0)
}

fn check(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
