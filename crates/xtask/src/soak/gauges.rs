//! What must not grow, and how that is judged.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::measure::median;
use crate::processes::megabytes;
use crate::server::Server;

/// Mapped files are left out: their pages come and go with the rest of the machine.
const MEMORY: &str = "Anonymous";
/// What these folders of the state folder hold is kept on purpose: transcripts, and what undo needs.
const KEPT: [&str; 2] = ["sessions", "kept"];

pub struct Gauge {
    pub name: &'static str,
    pub read: fn(&Server) -> Result<f64>,
    /// How far it may rise and still count as flat.
    slack: f64,
}

pub const GAUGES: [Gauge; 5] = [
    Gauge { name: "Gateway's memory, MB", read: gateway_memory, slack: 2.0 },
    Gauge { name: "Largest child's memory, MB", read: child_memory, slack: 2.0 },
    Gauge { name: "Descriptors", read: descriptors, slack: 4.0 },
    Gauge { name: "Child processes", read: children, slack: 1.0 },
    Gauge { name: "Temp files", read: temp_files, slack: 2.0 },
];

pub struct Trend {
    pub early: f64,
    pub late: f64,
    pub allowed: f64,
}

impl Gauge {
    /// Compares the medians of the second and last quarters. In the first, pools and caches fill.
    pub fn trend(&self, samples: &[f64]) -> Trend {
        let quarter =
            |index: usize| median(samples[samples.len() * index / 4..samples.len() * (index + 1) / 4].into());
        Trend { early: quarter(1), late: quarter(3), allowed: quarter(1) + self.slack }
    }
}

fn gateway_memory(server: &Server) -> Result<f64> {
    megabytes(&server.processes()?[..1], MEMORY)
}

fn child_memory(server: &Server) -> Result<f64> {
    server.processes()?[1..].iter().try_fold(0.0, |most, &child| Ok(megabytes(&[child], MEMORY)?.max(most)))
}

fn descriptors(server: &Server) -> Result<f64> {
    Ok(server.processes()?[0].descriptors()? as f64)
}

fn children(server: &Server) -> Result<f64> {
    Ok((server.processes()?.len() - 1) as f64)
}

/// Whatever is in the home, its temp folder included, and is not kept on purpose.
fn temp_files(server: &Server) -> Result<f64> {
    Ok(count_entries(server.home.path()) as f64)
}

/// A folder may vanish while it is counted.
fn count_entries(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let counted = entries.filter(|entry| !KEPT.iter().any(|name| entry.file_name() == *name));
    let inside = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => count_entries(&entry.path()),
        _ => 0,
    };
    counted.map(|entry| 1 + inside(entry)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_flat(sample: impl Fn(f64) -> f64) -> bool {
        let samples: Vec<_> = (0..20).map(|batch| sample(batch.into())).collect();
        let trend = GAUGES[0].trend(&samples);
        trend.late <= trend.allowed
    }

    #[test]
    fn a_steady_rise_is_a_leak_but_warming_up_or_one_spike_is_not() {
        assert!(!is_flat(|batch| 20.0 + batch / 4.0));
        assert!(is_flat(|batch| 20.0 + batch.min(4.0) * 5.0));
        assert!(is_flat(|batch| if batch == 19.0 { 90.0 } else { 20.0 }));
    }
}
