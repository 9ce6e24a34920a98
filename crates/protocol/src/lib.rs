//! The wire protocol of the Moltbot gateway, versions 3 and 4, and an async [`Client`].
//!
//! Every WebSocket text message is one JSON [`Frame`]. The parameters of a request are a type that implements
//! [`Method`], and the payload of an event one that implements [`Event`]. [`Schema`] describes
//! them in JSON Schema. Unknown fields are ignored, because both ends keep gaining new ones.
//!
//! ```no_run
//! use moltbot_protocol::{ChatEvent, ChatSend, ChatState, Client, Connect, Scope};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let connect = Connect::operator("the gateway token", &[Scope::Write]);
//! let mut client = Client::connect("ws://127.0.0.1:18789", connect).await?;
//! let sent = client.call(&ChatSend::new("main", "Hello", "a unique key")).await?;
//! loop {
//!     let Some(chat) = client.next_event().await?.parse::<ChatEvent>()? else { continue };
//!     if chat.run_id == sent.run_id && !matches!(chat.state, ChatState::Delta { .. }) {
//!         println!("{:?}", chat.state);
//!         return Ok(());
//!     }
//! }
//! # }
//! ```
#![warn(missing_docs)]

mod agent;
mod approval;
mod canvas;
mod catalog;
mod changes;
mod channels;
mod chat;
mod client;
mod commands;
mod config;
mod cron;
mod devices;
mod dial;
mod first_run;
mod frame;
mod handshake;
mod identity;
mod logs;
mod marks;
mod node;
mod outbox;
mod oversight;
mod presence;
mod recall;
mod run;
mod schema;
mod sessions;
mod skills;
mod status;
mod system;
mod talk;
mod workspace;

