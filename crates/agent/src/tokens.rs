//! Guesses how many tokens a text takes, erring on the high side.
//!
//! Every provider has its own tokeniser, and local models have hundreds, so none is bundled. Four characters
//! to a token, the usual guess, is several times too low for Chinese and for tables of numbers.

use std::borrow::Cow;

use moltbot_models::{Block, Message, ToolDeclaration};

/// What a provider adds around each message or declaration.
const FRAMING: u64 = 8;
/// Providers scale an image down until it costs about this much.
const IMAGE: u64 = 1600;

pub(crate) fn of_text(text: &str) -> u64 {
    text.bytes().map(tenths).sum::<u64>().div_ceil(10)
}

pub(crate) fn of_messages(messages: &[Message]) -> u64 {
    messages.iter().map(of_message).sum()
}

pub(crate) fn of_message(message: &Message) -> u64 {
    let of_block = |block: &Block| match block {
        Block::Text { text } => of_text(text),
        Block::Thinking(thinking) => of_text(&thinking.thinking),
        Block::ToolCall(call) => FRAMING + of_text(&call.name) + of_text(&call.arguments.to_string()),
        Block::Image { .. } => IMAGE,
    };
    FRAMING + message.content().iter().map(of_block).sum::<u64>()
}

pub(crate) fn of_tools(tools: &[ToolDeclaration]) -> u64 {
    let of_tool = |tool: &ToolDeclaration| {
        FRAMING + of_text(&tool.name) + of_text(&tool.description) + of_text(&tool.parameters.to_string())
    };
    tools.iter().map(of_tool).sum()
}

/// The text, or if it is over `limit`, as much of its start and its end as fits around a mark.
pub(crate) fn clip(text: &str, limit: u64) -> Cow<'_, str> {
    const MARK: &str = "\n[… the middle is left out …]\n";

    if of_text(text) <= limit {
        return text.into();
    }
    let each = limit.saturating_sub(of_text(MARK)) * 10 / 2;
    let start = text.floor_char_boundary(bytes_within(text.bytes(), each));
    let end = text.ceil_char_boundary(text.len() - bytes_within(text.bytes().rev(), each));
    [text.split_at(start).0, MARK, text.split_at(end).1].concat().into()
}

fn bytes_within(bytes: impl Iterator<Item = u8>, mut left: u64) -> usize {
    bytes.map_while(|byte| left.checked_sub(tenths(byte)).map(|rest| left = rest)).count()
}

/// A byte's share of a token. A Chinese character has three bytes, and so comes to a token and a half.
fn tenths(byte: u8) -> u64 {
    match byte {
        b'a'..=b'z' | b' ' => 3,
        b'0'..=b'9' => 10,
        _ => 5,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_clipped_text_fits_and_keeps_both_ends(middle in "[a-z0-9 \n中文𠮷]{0,300}", limit in 20..200_u64) {
            let text = format!("始{middle}终");
            let clipped = clip(&text, limit);
            prop_assert!(of_text(&clipped) <= limit);
            prop_assert!(clipped.starts_with('始') && clipped.ends_with('终'));
            prop_assert_eq!(clipped == text, of_text(&text) <= limit);
        }
    }
}
