//! The terminal chat, on a pseudo-terminal that util-linux's `script` provides.

use std::process::Command;

use moltbot_testkit::{Gate, Home, Process, home, wait_until};

use super::echo;

/// What the line editor prints when it is ready for keys.
const READY: &str = "\x1b[?2004h";

/// Runs a shell line, in which `$MOLTBOT` is the binary, on a terminal. Its screen is the process's output.
pub fn on_terminal(home: &Home, line: &str) -> Option<Process> {
    if Command::new("script").arg("--version").output().is_err() {
        moltbot_testkit::skip("the terminal, as `script` is not installed");
        return None;
    }
    let moltbot = home.command();
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", line, "/dev/null"]);
    script.current_dir(home.path()).env_clear();
    script.envs(moltbot.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.env("MOLTBOT", moltbot.get_program()).env("TERM", "xterm").env("MOLTBOT_GATEWAY_PORT", "0");
    Some(Process::spawn(&mut script))
}

pub struct Terminal {
    pub process: Process,
    prompts: usize,
}

impl Terminal {
    pub fn open(home: &Home) -> Option<Self> {
        Some(Self { process: on_terminal(home, "exec \"$MOLTBOT\"")?, prompts: 0 })
    }

    pub fn wait_for_prompt(&self) {
        wait_until("there is a prompt", || self.process.stdout().matches(READY).count() > self.prompts);
    }

    pub fn enter(&mut self, keys: &str) {
        self.wait_for_prompt();
        self.prompts += 1;
        self.process.send(keys);
    }

    pub fn leave(mut self) -> String {
        self.enter("\x04");
        self.process.finish().success()
    }
}

#[test]
fn a_chat_takes_pastes_stops_on_ctrl_c_and_remembers_its_lines() {
    let gate = Gate::new();
    let model = echo(&gate);
    let home = home!().with_model(&model);
    let Some(mut terminal) = Terminal::open(&home) else { return };
    terminal.enter("hold\r");
    terminal.process.wait_for_stdout("Holding");
    terminal.process.send("\x03");
    terminal.enter("\x1b[200~one\r两\x1b[201~\r");
    let screen = terminal.leave();
    assert!(["ws://127.0.0.1:", "Stopped.", "re 两"].iter().all(|text| screen.contains(text)), "{screen}");
    assert!(model.request(1).last_user_text().ends_with("one\n两"));

    let mut terminal = Terminal::open(&home).unwrap();
    terminal.enter("\x1b[A\r");
    terminal.leave();
    assert!(model.request(2).last_user_text().ends_with("one\n两"));
}

#[test]
fn a_chat_joins_the_running_gateway_and_carries_on_without_it() {
    let model = echo(&Gate::new());
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    let Some(mut terminal) = Terminal::open(&home) else { return };
    terminal.enter("a\r");
    terminal.wait_for_prompt();
    gateway.terminate().success();
    terminal.enter("b\r");
    let screen = terminal.leave();
    assert!(["Joined the gateway", "re a", "re b"].iter().all(|text| screen.contains(text)), "{screen}");
}
