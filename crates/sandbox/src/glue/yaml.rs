//! YAML, to and from JSON.

use serde_json::Value;

use super::files::broken;
use super::invalid;
use super::text::{self, DECODE_FIRST};
use crate::calls::Fault;
use crate::run::Stream;
use crate::worker::Link;

const MAX_NODES: usize = 2_000_000;
/// What aliases may repeat in all: a scalar is one event, and a list or a map two more than it holds.
const MAX_REPEATED_EVENTS: usize = 100_000;
const MAX_DOCUMENTS: usize = 100_000;

/// An application's own tags, such as `!secret`, for which JSON has no place.
#[derive(PartialEq, Eq)]
enum Tags {
    Refused,
    Dropped,
}

/// Every document that holds something, as a JSON array.
pub fn parse(link: &Link, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let text = text::decode(body, None, DECODE_FIRST)?;
    let documents = documents(&text, Tags::Refused).or_else(|refusal| {
        let documents = documents(&text, Tags::Dropped)?;
        let first = refusal.message.lines().next().unwrap_or_default();
        let note = format!("yaml.parse: tags were dropped, so writing this back would change it ({first})\n");
        link.output(Stream::Stderr, note.as_bytes()).map(|()| documents).map_err(broken)
    })?;
    serde_json::to_vec(&documents).map_err(invalid)
}

fn documents(text: &str, tags: Tags) -> Result<Vec<Value>, Fault> {
    let options = serde_saphyr::options! {
        // As in YAML 1.2, `no` is a word, and Norway's code.
        strict_booleans: true,
        reject_unsupported_tags: tags == Tags::Refused,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED_EVENTS },
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            max_documents: MAX_DOCUMENTS,
            // Real files use one anchor many times, and the limit on what aliases repeat stops a bomb.
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| invalid(error.render_with_formatter(&serde_saphyr::UserMessageFormatter)))
}

pub fn write(json: &[u8]) -> Result<Vec<u8>, Fault> {
    let value: Value = serde_json::from_slice(json).map_err(invalid)?;
    Ok(serde_saphyr::to_string(&value).map_err(invalid)?.into_bytes())
}
