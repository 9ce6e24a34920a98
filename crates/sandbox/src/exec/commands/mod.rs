//! The commands that run inside the worker, and the one place where a command's name is looked up.

mod builtins;
mod curl;
mod files;
mod native;
mod printing;
mod test;
mod text;

pub use self::printing::{Escapes, unescape};
use super::Outcome;
use super::shell::Shell;
use super::streams::Io;
use crate::wasi::Toolbox;

pub type Handler = fn(&mut Shell, &Invocation) -> Outcome;

pub struct Invocation<'a> {
    pub name: &'a str,
    pub args: &'a [String],
    pub io: &'a Io,
}

/// What serves this command in the worker. `None` leaves it to the installed tool of that name, or else to the
/// native program.
pub fn find(argv: &[String], toolbox: &Toolbox) -> Option<Handler> {
    let (name, args) = argv.split_first()?;
    let with_flags = |known: &str, handler: Handler| Flags::parse(args).are_among(known).then_some(handler);
    match name.as_str() {
        ":" | "true" => Some(|_, _| Ok(0)),
        "false" => Some(|_, _| Ok(1)),
        "cd" => Some(builtins::cd),
        "pwd" => Some(builtins::pwd),
        "exit" => Some(builtins::exit),
        "export" => Some(builtins::export),
        "unset" => Some(builtins::unset),
        "set" => Some(builtins::set),
        "sleep" => Some(builtins::sleep),
        "command" => Some(builtins::command),
        "which" => with_flags("", builtins::which),
        "echo" => Some(printing::echo),
        "printf" => Some(printing::printf),
        "test" | "[" => Some(test::test),
        "curl" => Some(curl::curl),
        // `-v` adds nothing, as the result lists the changes.
        "mkdir" => with_flags("pv", files::mkdir),
        "rmdir" => with_flags("", files::rmdir),
        "rm" => with_flags("rRfv", files::rm),
        "mv" => with_flags("fnv", files::mv),
        "cp" => with_flags("rRfnpav", files::cp),
        "touch" => with_flags("c", files::touch),
        "chmod" => with_flags("", files::chmod)
            .filter(|_| args.first().is_none_or(|mode| files::is_simple_mode(mode))),
        "tee" => with_flags("a", files::tee),
        _ if toolbox.has(name) => None,
        _ => text::find(argv),
    }
}

/// Whether the command is better left native after a native program, as that may never stop writing:
/// `yes | head`, `tail -f log | grep x`. Every system has these programs, which cannot be said of `jq`.
pub fn must_stream(name: &str) -> bool {
    matches!(name, "cat" | "grep" | "head" | "tail" | "wc")
}

/// The arguments of a command whose flags take no values.
struct Flags<'a> {
    /// A long flag counts as its letter, or as `-` if it has none here.
    letters: String,
    operands: Vec<&'a str>,
}

impl<'a> Flags<'a> {
    fn parse(args: &'a [String]) -> Self {
        let mut flags = Self { letters: String::new(), operands: Vec::new() };
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            match arg.strip_prefix('-') {
                None | Some("") => flags.operands.push(arg),
                Some("-") => flags.operands.extend(&mut args),
                Some("-force") => flags.letters.push('f'),
                Some("-no-clobber") => flags.letters.push('n'),
                Some("-recursive") => flags.letters.push('r'),
                Some(letters) => flags.letters.push_str(letters),
            }
        }
        flags
    }

    fn are_among(&self, known: &str) -> bool {
        self.letters.chars().all(|letter| known.contains(letter))
    }

    fn any(&self, letters: &str) -> bool {
        letters.chars().any(|letter| self.letters.contains(letter))
    }
}
