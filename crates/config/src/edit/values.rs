//! Getting, setting and unsetting one key.

use std::path::Path;

use jsonc_parser::ast;
use serde_json::{Value, json};

use super::key::{Key, Step};
use super::splice::Source;
use super::{ConfigFile, Draft, masks, syntax};
use crate::{Diagnostic, Error, document, spellings};

const ELSEWHERE: &str = "is set in an included file, or under an older spelling; change it there";

impl Key {
    /// Reads `text` as a value for this key: as JSON5 if it starts like that, and otherwise as text, unless it is a
    /// number, `true`, `false` or `null` and the key does not take text.
    pub fn parse_value(&self, text: &str) -> Result<Value, Error> {
        let takes_text = self.types().last().is_some_and(|kind| kind == "string");
        if text.starts_with(['"', '\'']) || (!takes_text && text.starts_with(['{', '['])) {
            return parse_json5(text);
        }
        Ok(serde_json::from_str(text).ok().filter(|_| !takes_text).unwrap_or_else(|| text.into()))
    }
}

pub fn parse_json5(text: &str) -> Result<Value, Error> {
    let name = Path::new("the value");
    Ok(syntax::parse(name, text)?.to_serde_value().ok_or_else(|| Diagnostic::new(name, None, "is empty"))?)
}

impl ConfigFile<'_> {
    /// What the file and its includes say at `key`, or as a whole. Secrets are masked, and variables stay references.
    pub fn get(&self, key: Option<&Key>) -> Result<Option<Value>, Error> {
        let text = self.text().unwrap_or("{}");
        let mut tree = document::read(&self.loaded.paths, Some(text), &mut Vec::new(), &mut Vec::new())?;
        let find = |mut root: Value| {
            masks::hide_in_value(&mut root, &self.secrets());
            key.map_or(Some(&root), |key| key.find(&root)).cloned()
        };
        if let Some(as_written) = find(tree.to_json()) {
            return Ok(Some(as_written));
        }
        spellings::normalize(&mut tree)?;
        Ok(find(tree.to_json()))
    }

    /// Sets `key`, and changes no other byte but a comma. One past the end of a list adds to it.
    pub fn set(&self, key: &Key, value: &Value) -> Result<Draft, Error> {
        if self.text().is_some_and(|text| text.trim().is_empty()) {
            // A gateway keeps its last good config over an emptied file, and would give that up for this one.
            return Err(Diagnostic::new(self.path(), None, document::EMPTY_FILE).into());
        }
        let mut text = self.text().unwrap_or_default().to_owned();
        if Source::parse(self.path(), &text)?.is_none() {
            text += if text.is_empty() || text.ends_with('\n') { "{\n}\n" } else { "\n{\n}\n" };
        }
        let refuse = |message: &str| self.refusal(key.to_string(), message);
        let source = Source::parse(self.path(), &text)?.ok_or_else(|| refuse("has no place in this file"))?;
        let reach = source.follow(key.steps());
        let (found, missing) = key.steps().split_at(reach.steps);
        let types = key.types();
        let from = |depth: usize| {
            let steps = key.steps().iter().zip(&types).skip(depth).rev();
            steps.fold(value.clone(), |inner, (step, kind)| match step.position() {
                Some(_) if kind == "array" => json!([inner]),
                _ => json!({step.0.as_str(): inner}),
            })
        };
        let edited = match (reach.value, missing.first()) {
            (old, None) | (old @ ast::Value::NullKeyword(_), _) => {
                source.with_replaced(old, &from(reach.steps))
            }
            (object @ ast::Value::Object(_), Some(Step(name))) => {
                source.with_added(object, Some(name), &from(reach.steps + 1))
            }
            (list @ ast::Value::Array(array), Some(step))
                if step.position() == Some(array.elements.len()) =>
            {
                source.with_added(list, None, &from(reach.steps + 1))
            }
            (ast::Value::Array(array), Some(_)) => {
                return Err(refuse(&format!(
                    "leads into a list, whose next position is [{}]",
                    array.elements.len()
                )));
            }
            (old @ ast::Value::StringLit(model), Some(Step(name)))
                if found.last().is_some_and(|step| step.0 == "model") =>
            {
                let mut choice = json!({"primary": model.value});
                choice[name] = from(reach.steps + 1);
                source.with_replaced(old, &choice)
            }
            _ => return Err(refuse("leads into a value that is neither an object nor a list")),
        };
        let adds_include = format!("{key}{value}").contains("$include");
        if !adds_include && key.find(&self.merged(&edited)?) != Some(value) {
            return Err(refuse(
                "would not get this value: a list starts at [0], and an included file may add to it",
            ));
        }
        self.replaced(&edited)
    }

    /// Takes out `key`, and leaves the comments around it. `None` if it is not set.
    pub fn unset(&self, key: &Key) -> Result<Option<Draft>, Error> {
        let original = self.text().unwrap_or("{}");
        let is_in_list = key.steps().last().is_some_and(|step| step.position().is_some());
        let mut text = original.to_owned();
        // A key may be repeated, whereas the next item of a list moves up to take the position.
        while let Some((shorter, value)) = self.cut(&text, key)? {
            if is_in_list && key.find(&self.merged(&text)?) != Some(&value) {
                return Err(self.refusal(key.to_string(), ELSEWHERE));
            }
            text = shorter;
            if is_in_list {
                return self.replaced(&text).map(Some);
            }
        }
        let rest = ConfigFile { loaded: self.loaded, text: Some(text.clone()) };
        if rest.get(Some(key))?.is_some() {
            return Err(self.refusal(key.to_string(), ELSEWHERE));
        }
        (text != original).then(|| self.replaced(&text)).transpose()
    }

    /// The text without `key`, and the value that it had.
    fn cut(&self, text: &str, key: &Key) -> Result<Option<(String, Value)>, Error> {
        let Some(source) = Source::parse(self.path(), text)? else { return Ok(None) };
        let reach = source.follow(key.steps());
        Ok((reach.steps == key.steps().len())
            .then(|| (source.without(reach.entry), reach.value.clone().into())))
    }
}
