//! A session's canvas: the A2UI surfaces and the page that its agent shows, and what the user does with them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Event, Method};

/// `canvas.get`: what a session's canvas shows now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasGet {
    /// The session.
    pub session_key: String,
}

impl Method for CanvasGet {
    const NAME: &'static str = "canvas.get";
    type Output = CanvasGetResult;
}

/// The answer to [`CanvasGet`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasGetResult {
    /// In its full form, as [`CanvasChanged`] has it.
    pub session_key: String,
    /// The oldest first.
    pub surfaces: Vec<CanvasSurface>,
    /// Null if none is presented.
    pub page: Option<CanvasPage>,
}

/// One A2UI surface.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasSurface {
    /// Its `surfaceId`.
    pub id: String,
    /// Differs from that of every other surface of the session, also an earlier one with the same id.
    pub serial: u64,
    /// Unix milliseconds.
    pub created_at_ms: u64,
    /// The messages that build it, in order, less whatever later ones have replaced.
    pub steps: Vec<CanvasStep>,
}

/// One message to a surface.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CanvasStep {
    /// It rises, so a client that applies only the new steps keeps what the user has typed.
    pub seq: u64,
    /// A2UI v0.8 or v0.9.
    pub message: Value,
}

/// A page that the agent presents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasPage {
    /// Its path below the canvas folder, or its address elsewhere.
    pub name: String,
    /// On the canvas host, it works for as long as this connection lasts.
    pub url: String,
    /// Whether it is on the canvas host. Any other should be loaded only if the user asks.
    pub is_hosted: bool,
    /// Unix milliseconds.
    pub shown_at_ms: u64,
}

/// `canvas.action`: sends what the user did on a surface to its session, as a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasAction {
    /// The session.
    pub session_key: String,
    /// What was done.
    #[serde(flatten)]
    pub action: SurfaceAction,
}

/// A press of a surface's button.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SurfaceAction {
    /// The surface.
    pub surface_id: String,
    /// The button.
    pub source_component_id: String,
    /// The button's context, with its bindings resolved.
    #[serde(default)]
    pub context: Map<String, Value>,
    /// The surface's data model, with all that the user has entered.
    #[serde(default)]
    pub data: Map<String, Value>,
    /// Becomes the run's id. Sending the same again starts nothing.
    pub idempotency_key: String,
}

impl Method for CanvasAction {
    const NAME: &'static str = "canvas.action";
    type Output = CanvasActionResult;
}

/// The answer to [`CanvasAction`], once the message is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasActionResult {
    /// The turn that answers it.
    pub run_id: String,
}

/// `canvas.changed`: [`CanvasGet`] has a new answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CanvasChanged {
    /// The session.
    pub session_key: String,
}

impl Event for CanvasChanged {
    const NAME: &'static str = "canvas.changed";
}
