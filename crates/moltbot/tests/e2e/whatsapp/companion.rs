//! A stand-in for `moltbot-whatsapp`: a script that joins its input and output to a socket, where the test plays it.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use moltbot_testkit::{Home, PATIENCE, Value, json, wait_until};

pub const NUMBER: &str = "15550100100@s.whatsapp.net";
pub const LID: &str = "900100@lid";

pub struct Companions(TcpListener);

/// One run of the program, which ends when this is dropped.
pub struct Companion {
    /// Its arguments.
    pub started_as: String,
    stream: BufReader<TcpStream>,
    receipts: u64,
    /// Calls that came while a receipt was awaited.
    calls: Vec<Value>,
}

impl Companions {
    pub fn install(home: &Home) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let script = format!(
            "#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/{port}\necho \"$*\" >&3\n\
             {{ /bin/cat; echo null; }} <&0 >&3 &\nexec /bin/cat <&3\n"
        );
        let path = home.write(home.path().join("moltbot-whatsapp"), script);
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        home.configure(json!({"channels": {"whatsapp": {"companionPath": path}}}));
        Self(listener)
    }

    /// Waits for the next start, and says hello.
    #[track_caller]
    pub fn next(&self) -> Companion {
        let mut accepted = None;
        wait_until("the companion is started", || {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (mut stream, mut started_as) = (BufReader::new(stream), String::new());
        stream.read_line(&mut started_as).unwrap();
        let mut companion = Companion { started_as, stream, receipts: 0, calls: Vec::new() };
        companion.report(json!({"type": "hello", "version": 1}));
        companion
    }
}

impl Companion {
    pub fn report(&mut self, report: Value) {
        writeln!(self.stream.get_mut(), "{report}").unwrap();
    }

    pub fn connect(mut self) -> Self {
        self.report(json!({"type": "connected", "account": {"jid": NUMBER, "lid": LID, "name": "Molty"}}));
        self
    }

    /// Delivers a message, by default in the sender's own chat, and waits until it is stored.
    #[track_caller]
    pub fn deliver(&mut self, sender: &str, text: &str, more: Value) {
        self.receipts += 1;
        let mut message = json!({"key": text, "id": format!("id of {text}"), "chat": sender, "sender": sender, "text": text});
        message.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.report(json!({"type": "message", "receipt": self.receipts, "message": message}));
        loop {
            let order = self.order();
            if order["type"] == "stored" {
                return assert_eq!(order["receipt"], self.receipts);
            }
            self.calls.push(order);
        }
    }

    /// Takes the next call other than for typing, which must be `wanted`, and answers it with `result`.
    #[track_caller]
    pub fn answer(&mut self, wanted: &str, result: &str) -> Value {
        loop {
            let mut order = if self.calls.is_empty() { self.order() } else { self.calls.remove(0) };
            let is_typing = order["call"]["do"] == "typing";
            let result = if is_typing { "" } else { result };
            self.report(json!({"type": "answer", "id": order["id"], "result": {"Ok": result}}));
            if !is_typing {
                assert_eq!(order["call"]["do"], wanted, "{order}");
                return order["call"].take();
            }
        }
    }

    /// The chat and the text of the next message.
    #[track_caller]
    pub fn sent(&mut self) -> [String; 2] {
        let call = self.answer("send", "SENT");
        [&call["chat"], &call["body"]["text"]].map(|text| text.as_str().unwrap().into())
    }

    /// Ends when its input does, as the real one would.
    #[track_caller]
    pub fn end(mut self) {
        while !self.order().is_null() {}
    }

    #[track_caller]
    fn order(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }
}
