//! Reading and changing the gateway's config file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Method;

/// `config.get`: asks for the config file as it is on the disk, with its secrets masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigGet {}

impl Method for ConfigGet {
    const NAME: &'static str = "config.get";
    type Output = ConfigGetResult;
}

/// The answer to [`ConfigGet`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigGetResult {
    /// The file.
    pub path: String,
    /// Whether it exists.
    pub exists: bool,
    /// Its text, unless it is absent or too broken to be masked.
    pub raw: Option<String>,
    /// That text as JSON.
    pub parsed: Value,
    /// The same with its includes merged in. Variables stay references.
    pub config: Value,
    /// Whether it loads.
    pub valid: bool,
    /// The `baseHash` for a change.
    pub hash: String,
    /// Why it does not load.
    pub issues: Vec<ConfigIssue>,
    /// What is ignored in it.
    pub warnings: Vec<ConfigIssue>,
}

/// A remark about the config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigIssue {
    /// The key, or empty for the whole file.
    pub path: String,
    /// The remark, with its file and line.
    pub message: String,
}

/// The parameters of each method that changes the config.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigChange {
    /// JSON5. A mask in it stands for the secret that the file has at that place.
    pub raw: String,
    /// The `hash` of the text that the change was made from. It is needed if the file exists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_hash: Option<String>,
}

/// `config.set`: replaces the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigSet(pub ConfigChange);

impl Method for ConfigSet {
    const NAME: &'static str = "config.set";
    type Output = ConfigChangeResult;
}

/// `config.patch`: applies a merge patch (RFC 7386) to the file, and leaves the rest of its text alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigPatch(pub ConfigChange);

impl Method for ConfigPatch {
    const NAME: &'static str = "config.patch";
    type Output = ConfigChangeResult;
}

/// `config.apply`: replaces the file, and puts it in force even if reloading is off.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigApply(pub ConfigChange);

impl Method for ConfigApply {
    const NAME: &'static str = "config.apply";
    type Output = ConfigChangeResult;
}

/// The answer to a change, which is on the disk by then.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigChangeResult {
    /// Always true.
    pub ok: bool,
    /// The file.
    pub path: String,
    /// As in [`ConfigGetResult`].
    pub config: Value,
    /// The `baseHash` for the next change.
    pub hash: String,
    /// Whether it is in force.
    pub applied: bool,
    /// The keys whose new values wait for a restart.
    pub restart_needed: Vec<String>,
    /// What is ignored in it.
    pub warnings: Vec<ConfigIssue>,
}

/// `config.validate`: tries a text as [`ConfigSet`] would, and saves nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigValidate {
    /// As in [`ConfigChange`].
    pub raw: String,
}

impl Method for ConfigValidate {
    const NAME: &'static str = "config.validate";
    type Output = ConfigValidateResult;
}

/// The answer to [`ConfigValidate`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigValidateResult {
    /// Why it would be refused. Empty if it would not.
    pub issues: Vec<ConfigIssue>,
    /// What would be ignored in it.
    pub warnings: Vec<ConfigIssue>,
    /// The keys whose new values would wait for a restart.
    pub restart_needed: Vec<String>,
}
