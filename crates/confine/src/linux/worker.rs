//! Confines a process that needs only memory, threads and the descriptors it already has.

use std::io;

use libc::c_long;
use seccompiler::SeccompAction;
use seccompiler::SeccompCmpOp::Eq;

use super::seccomp::{self, Calls, has};
use super::{launch, rules};

const ALLOWED: &[c_long] = &[
    // Descriptors that are open already.
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_close,
    libc::SYS_ppoll,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_poll,
    // Memory.
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_madvise,
    libc::SYS_membarrier,
    // Threads.
    libc::SYS_futex,
    libc::SYS_set_robust_list,
    libc::SYS_rseq,
    libc::SYS_sched_yield,
    libc::SYS_sched_getaffinity,
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_exit,
    libc::SYS_exit_group,
    // Signals, by which WebAssembly traps.
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    // Time and randomness.
    libc::SYS_clock_gettime,
    libc::SYS_clock_getres,
    libc::SYS_clock_nanosleep,
    libc::SYS_nanosleep,
    libc::SYS_gettimeofday,
    libc::SYS_getrandom,
];

pub fn confine_self() -> io::Result<()> {
    let mut allowed = Calls::default();
    allowed.always(ALLOWED);
    allowed.when(libc::SYS_clone, &[has(0, libc::CLONE_THREAD)]);
    allowed.when(libc::SYS_prctl, &[(0, Eq, libc::PR_SET_NAME as u32)]);
    allowed.when(libc::SYS_prlimit64, &[(0, Eq, 0)]);
    // `abort` signals the process itself.
    allowed.when(libc::SYS_tgkill, &[(0, Eq, std::process::id())]);
    for request in [libc::F_GETFD, libc::F_DUPFD_CLOEXEC] {
        allowed.when(libc::SYS_fcntl, &[(1, Eq, request as u32)]);
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = allowed.compile(SeccompAction::Allow, refusal).map_err(io::Error::other)?;

    launch::drop_capabilities()?;
    rules::enforce(rules::nothing().map_err(io::Error::other)?)?;
    seccomp::enforce(&filter)
}
