//! The accounts on chat apps, and the senders who are paired with them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `channels.status`: asks how each account is doing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelsStatus {}

impl Method for ChannelsStatus {
    const NAME: &'static str = "channels.status";
    type Output = ChannelsStatusResult;
}

/// The answer to [`ChannelsStatus`]. Its maps go by the app's key under `channels`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ChannelsStatusResult {
    /// When this was taken, in Unix milliseconds.
    pub ts: u64,
    /// The configured apps, in display order.
    pub channel_order: Vec<String>,
    /// Their names.
    pub channel_labels: BTreeMap<String, String>,
    /// Each app's first account.
    pub channels: BTreeMap<String, AccountStatus>,
    /// All of each app's accounts.
    pub channel_accounts: BTreeMap<String, Vec<AccountStatus>>,
    /// The id of each app's first account.
    pub channel_default_account_id: BTreeMap<String, String>,
}

/// One account on a chat app.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AccountStatus {
    /// Its key under `accounts`, or `default`.
    pub account_id: String,
    /// Whether the config has it switched on.
    pub enabled: bool,
    /// Whether its settings can work.
    pub configured: bool,
    /// Whether the gateway is connected or trying to be.
    pub running: bool,
    /// Whether messages can arrive now.
    pub connected: bool,
    /// What the app calls it, while it is connected.
    pub name: Option<String>,
    /// Why it is not connected.
    pub last_error: Option<String>,
}

/// `channels.logout`: disconnects an account, and takes its credentials out of the config and the state folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelsLogout {
    /// The app.
    pub channel: String,
    /// Absent means `default`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
}

impl Method for ChannelsLogout {
    const NAME: &'static str = "channels.logout";
    type Output = Self;
}

/// `channels.pairing.list`: asks who waits with a code, and who was let in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SenderList {
    /// The app. Absent means all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
}

impl Method for SenderList {
    const NAME: &'static str = "channels.pairing.list";
    type Output = SenderListResult;
}

/// The answer to [`SenderList`], oldest first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SenderListResult {
    /// Those who wait.
    pub requests: Vec<SenderPairing>,
    /// Those who were let in.
    pub paired: Vec<SenderPairing>,
}

/// A sender on a chat app, waiting or paired.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct SenderPairing {
    /// The app.
    pub channel: String,
    /// The account that they wrote to.
    pub account_id: String,
    /// The app's lasting id for them.
    pub id: String,
    /// What they call themselves, which proves nothing.
    pub name: String,
    /// Whether they were let in as the owner.
    pub owner: bool,
    /// When they asked, or else were let in, in Unix milliseconds.
    pub since_ms: i64,
    /// The code that they were sent, while they wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// When that code stops working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at_ms: Option<i64>,
}

/// `channels.pairing.approve`: lets in the sender who was given a code.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SenderApprove {
    /// The app.
    pub channel: String,
    /// In either letter case.
    pub code: String,
    /// Makes them the owner, and needs the scope `operator.admin`.
    #[serde(default)]
    pub owner: bool,
}

impl Method for SenderApprove {
    const NAME: &'static str = "channels.pairing.approve";
    type Output = SenderPairing;
}

/// `channels.pairing.revoke`: forgets a sender, waiting or paired.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SenderRevoke {
    /// The app.
    pub channel: String,
    /// Absent means all of the app's accounts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// The sender's id.
    pub id: String,
}

impl Method for SenderRevoke {
    const NAME: &'static str = "channels.pairing.revoke";
    type Output = SenderRevokeResult;
}

/// The answer to [`SenderRevoke`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SenderRevokeResult {
    /// Never empty.
    pub revoked: Vec<SenderPairing>,
}
