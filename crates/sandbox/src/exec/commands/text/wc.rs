//! `wc`.

use std::io::{self, BufRead};

use super::arguments::{Arguments, Grammar};
use super::{Console, Tool, or_input};
use crate::calls::FileKind;
use crate::exec::Outcome;

const GRAMMAR: Grammar = Grammar {
    flags: "lwmc",
    valued: "",
    long: &[("lines", 'l'), ("words", 'w'), ("chars", 'm'), ("bytes", 'c')],
    bare_number: None,
};
/// In the order in which they are printed.
const COUNTS: [char; 4] = ['l', 'w', 'm', 'c'];
/// The width of a column when an input's size is not known beforehand.
const PIPE_WIDTH: usize = 7;

type Counts = [u64; COUNTS.len()];

pub struct Wc(Arguments);

impl Tool for Wc {
    fn parse(args: &[String]) -> Option<Self> {
        GRAMMAR.parse(args).map(Self)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let names = or_input(&self.0.operands);
        let width = self.width(console, &names)?;
        let row = |counts: Counts, name: Option<&str>| {
            let shown = COUNTS.into_iter().zip(counts).filter(|(letter, _)| self.shows(*letter));
            let cells = shown.map(|(_, count)| format!("{count:>width$}"));
            cells.chain(name.map(str::to_owned)).collect::<Vec<_>>().join(" ") + "\n"
        };
        let mut total = Counts::default();
        for name in &names {
            match console.open(name)? {
                Err(why) => console.complain(&format!("{name}: {why}"))?,
                Ok(content) => {
                    let counts = self.count(content)?;
                    total.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                    console.print(row(counts, (!self.0.operands.is_empty()).then_some(name)))?;
                }
            }
        }
        if names.len() > 1 {
            console.print(row(total, Some("total")))?;
        }
        console.status(1)
    }
}

impl Wc {
    fn shows(&self, letter: char) -> bool {
        if self.0.options.is_empty() { letter != 'm' } else { self.0.has(letter) }
    }

    /// Wide enough for the size of all the files together.
    fn width(&self, console: &Console, names: &[&str]) -> Outcome<usize> {
        if names.len() == 1 && COUNTS.into_iter().filter(|letter| self.shows(*letter)).count() == 1 {
            return Ok(1);
        }
        let (mut least, mut bytes) = (1, 0);
        for name in names {
            if *name == "-" {
                least = PIPE_WIDTH;
            } else if let Some(stat) = console.shell.stat(name, true)? {
                match stat.kind {
                    FileKind::File => bytes += stat.size,
                    _ => least = PIPE_WIDTH,
                }
            }
        }
        Ok(bytes.to_string().len().max(least))
    }

    fn count(&self, mut content: impl BufRead) -> io::Result<Counts> {
        let [mut lines, mut words, mut characters, mut bytes] = Counts::default();
        let needs_text = self.shows('w') || self.shows('m');
        let mut line = Vec::new();
        while content.read_until(b'\n', &mut line)? > 0 {
            lines += u64::from(line.ends_with(b"\n"));
            bytes += line.len() as u64;
            if needs_text {
                words += String::from_utf8_lossy(&line).split_whitespace().count() as u64;
                characters +=
                    line.utf8_chunks().map(|chunk| chunk.valid().chars().count() as u64).sum::<u64>();
            }
            line.clear();
        }
        Ok([lines, words, characters, bytes])
    }
}
