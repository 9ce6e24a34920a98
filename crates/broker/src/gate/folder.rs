//! The gate for a batch's files in one folder. Those that are allowed as the folder is share a line in the log.

use std::path::{Path, PathBuf};

use moltbot_policy::{Access, FileRequest, ReadableFolder, Shape, Verdict};

use super::{Gate, Halt, Mode};

/// Writes its line when it is dropped.
pub(crate) struct FolderReads<'a> {
    gate: &'a Gate,
    readable: Option<ReadableFolder<'a>>,
    /// The first file that the folder has covered, and how many it has.
    covered: Option<(PathBuf, usize)>,
}

impl Gate {
    pub fn reads_in(&self, folder: &Path) -> FolderReads<'_> {
        let readable = self.policy().readable_folder(folder, &self.state().grants);
        FolderReads { gate: self, readable, covered: None }
    }
}

impl FolderReads<'_> {
    pub fn pass(&mut self, path: &Path) -> Result<(), Halt> {
        if !self.readable.as_ref().is_some_and(|folder| folder.covers(path)) {
            return self.gate.pass_file(FileRequest { access: Access::Read, path, shape: Shape::File });
        }
        self.covered.get_or_insert_with(|| (path.to_owned(), 0)).1 += 1;
        Ok(())
    }
}

impl Drop for FolderReads<'_> {
    fn drop(&mut self) {
        if let (Some(folder), Some((first, count))) = (&self.readable, &self.covered)
            && self.gate.mode != Mode::Quiet
        {
            // Naming the first keeps apart the lines of a folder that takes several batches.
            let first = self.gate.policy().places().show(first);
            let resource = match count - 1 {
                0 => first,
                more => format!("{first} and {more} more in its folder"),
            };
            self.gate.state().trail.note("read", &resource, Verdict::Allow, folder.reason());
        }
    }
}
