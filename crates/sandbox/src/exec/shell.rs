//! What a command line knows as it runs, and its way to the host.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use super::{Halt, Outcome};
use crate::calls::{Call, Fault, FileKind, Position, Stat};
use crate::glue::files::Files;
use crate::run::{CommandLine, Limits, Program, Stream, size};
use crate::wasi::Toolbox;
use crate::worker::Link;

/// The most text that the expansions of one line may yield in all, which bounds its variables too.
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// A clone is a subshell: what it sets is lost with it.
#[derive(Clone)]
pub struct Shell<'a> {
    link: &'a Link,
    pub options: &'a CommandLine,
    pub toolbox: &'a Toolbox,
    pub limits: Limits,
    /// Absolute.
    pub cwd: String,
    variables: Rc<BTreeMap<String, Variable>>,
    /// `$?`
    pub status: i32,
    /// The status of the latest `$(…)`, which is that of a command with no name.
    pub substitution_status: i32,
    pub settings: Settings,
    shared: Rc<Shared>,
}

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub errexit: bool,
    pub nounset: bool,
    pub pipefail: bool,
}

#[derive(Clone)]
struct Variable {
    value: Option<Rc<str>>,
    reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Local,
    /// From the run's environment. The broker decides what a native program gets of that.
    Inherited,
    Exported,
}

#[derive(Default)]
struct Shared {
    expanded_bytes: Cell<usize>,
    fetches: Cell<u32>,
    /// Whether the output so far ends in the middle of a line.
    mid_line: Cell<bool>,
}

impl<'a> Shell<'a> {
    pub fn new(link: &'a Link, program: &'a Program, options: &'a CommandLine, limits: Limits) -> Self {
        let variable =
            |name: &str, value: &str, reach| (name.to_owned(), Variable { value: Some(value.into()), reach });
        let variables = (program.env.iter().map(|(name, value)| variable(name, value, Reach::Inherited)))
            .chain([
                variable("HOME", &program.home, Reach::Inherited),
                variable("PWD", &program.cwd, Reach::Local),
            ])
            .chain(options.exports.iter().map(|(name, value)| variable(name, value, Reach::Exported)));
        Self {
            link,
            options,
            toolbox: &program.toolbox,
            limits,
            cwd: program.cwd.clone(),
            variables: Rc::new(variables.collect()),
            status: 0,
            substitution_status: 0,
            settings: Settings::default(),
            shared: Rc::default(),
        }
    }

    pub fn get(&self, name: &str) -> Option<Rc<str>> {
        self.variables.get(name)?.value.clone()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let variable = self.variable(name);
        variable.value = Some(value.into());
        if variable.reach == Reach::Inherited {
            variable.reach = Reach::Exported;
        }
    }

    pub fn export(&mut self, name: &str) {
        self.variable(name).reach = Reach::Exported;
    }

    pub fn unset(&mut self, name: &str) {
        Rc::make_mut(&mut self.variables).remove(name);
    }

    fn variable(&mut self, name: &str) -> &mut Variable {
        let variables = Rc::make_mut(&mut self.variables);
        variables.entry(name.to_owned()).or_insert(Variable { value: None, reach: Reach::Local })
    }

    /// What the line itself adds to a program's environment.
    pub fn exports(&self) -> impl Iterator<Item = (String, String)> {
        let exported = self.variables.iter().filter(|(_, variable)| variable.reach == Reach::Exported);
        exported.filter_map(|(name, variable)| Some((name.clone(), variable.value.as_deref()?.to_owned())))
    }

    /// Counts text that is about to be made.
    pub fn charge(&self, bytes: usize) -> Outcome<()> {
        let total = self.shared.expanded_bytes.get().saturating_add(bytes);
        self.shared.expanded_bytes.set(total);
        if total > MAX_EXPANDED_BYTES {
            let limit = size(MAX_EXPANDED_BYTES);
            return Err(Halt::Abort(format!(
                "The command line expands to more than {limit}. Use files or pipes."
            )));
        }
        Ok(())
    }

    pub fn print(&self, stream: Stream, bytes: &[u8]) {
        if let Some(last) = bytes.last() {
            self.shared.mid_line.set(*last != b'\n');
            // The worker exits by itself once its parent is gone.
            let _ = self.link.output(stream, bytes);
        }
    }

    /// Tells the model something on a line of its own, past any redirect.
    pub fn note(&self, text: &str) {
        let gap = if self.shared.mid_line.get() { "\n" } else { "" };
        self.print(Stream::Stderr, format!("{gap}{text}\n").as_bytes());
    }

