//! `marks.*`.

use moltbot_broker::MarkedFile;
use moltbot_protocol::{
    ErrorShape, FileMark, MarksClear, MarksList, MarksListResult, MarksSession, MarksSessionResult,
};

use super::{Call, Serve, unavailable};

const LISTED_FILES: usize = 200;

impl Serve for MarksSession {
    async fn serve(self, call: Call) -> Result<MarksSessionResult, ErrorShape> {
        let agents = call.shared.agents();
        let key =
            agents.session_key(&self.key, None).map_err(|error| ErrorShape::invalid(error.to_string()))?;
        Ok(MarksSessionResult { sources: agents.marks_of(&key).await.map_err(unavailable)? })
    }
}

impl Serve for MarksList {
    async fn serve(self, call: Call) -> Result<MarksListResult, ErrorShape> {
        let files = call.shared.agents().marked_files().await.map_err(unavailable)?;
        let row = |MarkedFile { path, at, origins, lines }| FileMark {
            path: path.to_string_lossy().into_owned(),
            at,
            sources: origins.iter().map(ToString::to_string).collect(),
            lines: lines.map(|lines| lines.into_iter().map(|(_, line)| line).collect()),
        };
        Ok(MarksListResult {
            total: files.len(),
            files: files.into_iter().take(LISTED_FILES).map(row).collect(),
        })
    }
}

impl Serve for MarksClear {
    async fn serve(self, call: Call) -> Result<Self, ErrorShape> {
        let agents = call.shared.agents();
        if agents.broker().clear_mark(self.path.clone().into(), self.at).await.map_err(unavailable)? {
            return Ok(self);
        }
        Err(ErrorShape::invalid(format!("{} is not marked, or has changed since it was listed", self.path)))
    }
}
