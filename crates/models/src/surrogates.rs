//! A server that cuts an emoji in two sends half of a surrogate pair, which `serde_json` refuses.

use std::borrow::Cow;

/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;

/// Replaces each escape of a lone surrogate in `json` by that of U+FFFD.
pub(crate) fn mend(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut next_escape = 0;
    for (at, _) in json.match_indices('\\') {
        if at < next_escape {
            continue;
        }
        next_escape = at + 2;
        match (unit_at(at), unit_at(at + ESCAPE_BYTES)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next_escape = at + 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => mended.to_mut().replace_range(at..at + ESCAPE_BYTES, "\\ufffd"),
            _ => {}
        }
    }
    mended
}
