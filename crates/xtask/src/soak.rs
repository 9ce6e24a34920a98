//! `cargo xtask soak`: one gateway does mixed work in batches, and is looked at between them.

mod gauges;
mod work;

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use self::gauges::GAUGES;
use self::work::Kind;
use crate::measure::in_parallel;
use crate::product::Product;
use crate::report::{figure, row, table, verdict};
use crate::server::Server;

const BATCHES: usize = 20;
const AT_ONCE: usize = 4;
/// A reply may arrive before its connection is closed and its files are cleared away.
const SETTLE: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Options {
    /// The kinds of work, which take turns. By default, all.
    kinds: Vec<Kind>,
    /// How many turns, programs and scheduled jobs to run.
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(200..))]
    count: u32,
}

pub fn run(binary: &Path, options: &Options) -> Result<()> {
    let mut server = Server::new(Product::moltbot(binary))?;
    // With a small window, the lasting conversation is compacted many times.
    let model = json!({"id": "model", "contextWindow": 16_000, "maxTokens": 1000});
    server.home.configure(json!({"models": {"providers": {"scripted": {"models": [model]}}}}));
    work::prepare(&server);
    server.restart()?;

    let kinds = if options.kinds.is_empty() { Kind::value_variants() } else { &options.kinds };
    let perform = |number: usize| work::perform(&server, kinds[number % kinds.len()], number);
    let names = GAUGES.iter().map(|gauge| gauge.name);
    table("Soak", &["Done", "Each second"].into_iter().chain(names).collect::<Vec<_>>());
    let mut samples = GAUGES.map(|_| Vec::new());
    let done_after = |batches: usize| options.count as usize * batches / BATCHES;
    for batch in 0..BATCHES {
        let (first, end, start) = (done_after(batch), done_after(batch + 1), Instant::now());
        in_parallel(AT_ONCE, end - first, |offset| perform(first + offset))?;
        let mut cells = vec![end.to_string(), figure((end - first) as f64 / start.elapsed().as_secs_f64())];
        sleep(SETTLE);
        for (gauge, samples) in GAUGES.iter().zip(&mut samples) {
            let sample = (gauge.read)(&server)?;
            samples.push(sample);
            cells.push(figure(sample));
        }
        row(&cells);
    }

    table("Flatness", &["Of", "Second quarter", "Last quarter", "Allowed", "Flat"]);
    let mut grown = Vec::new();
    for (gauge, samples) in GAUGES.iter().zip(&samples) {
        let trend = gauge.trend(samples);
        let is_flat = trend.late <= trend.allowed;
        row(&[
            gauge.name.into(),
            figure(trend.early),
            figure(trend.late),
            figure(trend.allowed),
            verdict(is_flat),
        ]);
        grown.extend((!is_flat).then_some(gauge.name));
    }
    ensure!(grown.is_empty(), "not flat: {}", grown.join("; "));
    Ok(())
}
