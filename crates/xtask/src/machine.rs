//! What a run was measured on.

use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use anyhow::Result;

use crate::measure::output;
use crate::processes::field;

pub fn describe(binary: &Path) -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
    // A Raspberry Pi names its board and not its processor.
    let cpu = field(&cpuinfo, "model name").or_else(|| field(&cpuinfo, "Model")).unwrap_or(env::consts::ARCH);
    let cores = thread::available_parallelism()?;
    let meminfo = fs::read_to_string("/proc/meminfo")?;
    let kilobytes: f64 = field(&meminfo, "MemTotal").unwrap_or_default().trim_end_matches(" kB").parse()?;
    let kernel = output(Command::new("uname").arg("-sr"))?;
    let disk = output(Command::new("findmnt").args(["-nfo", "FSTYPE", "--target"]).arg(env::temp_dir()))?;
    let load = fs::read_to_string("/proc/loadavg")?;
    let load = load.split(' ').next().unwrap_or_default();
    let version = output(Command::new(binary).arg("--version"))?;
    let caveat = if cfg!(debug_assertions) { " The harness is an unoptimised build." } else { "" };
    Ok(format!(
        "{version} on {cores} × {cpu}, {:.0} GiB, {kernel}. Homes are on {disk}. Load at the start: {load}.{caveat}",
        kilobytes / 1024.0 / 1024.0
    ))
}
