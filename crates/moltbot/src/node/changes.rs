//! `program.changes` and `program.undo`. A gateway sees and reverts only what it changed itself.
//!
//! No rule is asked about an undo, so it cannot be forced or taken back from there: either could overwrite what
//! this machine's owner has done since.

use std::sync::Arc;

use moltbot_broker::{Broker, Change, Changeset, UndoError, Undone};
use moltbot_config::Config;
use moltbot_policy::node::{LIST_CHANGES, UNDO};
use moltbot_store::changesets::{self, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::group::{Call, Failure, Group, Offer};
use crate::records::{show_change, show_path};

const CHANGESETS_LISTED: usize = 20;
const FILES_LISTED: usize = 50;

pub struct Changes {
    pub config: Arc<Config>,
    pub broker: Broker,
    pub session: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Undo {
    id: Option<i64>,
}

#[async_trait::async_trait]
impl Group for Changes {
    async fn offer(&self) -> Offer {
        Offer { commands: vec![LIST_CHANGES, UNDO], ..Offer::default() }
    }

    async fn invoke(&self, call: Call) -> Result<Value, Failure> {
        let mut own: Vec<Changeset> =
            changesets::list(self.broker.database(), u32::MAX).await.map_err(Failure::unavailable)?;
        own.retain(|changeset| changeset.actor.session.as_ref() == Some(&self.session));
        if call.command == UNDO {
            return self.undo(&own, call.params()?).await;
        }
        let rows = own.iter().take(CHANGESETS_LISTED).map(|Changeset { id, at, actor, state, changes, .. }| {
            json!({ "id": id, "at": at, "label": actor.label, "state": state, "changes": self.lines(changes) })
        });
        Ok(json!({ "changesets": rows.collect::<Vec<_>>() }))
    }
}

impl Changes {
    async fn undo(&self, own: &[Changeset], Undo { id }: Undo) -> Result<Value, Failure> {
        let wanted = own.iter().find(|it| id.map_or(it.state == State::Landed, |id| id == it.id));
        let wanted = wanted.ok_or_else(|| match id {
            Some(id) => Failure::invalid(format!("the gateway has no changeset {id} on this node")),
            None => Failure::invalid("the gateway has nothing to undo on this node"),
        })?;
        match self.broker.undo(Some(wanted.id), false).await {
            Ok(Undone { changeset, undo }) => {
                Ok(json!({ "id": changeset.id, "changes": self.lines(&undo.changes) }))
            }
            Err(UndoError::LaterEdits { id, paths }) => {
                let paths: Vec<_> =
                    paths.iter().take(FILES_LISTED).map(|path| show_path(&self.config, path)).collect();
                Err(Failure::unavailable(format!(
                    "nothing was undone, because these have changed since: {}. On the node itself, \
                     `moltbot undo {id} --force` overwrites them",
                    paths.join(", ")
                )))
            }
            Err(error) => Err(Failure::unavailable(error)),
        }
    }

    fn lines(&self, changes: &[Change]) -> Vec<String> {
        let more =
            (changes.len() > FILES_LISTED).then(|| format!("and {} more", changes.len() - FILES_LISTED));
        changes
            .iter()
            .take(FILES_LISTED)
            .map(|change| show_change(&self.config, change))
            .chain(more)
            .collect()
    }
}
