//! How a connection opens: the gateway sends a [`Challenge`], the client [`Connect`], the gateway [`Hello`].

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DeviceProof, Event, HealthResult, Method};

/// The protocol versions that these types describe.
pub const VERSIONS: RangeInclusive<u32> = 3..=4;

/// The capability by which a client asks for the `tool` stream of `agent` events.
pub const TOOL_EVENTS: &str = "tool-events";

/// The first frame on every connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Challenge {
    /// Unique to the connection.
    pub nonce: String,
    /// The gateway's clock, in Unix milliseconds.
    pub ts: u64,
}

impl Event for Challenge {
    const NAME: &'static str = "connect.challenge";
}

/// `connect`: the first request on every connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Connect {
    /// The oldest version that the client speaks.
    pub min_protocol: u32,
    /// The newest version that the client speaks.
    pub max_protocol: u32,
    /// How the client describes itself. It grants nothing.
    pub client: ClientInfo,
    /// What it connects as.
    #[serde(default)]
    pub role: Role,
    /// The scopes asked for. [`Hello::auth`] lists those granted.
    #[serde(default)]
    pub scopes: Vec<Scope>,
    /// Optional features that the client understands, such as [`TOOL_EVENTS`].
    #[serde(default)]
    pub caps: Vec<String>,
    /// The commands that a node offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    /// What a node's operating system has granted it, such as `camera`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub permissions: BTreeMap<String, bool>,
    /// The client's credentials.
    #[serde(default)]
    pub auth: Credentials,
    /// The proof of its key. Nodes need one, and so does any client on another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<DeviceProof>,
}

impl Method for Connect {
    const NAME: &'static str = "connect";
    type Output = Hello;
}

impl Connect {
    /// An operator that holds the gateway token and wants tool events.
    pub fn operator(token: impl Into<String>, scopes: &[Scope]) -> Self {
        Self {
            min_protocol: *VERSIONS.start(),
            max_protocol: *VERSIONS.end(),
            client: ClientInfo {
                id: "cli".into(),
                version: env!("CARGO_PKG_VERSION").into(),
                platform: std::env::consts::OS.into(),
                mode: "cli".into(),
                ..ClientInfo::default()
            },
            role: Role::Operator,
            scopes: scopes.to_vec(),
            caps: vec![TOOL_EVENTS.into()],
            commands: Vec::new(),
            permissions: BTreeMap::new(),
            auth: Credentials { token: Some(token.into()), ..Credentials::default() },
            device: None,
        }
    }
}

/// How a client describes itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClientInfo {
    /// The kind of program, such as `cli` or `webchat`.
    pub id: String,
    /// That program's version.
    pub version: String,
    /// Its operating system.
    pub platform: String,
    /// How it is used, such as `cli`, `ui` or `backend`.
    pub mode: String,
    /// A name for people, such as `Ada's phone`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    /// The kind of hardware, such as `iPhone`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_family: Option<String>,
    /// The exact model of hardware.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_identifier: Option<String>,
    /// Tells apart two copies of the program on one device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
}

/// What a client is to the gateway.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It acts for the owner, within its [`Scope`]s.
    #[default]
    Operator,
    /// It offers commands, and has no scopes.
    Node,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a client shows to get in. `Debug` does not show it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// The gateway's token or password, or a device token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// The gateway's password or token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// A [`Grant::device_token`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_token: Option<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

/// A group of methods that a connection may call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Scope {
    /// Look at state, history and runs.
    #[serde(rename = "operator.read")]
    Read,
    /// Read, and start and stop runs.
    #[serde(rename = "operator.write")]
    Write,
    /// Answer approval questions.
    #[serde(rename = "operator.approvals")]
    Approvals,
    /// Pair devices.
    #[serde(rename = "operator.pairing")]
    Pairing,
    /// Everything.
    #[serde(rename = "operator.admin")]
    Admin,
    /// A scope that this crate does not know.
    #[serde(untagged)]
    Other(String),
}

impl Scope {
    /// Whether holding this scope is enough where `needed` is required.
    pub fn covers(&self, needed: &Scope) -> bool {
        self == needed || matches!((self, needed), (Self::Admin, _) | (Self::Write, Self::Read))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The answer to a successful [`Connect`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "hello-ok")]
pub struct Hello {
    /// The version spoken on this connection: the newest that both ends know.
    pub protocol: u32,
    /// Who answered.
    pub server: ServerInfo,
    /// What it offers.
    pub features: Features,
    /// Its state at this moment.
    pub snapshot: Snapshot,
    /// What this connection may do.
    #[serde(default)]
    pub auth: Grant,
    /// The limits of this connection.
    pub policy: Limits,
    /// For a node: where it finds the canvas host, for as long as this connection lasts.
    #[serde(rename = "canvasHostUrl", skip_serializing_if = "Option::is_none")]
    pub canvas_host_url: Option<String>,
}

/// The gateway's end of a connection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerInfo {
    /// The gateway's version.
    pub version: String,
    /// Names this connection in the gateway's log.
    pub conn_id: String,
}

/// What a gateway offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Features {
    /// The methods that it serves.
    pub methods: Vec<String>,
    /// The events that it sends.
    pub events: Vec<String>,
}

/// A gateway's state when a client connects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Who is connected. It is empty for a client that may not read that.
    pub presence: Vec<crate::Presence>,
    /// As the `health` method.
    pub health: HealthResult,
    /// The revisions of the two fields above.
    pub state_version: StateVersion,
    /// Time since the gateway started.
    pub uptime_ms: u64,
    /// What short session keys mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_defaults: Option<SessionDefaults>,
}

/// Counters that rise when part of the [`Snapshot`] changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StateVersion {
    /// The revision of `presence`.
    pub presence: u64,
    /// The revision of `health`.
    pub health: u64,
}

/// What short session keys mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionDefaults {
    /// The agent of a key that names none.
    pub default_agent_id: String,
    /// The short key of the owner's direct chat.
    pub main_key: String,
    /// The same key in full.
    pub main_session_key: String,
}

/// What the gateway allows a connection. `Debug` does not show the token.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// The role granted.
    pub role: Role,
    /// The scopes granted.
    pub scopes: Vec<Scope>,
    /// What a paired device may show in this role from now on, in place of the gateway's secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_token: Option<String>,
    /// When that was made, in Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issued_at_ms: Option<u64>,
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grant")
            .field("role", &self.role)
            .field("scopes", &self.scopes)
            .finish_non_exhaustive()
    }
}

impl Grant {
    /// Whether one of the granted scopes covers `needed`.
    pub fn allows(&self, needed: &Scope) -> bool {
        self.scopes.iter().any(|scope| scope.covers(needed))
    }
}

/// The limits of a connection.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// The largest frame that a client may send, in bytes.
    pub max_payload: usize,
    /// How far a client may fall behind in reading before it is dropped, in bytes.
    pub max_buffered_bytes: usize,
    /// The time between `tick` events.
    pub tick_interval_ms: u64,
}
