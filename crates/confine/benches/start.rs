//! How long `/bin/echo` takes from start to end, with and without a jail.

use std::error::Error;
use std::process::Stdio;
use std::time::{Duration, Instant};

use moltbot_confine::{Command, Jail, support};

const RUNS: usize = 300;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let jail = Jail::new(folder.path().canonicalize()?);
    let started = Instant::now();
    println!("{} (probed in {:.1?})", support().level, started.elapsed());

    let (mut bare, mut jailed) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let started = Instant::now();
        tokio::process::Command::new("/bin/echo").stdout(Stdio::null()).status().await?;
        bare.push(started.elapsed());

        let started = Instant::now();
        let status = jail.spawn(Command::new("/bin/echo", &jail.temp), &[])?.wait().await?;
        jailed.push(started.elapsed());
        assert!(status.success());
    }
    report("bare", bare);
    report("jailed", jailed);
    Ok(())
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    println!(
        "{name}: least {:.2?}, median {:.2?}, 95% {:.2?}",
        times[0],
        times[RUNS / 2],
        times[RUNS * 95 / 100]
    );
}
