//! Nodes: devices that offer commands, which operators invoke through the gateway.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::frame::without_lone_surrogates;
use crate::{Event, Method};

/// `node.list`: every paired node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeList {}

impl Method for NodeList {
    const NAME: &'static str = "node.list";
    type Output = NodeListResult;
}

/// The answer to [`NodeList`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeListResult {
    /// Unix milliseconds.
    pub ts: u64,
    /// Those that are connected come first.
    pub nodes: Vec<NodeInfo>,
}

/// A node, in its own words. One that is offline advertises nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeInfo {
    /// Its device id.
    pub node_id: String,
    /// Its name for people.
    pub display_name: String,
    /// Its operating system.
    pub platform: String,
    /// Its program's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind of hardware.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_family: Option<String>,
    /// Where it is connected from, or was when it was paired.
    pub remote_ip: String,
    /// The families of commands that it has, such as `camera`.
    pub caps: Vec<String>,
    /// The commands that it offers and the gateway allows, sorted.
    pub commands: Vec<String>,
    /// What its operating system has granted or refused it.
    pub permissions: BTreeMap<String, bool>,
    /// Always true: no other node gets in.
    pub paired: bool,
    /// Whether it can be invoked now.
    pub connected: bool,
    /// Unix milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connected_at_ms: Option<u64>,
}

/// `node.describe`: one node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeDescribe {
    /// Its id, its name, or six or more characters from the start of its id.
    pub node_id: String,
}

impl Method for NodeDescribe {
    const NAME: &'static str = "node.describe";
    type Output = NodeDescribeResult;
}

/// The answer to [`NodeDescribe`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeDescribeResult {
    /// Unix milliseconds.
    pub ts: u64,
    /// The node.
    #[serde(flatten)]
    pub node: NodeInfo,
}

/// `node.invoke`: has a node carry out a command, and waits for the result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeInvoke {
    /// As [`NodeDescribe::node_id`]. Without it, the gateway chooses a connected node that has the command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_id: Option<String>,
    /// Such as `system.which`.
    pub command: String,
    /// The command's parameters.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub params: Value,
    /// How long the node has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Passed on, so that the node can tell a repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

impl Method for NodeInvoke {
    const NAME: &'static str = "node.invoke";
    type Output = NodeInvokeResult;
}

/// The answer to [`NodeInvoke`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeInvokeResult {
    /// Always true.
    pub ok: bool,
    /// The node that answered.
    pub node_id: String,
    /// As it was asked for.
    pub command: String,
    /// What the node gave back.
    #[serde(default)]
    pub payload: Value,
    /// The same as text. Null where the two together would not fit in a frame.
    #[serde(rename = "payloadJSON")]
    pub payload_json: Option<String>,
}

/// `node.invoke.request`: tells a node to carry out a command. It answers with [`NodeReply`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRequest {
    /// Names the invocation.
    pub id: String,
    /// The node's own id.
    pub node_id: String,
    /// One of those that it offers.
    pub command: String,
    /// The parameters, as JSON text.
    #[serde(rename = "paramsJSON", skip_serializing_if = "Option::is_none")]
    pub params_json: Option<String>,
    /// How long the gateway waits.
    pub timeout_ms: u64,
    /// The caller's, or else the same as `id`.
    pub idempotency_key: String,
}

impl Event for NodeRequest {
    const NAME: &'static str = "node.invoke.request";
}

/// `node.invoke.cancel`: nobody waits for this invocation any longer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeCancel {
    /// The [`NodeRequest::id`].
    pub invoke_id: String,
    /// The node's own id.
    pub node_id: String,
}

impl Event for NodeCancel {
    const NAME: &'static str = "node.invoke.cancel";
}

/// `node.invoke.result`: a node's answer to a [`NodeRequest`], on the connection that received it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeReply {
    /// The [`NodeRequest::id`].
    pub id: String,
    /// The node's own id.
    pub node_id: String,
    /// Whether the command succeeded.
    pub ok: bool,
    /// The result, as a value or as text.
    #[serde(flatten)]
    pub payload: NodePayload,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<NodeError>,
}

impl Method for NodeReply {
    const NAME: &'static str = "node.invoke.result";
    type Output = NodeReceipt;
}

/// What a node sends, in either of two forms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodePayload {
    /// As a value.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub payload: Value,
    /// As JSON text, which wins.
    #[serde(rename = "payloadJSON", skip_serializing_if = "Option::is_none")]
    pub payload_json: Option<String>,
}

impl NodePayload {
    /// The value, read as leniently as a [frame](crate::Frame::parse).
    pub fn into_value(self) -> serde_json::Result<Value> {
        match self.payload_json.filter(|text| !text.is_empty()) {
            Some(text) => serde_json::from_slice(&without_lone_surrogates(&text)),
            None => Ok(self.payload),
        }
    }
}

/// Why a node did not carry out a command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NodeError {
    /// For programs, such as `PERMISSION_MISSING`.
    pub code: String,
    /// For people.
    pub message: String,
}

/// The answer to [`NodeReply`] and [`NodeEvent`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeReceipt {
    /// Always true.
    pub ok: bool,
    /// Whether the gateway had no use for it: a result came too late, or an event is not one that it acts on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignored: bool,
}

/// `node.event`: news from a node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeEvent {
    /// Such as `voice.transcript`.
    pub event: String,
    /// What happened.
    #[serde(flatten)]
    pub payload: NodePayload,
}

impl Method for NodeEvent {
    const NAME: &'static str = "node.event";
    type Output = NodeReceipt;
}

/// `skills.bins`: the programs that a node may run without its own owner's approval.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkillsBins {}

impl Method for SkillsBins {
    const NAME: &'static str = "skills.bins";
    type Output = SkillsBinsResult;
}

/// The answer to [`SkillsBins`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkillsBinsResult {
    /// Their names.
    pub bins: Vec<String>,
}
