//! Leave for a tool that acts outside by a road of its own, such as a plugin's.

use moltbot_policy::{Decision, Hazard, Reason, Verdict};

use crate::gate::{Deed, Request};
use crate::{Error, Run};

impl Run {
    /// Asks, in a marked run, before `tool` is given `input`. With `may_last`, "always" is on offer.
    pub async fn permit_effect(&self, tool: String, may_last: bool, input: &str) -> Result<(), Error> {
        if !self.gate().is_wary() {
            return Ok(());
        }
        let hazard = Hazard::Effect { tool: may_last.then(|| tool.clone()) };
        let request = Request { action: "use", resource: self.masker().mask(&tool).into_owned() };
        let allowed =
            Decision { verdict: Verdict::Allow, reason: Reason::Preset("the agent's tools"), grant: None };
        self.gate()
            .require_deed(request, || Deed::new(Some(hazard), input), |_, _| allowed.clone())
            .await
            .map(drop)
    }
}
