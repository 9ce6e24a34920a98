//! One run: hands a message to the agent, and reports its progress at a pace that clients can follow.

use std::sync::Mutex;

use moltbot_agent::{Agents, Ending, Event, Turn};
use tokio::sync::Notify;

use super::Job;
use super::report::Report;
use crate::locked;

pub(super) async fn run(agents: &Agents, job: &Job, report: &mut Report<'_>) -> Ending {
    if job.stop.is_cancelled() {
        return Ending::Aborted;
    }
    report.start();
    let report = Mutex::new(report);
    let news = Notify::new();
    let sink = |event: Event<'_>| {
        if matches!(event, Event::Thinking(_) | Event::Text(_)) {
            news.notify_one();
        }
        locked(&report).record(event);
    };
    let turn = Turn::new(job.message.session.clone(), &job.message.text);
    // The first text after a quiet spell goes out at once, and what follows it in batches.
    let pace = async {
        loop {
            news.notified().await;
            let pause = locked(&report).flush();
            tokio::time::sleep(pause).await;
        }
    };
    tokio::select! {
        ending = agents.run_turn(turn, sink, job.stop.clone()) => ending,
        never = pace => never,
    }
}
