//! What a reader sees of Discord's Markdown. Discord refuses none: what does not pair up is shown as it is.

const MARKS: [&str; 7] = ["***", "**", "__", "~~", "||", "*", "_"];

pub fn visible(markup: &str) -> String {
    let mut seen = String::new();
    let mut rest = markup;
    loop {
        if let Some((inner, after)) = enclosed(rest, seen.ends_with(char::is_alphanumeric)) {
            seen += &inner;
            rest = after;
            continue;
        }
        let escaped =
            rest.strip_prefix('\\').filter(|after| after.starts_with(|c: char| c.is_ascii_punctuation()));
        let mut chars = escaped.unwrap_or(rest).chars();
        let Some(next) = chars.next() else { return seen };
        seen.push(next);
        rest = chars.as_str();
    }
}

/// The text of the span that `text` starts with, and what follows it.
fn enclosed(text: &str, within_word: bool) -> Option<(String, &str)> {
    if let Some((code, after)) = text.strip_prefix("```").and_then(|rest| rest.split_once("```")) {
        let first_line = code.split_once('\n').filter(|(language, _)| !language.contains(' '));
        return Some((first_line.map_or(code, |(_, code)| code).trim_end_matches('\n').into(), after));
    }
    for ticks in ["``", "`"] {
        let span = text.strip_prefix(ticks).and_then(|rest| rest.split_once(ticks));
        if let Some((code, after)) = span.filter(|(code, _)| !code.is_empty()) {
            return Some((code.into(), after));
        }
    }
    MARKS.into_iter().filter(|mark| !(within_word && *mark == "_")).find_map(|mark| {
        let rest = text.strip_prefix(mark).filter(|rest| mark != "*" || !rest.starts_with(' '))?;
        let (end, _) =
            rest.match_indices(mark).find(|(at, _)| *at > 0 && rest.as_bytes()[at - 1] != b'\\')?;
        let (inner, after) = rest.split_at(end);
        Some((visible(inner), after.strip_prefix(mark)?))
    })
}
