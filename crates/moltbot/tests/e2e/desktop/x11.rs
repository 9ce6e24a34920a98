//! Real X11 programs, a real window manager and a Tk window, on an Xvfb of the test's own.

use std::process::Command;

use moltbot_testkit::{
    Home, ModelRequest, Process, Reply, ScriptedModel, Socket, Value, home, json, wait_until,
};

use super::{Operator, Picture, is_installed, lending, start_node};

const PROGRAMS: &[&str] =
    &["Xvfb", "ffmpeg", "openbox", "wish", "xauth", "xdotool", "xmodmap", "xrandr", "xwininfo"];
const TEXT: &str = "--help -x $HOME \\n 你好，世界！ÉéЖж key a\n\tsecond line";

struct Display {
    name: String,
    home: Home,
    programs: Vec<Process>,
    server: Process,
}

impl Display {
    /// It is larger than any screenshot, so every coordinate must be scaled.
    fn start(options: &[&str]) -> Self {
        let fixed = ["-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", "2560x1440x24"];
        let server = Process::spawn(Command::new("Xvfb").args(fixed).args(options));
        Self { name: format!(":{}", server.wait_for_line("")), home: home!(), programs: Vec::new(), server }
    }

    fn spawn(&self, program: &str, args: &[&str]) -> Process {
        Process::spawn(
            Command::new(program).args(args).env("DISPLAY", &self.name).env("HOME", self.home.path()),
        )
    }

    fn run(&self, program: &str, args: &[&str]) -> String {
        self.spawn(program, args).finish().success()
    }

    fn start_window_manager(&mut self) {
        let manager = self.spawn("openbox", &["--startup", "echo managing"]);
        manager.wait_for_line("managing");
        self.programs.push(manager);
    }

    fn open_window(&self) -> Process {
        let window =
            self.spawn("wish", &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/desktop/window.tcl")]);
        window.wait_for_line("ready");
        wait_until("the window is drawn", || self.shows_red());
        window
    }

    fn shows_red(&self) -> bool {
        let grab =
            ["-f", "x11grab", "-i", &self.name, "-frames:v", "1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"];
        Command::new("ffmpeg").args(grab).output().unwrap().stdout.chunks(3).any(|pixel| pixel == [255, 0, 0])
    }

    fn lending(&self, commands: &[&str]) -> Home {
        lending(commands).with_env("DISPLAY", &self.name)
    }
}

impl Drop for Display {
    /// Killed outright, the server would leave its socket behind.
    fn drop(&mut self) {
        self.server.signal("TERM");
        self.server.finish();
    }
}

fn nodes(args: Value) -> Reply {
    Reply::call("tool_call", json!({"id": "nodes", "args": args}))
}

#[track_caller]
fn answer(owner: &mut Socket, command: &str, decision: &str) {
    let question = owner.event("exec.approval.requested");
    assert!(question.to_string().contains(command), "{question}");
    owner.call("exec.approval.resolve", json!({"id": question["id"], "decision": decision}));
}

fn picture_in(request: &ModelRequest) -> Picture {
    let body = request.body.to_string();
    Picture::decode(body.split_once("data:image/jpeg;base64,").unwrap().1.split('"').next().unwrap())
}

#[test]
fn the_agent_sees_a_real_window_clicks_it_and_types_into_it() {
    if !is_installed(PROGRAMS) {
        return;
    }
    let mut display = Display::start(&[]);
    display.start_window_manager();
    let window = display.open_window();
    let keyboard = display.run("xmodmap", &["-pke"]);

    // The model knows where to click only from the pixels that it is sent.
    let model = ScriptedModel::answer(|request| match request.tool_results().len() {
        0 => nodes(json!({"action": "screenshot"})),
        1 => {
            let (x, y) = picture_in(request).middle_of_red().unwrap();
            nodes(json!({"action": "click", "x": x, "y": y}))
        }
        2 => nodes(json!({"action": "type", "text": format!("{TEXT}?")})),
        3 => nodes(json!({"action": "key", "keys": ["Backspace", "Ctrl+S"]})),
        _ => Reply::text("Saved."),
    });
    let rule = json!({"node": "desk", "commands": ["screen.snapshot", "desktop.*"]});
    let home = home!().with_model(&model).with_config(json!({"policy": {"nodes": {"allow": [rule]}}}));
    let (gateway, desk) = (home.gateway(), display.lending(&["screen.*", "desktop.*"]));
    let _node = start_node(&desk, &gateway);

    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "Write it down.");
    // What a screen shows is outside text, so the rule alone does not let the model act on it.
    for command in ["desktop.click", "desktop.type", "desktop.key"] {
        answer(&mut owner, command, "allow-once");
    }
    owner.chat_end(&run);
    let request = model.request(4);
    assert_eq!(request.tool_results()[1..], ["Done."; 3]);
    window.wait_for_stdout(">\n");
    assert_eq!(window.stdout(), format!("ready\nclicked\nsaved <{TEXT}>\n"));
    let unused_keys = |map: &str| map.lines().filter(|line| line.trim_end().ends_with('=')).count();
    assert_eq!(unused_keys(&display.run("xmodmap", &["-pke"])), unused_keys(&keyboard));

