//! Adding an agent to the file, and taking one out.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Map, Value, json};

use super::syntax::{self, input};
use super::{ConfigFile, Draft};
use crate::Error;
use crate::schema::AgentId;

impl ConfigFile<'_> {
    /// Adds an agent with these `settings`. The default agent stays the default.
    pub fn with_agent(&self, id: &str, settings: Map<String, Value>) -> Result<Draft, Error> {
        let refuse = |message: &str| self.refusal("agents.list".to_owned(), message);
        let AgentId(id) =
            AgentId::try_from(id.to_owned()).map_err(|why| refuse(&format!("{id:?} is no id: {why}")))?;
        if self.loaded.agent(&id).is_ok() {
            return Err(refuse(&format!("already has an agent {id}")));
        }
        let tree = syntax::parse(self.path(), self.text().unwrap_or_default())?;
        let agents = tree.object_value_or_set().object_value_or_set("agents");
        if self.loaded.resolved()["agents"]["list"].as_array().is_none_or(Vec::is_empty) {
            let default = Map::from_iter([("default".to_owned(), json!(true))]);
            append(&agents, &self.loaded.default_agent().id, default);
        }
        append(&agents, &id, settings);
        self.with_count(&tree.to_string(), self.loaded.agents().len() + 1)
    }

    /// Takes out an agent and its bindings.
    pub fn without_agent(&self, id: &str) -> Result<Draft, Error> {
        let id = &self.loaded.agent(id)?.id;
        if *id == self.loaded.default_agent().id {
            let message = format!("{id} is the default agent; first mark another one with `default: true`");
            return Err(self.refusal("agents.list".to_owned(), &message));
        }
        let tree = syntax::parse(self.path(), self.text().unwrap_or_default())?;
        let root = tree.object_value_or_set();
        remove_where(root.array_value("bindings"), "agentId", id);
        if let Some(agents) = root.object_value("agents") {
            remove_where(agents.array_value("list"), "id", id);
            let entries =
                agents.object_value("entries").map(|entries| entries.properties()).unwrap_or_default();
            let named =
                entries.into_iter().filter(|it| it.decoded_name().is_some_and(|name| is_id(&name, id)));
            named.for_each(|entry| entry.remove());
        }
        self.with_count(&tree.to_string(), self.loaded.agents().len() - 1)
    }

    fn with_count(&self, text: &str, agents: usize) -> Result<Draft, Error> {
        let draft = self.replaced(text)?;
        if draft.config.agents().len() != agents {
            return Err(self.refusal("agents.list".to_owned(), "is set in an included file; change it there"));
        }
        Ok(draft)
    }
}

/// In whichever of the two spellings the file has.
fn append(agents: &CstObject, id: &str, settings: Map<String, Value>) {
    if let Some(entries) = agents.object_value("entries") {
        entries.append(id, input(&settings.into()));
    } else {
        let entry: Map<_, _> = [("id".to_owned(), json!(id))].into_iter().chain(settings).collect();
        agents.array_value_or_set("list").append(input(&entry.into()));
    }
}

fn remove_where(list: Option<CstArray>, key: &str, id: &str) {
    for element in list.iter().flat_map(CstArray::elements) {
        if element.to_serde_value().is_some_and(|value| value[key].as_str().is_some_and(|it| is_id(it, id))) {
            element.remove();
        }
    }
}

fn is_id(written: &str, id: &str) -> bool {
    written.trim().eq_ignore_ascii_case(id)
}
