//! The kinds of work in a soak. Each is checked.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::model::{GREETING, order};
use crate::server::Server;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Kind {
    /// A turn in a new session
    NewTurn,
    /// A turn in the one lasting session
    LastingTurn,
    /// A turn whose program writes a file
    WritingTurn,
    /// A turn that runs a native program
    NativeTurn,
    /// A program that reads CSV
    Program,
    /// A program that stages a change and fails
    FailingProgram,
    /// A job that runs a turn once
    ScheduledTurn,
    /// A job that runs a program once
    ScheduledProgram,
}

pub fn prepare(server: &Server) {
    server.home.write("sales.csv", "city,amount\n".to_owned() + &"Lyon,1\n".repeat(100));
    server.home.write("watch.ts", "import fs from 'node:fs'; fs.statSync('sales.csv');");
}

pub fn perform(server: &Server, kind: Kind, number: usize) -> Result<()> {
    let result = match kind {
        Kind::NewTurn => server.greet(),
        Kind::LastingTurn => lasting_turn(server, number),
        Kind::WritingTurn => writing_turn(server, number),
        Kind::NativeTurn => server.echo(),
        Kind::Program => program(server),
        Kind::FailingProgram => failing_program(server),
        Kind::ScheduledTurn => schedule(server, json!({"kind": "agentTurn", "message": "hi"})),
        Kind::ScheduledProgram => schedule(server, json!({"kind": "program", "path": "watch.ts"})),
    };
    result.with_context(|| format!("number {number}, {kind:?}"))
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

fn program(server: &Server) -> Result<()> {
    let rows = server.run("import { csv } from 'moltbot'; console.log(csv.read('sales.csv').length)")?;
    ensure!(rows.trim() == "100", "it gave {rows:?}");
    Ok(())
}

fn failing_program(server: &Server) -> Result<()> {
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