    // The list agrees with the picture: the square's middle is 52 screen pixels from the window's corner.
    let (seen, picture) =
        (request.tool_results()[0].lines().next().unwrap().parse::<Value>().unwrap(), picture_in(&request));
    assert_eq!((picture.size, &seen["width"], &seen["height"]), ((1365, 768), &json!(1365), &json!(768)));
    let [listed] = seen["windows"].as_array().unwrap().as_slice() else { panic!("{seen}") };
    assert_eq!((&listed["title"], &listed["width"]), (&json!("记事本: (\"draft\")"), &json!(320)));
    let (x, y) = picture.middle_of_red().unwrap();
    for (middle, corner) in [(x, &listed["x"]), (y, &listed["y"])] {
        assert!((middle as u64).abs_diff(corner.as_u64().unwrap() + 28) <= 3, "{x},{y} in {listed}");
    }
}

#[test]
fn the_pointer_follows_the_latest_screenshot_on_any_screen() {
    if !is_installed(PROGRAMS) {
        return;
    }
    let display = Display::start(&[]);
    let window = display.open_window();
    display.run("xrandr", &["--setmonitor", "*left", "1280/300x1440/300+0+0", "screen"]);
    display.run("xrandr", &["--setmonitor", "right", "1280/300x720/200+1280+720", "none"]);
    let (home, desk) = (home!(), display.lending(&["screen.*", "desktop.*"]));
    let gateway = home.gateway();
    let _node = start_node(&desk, &gateway);
    let mut owner = Operator(gateway.connect());

    owner.assert_refused("desktop.click", json!({"x": 1, "y": 1}), "take a new one first");
    let main = owner.invoke("screen.snapshot", json!({}));
    assert_eq!((&main["screens"], &main["windows"]), (&json!(2), &json!([])));
    let (x, y) =
        Picture::of(&owner.invoke("screen.snapshot", json!({"screenIndex": 1}))).middle_of_red().unwrap();
    for (command, params, words) in [
        ("screen.snapshot", json!({"screenIndex": 2}), "below 2"),
        ("screen.record", json!({"durationMs": 60_001}), "from 1 to 60000"),
        ("desktop.click", json!({"x": 1280, "y": 1}), "outside the screenshot, which is 1280x720"),
        ("desktop.click", json!({"x": x, "y": y, "modifiers": "shift"}), "unknown field `modifiers`"),
        ("desktop.scroll", json!({"x": x, "y": y, "direction": "down", "amount": 0}), "from 1 to 100"),
        ("desktop.key", json!({"keys": ["a", "hyper+a"]}), "\"hyper+a\" is not a key"),
        ("desktop.key", json!({"keys": ["exec"]}), "\"exec\" is not a key"),
        ("desktop.type", json!({"text": "a\u{1b}"}), "cannot be typed"),
        ("desktop.type", json!({"text": "字".repeat(10_001)}), "from 1 to 10000 characters"),
    ] {
        owner.assert_refused(command, params, words);
    }
    owner.invoke("desktop.click", json!({"x": x, "y": y, "button": "right", "double": true}));
    owner.invoke("desktop.scroll", json!({"x": x, "y": y, "direction": "down", "amount": 2}));
    owner.invoke("desktop.drag", json!({"x": x, "y": y, "toX": 700, "toY": 250}));
    window.wait_for_line("dropped");
    assert_eq!(window.stdout(), "ready\nright twice\nwheel down\nwheel down\nclicked\ndropped at 1980,970\n");

    let recording = Picture::of(&owner.invoke("screen.record", json!({"screenIndex": 1, "durationMs": 300})));
    assert_eq!((recording.size, recording.middle_of_red().is_some()), ((1280, 720), true));

    display.run("xrandr", &["--delmonitor", "right"]);
    owner.assert_refused("desktop.click", json!({"x": x, "y": y}), "take a new one first");
}

