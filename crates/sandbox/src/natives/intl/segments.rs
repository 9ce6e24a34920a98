//! Boundaries in text, for `Intl.Segmenter`.

use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "granularity", rename_all = "lowercase")]
pub(super) enum Granularity {
    Grapheme,
    Word,
    Sentence,
}

/// Returns every boundary, with the start and the end, as an index into the JavaScript string.
pub(super) fn breaks(granularity: Granularity, text: &[u8]) -> Vec<usize> {
    let units: Vec<u16> = String::from_utf8_lossy(text).encode_utf16().collect();
    match granularity {
        Granularity::Grapheme => GraphemeClusterSegmenter::new().segment_utf16(&units).collect(),
        Granularity::Word => {
            WordSegmenter::new_for_non_complex_scripts(Default::default()).segment_utf16(&units).collect()
        }
        Granularity::Sentence => SentenceSegmenter::new(Default::default()).segment_utf16(&units).collect(),
    }
}
