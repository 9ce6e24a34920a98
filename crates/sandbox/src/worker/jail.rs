//! What the operating system enforces on a worker, behind what WebAssembly does.

use std::io;

#[cfg(unix)]
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Gives up what a worker does not need. It runs first, while the process has one thread, and from here on
/// the worker can open no file and no socket: the engine, programs and their data all come through its pipe.
pub fn enter() -> io::Result<()> {
    #[cfg(unix)]
    {
        close_inherited();
        // A core dump would put the program's data on disk.
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        std::env::set_current_dir("/")?;
    }
    moltbot_confine::confine_self()
}

/// Whatever started Moltbot may have left it descriptors that stay open across `exec`.
#[cfg(unix)]
fn close_inherited() {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: Nothing in this process has opened a descriptor yet, so nothing owns this one. The
        // listing's own is closed by now, and with one thread its number cannot have been used again.
        #[expect(unsafe_code)]
        unsafe {
            libc::close(descriptor)
        };
    }
}

/// Bounds the whole process, and so the parser and the native functions, which work outside the guest's
/// heap. Only Linux counts mapped memory against this limit.
#[cfg(unix)]
pub fn limit_memory(guest_bytes: usize) -> io::Result<()> {
    /// Room for stacks, the engine and the syntax tree of the largest source.
    const BASE_BYTES: u64 = 768 << 20;
    /// The heap itself, answers that wait, and a native function's input and output.
    const COPIES: u64 = 4;

    let maximum = getrlimit(Resource::Data).maximum;
    let wanted = (guest_bytes as u64).saturating_mul(COPIES).saturating_add(BASE_BYTES);
    Ok(setrlimit(Resource::Data, Rlimit { current: Some(wanted.min(maximum.unwrap_or(u64::MAX))), maximum })?)
}

#[cfg(not(unix))]
pub fn limit_memory(_guest_bytes: usize) -> io::Result<()> {
    Ok(())
}
