//! Whether the config lets an agent write a file, which then must not be a source of the config.

use std::fs;
use std::path::Path;

use moltbot_policy::{Access, FileRequest, Places, Policy, Principal, Rules, Shape, Verdict};

use crate::{AgentSettings, Config};

/// Considers both the file's own place and, if it is a link, its target.
pub(crate) fn by_an_agent(config: &Config, file: &Path) -> bool {
    let own =
        file.parent().zip(file.file_name()).map(|(folder, name)| Ok(fs::canonicalize(folder)?.join(name)));
    own.into_iter().chain([fs::canonicalize(file)]).flatten().any(|path| {
        is_below(&config.paths.sandboxes_dir(), &path)
            || config
                .agents()
                .iter()
                .any(|agent| is_below(&agent.workspace, &path) || grants(config, agent, &path))
    })
}

fn is_below(folder: &Path, path: &Path) -> bool {
    fs::canonicalize(folder).is_ok_and(|folder| path.starts_with(folder))
}

fn grants(config: &Config, agent: &AgentSettings, path: &Path) -> bool {
    let mut for_children = Rules::default();
    let spawn_rules = agent.policy.iter().flat_map(|rules| &rules.spawn.allow);
    for_children.fs.write = spawn_rules.flat_map(|rule| rule.write.clone()).collect();
    let layers = [&agent.policy[0], &agent.policy[1], &for_children];
    if layers.iter().all(|rules| rules.fs.write.is_empty()) {
        return false;
    }
    // The file's own protection does not count: a process that was started elsewhere knows nothing of it.
    let places = Places {
        home: config.paths.home().to_owned(),
        workspace: agent.workspace.clone(),
        protected: vec![config.paths.state_dir().to_owned()],
    };
    let request = FileRequest { access: Access::Write, path, shape: Shape::File };
    Policy::new(Principal::Owner, places, &layers, &|link| fs::read_link(link).ok())
        .map_or(true, |policy| policy.decide_file(request, &[]).verdict == Verdict::Allow)
}
