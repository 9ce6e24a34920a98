use std::thread;

use moltbot_store::{Database, Error, Pending};
use tempfile::{TempDir, tempdir};

fn with_table() -> (TempDir, Database) {
    let folder = tempdir().unwrap();
    let database = Database::open(&folder.path().join("state/moltbot.db")).unwrap();
    database.write(|connection| Ok(connection.execute("CREATE TABLE t (n INTEGER)", [])?)).wait().unwrap();
    (folder, database)
}

fn insert(database: &Database, n: i64, then: fn() -> Result<(), Error>) -> Pending<()> {
    database.write(move |connection| {
        connection.execute("INSERT INTO t VALUES (?)", [n])?;
        then()
    })
}

fn sum(database: &Database) -> i64 {
    database
        .read(|connection| Ok(connection.query_row("SELECT sum(n) FROM t", [], |row| row.get(0))?))
        .wait()
        .unwrap()
}

#[test]
fn a_write_that_fails_or_panics_is_undone_and_spares_its_group() {
    let (_folder, database) = with_table();
    let (release, held) = std::sync::mpsc::channel();
    let blocker = database.write(move |_| Ok(held.recv()));
    let writes = [
        insert(&database, 1, || Ok(())),
        insert(&database, 10, || Err(Error::Interrupted)),
        insert(&database, 100, || panic!("on purpose")),
        insert(&database, 1000, || Ok(())),
    ];
    release.send(()).unwrap();
    blocker.wait().unwrap().unwrap();
    assert_eq!(writes.map(|write| write.wait().is_ok()), [true, false, false, true]);
    assert_eq!(sum(&database), 1001);
}

#[test]
fn many_may_create_and_write_one_database_at_once() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("moltbot.db");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let database = Database::open(&path).unwrap();
                let sql = "CREATE TABLE IF NOT EXISTS t (n INTEGER); INSERT INTO t VALUES (1)";
                database.write(move |connection| Ok(connection.execute_batch(sql)?)).wait().unwrap();
            });
        }
    });
    assert_eq!(sum(&Database::open(&path).unwrap()), 8);
}

#[test]
fn a_newer_database_is_refused() {
    let (folder, database) = with_table();
    database.write(|connection| Ok(connection.pragma_update(None, "user_version", 999)?)).wait().unwrap();
    let error = Database::open(&folder.path().join("state/moltbot.db")).unwrap_err().to_string();
    assert!(error.contains("moltbot.db was written by a newer Moltbot (its version is 999"), "{error}");
}

#[test]
fn a_file_that_is_no_database_is_named_and_left_alone() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("moltbot.db");
    std::fs::write(&path, "These are somebody's notes, and no database.").unwrap();
    assert!(Database::open(&path).unwrap_err().to_string().contains("moltbot.db: file is not a database"));
    assert!(std::fs::read_to_string(&path).unwrap().starts_with("These"));
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, _database) = with_table();
    let mode = |name| folder.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["state", "state/moltbot.db", "state/moltbot.db-wal"].map(mode), [0o700, 0o600, 0o600]);
}
