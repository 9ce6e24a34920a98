//! Native functions for `guest/src/intl`.

use serde_json::Value;

use crate::calls::{Answer, Fault};

pub(super) fn call(name: &str, _params: Value, _body: &[u8]) -> Result<Answer, Fault> {
    Err(super::unknown(name))
}
