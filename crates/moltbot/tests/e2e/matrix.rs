//! Matrix, against a real Synapse.

mod synapse;

use moltbot_testkit::{Gate, Gateway, Home, Reply, ScriptedModel, Value, home, json, wait_until};

use self::synapse::{PASSWORD, Synapse, User, text};

#[test]
fn a_stranger_pairs_and_trades_files_and_the_owner_answers_a_question() {
    let Some(Cast { bot, owner, stranger }) = Cast::gather() else { return };
    let model = ScriptedModel::answer(|request| {
        let (said, steps) = (request.last_user_text(), request.tool_results().len());
        let attached = said.split_once("saved as ").and_then(|(_, rest)| rest.split(']').next());
        match (attached, steps) {
            (Some(path), 0) => Reply::call("run", json!({"code": ADD_UP, "args": [path]})),
            (Some(_), 1) => Reply::call("message", json!({"action": "send", "media": "total.txt"})),
            (Some(_), _) => Reply::text("That is the total."),
            (None, 0) if said.contains("taxes") => {
                Reply::call("read", json!({"path": "~/Documents/taxes.txt"}))
            }
            (None, 0) => Reply::text("Hello, **friend**."),
            (None, _) => Reply::text(format!("It says {}", request.last_tool_result().unwrap())),
        }
    });
    let home = home!().with_model(&model);
    home.configure(json!({"commands": {"ownerAllowFrom": [format!("matrix:{}", owner.id)]}}));
    home.write(home.path().join("Documents/taxes.txt"), "owed 42");
    let login = ["--homeserver", &bot.server.url, "--user-id", &bot.id, "--password", PASSWORD];
    home.run(&[&["channels", "login", "matrix"], &login[..]].concat()).success();
    let _gateway = connected(&home);

    let room = stranger.invite(&[&bot], json!({"is_direct": true}));
    stranger.say(&room, "let me in");
    let code = word_after("Pairing code: ", &stranger.hear(&bot, &room, "Pairing code: "));
    assert!(model.requests().is_empty());
    home.run(&["pairing", "approve", "matrix", &code]).success();

    stranger.say(&room, "hi");
    let greeting = stranger.hear(&bot, &room, "Hello");
    assert!(text(&greeting["formatted_body"]).contains("friend</"), "{greeting}");

    let url = stranger.upload("item,price\ntea,3\ncake,4\n");
    stranger.send(
        &room,
        json!({"msgtype": "m.file", "body": "Add these up", "filename": "bill.csv", "url": url}),
    );
    let file = stranger.hear(&bot, &room, "total.txt");
    assert_eq!((&file["msgtype"], stranger.download(&file["url"])), (&json!("m.file"), "7".into()));
    assert!(!home.workspace().join("total.txt").exists(), "a guest has a workspace of its own");
    stranger.hear(&bot, &room, "That is the total.");

    let private = owner.invite(&[&bot], json!({"is_direct": true}));
    owner.say(&private, "What do my taxes say?");
    let question = word_after("/approve ", &owner.hear(&bot, &private, "/approve "));
    let replies = stranger.messages_from(&bot, &room).len();
    stranger.say(&room, &format!("/approve {question} deny"));
    wait_until("the stranger is turned down", || stranger.messages_from(&bot, &room).len() > replies);
    owner.say(&private, &format!("/approve {question} once"));
    owner.hear(&bot, &private, "It says owed 42");
    owner.hear(&bot, &private, "Allowed once.");
    assert!(!heard(&model, "let me in"));
}

const ADD_UP: &str = r#"
    import { readFileSync, writeFileSync } from "node:fs";
    const rows = readFileSync(process.argv[2], "utf8").trim().split("\n").slice(1);
    writeFileSync("total.txt", String(rows.reduce((sum, row) => sum + Number(row.split(",")[1]), 0)));
"#;

