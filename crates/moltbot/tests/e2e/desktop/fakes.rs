//! What this machine cannot have: a Mac, played by scripts, and a camera, played by ffmpeg's test pattern.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_testkit::{Home, home, json};

use super::{Operator, Picture, is_installed, lending, start_node};

/// Answers in the shapes of Peekaboo 4's documentation, and logs each input that it is told to send.
const PEEKABOO: &str = r#"
data() { echo "{\"success\":true,\"data\":$1}"; }
case "$1 $2" in
  "screen list") data '{"screens":[{"bounds":{"x":0,"y":0,"width":2048,"height":1536}}]}' ;;
  "permissions status")
    data '{"permissions":[{"name":"Screen Recording","isGranted":true},{"name":"Accessibility","isGranted":true}]}' ;;
  "see --mode=area") echo "$3" > "${6#--path=}"; data '{}' ;;
  "see --mode=frontmost")
    bounds='"bounds":{"x":100.5,"y":200,"width":80,"height":40}'
    data '{"ui_elements":[{"role":"button","title":"","label":"Send","is_actionable":true,'$bounds'},
                          {"role":"group","is_actionable":false,'$bounds'}]}' ;;
  "press f1")
    echo '{"success":false,"error":{"code":"PERMISSION_ERROR_EVENT_SYNTHESIZING","message":"Not granted."}}'; exit 1 ;;
  *) (IFS='|'; printf '%s\n' "$*") >> "$HOME/clawd/sent"; data '{}' ;;
esac
"#;

/// Lists one camera, and gives the real ffmpeg a test pattern in its place.
const FFMPEG: &str = r#"
if [ "$2" = -sources ]; then
  echo 'Auto-detected sources for video4linux2,v4l2:'
  if [ -e "$HOME/clawd/locked" ]; then
    echo '[video4linux2,v4l2 @ 0x1] Cannot open video device /dev/video0: Permission denied' >&2
  else
    echo '  /dev/video0 [Lid [HD]] (none)'
  fi
  exit
fi
[ "$4 $5 $6 $7" = '-f v4l2 -i /dev/video0' ] || exit 1
shift 7
PATH=${PATH#*:} exec ffmpeg -nostdin -loglevel error -f lavfi -i testsrc=size=640x480 "$@"
"#;

/// Puts shell scripts first on the `PATH`.
fn with_scripts(home: Home, scripts: &[(&str, &str)]) -> Home {
    let folder = home.path().join("bin");
    for (name, script) in scripts {
        let file = home.write(folder.join(name), format!("#!/bin/sh\n{script}"));
        fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
    }
    home.with_env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}

#[test]
fn peekaboo_is_given_points_and_text_that_stays_text() {
    let scripts = [("peekaboo", PEEKABOO), ("sips", r#"echo "$1 $2 $3" >> "$4""#)];
    let desk = with_scripts(lending(&["screen.*", "desktop.*"]), &scripts)
        .with_env("MOLTBOT_PEEKABOO", "~/bin/peekaboo");
    let home = home!();
    let gateway = home.gateway();
    let _node = start_node(&desk, &gateway);
    let mut owner = Operator(gateway.connect());
    assert_eq!(owner.offered("screen."), ["screen.snapshot"]);

    let seen = owner.invoke("screen.snapshot", json!({}));
    let made = "--region=0,0,2048,1536\n--resampleHeightWidth 768 1024\n";
    assert_eq!(seen["base64"], BASE64_STANDARD.encode(made));
    let button = json!({"kind": "button", "title": "Send", "x": 50, "y": 100, "width": 40, "height": 20});
    assert_eq!(seen["elements"], json!([button]));

    owner.invoke("desktop.click", json!({"x": 70, "y": 110, "button": "right"}));
    owner.invoke("desktop.type", json!({"text": "--help C:\\new 你好\r\n"}));
    owner.invoke("desktop.key", json!({"keys": ["Cmd+Shift+T", "backspace"]}));
    owner.assert_refused(
        "desktop.key",
        json!({"keys": ["f1", "a"]}),
        "PERMISSION_MISSING: Peekaboo: Not granted.",
    );
    let sent = desk.read("sent").replace("|--foreground|--json\n", "\n");
    let expected = [
        "click|--at=141,221|--global|--no-auto-focus|--right",
        r"type|--text=--help C:\\new 你好",
        "press|return",
        "press|cmd+shift+t",
        "press|delete",
    ];
    assert_eq!(sent.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_camera_gives_pictures_and_clips_until_its_permission_goes() {
    if !is_installed(&["ffmpeg"]) {
        return;
    }
    let (home, desk) = (home!(), with_scripts(lending(&["camera.*"]), &[("ffmpeg", FFMPEG)]));
    let gateway = home.gateway();
    let _node = start_node(&desk, &gateway);
    let mut owner = Operator(gateway.connect());

    assert_eq!(
        owner.invoke("camera.list", json!({})),
        json!({"devices": [{"id": "/dev/video0", "name": "Lid [HD]"}]})
    );
    assert_eq!(
        Picture::of(&owner.invoke("camera.snap", json!({"facing": "front", "maxWidth": 320}))).size,
        (320, 240)
    );
    assert_eq!(Picture::of(&owner.invoke("camera.clip", json!({"durationMs": 200}))).size, (640, 480));
    owner.assert_refused(
        "camera.snap",
        json!({"deviceId": desk.write("photo.jpg", "")}),
        "there is no camera",
    );

    desk.write("locked", "");
    owner.assert_refused("camera.snap", json!({}), "PERMISSION_MISSING");
}

#[test]
fn no_camera_is_offered_where_there_is_none() {
    let ffmpeg = "echo 'Auto-detected sources for video4linux2,v4l2:'";
    let (home, desk) = (home!(), with_scripts(lending(&["camera.*"]), &[("ffmpeg", ffmpeg)]));
    let gateway = home.gateway();
    let _node = start_node(&desk, &gateway);
    assert_eq!(Operator(gateway.connect()).offered("camera."), [""; 0]);
}
