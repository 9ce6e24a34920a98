//! The kinds of work in a soak, which take turns. Each is checked.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::model::{GREETING, order};
use crate::server::Server;

type Work = fn(&Server, usize) -> Result<()>;

const KINDS: [(&str, Work); 8] = [
    ("a turn in a new session", |server, _| server.greet()),
    ("a turn in the lasting session", lasting_turn),
    ("a turn whose program writes a file", writing_turn),
    ("a turn that runs a native program", |server, _| server.echo()),
    ("a program", program),
    ("a program that fails", failing_program),
    ("a scheduled turn", |server, _| schedule(server, json!({"kind": "agentTurn", "message": "hi"}))),
    ("a scheduled program", |server, _| schedule(server, json!({"kind": "program", "path": "watch.ts"}))),
];

pub fn prepare(server: &Server) {
    server.home.write("sales.csv", "city,amount\n".to_owned() + &"Lyon,1\n".repeat(100));
    server.home.write("watch.ts", "import fs from 'node:fs'; fs.statSync('sales.csv');");
}

pub fn perform(server: &Server, number: usize) -> Result<()> {
    let (name, work) = KINDS[number % KINDS.len()];
    work(server, number).with_context(|| format!("number {number}, {name}"))
}

fn lasting_turn(server: &Server, number: usize) -> Result<()> {
    let reply = server.connect().chat("lasting", &format!("This is message {number}."));
    ensure!(reply == GREETING, "the reply was {reply:?}");
    Ok(())
}

/// Turns that overlap write different files, as they would otherwise conflict.
fn writing_turn(server: &Server, number: usize) -> Result<()> {
    let path = format!("note-{number}.txt");
    let code = format!("require('fs').writeFileSync('{path}', '{number}')");
    let reply = server.ask(&order("run", &json!({"code": code})))?;
    let path = server.home.workspace().join(path);
    ensure!(
        std::fs::read_to_string(&path).is_ok_and(|text| text == number.to_string()),
        "not written: {reply}"
    );
    Ok(std::fs::remove_file(path)?)
}

fn program(server: &Server, _: usize) -> Result<()> {
    let rows = server.run("import { csv } from 'moltbot'; console.log(csv.read('sales.csv').length)")?;
    ensure!(rows.trim() == "100", "it gave {rows:?}");
    Ok(())
}

/// It leaves a staged change to be cleared away.
fn failing_program(server: &Server, _: usize) -> Result<()> {
    let result = server.run("require('fs').writeFileSync('sales.csv', ''); throw new Error('on purpose')");
    ensure!(
        result.as_ref().is_err_and(|error| error.to_string().contains("on purpose")),
        "it gave {result:?}"
    );
    Ok(())
}

fn schedule(server: &Server, payload: Value) -> Result<()> {
    let mut socket = server.connect();
    let job =
        json!({"schedule": {"kind": "at", "at": "0s"}, "payload": payload, "delivery": {"mode": "none"}});
    let job = socket.call("cron.add", job);
    let end =
        socket.event_where("cron", |event| event["action"] == "finished" && event["jobId"] == job["id"]);
    ensure!(end["status"] == "ok", "it ended with {end}");
    Ok(())
}
