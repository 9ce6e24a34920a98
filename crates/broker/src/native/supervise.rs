//! Starts an admitted pipeline and sees it to its end, in a task of its own, so that its changes are recorded
//! even when nobody waits for it any more.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use moltbot_confine::Child;
use moltbot_policy::spawn::Reach;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;

use super::admit::Admitted;
use super::capture::Capture;
use super::checkpoint::Checkpoint;
use super::job::{Ending, Ground, Input, Job, Source};
use super::{Command, MAX_LIFE, Pipeline, Stderr, environment, find, jail, lock};
use crate::broker::blocking;
use crate::net::{ChildProxy, Masker};
use crate::{Error, Run, plan};

/// How long output may go on after the programs have ended, as it can where their descendants are not confined.
const LINGER: Duration = Duration::from_secs(2);

/// Our ends of a pipeline's streams.
pub(super) struct Streams {
    stdin: pipe::Sender,
    stdout: pipe::Receiver,
    stderr: pipe::Receiver,
}

/// What has been set going. After a failure it holds as much as there was by then.
pub(super) struct Started<P> {
    pub checkpoint: Option<Checkpoint>,
    pub children: Vec<P>,
    proxies: Vec<ChildProxy>,
}

/// A pipeline that has been admitted, to jails or to containers. Its methods block.
pub(super) trait Launch: Send + 'static {
    type Process: Process;

    fn spawn(
        &mut self,
        run: &Run,
        commands: &[Command],
        started: &mut Started<Self::Process>,
    ) -> Result<Streams, Error>;

    /// Cleans up once the processes have ended. Returns what they were allowed, and notes for the error output.
    fn finish(self) -> (Vec<Reach>, Vec<String>);
}

pub(super) trait Process: Send + 'static {
    fn wait(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + Send;
    fn kill(&mut self);
}

/// The future tells whether the programs could be started.
pub(super) fn start(
    run: Run,
    job: Job,
    admitted: impl Launch,
    pipeline: Pipeline,
    input: Input,
) -> impl Future<Output = Result<(), Error>> {
    let (report, started) = oneshot::channel();
    tokio::spawn(async move {
        let _end = job.end_on_drop();
        *lock(&job.0.source) = Source::Running(run.clone());
        let ending = supervise(run.clone(), &job, admitted, pipeline, input, report).await;
        *lock(&job.0.source) = Source::Ended(run.origins());
        drop(run);
        job.set_ending(ending.unwrap_or_else(|error| {
            lock(&job.0.stderr).note(&error.to_string());
            Ending { codes: vec![1], ..Ending::default() }
        }));
    });
    async move { started.await.map_err(io::Error::other)? }
}

async fn supervise(
    run: Run,
    job: &Job,
    mut admitted: impl Launch,
    Pipeline { commands, stdin, timeout }: Pipeline,
    input: Input,
    report: oneshot::Sender<Result<(), Error>>,
) -> Result<Ending, Error> {
    let (policy, masker, starter) = (run.gate().caller.policy.clone(), run.masker().clone(), run.clone());
    let landed = (job.0.ground == Ground::Fore).then(|| run.native().landed.clone());
    let life = timeout.or(landed.is_some().then(|| policy.limits().time)).unwrap_or(MAX_LIFE).min(MAX_LIFE);
    let (admitted, mut started, streams) = blocking(move || {
        let mut started = Started { checkpoint: None, children: Vec::new(), proxies: Vec::new() };
        let streams = admitted.spawn(&starter, &commands, &mut started);
        // A job may keep its run for hours.
        starter.gate().flush_audit();
        Ok((admitted, started, streams))
    })
    .await?;

    let mut ending = Ending::default();
    let failure = match streams {
        Ok(streams) => {
            drop(report.send(Ok(())));
            ending = attend(job, &mut started.children, streams, (stdin, input), &masker, life).await;
            None
        }
        Err(error) => {
            started.children.iter_mut().for_each(Process::kill);
            exit_codes(&mut started.children).await;
            Some((report, error))
        }
    };
    drop(started.proxies);

    let (reaches, mut notes) = blocking(move || Ok(admitted.finish())).await?;
    let recorded = blocking(move || {
        started.checkpoint.map(|checkpoint| checkpoint.finish(run.gate(), &reaches)).transpose()
    });
    match recorded.await {
        Ok(None) => {}
        Ok(Some((committed, reverted))) => {
            notes.extend(reverted);
            landed.inspect(|landed| lock(landed).extend(committed.clone()));
            ending.committed = committed;
        }
        Err(error) => notes.push(format!("what the program changed is not yet recorded: {error}")),
    }
    notes.iter().for_each(|note| lock(&job.0.stderr).note(&masker.mask(note)));
    if let Some((report, error)) = failure {
        drop(report.send(Err(error)));
    }
    Ok(ending)
}

impl Launch for Admitted {
    type Process = Child;

