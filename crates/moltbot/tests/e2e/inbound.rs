//! The way in from chat apps, on the fake of Telegram: who is heard, as whom, and that nothing is lost.

mod accounts;
mod context;
mod kills;
mod pairing;
mod rights;

use moltbot_testkit::apps::{FakeApp, FakeTelegram, Said, User};
use moltbot_testkit::{Home, ModelRequest, Reply, ScriptedModel, Value, json, wait_until};

/// Answers `re` and the last word.
fn echo() -> ScriptedModel {
    ScriptedModel::answer(|request| Reply::text(format!("re {}", last_word(&request.last_user_text()))))
}

fn last_word(text: &str) -> &str {
    text.split_whitespace().last().unwrap_or_default()
}

fn telegram(settings: Value) -> Value {
    json!({"channels": {"telegram": settings}})
}

/// Says something, and returns the first request that ends with it.
#[track_caller]
fn heard(app: &FakeTelegram, model: &ScriptedModel, said: Said) -> ModelRequest {
    let text = said.text.clone();
    app.say(said);
    let find = || model.requests().into_iter().find(|request| request.last_user_text().contains(&text));
    wait_until("the model hears the message", || find().is_some());
    find().unwrap()
}

fn reached_the_model(model: &ScriptedModel, text: &str) -> bool {
    model.requests().iter().any(|request| json!(request.messages()).to_string().contains(text))
}

/// The code in the latest pairing reply to `user`, once there are `count` of those.
#[track_caller]
fn code_for(app: &FakeTelegram, user: User, count: usize) -> String {
    let codes = || -> Vec<String> {
        let code = |text: String| Some(text.split_once("Pairing code: ")?.1.get(..8)?.to_owned());
        app.stage().texts(user.chat()).into_iter().filter_map(code).collect()
    };
    wait_until("the code is sent", || codes().len() == count);
    codes().pop().unwrap()
}

fn pairings(home: &Home) -> Value {
    serde_json::from_str(&home.run(&["pairing", "list", "telegram", "--json"]).success()).unwrap()
}
