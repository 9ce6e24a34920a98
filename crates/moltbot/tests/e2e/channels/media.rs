//! Files, images and voice notes, in and out.

use moltbot_testkit::apps::{Attachment, FakeApp, FileKind, OWNER};
use moltbot_testkit::{Reply, assert_has, json};

use super::Scene;

on_every_app!(every_kind_of_file_comes_in_and_goes_out_unchanged, a_file_over_the_limit_costs_only_itself);

/// Its signature, then a header for one pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

fn every_kind_of_file_comes_in_and_goes_out_unchanged<A: FakeApp>() {
    let scene = Scene::<A>::replying(|line| {
        let path = line.split_once("[Attached file, saved as ")?.1.strip_suffix(']')?;
        Some(Reply::call(
            "message",
            json!({"action": "send", "media": path, "asVoice": path.ends_with(".ogg")}),
        ))
    });
    let _gateway = scene.start();
    let table = Attachment::new("sales.csv", "text/csv", "month,total\r\nMärz,7\r\n");

    for file in [table, Attachment::new("dot.png", "image/png", PNG), Attachment::voice_note()] {
        scene.app.say(OWNER.says("").with_file(file.clone()));
        let is_echo = |sent: &Attachment| sent.bytes == file.bytes;
        let echo =
            scene.app.stage().wait_for(OWNER.chat(), |message| message.file.as_ref().is_some_and(is_echo));
        let echo = echo.file.unwrap();
        assert_eq!(echo.kind, file.kind);
        if file.kind == FileKind::File {
            assert!(echo.name.ends_with("sales.csv"), "{}", echo.name);
        }
    }
    assert_has(&scene.model.request(2).body.to_string(), ";base64,iVBORw0KGgo");
    assert_has(&scene.model.request(4).last_user_text(), "voice note");
}

fn a_file_over_the_limit_costs_only_itself<A: FakeApp>() {
    let scene = Scene::<A>::new().with_settings(json!({"mediaMaxMb": 0.01}));
    let _gateway = scene.start();

    scene.app.say(OWNER.says("see this").with_file(Attachment::new("big.txt", "text/plain", [b'x'; 20_000])));

    let told = scene.model.request(0).last_user_text();
    assert_has(&told, "see this");
    assert_has(&told, "could not be fetched");
}
