//! Key combinations such as `ctrl+shift+t`. Only names from these tables reach a program.

use crate::node::group::Failure;

/// The names that a caller may use, then xdotool's and Peekaboo's.
type Names = (&'static [&'static str], &'static str, &'static str);

const MODIFIERS: &[Names] = &[
    (&["ctrl", "control"], "ctrl", "ctrl"),
    (&["shift"], "shift", "shift"),
    (&["alt", "option"], "alt", "alt"),
    (&["cmd", "command", "super", "meta", "win"], "super", "cmd"),
];

const KEYS: &[Names] = &[
    (&["enter", "return"], "Return", "return"),
    (&["tab"], "Tab", "tab"),
    (&["escape", "esc"], "Escape", "escape"),
    (&["space"], "space", "space"),
    (&["backspace"], "BackSpace", "delete"),
    (&["delete", "del"], "Delete", "forward_delete"),
    (&["up", "arrowup"], "Up", "up"),
    (&["down", "arrowdown"], "Down", "down"),
    (&["left", "arrowleft"], "Left", "left"),
    (&["right", "arrowright"], "Right", "right"),
    (&["home"], "Home", "home"),
    (&["end"], "End", "end"),
    (&["pageup", "page_up"], "Prior", "pageup"),
    (&["pagedown", "page_down"], "Next", "pagedown"),
    (&["comma", ","], "comma", "comma"),
];

/// One combination, as each program spells it.
#[derive(Debug)]
pub(super) struct Chord {
    pub xdotool: String,
    pub peekaboo: String,
}

impl Chord {
    pub fn parse(written: &str) -> Result<Self, Failure> {
        spellings(&written.to_ascii_lowercase().replace(' ', "")).ok_or_else(|| {
            let list = |table: &[Names]| {
                table.iter().flat_map(|(names, ..)| names.first().copied()).collect::<Vec<_>>().join(", ")
            };
            Failure::invalid(format!(
                "{written:?} is not a key. Join any of {} with + to one ASCII character, f1 to f12, or one of {}",
                list(MODIFIERS),
                list(KEYS),
            ))
        })
    }
}

fn spellings(mut rest: &str) -> Option<Chord> {
    let mut parts = Vec::new();
    // A plus with nothing before it is the key itself.
    while let Some((modifier, after)) = rest.split_once('+').filter(|(modifier, _)| !modifier.is_empty()) {
        parts.push(named(MODIFIERS, modifier)?);
        rest = after;
    }
    parts.push(named(KEYS, rest).or_else(|| unnamed(rest))?);
    let (xdotool, peekaboo): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    Some(Chord { xdotool: xdotool.join("+"), peekaboo: peekaboo.join("+") })
}

fn named(table: &[Names], name: &str) -> Option<(String, String)> {
    let &(_, xdotool, peekaboo) = table.iter().find(|(names, ..)| names.contains(&name))?;
    Some((xdotool.to_owned(), peekaboo.to_owned()))
}

fn unnamed(key: &str) -> Option<(String, String)> {
    if let [character @ b'!'..=b'~'] = key.as_bytes() {
        return Some((format!("U{character:04X}"), key.to_owned()));
    }
    let number = key.strip_prefix('f')?.parse::<u8>().ok().filter(|number| (1..=12).contains(number))?;
    Some((format!("F{number}"), format!("f{number}")))
}
