//! What a marked session's request is asked about: whatever in it the model could have filled with data.

use moltbot_policy::Hazard;
use moltbot_policy::net::{Purpose, is_plain_header};

use super::hop::Hop;
use crate::gate::{Deed, MAX_SHOWN_BYTES, Request};
use crate::{Error, Run};

/// Which parts of a request the model wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Written {
    All,
    /// Its headers are Moltbot's own.
    Address,
    /// A search: the owner chose the engine, and only the caller can tell its results from its echo of the query.
    Query,
}

impl Written {
    /// The headers that the model wrote. A name and a password in the address have become one.
    fn headers(self, hop: &Hop) -> impl Iterator<Item = (&str, &str)> {
        hop.headers().filter(move |(name, _)| self == Self::All || *name == "authorization")
    }
}

impl Run {
    /// Gets a marked run leave for a hop, before its host is even looked up. Answers whether its redirects may be
    /// followed freely: not if unread words went to a granted host, which may pass them on to any other.
    pub(super) async fn vet(
        &self,
        hop: &Hop,
        request: &Request,
        written: Written,
        has_secret: bool,
    ) -> Result<bool, Error> {
        let (gate, purpose) = (self.gate(), hop.purpose());
        if !gate.is_wary() {
            return Ok(true);
        }
        let is_plain = written.headers(hop).all(|(name, value)| is_plain_header(name, value));
        let only_reads = purpose == Purpose::Read && is_plain;
        if only_reads && self.was_given(&hop.url).await? {
            return Ok(true);
        }
        // The owner named this host: for the search, for the secret, or in a message.
        let is_named = written == Written::Query || has_secret || only_reads && self.is_named(&hop.url);
        let hazard = (!is_named).then(|| Hazard::Composed(hop.target.clone()));
        let deed = || Deed::new(hazard, in_full(hop, written));
        let was_read = gate
            .require_deed(request.clone(), deed, |policy, grants| {
                policy.decide_net(&hop.target, purpose, grants)
            })
            .await?;
        if !was_read && written != Written::Query {
            let head = &hop.url[url::Position::BeforePath..];
            let headers = hop.header_values().map(str::as_bytes);
            [head.as_bytes(), &hop.body[..]]
                .into_iter()
                .chain(headers)
                .for_each(|part| gate.expect_echo(part));
        }
        Ok(was_read)
    }
}

fn in_full(hop: &Hop, written: Written) -> String {
    let mut text = format!("{} {}\n", hop.method, hop.url);
    text.extend(written.headers(hop).map(|(name, value)| format!("{name}: {value}\n")));
    match std::str::from_utf8(&hop.body) {
        Ok("") => text,
        Ok(body) => format!("{text}\n{body}"),
        Err(_) => {
            let start = String::from_utf8_lossy(hop.body.get(..MAX_SHOWN_BYTES / 4).unwrap_or(&hop.body));
            format!("{text}\n[{} bytes that are not text. They begin:]\n{start}", hop.body.len())
        }
    }
}
