//! What a changeset does to the marks. They follow its renames, into the locker too, so that an undo brings a
//! file back as marked or as clean as it was.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use moltbot_policy::Policy;
use moltbot_store::audit::Actor;
use moltbot_store::marks::{self, Mark};

use super::{OwnerWords, lines};
use crate::gate::Gate;
use crate::journal::{Journal, Place, Placed};
use crate::{Broker, Error, FileKind, TextOrigin, disk};

/// Whose text the new content is.
pub(crate) struct Author {
    marks: BTreeSet<TextOrigin>,
    words: OwnerWords,
    policy: Option<Arc<Policy>>,
    is_model: bool,
}

/// Whether the journal's steps have been taken, which decides where the old and the new content lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    Before,
    After,
}

/// The marks as they are to be.
#[derive(Default)]
pub(crate) struct Landing {
    /// Of what is taken away, by its old path.
    taken: BTreeMap<PathBuf, Mark>,
    /// Of what stays in the locker, by its path there.
    kept: BTreeMap<PathBuf, Mark>,
    placed: BTreeMap<PathBuf, Mark>,
}

impl Author {
    pub fn of(gate: &Gate) -> Self {
        Self {
            marks: gate.marks(),
            words: gate.owner_words(),
            policy: Some(gate.caller.policy.clone()),
            is_model: gate.caller.session.is_some(),
        }
    }

    /// As much as is known of a run that a crash has ended.
    pub fn recovered(broker: &Broker, actor: &Actor) -> Self {
        Self {
            marks: broker.untrusted(&actor.origins.iter().cloned().map(TextOrigin::stored).collect()),
            words: OwnerWords::default(),
            policy: None,
            is_model: actor.session.is_some(),
        }
    }

    /// The mark of the file at `path`, whose content goes from that at `old` to that at `new`.
    fn mark(&self, path: &Path, earlier: Option<&Mark>, old: Option<&Path>, new: &Path) -> Option<Mark> {
        // A marked run changes these only once the owner has read the change.
        let is_approved =
            self.policy.as_ref().is_some_and(|policy| policy.heeds_marks() && policy.is_instruction(path));
        let marks = self.marks.iter().filter(|_| !is_approved).map(TextOrigin::to_string);
        let mut origins: BTreeSet<_> = marks.collect();
        let is_marked = !origins.is_empty();
        if !is_marked && earlier.is_none() {
            return None;
        }
        let lines = lines::is_note(path).then(|| lines::text_at(new)).flatten().map(|text| {
            let old = old.and_then(lines::text_at).unwrap_or_default();
            self.marked_lines(is_marked, earlier, &old, &text)
        });
        if lines.as_ref().is_some_and(BTreeSet::is_empty) {
            return None;
        }
        origins.extend(earlier.into_iter().flat_map(|mark| mark.origins.iter().cloned()));
        let at = next_time(earlier);
        Some(Mark { path: path.to_owned(), at, origins, lines, kept_by: None })
    }

    fn marked_lines(
        &self,
        is_marked: bool,
        earlier: Option<&Mark>,
        old_text: &str,
        text: &str,
    ) -> BTreeSet<String> {
        let old = &lines::digests(old_text);
        let were_marked = match earlier {
            Some(Mark { lines: Some(lines), .. }) => lines & old,
            // A note that could not be told apart into lines may have given the new one any of its text.
            Some(_) if old.is_empty() => return lines::digests(text),
            Some(_) => old.clone(),
            None => BTreeSet::new(),
        };
        let mut marked = &were_marked & &lines::digests(text);
        // A marked line that has gone may live on in a new one, edited unread.
        if is_marked || (self.is_model && marked.len() < were_marked.len()) {
            // Not by digest, as punctuation alone can make another address of one.
            let kept: BTreeSet<_> = old_text.lines().map(lines::trimmed).collect();
            let added =
                text.lines().filter(|line| !kept.contains(lines::trimmed(line)) && !self.words.cover(line));
            marked.extend(added.filter_map(lines::digest));
        }
        marked
    }
}

/// Now, and in any case later than before, so that the time tells one version of a mark from the next.
fn next_time(earlier: Option<&Mark>) -> i64 {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    now.max(earlier.map_or(0, |mark| mark.at + 1))
}

