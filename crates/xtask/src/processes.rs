//! A process and its descendants, as `/proc` shows them.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Copy)]
pub struct Process {
    pid: u32,
    parent: u32,
    /// Tells it from a later process with the same id.
    started: u64,
}

/// `root` comes first. Zombies are included.
pub fn family(root: u32) -> Result<Vec<Process>> {
    let all: Vec<_> = fs::read_dir("/proc")?
        .filter_map(|entry| Process::find(entry.ok()?.file_name().to_str()?.parse().ok()?))
        .collect();
    let mut family = vec![Process::find(root).context("the process has ended")?];
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        family.extend(all.iter().filter(|process| process.parent == parent.pid));
        next += 1;
    }
    Ok(family)
}

/// The sum of one line of each `smaps_rollup`, such as `Pss`. A process that has ended counts for nothing.
pub fn megabytes(processes: &[Process], kind: &str) -> Result<f64> {
    let mut kibibytes = 0.0;
    for process in processes {
        let text = match fs::read_to_string(format!("/proc/{}/smaps_rollup", process.pid)) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => continue,
            Err(error) => return Err(error).context("cannot read a process's memory"),
        };
        let size = field(&text, kind).with_context(|| format!("this kernel does not report {kind}"))?;
        kibibytes += size.trim_end_matches(" kB").parse::<f64>()?;
    }
    Ok(kibibytes * 1024.0 / 1e6)
}

/// The value on a line of the form `name: value`.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

impl Process {
    fn find(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self { pid, parent: fields.get(1)?.parse().ok()?, started: fields.get(19)?.parse().ok()? })
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.pid))?.count())
    }

    /// Does nothing if it has ended.
    pub fn signal(&self, signal: Signal) {
        if Self::find(self.pid).is_some_and(|now| now.started == self.started)
            && let Some(pid) = Pid::from_raw(self.pid.cast_signed())
        {
            let _ = kill_process(pid, signal);
        }
    }
}
