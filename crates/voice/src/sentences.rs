//! Cuts a reply that streams in as Markdown into sentences that can be read aloud.
//!
//! Unicode's sentence rules need to see the next sentence, and know nothing of code. Waiting for either would delay
//! the first sound.

use pulldown_cmark::{Event, Options, Parser, Tag};

/// A longer run of text is cut at its next space, or at twice this if it has none.
const LONG_CHARS: usize = 300;
const STOPS: [char; 4] = ['.', '!', '?', '…'];
/// No space follows these.
const WIDE_STOPS: [char; 4] = ['。', '！', '？', '；'];
const CLOSERS: [char; 8] = ['"', '\'', '”', '’', ')', '*', '_', '」'];
const ABBREVIATIONS: [&str; 9] = ["mr", "mrs", "ms", "dr", "prof", "st", "vs", "e.g", "i.e"];

#[derive(Default)]
pub struct Sentences {
    pending: String,
    is_inside_line: bool,
    /// The marks that opened the block of code which is being skipped.
    fence: Option<String>,
}

impl Sentences {
    /// Takes the next piece of the reply, and gives the sentences that it completes.
    pub fn push(&mut self, piece: &str) -> Vec<String> {
        let text = std::mem::take(&mut self.pending) + piece;
        let (mut rest, mut sentences) = (text.as_str(), Vec::new());
        loop {
            let fence = if self.is_inside_line { None } else { fence_of(rest) };
            if fence.is_some() || self.fence.is_some() {
                let Some((_, after)) = rest.split_once('\n') else { break };
                self.fence = match self.fence.take() {
                    Some(open) => Some(open).filter(|open| !fence.is_some_and(|it| it.starts_with(open))),
                    None => fence.map(str::to_owned),
                };
                rest = after;
            } else {
                let Some((sentence, after)) = end_of_sentence(rest).map(|at| rest.split_at(at)) else {
                    break;
                };
                self.is_inside_line = !sentence.ends_with('\n');
                sentences.extend(aloud(sentence));
                rest = after;
            }
        }
        self.pending = rest.to_owned();
        sentences
    }

    /// The reply has paused, as it does for a tool, so a full stop need not wait for its space.
    pub fn pause(&mut self) -> Vec<String> {
        if self.pending.trim_end_matches(CLOSERS).ends_with(STOPS) { self.push(" ") } else { Vec::new() }
    }

    pub fn finish(&mut self) -> Vec<String> {
        self.push("\n")
    }
}

fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t', '>']);
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    line.strip_suffix(line.trim_start_matches(mark)).filter(|marks| marks.len() >= 3)
}

fn end_of_sentence(text: &str) -> Option<usize> {
    let (mut in_code, mut in_link) = (false, false);
    for (count, (at, letter)) in text.char_indices().enumerate() {
        match letter {
            '`' => in_code = !in_code,
            '[' | ']' => in_link = letter == '[',
            _ => {}
        }
        let is_space = letter.is_whitespace();
        let is_end = WIDE_STOPS.contains(&letter) || (is_space && is_complete(text.split_at(at).0));
        let is_long = count >= if is_space { LONG_CHARS } else { 2 * LONG_CHARS };
        if letter == '\n' || is_long || (is_end && !in_code && !in_link) {
            return Some(at + letter.len_utf8());
        }
    }
    None
}

fn is_complete(text: &str) -> bool {
    let Some(body) = text.trim_end_matches(CLOSERS).strip_suffix(STOPS) else { return false };
    let last_word = body.rsplit([' ', '(']).next().unwrap_or_default();
    // A list's number has no letters.
    body.contains(char::is_alphabetic) && !ABBREVIATIONS.iter().any(|it| it.eq_ignore_ascii_case(last_word))
}

/// The words of a piece of Markdown, if it has any.
fn aloud(markdown: &str) -> Option<String> {
    let is_name = |code: &str| code.chars().all(|it| it.is_alphanumeric() || matches!(it, '.' | '-' | '_'));
    let mut text = String::new();
    for event in Parser::new_ext(markdown.trim(), Options::ENABLE_TASKLISTS) {
        match event {
            Event::Text(words) => text.push_str(&words),
            // An answer such as "42." is a list to Markdown.
            Event::Start(Tag::List(Some(number))) => text.extend([number.to_string().as_str(), ". "]),
            Event::Code(code) if is_name(&code) => text.push_str(&code),
            _ => {}
        }
    }
    // Emphasis that spans sentences is not recognised as such.
    let text =
        text.replace(['*', '`', '~'], "").trim_matches('|').replace(" |", ",").replace(['|', '_'], " ");
    let words: Vec<_> = text.split_whitespace().map(without_address).filter(|it| !it.is_empty()).collect();
    Some(words.join(" ")).filter(|sentence| sentence.contains(char::is_alphanumeric))
}

/// Chinese puts no space around an address.
fn without_address(word: &str) -> String {
    let Some(at) = word.find("https://").or_else(|| word.find("http://")) else { return word.to_owned() };
    let (before, address) = word.split_at(at);
    before.to_owned() + address.trim_start_matches(|letter: char| letter.is_ascii())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read<'a>(pieces: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut sentences = Sentences::default();
        let complete: Vec<_> = pieces.into_iter().flat_map(|piece| sentences.push(piece)).collect();
        [complete, sentences.finish()].concat()
    }

    #[test]
    fn only_words_are_read() {
        for (reply, expected) in [
            ("Dr. Li paid 3.50. Really? Yes", &["Dr. Li paid 3.50.", "Really?", "Yes"][..]),
            ("42.\nWhen? 1969. In July.", &["42.", "When?", "1969. In July."]),
            ("今天晴。要带伞吗？见https://a.b/c。", &["今天晴。", "要带伞吗？", "见。"]),
            (
                "# Plan\r\n1. **Go. Now.** See [it. Here](http://a.b)",
                &["Plan", "1. Go.", "Now.", "See it. Here"],
            ),
            ("Run:\n````sh\nls. x\n```\n````\nOpen `a.txt` `f(x. y)`", &["Run:", "Open a.txt"]),
            ("| a | b |\n|---|---|\n---\n```\nunclosed", &["a, b"]),
        ] {
            assert_eq!(read([reply]), expected);
        }
    }

    #[test]
    fn a_pause_releases_only_a_whole_sentence() {
        let mut sentences = Sentences::default();
        assert!(sentences.push("Let me lo").is_empty() && sentences.pause().is_empty());
        assert!(sentences.push("ok.").is_empty());
        assert_eq!(sentences.pause(), ["Let me look."]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn how_a_reply_is_cut_changes_nothing(reply in "([a好1 .。\n`*\\[\\]>]|```|\n```\n){0,60}") {
            prop_assert_eq!(read(reply.split_inclusive(|_| true)), read([reply.as_str()]));
        }
    }
}
