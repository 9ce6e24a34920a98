//! No descendant outlives its program, or the process that started it. Each holds the output pipe, so the
//! pipe's end shows that all have gone.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use moltbot_confine::{Child, Command};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

use crate::scene::{Scene, drain, finish};

/// Leaves a daemon behind, and goes on for as many seconds as its argument says.
const DAEMON: &str = "
import contextlib, os, sys, time
if os.fork() == 0:
    with contextlib.suppress(OSError): os.setsid()
    if os.fork() == 0: time.sleep(600)
    os._exit(0)
os.wait()
print('ready', flush=True)
time.sleep(int(sys.argv[1]))";

const HOST_FOLDER: &str = "CONFINE_TEST_HOST_FOLDER";

async fn ready(stdout: Option<ChildStdout>) -> BufReader<ChildStdout> {
    let mut lines = BufReader::new(stdout.unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().ends_with("ready") {}
    lines.into_inner()
}

fn start(scene: &Scene) -> Child {
    scene.start(&["python3", "-c", DAEMON, "600"])
}

#[tokio::test]
async fn descendants_end_with_the_program() {
    assert_eq!(Scene::new().stdout(&["python3", "-c", DAEMON, "0"]).await, "ready\n");
}

#[tokio::test]
async fn killing_ends_them_all() {
    let scene = Scene::new();
    let mut child = start(&scene);
    let stdout = ready(child.stdout.take()).await;
    child.kill();
    assert_eq!(child.wait().await.unwrap().signal(), Some(libc::SIGKILL));
    assert_eq!(drain(stdout).await, "");
}

#[tokio::test]
async fn dropping_ends_them_all() {
    let scene = Scene::new();
    let mut child = start(&scene);
    let stdout = ready(child.stdout.take()).await;
    drop(child);
    assert_eq!(drain(stdout).await, "");
}

#[tokio::test]
async fn they_end_when_their_host_is_killed() {
    if std::env::var_os(HOST_FOLDER).is_some() {
        let scene = Scene::new();
        let command =
            Command { stdout: Stdio::inherit(), ..scene.command(&["python3", "-c", DAEMON, "600"]) };
        scene.jail.spawn(command, &[]).unwrap().wait().await.unwrap();
        return;
    }
    // The host is this test, started again. It gets no chance to remove its files.
    let folder = tempfile::tempdir().unwrap();
    let mut host = tokio::process::Command::new(std::env::current_exe().unwrap());
    host.arg("they_end_when_their_host_is_killed")
        .envs([(HOST_FOLDER, folder.path()), ("TMPDIR", folder.path())]);
    let mut host = host.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let stdout = ready(host.stdout.take()).await;
    host.kill().await.unwrap();
    assert_eq!(drain(stdout).await, "");
}

#[tokio::test]
async fn a_program_outlives_the_thread_that_started_it() {
    let scene = Scene::new();
    let command = Command { stdin: Stdio::piped(), ..scene.command(&["wc", "-c"]) };
    let (jail, runtime) = (scene.jail.clone(), tokio::runtime::Handle::current());
    let starter = std::thread::spawn(move || {
        let _runtime = runtime.enter();
        jail.spawn(command, &[]).unwrap()
    });
    assert_eq!(finish(starter.join().unwrap()).await.stdout, "0\n");
}
