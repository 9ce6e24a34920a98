//! Sessions of groups and other senders: their own workspace, and none of the owner's rights.

use std::fs;

use moltbot_testkit::{Home, Reply, ScriptedModel, Value, home, json};

const GROUP: &str = "telegram:group:42";

/// Runs each message, less its time stamp, as a program, and answers with the result.
pub fn runner() -> ScriptedModel {
    ScriptedModel::answer(|request| match request.last_tool_result() {
        None => Reply::call("run", json!({"code": request.last_user_text().split_once("] ").unwrap().1})),
        Some(result) => Reply::text(result),
    })
}

pub fn say(home: &Home, session: &str, message: &str) -> String {
    home.run(&["agent", "--session-key", session, "--message", message]).success().trim_end().to_owned()
}

#[test]
fn each_guest_session_keeps_its_files_in_a_sandbox_of_its_own() {
    let model = runner();
    let home = home!().with_model(&model);
    let list = "console.log(require('fs').readdirSync('.'))";

    say(&home, GROUP, "require('fs').writeFileSync('note.txt', 'ours')");
    assert_eq!(say(&home, GROUP, list), "[ 'note.txt' ]");
    assert_eq!(say(&home, "telegram-group:dm:42", list), "[]");
    assert!(!home.workspace().join("note.txt").exists());

    let sandbox = say(&home, GROUP, "console.log(process.cwd())");
    assert!(sandbox.contains(".moltbot/sandboxes/main/telegram-group-42-"), "{sandbox}");
    let peek = say(&home, "dm:alice", &format!("require('fs').readFileSync('{sandbox}/note.txt')"));
    assert!(peek.contains("EACCES"), "{peek}");
}

#[test]
fn a_guest_has_none_of_the_owners_grants_secrets_or_programs() {
    let model = runner();
    let policy = json!({
        "fs": {"read": ["~/Documents"]},
        "env": {"allow": ["COLOUR"]},
        "secrets": {"SHOP_TOKEN": {"hosts": ["shop.example"]}},
    });
    let home = home!()
        .with_model(&model)
        .with_config(json!({"policy": policy}))
        .with_env("COLOUR", "green")
        .with_env("SHOP_TOKEN", "tok-1234567890");
    let (letter, memory) =
        (home.write(home.path().join("Documents/letter.txt"), "dear"), home.write("MEMORY.md", "x"));
    let program = format!(
        "import fs from 'node:fs';
         const attempt = async (act) => {{ try {{ await act(); return 'ok' }} catch (error) {{ return error.code }} }};
         console.log(await attempt(() => fs.readFileSync({letter:?})), await attempt(() => fs.readFileSync({memory:?})),
           'COLOUR' in process.env, 'SHOP_TOKEN' in process.env);"
    );
    assert_eq!(say(&home, "main", &program), "ok ok true true");
    assert_eq!(say(&home, GROUP, &program), "EACCES EACCES false false");
    assert!(!model.requests().last().unwrap().system().contains("SHOP_TOKEN"));
    assert_eq!(
        say(&home, GROUP, "await Cmd('ls').output().catch((error) => console.log(error.code))"),
        "EACCES"
    );
}

#[test]
fn a_guests_prompt_has_the_persona_and_nothing_private() {
    let model = ScriptedModel::answer(|_| Reply::text("hello"));
    let home = home!().with_model(&model);
    home.write("SOUL.md", "Be cheerful.");
    home.write("USER.md", "private-user");
    home.write("MEMORY.md", "private-memory");

    say(&home, "main", "hi");
    say(&home, GROUP, "hi");
    let (owners, guests) = (model.request(0).system(), model.request(1).system());
    assert!(owners.contains("private-user") && owners.contains("private-memory"), "{owners}");
    assert!(guests.contains("Be cheerful.") && !guests.contains("private-"), "{guests}");
}

#[test]
fn a_session_that_was_a_guests_stays_one_under_another_key() {
    let model = runner();
    let home = home!().with_model(&model);
    say(&home, GROUP, "console.log(1)");

    let index = home.state().join("agents/main/sessions/sessions.json");
    let entries: Value = serde_json::from_slice(&fs::read(&index).unwrap()).unwrap();
    let entry = &entries[format!("agent:main:{GROUP}")];
    assert_eq!((&entry["principal"], &entry["origins"]), (&json!("guest"), &json!(["guest"])));
    fs::write(&index, json!({"agent:main:renamed": {"sessionId": entry["sessionId"]}}).to_string()).unwrap();

    let folder = say(&home, "renamed", "console.log(process.cwd())");
    assert!(folder.contains("sandboxes"), "{folder}");
}
