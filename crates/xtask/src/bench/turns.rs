//! Start-up, memory and turns, for one product after another.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;

use super::Scale;
use crate::http;
use crate::measure::{in_parallel, median_of, milliseconds, output};
use crate::model::Model;
use crate::product::Product;
use crate::report::{figure, row, table, verdict};
use crate::server::Server;

const AT_ONCE: usize = 16;
const REST: Duration = Duration::from_secs(5);

struct Figures {
    version: String,
    start: f64,
    memory: f64,
    request: f64,
    turn: f64,
    echo: f64,
    load: Load,
}

struct Load {
    per_second: f64,
    failed: usize,
}

enum Target {
    MostOfZeroClaw(f64),
    LeastOfZeroClaw(f64),
    AtMost(f64),
}

pub fn run(binary: &Path, peers: &[Product], scale: Scale) -> Result<()> {
    let products = [&[Product::moltbot(binary)], peers].concat();
    let measure_one = |product: &Product| measure(product, scale).context(product.name());
    let figures = products.iter().map(measure_one).collect::<Result<Vec<_>>>()?;
    let zeroclaw = products.iter().position(|product| matches!(product, Product::ZeroClaw(_)));

    let names = products.iter().map(Product::name);
    table("Turns", &["Work"].into_iter().chain(names).chain(["Target", "Met"]).collect::<Vec<_>>());
    let print = |work: &str, target: Target, pick: fn(&Figures) -> f64| {
        let values: Vec<_> = figures.iter().map(pick).collect();
        let judged = target.judge(values[0], zeroclaw.map(|index| values[index]));
        row(&[work.into()]
            .into_iter()
            .chain(values.into_iter().map(figure))
            .chain(judged)
            .collect::<Vec<_>>());
    };
    print("Warm start to first reply, ms", Target::MostOfZeroClaw(0.5), |of| of.start);
    print("Memory at rest, all processes, MB", Target::MostOfZeroClaw(0.4), |of| of.memory);
    print("A turn, ms", Target::MostOfZeroClaw(0.4), |of| of.turn);
    print("A turn that runs a native `echo`, ms", Target::MostOfZeroClaw(0.5), |of| of.echo);
    print("Turns a second, 16 sessions at once", Target::LeastOfZeroClaw(3.0), |of| of.load.per_second);
    print("Turns that failed in that time", Target::AtMost(0.0), |of| of.load.failed as f64);
    print("Model request for \"hi\", KB", Target::AtMost(12.0), |of| of.request);

    let versions: Vec<_> = figures.iter().map(|of| of.version.as_str()).collect();
    println!("\nVersions: {}.", versions.join(", "));
    model_alone(figures.iter().map(|of| of.request).fold(0.0, f64::max), scale)
}

fn measure(product: &Product, scale: Scale) -> Result<Figures> {
    eprintln!("Measuring {}", product.name());
    let mut server = Server::new(product.clone())?;
    let version = output(product.command(&server.home).arg("--version"))?;
    let start = median_of(scale.rounds(7), || server.restart())?;
    let request = server.model.last_request_kilobytes();
    sleep(REST);
    let memory = server.megabytes()?;
    let turn = median_of(scale.rounds(100), || milliseconds(|| server.greet()))?;
    let echo = median_of(scale.rounds(100), || milliseconds(|| server.echo()))?;
    let load = under_load(scale, || server.greet())?;
    Ok(Figures { version, start, memory, request, turn, echo, load })
}

fn under_load(scale: Scale, work: impl Fn() -> Result<()> + Sync) -> Result<Load> {
    let (done, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let (start, length) = (Instant::now(), Duration::from_secs(scale.rounds(10) as u64));
    in_parallel(AT_ONCE, AT_ONCE, |_| {
        while start.elapsed() < length {
            let Err(error) = work() else {
                done.fetch_add(1, Ordering::Relaxed);
                continue;
            };
            if failed.fetch_add(1, Ordering::Relaxed) == 0 {
                eprintln!("The first failure: {error:#}");
            }
        }
        Ok(())
    })?;
    let per_second = done.into_inner() as f64 / start.elapsed().as_secs_f64();
    Ok(Load { per_second, failed: failed.into_inner() })
}

/// Shows how much of the figures is the harness's own.
fn model_alone(kilobytes: f64, scale: Scale) -> Result<()> {
    let model = Model::start();
    let url = model.server.url() + "/v1/chat/completions";
    let body =
        json!({"messages": [{"role": "system", "content": "x".repeat((kilobytes * 1000.0) as usize)}]});
    let call = || http::send(http::post(&url, &body)).map(drop);
    println!(
        "With no product between them, the client and the model take {} ms for a request of {} KB, and make {} a second.",
        figure(median_of(scale.rounds(100), || milliseconds(call))?),
        figure(kilobytes),
        figure(under_load(scale, call)?.per_second),
    );
    Ok(())
}

impl Target {
    /// The cells "Target" and "Met".
    fn judge(&self, ours: f64, zeroclaw: Option<f64>) -> [String; 2] {
        let against = |is_met: &dyn Fn(f64) -> bool| match zeroclaw.map(|theirs| ours / theirs) {
            Some(ratio) => format!("{} ({ratio:.2}x)", verdict(is_met(ratio))),
            None => "needs `--zeroclaw`".to_owned(),
        };
        match *self {
            Self::MostOfZeroClaw(most) => {
                [format!("at most {most}x ZeroClaw"), against(&|ratio| ratio <= most)]
            }
            Self::LeastOfZeroClaw(least) => {
                [format!("at least {least}x ZeroClaw"), against(&|ratio| ratio >= least)]
            }
            Self::AtMost(most) => [format!("at most {most}"), verdict(ours <= most)],
        }
    }
}
