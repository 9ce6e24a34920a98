//! The tables of methods and events. Dispatch, the scope check, `features` and the schema all come from them.

mod agent;
mod approval;
mod canvas;
mod changes;
mod channels;
mod chat;
mod config;
mod cron;
mod devices;
mod first_run;
mod health;
mod logs;
mod marks;
mod nodes;
mod outbox;
mod oversight;
mod recall;
mod sessions;
mod skills;
mod status;
mod talk;
mod workspace;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use moltbot_protocol::{
    self as protocol, ErrorCode, ErrorShape, Event, Frame, Method, Request, Response, Schema, Scope,
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::SemaphorePermit;
use tokio_util::sync::CancellationToken;

pub use self::health::current_health;
pub use self::sessions::configure_session;
pub use self::skills::skill_rows;
use crate::hub::{self, Member, Outgoing, Payload, Peer};
use crate::{Shared, limits};

static METHODS: &[Entry] = &[
    Entry::new::<protocol::Health>(Scope::Read),
    Entry::new::<protocol::Status>(Scope::Read),
    Entry::new::<protocol::AgentsList>(Scope::Read),
    Entry::new::<protocol::ModelsList>(Scope::Read),
    Entry::new::<protocol::ModelsProviders>(Scope::Read),
    Entry::new::<protocol::ModelsTest>(Scope::Admin),
    Entry::new::<protocol::SystemPresence>(Scope::Read),
    Entry::new::<protocol::LogsTail>(Scope::Read),
    Entry::new::<protocol::ConfigGet>(Scope::Read),
    Entry::new::<protocol::ConfigSet>(Scope::Admin),
    Entry::new::<protocol::ConfigPatch>(Scope::Admin),
    Entry::new::<protocol::ConfigApply>(Scope::Admin),
    Entry::new::<protocol::ConfigValidate>(Scope::Admin),
    Entry::new::<protocol::WorkspaceList>(Scope::Admin),
    Entry::new::<protocol::WorkspaceRead>(Scope::Admin),
    Entry::new::<protocol::WorkspaceWrite>(Scope::Admin),
    Entry::new::<protocol::WorkspaceSearch>(Scope::Admin),
    Entry::new::<protocol::GrantsList>(Scope::Approvals),
    Entry::new::<protocol::GrantsRevoke>(Scope::Approvals),
    Entry::new::<protocol::MarksSession>(Scope::Read),
    Entry::new::<protocol::MarksList>(Scope::Admin),
    Entry::new::<protocol::MarksClear>(Scope::Admin),
    Entry::new::<protocol::AuditList>(Scope::Read),
    Entry::new::<protocol::UsageQuery>(Scope::Read),
    Entry::new::<protocol::SkillsStatus>(Scope::Read),
    Entry::new::<protocol::SkillsUpdate>(Scope::Admin),
    Entry::new::<protocol::CommandsList>(Scope::Read),
    Entry::new::<protocol::ChatHistory>(Scope::Read),
    Entry::new::<protocol::ChatSend>(Scope::Write),
    Entry::new::<protocol::ChatAbort>(Scope::Write),
    Entry::new::<protocol::ChatInject>(Scope::Admin),
    Entry::new::<protocol::ChatPending>(Scope::Read),
    Entry::new::<protocol::ChatTouched>(Scope::Read),
    Entry::new::<protocol::ChangesList>(Scope::Read),
    Entry::new::<protocol::ChangesGet>(Scope::Read),
    Entry::new::<protocol::ChangesUndo>(Scope::Admin),
    Entry::new::<protocol::CanvasGet>(Scope::Read),
    Entry::new::<protocol::CanvasAction>(Scope::Write),
    Entry::new::<protocol::TalkStart>(Scope::Write),
    Entry::new::<protocol::TalkAudio>(Scope::Write),
    Entry::new::<protocol::TalkSay>(Scope::Write),
    Entry::new::<protocol::TalkStop>(Scope::Write),
    Entry::new::<protocol::VoiceWakeGet>(Scope::Read),
    Entry::new::<protocol::VoiceWakeSet>(Scope::Write),
    Entry::new::<protocol::AgentRun>(Scope::Write),
    Entry::new::<protocol::AgentWait>(Scope::Write),
    Entry::new::<protocol::MessageSend>(Scope::Write),
    Entry::new::<protocol::OutboxList>(Scope::Read),
    Entry::new::<protocol::OutboxRetry>(Scope::Write),
    Entry::new::<protocol::OutboxDrop>(Scope::Write),
    Entry::new::<protocol::SessionsList>(Scope::Read),
    Entry::new::<protocol::SessionsSearch>(Scope::Read),
    Entry::new::<protocol::SessionsDescribe>(Scope::Read),
    Entry::new::<protocol::SessionsResolve>(Scope::Read),
    Entry::new::<protocol::SessionsSubscribe>(Scope::Read),
    Entry::new::<protocol::SessionsCreate>(Scope::Admin),
    Entry::new::<protocol::SessionsPatch>(Scope::Admin),
    Entry::new::<protocol::SessionsReset>(Scope::Admin),
    Entry::new::<protocol::SessionsDelete>(Scope::Admin),
    Entry::new::<protocol::CronStatus>(Scope::Read),
    Entry::new::<protocol::CronList>(Scope::Read),
    Entry::new::<protocol::CronGet>(Scope::Read),
    Entry::new::<protocol::CronRuns>(Scope::Read),
    Entry::new::<protocol::CronAdd>(Scope::Admin),
    Entry::new::<protocol::CronUpdate>(Scope::Admin),
    Entry::new::<protocol::CronRemove>(Scope::Admin),
    Entry::new::<protocol::CronRun>(Scope::Admin),
    Entry::new::<protocol::Wake>(Scope::Write),
    Entry::new::<protocol::DeviceList>(Scope::Pairing),
    Entry::new::<protocol::DeviceInvite>(Scope::Admin),
    Entry::new::<protocol::DeviceApprove>(Scope::Pairing),
    Entry::new::<protocol::DeviceReject>(Scope::Pairing),
    Entry::new::<protocol::DeviceRemove>(Scope::Pairing),
    Entry::new::<protocol::TokenRotate>(Scope::Pairing),
    Entry::new::<protocol::TokenRevoke>(Scope::Pairing),
    Entry::new::<protocol::ChannelsStatus>(Scope::Read),
    Entry::new::<protocol::ChannelsLogout>(Scope::Admin),
    Entry::new::<protocol::SenderList>(Scope::Pairing),
    Entry::new::<protocol::SenderApprove>(Scope::Pairing),
    Entry::new::<protocol::SenderRevoke>(Scope::Admin),
    Entry::new::<protocol::ApprovalList>(Scope::Approvals),
    Entry::new::<protocol::ApprovalResolve>(Scope::Approvals),
    Entry::new::<protocol::ApprovalRequest>(Scope::Approvals),
    Entry::new::<protocol::ApprovalWait>(Scope::Approvals),
    Entry::new::<protocol::NodeList>(Scope::Read),
    Entry::new::<protocol::NodeDescribe>(Scope::Read),
    Entry::new::<protocol::NodeInvoke>(Scope::Write),
    Entry::for_nodes::<protocol::NodeReply>(),
    Entry::for_nodes::<protocol::NodeEvent>(),
    Entry::for_nodes::<protocol::SkillsBins>(),
];

static EVENTS: &[EventEntry] = &[
    EventEntry::new::<protocol::Challenge>(),
    EventEntry::new::<protocol::AgentEvent>(),
    EventEntry::new::<protocol::ChatEvent>(),
    EventEntry::new::<protocol::SessionsChanged>(),
    EventEntry::new::<protocol::SessionMessage>(),
    EventEntry::new::<protocol::Approval>(),
    EventEntry::new::<protocol::ApprovalResolved>(),
    EventEntry::new::<protocol::PairingRequest>(),
    EventEntry::new::<protocol::PairingResolved>(),
    EventEntry::new::<protocol::NodeRequest>(),
    EventEntry::new::<protocol::NodeCancel>(),
    EventEntry::new::<protocol::PresenceEvent>(),
    EventEntry::new::<protocol::CronEvent>(),
    EventEntry::new::<protocol::CanvasChanged>(),
    EventEntry::new::<protocol::TalkUpdate>(),
    EventEntry::new::<protocol::WakeWords>(),
    EventEntry::new::<protocol::Tick>(),
    EventEntry::new::<protocol::Shutdown>(),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    METHODS.iter().map(|entry| entry.name)
}

pub fn event_names() -> impl Iterator<Item = &'static str> {
    EVENTS.iter().map(|entry| entry.name)
}

