//! Stored messages as clients of version 4 are shown them.
//!
//! Such a client meets one message up to three times: as it sends or streams it, in `session.message`, and in
//! `chat.history`. It shows all three unless the field `__openclaw` lets it tell that they are the same.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Gives `message` an id, and names the run that it belongs to.
///
/// A message holds its time, so its hash is an id that needs no storing and is the same wherever it is met.
pub fn identified(mut message: Value, run_id: Option<&str>) -> Value {
    let mut identity = json!({ "id": hex::encode(&Sha256::digest(message.to_string())[..8]) });
    if let Some(run_id) = run_id {
        identity["runId"] = run_id.into();
    }
    if let Some(fields) = message.as_object_mut() {
        fields.insert("__openclaw".into(), identity);
    }
    message
}
