//! Pairing devices, and managing their tokens. Times are Unix milliseconds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Method, Role, Scope};

/// `device.pair.list`: the devices that wait, and those that are paired.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceList {}

impl Method for DeviceList {
    const NAME: &'static str = "device.pair.list";
    type Output = DeviceListResult;
}

/// The answer to [`DeviceList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceListResult {
    /// Oldest first.
    pub pending: Vec<PairingRequest>,
    /// Oldest first.
    pub paired: Vec<PairedDevice>,
}

/// A device, as it was when it asked to be paired. It chose its own names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceInfo {
    /// The hash of its key.
    pub device_id: String,
    /// In unpadded base64url.
    pub public_key: String,
    /// Its name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    /// Its operating system.
    pub platform: String,
    /// The kind of program.
    pub client_id: String,
    /// How that is used.
    pub client_mode: String,
    /// Where it connected from.
    pub remote_ip: String,
}

/// `device.pair.requested`: a device waits for approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairingRequest {
    /// Names exactly this role and these scopes.
    pub request_id: String,
    /// Short enough to type, and good in place of the id.
    pub code: String,
    /// Who asks.
    #[serde(flatten)]
    pub device: DeviceInfo,
    /// The role asked for.
    pub role: Role,
    /// The scopes asked for.
    pub scopes: Vec<Scope>,
    /// When it first asked.
    pub ts: u64,
}

impl Event for PairingRequest {
    const NAME: &'static str = "device.pair.requested";
}

/// A device that has been approved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairedDevice {
    /// Who it is.
    #[serde(flatten)]
    pub device: DeviceInfo,
    /// The roles that it may take.
    pub roles: Vec<Role>,
    /// The scopes that it may ask for.
    pub scopes: Vec<Scope>,
    /// One for each role.
    pub tokens: Vec<TokenSummary>,
    /// Whether it is connected now.
    pub connected: bool,
    /// When it was first approved.
    pub created_at_ms: u64,
}

/// What a device's token is good for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenSummary {
    /// The role that it opens.
    pub role: Role,
    /// The most that it may ask for.
    pub scopes: Vec<Scope>,
    /// When it was made.
    pub created_at_ms: u64,
}

/// `device.pair.approve`: lets the device's next attempt in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceApprove {
    /// The request's id, or its code.
    pub request_id: String,
}

impl Method for DeviceApprove {
    const NAME: &'static str = "device.pair.approve";
    type Output = DeviceApproveResult;
}

/// The answer to [`DeviceApprove`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceApproveResult {
    /// The request's id.
    pub request_id: String,
    /// The device as it now stands.
    pub device: PairedDevice,
}

/// `device.pair.reject`: drops a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceReject {
    /// The request's id, or its code.
    pub request_id: String,
}

impl Method for DeviceReject {
    const NAME: &'static str = "device.pair.reject";
    type Output = PairingResolved;
}

/// `device.pair.resolved`: a request has been decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PairingResolved {
    /// The request's id.
    pub request_id: String,
    /// The device's id.
    pub device_id: String,
    /// What was decided.
    pub decision: PairingDecision,
    /// When.
    pub ts: u64,
}

impl Event for PairingResolved {
    const NAME: &'static str = "device.pair.resolved";
}

/// How a [`PairingRequest`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PairingDecision {
    /// The device is paired.
    Approved,
    /// It is not, and may ask again.
    Rejected,
}

/// `device.pair.remove`: forgets a device and ends its connections. The answer repeats the id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceRemove {
    /// The device's id.
    pub device_id: String,
}

impl Method for DeviceRemove {
    const NAME: &'static str = "device.pair.remove";
    type Output = Self;
}

/// `device.token.rotate`: replaces a token and ends the connections in its role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenRotate {
    /// The device's id.
    pub device_id: String,
    /// The role in question.
    pub role: Role,
    /// Narrows what the device may ask for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<Scope>>,
}

impl Method for TokenRotate {
    const NAME: &'static str = "device.token.rotate";
    type Output = TokenRotateResult;
}

/// The answer to [`TokenRotate`].
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenRotateResult {
    /// The device's id.
    pub device_id: String,
    /// The role in question.
    pub role: Role,
    /// Of use only together with the device's key.
    pub token: String,
    /// The most that it may ask for.
    pub scopes: Vec<Scope>,
    /// When.
    pub rotated_at_ms: u64,
}

/// `device.token.revoke`: takes a role from a device, with its token and its connections.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenRevoke {
    /// The device's id.
    pub device_id: String,
    /// The role in question.
    pub role: Role,
}

impl Method for TokenRevoke {
    const NAME: &'static str = "device.token.revoke";
    type Output = TokenRevokeResult;
}

/// The answer to [`TokenRevoke`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenRevokeResult {
    /// The device's id.
    pub device_id: String,
    /// The role in question.
    pub role: Role,
    /// When.
    pub revoked_at_ms: u64,
}
