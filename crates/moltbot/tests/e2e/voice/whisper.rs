//! The same with whisper.cpp and a real model. `.ci/whisper/run` installs them and runs these.

use std::env;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use moltbot_testkit::apps::{FakeApp, FakeTelegram, OWNER};
use moltbot_testkit::{Process, Reply, ScriptedModel, Value, json, wait_until};

use super::room::{silence, speech};
use super::{opus_note, overhear_and_wake, send, speaking_home, talk_over_a_story, update};

/// A window of ten seconds, in place of thirty, no beam search, and no flash attention, which is slower without AVX.
const QUICKLY: [&str; 8] = ["-nt", "-nfa", "-t", "2", "-bs", "1", "-ac", "512"];

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

fn program() -> Value {
    let model = setting("WHISPER_MODEL");
    let args = [&["-m", &model, "-np", "-f", "{{MediaPath}}"][..], &QUICKLY].concat();
    json!({"type": "cli", "command": setting("WHISPER_BIN") + "/whisper-cli", "args": args})
}

#[test]
#[ignore = "needs whisper.cpp"]
fn talking_over_the_reply_stops_it() {
    talk_over_a_story(program());
}

#[test]
#[ignore = "needs whisper.cpp"]
fn speech_without_the_wake_word_sends_nothing() {
    overhear_and_wake(program());
}

#[test]
#[ignore = "needs whisper.cpp"]
fn an_opus_note_is_understood() {
    let (model, app) = (ScriptedModel::play([Reply::text("Noted.")]), FakeTelegram::start());
    let home = speaking_home(&model, program()).with_app(&app);
    let _gateway = home.gateway();
    app.stage().wait_for_connections(1);

    app.say(OWNER.says("").with_file(opus_note(&home, "What is the weather like today?")));

    let told = model.request(0).last_user_text();
    assert!(told.to_lowercase().contains("what is the weather"), "{told}");
}

#[test]
#[ignore = "needs whisper.cpp"]
fn delay_with_the_program() {
    measure("whisper-cli", program());
}

#[test]
#[ignore = "needs whisper.cpp"]
fn delay_with_the_server() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let _server = Process::spawn(
        Command::new(setting("WHISPER_BIN") + "/whisper-server")
            .args(["-m", &setting("WHISPER_MODEL"), "--port", &address.port().to_string()])
            .args(["--inference-path", "/v1/audio/transcriptions"])
            .args(QUICKLY),
    );
    wait_until("the server listens", || TcpStream::connect(address).is_ok());
    measure("whisper-server", json!({"baseUrl": format!("http://{address}/v1")}));
}

/// Prints the time from the last sound of a question, sent at a microphone's pace, to the first audio of its answer.
fn measure(name: &str, transcriber: Value) {
    let model = ScriptedModel::answer(|_| Reply::text("It is sunny and warm. Take a hat."));
    let home = speaking_home(&model, transcriber);
    let gateway = home.gateway();
    let mut socket = gateway.connect();
    socket.call("talk.start", json!({"sessionKey": "main"}));
    let mut delays = [(); 5].map(|()| {
        send(&mut socket, &[silence(500), speech("What is the weather like today?")].concat());
        let end_of_speech = Instant::now();
        let mut seen = Vec::<Value>::new();
        for step in 1.. {
            sleep((Duration::from_millis(20) * step).saturating_sub(end_of_speech.elapsed()));
            send(&mut socket, &silence(20));
            seen.extend(socket.take_events("talk.update"));
            if seen.iter().any(|update| update["type"] == "pause") {
                break;
            }
        }
        let detected = end_of_speech.elapsed();
        let heard = update(&mut socket, "heard");
        let understood = end_of_speech.elapsed();
        assert_eq!(update(&mut socket, "audio")["text"], "It is sunny and warm.");
        let delay = end_of_speech.elapsed();
        assert!(heard["text"].as_str().unwrap().contains("weather like today"), "{heard}");
        update(&mut socket, "done");
        socket.take_events("talk.update");
        [delay, detected, understood].map(|time| time.as_millis())
    });
    delays.sort();
    println!("{name}: ms to [first audio, end detected, turn begun]: {delays:?}");
}
