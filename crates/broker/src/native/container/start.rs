//! Starts a pipeline's containers, and removes them.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use moltbot_policy::spawn::Reach;
use rustix::process::{getegid, geteuid};
use tokio::process::Child;

use super::Containment;
use super::docker::{Docker, unavailable};
use super::lease::{self, Lease, Terms};
use super::mounts::{self, Mounts};
use crate::native::checkpoint::{Checkpoint, Scope};
use crate::native::supervise::{Launch, Process, Started, Streams};
use crate::native::{Command, failed};
use crate::vault::Locker;
use crate::{Error, Run, plan};

const HOME: &str = "/home/sandbox";
/// Where a container says that its mounts are made.
const SIGNALS: &str = "/run/moltbot";
/// Its arguments are a folder and a command. Docker's own `--workdir` would create a missing folder, as root.
const ENTRY: &str = r#": > /run/moltbot/started; cd -- "$1" && shift && exec "$@""#;
const START_TIME: Duration = Duration::from_secs(60);
const START_POLL: Duration = Duration::from_millis(10);

/// A pipeline that has been admitted to containers.
pub(in crate::native) struct Contained {
    pub(super) containment: Arc<Containment>,
    pub(super) docker: Docker,
    pub(super) mounts: Mounts,
    pub(super) scope: Option<Scope>,
    pub(super) scratch: Locker,
    pub(super) leases: Vec<Lease>,
}

impl Launch for Contained {
    type Process = Child;

    fn spawn(
        &mut self,
        run: &Run,
        commands: &[Command],
        started: &mut Started<Child>,
    ) -> Result<Streams, Error> {
        let broker = &run.gate().broker;
        let kept = self.containment.store.open_scope(&self.containment.scope)?;
        self.mounts.add_private(&kept.join("home"), Path::new(HOME))?;
        self.mounts.add_private(&kept.join("tmp"), Path::new("/tmp"))?;
        self.mounts.add_private(&kept.join("work"), &run.policy().places().workspace)?;
        if let Some(scope) = self.scope.take() {
            started.checkpoint = Some(Checkpoint::take(broker, scope, run.gate().actor())?);
        }

        // Docker follows links as it mounts, so nothing may move a source until it has.
        let _commits_wait = broker.vault().lock()?;
        self.check_sources()?;
        Streams::through(commands, |index, [stdin, stdout, stderr]| {
            let signals = self.scratch.slot();
            fs::create_dir(&signals)?;
            let name = self.create(run, &commands[index], &signals)?;
            let mut client = self.docker.command();
            client.args(["start", "--attach", "--interactive", &name]).process_group(0);
            client.stdin(stdin).stdout(stdout).stderr(stderr);
            let mut child = tokio::process::Command::from(client).kill_on_drop(true).spawn()?;
            let since = Instant::now();
            while !signals.join("started").exists() && child.try_wait()?.is_none() {
                if since.elapsed() > START_TIME {
                    return Err(unavailable("the container did not start in time"));
                }
                thread::sleep(START_POLL);
            }
            started.children.push(child);
            Ok(())
        })
    }

    fn finish(self) -> (Vec<Reach>, Vec<String>) {
        (self.mounts.reaches, self.leases.into_iter().filter_map(|lease| lease.destroy().err()).collect())
    }
}

/// The client that is attached to a container. The container itself ends in [`Launch::finish`].
impl Process for Child {
    fn wait(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + Send {
        Child::wait(self)
    }

    fn kill(&mut self) {
        // It fails only if the client has ended.
        let _ = self.start_kill();
    }
}

impl Contained {
    /// Refuses a source that has become a link, or that a running container could turn into one.
    fn check_sources(&self) -> Result<(), Error> {
        lease::destroy_abandoned(&self.containment.store)?;
        let running = lease::all(&self.containment.store)?;
        for source in self.mounts.sources() {
            let could_move = |Lease { terms, .. }: &Lease| {
                terms.writable.iter().any(|root| source.starts_with(root)) && !terms.pinned.contains(&source)
            };
            if running.iter().any(could_move) {
                let source = source.display();
                let why = format!(
                    "{source} needs guarding, and a running container could move it; end that job first"
                );
                return Err(failed("EBUSY", why));
            }
            if source.canonicalize()? != source {
                return Err(plan::conflict(&source));
            }
        }
        Ok(())
    }

    /// Returns the container's name.
    fn create(&mut self, run: &Run, command: &Command, signals: &Path) -> Result<String, Error> {
        let containment = self.containment.clone();
        let Containment { store, scope, image, network, memory, cpus, pids_limit, .. } = &*containment;
        let mut options = vec![
            format!("--network={}", network.as_deref().unwrap_or("none")),
            format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw()),
            format!("--pids-limit={pids_limit}"),
            format!("--label=moltbot.scope={scope}"),
            mounts::bind(signals, Path::new(SIGNALS), true)?,
        ];
        options.extend(memory.iter().map(|memory| format!("--memory={memory}")));
        options.extend(cpus.iter().map(|cpus| format!("--cpus={cpus}")));
        options.extend(self.mounts.arguments()?);
        options.extend(self.variables(command)?);
        let cwd = run.policy().places().absolute(command.cwd.as_deref().unwrap_or(Path::new(".")));
        let cwd = cwd.to_string_lossy();

        let (writable, pinned) = (self.mounts.writable(), self.mounts.sources());
        let lease = Lease::take(
            store,
            Terms { docker: self.docker.clone(), scope: scope.clone(), writable, pinned },
        )?;
        let name = lease.name.clone();
        let arguments = ["create", "--name", &name, "--interactive", "--pull=never", "--log-driver=none"]
            .into_iter()
            .chain(["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--no-healthcheck"])
            .chain(options.iter().map(String::as_str))
            .chain(["--entrypoint=/bin/sh", "--", image, "-c", ENTRY, "sh", &cwd, &command.program])
            .chain(command.args.iter().map(String::as_str));
        match self.docker.run(arguments) {
            Ok(()) => self.leases.push(lease),
            Err(why) => {
                lease.release();
                let is_image = why.contains("No such image");
                let hint = if is_image {
                    format!(". The owner can fetch it: docker pull {image}")
                } else {
                    String::new()
                };
                return Err(unavailable(&format!("{why}{hint}")));
            }
        }
        Ok(name)
    }

    /// The owner's values go in a file, since every user of the machine can read a command's arguments.
    fn variables(&mut self, command: &Command) -> Result<Vec<String>, Error> {
        let mut lines = format!("HOME={HOME}\nLANG=C.UTF-8\nTERM=dumb\n");
        for (name, value) in &self.containment.env {
            if name.contains(['\n', '=']) || value.contains('\n') {
                return Err(failed("EINVAL", format!("sandbox.docker.env.{name} must fit on one line")));
            }
            lines.extend([name, "=", value, "\n"]);
        }
        let file = self.scratch.slot();
        fs::write(&file, lines)?;
        let own = command.env.iter().map(|(name, value)| format!("--env={name}={value}"));
        Ok(own.chain([format!("--env-file={}", file.display())]).collect())
    }
}
