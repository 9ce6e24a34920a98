//! `agents.defaults.sandbox`, with a Docker engine of the test's own and an image made of busybox.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use moltbot_testkit::{
    Home, Process, Reply, ScriptedModel, Value, assert_has_all, home, json, skip, wait_until,
};
use tempfile::TempDir;

struct Engine {
    daemon: Process,
    host: String,
    folder: TempDir,
}

impl Engine {
    fn start() -> Result<Self, String> {
        let has = |program| Command::new(program).arg("--help").output().is_ok();
        if !has("dockerd") || !has("/bin/busybox") {
            return Err("dockerd or busybox is not installed".into());
        }
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name).display().to_string();
        let host = format!("unix://{}", at("d.sock"));
        let daemon = Process::spawn(
            Command::new("dockerd")
                .args([
                    "-H",
                    &host,
                    "--data-root",
                    &at("data"),
                    "--exec-root",
                    &at("run"),
                    "--pidfile",
                    &at("pid"),
                ])
                .args(["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]),
        );
        let has_failed =
            || ["failed to start daemon", "root privileges"].iter().any(|it| daemon.stderr().contains(it));
        wait_until("dockerd listens or gives up", || {
            has_failed() || daemon.stderr().contains("API listen on")
        });
        if has_failed() {
            return Err(format!("dockerd will not start: {}", daemon.stderr().lines().last().unwrap()));
        }

        let bin = folder.path().join("image/bin");
        fs::create_dir_all(&bin).unwrap();
        fs::copy("/bin/busybox", bin.join("busybox")).unwrap();
        for applet in ["sh", "cat", "ls", "mv", "sleep", "tac", "id"] {
            symlink("busybox", bin.join(applet)).unwrap();
        }
        assert!(
            Command::new("tar")
                .args(["-cf", &at("image.tar"), "-C", &at("image"), "."])
                .status()
                .unwrap()
                .success()
        );
        let engine = Self { daemon, host, folder };
        engine.docker(&["import", engine.folder.path().join("image.tar").to_str().unwrap(), "busybox:test"]);
        Ok(engine)
    }

    fn docker(&self, args: &[&str]) -> String {
        Process::spawn(Command::new("docker").args(["-H", &self.host]).args(args)).finish().success()
    }

    fn containers(&self) -> usize {
        self.docker(&["ps", "--all", "--quiet"]).lines().count()
    }

    fn home(&self, settings: Value) -> Home {
        let home = sandboxed(json!({"mode": "all", "docker": {"image": "busybox:test"}}));
        home.with_env("DOCKER_HOST", &self.host)
            .with_config(json!({"agents": {"defaults": {"sandbox": settings}}}))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.daemon.signal("TERM");
        self.daemon.finish();
    }
}

fn sandboxed(settings: Value) -> Home {
    home!().with_config(json!({"agents": {"defaults": {"sandbox": settings}}}))
}

/// The output of a command line, or the error's message.
fn exec(home: &Home, line: &str) -> String {
    let code = format!(
        "console.log(await tools.exec({}).catch((error) => error.message))",
        json!({"command": line})
    );
    home.run(&["run", home.write("main.ts", code).to_str().unwrap()]).success()
}

/// A model that passes each message, from `sh` on, to `exec`.
fn obedient() -> ScriptedModel {
    ScriptedModel::answer(|request| match (request.last_tool_result(), request.last_user_text()) {
        (Some(result), _) => Reply::text(format!("Got {result}")),
        (None, text) => {
            let command = format!("sh {}", text.split_once("sh ").unwrap().1);
            Reply::call("exec", json!({"command": command, "background": text.contains("sleep")}))
        }
    })
}

/// One test, since an engine takes seconds to start and the counts of containers must be of one home's.
#[test]
fn programs_run_in_containers() {
    match Engine::start() {
        Ok(engine) => {
            a_shell_has_no_network_and_no_host_files(&engine);
            mounts_obey_the_policy_and_writes_can_be_undone(&engine);
            containers_end_with_their_session_or_after_a_crash(&engine);
        }
        Err(why) => skip(&why),
    }
}

fn a_shell_has_no_network_and_no_host_files(engine: &Engine) {
    let home = engine.home(json!({"docker": {"env": {"GREETING": "你好"}}}));
    home.write("notes.md", "host text");
    let script = "for n in 1 2; do echo $GREETING$n; done; ls /sys/class/net; cat notes.md; : > made; exit 3";
    let output = exec(&home, &format!("sh -c '{script}'; echo code $?"));
    assert_has_all(&output, &["你好1\n你好2\nlo\n", "No such file", "code 3"]);
    assert!(!home.workspace().join("made").exists());
    assert_has_all(&exec(&home, "echo in | sh -c 'cat; ls' | busybox tac"), &["made\nin\n"]);

    home.configure(json!({"agents": {"defaults": {"sandbox": {"workspaceAccess": "ro"}}}}));
    assert_has_all(&exec(&home, "sh -c 'cat notes.md; : > notes.md'"), &["host text", "Read-only"]);
    home.configure(json!({"agents": {"defaults": {"sandbox": {"docker": {"image": "absent:test"}}}}}));
    assert_has_all(&exec(&home, "sh -c id"), &["nothing was run", "docker pull absent:test"]);
    assert_eq!(engine.containers(), 0);
}

fn mounts_obey_the_policy_and_writes_can_be_undone(engine: &Engine) {
    let home = engine.home(json!({"workspaceAccess": "rw", "docker": {"binds": ["~:/host:ro"]}}));
    home.configure(json!({"policy": {"fs": {"deny": [".env", "deep/private"]}}}));
    home.write(home.path().join("granted.txt"), "granted text");
    for path in ["a,\"b\"/.env", "deep/private/key", "../.ssh/id", "../.moltbot/note"] {
        home.write(path, "hidden text");
    }
    home.write(".git/config", "[core]\n");
    home.write("notes.md", "before");
    let script = "cat /host/granted.txt a,*/.env deep/private/key /host/.ssh/id /host/.moltbot/note /host/clawd/deep/private/key
        mv deep moved; echo x >> .git/config; echo after > notes.md";
    let output = exec(&home, &format!("sh -c '{script}'"));
    assert!(output.contains("granted text") && !output.contains("hidden text"), "{output}");
    assert_eq!([home.read("notes.md"), home.read(".git/config")], ["after\n", "[core]\n"]);
    assert_eq!(home.read("deep/private/key"), "hidden text");
    home.run(&["undo"]).success();
    assert_eq!(home.read("notes.md"), "before");

    home.configure(
        json!({"agents": {"defaults": {"sandbox": {"docker": {"binds": ["~/.moltbot:/state"]}}}}}),
    );
    assert_has_all(&exec(&home, "sh -c id"), &["not allowed to mount"]);
}

fn containers_end_with_their_session_or_after_a_crash(engine: &Engine) {
    let model = obedient();
    let home = engine.home(json!({"mode": "non-main"})).with_model(&model);
    home.configure(json!({"policy": {"otherwise": "deny"}}));
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_has_all(&socket.chat("main", "sh -c id"), &["not allowed"]);
    socket.chat("one", "sh -c 'echo kept > /tmp/file; sleep 999'");
    assert_has_all(&socket.chat("one", "sh -c 'cat /tmp/file'"), &["kept"]);
    assert_has_all(&socket.chat("two", "sh -c 'cat /tmp/file'"), &["No such file"]);
    assert_eq!(engine.containers(), 1);
    socket.call("sessions.reset", json!({"key": "one"}));
    wait_until("the session's container is gone", || engine.containers() == 0);
    assert_has_all(&socket.chat("one", "sh -c 'cat /tmp/file'"), &["No such file"]);

    socket.chat("two", "sh -c 'sleep 999'");
    gateway.kill();
    assert_eq!(engine.containers(), 1);
    gateway.restart();
    assert_eq!(engine.containers(), 0);
}

#[test]
fn without_docker_nothing_runs_on_the_host() {
    let rule =
        json!({"policy": {"spawn": {"allow": [{"argv": ["/bin/sh", "-c", ": > ran"], "write": ["."]}]}}});
    let home = sandboxed(json!({"mode": "all", "workspaceAccess": "rw"})).with_config(rule);
    let (socket, nowhere) =
        (format!("unix://{}/absent.sock", home.path().display()), home.path().join("bin"));
    let home = home.with_env("DOCKER_HOST", socket);
    assert_has_all(&exec(&home, "/bin/sh -c ': > ran'"), &["only in a container, so nothing was run"]);
    let home = home.with_env("PATH", nowhere);
    assert_has_all(&exec(&home, "/bin/sh -c ': > ran'"), &["docker is not installed"]);
    assert!(!home.workspace().join("ran").exists());
}
