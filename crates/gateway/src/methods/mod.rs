//! The table of methods. Dispatch, the scope check and `features.methods` all come from it.

mod chat;
mod health;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use moltbot_protocol::{
    ChatAbort, ChatHistory, ChatSend, ErrorCode, ErrorShape, Frame, Health, Method, Request, Response, Scope,
};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

pub use self::health::current_health;
use crate::Shared;
use crate::hub::{self, Member, Outgoing, Payload, Peer};

static METHODS: [Entry; 4] = [
    Entry::new::<Health>(Scope::Read),
    Entry::new::<ChatHistory>(Scope::Read),
    Entry::new::<ChatSend>(Scope::Write),
    Entry::new::<ChatAbort>(Scope::Write),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    METHODS.iter().map(|entry| entry.name)
}

/// Serves one request and queues its response.
pub async fn answer(shared: &Arc<Shared>, member: &Member, request: Request) -> serde_json::Result<()> {
    let call = Call { shared: shared.clone(), answered: CancellationToken::new() };
    let _answered_on_return = call.answered.clone().drop_guard();
    let result = match permitted(&member.peer, &request.method) {
        Ok(entry) => (entry.serve)(call, request.params).await,
        Err(error) => Err(error),
    };
    member.send(Outgoing::Response(serde_json::to_string(&Frame::Response(Response::new(
        request.id, result,
    )))?));
    Ok(())
}

/// What a method has besides its parameters.
struct Call {
    shared: Arc<Shared>,
    /// Fires once the response is queued. Work whose events must follow the response waits for it.
    answered: CancellationToken,
}

/// The gateway's side of a method.
trait Serve: Method + Send + 'static {
    fn serve(self, call: Call) -> impl Future<Output = Result<Self::Output, ErrorShape>> + Send;
}

struct Entry {
    name: &'static str,
    scope: Scope,
    serve: fn(Call, Value) -> BoxFuture<'static, Result<Payload, ErrorShape>>,
}

impl Entry {
    const fn new<M: Serve>(scope: Scope) -> Self {
        Self {
            name: M::NAME,
            scope,
            serve: |call, params| {
                Box::pin(async { hub::payload(&parse::<M>(params)?.serve(call).await?).map_err(unavailable) })
            },
        }
    }
}

fn permitted(peer: &Peer, method: &str) -> Result<&'static Entry, ErrorShape> {
    let entry = METHODS
        .iter()
        .find(|entry| entry.name == method)
        .ok_or_else(|| ErrorShape::invalid(format!("unknown method: {method}")))?;
    let scope = &entry.scope;
    if peer.grant.allows(scope) {
        return Ok(entry);
    }
    let message = format!("missing scope: {scope}");
    Err(match peer.protocol {
        3 => ErrorShape::invalid(message),
        _ => ErrorShape::new(ErrorCode::Forbidden, message).with_details(
            json!({ "code": "MISSING_SCOPE", "missingScope": scope, "requiredScopes": [scope] }),
        ),
    })
}

pub fn parse<M: Method>(params: Value) -> Result<M, ErrorShape> {
    let params = if params.is_null() { Value::Object(Map::new()) } else { params };
    serde_path_to_error::deserialize(params).map_err(invalid_params::<M>)
}

fn invalid_params<M: Method>(reason: impl std::fmt::Display) -> ErrorShape {
    ErrorShape::invalid(format!("invalid {} params: {reason}", M::NAME))
}

fn unavailable(error: impl std::error::Error) -> ErrorShape {
    ErrorShape::new(ErrorCode::Unavailable, crate::describe(&error))
}