    fn spawn(
        &mut self,
        run: &Run,
        commands: &[Command],
        started: &mut Started<Child>,
    ) -> Result<Streams, Error> {
        let Self { stages, scope, search_path, scratch, .. } = self;
        let mut environments = (stages.iter_mut().zip(commands))
            .map(|(stage, command)| environment::build(run, command, stage, search_path, scratch))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(scope) = scope.take() {
            started.checkpoint = Some(Checkpoint::take(&run.gate().broker, scope, run.gate().actor())?);
        }
        // A checkpoint takes a while, and the code must still be what was approved.
        for pin in stages.iter().flat_map(|stage| &stage.request.pins) {
            if find::sha256(&pin.path)? != pin.sha256 {
                return Err(plan::conflict(&pin.path));
            }
        }

        Streams::through(commands, |index, [stdin, stdout, stderr]| {
            let stage = &stages[index];
            let confined = moltbot_confine::Command {
                program: stage.request.program.clone(),
                args: stage.request.args.iter().map(Into::into).collect(),
                env: std::mem::take(&mut environments[index]),
                cwd: stage.request.cwd.clone(),
                stdin,
                stdout,
                stderr,
            };
            let mut child = stage.jail.spawn(confined, &stage.gaps).map_err(jail::error)?;
            let proxy = child.proxy.take();
            started.children.push(child);
            if let Some(proxy) = proxy {
                started.proxies.push(run.proxy(&stage.reach.hosts, proxy.listener)?);
            }
            Ok(())
        })
    }

    fn finish(self) -> (Vec<Reach>, Vec<String>) {
        (self.stages.into_iter().map(|stage| stage.reach).collect(), self.notes)
    }
}

impl Process for Child {
    fn wait(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + Send {
        Child::wait(self)
    }

    fn kill(&mut self) {
        Child::kill(self);
    }
}

impl Streams {
    /// Joins the commands by pipes. `start` gets each one's index, with its input, output and error output.
    pub fn through(
        commands: &[Command],
        mut start: impl FnMut(usize, [Stdio; 3]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let (mut upstream, stdin) = io::pipe()?;
        let (stderr, errors) = io::pipe()?;
        for (index, command) in commands.iter().enumerate() {
            let (downstream, output) = io::pipe()?;
            let error_output = match command.stderr {
                Stderr::Capture => errors.try_clone()?.into(),
                Stderr::Merge => output.try_clone()?.into(),
                Stderr::Discard => Stdio::null(),
            };
            start(index, [std::mem::replace(&mut upstream, downstream).into(), output.into(), error_output])?;
        }
        Ok(Self {
            stdin: pipe::Sender::from_owned_fd(stdin.into())?,
            stdout: pipe::Receiver::from_owned_fd(upstream.into())?,
            stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
        })
    }
}

/// Feeds and drains the programs until they end, or are killed.
async fn attend(
    job: &Job,
    children: &mut [impl Process],
    Streams { stdin, stdout, stderr }: Streams,
    (first, later): (Vec<u8>, Input),
    masker: &Masker,
    life: Duration,
) -> Ending {
    let ending = async {
        let timed_out = tokio::select! {
            _ = exit_codes(children) => false,
            () = job.0.kill.cancelled() => false,
            () = tokio::time::sleep(life) => true,
        };
        children.iter_mut().for_each(Process::kill);
        Ending { codes: exit_codes(children).await, timed_out, committed: None }
    };
    let feeder = tokio::spawn(feed(stdin, first, later));
    let drained =
        async { tokio::join!(drain(stdout, &job.0.stdout, masker), drain(stderr, &job.0.stderr, masker)) };
    tokio::pin!(ending, drained);
    let ending = tokio::select! {
        ending = &mut ending => {
            let _ = tokio::time::timeout(LINGER, drained).await;
            ending
        }
        _ = &mut drained => ending.await,
    };
    feeder.abort();
    ending
}

async fn exit_codes(children: &mut [impl Process]) -> Vec<i32> {
    let mut codes = Vec::new();
    for child in children {
        let status = child.wait().await.ok();
        codes.push(
            status
                .and_then(|status| status.code().or(status.signal().map(|number| 128 + number)))
                .unwrap_or(1),
        );
    }
    codes
}

/// An error here is a program that has stopped reading, which it may.
async fn feed(mut stdin: pipe::Sender, first: Vec<u8>, mut later: Input) -> io::Result<()> {
    stdin.write_all(&first).await?;
    while let Some(input) = later.recv().await {
        stdin.write_all(&input).await?;
    }
    Ok(())
}

async fn drain(mut stream: pipe::Receiver, capture: &Mutex<Capture>, masker: &Masker) {
    let (mut masked, mut buffer) = (masker.stream(), vec![0; 64 << 10]);
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        lock(capture).push(&masked.push(&buffer[..length]));
    }
    lock(capture).push(&masked.finish());
}
