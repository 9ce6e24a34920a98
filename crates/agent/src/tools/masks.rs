//! A model reads files with their secrets masked. This keeps it from saving a mask over the value.

use moltbot_broker::Run;

use super::output::Failure;

const MASK_START: &str = "[secret:";
/// Far more than a model could have read and be writing back.
const MAX_CHECKED_BYTES: u64 = 16 << 20;

/// Fails if one of `texts` has a mask that stands for a value in the file at `path`.
pub(super) async fn refuse(run: &Run, path: &str, texts: &[&str]) -> Result<(), Failure> {
    if !texts.iter().any(|text| text.contains(MASK_START)) {
        return Ok(());
    }
    // The write that follows reports a file that cannot be reached.
    let Ok(present) = run.read(path, 0, Some(MAX_CHECKED_BYTES)).await else { return Ok(()) };
    if run.masker().mask_bytes(&present) == present {
        return Ok(());
    }
    Err(Failure::invalid(format!(
        "{path} was not changed: where you see {MASK_START}…] it holds a real value, which this would destroy. \
         Use edit on the text around the mask, or change the file with run, which reads it unmasked."
    )))
}
