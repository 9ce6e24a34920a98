//! `program.run` and `program.stop`: the gateway's programs, in this machine's sandbox.

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::Arc;

use moltbot_agent::Agents;
use moltbot_broker::{ProgramReport, TextOrigin};
use moltbot_policy::node::{RUN_PROGRAM, STOP_PROGRAM};
use moltbot_store::SessionKey;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::task::block_in_place;
use uuid::Uuid;

use super::group::{Call, Failure, Group, Offer};
use super::reports::Reports;

const MAX_RUNNING: usize = 64;

#[derive(Clone)]
pub struct Programs {
    agents: Agents,
    session: SessionKey,
    reports: Arc<Reports>,
}

#[derive(Deserialize)]
struct Program {
    /// With one, the program outlives the command, and is reported by an event.
    id: Option<String>,
    #[serde(default)]
    origins: BTreeSet<TextOrigin>,
    /// Those of the `run` tool, which checks them.
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

#[derive(Deserialize)]
struct Stop {
    id: String,
}

#[async_trait::async_trait]
impl Group for Programs {
    async fn offer(&self) -> Offer {
        Offer { caps: vec!["program"], commands: vec![RUN_PROGRAM, STOP_PROGRAM], ..Offer::default() }
    }

    async fn invoke(&self, call: Call) -> Result<Value, Failure> {
        if call.command == STOP_PROGRAM {
            return Ok(json!({ "stopped": self.reports.stop(&call.params::<Stop>()?.id) }));
        }
        let program: Program = call.params()?;
        match program.id.clone() {
            Some(id) => self.start(&id, program).map(|()| json!({ "id": id })),
            None => {
                let ProgramReport { ok, text, .. } = self.run(program, pending()).await;
                Ok(json!({ "ok": ok, "text": text }))
            }
        }
    }
}

impl Programs {
    pub fn new(agents: Agents, session: SessionKey, reports: Arc<Reports>) -> Self {
        Self { agents, session, reports }
    }

    /// It never yields, so that a cancelled command has either started the program or left nothing behind.
    fn start(&self, id: &str, program: Program) -> Result<(), Failure> {
        if !Uuid::try_parse(id).is_ok_and(|uuid| uuid.to_string() == id) {
            return Err(Failure::invalid("a program's id is a UUID, in lower case"));
        }
        if self.reports.running() >= MAX_RUNNING {
            return Err(Failure::unavailable(format!("{MAX_RUNNING} programs are running here already")));
        }
        let begun = block_in_place(|| self.reports.begin(id)).map_err(Failure::unavailable)?;
        let Some(stopped) = begun else { return Ok(()) };
        let programs = self.clone();
        tokio::spawn(async move {
            let report = programs.run(program, async { drop(stopped.await) }).await;
            if let Err(error) = block_in_place(|| programs.reports.end(&report)) {
                tracing::error!("the report of the program {} could not be stored: {error}", report.id);
            }
        });
        Ok(())
    }

    async fn run(&self, program: Program, stop: impl Future<Output = ()>) -> ProgramReport {
        let Program { id, origins, arguments } = program;
        let report = self.agents.run_lent(&self.session, arguments.into(), origins, stop).await;
        let report = report.unwrap_or_else(|error| ProgramReport {
            text: format!("{:#}", anyhow::Error::from(error)),
            ..ProgramReport::default()
        });
        ProgramReport { id: id.unwrap_or_default(), ..report }
    }
}
