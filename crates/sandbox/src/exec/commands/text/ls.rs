//! `ls` as it prints to a pipe: a name on each line, in order of code point.

use super::arguments::{Arguments, Grammar};
use super::{Console, Tool};
use crate::calls::{Call, DirEntry, FileKind, Stat};
use crate::exec::Outcome;

/// The long listing needs owners and counts of links, which a file request does not give.
const GRAMMAR: Grammar =
    Grammar { flags: "1aAdpr", valued: "", long: &[("all", 'a'), ("almost-all", 'A')], bare_number: None };

pub struct Ls(Arguments);

impl Tool for Ls {
    fn parse(args: &[String]) -> Option<Self> {
        GRAMMAR.parse(args).map(Self)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let here = [".".to_owned()];
        let names = if self.0.operands.is_empty() { &here } else { self.0.operands.as_slice() };
        let files = console.shell.files();
        let (mut plain, mut folders) = (Vec::new(), Vec::new());
        for name in names {
            let itself = files.ask::<Stat>(&Call::Stat { path: files.absolute(name), follow: false });
            match Console::tolerate(name, itself)? {
                Err(why) => console.complain(&format!("cannot access '{name}': {why}"))?,
                Ok(Stat { kind, .. }) => {
                    let is_entered =
                        !self.0.has('d') && kind != FileKind::File && console.shell.is_folder(name)?;
                    let group = if is_entered { &mut folders } else { &mut plain };
                    group.push(DirEntry { name: name.clone(), kind });
                }
            }
        }

        let mut gap = if plain.is_empty() { "" } else { "\n" };
        self.print(plain, console)?;
        for DirEntry { name, .. } in self.sorted(folders) {
            match Console::tolerate(&name, files.ask(&Call::ReadDir { path: files.absolute(&name) }))? {
                Err(why) => console.complain(&format!("cannot open directory '{name}': {why}"))?,
                Ok(entries) => {
                    if names.len() > 1 {
                        console.print(format!("{gap}{name}:\n"))?;
                        gap = "\n";
                    }
                    self.print(self.visible(entries), console)?;
                }
            }
        }
        console.status(2)
    }
}

impl Ls {
    fn visible(&self, mut entries: Vec<DirEntry>) -> Vec<DirEntry> {
        match self.0.last_of("aA") {
            None => entries.retain(|entry| !entry.name.starts_with('.')),
            Some(('a', _)) => {
                entries.extend([".", ".."].map(|name| DirEntry { name: name.into(), kind: FileKind::Dir }))
            }
            Some(_) => {}
        }
        entries
    }

    fn sorted(&self, mut entries: Vec<DirEntry>) -> Vec<DirEntry> {
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        if self.0.has('r') {
            entries.reverse();
        }
        entries
    }

    fn print(&self, entries: Vec<DirEntry>, console: &mut Console) -> Outcome<()> {
        self.sorted(entries).into_iter().try_for_each(|DirEntry { name, kind }| {
            console.print(name + if kind == FileKind::Dir && self.0.has('p') { "/\n" } else { "\n" })
        })
    }
}
