//! Decisions about the network, the environment and secrets.

#[derive(Debug)]
pub(crate) struct NetPolicy;

impl NetPolicy {
    pub fn new(_: &crate::Rules) -> Result<Self, crate::RuleError> {
        Ok(Self)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct NetGrant {}

impl NetGrant {
    pub(crate) fn describe(&self, _: &crate::Places) -> String {
        String::new()
    }

    pub(crate) fn as_rule(&self, _: &crate::Places) -> String {
        String::new()
    }

    pub(crate) fn may_last(&self) -> bool {
        true
    }
}
