//! The folders that hold skills.

use std::path::PathBuf;

use moltbot_config::{AgentSettings, Config, Paths};

/// Where a skill was found. Of two with one name, that from the earlier source is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Workspace,
    /// `~/.agents/skills`, which other assistants read too.
    Personal,
    /// Installed by `moltbot skills install`.
    Managed,
    Bundled,
    Extra,
    Plugin,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Personal => "personal",
            Self::Managed => "managed",
            Self::Bundled => "bundled",
            Self::Extra => "extra",
            Self::Plugin => "plugin",
        }
    }
}

/// In order of precedence.
pub(super) fn roots(config: &Config, agent: &AgentSettings) -> Vec<(Source, PathBuf)> {
    let mut roots = vec![
        (Source::Workspace, agent.workspace.join("skills")),
        (Source::Workspace, agent.workspace.join(".agents/skills")),
        (Source::Personal, config.paths.home().join(".agents/skills")),
        (Source::Managed, managed_dir(&config.paths)),
        (Source::Bundled, config.paths.state_dir().join("bundled-skills")),
    ];
    roots.extend(config.extra_skill_dirs().map(|folder| (Source::Extra, folder)));
    for plugin in crate::plugins::in_use(config) {
        roots.extend(plugin.skill_roots().map(|folder| (Source::Plugin, folder)));
    }
    roots
}

pub fn managed_dir(paths: &Paths) -> PathBuf {
    paths.state_dir().join("skills")
}
