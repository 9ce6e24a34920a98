//! Brace expansion. As in bash it works on the text as written, before any other expansion.

use brush_parser::word::{
    BraceExpressionMember as Member, BraceExpressionOrText as Part, parse_brace_expansions,
};

use super::{Parsed, Refusal, malformed, unsupported};

const MAX_WORDS: usize = 10_000;
const MAX_BYTES: usize = 1 << 20;

/// What the braces of one command line have yielded so far.
#[derive(Default)]
pub struct Braces {
    words: usize,
    bytes: usize,
}

impl Braces {
    pub fn expand(&mut self, word: &str) -> Parsed<Vec<String>> {
        let possible = word.contains('{') && (word.contains(',') || word.contains(".."));
        let parts = match possible {
            true => parse_brace_expansions(word, &super::lower::options()).map_err(malformed)?,
            false => None,
        };
        let Some(parts) = parts.filter(|parts| parts.iter().any(|part| matches!(part, Part::Expr(_)))) else {
            return Ok(vec![word.to_owned()]);
        };
        let words = self.product(&parts, word)?;
        self.words += words.len();
        self.bytes += bytes(&words);
        Ok(words)
    }

    fn product(&self, parts: &[Part], word: &str) -> Parsed<Vec<String>> {
        let mut heads = vec![String::new()];
        for part in parts {
            let mut tails = Vec::new();
            match part {
                Part::Text(text) => tails.push(text.clone()),
                Part::Expr(members) => {
                    let mut size = 0;
                    for member in members {
                        let more = self.member(member, word)?;
                        size += bytes(&more);
                        tails.extend(more);
                        self.allow(tails.len(), size)?;
                    }
                }
            }
            self.allow(heads.len() * tails.len(), bytes(&heads) * tails.len() + bytes(&tails) * heads.len())?;
            heads =
                heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}"))).collect();
        }
        Ok(heads)
    }

    fn member(&self, member: &Member, word: &str) -> Parsed<Vec<String>> {
        match *member {
            Member::Child(ref parts) => self.product(parts, word),
            Member::NumberSequence { start, end, increment } => {
                let width = padded_width(word, start, end);
                Ok(sequence(start, end, increment).map(|number| format!("{number:0width$}")).collect())
            }
            // Between the two cases lie a backslash and a backtick.
            Member::CharSequence { start, end, .. } if start.is_lowercase() != end.is_lowercase() => {
                unsupported(format!("the range {{{start}..{end}}}"))
            }
            Member::CharSequence { start, end, increment } => {
                let codes = sequence(u32::from(start).into(), u32::from(end).into(), increment);
                Ok(codes.map(|code| char::from(code as u8).to_string()).collect())
            }
        }
    }

    fn allow(&self, words: usize, bytes: usize) -> Parsed<()> {
        if self.words + words > MAX_WORDS || self.bytes + bytes > MAX_BYTES {
            let limit = format!("its braces expand to more than {MAX_WORDS} words or {} MB", MAX_BYTES >> 20);
            return Err(Refusal::Limit(limit));
        }
        Ok(())
    }
}

fn bytes(words: &[String]) -> usize {
    words.iter().map(String::len).sum()
}

/// Ends one past the limit at the latest.
fn sequence(start: i64, end: i64, increment: i64) -> impl Iterator<Item = i128> {
    let step = increment.unsigned_abs().max(1);
    let signed = if start <= end { i128::from(step) } else { -i128::from(step) };
    (0..=start.abs_diff(end) / step)
        .take(MAX_WORDS + 1)
        .map(move |n| i128::from(start) + i128::from(n) * signed)
}

/// The width that `{01..12}` asks for, which brush does not keep.
fn padded_width(word: &str, start: i64, end: i64) -> usize {
    let width = word.split(['{', '}']).find_map(|range| {
        let mut ends = range.split("..");
        let (first, last) = (ends.next()?, ends.next()?);
        let padded = [first, last].iter().any(|number| number.len() > 1 && number.starts_with('0'));
        (padded && first.parse() == Ok(start) && last.parse() == Ok(end)).then(|| first.len().max(last.len()))
    });
    width.unwrap_or(0).min(u8::MAX.into())
}
