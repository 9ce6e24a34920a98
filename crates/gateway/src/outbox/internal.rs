//! What a model writes for itself or for the gateway, and no chat is shown.
//!
//! In code, or as a word in the middle of a sentence, the same text is the subject of the reply, and stays.

const TOKENS: [&str; 2] = ["NO_REPLY", "HEARTBEAT_OK"];
/// What models put around a token.
const DECORATION: [char; 8] = ['*', '_', '`', '"', '.', '!', '。', '\u{feff}'];
const REASONING_TAGS: [&str; 4] = ["think", "thinking", "thought", "reasoning"];
const TOOL_TAGS: [&str; 8] = [
    "tool_call",
    "tool_calls",
    "tool_result",
    "tool_response",
    "function",
    "function_calls",
    "function_results",
    "invoke",
];
/// Around the answer itself.
const ANSWER_TAG: &str = "final";
/// All that follows one of these is a call.
const CALL_MARKERS: [&str; 3] = ["[TOOL_CALLS]", "<|python_tag|>", "<|tool_call"];

/// What is left of `text` for people to read, which may be nothing.
pub fn presentable(text: &str) -> String {
    let untagged = without_markup(text);
    let mut is_code = false;
    let lines = untagged.split_inclusive('\n').filter(|line| {
        is_code ^= line.trim_start().starts_with("```");
        is_code || !is_token(line)
    });
    without_outer_tokens(&lines.collect::<String>()).to_owned()
}

/// Of a text that is still growing, the part whose meaning is settled: its last word may become a token or a tag.
pub(super) fn settled(text: &str) -> &str {
    let words = without_last_word(text);
    // Only its first attribute tells `<function name=` from `<function f at 0x7f>`.
    match words.strip_suffix(' ').and_then(|words| words.rsplit_once('<')) {
        Some((before, name)) if name.chars().all(is_in_tag_name) => before,
        _ => words,
    }
}

fn is_in_tag_name(character: char) -> bool {
    character.is_ascii_alphabetic() || matches!(character, '_' | ':')
}

fn without_last_word(text: &str) -> &str {
    text.trim_end_matches(|character: char| character.is_ascii_graphic())
}

fn is_token(word: &str) -> bool {
    TOKENS.iter().any(|token| word.trim().trim_matches(DECORATION).eq_ignore_ascii_case(token))
}

fn without_outer_tokens(text: &str) -> &str {
    let is_gap = |character: char| !character.is_ascii_graphic();
    let mut text = text.trim();
    loop {
        let (first, after) = text.split_at(text.find(is_gap).unwrap_or(text.len()));
        let (before, last) = text.split_at(without_last_word(text).len());
        text = match (is_token(first.trim_end_matches([':', ','])), is_token(last)) {
            (true, _) => after.trim_start_matches('。').trim_start(),
            (_, true) => before.trim_end(),
            _ => return text,
        };
    }
}

fn without_markup(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['`', '<', '[']) {
        let (before, from) = rest.split_at(at);
        kept.push_str(before);
        if CALL_MARKERS.iter().any(|marker| from.starts_with(marker)) {
            return kept;
        }
        rest = match Tag::at(from) {
            Some(Tag { name, is_closing: false, after }) if name != ANSWER_TAG => {
                // A block that is never closed runs to the end.
                let mut tags = after.match_indices("</").filter_map(|(at, _)| Tag::at(after.split_at(at).1));
                tags.find(|tag| tag.name == name).map_or("", |tag| tag.after)
            }
            Some(Tag { name, after, .. }) => {
                // Some servers put the opening tag in the prompt, so the reply begins inside the block.
                if REASONING_TAGS.contains(&name) {
                    kept.clear();
                }
                after
            }
            None => {
                let (literal, after) = from.split_at(code_length(from).max(1));
                kept.push_str(literal);
                after
            }
        };
    }
    kept + rest
}

/// The bytes of the code span or block that `text` begins with, or of backticks that open none.
fn code_length(text: &str) -> usize {
    let (ticks, body) = text.split_at(text.len() - text.trim_start_matches('`').len());
    let (is_block, end) = (ticks.len() >= 3, body.find(ticks));
    match end.filter(|&end| is_block || !body.split_at(end).0.contains("\n\n")) {
        Some(end) => end + 2 * ticks.len(),
        None if is_block => text.len(),
        None => ticks.len(),
    }
}

struct Tag<'a> {
    name: &'static str,
    is_closing: bool,
    after: &'a str,
}

impl<'a> Tag<'a> {
    /// The known tag that `text` begins with. Its end need not have arrived.
    fn at(text: &'a str) -> Option<Self> {
        let inner = text.strip_prefix('<')?;
        let (inner, is_closing) = inner.strip_prefix('/').map_or((inner, false), |inner| (inner, true));
        let end = inner.find(|character| !is_in_tag_name(character))?;
        let (written, rest) = inner.split_at(end);
        let unprefixed = written.rsplit(':').next()?;
        let mut known = REASONING_TAGS.into_iter().chain(TOOL_TAGS).chain([ANSWER_TAG]);
        let name = known.find(|name| name.eq_ignore_ascii_case(unprefixed))?;
        // Python prints `<function f at 0x7f>`, which is no tag.
        let is_tag = rest.starts_with(['>', '=']) || rest.starts_with(" name=") || rest.starts_with(" id=");
        is_tag.then(|| Self { name, is_closing, after: rest.split_once('>').map_or("", |(_, after)| after) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HIDDEN: [(&str, &str); 9] = [
        ("HEARTBEAT_OK", ""),
        ("**no_reply**.\n", ""),
        ("HEARTBEAT_OK: 好的。NO_REPLY", "好的。"),
        ("Looking.\n\nNO_REPLY\nFound it.", "Looking.\n\nFound it."),
        ("Well. <THINKING>a secret\nplan</thinking>Yes.", "Well. Yes."),
        ("<think>a secret</think><final>Yes.</final>", "Yes."),
        ("One moment. <tool_call>{\"name\": \"secret\"", "One moment."),
        ("A <function=read>a secret</function>B <x:invoke name=\"secret\"></x:invoke>C", "A B C"),
        ("So [TOOL_CALLS] [{\"name\": \"secret\"}]", "So"),
    ];

    #[test]
    fn internal_text_is_in_no_reply_and_no_preview() {
        for (text, expected) in HIDDEN {
            assert_eq!(presentable(text), expected);
            for (end, _) in text.char_indices() {
                let preview = presentable(settled(text.split_at(end).0));
                assert!(expected.starts_with(&preview), "{preview:?} from {text:?}");
            }
        }
        assert_eq!(presentable("a secret</think>Yes."), "Yes.");
    }

    #[test]
    fn the_same_words_stay_where_they_are_the_subject() {
        for text in [
            "Say NO_REPLY to be silent.",
            "Models write `<think>` first.",
            "```xml\n<tool_call>x</tool_call>\nNO_REPLY\n```",
            "It printed <function main at 0x7f>, and a < b [1] `",
        ] {
            assert_eq!(presentable(text), text);
        }
    }
}