/// The JSON Schema of every method that the gateway serves and every event that it sends.
pub fn schema() -> Value {
    let mut schema = Schema::new();
    METHODS.iter().for_each(|entry| (entry.describe)(&mut schema, entry.scope.as_ref()));
    EVENTS.iter().for_each(|entry| (entry.describe)(&mut schema));
    schema.finish()
}

/// Serves one request and queues its response. `next_may_start` fires then, or earlier if the request waits.
pub async fn answer(
    shared: &Arc<Shared>,
    member: &Arc<Member>,
    Request { id, method, params }: Request,
    next_may_start: CancellationToken,
) -> serde_json::Result<()> {
    let answered = CancellationToken::new();
    let _on_return = (answered.clone().drop_guard(), next_may_start.clone().drop_guard());
    let call = Call { shared: shared.clone(), member: member.clone(), id, answered, next_may_start };
    call.respond(match permitted(&member.peer, &method) {
        Ok(entry) => (entry.serve)(call.clone(), params).await,
        Err(error) => Err(error),
    })
}

/// What a method has besides its parameters.
#[derive(Clone)]
struct Call {
    shared: Arc<Shared>,
    member: Arc<Member>,
    id: String,
    /// Fires once the last response is queued. Work whose events must follow the response waits for it.
    answered: CancellationToken,
    next_may_start: CancellationToken,
}

