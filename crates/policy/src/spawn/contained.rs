//! Native programs in a container, where what matters is what is mounted and not what runs.

use std::path::Path;

use super::{Call, CommandGrant, Reach, covers};
use crate::{Decision, Grant, Policy, Principal, Reason};

impl Policy {
    /// Any program may start in a container, once the owner has accepted the `caveats` for this call.
    pub fn decide_contained(&self, call: &Call, caveats: &[String], grants: &[Grant]) -> Decision {
        if self.principal == Principal::Guest {
            return Decision::deny(self.restriction());
        }
        if caveats.is_empty() {
            return Decision::allow(Reason::Because("it runs in a container".to_owned()));
        }
        let needed = CommandGrant {
            program: "container".into(),
            args: Vec::new(),
            exact: true,
            pins: Vec::new(),
            env: Vec::new(),
            writes: true,
            caveats: caveats.to_vec(),
            call: Some(call.clone()),
        };
        match grants.iter().find(|grant| matches!(grant, Grant::Spawn(given) if covers(given, &needed))) {
            Some(grant) => Decision::allow(Reason::Granted(grant.clone())),
            None => self.undecided(Reason::Because(caveats.join(" and ")), Grant::Spawn(needed.into())),
        }
    }
}

impl Reach {
    /// What mounting `folder` opens. As with any grant, `deny`, the protected paths and the guards still bind.
    pub fn of_mount(folder: &Path, writable: bool) -> Self {
        let path = folder.to_owned();
        match writable {
            true => {
                Self { write: vec![path.clone()], grants: vec![Grant::Write { path }], ..Self::default() }
            }
            false => Self { grants: vec![Grant::Read { path }], ..Self::default() },
        }
    }
}
