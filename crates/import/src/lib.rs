//! Brings the state folder of Clawdbot, the first Moltbot or OpenClaw into this one.
//!
//! A `Source` only reads, and every write goes through the `Target`, which in a dry run makes none. The other
//! modules each carry one kind of thing from the first to the second. The config is settled first, in memory, so
//! that a folder which cannot be used changes nothing. After that, what cannot be read costs only itself and a line
//! in the [`Report`].
//!
//! Everything here blocks, so call it outside an async runtime.

mod devices;
mod disk;
mod error;
mod files;
mod json;
mod keys;
mod ledger;
mod leftovers;
mod people;
mod programs;
mod report;
mod schedules;
mod sessions;
mod settings;
mod snapshot;
mod source;
mod target;
mod transcript;
mod workspaces;

use std::path::Path;

use moltbot_config::Paths;

pub use self::error::Error;
use self::error::Result;
use self::keys::Variables;
pub use self::report::{Kind, Remark, Report, Tally};
use self::settings::Settings;
use self::source::Source;
use self::target::Target;

/// Is given an app and the ids that were let in there, and says which of them is the owner's, if it knows.
pub type AskOwner<'a> = &'a dyn Fn(&str, &[String]) -> Option<String>;

pub struct Options<'a> {
    pub is_dry_run: bool,
    /// The owner's ids, such as `telegram:123456789`.
    pub owners: &'a [String],
    /// `None` if there is nobody to ask.
    pub ask_owner: Option<AskOwner<'a>>,
}

/// Whether our own state folder was written by one of the others, and has not been imported where it is.
pub fn awaits_import(paths: &Paths) -> bool {
    !ledger::file(paths).exists() && source::is_foreign(paths.state_dir())
}

/// Imports `folder`. If that is our own state folder, it is backed up first.
pub fn import(folder: &Path, paths: &Paths, options: &Options<'_>) -> Result<Report, Error> {
    let mut report = Report::new(folder, options.is_dry_run);
    let source = Source::open(folder, paths, &mut report)?;
    let mut target = Target::open(paths, &source, report)?;

    let mut wanted = source.config().clone();
    let mut variables = Variables::gather(&source, &mut wanted, &mut target)?;
    let workspaces = workspaces::find(&source, &mut wanted, &mut target);
    let named_files = settings::adapt(&source, &mut wanted, &mut target);
    let mut settings = Settings::settle(&source, wanted, variables.environment(), &mut target)?;
    let senders = people::paired_senders(&source, &mut target);
    people::establish_owners(&source, &senders, options, &mut settings, &mut target)?;

    target.begin()?;
    let mut carry = || {
        variables.save(settings.config(), &mut target)?;
        named_files.iter().try_for_each(|(from, to)| files::copy(Kind::Keys, from, to, &mut target))?;
        settings.save(&named_files, &mut target)?;
        let config = settings.config();
        people::carry(&senders, &mut target)?;
        devices::carry(&source, &mut target)?;
        sessions::carry(&source, config, &mut target)?;
        workspaces::carry(&workspaces, config, &mut target)?;
        workspaces::carry_skills(&source, &mut target)?;
        schedules::carry(&source, config, &mut target)?;
        programs::propose(&source, &mut target)
    };
    let outcome = carry();
    let read = named_files.iter().map(|(from, _)| from).chain(workspaces.iter().map(|it| &it.folder));
    leftovers::report(&source, &read.collect::<Vec<_>>(), &mut target.report);
    // Also after a failure, so that the next attempt knows what this one did.
    let report = target.finish();
    outcome.and(report)
}
