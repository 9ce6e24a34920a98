//! Turns a `desktop.*` command into short steps. All are checked before the first is taken.

use serde::Deserialize;

use super::chord::Chord;
use super::view::{Point, View};
use crate::node::group::{Call, Failure};

const CLICK: &str = "desktop.click";
const DRAG: &str = "desktop.drag";
const SCROLL: &str = "desktop.scroll";
const TYPE: &str = "desktop.type";
const KEY: &str = "desktop.key";
pub(super) const COMMANDS: [&str; 5] = [CLICK, DRAG, SCROLL, TYPE, KEY];

const MOST_CHARS: usize = 10_000;
const MOST_KEYS: usize = 100;
const MOST_NOTCHES: u32 = 100;
/// What may still be typed after the caller has left.
const STEP_CHARS: usize = 64;

#[derive(Debug)]
pub(super) enum Step {
    Click {
        at: Point,
        button: Button,
        double: bool,
    },
    Drag {
        from: Point,
        to: Point,
    },
    Scroll {
        at: Point,
        direction: Direction,
        notches: u32,
    },
    /// It has no control characters.
    Type(String),
    Press(Chord),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Button {
    #[default]
    Left,
    Right,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Direction {
    Up,
    Down,
    Left,
    Right,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Click {
    x: i32,
    y: i32,
    #[serde(default)]
    button: Button,
    #[serde(default)]
    double: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Drag {
    x: i32,
    y: i32,
    to_x: i32,
    to_y: i32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scroll {
    x: i32,
    y: i32,
    direction: Direction,
    amount: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Type {
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    keys: Vec<String>,
}

pub(super) fn steps(call: &Call, view: Option<View>) -> Result<Vec<Step>, Failure> {
    let point = |x, y| match view {
        Some(view) => view.on_screen(x, y),
        None => Err(Failure::invalid("x and y are pixels of a screenshot, so take a new one first")),
    };
    match call.command.as_str() {
        CLICK => {
            let Click { x, y, button, double } = call.params()?;
            Ok(vec![Step::Click { at: point(x, y)?, button, double }])
        }
        DRAG => {
            let Drag { x, y, to_x, to_y } = call.params()?;
            Ok(vec![Step::Drag { from: point(x, y)?, to: point(to_x, to_y)? }])
        }
        SCROLL => {
            let Scroll { x, y, direction, amount } = call.params()?;
            match amount.unwrap_or(3) {
                notches @ 1..=MOST_NOTCHES => Ok(vec![Step::Scroll { at: point(x, y)?, direction, notches }]),
                _ => Err(Failure::invalid(format!("amount must be from 1 to {MOST_NOTCHES}"))),
            }
        }
        TYPE => typing(&call.params::<Type>()?.text),
        KEY => {
            let Keys { keys } = call.params()?;
            if !(1..=MOST_KEYS).contains(&keys.len()) {
                return Err(Failure::invalid(format!("keys must list from 1 to {MOST_KEYS} keys")));
            }
            keys.iter().map(|key| Chord::parse(key).map(Step::Press)).collect()
        }
        other => Err(Failure::invalid(format!("there is no command {other}"))),
    }
}

fn typing(text: &str) -> Result<Vec<Step>, Failure> {
    if !(1..=MOST_CHARS).contains(&text.chars().count()) {
        return Err(Failure::invalid(format!("text must have from 1 to {MOST_CHARS} characters")));
    }
    let mut steps = Vec::new();
    for character in text.replace("\r\n", "\n").chars() {
        match (character, steps.last_mut()) {
            ('\n', _) => steps.push(Step::Press(Chord::parse("enter")?)),
            ('\t', _) => steps.push(Step::Press(Chord::parse("tab")?)),
            _ if character.is_control() => {
                return Err(Failure::invalid(format!("{character:?} cannot be typed; press it as a key")));
            }
            (_, Some(Step::Type(piece))) if piece.chars().count() < STEP_CHARS => piece.push(character),
            _ => steps.push(Step::Type(character.into())),
        }
    }
    Ok(steps)
}
