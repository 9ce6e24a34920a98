//! Skills: their state, and their settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `skills.status`: asks for an agent's skills, whether or not they are in use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillsStatus {
    /// Absent means the default agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

impl Method for SkillsStatus {
    const NAME: &'static str = "skills.status";
    type Output = SkillsStatusResult;
}

/// The answer to [`SkillsStatus`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillsStatusResult {
    /// The agent's workspace.
    pub workspace_dir: String,
    /// Where skills are installed.
    pub managed_skills_dir: String,
    /// By precedence, and then those that could not be loaded.
    pub skills: Vec<SkillStatus>,
}

/// One skill.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillStatus {
    /// Its folder's name, if it gives none or could not be loaded.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// `workspace`, `personal`, `managed`, `bundled` or `extra`.
    pub source: String,
    /// Whether it comes with Moltbot.
    pub bundled: bool,
    /// Its `SKILL.md`.
    pub file_path: String,
    /// Its folder.
    pub base_dir: String,
    /// Its key under `skills.entries`.
    pub skill_key: String,
    /// The variable that its `apiKey` fills.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub primary_env: Option<String>,
    /// For display.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emoji: Option<String>,
    /// For display. Its author chose it, so it may be no web address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub homepage: Option<String>,
    /// Whether it is offered although programs, variables or settings are missing.
    pub always: bool,
    /// Whether its entry switches it off.
    pub disabled: bool,
    /// Whether `skills.allowBundled` or the agent's list leaves it out.
    pub blocked_by_allowlist: bool,
    /// Whether it is in use.
    pub eligible: bool,
    /// Why it is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why it could not be loaded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it needs.
    pub requirements: SkillRequirements,
    /// What of that is absent.
    pub missing: SkillRequirements,
    /// The settings that it needs.
    pub config_checks: Vec<SkillConfigCheck>,
    /// Installers that a client may start. Always empty: Moltbot runs none.
    pub install: Vec<serde_json::Value>,
    /// What it asks to be allowed.
    pub permissions: Vec<SkillPermission>,
}

/// What a skill needs of the machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillRequirements {
    /// All of these programs.
    pub bins: Vec<String>,
    /// One of these programs.
    pub any_bins: Vec<String>,
    /// All of these variables.
    pub env: Vec<String>,
    /// All of these settings.
    pub config: Vec<String>,
    /// One of these systems.
    pub os: Vec<String>,
}

/// A setting that a skill needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkillConfigCheck {
    /// Its dotted key.
    pub path: String,
    /// Whether it is switched on.
    pub satisfied: bool,
}

/// Something that a skill asks to be allowed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkillPermission {
    /// A verb phrase.
    pub text: String,
    /// Whether the owner has said yes.
    pub approved: bool,
}

/// `skills.update`: changes a skill's entry in the config. An empty value removes a key.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillsUpdate {
    /// Its key under `skills.entries`.
    pub skill_key: String,
    /// Switches it on or off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The value for its `primaryEnv`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key: Option<String>,
    /// Values for other variables.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

impl Method for SkillsUpdate {
    const NAME: &'static str = "skills.update";
    type Output = SkillsUpdateResult;
}

/// The answer to [`SkillsUpdate`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillsUpdateResult {
    /// Always true.
    pub ok: bool,
    /// The entry that was changed.
    pub skill_key: String,
}
