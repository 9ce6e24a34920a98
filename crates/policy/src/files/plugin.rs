//! A plugin's files.

use std::path::{Path, PathBuf};

use super::{Allowance, FilePolicy, parse};
use crate::pattern::{Case, Pattern};
use crate::places::resolve;
use crate::{FsRules, Reason, RuleError};

impl FilePolicy {
    /// Keeps the denials, and replaces all that was allowed with `declared` and the folder `state`.
    pub(crate) fn lend_to_plugin(&mut self, declared: &FsRules, state: PathBuf) -> Result<(), RuleError> {
        // Any link on a declared path may be the agent's work, and must not move the rule.
        let anchor = |base: &Path| resolve(&self.places.absolute(base), &|_| None);
        let mut allow = Vec::new();
        for (key, rules, writable) in [
            ("the plugin's permissions.fs.write", &declared.write, true),
            ("the plugin's permissions.fs.read", &declared.read, false),
        ] {
            for rule in rules {
                let (pattern, reason) = parse(key, rule, rule, Case::Exact, anchor)?;
                allow.push(Allowance { pattern, writable, reason });
            }
        }
        allow.push(Allowance {
            pattern: Pattern::literal(state.clone(), Case::Exact),
            writable: true,
            reason: Reason::Preset("a plugin's state folder"),
        });
        (self.allow, self.places.workspace) = (allow, state);
        Ok(())
    }
}
