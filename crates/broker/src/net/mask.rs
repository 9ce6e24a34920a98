//! Hiding the values of secrets in text that leaves the broker.
//!
//! This catches an echo or a slip, in the spellings that servers and programs commonly use. It cannot catch a
//! value that was disguised on purpose, which is why programs never hold one.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::secrets::url_encode;

/// Anything shorter turns up in ordinary text.
const MIN_SECRET_BYTES: usize = 4;
/// Local model servers are given keys such as `none` and `ollama`, which are words and no secrets.
const MIN_KEY_BYTES: usize = 8;
const MIN_BASE64_BYTES: usize = 6;

/// Replaces each known value with `[secret:NAME]`. Clones share what they know, now and later.
#[derive(Clone, Default)]
pub struct Masker(Arc<RwLock<Known>>);

/// Masks a text that arrives in pieces, even where a value is split between two.
pub struct MaskStream {
    masker: Masker,
    held: Vec<u8>,
}

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    /// Each spelling with its mask, in the order of the searcher's patterns.
    masks: Vec<(String, String)>,
    searcher: Option<AhoCorasick>,
}

impl Masker {
    /// Adds a key of Moltbot's own, such as a model's key or the gateway's token.
    pub fn add(&self, name: &str, value: &str) {
        if value.trim().len() >= MIN_KEY_BYTES {
            self.add_secret(name, value.trim());
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.read(|known| match &known.searcher {
            Some(searcher) if searcher.is_match(bytes) => Cow::Owned(known.mask(bytes, true).0),
            _ => Cow::Borrowed(bytes),
        })
    }

    pub fn stream(&self) -> MaskStream {
        MaskStream { masker: self.clone(), held: Vec::new() }
    }

    pub(super) fn add_secret(&self, name: &str, value: &str) {
        if value.len() < MIN_SECRET_BYTES || self.read(|known| known.values.contains(value)) {
            return;
        }
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let added = spellings(value).into_iter().map(|spelling| (spelling, format!("[secret:{name}]")));
        let masks: BTreeMap<_, _> = added.chain(known.masks.iter().cloned()).collect();
        match AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(masks.keys()) {
            Ok(searcher) => {
                known.values.insert(value.to_owned());
                known.masks = masks.into_iter().collect();
                known.searcher = Some(searcher);
            }
            Err(error) => {
                // The log is masked too, and would wait for this lock.
                drop(known);
                tracing::error!("{name} is too long to be masked: {error}");
            }
        }
    }

    fn read<T>(&self, look: impl FnOnce(&Known) -> T) -> T {
        look(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl MaskStream {
    /// Returns what is safe to pass on. Only an ending that could be the start of a value is held back, so
    /// pieces that are valid UTF-8 give results that are too.
    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(piece);
        let (masked, used) = self.masker.read(|known| known.mask(&self.held, false));
        self.held.drain(..used);
        masked
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> Vec<u8> {
        self.masker.mask_bytes(&std::mem::take(&mut self.held)).into_owned()
    }
}

impl Known {
    /// The masked bytes, and how much of the input they stand for: all of it if it is `complete`.
    fn mask(&self, bytes: &[u8], complete: bool) -> (Vec<u8>, usize) {
        let undecided = |from| if complete { bytes.len() } else { self.unfinished_value(bytes, from) };
        let mut masked = Vec::with_capacity(bytes.len());
        let (mut used, mut end) = (0, undecided(0));
        for found in self.searcher.iter().flat_map(|searcher| searcher.find_iter(bytes)) {
            if found.start() >= end {
                break;
            }
            masked.extend_from_slice(&bytes[used..found.start()]);
            masked.extend_from_slice(self.masks[found.pattern().as_usize()].1.as_bytes());
            used = found.end();
            if used > end {
                end = undecided(used);
            }
        }
        masked.extend_from_slice(&bytes[used..end]);
        (masked, end)
    }

    /// The first place, at or after `from`, where the rest of `bytes` could grow into a spelling.
    fn unfinished_value(&self, bytes: &[u8], from: usize) -> usize {
        let start_of = |(spelling, _): &(String, String)| {
            let earliest = from.max((bytes.len() + 1).saturating_sub(spelling.len()));
            (earliest..bytes.len()).find(|&start| spelling.as_bytes().starts_with(&bytes[start..]))
        };
        self.masks.iter().filter_map(start_of).min().unwrap_or(bytes.len())
    }
}

/// The value as it is, and as it looks inside a URL, a JSON string or base64.
pub(super) fn spellings(value: &str) -> BTreeSet<String> {
    let in_url = url_encode(value);
    let in_json = serde_json::Value::from(value).to_string();
    let in_json = in_json.get(1..in_json.len() - 1).unwrap_or(value);
    let mut all = BTreeSet::from([
        value.to_owned(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        in_url.replace("%2F", "/"),
        as_javascript_encodes(&in_url),
        in_url,
        in_json.replace('/', "\\/"),
        as_ascii_json(in_json),
        in_json.to_owned(),
    ]);
    // Inside a longer text the value starts at any of three offsets, and shares its outer digits with its neighbours.
    let inner = (0..3).map(|offset| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
        let own_digits = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
        encoded.get(own_digits).unwrap_or_default().to_owned()
    });
    for encoded in inner.chain([STANDARD_NO_PAD.encode(value)]).filter(|text| text.len() >= MIN_BASE64_BYTES)
    {
        all.insert(encoded.replace('+', "-").replace('/', "_"));
        all.insert(encoded);
    }
    all
}

/// `encodeURIComponent` leaves five more characters alone.
fn as_javascript_encodes(in_url: &str) -> String {
    ["!", "'", "(", ")", "*"]
        .iter()
        .fold(in_url.to_owned(), |text, kept| text.replace(&url_encode(kept), kept))
}

fn as_ascii_json(in_json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    in_json.encode_utf16().map(escape).collect()
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}
