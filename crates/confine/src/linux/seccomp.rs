//! System call filters, which close what neither namespaces nor Landlock cover.

use std::collections::BTreeMap;
use std::io;

use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use super::rules::Abi;

/// What else confines the program.
#[derive(Debug, Clone, Copy)]
pub enum Scope {
    Namespaces,
    /// Landlock alone. With `metadata`, the program may change modes and dates, which is all or nothing.
    Host {
        abi: Abi,
        proxy: bool,
        metadata: bool,
    },
}

/// The newest call that these lists take into account. Its number is the same on every architecture.
const SYS_FCHMODAT2: c_long = 452;

/// Ways into other processes and the kernel that need no capability. The rest fail for lack of one.
const ALWAYS_REFUSED: &[c_long] = &[
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
    libc::SYS_unshare,
    libc::SYS_setns,
];

/// Without namespaces: the machine's shared memory and queues, serving on its network, watching its files,
/// and leaving the process group by which a program's descendants are killed.
const REFUSED_ON_HOST: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_inotify_add_watch,
    libc::SYS_fanotify_init,
    libc::SYS_setsid,
    libc::SYS_setpgid,
    libc::SYS_setpriority,
    libc::SYS_ioprio_set,
];

/// Calls whose first argument names the process to change, or is 0 for the caller.
const AIMED_AT_A_PROCESS: &[c_long] = &[
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

const METADATA: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

#[cfg(target_arch = "x86_64")]
const OLDER_METADATA: &[c_long] = &[
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_METADATA: &[c_long] = &[];

const SIGNALS: &[c_long] = &[
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_pidfd_send_signal,
];

// Requests that `libc` does not name.
const F_SETOWN_EX: u32 = 15;
const FIOSETOWN: u32 = 0x8901;
const SIOCSPGRP: u32 = 0x8902;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;

/// The filter for a native program, which may make any call that is not listed here.
pub fn for_program(scope: Scope) -> Result<BpfProgram, BackendError> {
    let mut refused = Calls::default();
    refused.always(ALWAYS_REFUSED);
    // Every other kind of namespace takes a capability, which only a new user namespace would give.
    refused.when(libc::SYS_clone, &[has(0, libc::CLONE_NEWUSER)]);
    refused.when(libc::SYS_ioctl, &[(1, Eq, libc::TIOCSTI as u32)]);
    refused.when(libc::SYS_ioctl, &[(1, Eq, libc::TIOCLINUX as u32)]);
    refuse_sockets_but_tcp(&mut refused);
    if let Scope::Host { abi, proxy, metadata } = scope {
        refuse_on_host(&mut refused, proxy, metadata);
        stand_in_for_landlock(&mut refused, abi);
    }
    refused.compile(SeccompAction::Errno(libc::EPERM as u32), SeccompAction::Allow)
}

/// A Unix socket with a name, such as the session bus or Docker's, is a way out of any jail.
fn refuse_sockets_but_tcp(refused: &mut Calls) {
    refused.when(libc::SYS_socket, &[(0, Ne, libc::AF_INET as u32), (0, Ne, libc::AF_INET6 as u32)]);
    // The low four bits hold the type, and that of a stream is 1.
    for bit in [0b0010, 0b0100, 0b1000] {
        refused.when(libc::SYS_socket, &[has(1, bit)]);
    }
    refused.when(libc::SYS_socket, &[(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP as u32)]);
    // A pair of streams is as harmless as a pipe, but a datagram socket can send to any name.
    refused.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX as u32)]);
    refused.when(libc::SYS_socketpair, &[has(1, libc::SOCK_DGRAM)]);
}

fn refuse_on_host(refused: &mut Calls, proxy: bool, metadata: bool) {
    refused.always(REFUSED_ON_HOST);
    for &call in AIMED_AT_A_PROCESS {
        refused.when(call, &[(0, Ne, 0)]);
    }
    if proxy {
        // TCP Fast Open connects without the call that Landlock checks.
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            refused.when(call, &[has(flags, libc::MSG_FASTOPEN)]);
        }
    } else {
        refused.always(&[libc::SYS_socket]);
    }
    if !metadata {
        refused.always(METADATA);
        refused.always(OLDER_METADATA);
        refused.when(libc::SYS_ioctl, &[(1, Eq, libc::FS_IOC_SETFLAGS as u32)]);
        refused.when(libc::SYS_ioctl, &[(1, Eq, FS_IOC_FSSETXATTR)]);
    }
}

