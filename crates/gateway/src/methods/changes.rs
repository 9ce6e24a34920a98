//! `changes.list`, `changes.get`, `changes.undo` and `chat.touched`.

use std::path::Path;

use moltbot_broker::{Change, ChangeKind, Changeset, UndoError};
use moltbot_config::Config;
use moltbot_protocol::{
    ChangesGet, ChangesList, ChangesUndo, ChangesUndoResult, ChangesetDetail, ChangesetSummary, ChatTouched,
    ErrorShape, FileChange, Touch,
};
use moltbot_store::audit::{self, Line, Record};
use moltbot_store::changesets::{self, State};

use super::sessions::session;
use super::{Call, Serve, unavailable};
use crate::lanes::database;

const DEFAULT_CHANGESETS: u32 = 50;
const MOST_CHANGESETS: u32 = 1000;
const MOST_FILES: usize = 200;
const MOST_TOUCHES: u32 = 500;

impl Serve for ChangesList {
    async fn serve(self, call: Call) -> Result<Vec<ChangesetSummary>, ErrorShape> {
        let limit = self.limit.unwrap_or(DEFAULT_CHANGESETS).min(MOST_CHANGESETS);
        let latest = changesets::list(&database(&call.shared), limit).await.map_err(unavailable)?;
        let config = call.shared.config();
        Ok(latest.into_iter().map(|changeset| summary(&config, changeset)).collect())
    }
}

impl Serve for ChangesGet {
    async fn serve(self, call: Call) -> Result<Option<ChangesetDetail>, ErrorShape> {
        let database = database(&call.shared);
        let Some(changeset) = changesets::get(&database, self.id).await.map_err(unavailable)? else {
            return Ok(None);
        };
        let diff = changesets::diff(&database, self.id).await.map_err(unavailable)?;
        let undos = changesets::undos(&database, self.id).await.map_err(unavailable)?;
        let diff = call.shared.agents().broker().masker().mask(&diff).into_owned();
        Ok(Some(ChangesetDetail { changeset: summary(&call.shared.config(), changeset), diff, undos }))
    }
}

impl Serve for ChangesUndo {
    async fn serve(self, call: Call) -> Result<ChangesUndoResult, ErrorShape> {
        match call.shared.agents().broker().undo(Some(self.id), self.force).await {
            Ok(undone) => Ok(ChangesUndoResult { undo: Some(undone.undo.id), later_edits: Vec::new() }),
            Err(UndoError::LaterEdits { paths, .. }) => {
                let config = call.shared.config();
                let later_edits = paths.iter().take(MOST_FILES).map(|path| shown(&config, path)).collect();
                Ok(ChangesUndoResult { undo: None, later_edits })
            }
            Err(UndoError::Failed(error)) => Err(unavailable(error)),
            Err(reason) => Err(ErrorShape::invalid(reason.to_string())),
        }
    }
}

impl Serve for ChatTouched {
    async fn serve(self, call: Call) -> Result<Vec<Touch>, ErrorShape> {
        let session = session(&call, &self.session_key, None)?.to_string();
        let records =
            audit::during(&database(&call.shared), session, self.from_ms..=self.to_ms, MOST_TOUCHES);
        let touch = |Record { actor, line: Line { action, resource, verdict, reason, .. }, .. }| Touch {
            label: actor.label,
            action,
            resource,
            verdict,
            reason,
        };
        Ok(records.await.map_err(unavailable)?.into_iter().map(touch).collect())
    }
}

fn summary(config: &Config, changeset: Changeset) -> ChangesetSummary {
    let Changeset { id, at, actor, state, undoes, changes } = changeset;
    let state = match state {
        State::Landed | State::Pending => "landed",
        State::Undone => "undone",
        State::Interrupted => "interrupted",
    };
    ChangesetSummary {
        id,
        at_ms: at,
        label: actor.label,
        session_key: actor.session,
        origins: actor.origins,
        state: state.into(),
        undoes,
        files: changes.iter().take(MOST_FILES).map(|change| file_change(config, change)).collect(),
        file_count: changes.len(),
    }
}

fn file_change(config: &Config, Change { path, kind }: &Change) -> FileChange {
    let (kind, from) = match kind {
        ChangeKind::Created => ("created", None),
        ChangeKind::Modified => ("modified", None),
        ChangeKind::Deleted => ("deleted", None),
        ChangeKind::Moved { from } => ("moved", Some(shown(config, from))),
    };
    FileChange { kind: kind.into(), path: shown(config, path), from }
}

fn shown(config: &Config, path: &Path) -> String {
    match path.strip_prefix(config.paths.home()) {
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}
