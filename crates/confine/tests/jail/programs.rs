//! Ordinary programs work in a jail.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use moltbot_confine::{Command, Error};
use tokio::io::AsyncWriteExt;

use crate::scene::{Scene, finish};

#[tokio::test]
async fn reading_programs_work_with_no_gap_to_accept() {
    let scene = Scene::new();
    scene.file("work/data.json", r#"{"名": [1, 2]}"#);
    assert_eq!(scene.jail.gaps().unwrap(), []);
    assert_eq!(scene.stdout(&["sort", "notes.txt"]).await, "apple\npear\n");
    assert_eq!(scene.stdout(&["grep", "-r", "pea", "."]).await, "./notes.txt:pear\n");
    assert_eq!(scene.stdout(&["jq", r#".["名"] | add"#, "data.json"]).await, "3\n");
    assert_eq!(scene.stdout(&["sh", "-c", "cat notes.txt | awk NR==2 | cat /dev/stdin"]).await, "apple\n");
}

#[tokio::test]
async fn python_has_threads_children_an_event_loop_and_a_temp_folder() {
    let program = "
import asyncio, ssl, subprocess, tempfile
with tempfile.TemporaryDirectory() as folder:
    open(folder + '/a', 'w').write('from a thread')
    print(asyncio.run(asyncio.to_thread(subprocess.check_output, ['cat', folder + '/a'], text=True)))";
    assert_eq!(Scene::new().stdout(&["python3", "-c", program]).await, "from a thread\n");
}

#[tokio::test]
async fn git_commits_with_its_hooks_frozen_and_reports_without_writing() {
    let mut scene = Scene::writable();
    scene.stdout(&["git", "init", "-q"]).await;
    fs::create_dir_all(scene.path("work/.git/hooks")).unwrap();
    scene.jail.freeze = vec![scene.path("work/.git/hooks"), scene.path("work/.git/config")];
    scene.stdout(&["git", "add", "."]).await;
    scene
        .stdout(&["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m", "First"])
        .await;

    scene.jail.write.clear();
    scene.file("work/notes.txt", "changed");
    assert_eq!(scene.stdout(&["git", "status", "--short"]).await, " M notes.txt\n");
    assert_eq!(scene.stdout(&["git", "log", "--format=%s"]).await, "First\n");
}

#[tokio::test]
async fn the_environment_holds_only_what_was_given() {
    let scene = Scene::new();
    let expected = format!("PATH=/usr/local/bin:/usr/bin:/bin\nTMPDIR={}\n", scene.jail.temp.display());
    assert_eq!(scene.stdout(&["env"]).await, expected);
}

#[tokio::test]
async fn input_ends_when_we_close_it() {
    let scene = Scene::new();
    let command = Command { stdin: Stdio::piped(), ..scene.command(&["sort"]) };
    let mut child = scene.jail.spawn(command, &[]).unwrap();
    child.stdin.as_mut().unwrap().write_all(b"b\na\n").await.unwrap();
    assert_eq!(finish(child).await.stdout, "a\nb\n");
}

#[tokio::test]
async fn the_status_is_the_programs_own() {
    let scene = Scene::new();
    assert_eq!(finish(scene.start(&["sh", "-c", "exit 7"])).await.status.code(), Some(7));
    let mut signalled = scene.start(&["sh", "-c", "kill -TERM 0"]);
    assert_eq!(signalled.wait().await.unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(signalled.wait().await.unwrap().signal(), Some(libc::SIGTERM));
}

#[tokio::test]
async fn what_cannot_run_is_an_error_and_never_reaches_a_shell() {
    let scene = Scene::new();
    fs::set_permissions(scene.path("work/notes.txt"), Permissions::from_mode(0o755)).unwrap();
    let errno = |name| match scene.jail.spawn(Command::new(scene.path(name), scene.path("work")), &[]) {
        Err(Error::Start { source, .. }) => source.raw_os_error().unwrap(),
        other => panic!("{other:?}"),
    };
    assert_eq!(errno("work/missing"), libc::ENOENT);
    // The file is busy while a fork on another thread holds the descriptor that wrote it.
    assert_eq!((0..1000).map(|_| errno("work/notes.txt")).find(|&e| e != libc::ETXTBSY), Some(libc::ENOEXEC));

    let elsewhere = Command { cwd: scene.path("outside"), ..scene.command(&["ls"]) };
    assert!(matches!(scene.jail.spawn(elsewhere, &[]), Err(Error::WorkingFolder(_))));
}
