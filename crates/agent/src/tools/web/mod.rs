//! `web_fetch` and `web_search`. Their requests are the calling session's, under its network policy.

mod brave;
pub(super) mod fetch;
pub(super) mod search;

use std::num::NonZeroU32;
use std::time::Duration;

use moltbot_broker::Run;
use moltbot_broker::net::FetchResponse;

use super::Tools;
use super::output::Failure;
use crate::waits::Waits;

const TIMEOUT_SECONDS: u32 = 30;

/// Waits for a response, not counting the time that the owner takes over a question.
async fn receive(
    tools: &Tools,
    run: &Run,
    seconds: Option<NonZeroU32>,
    request: impl Future<Output = Result<FetchResponse, moltbot_broker::Error>>,
) -> Result<FetchResponse, Failure> {
    let limit = Duration::from_secs(seconds.map_or(TIMEOUT_SECONDS, NonZeroU32::get).into());
    let waits = Waits::default();
    waits.follow(run);
    let in_time = async {
        tokio::select! {
            response = request => Ok(response?),
            () = waits.sleep(limit) => {
                Err(Failure { code: "ETIMEDOUT", message: format!("No answer came within {limit:?}.") })
            }
        }
    };
    let response = tools.unless_stopped(in_time).await;
    tools.absorb(run);
    response
}
