//! A zone's offset at an instant, and for how long it holds, so that the guest need not ask for every date.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(super) struct Instant {
    zone: String,
    /// Milliseconds since the epoch.
    time: i64,
}

/// Returns the `Period` of `guest/src/intl/date/zone.ts`, or nothing if there is no such zone.
pub(super) fn find(instant: &Instant) -> Option<Value> {
    let zone = crate::zones::find(&instant.zone)?;
    // JavaScript's dates reach further than jiff's. Clocks change on whole seconds.
    let second =
        instant.time.div_euclid(1000).clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second() - 1);
    let at = Timestamp::from_second(second).ok()?;
    let just_after = Timestamp::from_second(second + 1).ok()?;
    let info = zone.to_offset_info(at);
    Some(json!({
        "offset": info.offset().seconds(),
        "daylight": info.dst().is_dst(),
        "from": zone.preceding(just_after).next().map(|change| change.timestamp().as_millisecond()),
        "until": zone.following(at).next().map(|change| change.timestamp().as_millisecond()),
    }))
}
