//! The background service. `PATH` holds only a stand-in service manager, which starts what the service file says.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use moltbot_testkit::{Home, Reply, ScriptedModel, home, json};

const UNIT: &str = ".config/systemd/user/moltbot-gateway.service";
/// Every character that a `.env` file could take for syntax.
const KEY: &str = r#"sk-$HOME "a" 'b' \n #c"#;

const STAND_IN: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
echo "$*" >> "$HOME/calls"
start() {
    eval "set -- $1"
    env -i "$@" < /dev/null > "$HOME/service.log" 2>&1 &
    echo $! > "$HOME/pid"
}
stop() {
    [ -e "$HOME/pid" ] || return 0
    kill "$(cat "$HOME/pid")"
    rm "$HOME/pid"
    while [ -n "$(find "$HOME" -maxdepth 2 -name gateway.json)" ]; do sleep 0.1; done
}
case "$*" in
    *is-active* | print*) [ -e "$HOME/pid" ] ;;
    *stop* | bootout*) stop ;;
    *daemon-reload) [ ! -e "$HOME/no-bus" ] || { echo "Failed to connect to bus" >&2; exit 1; } ;;
    "--user start"*)
        unit="$HOME/.config/systemd/user/$3"
        start "$({ sed -n 's/^Environment=//p' "$unit"; sed -n 's/^ExecStart=//p' "$unit"; } | sed 's/%%/%/g' | tr '\n' ' ')" ;;
    bootstrap*)
        start "$({
            sed -n 's|^    <key>\(.*\)</key><string>\(.*\)</string>|"\1=\2"|p' "$3"
            sed -n 's|.*<array><string>\(.*\)</string><string>\(.*\)</string>.*|"\1" \2|p' "$3"
        } | sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g' | tr '\n' ' ')" ;;
esac
"#;

/// A home whose service, if it runs, is killed on drop.
pub struct Managed(pub Home);

impl Managed {
    pub fn by(manager: &str, home: Home) -> Self {
        let folder = home.path().join("bin");
        let program = home.write(folder.join(manager), STAND_IN);
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        Self(home.with_env("PATH", folder))
    }

    /// Puts one of this machine's programs on the home's `PATH`, if it has it.
    pub fn lend(&self, program: &str) {
        let path = std::env::var_os("PATH").unwrap();
        if let Some(real) =
            std::env::split_paths(&path).map(|folder| folder.join(program)).find(|it| it.is_file())
        {
            std::os::unix::fs::symlink(real, self.0.path().join("bin").join(program)).unwrap();
        }
    }

    pub fn is_up(&self) -> bool {
        self.0.run(&["gateway", "status"]).code == Some(0)
    }

    fn gateway(&self, action: &str) -> String {
        self.0.run(&["gateway", action]).success()
    }

    fn read(&self, path: &str) -> String {
        self.0.read(self.0.path().join(path))
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        if let Ok(pid) = fs::read_to_string(self.0.path().join("pid")) {
            let _ = Command::new("kill").args(["-s", "KILL", pid.trim()]).status();
        }
    }
}

#[test]
fn a_service_is_installed_stopped_started_and_removed() {
    for (manager, folder) in [("systemctl", ".config/systemd/user"), ("launchctl", "Library/LaunchAgents")] {
        let home = home!().with_env("MOLTBOT_STATE_DIR", "~/100% 状态 & <more>");
        let service = Managed::by(manager, home);
        let files = || fs::read_dir(service.0.path().join(folder)).unwrap().count();
        assert!(service.0.run(&["gateway", "start"]).failure().contains("not installed"));

        assert!(service.gateway("install").contains("running in the background"));
        assert!(service.is_up() && files() == 1);
        assert!(!service.read("service.log").contains("ticket="));
        let first = service.read("pid");
        service.gateway("start");
        assert_eq!(service.read("pid"), first);
        service.gateway("restart");
        assert!(service.is_up() && service.read("pid") != first);
        service.gateway("stop");
        assert!(!service.is_up());
        service.gateway("start");
        assert!(service.is_up());

        let state = service.0.path().join("100% 状态 & <more>");
        service.0.write(state.join("moltbot.json"), "{ broken");
        service.gateway("uninstall");
        assert!(files() == 0 && state.join("moltbot.db").exists() && !state.join("gateway.json").exists());
    }
}

