//! Windows, and any other system without a jail: programs start only once that has been accepted.

use std::io;

use crate::child::Tree;
use crate::support::require_accepted;
use crate::{Child, Command, Error, Gap, Jail, Level, Network, Proxy, Support};

pub fn probe() -> Support {
    let limits = [
        "Native programs run unconfined: they can do anything that you can.",
        "What a native program starts may outlive it.",
    ];
    Support { level: Level::Unconfined, limits: limits.map(String::from).into() }
}

pub fn gaps(_jail: &Jail) -> Result<Vec<Gap>, Error> {
    Ok(vec![Gap::Unconfined])
}

pub fn spawn(jail: &Jail, command: Command, accepted: &[Gap]) -> Result<Child, Error> {
    require_accepted(gaps(jail)?, accepted)?;
    let program = command.program.clone();
    start(jail, command).map_err(|source| Error::Start { program, source })
}

fn start(jail: &Jail, command: Command) -> io::Result<Child> {
    let (proxy, address) = (jail.network == Network::Proxy).then(Proxy::on_loopback).transpose()?.unzip();
    Ok(Child::new(command.into_process(&jail.temp, address).spawn()?, Tree::Unknown, proxy))
}
