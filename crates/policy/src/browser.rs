//! Who may use the browser.

use crate::{Decision, Policy, Principal, Reason};

impl Policy {
    /// Decides on an action in the browser, whose profile holds the owner's logins. Each request that a page then
    /// makes is decided by [`decide_net`](Self::decide_net).
    pub fn decide_browser(&self) -> Decision {
        match self.principal {
            Principal::Owner => Decision::allow(Reason::Preset("using the browser")),
            Principal::Guest => Decision::deny(self.restriction()),
        }
    }
}