#[test]
fn keys_in_the_shell_are_named_and_reach_the_service_outside_its_file() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let home = home!()
        .with_model(&model)
        .with_config(json!({"models": {"providers": {"scripted": {"apiKey": "${MY_KEY}"}}}}))
        .with_env("MY_KEY", KEY)
        .with_env("GROQ_API_KEY", "gsk-shell")
        .with_env("UNRELATED_API_KEY", "not-ours")
        .with_env("FTP_PROXY", "http://me:hidden@127.0.0.1:1");
    home.write(home.state().join(".env"), "# mine\r\nOLD=1");
    let service = Managed::by("systemctl", home);

    let output = service.0.run(&["gateway", "install"]);
    assert!(
        output.stderr.contains("GROQ_API_KEY, MY_KEY.") && output.stderr.contains("--copy-env"),
        "{output:?}"
    );
    assert!(
        service
            .0
            .run(&["configure", "--auth-choice", "skip"])
            .stderr
            .contains("the background service lacks")
    );
    assert_eq!(service.read(".moltbot/.env"), "# mine\r\nOLD=1");

    service.0.run(&["gateway", "install", "--copy-env"]).success();
    let (unit, kept) = (service.read(UNIT), service.read(".moltbot/.env"));
    assert!(["sk-", "not-ours", "hidden"].iter().all(|secret| !unit.contains(secret)), "{unit}");
    assert!(kept.starts_with("# mine\r\nOLD=1\n") && !kept.contains("not-ours"), "{kept}");
    service.0.ask("hi").success();
    assert_eq!(model.request(0).header("authorization"), Some(format!("Bearer {KEY}").as_str()));
    assert!(!service.0.run(&["gateway", "install"]).stderr.contains("MY_KEY"));
}

#[test]
fn a_profile_has_a_unit_of_its_own_that_systemd_accepts() {
    let service = Managed::by("systemctl", home!().with_env("TZ", "a \"b\" \\ %h $c"));
    service.0.run(&["--profile", "work", "gateway", "install", "--port", "0"]).success();
    assert!(service.0.path().join(".moltbot-work/gateway.json").exists() && !service.0.state().exists());
    assert!(service.read("calls").contains("--user enable moltbot-gateway-work.service"));

    let unit = service.0.path().join(".config/systemd/user/moltbot-gateway-work.service");
    let Ok(verdict) = Command::new("systemd-analyze").arg("verify").arg(unit).output() else {
        return moltbot_testkit::skip("systemd's own check, as systemd-analyze is not installed");
    };
    let complaints = String::from_utf8_lossy(&verdict.stderr);
    assert!(verdict.status.success() && !complaints.contains("moltbot"), "{complaints}");
}

#[test]
fn install_refuses_what_would_not_run_or_is_not_its_own() {
    let service = Managed::by("systemctl", home!().with_env("DESK", "/nowhere"));
    let (home, unit) = (&service.0, service.0.path().join(UNIT));
    let refusal = || home.run(&["gateway", "install"]).failure();

    home.write_config("{ agents: { defaults: { workspace: '${DESK}' } } }");
    assert!(refusal().contains("DESK is not set") && !unit.exists());
    home.write_config("{}");
    let no_bus = home.write(home.path().join("no-bus"), "");
    assert!(refusal().contains("Failed to connect to bus") && !unit.exists());
    fs::remove_file(no_bus).unwrap();

    home.write(&unit, "[Service]\nExecStart=/usr/bin/node gateway\n");
    assert!(refusal().contains("--force"));
    home.run(&["gateway", "uninstall"]).success();
    let _foreground = home.gateway();
    assert!(
        home.run(&["gateway", "install", "--force"])
            .failure()
            .contains("already running outside the service")
    );
    assert!(service.read(&format!("{UNIT}.bak")).contains("node"));
}
