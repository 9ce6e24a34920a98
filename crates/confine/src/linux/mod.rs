//! Linux: namespaces where they are allowed, and Landlock and seccomp in any case.
//!
//! Everything that allocates is prepared here, in the parent. [`launch`] carries it out after `fork`.

mod launch;
mod mounts;
mod network;
mod places;
mod rules;
mod seccomp;
mod sys;
mod system;
mod tree;
mod worker;

use std::io;
use std::process::Stdio;

use self::launch::{Launch, Namespaces};
use self::mounts::Mounts;
use self::places::Places;
use self::rules::Abi;
use self::seccomp::Scope;
use self::sys::Program;
pub use self::tree::Tree;
pub use self::worker::confine_self;
use crate::layout::{self, Access};
use crate::support::require_accepted;
use crate::{Child, Command, Error, Gap, Jail, Level, Network, Proxy, Support, support, unconfined};

/// Finds the best level by building a jail of each kind, since a kernel setting, a security module or a
/// container may each refuse a different step.
pub fn probe() -> Support {
    let abi = Abi::of_kernel();
    let Err(refusal) = rehearse(Level::Namespaces) else {
        let no_landlock =
            "Landlock is off, so a program can write to named pipes in folders it may only read.";
        let limits = (!abi.exists()).then(|| no_landlock.into()).into_iter().collect();
        return Support { level: Level::Namespaces, limits };
    };
    let mut limits = vec![format!("This system refuses user namespaces: {refusal}.")];
    if !abi.exists() || rehearse(Level::Landlock).is_err() {
        limits.push("Landlock or seccomp is not available either.".into());
        limits.extend(unconfined::probe().limits);
        return Support { level: Level::Unconfined, limits };
    }
    let network = if abi.limits_tcp() { Gap::ProxyPort } else { Gap::Tcp };
    limits.extend([
        "A program can learn whether a file exists, and its size and dates, outside what it may read.".into(),
        "The names in a hidden folder can be listed.".into(),
        "Nothing can be hidden or kept unchanged inside a folder that a program may write.".into(),
        format!("If a program may write a folder, {}.", Gap::Metadata),
        format!("If a program may use the network, {network}."),
    ]);
    Support { level: Level::Landlock, limits }
}

/// Goes through every step of a start except running a program.
fn rehearse(level: Level) -> io::Result<()> {
    let jail = Jail { network: Network::Proxy, ..Jail::new(system::NOWHERE) };
    let places = Places::open(&jail).map_err(io::Error::other)?;
    let (_tree, launch) = prepare(level, &jail, &places, None, None)?;
    let mut process = std::process::Command::new(system::NOWHERE);
    sys::instead_of_exec(process.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()), launch);
    let status = process.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("the trial ended with {status}"))) }
}

pub fn gaps(jail: &Jail) -> Result<Vec<Gap>, Error> {
    match support().level {
        Level::Unconfined => unconfined::gaps(jail),
        level => Ok(gaps_at(level, jail, &Places::open(jail)?)),
    }
}

fn gaps_at(level: Level, jail: &Jail, places: &Places) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = places.creatable.iter().cloned().map(Gap::Creatable).collect();
    if level == Level::Landlock {
        gaps.extend(rules::gaps(places));
        gaps.extend((!jail.write.is_empty()).then_some(Gap::Metadata));
        if jail.network == Network::Proxy {
            gaps.push(if Abi::of_kernel().limits_tcp() { Gap::ProxyPort } else { Gap::Tcp });
        }
    }
    gaps
}

pub fn spawn(jail: &Jail, command: Command, accepted: &[Gap]) -> Result<Child, Error> {
    let level = support().level;
    if level == Level::Unconfined {
        return unconfined::spawn(jail, command, accepted);
    }
    let places = Places::open(jail)?;
    require_accepted(gaps_at(level, jail, &places), accepted)?;
    if layout::access_to(places.zones(), &command.cwd) == Access::Hidden {
        return Err(Error::WorkingFolder(command.cwd));
    }
    let program = command.program.clone();
    start(level, jail, &places, command).map_err(|source| Error::Start { program, source })
}

fn start(level: Level, jail: &Jail, places: &Places, command: Command) -> io::Result<Child> {
    let (mut proxy, address) = match (jail.network, level) {
        (Network::None, _) => (None, None),
        (Network::Proxy, Level::Namespaces) => (None, Some(network::PROXY.into())),
        (Network::Proxy, _) => Some(Proxy::on_loopback()?).unzip(),
    };
    let mut process = command.into_process(&jail.temp, address);
    let program = Program::of(process.as_std())?;
    let (tree, launch) = prepare(level, jail, places, address.map(|address| address.port()), Some(program))?;
    sys::instead_of_exec(process.as_std_mut(), launch);
    let process = process.spawn()?;
    if jail.network == Network::Proxy && proxy.is_none() {
        proxy = Some(Proxy::new(network::receive_listener(tree.lifeline())?)?);
    }
    Ok(Child::new(process, crate::child::Tree::Jailed(tree), proxy))
}

fn prepare(
    level: Level,
    jail: &Jail,
    places: &Places,
    proxy_port: Option<u16>,
    program: Option<Program>,
) -> io::Result<(Tree, Launch)> {
    let proxy = jail.network == Network::Proxy;
    let (namespaces, ruleset, scope) = if level == Level::Namespaces {
        let namespaces = Namespaces::new(Mounts::plan(places)?, proxy);
        (Some(namespaces), rules::inside_namespaces(places)?, Scope::Namespaces)
    } else {
        let scope = Scope::Host { abi: Abi::of_kernel(), proxy, metadata: !jail.write.is_empty() };
        (None, rules::alone(places, proxy_port)?, scope)
    };
    let (tree, lifeline) = Tree::new()?;
    let filter = seccomp::for_program(scope).map_err(io::Error::other)?;
    Ok((tree, Launch { lifeline, namespaces, ruleset: Some(ruleset), filter, program }))
}
