//! The check that every commit passes: source files go to their parsers, none of which runs in this process.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use moltbot_broker::{ContentCheck, Finding, Revision};
use moltbot_sandbox::Failure;
use moltbot_sandbox::syntax::{self, Change, Flaw};

use super::Scope;

pub(super) struct SyntaxCheck(pub Arc<Scope>);

#[async_trait]
impl ContentCheck for SyntaxCheck {
    fn covers(&self, path: &Path) -> bool {
        syntax::covers(path)
    }

    async fn examine(&self, revisions: Vec<Revision>) -> Vec<Finding> {
        let changes =
            revisions.into_iter().map(|Revision { name, before, after }| Change { name, before, after });
        // A stopped turn does not cut this short, as its commit would then land unchecked.
        let results = syntax::check(&self.0.pool, changes.collect()).await;
        results.into_iter().map(finding).collect()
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
