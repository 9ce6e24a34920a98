//! Opening and listing conversations.
//!
//! Editors open one for every empty panel, so the gateway stores a session only at its first prompt.

use std::path::PathBuf;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ListSessionsRequest,
    ListSessionsResponse, LoadSessionRequest, LoadSessionResponse, McpServer, NewSessionRequest,
    NewSessionResponse, SessionInfo, SessionUpdate, UnstructuredCommandInput,
};
use agent_client_protocol::{Error, ErrorCode};
use jiff::Timestamp;
use moltbot_protocol::{
    AgentsList, ChatHistory, ChatHistoryResult, CommandsList, SessionRow, SessionsList, SessionsPatch,
};
use moltbot_store::SessionKey;
use uuid::Uuid;

use super::bridge::Bridge;
use super::tool_calls::Folders;
use super::{answer, invalid};

const KEY_PREFIX: &str = "acp:";
/// As many as the gateway gives at once.
const REPLAYED_MESSAGES: usize = 1000;
const TITLE_CHARS: usize = 60;

pub(super) struct Session {
    pub folders: Folders,
    /// The project folder, until the gateway has been told of it.
    project: Option<String>,
    has_title: bool,
}

impl Bridge {
    pub async fn new_session(&mut self, request: NewSessionRequest, responder: Responder) {
        let (name, agent) = (format!("{KEY_PREFIX}{}", Uuid::new_v4()), self.args.agent.clone());
        let opened = self.open(name, agent, request.cwd, &request.mcp_servers).await;
        let key = opened.map(|history| history.session_key);
        answer(responder, key.clone().map(NewSessionResponse::new));
        if let Ok(key) = key {
            self.offer_commands(&key).await;
        }
    }

    pub async fn load_session(&mut self, request: LoadSessionRequest, responder: Responder) {
        let key = request.session_id.to_string();
        if !is_editors(&key) {
            return answer(responder, Err::<(), _>(unknown(&key)));
        }
        let history = match self.open(key.clone(), None, request.cwd, &request.mcp_servers).await {
            Ok(history) => history,
            Err(error) => return answer(responder, Err::<(), _>(error)),
        };
        self.replay(history).await;
        answer(responder, Ok(LoadSessionResponse::new()));
        self.offer_commands(&key).await;
    }

    pub async fn list_sessions(
        &mut self,
        request: ListSessionsRequest,
    ) -> Result<ListSessionsResponse, Error> {
        let (agent_id, search) = (self.args.agent.clone(), Some(KEY_PREFIX.to_owned()));
        let rows = self.call(&SessionsList { agent_id, search, ..Default::default() }).await?.sessions;
        let is_wanted = |info: &SessionInfo| request.cwd.as_ref().is_none_or(|cwd| *cwd == info.cwd);
        Ok(ListSessionsResponse::new(rows.iter().filter_map(describe).filter(is_wanted).collect()))
    }

    /// Gives the session its project, and a title if `text` makes one.
    pub async fn prepare(&mut self, key: &str, text: &str) -> Result<(), Error> {
        let session = self.sessions.get(key).ok_or_else(|| unknown(key))?;
        let (project, title) = (session.project.clone(), title(text).filter(|_| !session.has_title));
        let patch = SessionsPatch { key: key.to_owned(), ..Default::default() };
        if project.is_some() {
            self.call(&SessionsPatch { project: Some(project), ..patch.clone() }).await?;
        }
        // Labels are unique. If this one is taken, a later prompt gives another.
        let is_titled =
            title.is_some() && self.call(&SessionsPatch { label: Some(title), ..patch }).await.is_ok();
        if let Some(session) = self.sessions.get_mut(key) {
            session.project = None;
            session.has_title |= is_titled;
        }
        Ok(())
    }

    async fn open(
        &mut self,
        session_key: String,
        agent_id: Option<String>,
        cwd: PathBuf,
        servers: &[McpServer],
    ) -> Result<ChatHistoryResult, Error> {
        let project = cwd.to_str().filter(|_| cwd.is_absolute());
        let project = project.ok_or_else(|| invalid("cwd must be an absolute path"))?.to_owned();
        if !servers.is_empty() {
            tracing::warn!(
                "the editor's MCP servers are not started; add those you want to Moltbot's config"
            );
        }
        let history =
            self.call(&ChatHistory { session_key, agent_id, limit: Some(REPLAYED_MESSAGES) }).await?;
        let key = SessionKey::parse(&history.session_key, "").map_err(|_| unknown(&history.session_key))?;
        let agent = self.call(&AgentsList {}).await?.agents.into_iter().find(|it| it.id == key.agent_id());
        let session = Session {
            folders: Folders {
                home: self.config.paths.home().to_owned(),
                workspace: agent.and_then(|agent| agent.workspace).map(PathBuf::from).unwrap_or_default(),
            },
            project: Some(project),
            has_title: history.session_info.as_ref().is_some_and(|row| row.fields.contains_key("label")),
        };
        self.sessions.insert(history.session_key.clone(), session);
        Ok(history)
    }

    /// This follows the response, since an editor drops news of a session that it does not know yet.
    async fn offer_commands(&mut self, key: &str) {
        let Ok(listed) = self.call(&CommandsList {}).await else { return };
        let commands = listed.commands.into_iter().map(|entry| {
            let input = AvailableCommandInput::Unstructured(UnstructuredCommandInput::new("arguments"));
            AvailableCommand::new(entry.name, entry.description).input(entry.accepts_args.then_some(input))
        });
        let update = AvailableCommandsUpdate::new(commands.collect());
        self.editor.show(key, SessionUpdate::AvailableCommandsUpdate(update));
    }
}

/// Whether `id` is one that [`Bridge::new_session`] could have made. No other session is given a project.
fn is_editors(id: &str) -> bool {
    SessionKey::parse(id, "").is_ok_and(|key| {
        key.as_str() == id
            && key.rest().strip_prefix(KEY_PREFIX).is_some_and(|id| Uuid::try_parse(id).is_ok())
    })
}

fn describe(row: &SessionRow) -> Option<SessionInfo> {
    let text = |name: &str| Some(row.fields.get(name)?.as_str()?.to_owned());
    let updated_at = row.updated_at.and_then(|ms| Timestamp::from_millisecond(ms).ok());
    let info = SessionInfo::new(row.key.clone(), text("project").filter(|_| is_editors(&row.key))?);
    Some(info.title(text("label")).updated_at(updated_at.map(|time| time.to_string())))
}

fn title(text: &str) -> Option<String> {
    let line = text.trim().lines().next().filter(|line| !line.starts_with('/'))?;
    Some(line.chars().take(TITLE_CHARS).collect())
}

fn unknown(id: &str) -> Error {
    Error::new(ErrorCode::RESOURCE_NOT_FOUND, format!("there is no conversation {id:?}; start a new one"))
}