impl Landing {
    /// An undo has no `author`. The caller holds the commit lock.
    pub fn of(
        broker: &Broker,
        journal: &Journal,
        author: Option<&Author>,
        moment: Moment,
    ) -> Result<Self, Error> {
        let mut landing = Self::default();
        let slots: HashMap<_, _> = journal.takes.iter().map(|take| (&*take.path, &*take.slot)).collect();
        // Where something comes, a mark may be left of a file that the owner deleted.
        let touched = slots.keys().copied().chain(journal.places.iter().map(|place| &*place.path));
        for mark in marks::within(broker.database(), touched.map(Path::to_owned).collect()).wait()? {
            if let Some(kept) = relocate(&mark.path, &slots) {
                landing.kept.insert(kept.clone(), Mark { path: kept, ..mark.clone() });
                landing.taken.insert(mark.path.clone(), mark);
            } else if journal.places.iter().any(|place| place.path == mark.path) {
                landing.taken.insert(mark.path.clone(), mark);
            }
        }
        landing.carry(broker, journal, author.is_none())?;
        if let Some(author) = author.filter(|author| !author.marks.is_empty() || !landing.kept.is_empty()) {
            for place in journal.places.iter().filter(|place| matches!(place.what, Placed::Content { .. })) {
                landing.write(place, author, &slots, moment)?;
            }
        }
        Ok(landing)
    }

    /// Follows what comes out of a locker: this one's for a move, and an earlier one's for an undo.
    fn carry(&mut self, broker: &Broker, journal: &Journal, is_undo: bool) -> Result<(), Error> {
        let paths: HashMap<_, _> = journal.places.iter().map(|place| (&*place.slot, &*place.path)).collect();
        let mut stored = Vec::from_iter(self.kept.values().cloned());
        if is_undo {
            let slots = paths.keys().map(|slot| slot.to_path_buf()).collect();
            stored.extend(marks::within(broker.database(), slots).wait()?);
        }
        for mark in stored {
            if let Some(path) = relocate(&mark.path, &paths) {
                self.kept.remove(&mark.path);
                self.placed.insert(path.clone(), Mark { path, kept_by: None, ..mark });
            }
        }
        Ok(())
    }

    fn write(
        &mut self,
        place: &Place,
        author: &Author,
        slots: &HashMap<&Path, &Path>,
        moment: Moment,
    ) -> io::Result<()> {
        let root = if moment == Moment::Before { &place.slot } else { &place.path };
        disk::walk(root, |new, stat| {
            let path = rebase(new, root, &place.path);
            let kept = relocate(&path, slots);
            let earlier = kept.as_ref().and(self.taken.get(&path));
            let old = kept.map(|kept| if moment == Moment::Before { path.clone() } else { kept });
            if stat.kind == FileKind::File
                && let Some(mark) = author.mark(&path, earlier, old.as_deref(), new)
            {
                self.placed.insert(path, mark);
            }
            io::Result::Ok(true)
        })
    }

    /// Stores the new marks. Call it before their files land, so that none is ever read unmarked.
    pub fn begin(&self, broker: &Broker, changeset: i64) -> Result<(), Error> {
        let kept = self.kept.values().map(|mark| Mark { kept_by: Some(changeset), ..mark.clone() });
        let marks: Vec<_> = kept.chain(self.placed.values().cloned()).collect();
        if !marks.is_empty() {
            marks::put(broker.database(), marks).wait()?;
        }
        Ok(())
    }

    /// Puts the earlier marks back, for a changeset that did not land.
    pub fn abandon(self, broker: &Broker) {
        if !self.taken.is_empty() {
            drop(marks::put(broker.database(), self.taken.into_values().collect()));
        }
    }

    /// Drops the marks of what has gone. A failure leaves only too many.
    pub fn finish(self, broker: &Broker) {
        let gone = self.taken.into_values().filter(|mark| !self.placed.contains_key(&mark.path));
        let gone: Vec<_> = gone.map(|mark| (mark.path, mark.at)).collect();
        if !gone.is_empty()
            && let Err(error) = marks::remove(broker.database(), gone).wait()
        {
            tracing::warn!("cannot drop the marks of files that have gone: {error}");
        }
    }
}

/// Where `path` is once these renames are made. The deepest that holds it counts.
fn relocate(path: &Path, renames: &HashMap<&Path, &Path>) -> Option<PathBuf> {
    path.ancestors().find_map(|from| renames.get(from).map(|to| rebase(path, from, to)))
}

fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter().chain(path.strip_prefix(from).unwrap_or(path)).collect()
}