    pub fn timed_out(&self, what: &str) -> Halt {
        let limit = self.options.timeout.unwrap_or(self.limits.time);
        Halt::Abort(format!("{what} was stopped after {limit:?}. Start long work with background: true."))
    }

    pub fn next_fetch_id(&self) -> u32 {
        self.shared.fetches.replace(self.shared.fetches.get() + 1)
    }

    /// Sends a call, and returns the id of its answer.
    pub fn send(&self, call: &Call, body: &[u8]) -> Result<u32, Fault> {
        self.link.call(to_raw_value(call).map_err(broken)?, body).map_err(broken)
    }

    /// Whether the one call that is under way was answered in time.
    pub fn answered_within(&self, time: Duration) -> Result<bool, Fault> {
        Ok(self.link.wait(time).map_err(broken)?.is_some())
    }

    pub fn receive<T: DeserializeOwned>(&self, id: u32) -> Result<(T, Vec<u8>), Fault> {
        let answer = self.link.receive(id).map_err(broken)?;
        let value: Result<T, Fault> = serde_json::from_str(answer.result.get()).map_err(broken)?;
        Ok((value?, answer.body))
    }

    pub fn exchange<T: DeserializeOwned>(&self, call: &Call, body: &[u8]) -> Result<(T, Vec<u8>), Fault> {
        self.receive(self.send(call, body)?)
    }

    pub fn ask<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Fault> {
        Ok(self.exchange(call, &[])?.0)
    }

    pub fn files(&self) -> Files<'_> {
        Files { link: self.link, cwd: &self.cwd }
    }

    /// A path as the host needs it. An empty one stays empty, so that it cannot come to mean this folder.
    pub fn path(&self, path: &str) -> String {
        if path.is_empty() || path.starts_with('/') {
            return path.to_owned();
        }
        format!("{}/{path}", self.cwd.trim_end_matches('/'))
    }

    /// `None` if nothing is there.
    pub fn stat(&self, path: &str, follow: bool) -> Outcome<Option<Stat>> {
        self.look(path, &Call::Stat { path: self.path(path), follow })
    }

    /// As [`stat`](Self::stat), for a path that is about to be changed.
    pub fn stat_target(&self, path: &str, follow: bool) -> Outcome<Option<Stat>> {
        self.look(path, &Call::StatTarget { path: self.path(path), follow })
    }

    fn look(&self, path: &str, call: &Call) -> Outcome<Option<Stat>> {
        match self.ask(call) {
            Err(fault) if is_absent(&fault) => Ok(None),
            other => other.map(Some).map_err(Halt::about(path)),
        }
    }

    pub fn is_folder(&self, path: &str) -> Outcome<bool> {
        Ok(self.stat(path, true)?.is_some_and(|stat| stat.kind == FileKind::Dir))
    }

    pub fn is_target_folder(&self, path: &str) -> Outcome<bool> {
        Ok(self.stat_target(path, true)?.is_some_and(|stat| stat.kind == FileKind::Dir))
    }

    pub fn read_file(&self, path: &str) -> Outcome<Vec<u8>> {
        if path == "/dev/null" {
            return Ok(Vec::new());
        }
        let call = Call::ReadFile { path: self.path(path), offset: None, length: None };
        Ok(self.exchange::<()>(&call, &[]).map_err(Halt::about(path))?.1)
    }

    pub fn write_file(&self, path: &str, bytes: &[u8], append: bool) -> Outcome<()> {
        if path == "/dev/null" {
            return Ok(());
        }
        let position = if append { Position::Append } else { Position::Replace };
        let call = Call::WriteFile { path: self.path(path), position, mode: None };
        self.exchange::<()>(&call, bytes).map(drop).map_err(Halt::about(path))
    }

    pub fn change_folder(&mut self, folder: &str) -> Outcome<()> {
        let real: String =
            self.ask(&Call::RealPath { path: self.path(folder) }).map_err(Halt::about(folder))?;
        if !self.is_folder(&real)? {
            return Err(Halt::failed(format!("{folder}: not a directory")));
        }
        self.set("PWD", &real);
        let previous = std::mem::replace(&mut self.cwd, real);
        self.set("OLDPWD", &previous);
        Ok(())
    }
}

pub fn is_absent(fault: &Fault) -> bool {
    matches!(fault.code.as_str(), "ENOENT" | "ENOTDIR" | "ELOOP" | "ENAMETOOLONG")
}

fn broken(error: impl ToString) -> Fault {
    Fault::new("EIO", error.to_string())
}
