//! Words for the full-text index, in scripts that put no spaces between them too.
//!
//! SQLite would take a Chinese sentence for one word, and its trigrams miss words of two characters. So each such
//! character is indexed as a word, and a query looks for them side by side.

/// More terms than this make a search slower and no better.
const MAX_TERMS: usize = 64;
/// They are in nearly every passage, so ranking by them costs much and tells little.
const COMMON: &str = "a about an and are as at be by did do does for from had has have how i in is it me my of on or \
                      our that the this to was we were what when where which who why with you your";

pub(super) fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars().map(narrow) {
        if is_unspaced(c) { spaced.extend([' ', c, ' ']) } else { spaced.push(c) }
    }
    spaced
}

/// An FTS5 expression for any of the query's terms. Each is quoted, so none is taken for an operator.
pub(super) fn expression(query: &str) -> Option<String> {
    let query: Vec<char> = query.chars().map(narrow).collect();
    let mut terms: Vec<String> = Vec::new();
    // `2026-03-01` and `bob@example.org` stay whole, and are looked for as phrases.
    for word in query.split(|c| !c.is_alphanumeric() && !matches!(c, '-' | '.' | '@' | '_')) {
        for run in word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            terms.push(run.iter().collect());
            if is_unspaced(run[0]) && run.len() > 2 {
                // It may be a whole question, whose words are mostly pairs.
                terms.extend(run.windows(2).map(String::from_iter));
            }
        }
    }
    terms.retain(|term| term.contains(char::is_alphanumeric));
    let is_common = |term: &String| COMMON.split_whitespace().any(|word| word.eq_ignore_ascii_case(term));
    if !terms.iter().all(is_common) {
        terms.retain(|term| !is_common(term));
    }
    let quoted: Vec<String> =
        terms.iter().take(MAX_TERMS).map(|term| format!("\"{}\"", spaced(term))).collect();
    (!quoted.is_empty()).then(|| quoted.join(" OR "))
}

/// Chinese characters, kana, and Hangul, whose words take particles without a space.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{323af}')
}

/// Input methods often type letters and digits at full width.
fn narrow(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(c as u32 - ('！' as u32 - '!' as u32)).unwrap_or(c),
        _ => c,
    }
}
