//! A scratch folder with a jail around part of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use moltbot_confine::{Child, Command, Jail, Level, support};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};

pub const PATIENCE: Duration = Duration::from_secs(120);
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// `work` is readable and the working folder. `outside` is not granted.
pub struct Scene {
    pub jail: Jail,
    root: PathBuf,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Scene {
    pub fn new() -> Self {
        assert_ne!(support().level, Level::Unconfined, "{:?}", support().limits);
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("temp")).unwrap();
        let jail = Jail { read: vec![root.join("work")], ..Jail::new(root.join("temp")) };
        let scene = Self { jail, root, _folder: folder };
        scene.file("work/notes.txt", "pear\napple\n");
        scene.file("outside/secret.txt", "secret");
        scene
    }

    pub fn writable() -> Self {
        let mut scene = Self::new();
        scene.jail.write.push(scene.path("work"));
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, argv: &[&str]) -> Command {
        let mut command = Command::new(find(argv[0]), self.path("work"));
        command.args = argv[1..].iter().map(Into::into).collect();
        command.env.push(("PATH".into(), PATH.into()));
        command
    }

    /// Starts a program, accepting whatever gaps the jail has.
    pub fn start(&self, argv: &[&str]) -> Child {
        self.jail.spawn(self.command(argv), &self.jail.gaps().unwrap()).unwrap()
    }

    pub async fn stdout(&self, argv: &[&str]) -> String {
        let output = finish(self.start(argv)).await;
        assert!(output.status.success(), "{argv:?} ended with {}: {}", output.status, output.stderr);
        output.stdout
    }

    /// Runs each Python statement, and compares "ok" or the name of its error with those expected.
    pub async fn check(&self, cases: &[(&str, &str)]) {
        let statements = cases.iter().map(|(statement, _)| *statement);
        let argv: Vec<&str> = ["python3", "-c", ATTEMPT].into_iter().chain(statements).collect();
        let outcomes = self.stdout(&argv).await;
        assert_eq!(outcomes.lines().count(), cases.len());
        for (outcome, (statement, expected)) in outcomes.lines().zip(cases) {
            assert!(
                expected.split(' ').any(|name| name == outcome),
                "{statement}: {outcome}, not {expected}"
            );
        }
    }
}

const ATTEMPT: &str = "
import ctypes, errno, fcntl, os, sys, termios
from socket import *
libc = ctypes.CDLL(None, use_errno=True)
def c(result):
    if result < 0: raise OSError(ctypes.get_errno(), 'failed')
for statement in sys.argv[1:]:
    try: exec(statement); print('ok')
    except OSError as error: print(errno.errorcode[error.errno])
";

pub fn has_namespaces() -> bool {
    support().level == Level::Namespaces
}

pub fn find(program: &str) -> PathBuf {
    let found = PATH.split(':').map(|folder| Path::new(folder).join(program)).find(|path| path.exists());
    found.unwrap_or_else(|| panic!("these tests need {program}"))
}

pub async fn finish(mut child: Child) -> Output {
    let (stdout, stderr) = (drain(child.stdout.take().unwrap()), drain(child.stderr.take().unwrap()));
    let (status, stdout, stderr) = tokio::join!(child.wait(), stdout, stderr);
    Output { status: status.unwrap(), stdout, stderr }
}

/// Reads until every process that holds the pipe has closed it.
pub async fn drain(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut text = String::new();
    tokio::time::timeout(PATIENCE, pipe.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}
