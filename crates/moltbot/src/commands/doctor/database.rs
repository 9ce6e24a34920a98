//! Whether the database is sound, and of a version that this release knows.

use moltbot_config::Config;
use moltbot_store::{Error, damage_in};

use crate::commands::findings::Finding;
use crate::records::show_path;

pub fn check(config: &Config) -> Finding {
    let path = config.paths.database();
    if !path.exists() {
        return Finding::ok("database.absent", "There is no database yet; the first use makes it.");
    }
    let shown = show_path(config, &path);
    let damage = match damage_in(&path) {
        Ok(damage) if damage.is_empty() => {
            return Finding::ok("database.sound", format_args!("The database {shown} is sound."));
        }
        Err(Error::NewerDatabase { .. }) => {
            let message = format!("The database {shown} was written by a newer Moltbot.");
            return Finding::problem("database.newer", message, "Upgrade Moltbot.");
        }
        Ok(damage) => damage.join("; "),
        Err(error) => error.to_string(),
    };
    Finding::problem(
        "database.damaged",
        format_args!("The database {shown} cannot be used: {damage}"),
        "Check that the file is yours to write. If it is damaged, stop the gateway and use `moltbot backup \
         restore`, or move moltbot.db* aside: \
         conversations stay, while grants, pairings, schedules and undo history are lost.",
    )
}
