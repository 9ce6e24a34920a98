//! Hashes and random bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use sha2::Digest;
use sha2::digest::common::hazmat::{SerializableState, SerializedState};

use super::{MAX_OUTPUT, invalid, too_large};
use crate::calls::Fault;

/// One step of a hash. The guest keeps the state between steps, so a file of any size can be hashed in pieces.
#[derive(Deserialize)]
pub(super) struct Step {
    algorithm: Algorithm,
    /// What the step before returned, in base64.
    state: Option<String>,
    /// Whether to return the digest instead of the state.
    finish: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

pub(super) fn hash(step: &Step, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    match step.algorithm {
        Algorithm::Md5 => advance::<md5::Md5>(step, bytes),
        Algorithm::Sha1 => advance::<sha1::Sha1>(step, bytes),
        Algorithm::Sha224 => advance::<sha2::Sha224>(step, bytes),
        Algorithm::Sha256 => advance::<sha2::Sha256>(step, bytes),
        Algorithm::Sha384 => advance::<sha2::Sha384>(step, bytes),
        Algorithm::Sha512 => advance::<sha2::Sha512>(step, bytes),
    }
}

fn advance<Hasher: Digest + SerializableState>(step: &Step, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut hasher = match &step.state {
        None => Hasher::new(),
        Some(state) => {
            let state = STANDARD.decode(state).map_err(invalid)?;
            let state = SerializedState::<Hasher>::try_from(state.as_slice()).map_err(invalid)?;
            Hasher::deserialize(&state).map_err(invalid)?
        }
    };
    hasher.update(bytes);
    Ok(if step.finish { hasher.finalize().to_vec() } else { hasher.serialize().to_vec() })
}

pub(super) fn random(length: usize) -> Result<Vec<u8>, Fault> {
    if length > MAX_OUTPUT {
        return Err(too_large());
    }
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).map_err(|error| Fault::new("EIO", format!("no random bytes: {error}")))?;
    Ok(bytes)
}
