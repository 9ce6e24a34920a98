//! What this system enforces on native programs, found by trying.

use anyhow::Context;
use moltbot_broker::native::{Level, Support, support, try_jail};
use moltbot_config::Config;

use crate::commands::findings::Finding;

const REMEDY: &str = "Allow unprivileged user namespaces, with an AppArmor profile for moltbot on Ubuntu, and keep \
                      Landlock on; or run programs in containers, with agents.defaults.sandbox.";

pub async fn check(config: &Config) -> Vec<Finding> {
    let Support { level, limits } = support();
    let limits = limits.join("\n");
    if *level == Level::Unconfined {
        let message = format!("Native programs cannot be confined here, so each start asks you.\n{limits}");
        return vec![Finding::warning("confinement.none", message, REMEDY)];
    }
    let trial = match breach(config).await {
        Ok(None) => Finding::ok(
            "confinement.holds",
            format_args!(
                "Native programs are confined by {level}: a trial could not read or write past its jail."
            ),
        ),
        Ok(Some(deed)) => Finding::problem(
            "confinement.breached",
            format_args!("A program confined by {level} could {deed}."),
            "Report this as a fault, and run programs in containers meanwhile, with agents.defaults.sandbox.",
        ),
        Err(error) => Finding::warning(
            "confinement.untried",
            format_args!("This system offers {level}, but a trial did not run: {error:#}"),
            "Check that the system's `cp` is on PATH, and that the temp folder can be written.",
        ),
    };
    let weaker = (!limits.is_empty()).then(|| Finding::warning("confinement.limited", limits, REMEDY));
    [trial].into_iter().chain(weaker).collect()
}

async fn breach(config: &Config) -> anyhow::Result<Option<&'static str>> {
    let (cp, scratch) = (config.installed("cp").context("there is no `cp`")?, tempfile::tempdir()?);
    Ok(try_jail(&cp, scratch.path()).await?)
}
