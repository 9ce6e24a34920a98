//! Refuses deep nesting before brush sees it: its grammars backtrack, so each level can double their time.

use brush_parser::Token;

use super::{Parsed, Refusal};

pub const MAX_DEPTH: usize = 8;

pub fn too_deep() -> Refusal {
    Refusal::Limit(format!("it is nested more than {MAX_DEPTH} deep"))
}

/// Bounds the tokenizer's recursion. Quotes are not yet known, so the bound is far above any real text.
pub fn check_line(line: &str) -> Parsed<()> {
    const MAX_OPEN: usize = 500;
    let (mut open, mut previous) = (0_usize, 0);
    for byte in line.bytes() {
        match (previous, byte) {
            (b'$', b'(' | b'{' | b'[') if open == MAX_OPEN => return Err(too_deep()),
            (b'$', b'(' | b'{' | b'[') => open += 1,
            (_, b')' | b'}' | b']') => open = open.saturating_sub(1),
            _ => {}
        }
        previous = byte;
    }
    Ok(())
}

pub fn check_tokens(tokens: &[Token]) -> Parsed<()> {
    let mut open = 0_usize;
    let mut tokens = tokens.iter();
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word, _) => check_word(word, false)?,
            Token::Operator(operator, _) => match operator.as_str() {
                "(" if open == MAX_DEPTH => return Err(too_deep()),
                "(" => open += 1,
                ")" => open = open.saturating_sub(1),
                // The tag and the document, which is checked only if it is to be expanded.
                "<<" | "<<-" => drop(tokens.nth(1)),
                _ => {}
            },
        }
    }
    Ok(())
}

/// Counts the brackets that the word grammar descends into, which leaves out those in quoted JSON or code.
pub fn check_word(word: &str, is_document: bool) -> Parsed<()> {
    let mut closers = Vec::new();
    let mut after_dollar = false;
    let mut bytes = word.bytes();
    while let Some(byte) = bytes.next() {
        let quoted = closers.last().map_or(is_document, |closer| *closer == b'"');
        let opens = after_dollar || !quoted;
        match byte {
            b'\\' => drop(bytes.next()),
            b'\'' if !quoted => drop(bytes.find(|byte| *byte == b'\'')),
            _ if closers.last() == Some(&byte) => drop(closers.pop()),
            b'"' if !quoted => closers.push(b'"'),
            b'(' if opens => closers.push(b')'),
            b'{' if opens => closers.push(b'}'),
            b'[' if opens => closers.push(b']'),
            _ => {}
        }
        if closers.iter().filter(|closer| **closer != b'"').count() > MAX_DEPTH {
            return Err(too_deep());
        }
        after_dollar = byte == b'$';
    }
    Ok(())
}