/// Refuses outright what an older Landlock cannot refuse case by case.
fn stand_in_for_landlock(refused: &mut Calls, abi: Abi) {
    if !abi.limits_signals() {
        refused.always(SIGNALS);
        refused.when(libc::SYS_kill, &[(0, Ne, 0)]);
        refused.when(libc::SYS_fcntl, &[(1, Eq, libc::F_SETOWN as u32)]);
        refused.when(libc::SYS_fcntl, &[(1, Eq, F_SETOWN_EX)]);
        refused.when(libc::SYS_ioctl, &[(1, Eq, FIOSETOWN)]);
        refused.when(libc::SYS_ioctl, &[(1, Eq, SIOCSPGRP)]);
    }
    if !abi.limits_truncation() {
        refused.always(&[libc::SYS_truncate, libc::SYS_openat2]);
        // `O_TRUNC` also empties a file that is not opened for writing.
        let mask = (libc::O_TRUNC | libc::O_WRONLY | libc::O_RDWR) as u64;
        for mode in [libc::O_RDONLY, libc::O_WRONLY | libc::O_RDWR] {
            let flags = (libc::O_TRUNC | mode) as u32;
            refused.when(libc::SYS_openat, &[(2, MaskedEq(mask), flags)]);
            #[cfg(target_arch = "x86_64")]
            refused.when(libc::SYS_open, &[(1, MaskedEq(mask), flags)]);
        }
    }
}

/// Binds this thread and its descendants, and sets `no_new_privs`. It does not allocate.
pub fn enforce(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

/// An argument's position, and how its low 32 bits compare with a value.
pub type Test = (u8, SeccompCmpOp, u32);

pub fn has(argument: u8, flag: i32) -> Test {
    (argument, MaskedEq(flag as u64), flag as u32)
}

/// A set of system calls, some only with certain arguments.
#[derive(Default)]
pub struct Calls {
    always: Vec<c_long>,
    sometimes: Vec<(c_long, Vec<Test>)>,
}

impl Calls {
    pub fn always(&mut self, calls: &[c_long]) {
        self.always.extend(calls);
    }

    /// Adds `call` where all of `tests` hold.
    pub fn when(&mut self, call: c_long, tests: &[Test]) {
        self.sometimes.push((call, tests.into()));
    }

    pub fn compile(self, listed: SeccompAction, other: SeccompAction) -> Result<BpfProgram, BackendError> {
        let mut rules = BTreeMap::<i64, Vec<SeccompRule>>::new();
        for (call, tests) in self.sometimes {
            let conditions = tests.into_iter().map(|(argument, comparison, value)| {
                SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.into())
            });
            rules.entry(call).or_default().push(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?);
        }
        rules.extend(self.always.into_iter().map(|call| (call, Vec::new())));
        let filter = SeccompFilter::new(rules, other, listed, std::env::consts::ARCH.try_into()?)?;
        Ok([unknown_calls().into(), BpfProgram::try_from(filter)?].concat())
    }
}

/// Answers "no such call", on which libraries fall back to an older one, to `clone3`, whose flags a filter
/// cannot read, and to every number above those we know. That includes the x32 aliases of all calls.
fn unknown_calls() -> [sock_filter; 4] {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};

    let step = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    [
        step(BPF_LD | BPF_W | BPF_ABS, std::mem::offset_of!(libc::seccomp_data, nr) as u32, 0, 0),
        step(BPF_JMP | BPF_JGT | BPF_K, SYS_FCHMODAT2 as u32, 1, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_clone3 as u32, 0, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}

#[cfg(test)]
mod tests {
    use rustix::fs::{Mode, OFlags, open};
    use rustix::io::Errno;
    use rustix::process::{getpid, test_kill_process};

    use super::*;

    #[test]
    fn the_filter_stands_in_for_what_an_old_landlock_lacks() {
        let outcomes = |abi| {
            let file = tempfile::NamedTempFile::new().unwrap();
            let path = file.path().to_owned();
            let filter = for_program(Scope::Host { abi: Abi(abi), proxy: false, metadata: false }).unwrap();
            // A filter binds only the thread that asks for it.
            let confined = std::thread::spawn(move || {
                enforce(&filter).unwrap();
                let truncate = |mode| open(&path, mode | OFlags::TRUNC, Mode::empty()).map(drop);
                [truncate(OFlags::WRONLY), truncate(OFlags::RDONLY), test_kill_process(getpid())]
            });
            confined.join().unwrap()
        };
        assert_eq!(outcomes(2), [Ok(()), Err(Errno::PERM), Err(Errno::PERM)]);
        assert_eq!(outcomes(4), [Ok(()), Ok(()), Err(Errno::PERM)]);
        assert_eq!(outcomes(6), [Ok(()); 3]);
    }
}
