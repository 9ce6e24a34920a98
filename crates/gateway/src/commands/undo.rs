//! `/undo`.

use std::path::Path;

use moltbot_agent::Agents;
use moltbot_broker::{UndoError, Undone};
use moltbot_protocol::visible;
use moltbot_store::SessionKey;
use moltbot_store::changesets::{self, State};
use serde::de::IgnoredAny;

use super::Reply;

const PATHS_SHOWN: usize = 20;

/// Reverts the changeset that `written` names, or else the session's latest. Another session's may well be later.
pub async fn undo(agents: &Agents, session: &SessionKey, written: &str) -> Reply {
    let id = if written.is_empty() {
        let all = changesets::list::<IgnoredAny>(agents.broker().database(), u32::MAX).await?;
        let own = all
            .iter()
            .find(|it| it.state == State::Landed && it.actor.session.as_deref() == Some(session.as_str()));
        let Some(latest) = own else { return Ok("This session has no change to undo.".into()) };
        latest.id
    } else {
        let Ok(id) = written.parse() else {
            return Ok("Nothing was undone: /undo takes a number from `moltbot changes`, or nothing.".into());
        };
        id
    };
    match agents.broker().undo(Some(id), false).await {
        Ok(Undone { undo, .. }) => {
            let paths = listed(undo.changes.iter().map(|change| change.path.as_path()));
            Ok(format!("Undid changeset {id}:\n{paths}\n\n/undo {} takes this back.", undo.id))
        }
        Err(UndoError::LaterEdits { paths, .. }) => Ok(format!(
            "Nothing was undone, because these have changed since:\n{}\n\n`moltbot undo {id} --force` overwrites them.",
            listed(paths.iter().map(AsRef::as_ref))
        )),
        Err(UndoError::Failed(error)) => Err(error.into()),
        Err(reason) => Ok(format!("Nothing was undone: {reason}.")),
    }
}

fn listed<'a>(paths: impl ExactSizeIterator<Item = &'a Path>) -> String {
    let more = (paths.len() > PATHS_SHOWN).then(|| format!("- {} more", paths.len() - PATHS_SHOWN));
    let shown = paths.take(PATHS_SHOWN).map(|path| format!("- {}", visible(&path.to_string_lossy())));
    shown.chain(more).collect::<Vec<_>>().join("\n")
}