#[test]
fn history_is_not_answered_and_a_gap_is_filled() {
    let Some(cast @ Cast { bot, owner, .. }) = &Cast::gather() else { return };
    let model = echo();
    let home = cast.home(&model);
    let room = owner.invite(&[bot], json!({}));
    bot.call("POST", &format!("rooms/{room}/join"), json!({}));
    owner.say(&room, "ancient");
    let pending = owner.invite(&[bot], json!({}));
    owner.say(&pending, "stale");

    let mut gateway = connected(&home);
    owner.say(&pending, "fresh");
    owner.hear(bot, &pending, "re fresh");
    let later = owner.invite(&[], json!({}));
    owner.say(&later, "uninvited");
    owner.call("POST", &format!("rooms/{later}/invite"), json!({"user_id": bot.id}));
    owner.say(&later, "invited");
    owner.hear(bot, &later, "re invited");

    gateway.kill();
    owner.say(&room, "first");
    // More than a sync carries. Notices are a bot's, which the gateway ignores.
    for _ in 0..55 {
        owner.send(&room, json!({"msgtype": "m.notice", "body": "filler"}));
    }
    let nested = (0..125).fold(Value::Null, |inner, _| json!([inner]));
    owner
        .send(&room, json!({"msgtype": "m.notice", "body": "deeper than a sync is parsed", "extra": nested}));
    owner.say(&room, "last");
    gateway.restart();
    owner.hear(bot, &room, "re last");

    assert_eq!(bodies(&owner.messages_from(bot, &room)), ["re first", "re last"]);
    assert_eq!(bodies(&owner.messages_from(bot, &pending)), ["re fresh"]);
    assert_eq!(["ancient", "stale", "uninvited"].map(|word| heard(&model, word)), [false; 3]);
}

#[test]
fn a_room_is_direct_only_while_two_are_in_it() {
    let Some(cast @ Cast { bot, owner, stranger }) = &Cast::gather() else { return };
    let model = echo();
    let home = cast.home(&model);
    let _gateway = connected(&home);
    let room = owner.invite(&[bot], json!({"is_direct": true}));
    owner.say(&room, "secret");
    owner.hear(bot, &room, "re secret");

    owner.call("POST", &format!("rooms/{room}/invite"), json!({"user_id": stranger.id}));
    owner.say(&room, "chatter");
    let mention =
        json!({"msgtype": "m.text", "body": "Molty: question", "m.mentions": {"user_ids": [bot.id]}});
    let question = owner.send(&room, mention.clone());
    let answer = owner.hear(bot, &room, "re question");
    assert_eq!(answer["m.relates_to"], json!({"m.in_reply_to": {"event_id": question}}));
    let seen = json!(model.request(1).messages()).to_string();
    assert_eq!(
        ["secret", "chatter", "Molty:"].map(|word| seen.contains(word)),
        [false, true, false],
        "{seen}"
    );

    let reply = json!({"m.in_reply_to": {"event_id": answer["event_id"]}});
    owner.send(&room, json!({"msgtype": "m.text", "body": "why", "m.relates_to": reply}));
    owner.hear(bot, &room, "re why");
    assert!(model.request(2).last_user_text().contains("re question"));

    let mut threaded = mention;
    threaded["body"] = "Molty: aside".into();
    threaded["m.relates_to"] = json!({"rel_type": "m.thread", "event_id": question});
    owner.send(&room, threaded);
    let relation = owner.hear(bot, &room, "re aside")["m.relates_to"].take();
    assert_eq!((&relation["rel_type"], &relation["event_id"]), (&json!("m.thread"), &json!(question)));

    owner.call("POST", &format!("rooms/{room}/kick"), json!({"user_id": stranger.id}));
    owner.say(&room, "alone");
    owner.hear(bot, &room, "re alone");
    assert!(json!(model.request(4).messages()).to_string().contains("secret"));
}

#[test]
fn an_encrypted_room_is_told_once() {
    let Some(cast @ Cast { bot, owner, .. }) = &Cast::gather() else { return };
    let model = echo();
    let home = cast.home(&model);
    let mut gateway = connected(&home);
    let algorithm = json!({"algorithm": "m.megolm.v1.aes-sha2"});
    let locked =
        owner.invite(&[bot], json!({"initial_state": [{"type": "m.room.encryption", "content": algorithm}]}));
    let open = owner.invite(&[bot], json!({}));

    for round in ["one", "two"] {
        owner.call("PUT", &format!("rooms/{locked}/send/m.room.encrypted/{round}"), algorithm.clone());
        owner.hear(bot, &locked, "it is encrypted");
        owner.say(&open, round);
        owner.hear(bot, &open, &format!("re {round}"));
        gateway.restart();
    }
    assert_eq!(owner.messages_from(bot, &locked).len(), 1);
}

