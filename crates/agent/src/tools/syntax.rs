//! The check that every commit passes: source files go to their parsers, none of which runs in this process.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use moltbot_broker::{ContentCheck, Finding, Revision};
use moltbot_sandbox::Failure;
use moltbot_sandbox::syntax::{self, Change, Flaw};

use super::Scope;
use crate::moonbit::{self, Syntax};

/// MoonBit files go to its compiler one by one, and none is begun after this.
const MOONBIT_TIME: Duration = Duration::from_secs(30);

pub(super) struct SyntaxCheck(pub Arc<Scope>);

#[async_trait]
impl ContentCheck for SyntaxCheck {
    fn covers(&self, path: &Path) -> bool {
        syntax::covers(path) || moonbit::is_source(path)
    }

    /// A stopped turn does not cut this short, as its commit would then land unchecked.
    async fn examine(&self, revisions: Vec<Revision>) -> Vec<Finding> {
        let (start, mut findings, mut changes) = (Instant::now(), Vec::new(), Vec::new());
        for Revision { name, before, after } in revisions {
            findings.push(if !moonbit::is_source(&name) {
                changes.push(Change { name, before, after });
                None
            } else if start.elapsed() < MOONBIT_TIME {
                Some(self.examine_moonbit(&name, before.as_deref(), &after).await)
            } else {
                Some(finding(Err(Failure::TimeLimit(MOONBIT_TIME))))
            });
        }
        let mut from_worker = syntax::check(&self.0.pool, changes).await.into_iter().map(finding);
        findings.into_iter().filter_map(|known| known.or_else(|| from_worker.next())).collect()
    }
}

impl SyntaxCheck {
    async fn examine_moonbit(&self, name: &str, before: Option<&[u8]>, after: &[u8]) -> Finding {
        let diagnostic = match moonbit::check_syntax(&self.0, name, after).await {
            Syntax::Valid => return Finding::Sound,
            Syntax::Invalid(diagnostics) => diagnostics.to_string(),
            Syntax::Unknown => {
                return Finding::Unchecked("no MoonBit compiler is installed, or it failed.".to_owned());
            }
        };
        match before {
            Some(before) if moonbit::check_syntax(&self.0, name, before).await == Syntax::Valid => {
                Finding::Broken(diagnostic)
            }
            _ => Finding::Flawed(diagnostic),
        }
    }
}

fn finding(result: Result<Option<Flaw>, Failure>) -> Finding {
    match result {
        Ok(None) => Finding::Sound,
        Ok(Some(Flaw { diagnostic, parsed_before: true })) => Finding::Broken(diagnostic),
        Ok(Some(Flaw { diagnostic, parsed_before: false })) => Finding::Flawed(diagnostic),
        Err(Failure::NestingLimit) => Finding::Unchecked("it is nested too deeply.".to_owned()),
        Err(Failure::TimeLimit(_)) => Finding::Unchecked("the check ran out of time.".to_owned()),
        Err(failure) => Finding::Unchecked(failure.to_string()),
    }
}
