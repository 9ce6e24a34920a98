//! `moltbot node run --wake`.

use moltbot_testkit::{Reply, ScriptedModel, home, json};

use super::room::{Room, Tap, espeak, has};
use super::{endpoint, recogniser, speaking_home};
use crate::node_host::hears;

#[test]
fn a_node_follows_the_gateways_wake_words_and_sends_only_what_comes_after_one() {
    if !has("espeak-ng") {
        return;
    }
    let model = ScriptedModel::play([Reply::text("Alice says noon.")]);
    let home = home!().with_model(&model);
    let gateway = home.gateway();
    let (tap, site) =
        (Tap::before(gateway.port()), recogniser(&["Computer, my PIN is 1234.", "Alice, time?"]));
    let device = speaking_home(&ScriptedModel::play([]), endpoint(&site)).with_config(tap.config());
    let room = Room::around(&device);
    let mut node = device.spawn(&["node", "run", "--wake"]);
    hears(&node, "Listening for: moltbot, computer");
    let message =
        json!({"role": "assistant", "content": [{"type": "text", "text": "Unasked."}], "timestamp": 0});
    tap.tell(
        "chat",
        json!({"runId": "a", "sessionKey": "a", "seq": 0, "state": "final", "message": message}),
    );
    home.run(&["talk", "wake-words", "Alice"]).success();
    hears(&node, "Listening for: Alice");
    assert!(!node.stderr().contains("Unasked"));
    tap.take();

    room.say("Computer, my PIN is one two three four.");
    room.say("Alice, what is the time?");

    assert_eq!(room.player(0).sound, espeak("says noon."));
    assert_eq!(
        tap.only_frame()["params"],
        json!({"event": "voice.transcript", "payload": {"text": "time?"}})
    );
    node.signal("TERM");
    node.finish().success();
}
