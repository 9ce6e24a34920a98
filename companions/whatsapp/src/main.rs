//! A linked WhatsApp device, run by Moltbot. [`wire`] is what the two say to each other.

mod calls;
mod device;
mod inbox;
mod media;
mod message;
#[path = "../../../crates/channels/src/whatsapp/wire.rs"]
mod wire;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use device::Mode;
use wire::{Failure, Report};

/// The library's futures are deep.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let mode = arguments.first().and_then(|mode| Mode::named(mode.to_str()?));
    let (Some(mode), Some(folder)) = (mode, arguments.get(1)) else {
        eprintln!(
            "Moltbot starts this program itself. To link a phone, run `moltbot channels login whatsapp`."
        );
        return ExitCode::from(2);
    };
    let url = arguments.get(2).map(|url| url.to_string_lossy().into_owned());

    report(&Report::Hello { version: wire::VERSION });
    let failure = run(mode, Path::new(folder), url)
        .unwrap_or_else(|error| Failure::Unavailable(format!("moltbot-whatsapp cannot start: {error:#}")));
    report(&Report::Ended { failure });
    ExitCode::SUCCESS
}

fn run(mode: Mode, folder: &Path, url: Option<String>) -> anyhow::Result<Failure> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(device::run(mode, folder, url));
    // An ordinary drop would wait for the thread that reads our input.
    runtime.shutdown_background();
    outcome
}

/// If Moltbot has gone, our input ends too, and that is where it is noticed.
fn report(report: &Report) {
    if let Ok(line) = serde_json::to_string(report) {
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}
