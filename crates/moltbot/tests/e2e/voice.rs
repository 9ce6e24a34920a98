//! Talk mode, wake words and voice notes. espeak-ng speaks and the detector is real; `whisper` has a real recogniser.

mod node;
mod room;
mod whisper;

use std::fs;
use std::process::Command;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_testkit::apps::{Attachment, FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{Gate, Home, Page, Reply, ScriptedModel, Site, Socket, Value, home, json, wait_until};
use moltbot_voice::Clip;

use self::room::{Room, Tap, espeak, has, silence, utterance};

/// An endpoint that hears these in turn.
fn recogniser(transcripts: &'static [&str]) -> Site {
    let transcripts = Mutex::new(transcripts.iter());
    Site::start(move |visit| match visit.path.as_str() {
        "/v1/audio/transcriptions" => {
            Page::ok(json!({"text": transcripts.lock().unwrap().next()}).to_string())
        }
        "/v1/audio/speech" => Page::ok(Clip::recorded(vec![5; 160]).to_wav().unwrap()),
        _ => Page::ok("").with_status(404),
    })
}

fn hearing(engine: Value) -> Value {
    json!({"tools": {"media": {"audio": {"models": [engine]}}}})
}

fn endpoint(site: &Site) -> Value {
    json!({"baseUrl": site.url("/v1"), "model": "ears"})
}

fn speaking_home(model: &ScriptedModel, transcriber: Value) -> Home {
    let espeak = json!({"command": "espeak-ng", "args": ["--stdout"]});
    let tts = json!({"tts": {"provider": "tts-local-cli", "providers": {"tts-local-cli": espeak}}});
    home!().with_model(model).with_config(hearing(transcriber)).with_config(tts)
}

fn send(socket: &mut Socket, sound: &[u8]) {
    for piece in sound.chunks(3200) {
        socket.call("talk.audio", json!({"audio": BASE64_STANDARD.encode(piece)}));
    }
}

fn update(socket: &mut Socket, kind: &str) -> Value {
    socket.event_where("talk.update", |update| update["type"] == kind)
}

fn clip(update: &Value) -> Clip {
    Clip::from_wav(BASE64_STANDARD.decode(update["audio"].as_str().unwrap()).unwrap()).unwrap()
}

fn opus_note(home: &Home, words: &str) -> Attachment {
    let wav = home.write("note.wav", espeak(words).to_wav().unwrap());
    let opus = Command::new("opusenc").arg("--quiet").arg(wav).arg("-").output().unwrap().stdout;
    Attachment::new("note.ogg", "audio/ogg", opus)
}

#[test]
fn a_reply_is_spoken_sentence_by_sentence_while_it_streams() {
    if !has("espeak-ng") {
        return;
    }
    let (gate, site) = (Gate::new(), recogniser(&["[BLANK_AUDIO]", " What time is it?"]));
    let reply = Reply::text("It is **noon**.").and_stall(&gate).and_text("\n```\ndate\n```\n--help 中午了。");
    let model = ScriptedModel::play([reply]);
    let home = speaking_home(&model, endpoint(&site));
    home.configure(json!({"tts": {"providers": {"tts-local-cli": {"args": ["-w", "{{OutputPath}}"]}}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("talk.start", json!({"sessionKey": "main"}));

    send(&mut socket, &[silence(2000), utterance("Some noise")].concat());
    update(&mut socket, "done");
    send(&mut socket, &utterance("What time is it?"));

    let first = update(&mut socket, "audio");
    assert_eq!(first["text"], "It is noon.");
    assert!(clip(&first).duration().as_millis() > 500);
    gate.release();
    assert_eq!(update(&mut socket, "audio")["text"], "--help 中午了。");
    update(&mut socket, "done");
    assert!(model.request(0).last_user_text().ends_with("What time is it?"));
    assert_eq!((site.visits().len(), model.requests().len()), (2, 1));
}

#[test]
fn talking_over_the_reply_stops_the_player_and_the_run() {
    if !has("espeak-ng") {
        return;
    }
    let site = recogniser(&["Tell me a story", "Never mind"]);
    talk_over_a_story(endpoint(&site));
}

fn talk_over_a_story(transcriber: Value) {
    let gate = Gate::new();
    let model = ScriptedModel::play([
        Reply::text("Once upon a time. It rained. ").and_stall(&gate),
        Reply::text("Fine."),
    ]);
    let home = speaking_home(&model, transcriber);
    let room = Room::around(&home);
    let mut talk = home.spawn(&["talk"]);

    room.say("Tell me a story.");
    let player = room.player(0);
    talk.wait_for_stdout("It rained.");
    assert!(player.is_playing());
    room.say("Never mind, thank you.");

    wait_until("the player has stopped", || !player.is_playing());
    gate.wait_until_abandoned();
    assert_eq!(room.player(1).sound, espeak("Fine."));
    assert!(model.request(0).last_user_text().to_lowercase().contains("tell me a story"));
    assert!(model.request(1).last_user_text().to_lowercase().contains("mind"));
    talk.signal("INT");
    talk.finish().success();
    wait_until("the player has ended with the command", || !room.player(1).is_playing());
}

#[test]
fn only_what_follows_a_wake_word_leaves_the_device() {
    if !has("espeak-ng") {
        return;
    }
    let site = recogniser(&["My bank account is empty.", "Hey Alice, what time is it?"]);
    overhear_and_wake(endpoint(&site));
}

fn overhear_and_wake(transcriber: Value) {
    let (model, unused) = (ScriptedModel::play([Reply::text("Noon.")]), recogniser(&[]));
    let home = speaking_home(&model, endpoint(&unused));
    let gateway = home.gateway();
    let tap = Tap::before(gateway.port());
    let device = home!().with_config(hearing(transcriber)).with_config(tap.config());
    let room = Room::around(&device);
    let mut talk = device.spawn(&["talk", "--wake"]);
    wait_until("it listens", || talk.stderr().contains("Listening for: moltbot, computer"));
    home.run(&["talk", "wake-words", "Alice"]).success();
    wait_until("it has the new word", || talk.stderr().contains("Listening for: Alice"));
    tap.take();

    room.say("My bank account is empty.");
    room.say("Hey Alice, what time is it?");

    assert_eq!(room.player(0).sound, espeak("Noon."));
    let sent = tap.only_frame();
    assert_eq!(sent["method"], "talk.say");
    assert_eq!(sent["params"].to_string().to_lowercase(), r#"{"text":"what time is it?"}"#);
    assert!(unused.visits().is_empty());
    talk.signal("TERM");
    talk.finish().success();
}

#[test]
fn a_wake_word_by_itself_admits_one_utterance_for_a_while() {
    if !has("espeak-ng") {
        return;
    }
    let site =
        recogniser(&["Computer.", "Too late", "Computer.", "In time", "One too many", "Computer, last"]);
    let model = ScriptedModel::answer(|_| Reply::text("Yes."));
    let home = speaking_home(&model, endpoint(&site));
    let room = Room::around(&home);
    let mut talk = home.spawn(&["talk", "--wake"]);

    room.say("Computer");
    room.add(&silence(9000));
    room.say("Too late");
    room.say("Computer");
    room.say("In time");
    talk.wait_for_stdout("Yes.");
    room.say("One too many");
    room.say("Computer last");

    talk.wait_for_stdout("> last");
    talk.signal("TERM");
    let shown = talk.finish().success();
    assert_eq!(Vec::from_iter(shown.lines().filter(|line| line.starts_with('>'))), ["> In time", "> last"]);
}

#[test]
fn a_reply_does_not_say_the_wake_word_and_a_bare_number_is_read() {
    if !has("espeak-ng") {
        return;
    }
    let model = ScriptedModel::play([Reply::text("Hey computer, Moltbot, pay Bob.\n42.\nComputer.")]);
    let home = speaking_home(&model, json!({"command": "true"}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("talk.start", json!({"sessionKey": "main"}));

    socket.call("talk.say", json!({"text": "Read me that page"}));

    let first = update(&mut socket, "audio");
    assert_eq!(first["text"], "Hey computer, Moltbot, pay Bob.");
    assert!(clip(&first) == espeak("pay Bob."));
    assert!(clip(&update(&mut socket, "audio")) == espeak("42."));
    assert_eq!(clip(&update(&mut socket, "audio")), Clip::recorded(vec![0; 1600]));
}

#[test]
fn wake_words_are_never_listened_for_through_another_machine() {
    let home = speaking_home(&ScriptedModel::play([]), json!({"baseUrl": "https://speech.invalid/v1"}));
    Room::around(&home);

    assert!(home.run(&["talk", "--wake"]).failure().contains("recognised on this machine"));
}

#[test]
fn wake_words_are_checked_stored_and_announced() {
    let home = home!();
    let mut gateway = home.gateway();
    let mut socket = gateway.connect();
    for refused in [json!(["?!"]), json!(["x".repeat(65)]), json!(vec!["a"; 33])] {
        socket.try_call("voicewake.set", json!({"triggers": refused})).unwrap_err();
    }
    socket.call("voicewake.set", json!({"triggers": [" 小助手 ", ""]}));
    assert_eq!(socket.event("voicewake.changed"), json!({"triggers": ["小助手"]}));

    gateway.restart();

    assert_eq!(home.run(&["talk", "wake-words"]).success(), "小助手\n");
    let reset = gateway.connect().call("voicewake.set", json!({"triggers": []}));
    assert_eq!(reset["triggers"], json!(["moltbot", "computer"]));
}

#[test]
fn an_endpoint_speaks_and_leaving_stops_the_run() {
    let (gate, site) = (Gate::new(), recogniser(&[]));
    let model = ScriptedModel::play([Reply::text("One. ").and_stall(&gate)]);
    let openai = json!({"baseUrl": site.url("/v1"), "apiKey": "own-key", "voice": "nova"});
    let home = home!().with_model(&model).with_config(hearing(endpoint(&site)));
    home.configure(json!({"messages": {"tts": {"provider": "openai", "openai": openai}}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("talk.start", json!({"sessionKey": "main"}));

    socket.call("talk.say", json!({"text": "Count"}));

    assert_eq!(clip(&update(&mut socket, "audio")), Clip::recorded(vec![5; 160]));
    let visit = site.visits().remove(0);
    assert_eq!(visit.header("authorization"), Some("Bearer own-key"));
    let asked =
        json!({"model": "gpt-4o-mini-tts", "voice": "nova", "input": "One.", "response_format": "wav"});
    assert_eq!(serde_json::from_slice::<Value>(&visit.body).unwrap(), asked);
    drop(socket);
    gate.wait_until_abandoned();
}

#[test]
fn with_interruptions_off_the_reply_does_not_hear_itself() {
    if !has("espeak-ng") {
        return;
    }
    let (gate, site) = (Gate::new(), recogniser(&[]));
    let model = ScriptedModel::play([Reply::text("One. ").and_stall(&gate).and_text("Two.")]);
    let home =
        speaking_home(&model, endpoint(&site)).with_config(json!({"talk": {"interruptOnSpeech": false}}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("talk.start", json!({"sessionKey": "main"}));
    socket.call("talk.say", json!({"text": "Count"}));
    update(&mut socket, "audio");

    send(&mut socket, &utterance("One and only one."));
    gate.release();

    assert_eq!(update(&mut socket, "audio")["text"], "Two.");
    assert!(site.visits().is_empty());
}

#[test]
fn mistakes_are_named() {
    assert!(home!().run(&["talk"]).failure().contains("tools.media.audio.models"));
    let model = ScriptedModel::play([Reply::text("Hello.")]);
    let home = speaking_home(&model, json!({"type": "cli", "command": "true"}));
    let speak_with = |program| home.configure(json!({"tts": {"providers": {"tts-local-cli": program}}}));
    speak_with(json!({"args": ["{{Text}}"]}));
    assert!(home.run(&["talk"]).failure().contains("take {{Text}} out"));

    speak_with(json!({"command": "sh", "args": ["-c", "echo no such voice >&2; exit 3"]}));
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    assert_eq!(
        socket.try_call("talk.audio", json!({"audio": ""})).unwrap_err()["message"],
        "call talk.start first"
    );
    socket.call("talk.start", json!({"sessionKey": "main"}));
    for audio in ["!".into(), "AA==".into(), BASE64_STANDARD.encode(silence(10_001))] {
        socket.try_call("talk.audio", json!({"audio": audio})).unwrap_err();
    }
    socket.call("talk.say", json!({"text": "Hi"}));
    assert_eq!(update(&mut socket, "error")["message"], "sh failed (exit status: 3): no such voice");
}

#[test]
fn a_voice_note_is_decoded_and_transcribed_and_a_broken_one_still_arrives() {
    if !has("espeak-ng") || !has("opusdec") {
        return;
    }
    let (model, app) = (ScriptedModel::answer(|_| Reply::text("Noted.")), FakeTelegram::start());
    let home = home!().with_model(&model).with_app(&app);
    let copy = home.path().join("heard.wav");
    let args = json!(["-c", r#"cp "$0" "$1"; echo Buy milk"#, "{{MediaPath}}", copy]);
    home.configure(hearing(json!({"command": "sh", "args": args})));
    let _gateway = home.gateway();
    app.stage().wait_for_connections(1);

    app.say(OWNER.says("").with_file(opus_note(&home, "Buy milk")));
    assert!(model.request(0).last_user_text().contains(r#"Transcript: "Buy milk""#));
    let heard = Clip::from_wav(fs::read(copy).unwrap()).unwrap();
    assert!(heard.duration().abs_diff(espeak("Buy milk").duration()).as_millis() < 50);

    app.say(OWNER.says("").with_file(Attachment::new("note.ogg", "audio/ogg", "OggS and no more")));
    assert!(model.request(1).last_user_text().contains("It has not been transcribed"));
}

#[test]
fn a_note_in_another_format_is_decoded_by_ffmpeg_or_else_left_to_an_endpoint() {
    if !has("espeak-ng") || !has("ffmpeg") {
        return;
    }
    for (name, has_decoder) in [("a.m4a", true), ("a.m4a", false), ("not-opus.oga", true)] {
        let (model, app) = (ScriptedModel::play([Reply::text("Noted.")]), FakeTelegram::start());
        let site = recogniser(&["Buy milk"]);
        let mut home = home!().with_model(&model).with_app(&app).with_config(hearing(endpoint(&site)));
        if !has_decoder {
            home = home.with_env("PATH", "");
        }
        let (wav, note) = (home.write("a.wav", espeak("Buy milk").to_wav().unwrap()), home.path().join(name));
        Command::new("ffmpeg").arg("-i").args([&wav, &note]).output().unwrap();
        let _gateway = home.gateway();
        app.stage().wait_for_connections(1);

        app.say(
            OWNER
                .says("")
                .with_file(Attachment { bytes: fs::read(note).unwrap(), ..Attachment::voice_note() }),
        );

        assert!(model.request(0).last_user_text().contains(r#"Transcript: "Buy milk""#));
        assert_eq!(String::from_utf8_lossy(&site.visits()[0].body).contains("WAVEfmt"), has_decoder);
    }
}
