//! Files that the loop writes on the model's behalf, with the same authority as the model's own calls.

use std::collections::HashSet;
use std::path::Path;

use moltbot_broker::{Position, Run};
use sha2::{Digest, Sha256};

use super::Tools;
use super::output::{Failure, Outcome, Output, count};

pub(crate) const OVERSIZED_FOLDER: &str = "oversized";

impl Tools {
    /// Saves a text that is too long for the model, and returns a sentence that tells it where.
    pub async fn keep_oversized(&self, text: &str) -> String {
        let text = self.scope.broker.masker().mask(text);
        // The name depends on the content alone, so that the same text is kept once.
        let path = format!("{OVERSIZED_FOLDER}/{}.txt", hex::encode(&Sha256::digest(text.as_bytes())[..6]));
        match self.change("keep", &path, |run| write(run, &path, text.to_string(), Position::Replace)).await {
            Ok(_) => format!("All of it is in {path}: search it with run, or read it in parts."),
            Err(failure) => format!("The rest could not be saved. {failure}"),
        }
    }

    /// Adds to a file the lines of `notes` that it lacks. Nothing is overwritten, and a second try adds nothing.
    pub async fn keep_notes(&self, path: &str, notes: &str) -> Outcome {
        let notes = self.scope.broker.masker().mask(notes);
        self.change("remember", path, |run| append_new_lines(run, path, &notes)).await
    }
}

async fn append_new_lines(run: Run, path: &str, notes: &str) -> Outcome {
    let old = match run.read(path, 0, None).await {
        Err(error) if error.code() == "ENOENT" => Vec::new(),
        read => read.map_err(Failure::cannot("read", path))?,
    };
    let old = encoding_rs::UTF_8.decode(&old).0;
    let known: HashSet<_> = old.lines().map(str::trim).chain([""]).collect();
    let new: String =
        notes.lines().filter(|line| !known.contains(line.trim())).flat_map(|line| [line, "\n"]).collect();
    if new.is_empty() {
        return Ok(Output::text(format!("{path} has this already.")));
    }
    let gap = if old.is_empty() { "" } else { "\n" };
    write(run, path, format!("{gap}{new}"), Position::Append).await
}

async fn write(run: Run, path: &str, text: String, position: Position) -> Outcome {
    if let Some(folder) = Path::new(path).parent() {
        run.make_dir(folder, true, None).await.map_err(Failure::cannot("create the folder of", path))?;
    }
    let report = format!("Saved {} in {path}.", count(text.lines().count(), "line"));
    run.write(path, text, position, None).await.map_err(Failure::cannot("write", path))?;
    Ok(Output::text(report))
}
