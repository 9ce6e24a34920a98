//! Timing and repeating work.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{panic, thread};

use anyhow::{Context, Result, ensure};

pub fn milliseconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

/// The median of `rounds` figures, after one that warms up and is left out.
pub fn median_of(rounds: usize, mut figure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let [median] = medians_of(rounds, |_| figure())?;
    Ok(median)
}

/// As [`median_of`] for `N` rivals, given by index. They take turns, so that a drifting machine treats them alike.
pub fn medians_of<const N: usize>(
    rounds: usize,
    mut figure: impl FnMut(usize) -> Result<f64>,
) -> Result<[f64; N]> {
    let mut figures = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for (rival, figures) in figures.iter_mut().enumerate() {
            let figure = figure(rival)?;
            figures.extend((round > 0).then_some(figure));
        }
    }
    Ok(figures.map(median))
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Does `work` for each number below `count`, `threads` at a time.
pub fn in_parallel(threads: usize, count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let next = AtomicUsize::new(0);
    let take_work = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        numbers.take_while(|&number| number < count).try_for_each(&work)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(take_work)).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|why| panic::resume_unwind(why)))
    })
}

/// What a command prints, trimmed. It must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
