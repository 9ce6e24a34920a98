//! What each release stored, which every later one must open.
//!
//! A fixture is a state folder with its workspace, kept as a backup because git would lose the modes and times that
//! undo compares. None is ever changed or removed. `docs/stored-data.md` says how to add one.

use std::fs;
use std::path::Path;

use moltbot_store::Database;
use moltbot_testkit::{home, json};

use super::{assert_lived_in, back_up, live_in, model, restore};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/releases");

#[test]
fn the_state_of_every_release_opens() {
    let fixtures: Vec<_> = fs::read_dir(FIXTURES).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(fixtures.iter().any(|file| file.ends_with("0.1.0.zip")));
    for fixture in fixtures {
        println!("opening {}", fixture.display());
        let (home, model) = (home!(), model());
        restore(&home, &fixture, &[]).success();
        let home = home.with_model(&model).with_config(json!({"cron": {"enabled": false}}));
        // The changeset would have expired by now.
        let database = Database::open(&home.state().join("moltbot.db")).unwrap();
        let renew = "UPDATE changesets SET at = unixepoch() * 1000";
        database.write(move |connection| Ok(connection.execute(renew, [])?)).wait().unwrap();
        assert_lived_in(&home, &model);
    }
}

#[test]
#[ignore = "run once for each release"]
fn write_the_fixture_of_this_release() {
    let fixture = Path::new(FIXTURES).join(concat!(env!("CARGO_PKG_VERSION"), ".zip"));
    assert!(!fixture.exists(), "a release's fixture never changes");
    let model = model();
    let home = home!().with_model(&model);
    let mut gateway = home.gateway();
    live_in(&home, &gateway);
    gateway.terminate();
    // The sample hooks in it are git's, and not ours to ship.
    let _ = fs::remove_dir_all(home.workspace().join(".git"));
    fs::create_dir_all(FIXTURES).unwrap();
    fs::write(fixture, fs::read(back_up(&home)).unwrap()).unwrap();
}