impl Call {
    fn respond(&self, result: Result<impl Serialize, ErrorShape>) -> serde_json::Result<()> {
        let frame = Frame::Response(Response::new(self.id.clone(), result));
        self.member.send(Outgoing::Response(serde_json::to_string(&frame)?));
        Ok(())
    }

    /// Refuses when there is none free. Holding the request back would also hold back the answers behind it.
    fn place_to_wait(&self) -> Result<Place<'_>, ErrorShape> {
        let permit = self.member.places_to_wait.try_acquire().map_err(|_| {
            let message =
                format!("this connection already has {} requests waiting", limits::WAITING_REQUESTS);
            ErrorShape::new(ErrorCode::Unavailable, message)
        })?;
        Ok(Place { next_may_start: &self.next_may_start, _permit: permit })
    }
}

/// The right to wait while the connection's later requests go ahead.
struct Place<'a> {
    next_may_start: &'a CancellationToken,
    _permit: SemaphorePermit<'a>,
}

impl Place<'_> {
    async fn wait<T>(self, outcome: impl Future<Output = T>) -> T {
        self.next_may_start.cancel();
        outcome.await
    }
}

/// The gateway's side of a method.
trait Serve: Method + Send + 'static {
    fn serve(self, call: Call) -> impl Future<Output = Result<Self::Output, ErrorShape>> + Send;
}

struct Entry {
    name: &'static str,
    /// `None` for a method of nodes.
    scope: Option<Scope>,
    serve: fn(Call, Value) -> BoxFuture<'static, Result<Payload, ErrorShape>>,
    describe: fn(&mut Schema, Option<&Scope>),
}

impl Entry {
    /// A method for operators that hold `scope`.
    const fn new<M: Serve>(scope: Scope) -> Self {
        Self::with::<M>(Some(scope))
    }

    /// A method for nodes, and for no operator.
    const fn for_nodes<M: Serve>() -> Self {
        Self::with::<M>(None)
    }

    const fn with<M: Serve>(scope: Option<Scope>) -> Self {
        Self {
            name: M::NAME,
            scope,
            serve: |call, params| {
                Box::pin(async { hub::payload(&parse::<M>(params)?.serve(call).await?).map_err(unavailable) })
            },
            describe: Schema::method::<M>,
        }
    }
}

struct EventEntry {
    name: &'static str,
    describe: fn(&mut Schema),
}

impl EventEntry {
    const fn new<E: Event>() -> Self {
        Self { name: E::NAME, describe: Schema::event::<E> }
    }
}

fn permitted(peer: &Peer, method: &str) -> Result<&'static Entry, ErrorShape> {
    let entry = METHODS
        .iter()
        .find(|entry| entry.name == method)
        .ok_or_else(|| ErrorShape::invalid(format!("unknown method: {method}")))?;
    let scope = match (&entry.scope, peer.is_node()) {
        (None, true) => return Ok(entry),
        (Some(scope), false) => scope,
        _ => return Err(ErrorShape::invalid(format!("unauthorized role: {}", peer.grant.role))),
    };
    if peer.grant.allows(scope) { Ok(entry) } else { Err(missing_scope(peer, scope)) }
}

pub fn missing_scope(peer: &Peer, scope: &Scope) -> ErrorShape {
    let message = format!("missing scope: {scope}");
    match peer.protocol {
        3 => ErrorShape::invalid(message),
        _ => ErrorShape::new(ErrorCode::Forbidden, message).with_details(
            json!({ "code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope] }),
        ),
    }
}

pub fn parse<M: Method>(params: Value) -> Result<M, ErrorShape> {
    let params = if params.is_null() { Value::Object(Map::new()) } else { params };
    serde_path_to_error::deserialize(params).map_err(invalid_params::<M>)
}

fn invalid_params<M: Method>(reason: impl std::fmt::Display) -> ErrorShape {
    ErrorShape::invalid(format!("invalid {} params: {reason}", M::NAME))
}

pub fn unavailable(error: impl std::error::Error) -> ErrorShape {
    ErrorShape::new(ErrorCode::Unavailable, crate::describe(&error))
}
