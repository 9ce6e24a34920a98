//! What stands in for a room: a file that is the microphone, a player that never finishes, and a tap on the wire.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use moltbot_testkit::{Home, TOKEN, Value, json, skip, wait_until};
use moltbot_voice::Clip;

pub fn has(program: &str) -> bool {
    let is_there = Command::new(program).arg("--version").output().is_ok();
    if !is_there {
        skip(&format!("{program} is not installed"));
    }
    is_there
}

pub fn espeak(words: &str) -> Clip {
    Clip::from_wav(Command::new("espeak-ng").args(["--stdout", words]).output().unwrap().stdout).unwrap()
}

/// As a microphone gives it, up to its last sound.
pub fn speech(words: &str) -> Vec<u8> {
    let wav = Command::new("espeak-ng")
        .args(["--stdout", "-v", "en-us", "-s", "150", words])
        .output()
        .unwrap()
        .stdout;
    let source = moltbot_voice::samples(&wav[44..]);
    let length = source.iter().rposition(|sample| sample.unsigned_abs() > 100).unwrap();
    let at = |index: usize| {
        let (whole, part) = (index * 22_050 / 16_000, (index * 22_050 % 16_000) as i32);
        ((i32::from(source[whole]) * (16_000 - part) + i32::from(source[whole + 1]) * part) / 16_000) as i16
    };
    (0..length * 16_000 / 22_050).flat_map(|index| at(index).to_le_bytes()).collect()
}

pub fn silence(ms: usize) -> Vec<u8> {
    vec![0; ms * 32]
}

pub fn utterance(words: &str) -> Vec<u8> {
    [silence(300), speech(words), silence(1500)].concat()
}

pub struct Room(PathBuf);

pub struct Player {
    pid: String,
    pub sound: Clip,
}

impl Room {
    pub fn around(home: &Home) -> Self {
        let folder = home.path();
        let microphone = home.write(folder.join("microphone"), "");
        home.write(folder.join("players"), "");
        let play = r#"cp "$1" "$0/$$.wav"; echo $$ >> "$0/players"; exec sleep 120"#;
        home.configure(json!({"talk": {
            "recordCommand": ["tail", "-c", "+1", "-f", microphone],
            "playCommand": ["sh", "-c", play, folder],
        }}));
        Self(folder.to_owned())
    }

    pub fn say(&self, words: &str) {
        self.add(&utterance(words));
    }

    pub fn add(&self, sound: &[u8]) {
        OpenOptions::new().append(true).open(self.0.join("microphone")).unwrap().write_all(sound).unwrap();
    }

    /// Waits for that run of the player.
    pub fn player(&self, index: usize) -> Player {
        let pid =
            || fs::read_to_string(self.0.join("players")).unwrap().lines().nth(index).map(str::to_owned);
        wait_until("a sentence is played", || pid().is_some());
        let pid = pid().unwrap();
        Player { sound: Clip::from_wav(fs::read(self.0.join(format!("{pid}.wav"))).unwrap()).unwrap(), pid }
    }
}

impl Player {
    pub fn is_playing(&self) -> bool {
        let state = Command::new("ps").args(["-o", "stat=", "-p", &self.pid]).output().unwrap().stdout;
        state.first().is_some_and(|state| *state != b'Z')
    }
}

/// Relays one connection to a gateway, and keeps every byte that the client sends.
pub struct Tap {
    port: u16,
    sent: Arc<Mutex<Vec<u8>>>,
    client: Arc<OnceLock<TcpStream>>,
}

impl Tap {
    pub fn before(gateway: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tap = Self {
            port: listener.local_addr().unwrap().port(),
            sent: Arc::default(),
            client: Arc::default(),
        };
        let (sent, accepted) = (tap.sent.clone(), tap.client.clone());
        thread::spawn(move || {
            let (client, server) =
                (listener.accept().unwrap().0, TcpStream::connect(("127.0.0.1", gateway)).unwrap());
            accepted.set(client.try_clone().unwrap()).unwrap();
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &server, &mut &client));
                let mut buffer = [0; 4096];
                while let Ok(read @ 1..) = (&client).read(&mut buffer) {
                    sent.lock().unwrap().extend(&buffer[..read]);
                    (&server).write_all(&buffer[..read]).unwrap();
                }
                let _ = server.shutdown(Shutdown::Both);
            });
        });
        tap
    }

    pub fn config(&self) -> Value {
        json!({"gateway": {"mode": "remote", "remote": {"url": format!("ws://127.0.0.1:{}", self.port), "token": TOKEN}}})
    }

    /// Sends the client an event in the gateway's name.
    pub fn tell(&self, event: &str, payload: Value) {
        let text = json!({"type": "event", "event": event, "payload": payload}).to_string();
        let frame = [&[0x81, 126][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
        self.client.get().unwrap().write_all(&frame).unwrap();
    }

    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.sent.lock().unwrap())
    }

    /// Requires that all which was sent is one short WebSocket frame.
    pub fn only_frame(&self) -> Value {
        let sent = self.take();
        let (mask, payload) = (&sent[2..6], &sent[6..]);
        assert_eq!(usize::from(sent[1] & 0x7f), payload.len(), "more was sent");
        serde_json::from_slice(&Vec::from_iter(payload.iter().zip(mask.iter().cycle()).map(|(a, b)| a ^ b)))
            .unwrap()
    }
}
