//! The tools that the config's lists keep from an agent. They are neither offered nor carried out.

use moltbot_models::ToolDeclaration;

use super::output::Failure;
use super::{Tools, table};

/// These do nothing by themselves, and what they name is checked.
const ALWAYS: [&str; 2] = ["tool_describe", "tool_call"];

impl Tools {
    /// The same list for every request, as long as the config stays.
    pub fn declarations(&self) -> Vec<ToolDeclaration> {
        table::declared().filter(|tool| self.offers(&tool.name)).cloned().collect()
    }

    pub(super) fn offers(&self, name: &str) -> bool {
        self.withholding(name).is_none()
    }

    pub(super) fn refuse_if_withheld(&self, name: &str) -> Result<(), Failure> {
        let Some(key) = self.withholding(name) else { return Ok(()) };
        let message = format!("The tool {name} is withheld by {key} in the owner's config.");
        Err(Failure { code: "EACCES", message: message + self.advice() })
    }

    /// For the index, since the rest of the prompt speaks of every tool.
    pub(super) fn withheld_index(&self) -> Option<String> {
        let names: Vec<_> =
            table::declared().map(|tool| tool.name.as_str()).filter(|name| !self.offers(name)).collect();
        (!names.is_empty())
            .then(|| format!("The owner's config withholds {}.{}", names.join(", "), self.advice()))
    }

    fn advice(&self) -> &'static str {
        if self.scope.config.unclear_rules.is_empty() {
            ""
        } else {
            " It has a rule that was not understood, which `moltbot config validate` shows."
        }
    }

    fn withholding(&self, name: &str) -> Option<&'static str> {
        match self.dynamic(name) {
            Some((source, tool)) => self.scope.gates.withholding_from_set(source.name(), Some(tool)),
            None if ALWAYS.contains(&name) || !table::exists(name) => None,
            None => self.scope.gates.withholding(name),
        }
    }
}
