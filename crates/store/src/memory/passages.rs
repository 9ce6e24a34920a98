//! Cuts a note into passages: short enough to quote, and never across a heading.

use std::ops::RangeInclusive;

const MAX_CHARS: usize = 700;
/// The pieces of an overlong line overlap by this much, so that no word is lost at a cut.
const OVERLAP_CHARS: usize = 40;

/// Each passage, with its lines counted from 1.
pub(super) fn split(note: &str) -> Vec<(RangeInclusive<u32>, String)> {
    let mut passages: Vec<(RangeInclusive<u32>, String)> = Vec::new();
    let mut room = 0;
    for (number, line) in (1..).zip(note.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let length = line.chars().count();
        match passages.last_mut() {
            Some((lines, text)) if length < room && !line.starts_with('#') => {
                text.extend(["\n", line]);
                *lines = *lines.start()..=number;
                room -= length + 1;
            }
            _ => {
                let chars: Vec<char> = line.chars().collect();
                let starts =
                    (0..length.saturating_sub(OVERLAP_CHARS).max(1)).step_by(MAX_CHARS - OVERLAP_CHARS);
                passages.extend(
                    starts.map(|start| (number..=number, chars[start..].iter().take(MAX_CHARS).collect())),
                );
                room = MAX_CHARS.saturating_sub(length);
            }
        }
    }
    passages
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_word_is_in_a_short_passage_that_cites_its_line(
            lines in prop::collection::vec("#?([a-z记事😀]{1,9} ){0,250}|[a-z ]{0,60}", 0..12),
        ) {
            let passages = split(&lines.join("\r\n"));
            prop_assert!(passages.iter().all(|(_, text)| text.chars().count() <= MAX_CHARS));
            for (number, line) in (1..).zip(&lines) {
                for word in line.split_whitespace().filter(|word| word.chars().count() <= OVERLAP_CHARS) {
                    prop_assert!(passages.iter().any(|(lines, text)| lines.contains(&number) && text.contains(word)));
                }
            }
        }
    }
}
