//! The node's connection to its gateway, which it makes again whenever it breaks.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use moltbot_config::Config;
use moltbot_policy::node::PROGRAM_ENDED;
use moltbot_protocol::{Client, ClientError, NodeCancel, NodeEvent, NodePayload, NodeReply, NodeRequest};
use serde_json::{Value, json};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};

use super::group::Failure;
use super::host::{self, Host, Menu};
use super::reports::Reports;
use super::voice::Voice;
use crate::link::{Target, Unusable};
use crate::terminal::tell;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Before a report that the gateway could not take is offered again.
const REPORT_PAUSE: Duration = Duration::from_secs(30);

pub struct Uplink {
    pub name: String,
    pub target: Target,
    pub config: Arc<Config>,
    pub host: Arc<Host>,
    pub reports: Arc<Reports>,
    pub voice: Option<Voice>,
}

impl Uplink {
    /// Ends only with an error that waiting would not mend.
    pub async fn keep(&mut self) -> anyhow::Result<Infallible> {
        let mut pause = Duration::ZERO;
        loop {
            let (mut client, menu) = self.connect(&mut pause).await?;
            let since = Instant::now();
            let Err(error) = self.serve(&mut client, &menu).await;
            let lost = error.downcast::<ClientError>()?;
            tell(format_args!("Disconnected: {:#}. Trying again.", anyhow::Error::from(lost)));
            if since.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
        }
    }

    async fn connect(&mut self, pause: &mut Duration) -> anyhow::Result<(Client, Menu)> {
        let Self { name, target, config, host, voice, .. } = self;
        let mut attempts = pin!(async {
            let mut last_trouble = String::new();
            loop {
                sleep(*pause).await;
                *pause = (*pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
                let trouble = match target.destination(config).await? {
                    None => "no gateway is running on this machine, and none was named with --url".to_owned(),
                    Some(destination) => {
                        let (connect, menu) = host.introduce(name).await;
                        let commands = connect.commands.join(", ");
                        match target.open(config, &destination, connect).await {
                            Ok(client) => {
                                tell(format_args!(
                                    "Connected to {} as {name:?}, offering {commands}.",
                                    destination.url()
                                ));
                                return anyhow::Ok((client, menu));
                            }
                            Err(error) if error.downcast_ref().is_some_and(|it: &Unusable| it.may_pass) => {
                                error.to_string()
                            }
                            Err(error) => return Err(error),
                        }
                    }
                };
                if trouble != last_trouble {
                    tell(format_args!("Waiting: {trouble}"));
                    last_trouble = trouble;
                }
            }
        });
        loop {
            tokio::select! {
                connected = &mut attempts => return connected,
                // A request that was kept for later would be answered when nobody expects it.
                Some(heard) = OptionFuture::from(voice.as_mut().map(Voice::next)) => {
                    tell(format_args!("Not connected, so this was not sent: {}", heard?));
                }
            }
        }
    }

    /// Commands end with their connection. Only programs that were given an id go on.
    async fn serve(&mut self, client: &mut Client, menu: &Menu) -> anyhow::Result<Infallible> {
        let (mut commands, mut handles) = (JoinSet::new(), HashMap::<String, AbortHandle>::new());
        let mut new_reports = self.reports.watch();
        let mut retry = pin!(sleep(Duration::ZERO));
        let mut has_reports = true;
        loop {
            tokio::select! {
                event = client.next_event() => {
                    let event = event?;
                    if let Ok(Some(request)) = event.parse::<NodeRequest>() {
                        let (id, group) = (request.id.clone(), menu.get(request.command.as_str()).cloned());
                        handles.insert(id, commands.spawn(self.host.clone().answer(group, request)));
                    } else if let Ok(Some(NodeCancel { invoke_id, .. })) = event.parse() {
                        if let Some(command) = handles.remove(&invoke_id) { command.abort(); }
                    } else if let Some(voice) = &mut self.voice {
                        voice.follow(&event);
                    }
                }
                Some(done) = commands.join_next() => {
                    if let Ok(reply) = done {
                        handles.remove(&reply.id);
                        send_reply(client, reply).await?;
                    }
                }
                Ok(()) = new_reports.changed() => {
                    has_reports = true;
                    retry.set(sleep(Duration::ZERO));
                }
                () = &mut retry, if has_reports => {
                    has_reports = !send_reports(client, &self.reports).await?;
                    retry.set(sleep(REPORT_PAUSE));
                }
                Some(heard) = OptionFuture::from(self.voice.as_mut().map(Voice::next)) => {
                    send_event(client, "voice.transcript", json!({ "text": heard? })).await?;
                }
            }
        }
    }
}

async fn send_reply(client: &mut Client, reply: NodeReply) -> Result<(), ClientError> {
    match client.call(&reply).await {
        Err(ClientError::TooLarge(limit)) => {
            let failure =
                Failure::unavailable(format!("the result is over the gateway's limit of {limit} bytes"));
            client.call(&host::reply(reply.id, reply.node_id, Err(failure))).await.map(drop)
        }
        sent => sent.map(drop),
    }
}

/// Says whether the gateway took them all.
async fn send_reports(client: &mut Client, reports: &Reports) -> anyhow::Result<bool> {
    let mut took_all = true;
    for report in reports.ready()? {
        if send_event(client, PROGRAM_ENDED, json!(report)).await? {
            reports.forget(&report.id)?;
        } else {
            took_all = false;
        }
    }
    Ok(took_all)
}

/// Says whether the gateway took it.
async fn send_event(client: &mut Client, event: &str, payload: Value) -> Result<bool, ClientError> {
    let payload = NodePayload { payload, payload_json: None };
    match client.call(&NodeEvent { event: event.to_owned(), payload }).await {
        Err(ClientError::Refused(error)) => {
            tell(format_args!("warning: the gateway did not take {event}: {error}"));
            Ok(false)
        }
        sent => sent.map(|_| true),
    }
}
