//! A scratch `HOME` and the commands that run in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::net::Ipv4Addr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpSocket;

use crate::{Gateway, Output, Process, ScriptedModel};

/// The token of every gateway that [`Home::gateway`] starts.
pub const TOKEN: &str = "testkit-gateway-token";

/// An empty home folder, deleted on drop.
///
/// Commands get `HOME`, `PATH`, `TZ=UTC` and `MOLTBOT_GATEWAY_PORT`. That is the port of this home's gateway,
/// or else a closed one, so no test can reach a real gateway on the default port.
pub struct Home {
    binary: PathBuf,
    path: PathBuf,
    env: BTreeMap<OsString, OsString>,
    pub(crate) port: AtomicU16,
    _closed_port: TcpSocket,
    _folder: TempDir,
}

impl Home {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let folder = tempfile::Builder::new().prefix("moltbot-test-").tempdir().unwrap();
        let closed_port = TcpSocket::new_v4().unwrap();
        // This keeps the port from other tests, yet lets a command that starts a gateway listen on it.
        closed_port.set_reuseaddr(true).unwrap();
        closed_port.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self {
            binary: binary.into(),
            path: folder.path().canonicalize().unwrap(),
            env: BTreeMap::new(),
            port: AtomicU16::new(closed_port.local_addr().unwrap().port()),
            _closed_port: closed_port,
            _folder: folder,
        }
    }

    /// Makes `model` the primary model, as `scripted/model`.
    pub fn with_model(self, model: &ScriptedModel) -> Self {
        self.use_model(model);
        self
    }

    /// As [`Home::with_model`], for a home that is in use.
    pub fn use_model(&self, model: &ScriptedModel) {
        self.configure(json!({
            "models": {"providers": {"scripted": model.provider()}},
            "agents": {"defaults": {"model": {"primary": "scripted/model"}}},
        }));
    }

    /// See [`Home::configure`].
    pub fn with_config(self, patch: Value) -> Self {
        self.configure(patch);
        self
    }

    pub fn with_env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `~/.moltbot`
    pub fn state(&self) -> PathBuf {
        self.path.join(".moltbot")
    }

    /// `~/clawd`
    pub fn workspace(&self) -> PathBuf {
        self.path.join("clawd")
    }

    pub fn config_path(&self) -> PathBuf {
        self.state().join("moltbot.json")
    }

    /// Merges `patch` into the config file, which must be absent or plain JSON.
    pub fn configure(&self, patch: Value) {
        let mut config = self.plain_config().expect("only a plain JSON config can be patched");
        merge(&mut config, patch);
        self.write_config(&format!("{config:#}"));
    }

    /// Replaces the config file with exactly `text`.
    pub fn write_config(&self, text: &str) {
        self.write(self.config_path(), text);
    }

    /// Writes a file and its folders, and returns its path. A relative `path` starts at the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.workspace().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A relative `path` starts at the workspace.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.workspace().join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    /// The binary, to be started in the home folder with a clean environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .current_dir(&self.path)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", &self.path)
            .env("TZ", "UTC")
            .env("MOLTBOT_GATEWAY_PORT", self.port.load(Ordering::Relaxed).to_string())
            .envs(&self.env);
        command
    }

    /// Starts the binary, to be watched and typed at while it runs.
    pub fn spawn(&self, args: &[&str]) -> Process {
        if matches!(args, ["run", ..]) {
            self.lend_engine();
        }
        Process::spawn(self.command().args(args))
    }

    /// Compiling the JavaScript engine takes a second, so homes get a copy of the first one's cache.
    fn lend_engine(&self) {
        static ENGINE: OnceLock<(OsString, Vec<u8>)> = OnceLock::new();
        let cache = self.state().join("cache");
        if cache.exists() {
            return;
        }
        let (name, engine) = ENGINE.get_or_init(|| {
            let first = Self::new(&self.binary);
            Process::spawn(first.command().arg("run").arg(first.write("empty.js", ""))).finish().success();
            let file = fs::read_dir(first.state().join("cache")).unwrap().next().unwrap().unwrap();
            (file.file_name(), fs::read(file.path()).unwrap())
        });
        DirBuilder::new().recursive(true).mode(0o700).create(&cache).unwrap();
        fs::write(cache.join(name), engine).unwrap();
    }

    /// Runs the binary to its end, with empty input.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        self.spawn(args).finish()
    }

    /// Runs `moltbot agent --message`.
    #[track_caller]
    pub fn ask(&self, message: &str) -> Output {
        self.run(&["agent", "--message", message])
    }

    /// Starts `moltbot gateway` on a free port and waits until it is ready.
    ///
    /// [`TOKEN`] is put into the config. A config that is not plain JSON is left alone, and must hold it already.
    #[track_caller]
    pub fn gateway(&self) -> Gateway<'_> {
        if self.plain_config().is_some() {
            self.configure(json!({"gateway": {"auth": {"token": TOKEN}}}));
        }
        Gateway::start(self)
    }

    fn plain_config(&self) -> Option<Value> {
        fs::read(self.config_path()).map_or(Some(json!({})), |bytes| serde_json::from_slice(&bytes).ok())
    }
}

fn merge(base: &mut Value, patch: Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, patch) => *base = patch,
    }
}
