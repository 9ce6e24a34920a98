//! A real Synapse on loopback, and people who use it through curl. `.ci/synapse` installs it.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use moltbot_testkit::{Process, Value, json, skip, wait_until};
use tempfile::TempDir;

pub const PASSWORD: &str = "correct horse";

pub struct Synapse {
    pub url: String,
    _process: Process,
    _folder: TempDir,
}

pub struct User {
    pub id: String,
    pub token: String,
    pub server: Arc<Synapse>,
}

impl Synapse {
    /// Tests that run at the same time share one, and the last of them stops it.
    pub fn shared() -> Option<Arc<Self>> {
        static RUNNING: Mutex<Weak<Synapse>> = Mutex::new(Weak::new());
        let Some(python) = std::env::var_os("MOLTBOT_SYNAPSE") else {
            skip("Synapse is not installed; set MOLTBOT_SYNAPSE=$(.ci/synapse)");
            return None;
        };
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let synapse = running.upgrade().unwrap_or_else(|| Arc::new(Self::start(Command::new(python))));
        *running = Arc::downgrade(&synapse);
        Some(synapse)
    }

    fn start(mut python: Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let unlimited = json!({"per_second": 1000, "burst_count": 1000});
        let config = json!({
            "server_name": "localhost",
            "report_stats": false,
            "listeners": [
                {"port": address.port(), "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]},
            ],
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "media_store_path": "media",
            "signing_key": format!("ed25519 test {}", "A".repeat(43)),
            "macaroon_secret_key": "test",
            "enable_registration": true,
            "enable_registration_without_verification": true,
            "bcrypt_rounds": 4,
            "rc_message": unlimited,
            "rc_registration": unlimited,
            "rc_room_creation": unlimited,
            "rc_login": {"address": unlimited, "account": unlimited},
            "rc_joins": {"local": unlimited},
            "rc_invites": {"per_user": unlimited, "per_issuer": unlimited},
            "log_config": "log.yaml",
        });
        let log = json!({
            "version": 1,
            "handlers": {"console": {"class": "logging.StreamHandler"}},
            "root": {"level": "ERROR", "handlers": ["console"]},
        });
        fs::write(folder.path().join("homeserver.yaml"), config.to_string()).unwrap();
        fs::write(folder.path().join("log.yaml"), log.to_string()).unwrap();
        python.current_dir(&folder).args(["-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]);
        let process = Process::spawn(&mut python);
        wait_until("Synapse listens", || TcpStream::connect(address).is_ok());
        Self { url: format!("http://{address}"), _process: process, _folder: folder }
    }

    pub fn register(self: &Arc<Self>, name: &str) -> User {
        let username = format!("{}{}", name.to_lowercase(), serial());
        let nobody = User { id: String::new(), token: String::new(), server: self.clone() };
        let body = json!({"username": username, "password": PASSWORD, "auth": {"type": "m.login.dummy"}});
        let made = nobody.call("POST", "register", body);
        let user = User { id: text(&made["user_id"]), token: text(&made["access_token"]), ..nobody };
        user.call("PUT", &format!("profile/{}/displayname", user.id), json!({"displayname": name}));
        user
    }
}

impl User {
    /// Makes a private room with `settings`, and invites `guests`.
    pub fn invite(&self, guests: &[&User], mut settings: Value) -> String {
        settings["invite"] = guests.iter().map(|guest| guest.id.as_str()).collect();
        text(&self.call("POST", "createRoom", settings)["room_id"])
    }

    pub fn say(&self, room: &str, body: &str) -> String {
        self.send(room, json!({"msgtype": "m.text", "body": body}))
    }

    pub fn send(&self, room: &str, content: Value) -> String {
        text(
            &self.call("PUT", &format!("rooms/{room}/send/m.room.message/{}", serial()), content)["event_id"],
        )
    }

    pub fn upload(&self, content: &str) -> Value {
        let answer = self.curl("POST", "media/v3/upload", &["--data-raw", content]);
        serde_json::from_str::<Value>(&answer).unwrap()["content_uri"].take()
    }

    pub fn download(&self, uri: &Value) -> String {
        self.curl("GET", &text(uri).replace("mxc://", "client/v1/media/download/"), &[])
    }

    /// The content of each message by `author`, oldest first, with its id as `event_id` and its last edit applied.
    pub fn messages_from(&self, author: &User, room: &str) -> Vec<Value> {
        let filter = json!({"senders": [author.id], "types": ["m.room.message"]}).to_string();
        let filter: String = url::form_urlencoded::byte_serialize(filter.as_bytes()).collect();
        let page =
            self.call("GET", &format!("rooms/{room}/messages?dir=f&limit=1000&filter={filter}"), Value::Null);
        let mut shown = Vec::<Value>::new();
        for event in page["chunk"].as_array().unwrap() {
            let mut content = event["content"].clone();
            if content["m.relates_to"]["rel_type"] == "m.replace" {
                let original =
                    shown.iter_mut().find(|it| it["event_id"] == content["m.relates_to"]["event_id"]);
                original.unwrap()["body"] = content["m.new_content"]["body"].take();
            } else {
                content["event_id"] = event["event_id"].clone();
                shown.push(content);
            }
        }
        shown
    }

    /// Waits for the message from `author` whose body holds `part`.
    #[track_caller]
    pub fn hear(&self, author: &User, room: &str, part: &str) -> Value {
        let holds_it = |content: &Value| content["body"].as_str().is_some_and(|body| body.contains(part));
        let find = || self.messages_from(author, room).into_iter().find(holds_it);
        wait_until(&format!("{part:?} is said"), || find().is_some());
        find().unwrap()
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        let data = ["--data-raw", &body.to_string()];
        let answer =
            self.curl(method, &format!("client/v3/{path}"), if body.is_null() { &[] } else { &data });
        serde_json::from_str(&answer).unwrap()
    }

    #[track_caller]
    fn curl(&self, method: &str, path: &str, more: &[&str]) -> String {
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--fail-with-body", "--noproxy", "*", "-X", method]).args(more);
        if !self.token.is_empty() {
            curl.args(["--oauth2-bearer", &self.token]);
        }
        Process::spawn(curl.arg(format!("{}/_matrix/{path}", self.server.url))).finish().success()
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
