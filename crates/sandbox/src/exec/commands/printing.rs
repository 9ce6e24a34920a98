//! `echo` and `printf`.

use std::iter::Peekable;
use std::slice;
use std::str::Chars;

use super::Invocation;
use crate::exec::shell::Shell;
use crate::exec::{Halt, Outcome};

/// Whose backslash escapes are meant. They differ in octal numbers and quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    Echo,
    /// Those of a `printf` format and of `$'…'`.
    C,
}

pub fn echo(shell: &mut Shell, call: &Invocation) -> Outcome {
    let is_flags = |arg: &&String| {
        arg.strip_prefix('-')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|flag| "neE".contains(flag)))
    };
    let (flags, words) = call.args.split_at(call.args.iter().take_while(is_flags).count());
    let (flags, text) = (flags.concat(), words.join(" "));
    let mut bytes =
        if flags.rfind('e') > flags.rfind('E') { unescape(&text, Escapes::Echo) } else { text.into() };
    if !flags.contains('n') {
        bytes.push(b'\n');
    }
    shell.write(&call.io.out, bytes).map(|()| 0)
}

pub fn printf(shell: &mut Shell, call: &Invocation) -> Outcome {
    let args = if call.args.first().is_some_and(|arg| arg == "--") { &call.args[1..] } else { call.args };
    let (format, values) = args.split_first().ok_or_else(|| Halt::usage("a format is needed"))?;
    if format == "-v" {
        return Err(unsupported("-v"));
    }
    let mut values = values.iter();
    let mut output = Vec::new();
    // The format is used again for as long as it takes values.
    loop {
        shell.charge(format.len())?;
        let (left, mut chars) = (values.len(), format.chars().peekable());
        while let Some(next) = chars.next() {
            match next {
                '\\' => push_escape(&mut chars, Escapes::C, &mut output),
                '%' if chars.next_if_eq(&'%').is_some() => output.push(b'%'),
                '%' => output.extend(convert(shell, &mut chars, &mut values)?),
                _ => push(next, &mut output),
            }
        }
        if values.len() == 0 || values.len() == left {
            return shell.write(&call.io.out, output).map(|()| 0);
        }
    }
}

/// Formats one value, with `format` just past the `%`.
fn convert(
    shell: &Shell,
    format: &mut Peekable<Chars>,
    values: &mut slice::Iter<String>,
) -> Outcome<Vec<u8>> {
    let flags: String = std::iter::from_fn(|| format.next_if(|flag| "-+0".contains(*flag))).collect();
    let width = digits(format, 10, 9).unwrap_or(0) as usize;
    let precision = format.next_if_eq(&'.').map(|_| digits(format, 10, 4).unwrap_or(0) as usize);
    shell.charge(width + precision.unwrap_or(0))?;

    let value = values.next().map_or("", String::as_str);
    let number = if value.is_empty() { "0" } else { value.trim() };
    let invalid = || Halt::failed(format!("{value}: invalid number"));
    let integer = || number.parse::<i64>().map_err(|_| invalid());
    let plus = if flags.contains('+') && !number.starts_with('-') { "+" } else { "" };
    let kind = format.next().unwrap_or(' ');
    let mut text: Vec<u8> = match (kind, precision) {
        ('s', _) => value.chars().take(precision.unwrap_or(usize::MAX)).collect::<String>().into(),
        ('c', None) => value.chars().take(1).collect::<String>().into(),
        ('b', None) => unescape(value, Escapes::Echo),
        ('d' | 'i', None) => format!("{plus}{}", integer()?).into(),
        ('x', None) => format!("{:x}", integer()?).into(),
        ('X', None) => format!("{:X}", integer()?).into(),
        ('o', None) => format!("{:o}", integer()?).into(),
        ('f', _) => {
            format!("{plus}{:.*}", precision.unwrap_or(6), number.parse::<f64>().map_err(|_| invalid())?)
                .into()
        }
        _ => return Err(unsupported(&format!("%{kind}"))),
    };
    let (at, filler) = if flags.contains('-') {
        (text.len(), b' ')
    } else if flags.contains('0') && !"scb".contains(kind) {
        (usize::from(matches!(text.first(), Some(b'-' | b'+'))), b'0')
    } else {
        (0, b' ')
    };
    text.splice(at..at, std::iter::repeat_n(filler, width.saturating_sub(text.len())));
    Ok(text)
}

fn unsupported(part: &str) -> Halt {
    Halt::Abort(format!("exec does not support printf's `{part}` in this form. Use the run tool."))
}

pub fn unescape(text: &str, escapes: Escapes) -> Vec<u8> {
    let (mut chars, mut output) = (text.chars().peekable(), Vec::new());
    while let Some(next) = chars.next() {
        match next {
            '\\' => push_escape(&mut chars, escapes, &mut output),
            _ => push(next, &mut output),
        }
    }
    output
}

/// Reads an escape, with `chars` just past the backslash. One that means nothing is kept as written.
fn push_escape(chars: &mut Peekable<Chars>, escapes: Escapes, output: &mut Vec<u8>) {
    if escapes == Escapes::C
        && let Some(octal) = digits(chars, 8, 3)
    {
        return output.push(octal as u8);
    }
    let Some(letter) = chars.next() else { return output.push(b'\\') };
    let byte = match letter {
        'a' => Some(0x07),
        'b' => Some(0x08),
        'e' | 'E' => Some(0x1B),
        'f' => Some(0x0C),
        'n' => Some(b'\n'),
        'r' => Some(b'\r'),
        't' => Some(b'\t'),
        'v' => Some(0x0B),
        '\\' => Some(b'\\'),
        '\'' | '"' | '?' if escapes == Escapes::C => Some(letter as u8),
        '0' => Some(digits(chars, 8, 3).unwrap_or(0) as u8),
        'x' => digits(chars, 16, 2).map(|code| code as u8),
        'u' | 'U' => match digits(chars, 16, if letter == 'u' { 4 } else { 8 }).and_then(char::from_u32) {
            Some(character) => return push(character, output),
            None => None,
        },
        _ => None,
    };
    output.push(byte.unwrap_or(b'\\'));
    if byte.is_none() {
        push(letter, output);
    }
}

fn digits(chars: &mut Peekable<Chars>, radix: u32, most: usize) -> Option<u32> {
    let digits = std::iter::from_fn(|| chars.next_if(|digit| digit.is_digit(radix))?.to_digit(radix));
    digits.take(most).reduce(|number, digit| number * radix + digit)
}

fn push(character: char, output: &mut Vec<u8>) {
    output.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
}
