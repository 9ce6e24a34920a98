//! Keeps a marked run from changing standing instructions unseen.
//!
//! The check is made on the plan of a commit. Every route ends there, with its links resolved and its final content
//! known, so the owner gets one question and the exact change.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use moltbot_policy::{Decision, Hazard, Instructions, MEMORY_FILE, Places, Reason, Verdict};

use crate::diff::{self, Diff};
use crate::gate::{Deed, Gate, Halt, Request};
use crate::journal::Placed;
use crate::plan::Plan;
use crate::{Change, ChangeKind, Error, FileKind, Run, disk};

/// How far down in a folder of skills links are looked for.
const LINK_DEPTH: usize = 4;
/// How many of the paths are searched for links, which may lead to ever more.
const MAX_SEARCHED: usize = 1000;
/// How many paths the question's first line names.
const MAX_NAMED: usize = 5;

/// What a commit must know in order to check for them.
#[derive(Clone)]
pub(crate) struct Watch {
    /// The programs that jobs run.
    scheduled: Vec<PathBuf>,
}

impl Run {
    pub(crate) async fn watch(&self) -> Result<Watch, Error> {
        let gate = self.gate();
        let scheduled = match gate.broker.schedules().filter(|_| gate.heeds_marks()) {
            Some(schedules) => schedules.programs().await?,
            None => Vec::new(),
        };
        Ok(Watch { scheduled })
    }
}

impl Watch {
    /// What the run may not change unasked, which is nothing unless it is marked. It reads the disk.
    pub fn instructions(&self, gate: &Gate) -> Instructions {
        if !gate.is_wary() {
            return Instructions::default();
        }
        let read_link = |path: &Path| fs::read_link(path).ok();
        let mut found = gate.policy().instructions(&read_link);
        self.scheduled.iter().for_each(|program| found.add(program, &read_link));
        // A skill is often a link to where it is worked on. The list grows as such links are found.
        for index in 0..MAX_SEARCHED {
            let Some(root) = found.roots().get(index).cloned() else { break };
            if root.is_dir() {
                let searched = disk::walk(&root, |path, stat| {
                    if stat.kind == FileKind::Link {
                        found.add(path, &read_link);
                    }
                    io::Result::Ok(path.components().count() < root.components().count() + LINK_DEPTH)
                });
                if let Err(error) = searched {
                    tracing::warn!("cannot look for links in {}: {error}", root.display());
                }
            }
        }
        found
    }

    /// Passes a plan that leaves standing instructions alone, or whose changes to them the owner has allowed.
    pub fn pass(&self, gate: &Gate, plan: &Plan) -> Result<(), Halt> {
        if !gate.is_wary() {
            return Ok(());
        }
        let (instructions, places) = (self.instructions(gate), gate.policy().places());
        let mut notes = Instructions::default();
        notes.add(&places.workspace.join("memory"), &|path: &Path| fs::read_link(path).ok());
        let mut account = Account { places, deeds: Vec::new(), names: Vec::new(), diff: Diff::default() };
        for change @ Change { path, kind } in &plan.changes {
            let is_new_note = makes_a_daily_note(&notes, plan, change);
            let touches =
                |path: &Path| is_new_note || instructions.covers(path) || instructions.lie_below(path);
            match kind {
                ChangeKind::Moved { from } if touches(path) || touches(from) => {
                    account.note(format!("Moves {} to", places.show(from)), path);
                    disk::walk(from, |source, stat| {
                        let arrives: PathBuf =
                            path.iter().chain(source.iter().skip(from.iter().count())).collect();
                        if stat.kind != FileKind::Dir && touches(&arrives) {
                            account.compare(&arrives, source)?;
                        }
                        io::Result::Ok(touches(&arrives))
                    })?;
                }
                _ if !touches(path) => {}
                ChangeKind::Moved { .. } => {}
                ChangeKind::Deleted => account.note("Deletes".to_owned(), path),
                ChangeKind::Created | ChangeKind::Modified => {
                    match plan.journal.places.iter().find(|place| place.path == *path) {
                        // What the new folder gets is a change of its own.
                        Some(place) if place.what == Placed::Folder && *kind == ChangeKind::Created => {}
                        Some(place) if only_quotes_owner(gate, path, &place.slot) => {}
                        Some(place) => {
                            account.note("Writes".to_owned(), path);
                            account.compare(path, &place.slot)?;
                        }
                        None => account.note("Sets the mode or time of".to_owned(), path),
                    }
                }
            }
        }
        account.submit(gate)
    }
}

/// Whether the change moves or links something to where prompts look for a day's note. They leave out only the lines
/// that a marked run wrote, so they would get all of this one.
fn makes_a_daily_note(notes: &Instructions, plan: &Plan, Change { path, kind }: &Change) -> bool {
    let is_dated = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(char::is_numeric));
    let is_in_folder = path.parent().is_some_and(|folder| notes.covers(folder) && notes.lie_below(folder));
    let is_link = || plan.journal.places.iter().any(|place| place.path == *path && place.slot.is_symlink());
    (notes.lie_below(path) || is_dated && is_in_folder)
        && (matches!(kind, ChangeKind::Moved { .. }) || is_link())
}

/// Whether the change only adds to the memory file what the owner has said.
fn only_quotes_owner(gate: &Gate, path: &Path, new: &Path) -> bool {
    let kind = |path: &Path| disk::stat(path).ok().map(|stat| stat.map(|stat| stat.kind));
    if *path != gate.policy().places().workspace.join(MEMORY_FILE) || kind(new) != Some(Some(FileKind::File))
    {
        return false;
    }
    let before = if kind(path) == Some(None) { Ok(String::new()) } else { diff::text_of(path) };
    let (Ok(before), Ok(after)) = (before, diff::text_of(new)) else { return false };
    let (mut kept, words) = (before.lines().peekable(), gate.owner_words());
    let is_fine = |line: &str| {
        kept.next_if(|old| *old == line).is_some() || line.trim().is_empty() || words.cover(line)
    };
    after.lines().all(is_fine) && kept.next().is_none()
}

/// A commit's changes to standing instructions, as the owner reads them.
struct Account<'a> {
    places: &'a Places,
    deeds: Vec<String>,
    names: Vec<String>,
    diff: Diff,
}

impl Account<'_> {
    fn note(&mut self, verb: String, path: &Path) {
        let name = self.places.show(path);
        self.deeds.push(format!("{verb} {name}\n"));
        self.names.push(name);
    }

    fn compare(&mut self, path: &Path, new: &Path) -> io::Result<()> {
        let old = disk::stat(path)?.map(|_| path);
        self.diff.add(self.places.show(path).as_ref(), old, Some(new));
        Ok(())
    }

    fn submit(mut self, gate: &Gate) -> Result<(), Halt> {
        if self.names.is_empty() {
            return Ok(());
        }
        if self.names.len() > MAX_NAMED {
            let more = self.names.split_off(MAX_NAMED).len();
            self.names.push(format!("{more} more"));
        }
        let request =
            Request { action: "change the standing instructions in", resource: self.names.join(", ") };
        let is_whole = self.diff.is_whole();
        let shown = self.deeds.concat() + &self.diff.into_text();
        let deed = Deed { is_whole, ..Deed::new(Some(Hazard::Instructions), shown) };
        // Each path passed the ordinary rules when its change was staged.
        let staged =
            Decision { verdict: Verdict::Allow, reason: Reason::Preset("staged changes"), grant: None };
        gate.pass_deed(request, &deed, |_, _| staged)
    }
}
