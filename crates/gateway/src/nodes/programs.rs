//! Programs that run on nodes, and outlive the connection that started them.
//!
//! A node only acknowledges the start. Its report is an event, which it repeats until the gateway has taken it. That
//! goes to the tool call if it still waits, and otherwise to the session, whose address was stored before the start.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use moltbot_broker::{Error, ProgramReport, RemoteOutcome, RemoteProgram};
use moltbot_config::QueueMode;
use moltbot_policy::node::{RUN_PROGRAM, STOP_PROGRAM};
use moltbot_protocol::ErrorShape;
use moltbot_store::{SessionKey, node_programs};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::{Connected, Failure, Order};
use crate::lanes::{self, Inbound, Origin, Refused};
use crate::methods::unavailable;
use crate::outbox::Destination;
use crate::{Shared, locked};

/// Of a report's text. Moltbot's own node sends less.
const REPORT_CHARS: usize = 64 * 1024;

/// The tool calls that wait for a report, by the program's id.
#[derive(Default)]
pub struct Awaited(Mutex<HashMap<String, oneshot::Sender<ProgramReport>>>);

/// The stored form.
#[derive(Serialize, Deserialize)]
struct Address {
    session: SessionKey,
    destination: Option<Destination>,
}

pub async fn run(
    shared: &Arc<Shared>,
    node: &Connected,
    program: RemoteProgram,
) -> Result<RemoteOutcome, Error> {
    let RemoteProgram { mut params, session, patience } = program;
    let failed = |error: &dyn std::error::Error| Error::Failed { code: "EIO", message: error.to_string() };
    let session = shared.agents().session_key(&session, None).map_err(|error| failed(&error))?;
    let destination = shared.lanes.running(&session).and_then(|turn| turn.destination);
    let address = serde_json::to_string(&Address { session, destination }).map_err(|error| failed(&error))?;
    let (id, node_id, database) =
        (Uuid::new_v4().to_string(), node.info.node_id.clone(), lanes::database(shared));
    node_programs::add(&database, id.clone(), node_id.clone(), address).await?;

    let (sender, mut report) = oneshot::channel();
    locked(&shared.node_programs.0).insert(id.clone(), sender);
    let mut wait = Wait { shared: shared.clone(), id: id.clone(), node_id, is_over: false };
    params["id"] = id.as_str().into();
    let started = shared.nodes.invoke(node, order(RUN_PROGRAM, params)).await;
    let mut ended = None;
    if started.is_ok() {
        tokio::select! {
            report = &mut report => ended = report.ok(),
            _ = node.member.left() => {}
            () = tokio::time::sleep(patience) => {}
        }
    }
    wait.is_over = true;
    // From here on a report goes to the session.
    report.close();
    match (ended.or_else(|| report.try_recv().ok()), started) {
        (Some(report), _) => Ok(RemoteOutcome::Ended(report)),
        (None, Ok(_)) => Ok(RemoteOutcome::Pending { id }),
        (None, Err(Failure::TimedOut | Failure::Disconnected)) => Err(Error::Failed {
            code: "ECONNRESET",
            message:
                "the link to the node broke before it confirmed the start. If the program did start, its \
                      report will arrive as a message once the node is back"
                    .into(),
        }),
        (None, Err(failure)) => {
            node_programs::close(&database, id).await?;
            Err(failure.into())
        }
    }
}

/// Takes a node's report, and says whether it was owed. After an error the node sends it again.
pub async fn take_report(
    shared: &Arc<Shared>,
    node_id: &str,
    mut report: ProgramReport,
) -> Result<bool, ErrorShape> {
    let (database, id) = (lanes::database(shared), report.id.clone());
    let address = node_programs::report_to(&database, id.clone(), node_id.to_owned());
    let Some(address) = address.await.map_err(unavailable)? else { return Ok(false) };
    report.text = report.text.chars().take(REPORT_CHARS).collect();
    let waiting = locked(&shared.node_programs.0).remove(&id);
    if waiting.is_none_or(|waiting| waiting.send(report.clone()).is_err()) {
        let address = serde_json::from_str(&address).map_err(unavailable)?;
        // The run id makes the inbox drop the repeat that a crash before the next step would cause.
        match lanes::submit(shared, message(address, node_id, &report)).await {
            Ok(_) | Err(Refused::Conflict) => {}
            Err(error) => return Err(unavailable(error)),
        }
    }
    node_programs::close(&database, id).await.map_err(unavailable)?;
    Ok(true)
}

fn message(Address { session, destination }: Address, node_id: &str, report: &ProgramReport) -> Inbound {
    let text = format!(
        "[The program {} that you ran on a node has {}. This is its result, and not a message from the owner.]\n\n{}",
        report.id,
        if report.ok { "finished" } else { "failed" },
        report.text_for_model(node_id)
    );
    Inbound {
        origins: report.marks(node_id),
        queue_mode: Some(QueueMode::Followup),
        destination,
        ..Inbound::new(format!("program-{}", report.id), session, text, Origin::owner("node"))
    }
}

fn order(command: &str, params: Value) -> Order {
    Order { command: command.to_owned(), params, timeout: None, idempotency_key: None }
}

/// Stops the program if its tool call is given up, unless that is because the gateway is stopping.
struct Wait {
    shared: Arc<Shared>,
    id: String,
    node_id: String,
    is_over: bool,
}

impl Drop for Wait {
    fn drop(&mut self) {
        locked(&self.shared.node_programs.0).remove(&self.id);
        if !self.is_over && !self.shared.lanes.is_stopping() {
            tokio::spawn(stop(self.shared.clone(), self.id.clone(), self.node_id.clone()));
        }
    }
}

async fn stop(shared: Arc<Shared>, id: String, node_id: String) {
    let stopped = async {
        // Whoever stopped the turn does not want another, about the stopping.
        node_programs::close(&lanes::database(&shared), id.clone()).await?;
        let node = super::route(&shared, Some(&node_id), STOP_PROGRAM).await?;
        Ok::<_, Error>(shared.nodes.invoke(&node, order(STOP_PROGRAM, json!({ "id": id }))).await?)
    };
    if let Err(error) = stopped.await {
        tracing::warn!("the program {id} may still be running on its node: {error}");
    }
}
