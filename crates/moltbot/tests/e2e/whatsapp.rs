//! WhatsApp through the gateway, with a fake in place of the companion program.

mod companion;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use moltbot_testkit::{Home, Reply, ScriptedModel, home, json, wait_until};

use self::companion::{Companions, LID, NUMBER};

const OWNER: &str = "15550100111@s.whatsapp.net";
const FRIEND: &str = "15550100122@s.whatsapp.net";
const GROUP: &str = "120363000@g.us";

#[test]
fn strangers_get_a_code_and_the_owner_gets_answers_across_a_crash() {
    let model = echo();
    let (home, companions) = linked(&model);
    let _gateway = home.gateway();
    let mut companion = companions.next().connect();

    companion.deliver("77@lid", "hidden number", json!({}));
    let [chat, text] = companion.sent();
    assert!(chat == "77@lid" && text.contains("Pairing code"), "{chat} {text}");
    companion.deliver(OWNER, "a status", json!({"chat": "status@broadcast"}));
    companion.deliver(NUMBER, "typed on the phone", json!({"chat": OWNER, "is_own": true}));
    companion.deliver(OWNER, "**one**", json!({}));
    assert_eq!(companion.sent(), [OWNER, "re *one*"]);
    companion.deliver(OWNER, "two", json!({}));
    assert_eq!(companion.sent(), [OWNER, "re two"]);

    drop(companion);
    let mut companion = companions.next().connect();
    companion.deliver(OWNER, "two", json!({}));
    companion.deliver(OWNER, "three", json!({}));
    assert_eq!(companion.sent(), [OWNER, "re three"]);
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_group_is_answered_when_it_mentions_either_id() {
    let model = echo();
    let (home, companions) = linked(&model);
    let _gateway = home.gateway();
    let mut companion = companions.next().connect();

    companion.deliver(OWNER, "chatter", json!({"chat": GROUP}));
    companion.deliver(OWNER, "lunch @900100", json!({"chat": GROUP, "mentions": [LID]}));
    let reply = companion.answer("send", "SENT");
    assert_eq!(
        reply,
        json!({"do": "send", "chat": GROUP, "body": {"text": "re lunch"}, "reply_to": "id of lunch @900100"})
    );
    companion.deliver(
        OWNER,
        "where",
        json!({"chat": GROUP, "quoted": {"sender": NUMBER, "text": "re lunch"}}),
    );
    assert_eq!(companion.sent(), [GROUP, "re where"]);
}

#[test]
fn on_a_personal_number_only_the_chat_with_oneself_is_answered() {
    let model = echo();
    let (home, companions) = linked(&model);
    home.configure(json!({
        "channels": {"whatsapp": {"selfChatMode": true, "groupPolicy": "open"}},
        "commands": {"ownerAllowFrom": ["whatsapp:+1 555 010 0100"]},
    }));
    let _gateway = home.gateway();
    let mut companion = companions.next().connect();

    companion.deliver(FRIEND, "dinner?", json!({}));
    companion.deliver(NUMBER, "gladly", json!({"chat": FRIEND, "is_own": true}));
    companion.deliver(FRIEND, "@900100 are you coming", json!({"chat": GROUP, "mentions": [LID]}));
    companion.deliver(LID, "note", json!({"is_own": true}));

    assert_eq!(companion.sent(), [NUMBER, "re note"]);
    assert_eq!(model.requests().len(), 1);
    assert!(!home.run(&["pairing", "list", "whatsapp", "--json"]).success().contains("15550100122"));
}

#[test]
fn a_forwarded_message_is_never_a_command() {
    let model = ScriptedModel::play([Reply::text("Read.")]);
    let (home, companions) = linked(&model);
    let _gateway = home.gateway();
    let mut companion = companions.next().connect();

    companion.deliver(OWNER, "/undo", json!({"is_forwarded": true}));
    assert_eq!(companion.sent(), [OWNER, "Read."]);
    assert!(model.request(0).last_user_text().ends_with(r#"written by somebody else: "/undo"]"#));
}

#[test]
fn files_and_voice_notes_go_both_ways() {
    let send = |file| json!({"action": "send", "media": file, "asVoice": true});
    let model = ScriptedModel::play([
        Reply::call("message", send("a.ogg")),
        Reply::call("message", send("b.mp3")),
        Reply::text("Done."),
    ]);
    let (home, companions) = linked(&model);
    home.write("a.ogg", "OggS");
    home.write("b.mp3", "ID3");
    let _gateway = home.gateway();
    let mut companion = companions.next().connect();

    let attachment =
        json!({"kind": "file", "name": "list.txt", "mime_type": "text/plain", "size": 4, "handle": "h1"});
    companion.deliver(OWNER, "Read this out", json!({"attachment": attachment}));
    assert_eq!(companion.answer("download", "bWlsaw==")["handle"], "h1");
    let files = [(); 2].map(|()| companion.answer("send", "SENT")["body"]["file"].take());

    let said = model.request(0).last_user_text();
    let saved = said.split_once("saved as ").unwrap().1.split(']').next().unwrap();
    assert_eq!(home.read(saved), "milk");
    assert_eq!(
        files.each_ref().map(|file| [&file["kind"], &file["bytes"]]),
        [["voice", "T2dnUw=="], ["file", "SUQz"]]
    );
}

#[test]
fn a_link_that_the_phone_removes_is_deleted_and_reported() {
    let (home, companions) = linked(&echo());
    assert_eq!(keys(&home).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let gateway = home.gateway();
    let mut companion = companions.next().connect();
    assert_eq!(companion.started_as.trim(), format!("listen {}", keys(&home).display()));

    companion.report(json!({"type": "ended", "failure": "unlinked"}));
    companion.end();

    let mut socket = gateway.connect();
    wait_until("the status says what to do", || {
        socket.call("channels.status", json!({})).to_string().contains("moltbot channels login whatsapp")
    });
    assert!(!keys(&home).exists());
}

#[test]
fn deleting_the_account_unlinks_the_phone() {
    let (home, companions) = linked(&echo());
    let mut removal = home.spawn(&["channels", "remove", "whatsapp", "--delete"]);
    let mut companion = companions.next().connect();
    companion.answer("log_out", "");
    companion.end();
    removal.finish().success();
    assert!(!keys(&home).exists());
}

#[test]
fn a_missing_companion_is_named() {
    let home = home!();
    home.configure(json!({"channels": {"whatsapp": {"companionPath": home.path().join("absent")}}}));
    assert!(home.run(&["channels", "login", "whatsapp"]).failure().contains("absent, which is no file"));
}

/// A home that has been through `channels login`.
fn linked(model: &ScriptedModel) -> (Home, Companions) {
    let home = home!().with_model(model).with_config(json!({
        "commands": {"ownerAllowFrom": ["whatsapp:+15550100111"]},
        "channels": {"whatsapp": {"streaming": "off"}},
    }));
    let companions = Companions::install(&home);
    let mut login = home.spawn(&["channels", "login", "whatsapp"]);
    let mut companion = companions.next();
    companion.report(json!({"type": "qr", "code": "2@reference,key,identity,secret"}));
    companion.connect().end();
    let output = login.finish();
    let shown = format!("{}{}", output.stderr, output.clone().success());
    assert!(shown.contains("unofficial") && shown.contains('█'), "{shown}");
    (home, companions)
}

fn keys(home: &Home) -> PathBuf {
    home.state().join("credentials/whatsapp/default/link")
}

/// Answers `re` and the last word.
fn echo() -> ScriptedModel {
    ScriptedModel::answer(|request| {
        Reply::text(format!("re {}", request.last_user_text().split_whitespace().last().unwrap_or_default()))
    })
}
