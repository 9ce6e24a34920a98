//! Command lines as skills and models write them, with no shell.
//!
//! A line is parsed whole into a tree that can hold only what is supported, so a refusal comes before any
//! effect, and text that an expansion yields is never parsed. The tree is then interpreted over the same
//! host calls that a program makes.

mod commands;
mod expand;
mod glob;
mod interpret;
mod shell;
mod streams;
mod syntax;

use self::shell::Shell;
use self::streams::Io;
#[cfg(fuzzing)]
pub use self::syntax::parse;
use crate::calls::Fault;
use crate::run::{CommandLine, Limits, Program};
use crate::wire::End;
use crate::worker::Link;

/// Why a command did not come to its usual end.
#[derive(Debug)]
enum Halt {
    /// The command failed with this status and message. The line goes on.
    Failed(i32, String),
    /// `exit`, or `set -e`: the line or the substitution ends here, with this status.
    Exit(i32),
    /// The whole line fails, whatever it redirects or tries next, and its staged changes vanish.
    Abort(String),
}

type Outcome<T = i32> = Result<T, Halt>;

impl Halt {
    fn failed(message: impl Into<String>) -> Self {
        Self::Failed(1, message.into())
    }

    fn usage(message: impl Into<String>) -> Self {
        Self::Failed(2, message.into())
    }

    /// For `map_err`. A refusal aborts: were it one more status, `cd ~/x; rm -r *` would go on elsewhere.
    fn about(subject: &str) -> impl FnOnce(Fault) -> Self {
        move |fault| match fault.code.as_str() {
            "EACCES" => Self::Abort(format!("{subject}: {}", fault.message)),
            _ => Self::failed(format!("{subject}: {}", fault.message)),
        }
    }
}

pub fn run(link: &Link, program: &Program, options: &CommandLine, limits: Limits) -> End {
    let script = match syntax::parse(&String::from_utf8_lossy(&program.source), options.background) {
        Ok(script) => script,
        Err(refusal) => return End::Error(format!("Nothing was run. {refusal}")),
    };
    let mut shell = Shell::new(link, program, options, limits);
    let status = match shell.run_line(&script) {
        Ok(status) | Err(Halt::Exit(status)) => status,
        Err(Halt::Abort(message) | Halt::Failed(_, message)) => return End::Error(message),
    };
    // A status such as grep's 1 is a result like any other, so it is told and the run succeeds.
    if status != 0 {
        shell.note(&format!("[Exit code {status}]"));
    }
    End::Exit(0)
}

impl Shell<'_> {
    fn run_line(&mut self, script: &syntax::Script) -> Outcome {
        if let Some(folder) = &self.options.workdir {
            self.change_folder(folder)?;
        }
        self.run_script(script, &Io::of_line(), true)
    }
}
