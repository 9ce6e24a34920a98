//! Pure access decisions: a request, the rules and who is asking give allow, ask or deny, with the reason.
//!
//! The crate does no I/O. Whoever calls it resolves paths and names first, and acts on exactly what was
//! decided. Rules apply in one order: protected paths, `deny`, `allow`, then `otherwise`.

mod browser;
mod canvas;
mod decision;
mod files;
mod grant;
mod guarded;
mod instructions;
mod lend;
mod marked;
pub mod message;
pub mod net;
pub mod node;
mod pattern;
mod places;
mod plugin;
mod rules;
mod schedule;
mod services;
pub mod spawn;
mod team;

use std::path::{Path, PathBuf};

pub use decision::{Decision, Reason, Verdict};
pub use files::{Access, FileRequest, Opening, ReadableFolder, Shape, UNDO_FOLDER_PREFIX};
pub use grant::Grant;
pub use guarded::Repositories;
pub use instructions::{Instructions, MEMORY_FILE};
pub use marked::Hazard;
pub use pattern::name_in;
pub use places::{Places, ReadLink};
pub use plugin::Charter;
pub use rules::{
    EnvRules, FsRules, LimitRules, Limits, NetRules, Otherwise, RuleError, Rules, SecretRule, SpawnRule,
    SpawnRules,
};
pub use schedule::Work;
pub use services::Effect;
pub use team::{Colleagues, Delegation, SessionAccess};

use files::FilePolicy;

/// Who a session acts for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Principal {
    Owner,
    /// A group or a sender other than the owner. Guests inherit the owner's denials and none of the grants.
    Guest,
}

/// The rules of one agent for one principal, compiled. Build it once and share it.
#[derive(Debug)]
pub struct Policy {
    principal: Principal,
    places: Places,
    rules: Rules,
    files: FilePolicy,
    net: net::NetPolicy,
    spawn: spawn::SpawnPolicy,
    own_paths: Vec<spawn::OwnPath>,
    nodes: node::NodeRules,
    lend: lend::LendRules,
    messages: message::MessageRules,
    limits: Limits,
    otherwise: Otherwise,
    colleagues: Colleagues,
    /// Standing instructions outside its own workspace, as written.
    instructions: Vec<PathBuf>,
    vouched_hosts: Vec<String>,
    /// Present for a sub-agent, whose principal is a guest.
    lead: Option<team::Lead>,
    /// A plugin's principal is a guest too.
    is_plugin: bool,
}

impl Policy {
    /// Adds `layers`, the widest first, to the built-in preset.
    ///
    /// Requests carry paths with every link resolved, so rules are resolved too, through `read_link`.
    pub fn new(
        principal: Principal,
        places: Places,
        layers: &[&Rules],
        read_link: ReadLink<'_>,
    ) -> Result<Self, RuleError> {
        let rules = Rules::merge(layers).inherited_by(principal);
        let files = FilePolicy::new(&places, &rules.fs, read_link)?;
        Ok(Self {
            principal,
            rules: rules.clone(),
            net: net::NetPolicy::new(&rules)?,
            spawn: spawn::SpawnPolicy::new(&rules, &places, read_link)?,
            nodes: rules.nodes.checked()?,
            lend: rules.lend.checked()?,
            messages: rules.messages.checked()?,
            places: places.resolved(read_link),
            files,
            limits: rules.limits.or_default(),
            otherwise: rules.otherwise.unwrap_or(Otherwise::Ask),
            colleagues: Colleagues::default(),
            own_paths: Vec::new(),
            instructions: Vec::new(),
            vouched_hosts: Vec::new(),
            lead: None,
            is_plugin: false,
        })
    }

    /// Also guards the hooks and config that repositories keep outside their `.git`.
    #[must_use]
    pub fn with_repositories(mut self, repositories: impl Repositories + 'static) -> Self {
        self.files.repositories = Some(Box::new(repositories));
        self
    }

    /// Opens folders of skills to reading, although they lie in the state folder. No rule opens them to writing.
    #[must_use]
    pub fn with_skill_folders(mut self, folders: &[PathBuf], read_link: ReadLink<'_>) -> Self {
        folders.iter().for_each(|folder| self.files.open_skills(places::resolve(folder, read_link)));
        self
    }

    /// Decides on a file, given what the owner has granted besides the rules.
    pub fn decide_file(&self, request: FileRequest<'_>, grants: &[Grant]) -> Decision {
        let decided = self.files.decide(request, self.usable(grants));
        let own = decided.unwrap_or_else(|(reason, grant)| self.undecided(reason, grant));
        match &self.lead {
            Some(lead) => lead.widen(request, own),
            None => own,
        }
    }

    /// For reading many files of one folder. `None` if the folder itself may not be read.
    pub fn readable_folder(&self, folder: &Path, grants: &[Grant]) -> Option<ReadableFolder<'_>> {
        self.files.readable_folder(folder, self.usable(grants))
    }

    /// Decides on a commit that deletes or replaces `files` files, all of them below `folder`.
    pub fn decide_loss(&self, files: u64, folder: &Path, grants: &[Grant]) -> Decision {
        let limit = Reason::LostFiles(self.limits.lost_files);
        let covers = |grant: &&Grant| matches!(grant, Grant::Bulk { path } if folder.starts_with(path));
        match self.usable(grants).iter().find(covers) {
            _ if files <= self.limits.lost_files => Decision::allow(limit),
            Some(grant) => Decision::allow(Reason::Granted(grant.clone())),
            None => self.undecided(limit, Grant::Bulk { path: folder.to_owned() }),
        }
    }

    pub fn principal(&self) -> Principal {
        self.principal
    }

    /// The places that the policy was built for, with links resolved.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// The rules that were compiled: all layers in one, less what the principal does not inherit.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// What to do with a request that no rule allows or denies.
    fn undecided(&self, reason: Reason, grant: Grant) -> Decision {
        match (self.principal, self.otherwise) {
            (Principal::Guest, _) => Decision::deny(self.restriction()),
            (Principal::Owner, Otherwise::Ask) => {
                Decision { verdict: Verdict::Ask, reason, grant: Some(grant) }
            }
            (Principal::Owner, Otherwise::Deny) => {
                Decision { verdict: Verdict::Deny, reason, grant: Some(grant) }
            }
        }
    }

    /// Decides on what the preset allows the owner, and nothing opens to anyone else.
    fn owner_only(&self, what: &'static str) -> Decision {
        match self.principal {
            Principal::Owner => Decision::allow(Reason::Preset(what)),
            Principal::Guest => Decision::deny(self.restriction()),
        }
    }

    fn usable<'a>(&self, grants: &'a [Grant]) -> &'a [Grant] {
        match self.principal {
            Principal::Owner => grants,
            Principal::Guest => &[],
        }
    }
}
