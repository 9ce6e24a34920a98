//! Other processes and the kernel's side doors are closed.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::{io, thread};

use crate::scene::{Scene, find, has_namespaces};

#[tokio::test]
async fn a_process_outside_cannot_be_touched() {
    let outsider = tokio::process::Command::new("sleep").arg("600").kill_on_drop(true).spawn().unwrap();
    let pid = outsider.id().unwrap();
    let cases = [
        (&*format!("os.kill({pid}, 15)"), "ESRCH EPERM"),
        (&format!("c(libc.ptrace({}, {pid}, 0, 0))", libc::PTRACE_SEIZE), "EPERM"),
        (&format!("open('/proc/{pid}/environ')"), "ENOENT EACCES"),
        (&format!("import resource; resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))"), "ESRCH EPERM"),
        (&format!("os.setpriority(os.PRIO_PROCESS, {pid}, 19)"), "ESRCH EPERM"),
        // The parent is the jail's own copy of this process.
        ("open(f'/proc/{os.getppid()}/cmdline')", "ENOENT EACCES"),
    ];
    Scene::new().check(&cases).await;
}

#[tokio::test]
async fn a_program_has_no_privilege_and_no_side_door() {
    let call = |number, arguments| format!("c(libc.syscall({number}, {arguments}))");
    let no_capabilities = "sets = (ctypes.c_uint32 * 6)(); \
        c(libc.capget((ctypes.c_uint32 * 2)(0x20080522, 0), sets)); assert not any(sets)";
    let cases = [
        (no_capabilities, "ok"),
        (&format!("assert libc.prctl({}, 0, 0, 0, 0) == 1", libc::PR_GET_NO_NEW_PRIVS), "ok"),
        (&format!("c(libc.unshare({}))", libc::CLONE_NEWUSER), "EPERM"),
        (&call(libc::SYS_clone3, "0, 0"), "ENOSYS"),
        (&call(libc::SYS_add_key, "b'user', b'name', b'x', 1, -1"), "EPERM"),
        (&call(libc::SYS_io_uring_setup, "1, ctypes.create_string_buffer(120)"), "EPERM"),
        ("fcntl.ioctl(os.pipe()[0], termios.TIOCSTI, b'x')", "EPERM"),
    ];
    Scene::new().check(&cases).await;
}

#[tokio::test]
async fn descriptors_are_not_inherited() {
    let scene = Scene::new();
    let secret = File::open(scene.path("outside/secret.txt")).unwrap();
    let leaked = rustix::io::fcntl_dupfd_cloexec(secret, 100).unwrap();
    rustix::io::fcntl_setfd(&leaked, rustix::io::FdFlags::empty()).unwrap();
    scene.check(&[(&format!("os.read({}, 6)", leaked.as_raw_fd()), "EBADF")]).await;
}

#[tokio::test]
async fn namespaces_have_their_own_proc_and_dev() {
    if !has_namespaces() {
        return moltbot_testkit::skip("there are no namespaces");
    }
    let scene = Scene::new();
    let devices = scene.stdout(&["ls", "-m", "/dev"]).await;
    assert_eq!(devices, "fd, full, null, random, stderr, stdin, stdout, urandom, zero\n");
    let cases = [
        ("assert [name for name in os.listdir('/proc') if name.isdigit()] == ['2']", "ok"),
        ("assert all(os.statvfs(it).f_flag & os.ST_RDONLY for it in [0, '/', '/proc', '/usr'])", "ok"),
        ("assert not os.path.exists('/etc/shadow') and not os.path.exists('/sys')", "ok"),
        ("assert os.path.samefile('/..', '/') and os.path.samefile('/usr/..', '/')", "ok"),
    ];
    scene.check(&cases).await;
}

#[test]
fn a_worker_keeps_threads_and_memory_and_nothing_else() {
    let scene = Scene::new();
    let (notes, program) = (scene.path("work/notes.txt"), find("true"));
    // Confinement binds one thread and those it starts, so the other tests go on as before.
    let worker = thread::spawn(move || {
        moltbot_confine::confine_self().unwrap();
        let attempts = move || {
            assert_eq!(vec![1_u8; 8 << 20].iter().map(|&one| usize::from(one)).sum::<usize>(), 8 << 20);
            [
                File::open(&notes).map(drop),
                notes.metadata().map(drop),
                std::fs::remove_file(&notes),
                TcpListener::bind("127.0.0.1:0").map(drop),
                std::process::Command::new(program).status().map(drop),
            ]
        };
        thread::spawn(attempts).join().unwrap()
    });
    let kinds = worker.join().unwrap().map(|outcome| outcome.map_err(|error| error.kind()));
    assert_eq!(kinds, [Err(io::ErrorKind::PermissionDenied); 5]);
}
