//! Runs steps and pipelines.
//!
//! The stages of a pipeline run one after another, each on the whole output of the one before. Native programs
//! that follow each other are the exception: they go to the host together, and stream.

use std::rc::Rc;

use super::commands::{self, Handler, Invocation};
use super::shell::Shell;
use super::streams::{Buffer, Io, PendingFile, Sink};
use super::syntax::{Command, Condition, Script, Step};
use super::{Halt, Outcome};
use crate::calls::Stderr;

/// A command with its words expanded and its redirects applied.
pub struct Stage {
    pub argv: Vec<String>,
    /// What a program gets beyond the clean environment.
    pub env: Vec<(String, String)>,
    pub io: Io,
    files: Vec<PendingFile>,
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    /// There is nothing to run, only this status.
    Done(i32),
    InWorker(Handler),
    Native,
}

impl Shell<'_> {
    /// `is_line` tells the command line itself, whose last step may become a job, from a substitution.
    pub fn run_script(&mut self, script: &Script, io: &Io, is_line: bool) -> Outcome {
        for (index, step) in script.iter().enumerate() {
            let skipped = if self.status == 0 { Condition::Failure } else { Condition::Success };
            if step.condition == skipped {
                continue;
            }
            let next = script.get(index + 1);
            let status = self.run_pipeline(step, io, is_line && next.is_none())?;
            self.status = if step.negated { i32::from(status == 0) } else { status };

            let is_tested = step.negated || next.is_some_and(|next| next.condition != Condition::Always);
            if self.settings.errexit && self.status != 0 && !is_tested {
                return Err(Halt::Exit(self.status));
            }
        }
        Ok(self.status)
    }

    pub fn in_subshell(&self, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        match work(&mut self.clone()) {
            Err(Halt::Exit(status)) => Ok(status),
            other => other,
        }
    }

    fn run_pipeline(&mut self, step: &Step, io: &Io, is_last: bool) -> Outcome {
        let alone = step.commands.len() == 1;
        let mut stages = Vec::new();
        let mut input = io.input.clone();
        for (index, command) in step.commands.iter().enumerate() {
            let pipe = Buffer::default();
            let out =
                if index + 1 == step.commands.len() { io.out.clone() } else { Sink::Buffer(pipe.clone()) };
            let io = Io { input: std::mem::replace(&mut input, pipe), out, err: io.err.clone() };
            let mut stage =
                if alone { self.prepare(command, io)? } else { self.clone().prepare(command, io)? };
            if matches!(
                (stages.last(), stage.action),
                (Some(Stage { action: Action::Native, .. }), Action::InWorker(_))
            ) && stage.argv.first().is_some_and(|name| commands::must_stream(name))
            {
                stage.action = Action::Native;
            }
            stages.push(stage);
        }

        if is_last && self.options.background {
            // Only native programs outlive a run, so `sleep` and the like are started as such.
            return match stages.iter().find_map(Stage::done) {
                Some(status) => Ok(status),
                None => self.run_native(&stages, true),
            };
        }
        let may_be_job = is_last && !step.writes_file();

        let (mut status, mut rest) = (0, &stages[..]);
        while let [first, ..] = rest {
            let together;
            (together, rest) = rest.split_at(streaming_length(rest));
            let outcome = match first.action {
                Action::Done(status) => Ok(status),
                Action::Native => self.run_native(together, may_be_job && rest.is_empty()),
                Action::InWorker(handler) if alone => self.invoke(handler, first),
                Action::InWorker(handler) => self.in_subshell(|shell| shell.invoke(handler, first)),
            };
            let saved = match outcome {
                Err(Halt::Abort(_)) => Ok(()),
                _ => together.iter().try_for_each(|stage| self.save(&stage.files)),
            };
            let code = saved.and(outcome).or_else(|halt| self.report(halt, "exec", &io.err))?;
            if code != 0 || !self.settings.pipefail {
                status = code;
            }
        }
        Ok(status)
    }

    fn prepare(&mut self, command: &Command, io: Io) -> Outcome<Stage> {
        let mut stage =
            Stage { argv: Vec::new(), env: Vec::new(), io, files: Vec::new(), action: Action::Done(0) };
        if let Err(halt) = self.fill(&mut stage, command) {
            stage.action = Action::Done(self.report(halt, "exec", &stage.io.err)?);
        }
        Ok(stage)
    }

    fn fill(&mut self, stage: &mut Stage, command: &Command) -> Outcome<()> {
        self.substitution_status = 0;
        stage.argv = self.expand_words(&command.words, &stage.io)?;
        for redirect in &command.redirects {
            self.redirect(redirect, &mut stage.io, &mut stage.files)?;
        }
        if stage.argv.is_empty() {
            for (name, value) in &command.assignments {
                let value = self.expand_text(value, &stage.io)?;
                self.set(name, &value);
            }
            stage.action = Action::Done(self.substitution_status);
            return Ok(());
        }
        let mut own = self.clone();
        for (name, value) in &command.assignments {
            let value = own.expand_text(value, &stage.io)?;
            own.set(name, &value);
            own.export(name);
        }
        stage.env = own.exports().collect();
        stage.action = commands::find(&stage.argv, self.toolbox).map_or(Action::Native, Action::InWorker);
        Ok(())
    }

    fn invoke(&mut self, handler: Handler, stage: &Stage) -> Outcome {
        let Some((name, args)) = stage.argv.split_first() else { return Ok(0) };
        let invocation = Invocation { name, args, io: &stage.io };
        handler(self, &invocation).or_else(|halt| self.report(halt, name, &stage.io.err))
    }

    /// Turns a command's own failure into a message and a status. Other halts pass.
    pub fn report(&self, halt: Halt, name: &str, sink: &Sink) -> Outcome {
        match halt {
            Halt::Failed(status, message) => {
                self.write(sink, format!("{name}: {message}\n")).map(|()| status)
            }
            other => Err(other),
        }
    }
}

/// How many stages from the first can run as one. The host answers with one error output, so those that neither
/// merge nor discard theirs must agree on where it goes.
fn streaming_length(stages: &[Stage]) -> usize {
    let kept = stages.iter().find_map(Stage::own_error_sink);
    let joined = stages.iter().zip(stages.iter().skip(1)).take_while(|(writer, reader)| {
        matches!((writer.action, reader.action), (Action::Native, Action::Native))
            && matches!(&writer.io.out, Sink::Buffer(pipe) if Rc::ptr_eq(pipe, &reader.io.input))
            && reader.own_error_sink().is_none_or(|sink| Some(sink) == kept)
    });
    1 + joined.count()
}

impl Stage {
    pub fn stderr(&self) -> Stderr {
        match &self.io.err {
            Sink::Null => Stderr::Discard,
            sink if *sink == self.io.out => Stderr::Merge,
            _ => Stderr::Capture,
        }
    }

    pub fn own_error_sink(&self) -> Option<&Sink> {
        (self.stderr() == Stderr::Capture).then_some(&self.io.err)
    }

    fn done(&self) -> Option<i32> {
        if let Action::Done(status) = self.action { Some(status) } else { None }
    }
}
