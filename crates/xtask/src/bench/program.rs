//! What it costs to run a program at all, beside what it costs to start a shell.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Scale;
use crate::http;
use crate::measure::{medians_of, milliseconds};
use crate::product::Product;
use crate::report::{figure, row, table, verdict};
use crate::server::Server;

/// A worker prepares its next instance between runs, and a real model leaves it far longer than this.
const REST: Duration = Duration::from_millis(20);

pub fn run(binary: &Path, scale: Scale) -> Result<()> {
    let mut server = Server::new(Product::moltbot(binary))?;
    server.restart()?;
    let program = || -> Result<()> {
        let result = server.run("console.log(6 * 7)")?;
        ensure!(result.trim() == "42", "the program gave {result:?}");
        Ok(())
    };
    let bash = || -> Result<()> {
        ensure!(
            Command::new("/bin/bash").args(["-c", "true"]).env_clear().status()?.success(),
            "bash failed"
        );
        Ok(())
    };
    let nothing = || http::send(http::get(&server.url("/health"))).map(drop);
    let rivals: [&dyn Fn() -> Result<()>; 3] = [&program, &bash, &nothing];
    let [program, bash, nothing] = medians_of(scale.rounds(200), |rival| {
        sleep(REST);
        milliseconds(rivals[rival])
    })?;

    table(
        "A trivial program",
        &[
            "On a warm worker, over HTTP, ms",
            "An empty HTTP request, ms",
            "`bash -c true`, ms",
            "Target",
            "Met",
        ],
    );
    row(&[
        figure(program),
        figure(nothing),
        figure(bash),
        "no slower than bash".into(),
        verdict(program <= bash),
    ]);
    Ok(())
}
