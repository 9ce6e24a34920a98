//! Native programs, which the host resolves, checks and confines, and installed tools, which start the same way.

use std::time::Duration;

use crate::calls::{Call, Command, Ended, Fault, JobAction, Pipeline, Stderr};
use crate::exec::interpret::Stage;
use crate::exec::shell::Shell;
use crate::exec::streams::Sink;
use crate::exec::{Halt, Outcome};

/// Time for the host to close the input of a job that was given all of it.
const CLOSING_TIME: Duration = Duration::from_millis(100);
/// How the host's own remarks begin, at the end of the error output.
const NOTE_PREFIX: &str = "moltbot:";

type Finished = (Ended, Vec<u8>);

impl Shell<'_> {
    /// Runs stages that are joined by pipes as one pipeline, and returns its status.
    pub fn run_native(&self, stages: &[Stage], may_be_job: bool) -> Outcome {
        let (Some(first), Some(last)) = (stages.first(), stages.last()) else { return Ok(0) };
        let commands: Vec<_> =
            stages.iter().filter_map(|stage| self.command(&stage.argv, &stage.env, stage.stderr())).collect();
        let names = commands.iter().map(|command| command.program.as_str()).collect::<Vec<_>>().join(" | ");
        // A tool is part of this run, so it is waited for. In the background, the host refuses it.
        let may_yield = self.options.yield_after.is_some()
            && !commands.iter().any(|command| self.toolbox.has(&command.program));
        let timeout_ms = self.options.timeout.map(|time| time.as_millis().try_into().unwrap_or(u64::MAX));
        let (pipeline, input) = (Pipeline { commands, timeout_ms }, first.io.input.take());

        let finished = if may_be_job && (self.options.background || may_yield) {
            self.run_job(pipeline, &input)
        } else {
            self.exchange(&Call::Execute(pipeline), &input).map(Some)
        };
        let (ended, output) = match finished {
            Ok(Some(finished)) => finished,
            Ok(None) => return Ok(0),
            Err(fault) if fault.code == "EACCES" => return Err(Halt::about(&names)(fault)),
            Err(Fault { code, message }) => {
                let status = if code == "ENOENT" { 127 } else { 126 };
                return self.report(Halt::Failed(status, message), &names, &last.io.err);
            }
        };

        let (stdout, stderr) = output.split_at_checked(ended.stdout_bytes).unwrap_or((&output, &[]));
        self.write(&last.io.out, stdout)?;
        let errors = stages.iter().find_map(Stage::own_error_sink).unwrap_or(&Sink::Null);
        self.write(errors, stderr)?;
        if !matches!(errors, Sink::Line(_)) {
            let text = String::from_utf8_lossy(stderr);
            text.lines().filter(|line| line.starts_with(NOTE_PREFIX)).for_each(|line| self.note(line));
        }
        match (ended.timed_out, ended.truncated, &last.io.out) {
            (true, ..) => return Err(self.timed_out(&names)),
            // Part of a text must not pass for the whole in a file or in the next command.
            (_, true, Sink::Buffer(_)) => {
                return Err(Halt::Abort(format!(
                    "{names} wrote more than can be passed on. Have it write less."
                )));
            }
            (_, true, _) => self.note("[Some output was dropped at the limit.]"),
            _ => {}
        }
        let failure = ended.codes.into_iter().rfind(|code| self.settings.pipefail && *code != 0);
        Ok(failure.or(ended.code).unwrap_or(1))
    }

    /// `None` if the job is left running.
    fn run_job(&self, pipeline: Pipeline, input: &[u8]) -> Result<Option<Finished>, Fault> {
        let (id, _) = self.exchange::<u32>(&Call::StartJob(pipeline), input)?;
        let patience = match self.options.yield_after {
            // The run must not reach its own limit while it waits.
            Some(time) if !self.options.background => Some(time.min(self.limits.time / 2)),
            _ => (!input.is_empty()).then_some(CLOSING_TIME),
        };
        if let Some(patience) = patience {
            let wait = self.send(&Call::Job { id, action: JobAction::Wait }, &[])?;
            if self.answered_within(patience)? {
                return self.receive(wait).map(Some);
            }
        }
        self.note(&format!("Job {id} is running. Follow it with the process tool, as sessionId \"{id}\"."));
        Ok(None)
    }

    /// Where the native program of this name is, if there is one.
    pub fn locate(&self, name: &str) -> Outcome<Option<String>> {
        let commands =
            self.command(&["which".to_owned(), name.to_owned()], &[], Stderr::Discard).into_iter().collect();
        let call = Call::Execute(Pipeline { commands, timeout_ms: None });
        let (ended, mut output): Finished = self.exchange(&call, &[]).map_err(Halt::about("which"))?;
        output.truncate(ended.stdout_bytes);
        Ok((ended.code == Some(0)).then(|| String::from_utf8_lossy(&output).trim_end().to_owned()))
    }

    fn command(&self, argv: &[String], env: &[(String, String)], stderr: Stderr) -> Option<Command> {
        let (program, args) = argv.split_first()?;
        Some(Command {
            program: program.clone(),
            args: args.to_vec(),
            cwd: self.cwd.clone(),
            env: env.to_vec(),
            stderr,
        })
    }
}
