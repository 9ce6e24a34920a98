//! Whether each agent has a model, and whether that answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use moltbot_agent::Agents;
use moltbot_config::Config;
use moltbot_models::{ChooseError, Model};
use moltbot_protocol::MAIN_SESSION;

use crate::commands::findings::Finding;

/// A local server may first have to load the model.
const PATIENCE: Duration = Duration::from_secs(90);
const REMEDY: &str = "Choose and test a model with `moltbot configure`.";

/// `live` has the problems of a running gateway.
pub async fn check(config: &Config, live: Option<&[String]>, should_ask: bool) -> Vec<Finding> {
    let (mut found, mut in_use) = (Vec::new(), BTreeMap::new());
    for agent in config.agents() {
        let id = &agent.id;
        match config.model(agent.model.as_deref()) {
            Ok(model) => {
                in_use.entry(model.to_string()).or_insert((model, id));
            }
            Err(advice)
                if matches!(advice.reason, ChooseError::NoKey { .. } | ChooseError::NoModel)
                    && live.is_some_and(|problems| !problems.contains(&advice.to_string()))
                    && *id == config.default_agent().id =>
            {
                let message =
                    "The gateway has a model's key that this shell lacks, so the model was not tested.";
                let remedy = "Put the key in the state folder's .env, which both read.";
                found.push(Finding::warning("model.untested", message, remedy));
            }
            Err(advice) => {
                let message = format!("The agent {id} has no usable model. {}", advice.reason);
                found.push(Finding::problem("model.missing", message, REMEDY));
            }
        }
        for written in agent.models.fallbacks.iter().chain(agent.models.by_thinking.values()) {
            if let Err(advice) = config.model_named(written) {
                let message = format!("The agent {id} cannot turn to {written}. {}", advice.reason);
                found.push(Finding::warning(
                    "model.fallback",
                    message,
                    "Mend that, or take it off the list.",
                ));
            }
        }
    }
    if !should_ask || in_use.is_empty() {
        let set_up =
            |name| Finding::ok("model.set", format_args!("The model {name} is set up; it was not asked."));
        found.extend(in_use.keys().map(set_up));
        return found;
    }
    match Agents::open(Arc::new(config.clone())).await {
        Ok(agents) => {
            found.extend(join_all(in_use.values().map(|(model, agent)| ask(&agents, agent, model))).await);
        }
        Err(error) => {
            let message = format!("The state folder cannot be opened: {:#}", anyhow::Error::from(error));
            found.push(Finding::problem("files.unusable", message, "Check its owner, and the free space."));
        }
    }
    found
}

async fn ask(agents: &Agents, agent: &str, model: &Model) -> Finding {
    let answer = async {
        let payer = agents.session_key(MAIN_SESSION, Some(agent))?;
        let answer = tokio::time::timeout(PATIENCE, agents.try_model(model, &payer)).await;
        anyhow::Ok(answer.ok().context("it took too long")??)
    };
    match answer.await {
        Ok(()) => Finding::ok("model.answers", format_args!("The model {model} answers.")),
        Err(error) => Finding::problem(
            "model.fails",
            format_args!("The model {model} does not answer: {error:#}"),
            REMEDY,
        ),
    }
}
