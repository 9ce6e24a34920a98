//! `cat`, `head` and `tail`. None reads more of a file than it needs.

use std::io::{self, BufRead, Read};

use super::arguments::{Arguments, Grammar};
use super::{Console, Tool, or_input};
use crate::exec::{Halt, Outcome};
use crate::glue::files::Content;

const CAT: Grammar = Grammar { flags: "n", valued: "", long: &[("number", 'n')], bare_number: None };
const ENDS: Grammar = Grammar {
    flags: "qv",
    valued: "nc",
    long: &[("lines", 'n'), ("bytes", 'c'), ("quiet", 'q')],
    bare_number: Some('n'),
};
/// How much of a file's end `tail` looks at first.
const FIRST_WINDOW: u64 = 64 << 10;

pub struct Cat(Arguments);
pub struct Head(Part);
pub struct Tail(Part);

/// What `head` or `tail` is asked for.
struct Part {
    arguments: Arguments,
    count: u64,
    in_bytes: bool,
    /// `+3`, which `tail` counts from the start.
    has_plus: bool,
}

impl Tool for Cat {
    fn parse(args: &[String]) -> Option<Self> {
        CAT.parse(args).map(Self)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let (mut number, mut starts_line) = (0, true);
        for name in or_input(&self.0.operands) {
            match console.open(name)? {
                Err(why) => console.complain(&format!("{name}: {why}"))?,
                Ok(content) if !self.0.has('n') => copy(content, console)?,
                Ok(mut content) => {
                    let mut line = Vec::new();
                    while content.read_until(b'\n', &mut line)? > 0 {
                        if starts_line {
                            number += 1;
                            console.print(format!("{number:>6}\t"))?;
                        }
                        starts_line = line.ends_with(b"\n");
                        console.print(line.drain(..))?;
                    }
                }
            }
        }
        console.status(1)
    }
}

impl Tool for Head {
    fn parse(args: &[String]) -> Option<Self> {
        Part::parse(args).map(Self)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let Part { count, in_bytes, .. } = self.0;
        self.0.for_each_file(console, |console, _, mut content| {
            if in_bytes {
                return copy(content.take(count), console);
            }
            let mut line = Vec::new();
            for _ in 0..count {
                if content.read_until(b'\n', &mut line)? == 0 {
                    break;
                }
                console.print(line.drain(..))?;
            }
            Ok(())
        })
    }
}

impl Tool for Tail {
    fn parse(args: &[String]) -> Option<Self> {
        // `tail +3` is an old spelling of `-n +3`.
        Part::parse(args)
            .filter(|part| !part.arguments.operands.iter().any(|name| name.starts_with('+')))
            .map(Self)
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let part = &self.0;
        part.for_each_file(console, |console, name, mut content| {
            if part.has_plus {
                part.skip(&mut content)?;
                return copy(content, console);
            }
            if name == "-" {
                return console.print(part.end_of(content.head()).unwrap_or(content.head()));
            }
            let files = console.shell.files();
            let size = files.stat(name).map_err(Halt::about(name))?.size;
            let mut window = FIRST_WINDOW;
            loop {
                let start = size.saturating_sub(window);
                let bytes = files.read(name, start, (size - start) as usize).map_err(Halt::about(name))?;
                match part.end_of(&bytes) {
                    None if start > 0 => window *= 4,
                    end => return console.print(end.unwrap_or(&bytes)),
                }
            }
        })
    }
}

impl Part {
    fn parse(args: &[String]) -> Option<Self> {
        let arguments = ENDS.parse(args)?;
        let (unit, count) = arguments.last_of("nc").unwrap_or(('n', "10"));
        let (count, has_plus) = (count.parse().ok()?, count.starts_with('+'));
        Some(Self { arguments, count, in_bytes: unit == 'c', has_plus })
    }

    fn for_each_file(
        &self,
        console: &mut Console,
        print: impl Fn(&mut Console, &str, Content) -> Outcome<()>,
    ) -> Outcome {
        let names = or_input(&self.arguments.operands);
        let has_titles = self.arguments.last_of("qv").map_or(names.len() > 1, |(letter, _)| letter == 'v');
        let mut gap = "";
        for name in names {
            match console.open(name)? {
                Err(why) => console.complain(&format!("cannot open '{name}' for reading: {why}"))?,
                Ok(content) => {
                    if has_titles {
                        let title = if name == "-" { "standard input" } else { name };
                        console.print(format!("{gap}==> {title} <==\n"))?;
                        gap = "\n";
                    }
                    print(console, name, content)?;
                }
            }
        }
        console.status(1)
    }

    fn skip(&self, content: &mut Content) -> io::Result<()> {
        let count = self.count.saturating_sub(1);
        if self.in_bytes {
            return io::copy(&mut content.take(count), &mut io::sink()).map(drop);
        }
        for _ in 0..count {
            if content.skip_until(b'\n')? == 0 {
                break;
            }
        }
        Ok(())
    }

    /// The last lines or bytes, unless they may begin before these do.
    fn end_of<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let count = usize::try_from(self.count).ok()?;
        if self.in_bytes || count == 0 {
            return bytes.get(bytes.len().checked_sub(count)?..);
        }
        let lines = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        let (before, _) =
            lines.iter().enumerate().rev().filter(|(_, byte)| **byte == b'\n').nth(count - 1)?;
        bytes.get(before + 1..)
    }
}

fn copy(mut content: impl BufRead, console: &mut Console) -> Outcome<()> {
    loop {
        let piece = content.fill_buf()?;
        let length = piece.len();
        if length == 0 {
            return Ok(());
        }
        console.print(piece)?;
        content.consume(length);
    }
}
