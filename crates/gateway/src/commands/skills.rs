//! The commands that skills add. They come and go with the skills' files, so they are not in the table.

use moltbot_agent::Agents;
use moltbot_agent::skills::{Catalog, Invoked, slug};
use moltbot_protocol::CommandEntry;

use super::{Failure, first_word, parse};
use crate::lanes::Inbound;

/// `None` unless the owner wrote the message, and it names a skill.
pub async fn invoked(agents: &Agents, message: &Inbound) -> Result<Option<Invoked>, Failure> {
    let is_owners = message.rights.is_some() && !message.origin.is_guest;
    let Some((word, input)) = first_word(&message.text).filter(|_| is_owners) else { return Ok(None) };
    if parse(&message.text).is_some() {
        return Ok(None);
    }
    Ok(agents.skills(Some(message.session.agent_id())).await?.invoke(word, input))
}

/// For `commands.list`. A built-in command keeps its name.
pub fn entries(catalog: &Catalog) -> impl Iterator<Item = CommandEntry> {
    catalog.commands().filter_map(|skill| {
        let name = slug(&skill.manifest.name);
        let written = format!("/{name}");
        parse(&written).is_none().then(|| CommandEntry {
            name,
            text_aliases: vec![written.clone()],
            description: skill.manifest.description.clone(),
            source: "skill".into(),
            scope: "text".into(),
            accepts_args: true,
        })
    })
}
