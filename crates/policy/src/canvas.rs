//! Who may put something before the owner's eyes.

use crate::{Decision, Policy, Principal, Reason};

impl Policy {
    /// A guest may not: a form of theirs would come back filled in with the owner's authority.
    pub fn decide_canvas(&self) -> Decision {
        match self.principal {
            Principal::Owner => Decision::allow(Reason::Preset("the agent to use its session's canvas")),
            Principal::Guest => Decision::deny(self.restriction()),
        }
    }
}
