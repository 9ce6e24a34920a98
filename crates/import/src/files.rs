//! Carrying files. One that was changed here is never replaced.

use std::io;
use std::path::Path;

use moltbot_agent::workspace;

use crate::error::Result;
use crate::ledger::{self, Verdict};
use crate::target::Target;
use crate::{Kind, disk, source};

pub fn copy(kind: Kind, from: &Path, to: &Path, target: &mut Target) -> Result<()> {
    let Some(theirs) = target.report.or_lose(from.display(), disk::digest(from)) else { return Ok(()) };
    place(kind, to, theirs, |to| disk::copy(from, to), target)
}

pub fn put(kind: Kind, content: &[u8], to: &Path, target: &mut Target) -> Result<()> {
    place(kind, to, ledger::digest(content), |to| disk::write(to, content, false), target)
}

/// Adds the files of a workspace to those of another.
pub fn merge(from: &Path, to: &Path, target: &mut Target) -> Result<()> {
    for entry in source::list(from, &mut target.report) {
        let copied = to.join(entry.file_name().unwrap_or_default());
        if !disk::is_folder(&entry) {
            copy(Kind::WorkspaceFiles, &entry, &copied, target)?;
        } else if entry.ends_with(".git") {
            copy_whole(Kind::WorkspaceFiles, &entry, &copied, target)?;
        } else if disk::is_folder(&copied) || !disk::exists(&copied) {
            merge(&entry, &copied, target)?;
        } else {
            // An agent may have made it a link, which would lead these files out of the workspace.
            target.report.lose(entry.display(), format_args!("{} is not a folder", copied.display()));
        }
    }
    Ok(())
}

/// Copies a folder whose files only make sense together, such as a repository or a skill.
pub fn copy_whole(kind: Kind, from: &Path, to: &Path, target: &mut Target) -> Result<()> {
    let name = format!("folder {}", to.display());
    if disk::exists(to) && !target.ledger.has(&name) {
        target.report.lose(from.display(), format_args!("{} is there already, and stays", to.display()));
        return Ok(());
    }
    let copied =
        target.bring_once(kind, name, false, |target| target.write(to, |to| disk::copy_folder(from, to)));
    target.report.or_lose(from.display(), copied);
    Ok(())
}

fn place(
    kind: Kind,
    to: &Path,
    theirs: String,
    write: impl FnOnce(&Path) -> io::Result<()>,
    target: &mut Target,
) -> Result<()> {
    let name = format!("file {}", to.display());
    // What cannot be read has a digest that matches nothing, and so stays.
    let ours = disk::exists(to).then(|| disk::digest(to).unwrap_or_default());
    let verdict = match target.ledger.judge(&name, &theirs, ours.as_deref()) {
        Verdict::Conflict if workspace::is_unedited_starter(to) => Verdict::Carry,
        verdict => verdict,
    };
    match verdict {
        Verdict::Carry => target.write(to, write)?,
        Verdict::Leave => {}
        Verdict::Conflict => {
            target.report.lose(to.display(), "the one here differs from the source's, and stays");
            return Ok(());
        }
    }
    target.ledger.follow(name, theirs);
    target.report.count(kind, verdict == Verdict::Carry);
    Ok(())
}
