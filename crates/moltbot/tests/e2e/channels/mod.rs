//! What holds on every chat app. Each test is written once, and runs against the fake of each.

/// Declares the tests `telegram::NAME`, `discord::NAME` and `slack::NAME` for each generic function.
macro_rules! on_every_app {
    ($($test:ident),+ $(,)?) => {
        on_every_app!(@ telegram FakeTelegram $($test)+);
        on_every_app!(@ discord FakeDiscord $($test)+);
        on_every_app!(@ slack FakeSlack $($test)+);
    };
    (@ $app:ident $fake:ident $($test:ident)+) => {
        mod $app {
            $(
                #[test]
                fn $test() {
                    super::$test::<moltbot_testkit::apps::$fake>();
                }
            )+
        }
    };
}

mod access;
mod approvals;
mod connections;
mod conversation;
mod delivery;
mod formatting;
mod media;

use moltbot_testkit::apps::{FakeApp, OWNER, Said, Shown};
use moltbot_testkit::{Gateway, Home, ModelRequest, Reply, ScriptedModel, Value, home, json};

/// Enough of a reply to be worth a preview.
const OPENING: &str = "This is how a reply begins when the model takes its time over the rest of it. ";

/// A home with one account on `A`, whose owner is [`OWNER`].
struct Scene<A> {
    home: Home,
    model: ScriptedModel,
    app: A,
}

impl<A: FakeApp> Scene<A> {
    /// Its model answers `TEXT` with `Heard TEXT.`
    fn new() -> Self {
        Self::replying(|_| None)
    }

    /// `script` is given the last line that the model was told, and may leave it to the usual answer.
    fn replying(script: impl Fn(&str) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let model = ScriptedModel::answer(move |request| {
            if let Some(result) = request.last_tool_result() {
                return Reply::text(format!("Result: {result}"));
            }
            let line = last_line(request);
            script(&line).unwrap_or_else(|| Reply::text(format!("Heard {line}.")))
        });
        let app = A::start();
        let home = home!().with_model(&model).with_app(&app);
        Self { home, model, app }.with_settings(json!({"streaming": "off"}))
    }

    fn with_settings(self, settings: Value) -> Self {
        self.home.configure(json!({"channels": {A::NAME: settings}}));
        self
    }

    fn streaming(self) -> Self {
        self.with_settings(json!({"streaming": "partial"}))
    }

    /// Says something, and waits for the usual answer in the same chat.
    #[track_caller]
    fn talk(&self, said: Said) -> Shown {
        let (chat, answer) = (said.chat, format!("Heard {}.", said.text));
        self.app.say(said);
        self.app.stage().wait_for_text(chat, &answer)
    }

    /// What the owner sees once all that came before has been delivered.
    #[track_caller]
    fn settled(&self) -> Vec<Shown> {
        let mark = self.talk(OWNER.says(&format!("mark {}", self.app.stage().shown().len())));
        let shown = self.app.stage().shown_in(OWNER.chat()).into_iter();
        shown.filter(|message| message.id != mark.id && !message.text.starts_with("Heard mark")).collect()
    }

    #[track_caller]
    fn settled_texts(&self) -> Vec<String> {
        self.settled().into_iter().map(|message| message.text).collect()
    }

    /// The whole of the first request that ended with `line`.
    #[track_caller]
    fn context_of(&self, line: &str) -> String {
        self.model.requests().iter().find(|request| last_line(request) == line).unwrap().body.to_string()
    }

    fn model_was_told(&self, text: &str) -> bool {
        self.model.requests().iter().any(|request| request.body.to_string().contains(text))
    }

    /// Starts the gateway, and waits until it listens.
    #[track_caller]
    fn start(&self) -> Gateway<'_> {
        let before = self.app.stage().connections();
        let gateway = self.home.gateway();
        self.app.stage().wait_for_connections(before + 1);
        gateway
    }
}

/// Without the time that the gateway puts before a message.
fn last_line(request: &ModelRequest) -> String {
    let text = request.last_user_text();
    let line = text.lines().last().unwrap_or_default();
    line.rsplit_once("+00:00] ").map_or(line, |(_, said)| said).to_owned()
}
