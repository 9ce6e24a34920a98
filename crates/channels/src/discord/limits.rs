//! Discord's rate limits, as its answers announce them.
//!
//! Routes share buckets, and each bucket is counted apart for each channel or server.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::header::HeaderMap;

use crate::{Error, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Route {
    /// The method and the path, without its ids.
    name: String,
    /// The channel or server.
    resource: String,
    /// The answer to a press has three seconds, and counts towards no limit.
    is_exempt: bool,
}

#[derive(Default)]
pub(super) struct Limits {
    bucket_of_route: HashMap<String, String>,
    empty_until: HashMap<(String, String), Instant>,
    all_until: Option<Instant>,
}

impl Route {
    pub fn of(method: &Method, path: &[&str]) -> Self {
        let (ids, words): (Vec<&str>, Vec<&str>) = path.iter().partition(|segment| super::is_id(segment));
        Self {
            name: format!("{method} {}", words.join("/")),
            resource: ids.first().copied().unwrap_or_default().into(),
            is_exempt: path.starts_with(&["interactions"]),
        }
    }
}

impl Limits {
    pub fn check(&self, route: &Route) -> Result<()> {
        let left = |until: Option<&Instant>| until?.checked_duration_since(Instant::now());
        match (left(self.all_until.as_ref()), left(self.empty_until.get(&self.key(route)))) {
            _ if route.is_exempt => Ok(()),
            (Some(wait), _) => Err(Error::RateLimited { wait, whole_account: true }),
            (None, Some(wait)) => Err(Error::RateLimited { wait, whole_account: false }),
            (None, None) => Ok(()),
        }
    }

    pub fn learn(&mut self, route: &Route, headers: &HeaderMap) {
        if let Some(bucket) = header(headers, "x-ratelimit-bucket").filter(|_| !route.is_exempt) {
            self.bucket_of_route.insert(route.name.clone(), bucket.into());
        }
        let refill =
            header(headers, "x-ratelimit-reset-after").and_then(|after| seconds(after.parse().ok()?));
        if let (Some("0"), Some(refill)) = (header(headers, "x-ratelimit-remaining"), refill) {
            self.pause(Some(route), refill);
        }
    }

    /// With no route, every call must wait.
    pub fn pause(&mut self, route: Option<&Route>, wait: Duration) {
        let now = Instant::now();
        self.empty_until.retain(|_, until| *until > now);
        match route {
            Some(route) => self.empty_until.extend([(self.key(route), now + wait)]),
            None => self.all_until = Some(now + wait),
        }
    }

    fn key(&self, route: &Route) -> (String, String) {
        (self.bucket_of_route.get(&route.name).unwrap_or(&route.name).clone(), route.resource.clone())
    }
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub(super) fn seconds(count: f64) -> Option<Duration> {
    Some(Duration::try_from_secs_f64(count).ok()?.min(LONGEST_WAIT))
}
