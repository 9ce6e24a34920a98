//! Who gets in, speaking which version, with which scopes.
//!
//! Clients match on the wording and the detail codes of refusals, so those are the protocol's, not ours.

use axum::extract::ws::{Message, WebSocket, close_code};
use moltbot_protocol::{
    Challenge, Connect, Credentials, ErrorCode, ErrorShape, Event, Frame, Grant, Method, OWN_APPROVALS_ONLY,
    Request, Response, Role, Scope, TOOL_EVENTS, VERSIONS,
};
use serde_json::json;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::{End, event, next_request};
use crate::hub::Peer;
use crate::{Shared, methods, now_ms};

/// Challenges the client and judges its `connect`. Returns who it is, and the frame that tells it so.
pub(super) async fn perform(
    shared: &Shared,
    socket: &mut WebSocket,
    id: Uuid,
) -> Result<(Peer, String), End> {
    let challenge = Challenge { nonce: Uuid::new_v4().to_string(), ts: now_ms() };
    socket.send(Message::text(event(Challenge::NAME, challenge, None)?)).await?;
    let request = next_request(socket).await?;
    let request_id = request.id.clone();
    let response = |result| serde_json::to_string(&Frame::Response(Response::new(request_id, result)));
    match admit(shared.token.expose(), id, request) {
        Ok(peer) => {
            let hello = response(Ok(super::hello::hello(shared, &peer)))?;
            Ok((peer, hello))
        }
        Err(Refusal { error, close }) => {
            let reason = error.message.clone();
            socket.send(Message::text(response(Err(*error))?)).await?;
            Err(End::Close(close, reason))
        }
    }
}

struct Refusal {
    error: Box<ErrorShape>,
    close: u16,
}

impl From<ErrorShape> for Refusal {
    fn from(error: ErrorShape) -> Self {
        Self { error: error.into(), close: close_code::POLICY }
    }
}

fn admit(token: &str, id: Uuid, request: Request) -> Result<Peer, Refusal> {
    if request.method != Connect::NAME {
        return Err(ErrorShape::invalid("invalid handshake: first request must be connect").into());
    }
    let connect: Connect = methods::parse(request.params)?;
    let protocol = connect.max_protocol.min(*VERSIONS.end());
    if protocol < connect.min_protocol.max(*VERSIONS.start()) {
        let details = json!({ "code": "PROTOCOL_MISMATCH", "expectedProtocol": VERSIONS.end() });
        let error = ErrorShape::invalid("protocol mismatch").with_details(details);
        return Err(Refusal { error: error.into(), close: close_code::PROTOCOL });
    }
    authenticate(token, &connect.auth)?;
    if let role @ Role::Node = connect.role {
        return Err(ErrorShape::invalid(format!("unauthorized role: {role}")).into());
    }
    Ok(Peer {
        connection: id,
        connected_at_ms: now_ms(),
        address: std::net::Ipv4Addr::LOCALHOST.into(),
        device_id: None,
        caps: connect.caps.clone(),
        commands: connect.commands,
        permissions: connect.permissions,
        name: connect.client.id.clone(),
        client: connect.client,
        protocol,
        grant: Grant { role: Role::Operator, scopes: granted(connect.scopes, protocol), ..Grant::default() },
        wants_tool_events: connect.caps.iter().any(|cap| cap == TOOL_EVENTS),
        answers_own_turns_only: connect.caps.iter().any(|cap| cap == OWN_APPROVALS_ONLY),
    })
}

fn authenticate(token: &str, credentials: &Credentials) -> Result<(), ErrorShape> {
    let Some(shown) =
        [&credentials.token, &credentials.password].into_iter().flatten().find(|it| !it.is_empty())
    else {
        return Err(ErrorShape::new(
            ErrorCode::NotPaired,
            "device identity required (or send the gateway token)",
        )
        .with_details(json!({ "code": "DEVICE_IDENTITY_REQUIRED" })));
    };
    // Comparing digests hides the token's length as well as its content.
    if Sha256::digest(shown).as_slice().ct_eq(Sha256::digest(token).as_slice()).into() {
        return Ok(());
    }
    Err(ErrorShape::invalid("unauthorized: gateway token mismatch")
        .with_details(json!({ "code": "AUTH_TOKEN_MISMATCH" })))
}

/// The token is the owner's, so it is good for any scope that exists. Asking for fewer narrows a connection.
fn granted(mut asked: Vec<Scope>, protocol: u32) -> Vec<Scope> {
    // Version 3 clients that name no scope expect all of them.
    if asked.is_empty() && protocol == 3 {
        return vec![Scope::Admin];
    }
    asked.retain(|scope| !matches!(scope, Scope::Other(_)));
    asked
}
