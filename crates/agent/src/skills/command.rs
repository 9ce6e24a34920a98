//! Skills as slash commands: `/NAME input`, and `/skill NAME input` for a name that a built-in command has.

use serde_json::{Value, json};

use super::{Catalog, Skill, slug};

/// What a skill's command comes to.
#[derive(Debug, PartialEq)]
pub enum Invoked {
    /// The model takes a turn, and this follows the owner's message.
    Turn(String),
    Tool {
        name: String,
        arguments: Value,
    },
    Reply(String),
}

impl Catalog {
    /// The skills that are offered as commands.
    pub fn commands(&self) -> impl Iterator<Item = &Skill> {
        self.eligible().filter(|skill| skill.manifest.is_command)
    }

    /// `None` if `word`, which followed the slash, names no skill.
    pub fn invoke(&self, word: &str, input: &str) -> Option<Invoked> {
        if !word.eq_ignore_ascii_case("skill") {
            // `/weather/today.md` is a path, and chat apps write a command's `-` as `_`.
            let is_plain = slug(word) == word.to_lowercase().replace('_', "-");
            return self
                .find(word)
                .filter(|skill| is_plain && skill.manifest.is_command)
                .map(|skill| skill.invoke(input));
        }
        let (name, input) = input.split_once(char::is_whitespace).unwrap_or((input, ""));
        Some(match self.find(name).filter(|skill| skill.manifest.is_command) {
            Some(skill) => skill.invoke(input.trim()),
            None => {
                let names: Vec<_> = self.commands().map(|skill| slug(&skill.manifest.name)).collect();
                Invoked::Reply(format!("Send /skill NAME [input], with one of: {}.", names.join(", ")))
            }
        })
    }
}

impl Skill {
    fn invoke(&self, input: &str) -> Invoked {
        let name = &self.manifest.name;
        match (self.obstacle(), &self.manifest.command_tool) {
            (Some(obstacle), _) => Invoked::Reply(format!("The skill {name} cannot be used: {obstacle}.")),
            (None, Some(tool)) => {
                Invoked::Tool { name: tool.clone(), arguments: json!({ "command": input }) }
            }
            (None, None) => {
                Invoked::Turn(format!("\n\n[Use this skill for it.]\n<skill>\n{}\n</skill>", self.briefing()))
            }
        }
    }
}
