//! POSIX regular expressions, with GNU's additions, in the syntax of the `regex` crate.

use std::iter::Peekable;
use std::str::Chars;

/// Operators in an extended expression, and plain text in a basic one; a backslash turns that round.
const SWITCHED: &str = "(){}|+?";

/// `None` for what has no equal, such as a back-reference.
pub fn translate(pattern: &str, is_extended: bool) -> Option<String> {
    let (mut regex, mut rest) = (String::new(), pattern.chars().peekable());
    // Whether there is nothing yet to repeat, and whether the last token was an operator that repeats.
    let (mut at_start, mut repeats) = (true, false);
    while let Some(next) = rest.next() {
        let is_escaped = next == '\\';
        let sign = if is_escaped { rest.next()? } else { next };
        let is_operator = match sign {
            _ if SWITCHED.contains(sign) => is_escaped != is_extended,
            _ if is_escaped => false,
            '*' => is_extended || !at_start,
            '^' => is_extended || at_start,
            '$' => {
                let ahead: String = rest.clone().take(2).collect();
                is_extended || matches!(ahead.as_str(), "" | "\\)" | "\\|")
            }
            _ => matches!(sign, '.' | '['),
        };
        // `a+?` and `(?:` mean something else to the crate.
        if is_operator && sign == '?' && (at_start || repeats) {
            return None;
        }
        match sign {
            '[' if is_operator => regex += &bracket(&mut rest)?,
            _ if is_operator => regex.push(sign),
            'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' if is_escaped => regex.extend(['\\', sign]),
            _ if is_escaped && (sign.is_alphanumeric() || "`'".contains(sign)) => return None,
            _ => regex += &literal(sign),
        }
        at_start = is_operator && "(|^".contains(sign);
        repeats = is_operator && "*+?}".contains(sign);
    }
    Some(regex)
}

/// What follows a `[`. A backslash is an ordinary character in there, and so is a `]` that comes first.
fn bracket(rest: &mut Peekable<Chars>) -> Option<String> {
    let mut class = String::from("[");
    class.extend(rest.next_if_eq(&'^'));
    let start = class.len();
    loop {
        match rest.next()? {
            ']' if class.len() > start => return Some(class + "]"),
            '[' if rest.next_if_eq(&':').is_some() => {
                let name: String = rest.take_while(|sign| *sign != ']').collect();
                // The crate's own named classes are ASCII only.
                class += match name.strip_suffix(':')? {
                    "alpha" => r"\p{Alphabetic}",
                    "alnum" => r"\p{Alphabetic}0-9",
                    "upper" => r"\p{Uppercase}",
                    "lower" => r"\p{Lowercase}",
                    "space" => r"\s",
                    "blank" => r"\t\p{Zs}",
                    "digit" => "0-9",
                    "xdigit" => "0-9A-Fa-f",
                    _ => return None,
                };
            }
            '[' if matches!(rest.peek(), Some('.' | '=')) => return None,
            '-' if class.len() > start && rest.peek() != Some(&']') => class.push('-'),
            sign => class += &literal(sign),
        }
    }
}

fn literal(sign: char) -> String {
    regex::escape(sign.encode_utf8(&mut [0; 4]))
}
