//! Where to part the history that is summarised from the history that stays.

use moltbot_models::Message;

use super::limits::Limits;
use crate::tokens;

/// A longer history, such as an imported one, takes several compactions. Each is stored, so that running out
/// of time never means starting over.
const MAX_CHUNKS: u64 = 6;

/// How much of the history a compaction is to take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// A turn is going on, and needs its latest messages.
    Older,
    All,
}

/// The number of messages to summarise. A call is never parted from its results, and what stays begins with
/// a message that `has_id`, as the transcript must name it.
pub(super) fn cut(
    messages: &[Message],
    has_id: impl Fn(usize) -> bool,
    limits: Limits,
    extent: Extent,
) -> usize {
    let sizes: Vec<_> = messages.iter().map(tokens::of_message).collect();
    let total: u64 = sizes.iter().sum();
    // Each place where the history can be parted, with the size of what follows it.
    let mut places = Vec::new();
    let mut rest = total;
    for (at, message) in messages.iter().enumerate() {
        if !matches!(message, Message::ToolResult(_)) && has_id(at) {
            places.push((at, rest));
        }
        rest -= sizes[at];
    }

    let wanted = match (extent, places.last()) {
        (Extent::Older, Some(&(latest, size))) if fits_alone(&messages[latest], size, limits) => {
            // After an overflow the history may be short, and must still shrink.
            let kept = limits.kept().min(total / 2);
            places.iter().find(|&&(_, rest)| rest <= kept).map_or(latest, |&(at, _)| at)
        }
        _ => messages.len(),
    };
    let is_past_a_pass = |&&(_, rest): &&(usize, u64)| total - rest > limits.chunk() * MAX_CHUNKS;
    places.iter().find(is_past_a_pass).map_or(wanted, |&(at, _)| at.min(wanted))
}

/// Whether the latest step fits beside a summary and, unless it is the user's message, the copy of that.
fn fits_alone(first: &Message, size: u64, limits: Limits) -> bool {
    let copy = if matches!(first, Message::User(_)) { 0 } else { limits.one_text() };
    size + copy + limits.summary() <= limits.room
}

#[cfg(test)]
mod tests {
    use moltbot_models::{AssistantMessage, Block, ToolCall};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn history(steps: &[(usize, usize)]) -> Vec<Message> {
        let mut messages = Vec::new();
        for &(calls, length) in steps {
            let (text, call) = ("文".repeat(length), ToolCall::default());
            if calls == 0 {
                messages.push(Message::user(text));
                continue;
            }
            let content = vec![Block::ToolCall(call.clone()); calls];
            messages.push(Message::Assistant(AssistantMessage { content, ..AssistantMessage::default() }));
            messages.extend(vec![Message::tool_result(&call, vec![Block::text(text)], false); calls]);
        }
        messages
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn cuts_keep_calls_with_results_and_end_in_a_history_that_fits(
            steps in prop::collection::vec((0..4_usize, 0..5000_usize), 1..20),
        ) {
            let limits = Limits::new(16_384, None, None, 4000);
            let mut messages = history(&steps);
            while tokens::of_messages(&messages) + limits.summary() > limits.room {
                let at = cut(&messages, |_| true, limits, Extent::Older);
                prop_assert!(at > 0);
                messages.drain(..at);
                prop_assert!(!matches!(messages.first(), Some(Message::ToolResult(_))));
            }
        }
    }
}
