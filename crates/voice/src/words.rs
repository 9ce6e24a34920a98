//! Reading a transcript: which of it was said, and whether it calls the assistant.

/// They may come before a wake word.
const GREETINGS: [&str; 8] = ["", "hey", "hi", "hello", "ok", "okay", "嘿", "你好"];
/// They stand inside a word.
const JOINERS: [char; 3] = ['\'', '’', '-'];

/// A transcript on one line, less Whisper's remarks such as `[BLANK_AUDIO]` and `(wind blowing)`.
pub fn spoken_words(transcript: &str) -> String {
    let is_remark = |line: &str| line.starts_with(['(', '（', '*']) && line.ends_with([')', '）', '*']);
    let lines = transcript.lines().map(str::trim).filter(|line| !is_remark(line));
    let unbracketed =
        lines.flat_map(|line| line.split('[')).map(|part| part.split_once(']').map_or(part, |it| it.1));
    let words = unbracketed.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    if words.contains(char::is_alphanumeric) { words } else { String::new() }
}

/// What follows a trigger that opens a sentence. One in the middle, as in "my computer is slow", calls nobody.
pub fn after_wake_word<'a>(transcript: &'a str, triggers: &[String]) -> Option<&'a str> {
    let later =
        transcript.match_indices(['.', '!', '?', '。', '！', '？']).map(|(at, _)| transcript.split_at(at).1);
    [transcript].into_iter().chain(later).find_map(|sentence| {
        let openings = GREETINGS.iter().filter_map(|greeting| strip_phrase(sentence, greeting));
        let triggers = triggers.iter().filter(|trigger| trigger.contains(char::is_alphanumeric));
        let rests = openings.flat_map(|opening| triggers.clone().filter_map(|it| strip_phrase(opening, it)));
        rests.min_by_key(|rest| rest.len())
    })
}

/// What can be said of `sentence` through a loudspeaker without waking the device beside it.
pub fn without_wake_words<'a>(mut sentence: &'a str, triggers: &[String]) -> &'a str {
    while let Some(rest) = after_wake_word(sentence, triggers) {
        sentence = rest;
    }
    sentence
}

/// Case, spaces and punctuation are the recogniser's guesses, so they do not count.
fn strip_phrase<'a>(text: &'a str, phrase: &str) -> Option<&'a str> {
    let mut rest = text.chars();
    for wanted in phrase.chars().filter(|letter| letter.is_alphanumeric()) {
        rest.find(|letter| letter.is_alphanumeric())
            .filter(|it| it.to_lowercase().eq(wanted.to_lowercase()))?;
    }
    // Only scripts with case are taken to put spaces between their words.
    let is_cased = |letter: char| letter.is_lowercase() || letter.is_uppercase();
    let rest = rest.as_str();
    let goes_on = phrase.ends_with(is_cased) && rest.trim_start_matches(JOINERS).starts_with(is_cased);
    (!goes_on).then(|| rest.trim_start_matches(|letter: char| !letter.is_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trigger_counts_only_where_it_opens_a_sentence() {
        let triggers = ["moltbot", "Computer", "小助手", "?"].map(String::from);
        for (transcript, expected) in [
            ("computer, what time is it?", Some("what time is it?")),
            ("Hey, Molt Bot. Lights off", Some("Lights off")),
            ("That is private. Okay computer, play", Some("play")),
            ("Computer.", Some("")),
            ("你好小助手今天几号？", Some("今天几号？")),
            ("Computer今天几号", Some("今天几号")),
            ("My computer is slow", None),
            ("Computers are slow", None),
            ("Computer's broken", None),
            ("Computer’s broken", None),
            ("Computer-aided design is dull", None),
            ("Computer - lights off", Some("lights off")),
            ("", None),
        ] {
            assert_eq!(after_wake_word(transcript, &triggers), expected, "{transcript}");
        }
    }

    #[test]
    fn remarks_on_noise_are_not_words() {
        assert_eq!(spoken_words("\n [BLANK_AUDIO]\n (wind blowing)\n ..."), "");
        assert_eq!(
            spoken_words("[00:00.000 --> 00:02.000]  Call Ann (at home)\r\n now"),
            "Call Ann (at home) now"
        );
    }
}
