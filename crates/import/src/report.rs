//! What an import did, and what it could not do. It names things and never quotes a value, which may be a secret.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub source: PathBuf,
    pub dry_run: bool,
    /// Where the folder was copied to before it was imported in place.
    pub backup: Option<PathBuf>,
    pub counts: BTreeMap<Kind, Tally>,
    pub not_carried: Vec<Remark>,
    /// What was decided for the owner, or is left for them to decide.
    pub notes: Vec<Remark>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Settings,
    Keys,
    Sessions,
    Transcripts,
    Schedules,
    Senders,
    Owners,
    Devices,
    Skills,
    WorkspaceFiles,
    PolicyProposals,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub carried: usize,
    /// Here already, or brought before and changed or removed since.
    pub already_here: usize,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Remark {
    pub what: String,
    pub why: String,
}

impl Report {
    pub(crate) fn new(source: &Path, dry_run: bool) -> Self {
        let (backup, counts, not_carried, notes) = Default::default();
        Self { source: source.to_owned(), dry_run, backup, counts, not_carried, notes }
    }

    pub(crate) fn count(&mut self, kind: Kind, is_carried: bool) {
        let tally = self.counts.entry(kind).or_default();
        *if is_carried { &mut tally.carried } else { &mut tally.already_here } += 1;
    }

    pub(crate) fn lose(&mut self, what: impl Display, why: impl Display) {
        let remark = Remark { what: what.to_string(), why: why.to_string() };
        if !self.not_carried.contains(&remark) {
            self.not_carried.push(remark);
        }
    }

    pub(crate) fn note(&mut self, what: impl Display, why: impl Display) {
        self.notes.push(Remark { what: what.to_string(), why: why.to_string() });
    }

    /// The value, or else nothing and a line about `what`.
    pub(crate) fn or_lose<T>(&mut self, what: impl Display, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|why| self.lose(what, why)).ok()
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source.display();
        match &self.backup {
            _ if self.dry_run => writeln!(f, "Dry run: nothing was changed. From {source} would come:")?,
            Some(backup) => {
                writeln!(
                    f,
                    "Imported {source} in place. A copy of it as it was is in {}.",
                    backup.display()
                )?;
            }
            None => writeln!(f, "Imported from {source}:")?,
        }
        for (kind, Tally { carried, already_here }) in &self.counts {
            write!(f, "  {:<18}{carried:>5}", kind.label())?;
            match already_here {
                0 => writeln!(f)?,
                count => writeln!(f, "  ({count} already here)")?,
            }
        }
        for (heading, remarks) in [("Not carried", &self.not_carried), ("To check", &self.notes)] {
            if !remarks.is_empty() {
                writeln!(f, "\n{heading}:")?;
            }
            remarks.iter().try_for_each(|Remark { what, why }| writeln!(f, "  {what}: {why}"))?;
        }
        Ok(())
    }
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::Keys => "keys, variables",
            Self::Sessions => "sessions",
            Self::Transcripts => "transcripts",
            Self::Schedules => "schedules",
            Self::Senders => "paired senders",
            Self::Owners => "owners",
            Self::Devices => "devices",
            Self::Skills => "skills",
            Self::WorkspaceFiles => "workspace files",
            Self::PolicyProposals => "policy proposals",
        }
    }
}
