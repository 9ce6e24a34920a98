//! Tools that are known only at run time, such as an MCP server's. They are called `SOURCE__TOOL`.
//!
//! A source costs one line of the prompt however many tools it has, and is not asked for them until they are wanted.

use std::sync::Arc;

use async_trait::async_trait;
use moltbot_config::{AgentSettings, Config};
use moltbot_policy::Principal;
use serde_json::Value;

use super::output::{Failure, Outcome, Output};
use super::{Tools, mcp, table};

pub(crate) const SEPARATOR: &str = "__";
/// What the index may spend on sources, in characters.
const MAX_INDEX_CHARS: usize = 2000;
const MAX_SUMMARY_CHARS: usize = 120;

#[async_trait]
pub(crate) trait Source: Send + Sync {
    fn name(&self) -> &str;
    /// For the prompt, so never in the words of anybody but the owner.
    fn summary(&self) -> &str;
    /// One tool's arguments, or else a list of them all.
    async fn describe(&self, tools: &Tools, tool: Option<&str>) -> Outcome;
    async fn call(&self, tools: &Tools, tool: &str, arguments: Value) -> Result<Reply, Failure>;
}

pub(crate) struct Reply {
    /// For a model.
    pub output: Output,
    /// For a program, if that should get more than the text.
    pub value: Option<Value>,
}

/// Every source that `principal` has. Making them starts nothing.
pub(crate) fn sources(
    config: &Arc<Config>,
    agent: &AgentSettings,
    principal: Principal,
    plugins: &crate::plugins::Runner,
) -> Vec<Box<dyn Source>> {
    let mut sources: Vec<Box<dyn Source>> = Vec::new();
    if principal == Principal::Owner {
        sources.extend(mcp::servers(config, agent).map(|server| Box::new(server) as Box<dyn Source>));
        sources.extend(super::plugin::sources(plugins));
    }
    sources
}

/// A name as a program can write it after `tools.`, which serves as well as the name itself.
pub(crate) fn identifier(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric(), "_")
}

impl Tools {
    pub fn has(&self, name: &str) -> bool {
        table::exists(name) || self.dynamic(name).is_some()
    }

    /// What `tools.NAME` gives a program.
    pub async fn call_for_program(&self, name: &str, arguments: Value) -> Result<Value, Failure> {
        let Some((source, tool)) = self.dynamic(name) else {
            let text = self.call(name, arguments).await?.into_text();
            let data = (name == super::extract::NAME).then(|| serde_json::from_str(&text).ok()).flatten();
            return Ok(data.unwrap_or(Value::String(text)));
        };
        self.screen(name, &arguments).await?;
        let Reply { output, value } = source.call(self, tool, arguments).await?;
        Ok(value.unwrap_or_else(|| output.into_text().into()))
    }

    /// The source that a tool's name begins with, and the rest of the name.
    pub(super) fn dynamic<'a>(&self, name: &'a str) -> Option<(&dyn Source, &'a str)> {
        name.rmatch_indices(SEPARATOR).find_map(|(at, _)| {
            let (source, rest) = name.split_at(at);
            Some((self.source(source)?, rest.strip_prefix(SEPARATOR)?))
        })
    }

    pub(super) fn source(&self, name: &str) -> Option<&dyn Source> {
        let all = || self.scope.sources.iter().map(Box::as_ref);
        all()
            .find(|source| source.name() == name)
            .or_else(|| all().find(|source| identifier(source.name()) == name))
    }

    pub(super) fn dynamic_index(&self) -> Option<String> {
        let room = (MAX_INDEX_CHARS.checked_div(self.scope.sources.len())?).min(MAX_SUMMARY_CHARS);
        let line = |source: &dyn Source| {
            let summary = source.summary().split_whitespace().collect::<Vec<_>>().join(" ");
            format!("\n- {}: {summary:.room$}", source.name())
        };
        let lines: String = self.scope.sources.iter().map(|source| line(source.as_ref())).collect();
        Some(format!(
            "Sets of tools. Describe a set to list its tools. For several calls, write one program that awaits \
             tools.SET{SEPARATOR}TOOL(args):{lines}"
        ))
    }
}
