//! Bytes to text, where bytes that are not the encoding are an error.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::invalid;
use crate::calls::Fault;

/// A byte order mark outranks `label`, and the default is UTF-8. `advice` ends the error.
pub fn decode<'a>(bytes: &'a [u8], label: Option<&str>, advice: &str) -> Result<Cow<'a, str>, Fault> {
    let (text, used, malformed) = label.map_or(Ok(UTF_8), encoding)?.decode(bytes);
    if malformed {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(Fault::new("EILSEQ", format!("line {line} is not {} text. {advice}", used.name())));
    }
    Ok(text)
}

pub fn encoding(label: &str) -> Result<&'static Encoding, Fault> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| invalid(format!("there is no encoding named {label:?}")))
}

/// The number of the line that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let ends_line =
        |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    1 + (0..offset.min(bytes.len())).filter(ends_line).count()
}

/// The advice for formats that take no `encoding` option.
pub const DECODE_FIRST: &str = "Decode it first, as with new TextDecoder(\"gbk\").decode(bytes).";
/// The advice for those that do.
pub const NAME_ENCODING: &str = "Name its encoding, as in { encoding: \"gbk\" } or \"windows-1252\".";
