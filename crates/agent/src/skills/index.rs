//! Skills as the model sees them: an index in the prompt, and the instructions when it asks.
//!
//! The index holds only names and descriptions, so no other edit of a skill costs the provider's cache.

use std::collections::BTreeSet;

use super::{Catalog, Permission, Skill};

/// With more skills, each description gets a shorter share.
const MAX_INDEX_BYTES: usize = 5500;
const DESCRIPTION_CHARS: [usize; 10] = [400, 250, 160, 120, 90, 70, 50, 36, 24, 0];
const HEADING: &str =
    "Skills. If one fits the task, first pass \"skill:NAME\" to `tool_describe`, and do as it says.";
const SHORTENED: &str = "This list is shortened; the id \"skill:WORD\" searches all of it.";
const MAX_MATCHES: usize = 20;

impl Catalog {
    pub(crate) fn index(&self) -> Option<String> {
        let skills: Vec<_> = self.offered().collect();
        let lines = |chars| skills.iter().map(move |skill| line(skill, chars));
        let mut room = MAX_INDEX_BYTES - HEADING.len() - SHORTENED.len();
        let fits = |&chars: &usize| lines(chars).map(|line| line.len() + 1).sum::<usize>() <= room;
        let chars = DESCRIPTION_CHARS.into_iter().find(fits).unwrap_or(0);

        let mut index = vec![HEADING.to_owned()];
        index.extend(lines(chars).map_while(|line| {
            room = room.checked_sub(line.len() + 1)?;
            Some(line)
        }));
        index.extend((chars < DESCRIPTION_CHARS[0]).then(|| SHORTENED.to_owned()));
        (!skills.is_empty()).then(|| index.join("\n"))
    }

    /// The answer to `tool_describe`. An id that begins with `skill:` always has one.
    pub(crate) fn describe(&self, id: &str) -> Option<String> {
        let name = id.strip_prefix("skill:").map(str::trim);
        match self.find(name.unwrap_or(id)).filter(|skill| skill.manifest.is_for_model) {
            Some(skill) => Some(match skill.obstacle() {
                Some(obstacle) => format!("The skill {} cannot be used: {obstacle}.", skill.manifest.name),
                None => skill.briefing(),
            }),
            None => name.map(|words| self.search(words)),
        }
    }

    fn search(&self, words: &str) -> String {
        if let Some(broken) = self.broken.iter().find(|broken| broken.name.eq_ignore_ascii_case(words)) {
            return format!("{} did not load: {}.", broken.file.display(), broken.reason);
        }
        let wanted = words.to_lowercase();
        let matches =
            |line: &String| wanted.split_whitespace().all(|word| line.to_lowercase().contains(word));
        let lines = self.offered().map(|skill| line(skill, usize::MAX));
        match lines.filter(matches).take(MAX_MATCHES).collect::<Vec<_>>().join("\n") {
            found if found.is_empty() => format!("No skill has {words:?} in its name or description."),
            found => format!("No skill has that name. These mention it:\n{found}"),
        }
    }

    fn offered(&self) -> impl Iterator<Item = &Skill> {
        self.eligible().filter(|skill| skill.manifest.is_for_model)
    }
}

impl Skill {
    /// Its instructions, after what a model must know to follow them here.
    pub(super) fn briefing(&self) -> String {
        let (manifest, folder) = (&self.manifest, self.folder.display().to_string());
        let mut notes = vec![format!(
            "The skill {}. Its files are in {folder}. Give its command lines to `exec`. It grants no access.",
            manifest.name
        )];
        let declared = manifest.permissions.iter().filter_map(|permission| match permission {
            Permission::Secret { name, .. } => Some(name),
            _ => None,
        });
        let keys: BTreeSet<_> =
            manifest.requires.env.iter().chain(&manifest.primary_env).chain(declared).collect();
        if !keys.is_empty() {
            let keys = keys.iter().map(|name| format!("${name}")).collect::<Vec<_>>().join(", ");
            notes.push(format!(
                "Wherever it keeps its keys, use {keys} in a header or URL: placeholders, filled in on the way. \
                 If one is empty, the owner has yet to name its hosts under policy.secrets or approve the skill."
            ));
        }
        if !self.programs.is_empty() {
            notes.push(
                "Its own programs are found only when that folder is the working folder: cd to it."
                    .to_owned(),
            );
        }
        if self.unapproved().next().is_some() {
            notes.push(format!(
                "The owner can approve what it asks for with `moltbot skills approve {}`.",
                super::slug(&manifest.name)
            ));
        }
        format!("[{}]\n\n{}", notes.join(" "), manifest.instructions.replace("{baseDir}", &folder))
    }
}

fn line(skill: &Skill, chars: usize) -> String {
    let (name, description) = (&skill.manifest.name, &skill.manifest.description);
    let start: String = description.chars().take(chars).collect();
    match start.len() {
        0 => format!("- {name}"),
        length if length < description.len() => format!("- {name}: {}…", start.trim_end()),
        _ => format!("- {name}: {start}"),
    }
}