pub use agent::{AgentRun, AgentRunResult, AgentWait, AgentWaitResult, WaitStatus};
pub use approval::{
    Approval, ApprovalList, ApprovalOutcome, ApprovalRequest, ApprovalResolve, ApprovalResolveResult,
    ApprovalResolved, ApprovalWait, Decision, Lapse, OWN_APPROVALS_ONLY, Question, Subject, visible,
};
pub use canvas::{
    CanvasAction, CanvasActionResult, CanvasChanged, CanvasGet, CanvasGetResult, CanvasPage, CanvasStep,
    CanvasSurface, SurfaceAction,
};
pub use catalog::{
    AgentModel, AgentSummary, AgentsList, AgentsListResult, ModelSummary, ModelsList, ModelsListResult,
};
pub use changes::{
    ChangesGet, ChangesList, ChangesUndo, ChangesUndoResult, ChangesetDetail, ChangesetSummary, ChatTouched,
    FileChange, Touch,
};
pub use channels::{
    AccountStatus, ChannelsLogout, ChannelsStatus, ChannelsStatusResult, SenderApprove, SenderList,
    SenderListResult, SenderPairing, SenderRevoke, SenderRevokeResult,
};
pub use chat::{
    Attachment, ChatAbort, ChatAbortResult, ChatHistory, ChatHistoryResult, ChatInject, ChatInjectResult,
    ChatSend, ChatSendResult, MAIN_SESSION, QueueMode, SendStatus,
};
pub use client::{Client, ClientError, Options};
pub use commands::{CommandEntry, CommandsList, CommandsListResult, UNATTENDED};
pub use config::{
    ConfigApply, ConfigChange, ConfigChangeResult, ConfigGet, ConfigGetResult, ConfigIssue, ConfigPatch,
    ConfigSet, ConfigValidate, ConfigValidateResult,
};
pub use cron::{
    CronAction, CronAdd, CronEvent, CronGet, CronJob, CronList, CronListResult, CronRemove, CronRemoveResult,
    CronRun, CronRunResult, CronRuns, CronRunsResult, CronStatus, CronStatusResult, CronUpdate, Delivery,
    DeliveryMode, JobPayload, JobState, RunMode, RunRecord, RunStatus, Schedule, SessionTarget, Wake,
    WakeMode, WakeResult,
};
pub use devices::{
    DeviceApprove, DeviceApproveResult, DeviceInfo, DeviceList, DeviceListResult, DeviceReject, DeviceRemove,
    PairedDevice, PairingDecision, PairingRequest, PairingResolved, TokenRevoke, TokenRevokeResult,
    TokenRotate, TokenRotateResult, TokenSummary,
};
pub use dial::Fingerprint;
pub use first_run::{DeviceInvite, Invitation, KnownProvider, ModelsProviders, ModelsTest, ModelsTestResult};
pub use frame::{ErrorCode, ErrorShape, Event, EventFrame, Frame, Method, Request, Response};
pub use handshake::{
    Challenge, ClientInfo, Connect, Credentials, Features, Grant, Hello, Limits, Role, Scope, ServerInfo,
    SessionDefaults, Snapshot, StateVersion, TOOL_EVENTS, VERSIONS,
};
pub use identity::{DeviceProof, Identity, SignatureForm};
pub use logs::{LogsTail, LogsTailResult};
pub use marks::{FileMark, MarksClear, MarksList, MarksListResult, MarksSession, MarksSessionResult};
pub use node::{
    NodeCancel, NodeDescribe, NodeDescribeResult, NodeError, NodeEvent, NodeInfo, NodeInvoke,
    NodeInvokeResult, NodeList, NodeListResult, NodePayload, NodeReceipt, NodeReply, NodeRequest, SkillsBins,
    SkillsBinsResult,
};
pub use outbox::{
    MessageSend, MessageSendResult, OutboxChangeResult, OutboxDrop, OutboxEntry, OutboxList,
    OutboxListResult, OutboxRetry, ReplyDelivery,
};
pub use oversight::{
    AuditEntry, AuditList, AuditListResult, GrantsList, GrantsListResult, GrantsRevoke, LastingGrant,
    UsageQuery, UsageResult, UsageSum,
};
pub use presence::{Presence, PresenceEvent, SystemPresence};
pub use recall::{ChatPending, PendingRun, SessionMatch, SessionsSearch};
pub use run::{
    AgentEvent, AgentStream, ChatEvent, ChatMessage, ChatState, CompactionProgress, Content, Lifecycle,
    TextProgress, ToolPhase, ToolProgress, ToolResult,
};
pub use schema::Schema;
pub use sessions::{
    ModelDefaults, SessionEntryResult, SessionMessage, SessionRow, SessionsChanged, SessionsCreate,
    SessionsDelete, SessionsDeleteResult, SessionsDescribe, SessionsDescribeResult, SessionsList,
    SessionsListResult, SessionsPatch, SessionsReset, SessionsResolve, SessionsResolveResult,
    SessionsSubscribe, SessionsSubscribeResult,
};
pub use skills::{
    SkillConfigCheck, SkillPermission, SkillRequirements, SkillStatus, SkillsStatus, SkillsStatusResult,
    SkillsUpdate, SkillsUpdateResult,
};
pub use status::{
    AgentHealth, AgentHeartbeat, Health, HealthResult, Heartbeat, Heartbeats, ModelStatus, RecentSession,
    SessionStatus, SessionsHealth, SessionsStatus, Status, StatusResult,
};
pub use system::{Shutdown, Tick};
pub use talk::{
    TalkAudio, TalkReceipt, TalkSay, TalkStart, TalkStop, TalkUpdate, VoiceWakeGet, VoiceWakeSet, WakeWords,
};
pub use workspace::{
    WorkspaceEntry, WorkspaceFile, WorkspaceList, WorkspaceListResult, WorkspaceMatch, WorkspacePath,
    WorkspaceRead, WorkspaceSearch, WorkspaceSearchResult, WorkspaceWrite, WorkspaceWriteResult,
};
