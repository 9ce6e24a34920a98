//! The checklists that an agent works through unasked: `HEARTBEAT.md` at intervals, and `BOOT.md` at the start.
//!
//! Each `beat` has a fresh session, so its cost does not depend on the main conversation. One whose `checklist` has
//! no task, and for which no event waits, makes no model call.

mod beat;
mod checklist;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jiff::Timestamp;
use moltbot_broker::TextOrigin;
use moltbot_config::{ActiveHours, AgentSettings, HeartbeatSettings};
use moltbot_protocol::{Heartbeat, JobPayload, WakeMode};
use moltbot_store::cron as store;

use self::beat::{Event, Pulse};
use crate::cron::run::{self, Errand};
use crate::cron::{Error, FAILURES};
use crate::{Shared, lanes};

const HEARTBEAT_SESSION: &str = "cron:heartbeat";
const BOOT_SESSION: &str = "cron:boot";
pub const SESSIONS: [&str; 2] = [HEARTBEAT_SESSION, BOOT_SESSION];
const WAITING_EVENTS: u32 = 50;
/// A longer event does not wait, as a heartbeat's context is to stay small.
const EVENT_BYTES: usize = 2048;

/// Runs the boot files, and then the heartbeats for as long as the gateway does.
pub async fn keep_beating(shared: Arc<Shared>) {
    let config = shared.config();
    let booting = config.agents().iter().filter(|_| config.hooks.runs_boot_file());
    let boot = futures_util::future::join_all(booting.map(|agent| beat::boot(&shared, &agent.id)));
    tokio::join!(boot, keep_time(&shared));
}

async fn keep_time(shared: &Arc<Shared>) {
    let (clock, mut reloads) = (&shared.cron.clock, shared.reloads());
    // An agent's pulse is `None` while its beat has it.
    let mut pulses = HashMap::<String, Option<Pulse>>::new();
    let mut beats = FuturesUnordered::new();
    while !shared.lanes.is_stopping() {
        let (config, now) = (shared.config(), clock.now());
        let mut upcoming = Vec::new();
        for (id, settings) in config.agents().iter().filter_map(|it| Some((&it.id, it.heartbeat.as_ref()?))) {
            let slot = pulses.entry(id.clone()).or_insert_with(|| Some(Pulse::new(now)));
            let Some(pulse) = slot.as_mut().filter(|pulse| pulse.failures < FAILURES) else { continue };
            pulse.last = pulse.last.min(now);
            let next = next_beat(settings, pulse.last, now);
            match slot.take_if(|_| next.is_some_and(|next| next <= now)) {
                Some(pulse) => {
                    beats.push(beat::beat(shared, id.clone(), settings.clone(), Pulse { last: now, ..pulse }))
                }
                None => upcoming.extend(next),
            }
        }
        // A beat that is under way comes first, so that its next time is known before the sleep.
        tokio::select! {
            biased;
            Some((id, pulse)) = beats.next() => drop(pulses.insert(id, Some(pulse))),
            // The owner may have mended what made a heartbeat fail.
            _ = reloads.changed() => pulses.values_mut().flatten().for_each(|pulse| pulse.failures = 0),
            () = clock.rest(upcoming.into_iter().min()) => {}
        }
    }
}

/// A beat that falls outside the active hours waits for them.
fn next_beat(settings: &HeartbeatSettings, last: Timestamp, now: Timestamp) -> Option<Timestamp> {
    let due = last.checked_add(settings.every).ok()?.max(now);
    let Some(ActiveHours { start, end, zone }) = &settings.active_hours else { return Some(due) };
    let local = zone.to_datetime(due);
    let (has_begun, has_ended) = (local.time() >= *start, local.time() >= *end);
    if if start < end { has_begun && !has_ended } else { has_begun || !has_ended } {
        return Some(due);
    }
    let day = if has_begun { local.date().tomorrow().ok()? } else { local.date() };
    Some(day.to_datetime(*start).to_zoned_datetime(zone.clone()).ok()?.timestamp().max(due))
}

/// Tells the default agent of an event. With no heartbeat to wait for, it is told at once.
pub async fn wake(
    shared: &Arc<Shared>,
    text: String,
    mode: WakeMode,
    origins: BTreeSet<TextOrigin>,
) -> Result<(), Error> {
    let config = shared.config();
    let agent = config.default_agent();
    let may_wait = mode == WakeMode::NextHeartbeat && (1..=EVENT_BYTES).contains(&text.trim().len());
    if !may_wait || agent.heartbeat.is_none() {
        return run::errand(shared, Errand::new("wake", JobPayload::SystemEvent { text }, origins))
            .await
            .map(drop);
    }
    let event = serde_json::to_string(&Event { text, origins })?;
    let is_queued =
        store::queue_event(&lanes::database(shared), agent.id.clone(), event, WAITING_EVENTS).await?;
    is_queued
        .then_some(())
        .ok_or_else(|| Error::Full(format!("{WAITING_EVENTS} events are waiting for the heartbeat")))
}

/// An agent's heartbeat as `health` and `status` show it.
pub fn shown(agent: &AgentSettings) -> Heartbeat {
    let Some(HeartbeatSettings { every, .. }) = agent.heartbeat else { return Heartbeat::default() };
    let written = jiff::SignedDuration::try_from(every).map(|every| format!("{every:#}")).unwrap_or_default();
    Heartbeat { enabled: true, every: written, every_ms: Some(every.as_millis() as u64) }
}
