//! Letting a browser in, and finding a model that works.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Method;

/// `device.pair.invite`: makes a ticket. One device may show it as its `auth.token`, and is then paired.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceInvite {}

impl Method for DeviceInvite {
    const NAME: &'static str = "device.pair.invite";
    type Output = Invitation;
}

/// The answer to [`DeviceInvite`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invitation {
    /// Letters and digits.
    pub ticket: String,
    /// When it lapses, in Unix milliseconds.
    pub expires_at_ms: u64,
}

/// `models.providers`: the providers that work without being defined.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelsProviders {}

impl Method for ModelsProviders {
    const NAME: &'static str = "models.providers";
    type Output = Vec<KnownProvider>;
}

/// One of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownProvider {
    /// Its key in `models.providers`.
    pub id: String,
    /// Its usual address.
    pub base_url: String,
    /// The variable that may hold its key. A local server has none.
    pub key_variable: Option<String>,
    /// The model that it is asked for if none is named.
    pub default_model: Option<String>,
}

/// `models.test`: asks the default model for a few words, as the config would be after a patch. It saves nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelsTest {
    /// As for `config.patch`.
    pub raw: String,
}

impl Method for ModelsTest {
    const NAME: &'static str = "models.test";
    type Output = ModelsTestResult;
}

/// The answer to [`ModelsTest`]. A failure is an error, in the provider's words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelsTestResult {
    /// The model that answered, as `provider/model`.
    pub model: String,
}
