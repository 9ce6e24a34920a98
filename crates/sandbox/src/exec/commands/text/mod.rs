//! The usual forms of `cat`, `head`, `tail`, `wc`, `ls`, `grep` and `jq`, printing what GNU's programs and jq do.
//!
//! Served here they see staged files, start no process, and work where the program is not installed.
//! Each command's `parse` gives `None` for a form that it leaves to the native program.

mod arguments;
mod grep;
mod jq;
mod lines;
mod ls;
mod pattern;
mod wc;

use std::io;

use super::{Handler, Invocation};
use crate::calls::Fault;
use crate::exec::shell::Shell;
use crate::exec::{Halt, Outcome};
use crate::glue::files::Content;

/// What a confined native program may read, and a file request may not.
const SYSTEM_FOLDERS: [&str; 9] = ["bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys", "usr"];
const FLUSH_BYTES: usize = 64 << 10;

trait Tool: Sized {
    fn parse(args: &[String]) -> Option<Self>;
    fn run(&self, console: &mut Console) -> Outcome;
}

/// A command's input and output.
struct Console<'a> {
    shell: &'a Shell<'a>,
    call: &'a Invocation<'a>,
    /// Output that is not yet written.
    out: Vec<u8>,
    has_complained: bool,
}

pub fn find(argv: &[String]) -> Option<Handler> {
    let (name, args) = argv.split_first()?;
    let handler = match name.as_str() {
        "cat" => serve::<lines::Cat>(args),
        "head" => serve::<lines::Head>(args),
        "tail" => serve::<lines::Tail>(args),
        "wc" => serve::<wc::Wc>(args),
        "ls" => serve::<ls::Ls>(args),
        "grep" => serve::<grep::Grep>(args),
        "jq" => serve::<jq::Jq>(args),
        _ => None,
    };
    let is_system = |arg: &String| {
        arg.strip_prefix('/')
            .and_then(|path| path.split('/').next())
            .is_some_and(|top| SYSTEM_FOLDERS.contains(&top))
    };
    handler.filter(|_| !args.iter().any(is_system))
}

fn serve<T: Tool>(args: &[String]) -> Option<Handler> {
    T::parse(args)?;
    Some(|shell, call| {
        let tool = T::parse(call.args).ok_or_else(|| Halt::usage("invalid arguments"))?;
        let mut console = Console { shell, call, out: Vec::new(), has_complained: false };
        let outcome = tool.run(&mut console);
        console.flush().and(outcome)
    })
}

impl<'a> Console<'a> {
    /// A file, or the standard input for `-`.
    fn open<'name>(&self, name: &'name str) -> Outcome<Result<Content<'name>, String>>
    where
        'a: 'name,
    {
        let files = self.shell.files();
        if name == "-" {
            return Ok(Ok(Content::whole(files, self.call.io.input.take())));
        }
        Self::tolerate(name, files.open(name))
    }

    /// A fault as the C library words it. A refusal by the policy still ends the line.
    fn tolerate<T>(name: &str, result: Result<T, Fault>) -> Outcome<Result<T, String>> {
        let fault = match result {
            Ok(value) => return Ok(Ok(value)),
            Err(fault) => fault,
        };
        Ok(Err(match fault.code.as_str() {
            "EACCES" => return Err(Halt::about(name)(fault)),
            "ENOENT" => "No such file or directory".to_owned(),
            "EISDIR" => "Is a directory".to_owned(),
            "ENOTDIR" => "Not a directory".to_owned(),
            _ => fault.message,
        }))
    }

    fn print(&mut self, bytes: impl AsRef<[u8]>) -> Outcome<()> {
        self.out.extend_from_slice(bytes.as_ref());
        if self.out.len() >= FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    fn remark(&mut self, message: &str) -> Outcome<()> {
        self.flush()?;
        self.shell.write(&self.call.io.err, format!("{}: {message}\n", self.call.name))
    }

    /// Reports a failure that the command goes on after.
    fn complain(&mut self, message: &str) -> Outcome<()> {
        self.has_complained = true;
        self.remark(message)
    }

    fn status(&self, if_failed: i32) -> Outcome {
        Ok(if self.has_complained { if_failed } else { 0 })
    }

    fn flush(&mut self) -> Outcome<()> {
        self.shell.write(&self.call.io.out, std::mem::take(&mut self.out))
    }
}

/// A file that could be opened has failed halfway.
impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::usage(error.to_string())
    }
}

/// The files to read, which are the standard input if none is named.
fn or_input(operands: &[String]) -> Vec<&str> {
    if operands.is_empty() { vec!["-"] } else { operands.iter().map(String::as_str).collect() }
}
