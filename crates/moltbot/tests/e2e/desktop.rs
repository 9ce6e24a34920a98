//! A real node's screen, mouse, keyboard and camera.

mod fakes;
mod x11;

use std::io::Write;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_testkit::{Gateway, Home, Process, Socket, TOKEN, Value, home, json, skip, wait_until};

fn is_installed(programs: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = |name: &&&str| !std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    programs.iter().find(is_missing).inspect(|name| skip(&format!("{name} is not installed"))).is_none()
}

/// The home of a node whose owner lends `commands`.
fn lending(commands: &[&str]) -> Home {
    home!().with_config(json!({"policy": {"lend": {"allow": commands}}}))
}

fn start_node(home: &Home, gateway: &Gateway) -> Process {
    let url = format!("ws://127.0.0.1:{}", gateway.port());
    let node = home.spawn(&["node", "run", "--url", &url, "--token", TOKEN, "--display-name", "Desk"]);
    wait_until("the node connects", || node.stderr().contains("Connected to"));
    node
}

struct Operator(Socket);

impl Operator {
    fn try_invoke(&mut self, command: &str, params: Value) -> Result<Value, Value> {
        let call = json!({"nodeId": "desk", "command": command, "params": params, "timeoutMs": 100_000});
        self.0.try_call("node.invoke", call).map(|mut result| result["payload"].take())
    }

    #[track_caller]
    fn invoke(&mut self, command: &str, params: Value) -> Value {
        self.try_invoke(command, params).unwrap()
    }

    #[track_caller]
    fn assert_refused(&mut self, command: &str, params: Value, words: &str) {
        let error = self.try_invoke(command, params).unwrap_err();
        assert!(error["message"].as_str().unwrap().contains(words), "{words:?} is not in {error}");
    }

    /// The node's commands that begin with `family`.
    fn offered(&mut self, family: &str) -> Vec<String> {
        let node = self.0.call("node.describe", json!({"nodeId": "desk"}));
        let commands = node["commands"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        commands.filter(|name| name.starts_with(family)).map(str::to_owned).collect()
    }
}

/// A picture, or a recording's first frame, as ffmpeg decodes it.
struct Picture {
    size: (usize, usize),
    rgb: Vec<u8>,
}

impl Picture {
    fn decode(base64: &str) -> Self {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&BASE64_STANDARD.decode(base64).unwrap()).unwrap();
        let to_ppm = ["-frames:v", "1", "-c:v", "ppm", "-f", "image2pipe", "-"];
        let ppm = Command::new("ffmpeg").arg("-i").arg(file.path()).args(to_ppm).output().unwrap().stdout;
        let parts: Vec<_> = ppm.splitn(5, u8::is_ascii_whitespace).collect();
        let side = |index: usize| str::from_utf8(parts[index]).unwrap().parse().unwrap();
        Self { size: (side(1), side(2)), rgb: parts[4].to_vec() }
    }

    fn of(result: &Value) -> Self {
        Self::decode(result["base64"].as_str().unwrap())
    }

    fn middle_of_red(&self) -> Option<(usize, usize)> {
        let pixels = self.rgb.chunks(3).enumerate();
        let red: Vec<_> =
            pixels.filter(|(_, it)| it[0] > 200 && it[1] < 60 && it[2] < 60).map(|it| it.0).collect();
        let (first, last, width) = (red.first()?, red.last()?, self.size.0);
        Some(((first % width).midpoint(last % width), (first / width).midpoint(last / width)))
    }
}