#[test]
fn both_policies_must_name_the_desktop() {
    if !is_installed(PROGRAMS) {
        return;
    }
    let display = Display::start(&[]);
    let click = || nodes(json!({"action": "click", "x": 5, "y": 5}));
    let model = ScriptedModel::play([click(), click(), Reply::text("No.")]);
    let everything = json!({"policy": {"nodes": {"allow": [{"node": "*", "commands": ["*"]}]}}});
    let (home, desk) = (home!().with_model(&model).with_config(everything), display.lending(&["*"]));
    let gateway = home.gateway();
    let _node = start_node(&desk, &gateway);

    let mut owner = gateway.connect();
    let run = owner.start_chat("main", "Click.");
    for decision in ["deny", "allow-once"] {
        answer(&mut owner, "desktop.click", decision);
    }
    owner.chat_end(&run);
    let results = model.request(2).tool_results();
    assert!(results[0].contains("desktop.click") && !results[0].contains("policy.lend"), "{}", results[0]);
    assert!(results[1].contains("policy.lend"), "{}", results[1]);
}

#[test]
fn a_display_that_refuses_the_node_is_a_missing_permission() {
    if !is_installed(PROGRAMS) {
        return;
    }
    let home = home!();
    let cookies = home.write("cookies", "").display().to_string();
    let add = ["-f", &cookies, "add", ":0", ".", "00112233445566778899aabbccddeeff"];
    Process::spawn(Command::new("xauth").args(add)).finish().success();
    let display = Display::start(&["-auth", &cookies]);
    let (gateway, desk) = (home.gateway(), display.lending(&["screen.*", "desktop.*"]));
    let _node = start_node(&desk, &gateway);
    for (command, params) in [("screen.snapshot", json!({})), ("desktop.type", json!({"text": "a"}))] {
        Operator(gateway.connect()).assert_refused(command, params, "PERMISSION_MISSING");
    }
}

#[test]
fn no_screen_is_offered_without_a_display_or_under_wayland() {
    if !is_installed(PROGRAMS) {
        return;
    }
    let display = Display::start(&[]);
    let lent = ["screen.*", "desktop.*"];
    let wayland = display.lending(&lent).with_env("WAYLAND_DISPLAY", "wayland-test");
    for (desk, is_wayland) in [(lending(&lent), false), (wayland, true)] {
        let home = home!();
        let gateway = home.gateway();
        let node = start_node(&desk, &gateway);
        let mut owner = Operator(gateway.connect());
        assert_eq!([owner.offered("screen."), owner.offered("desktop.")].concat(), [""; 0]);
        assert_eq!(node.stderr().contains("Wayland"), is_wayland);
    }
}
