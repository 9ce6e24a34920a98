//! Where a value was written: its file, its line and the keys that lead to it.

use std::iter;
use std::path::Path;
use std::rc::Rc;

use crate::Diagnostic;
use crate::paths::is_plain_name;

#[derive(Debug)]
pub(crate) struct Place {
    pub file: Rc<Path>,
    line: usize,
    parent: Option<(Rc<Place>, Step)>,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    Key(Rc<str>),
    Index(usize),
}

impl Place {
    pub(super) fn root(file: &Path) -> Rc<Self> {
        Rc::new(Self { file: file.into(), line: 1, parent: None })
    }

    pub(super) fn child(self: &Rc<Self>, step: Step, line: usize) -> Rc<Self> {
        Rc::new(Self { file: self.file.clone(), line, parent: Some((self.clone(), step)) })
    }

    /// The place of a key that a shorthand here implies.
    pub fn key_below(self: &Rc<Self>, key: &str) -> Rc<Self> {
        self.child(Step::Key(key.into()), self.line)
    }

    /// The same key, continued in an included file.
    pub(super) fn continued_in(&self, file: &Path, line: usize) -> Rc<Self> {
        Rc::new(Self { file: file.into(), line, parent: self.parent.clone() })
    }

    pub(super) fn depth(&self) -> usize {
        self.steps_up().count()
    }

    /// The keys from the top down, with `[]` for a position in a list.
    pub fn keys(&self) -> Vec<&str> {
        let names = self.steps().map(|step| match step {
            Step::Key(key) => key,
            Step::Index(_) => "[]",
        });
        names.collect()
    }

    /// Whether this is a policy or a part of one, where nothing may be skipped or guessed.
    pub fn in_policy(&self) -> bool {
        matches!(self.keys()[..], ["policy", ..] | ["agents", "list" | "entries", _, "policy", ..])
    }

    /// Whether a key or token that Moltbot uses goes here.
    pub fn is_credential(&self) -> bool {
        if let ["channels", _, key] | ["channels", _, "accounts", _, key] = self.keys()[..] {
            return crate::channels::is_secret_key(key);
        }
        matches!(
            self.keys()[..],
            ["gateway", "auth", "token"]
                | ["hooks", "token"]
                | ["hooks", "github", "secret"]
                | [.., "memorySearch", "remote", "apiKey"]
                | [.., "tts", "providers", _, "apiKey"]
                | [.., "tts", "openai", "apiKey"]
                | ["tools", "media", "audio", "models", _, "apiKey"]
                | ["models", "providers", _, "apiKey"]
                | ["models", "providers", _, "headers" | "apiKeys", _]
        )
    }

    /// The whole key as a person would write it, safe to print whatever the file holds.
    pub fn key(&self) -> String {
        self.spell(|index| format!("[{index}]"))
    }

    /// The key for any position in its lists, such as `agents.list[].tools`.
    pub fn general_key(&self) -> String {
        self.spell(|_| "[]".to_owned())
    }

    fn spell(&self, position: impl Fn(usize) -> String) -> String {
        let mut key = String::new();
        for step in self.steps() {
            key += &match step {
                Step::Index(index) => position(*index),
                Step::Key(name) if is_plain_name(name.trim_start_matches('$')) => format!(".{name}"),
                Step::Key(name) => format!("[{:?}]", name.chars().take(64).collect::<String>()),
            };
        }
        key.trim_start_matches('.').to_owned()
    }

    /// `file:line`, for a message about another place.
    pub fn line(&self) -> String {
        format!("{}:{}", self.file.display(), self.line)
    }

    pub fn says(&self, message: impl Into<String>) -> Diagnostic {
        let key = self.parent.is_some().then(|| self.key());
        Diagnostic { key, ..Diagnostic::new(&self.file, Some(self.line), message) }
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps_up().collect::<Vec<_>>().into_iter().rev()
    }

    fn steps_up(&self) -> impl Iterator<Item = &Step> {
        iter::successors(self.parent.as_ref(), |(place, _)| place.parent.as_ref()).map(|(_, step)| step)
    }
}