#[test]
fn a_reply_shows_typing_and_grows_by_edits() {
    let Some(cast @ Cast { bot, owner, .. }) = &Cast::gather() else { return };
    let (thinking, halfway) = (Gate::new(), Gate::new());
    let model = ScriptedModel::play([Reply::stall(&thinking)
        .and_text("Once upon a ")
        .and_stall(&halfway)
        .and_text("time.")]);
    let home = cast.home(&model);
    let _gateway = connected(&home);
    let room = owner.invite(&[bot], json!({}));

    owner.say(&room, "A story, please");
    let mut since = String::new();
    wait_until("it types", || {
        let batch = owner.call("GET", &format!("sync?timeout=1000{since}"), Value::Null);
        since = format!("&since={}", text(&batch["next_batch"]));
        let passing = batch["rooms"]["join"][&room]["ephemeral"].to_string();
        passing.contains("m.typing") && passing.contains(&bot.id)
    });
    thinking.release();
    owner.hear(bot, &room, "Once upon");
    halfway.release();
    owner.hear(bot, &room, "time.");
    assert_eq!(bodies(&owner.messages_from(bot, &room)), ["Once upon a time."]);
}

#[test]
fn a_voice_note_reaches_an_owner_who_never_wrote_and_one_comes_back() {
    let Some(cast @ Cast { bot, owner, .. }) = &Cast::gather() else { return };
    let note = json!({"action": "send", "channel": "matrix", "target": owner.id, "media": "note.ogg", "asVoice": true});
    let model =
        ScriptedModel::play([Reply::call("message", note), Reply::text("Sent."), Reply::text("Heard.")]);
    let home = cast.home(&model);
    home.write("note.ogg", "OggS out");
    let gateway = connected(&home);

    gateway.connect().chat("main", "Send me the note");
    let (mut since, mut invited) = (String::new(), None);
    wait_until("the owner is invited", || {
        let batch = owner.call("GET", &format!("sync?timeout=1000{since}"), Value::Null);
        since = format!("&since={}", text(&batch["next_batch"]));
        invited = batch["rooms"]["invite"].as_object().and_then(|rooms| rooms.keys().next().cloned());
        invited.is_some()
    });
    let room = invited.unwrap();
    owner.call("POST", &format!("rooms/{room}/join"), json!({}));
    let mut voice = owner.hear(bot, &room, "note.ogg");
    assert_eq!((&voice["msgtype"], &voice["org.matrix.msc3245.voice"]), (&json!("m.audio"), &json!({})));
    assert_eq!(owner.download(&voice["url"]), "OggS out");

    voice["url"] = owner.upload("OggS in");
    owner.send(&room, voice);
    owner.hear(bot, &room, "Heard.");
    assert!(model.request(2).last_user_text().contains("voice note"));
}

struct Cast {
    bot: User,
    owner: User,
    stranger: User,
}

impl Cast {
    fn gather() -> Option<Self> {
        let synapse = Synapse::shared()?;
        let [bot, owner, stranger] = ["Molty", "Owner", "Stranger"].map(|name| synapse.register(name));
        Some(Self { bot, owner, stranger })
    }

    fn home(&self, model: &ScriptedModel) -> Home {
        home!().with_model(model).with_config(json!({
            "channels": {"matrix": {"homeserver": self.bot.server.url, "userId": self.bot.id, "password": PASSWORD}},
            "commands": {"ownerAllowFrom": [self.owner.id]},
        }))
    }
}

/// What is written before the first connection is history.
fn connected(home: &Home) -> Gateway<'_> {
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    wait_until("Matrix is connected", || {
        socket.call("channels.status", json!({}))["channels"]["matrix"]["connected"] == true
    });
    gateway
}

/// Answers `re` and the last word.
fn echo() -> ScriptedModel {
    ScriptedModel::answer(|request| {
        Reply::text(format!("re {}", request.last_user_text().split_whitespace().last().unwrap_or_default()))
    })
}

fn heard(model: &ScriptedModel, words: &str) -> bool {
    model.requests().iter().flat_map(|request| request.user_texts()).any(|said| said.contains(words))
}

fn bodies(messages: &[Value]) -> Vec<String> {
    messages.iter().map(|content| text(&content["body"])).collect()
}

fn word_after(label: &str, message: &Value) -> String {
    text(&message["body"]).split_once(label).unwrap().1.split_whitespace().next().unwrap().into()
}
