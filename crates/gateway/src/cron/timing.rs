//! When a schedule is due. Times are Unix milliseconds.

use croner::Cron;
use croner::parser::CronParser;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime, civil};
use moltbot_config::parse_duration;
use moltbot_protocol::Schedule;

use super::Error;

const SHORTEST_INTERVAL_MS: i64 = 1000;
const EXPRESSION_BYTES: usize = 256;

/// A schedule that has been read.
pub struct Timing {
    rule: Rule,
    zone: TimeZone,
}

enum Rule {
    Once(i64),
    /// `start` is the first time, if the author named one.
    Every {
        interval: i64,
        anchor: i64,
        start: Option<i64>,
    },
    Pattern(Box<Cron>),
}

/// Turns a time as it was written into the instant that it means now.
pub fn pin(schedule: &mut Schedule, owners_zone: &TimeZone, now: Timestamp) -> Result<(), Error> {
    let Schedule::At { at, at_ms } = schedule else { return Ok(()) };
    let time = match (at.as_deref(), *at_ms) {
        (Some(written), _) => read_time(written.trim(), owners_zone, now),
        (None, number) => number.and_then(|ms| Timestamp::from_millisecond(ms).ok()),
    };
    let time = time.ok_or_else(|| {
        Error::invalid("schedule.at must be a time such as 2030-05-01T09:00, or a wait such as 20m")
    })?;
    (*at, *at_ms) = (Some(format!("{time:.3}")), Some(time.as_millisecond()));
    Ok(())
}

fn read_time(written: &str, zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let local =
        || Some(written.parse::<civil::DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok()?.timestamp());
    let waited = || now.checked_add(parse_duration(written.trim_start_matches("in "))?).ok();
    written.parse().ok().or_else(local).or_else(waited)
}

impl Timing {
    /// `created_at` is what intervals are counted from by default.
    pub fn new(schedule: &Schedule, owners_zone: &TimeZone, created_at: i64) -> Result<Self, Error> {
        let mut zone = owners_zone.clone();
        let rule = match *schedule {
            Schedule::At { at_ms, .. } => Rule::Once(at_ms.unwrap_or(created_at)),
            Schedule::Every { every_ms: ..SHORTEST_INTERVAL_MS, .. } => {
                return Err(Error::invalid("schedule.everyMs must be 1000 or more"));
            }
            Schedule::Every { every_ms, anchor_ms } => {
                Rule::Every { interval: every_ms, anchor: anchor_ms.unwrap_or(created_at), start: anchor_ms }
            }
            Schedule::Cron { ref expr, ref tz } => {
                if let Some(name) = tz.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
                    zone = TimeZone::get(name).map_err(|_| {
                        Error::invalid(format!(
                            "schedule.tz: {name:.64?} is not a zone such as Asia/Shanghai"
                        ))
                    })?;
                }
                Rule::Pattern(Box::new(pattern(expr)?))
            }
        };
        Ok(Self { rule, zone })
    }

    /// The first time that is later than `after`. A job that runs once is due at its time, however long ago.
    pub fn next(&self, after: i64) -> Option<i64> {
        let next = match self.rule {
            Rule::Once(time) => time,
            Rule::Every { start: Some(start), .. } if start > after => start,
            Rule::Every { interval, anchor, .. } => {
                after.checked_add(interval - after.checked_sub(anchor)?.rem_euclid(interval))?
            }
            Rule::Pattern(ref pattern) => {
                let whole_second = self.zoned(after - after.rem_euclid(1000))?;
                pattern.find_next_occurrence(&whole_second, false).ok()?.timestamp().as_millisecond()
            }
        };
        Timestamp::from_millisecond(next).is_ok().then_some(next)
    }

    /// Such as `Fri 2026-12-25 17:30:00 +08:00`.
    pub fn show(&self, time: i64) -> Option<String> {
        Some(self.zoned(time)?.strftime("%a %F %T %:z").to_string())
    }

    fn zoned(&self, time: i64) -> Option<ZonedDateTime> {
        Some(Timestamp::from_millisecond(time).ok()?.to_zoned_datetime(self.zone.clone()))
    }
}

fn pattern(expression: &str) -> Result<Cron, Error> {
    if expression.len() > EXPRESSION_BYTES {
        return Err(Error::invalid(format!("schedule.expr is longer than {EXPRESSION_BYTES} bytes")));
    }
    // People write `5/15` for "from 5, every 15".
    CronParser::builder().sloppy_ranges(true).build().parse(expression.trim()).map_err(|error| {
        Error::invalid(format!("schedule.expr is not \"minute hour day month weekday\": {error}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times, in UTC, that follow `from` for an owner in `zone`.
    fn check(expr: &str, zone: &str, from: &str, expected: &[&str]) {
        let schedule = Schedule::Cron { expr: expr.into(), tz: None };
        let timing = Timing::new(&schedule, &TimeZone::get(zone).unwrap(), 0).unwrap();
        let mut time = from.parse::<Timestamp>().unwrap().as_millisecond();
        for expected in expected {
            time = timing.next(time).unwrap();
            assert_eq!(Timestamp::from_millisecond(time).unwrap().strftime("%F %R").to_string(), *expected);
        }
    }

    #[test]
    fn a_daily_job_runs_once_on_the_days_that_clocks_change() {
        let zone = "America/New_York";
        check(
            "30 2 * * *",
            zone,
            "2030-03-09T00:00Z",
            &["2030-03-09 07:30", "2030-03-10 07:00", "2030-03-11 06:30"],
        );
        check(
            "30 1 * * *",
            zone,
            "2030-11-02T00:00Z",
            &["2030-11-02 05:30", "2030-11-03 05:30", "2030-11-04 06:30"],
        );
        // From within the hour that is repeated.
        check("30 1 * * *", zone, "2030-11-03T06:10Z", &["2030-11-04 06:30"]);
    }

    #[test]
    fn the_next_time_is_always_later() {
        let start = "2030-10-26T00:00Z".parse::<Timestamp>().unwrap().as_millisecond();
        for zone in
            ["Europe/Berlin", "America/New_York", "America/Havana"].map(|name| TimeZone::get(name).unwrap())
        {
            for expr in
                ["30 1 * * *", "30 2 * * *", "0 0 * * *", "*/20 * * * *", "5/15 1,2 * * *", "* * * * * *"]
            {
                let timing = Timing::new(&Schedule::Cron { expr: expr.into(), tz: None }, &zone, 0).unwrap();
                for now in (0..1500).map(|step| start + step * 600_333) {
                    assert!(timing.next(now) > Some(now), "{expr} at {now}");
                }
            }
        }
    }

    #[test]
    fn a_time_is_the_owners_unless_it_says_otherwise() {
        let (zone, now) = (TimeZone::get("Asia/Shanghai").unwrap(), "2030-01-01T00:00Z".parse().unwrap());
        let read = |written| read_time(written, &zone, now).map(|time| time.strftime("%F %R").to_string());
        for written in
            ["2030-01-02T09:00", "2030-01-02 09:00", "2030-01-02T01:00Z", "25h", "in 1d 1h", "+25H"]
        {
            assert_eq!(read(written).as_deref(), Some("2030-01-02 01:00"), "{written}");
        }
        assert_eq!([read("soon"), read("-5m"), read("")], [None, None, None]);
    }
}
