//! What `doctor` and `security audit` have found, and how it is shown.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use moltbot_broker::net::Masker;
use serde::Serialize;

use crate::records::{one_line, print};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Fixed,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    /// The subject, a dot and the kind. Scripts rely on it.
    pub id: &'static str,
    pub level: Level,
    pub message: String,
    pub remedy: Option<String>,
    /// Whether `doctor --fix` would mend it.
    pub fixable: bool,
}

impl Finding {
    pub fn ok(id: &'static str, message: impl Display) -> Self {
        Self { id, level: Level::Ok, message: message.to_string(), remedy: None, fixable: false }
    }

    pub fn warning(id: &'static str, message: impl Display, remedy: impl Display) -> Self {
        Self { level: Level::Warning, remedy: Some(remedy.to_string()), ..Self::ok(id, message) }
    }

    pub fn problem(id: &'static str, message: impl Display, remedy: impl Display) -> Self {
        Self { level: Level::Problem, ..Self::warning(id, message, remedy) }
    }

    /// Carries out a remedy that is safe to apply unseen, if the owner has asked for that.
    pub fn mended_by(self, should_fix: bool, fix: impl FnOnce() -> io::Result<()>) -> Self {
        match should_fix.then(fix) {
            None => Self { fixable: true, ..self },
            Some(Ok(())) => {
                let message = format!("Mended: {}", self.message);
                Self { level: Level::Fixed, message, remedy: None, ..self }
            }
            Some(Err(error)) => {
                Self { message: format!("{} The fix failed: {error}.", self.message), ..self }
            }
        }
    }

    /// Messages quote servers, which may repeat a key.
    pub fn mask(&mut self, masker: &Masker) {
        for text in [&mut self.message].into_iter().chain(&mut self.remedy) {
            *text = masker.mask(text).into_owned();
        }
    }

    pub fn show(&self) -> io::Result<()> {
        let level = match self.level {
            Level::Ok => "ok",
            Level::Fixed => "fixed",
            Level::Warning => "warning",
            Level::Problem => "PROBLEM",
        };
        let indented = |text: &str| text.replace('\n', "\n         ");
        print(format_args!("{level:<8} {}", indented(&self.message)))?;
        self.remedy.iter().try_for_each(|remedy| print(format_args!("         → {}", one_line(remedy))))
    }
}

/// Warnings alone leave the exit status at 0.
pub fn is_well(findings: &[Finding]) -> bool {
    findings.iter().all(|finding| finding.level != Level::Problem)
}

pub fn exit_status(findings: &[Finding]) -> ExitCode {
    if is_well(findings) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// As in `1 problem, 2 warnings.`
pub fn tally(findings: &[Finding]) -> String {
    let count = |level, noun| match findings.iter().filter(|finding| finding.level == level).count() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    };
    format!("{}, {}.", count(Level::Problem, "problem"), count(Level::Warning, "warning"))
}
