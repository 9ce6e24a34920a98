//! Decisions about native programs.

#[derive(Debug)]
pub(crate) struct SpawnPolicy;

impl SpawnPolicy {
    pub fn new(
        _: &crate::Rules,
        _: &crate::Places,
        _: crate::ReadLink<'_>,
    ) -> Result<Self, crate::RuleError> {
        Ok(Self)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct SpawnGrant {}

impl SpawnGrant {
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
