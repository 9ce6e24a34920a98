//! A changeset's unified diff as editors want it: the text before and after, for each hunk.

use std::path::Path;

use agent_client_protocol::v1::schema::Diff;
use moltbot_protocol::ChangesGet;
use serde_json::Value;

use super::bridge::Bridge;

const NO_FILE: &str = "/dev/null";

impl Bridge {
    /// What a call with these `details` changed. Nothing, once its changeset has expired.
    pub async fn diffs(&mut self, details: Option<&Value>) -> Vec<Diff> {
        let Some(id) = details.and_then(|details| details["changeset"].as_i64()) else { return Vec::new() };
        let changeset = self.call(&ChangesGet { id }).await.ok().flatten();
        changeset.map(|changeset| hunks(&changeset.diff)).unwrap_or_default()
    }
}

fn hunks(unified: &str) -> Vec<Diff> {
    let lines: Vec<_> = unified.split_inclusive('\n').collect();
    let (mut hunks, mut file) = (Vec::<Diff>::new(), None);
    let mut previous = ' ';
    let mut rest = lines.as_slice();
    while let [line, after @ ..] = rest {
        if let Some(paths) = header(rest) {
            (file, rest) = (Some(paths), &rest[2..]);
            continue;
        }
        rest = after;
        let mut characters = line.chars();
        match (characters.next(), file, hunks.last_mut()) {
            (Some('@'), Some((old, new)), _) => {
                let hunk = Diff::new(if new == Path::new(NO_FILE) { old } else { new }, "");
                hunks.push(hunk.old_text((old != Path::new(NO_FILE)).then(String::new)));
            }
            (Some(sign @ (' ' | '-' | '+')), _, Some(hunk)) => {
                sides(hunk, sign).for_each(|text| text.push_str(characters.as_str()));
                previous = sign;
            }
            // The line before this one has no line break.
            (Some('\\'), _, Some(hunk)) => sides(hunk, previous).for_each(|text| _ = text.pop()),
            _ => {}
        }
    }
    hunks
}

/// A removed line can begin with `--- ` too, but then no hunk starts two lines on.
fn header<'a>(lines: &[&'a str]) -> Option<(&'a Path, &'a Path)> {
    let &[old, new, hunk, ..] = lines else { return None };
    let path = |line: &'a str, mark: &str| Some(Path::new(line.strip_prefix(mark)?.strip_suffix('\n')?));
    hunk.starts_with("@@ ").then_some((path(old, "--- ")?, path(new, "+++ ")?))
}

/// The texts that a line with this sign belongs to.
fn sides(hunk: &mut Diff, sign: char) -> impl Iterator<Item = &mut String> {
    let old = hunk.old_text.as_mut().filter(|_| sign != '+');
    old.into_iter().chain((sign != '-').then_some(&mut hunk.new_text))
}
