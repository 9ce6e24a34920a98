//! Cells as numbers.

use serde::Deserialize;

/// The whole numbers that JavaScript can tell apart.
const MAX_EXACT: f64 = 9_007_199_254_740_991.0;
const NO_NUMBER: &str = "is not a number. If it has a decimal comma or thousands marks, name the decimal mark \
                         with { decimal: \",\" } or \".\". Otherwise leave the column out of numbers.";
const AMBIGUOUS: &str = "may have a decimal point or a thousands mark. Pass { decimal: \".\" } or \",\".";
const TOO_LONG: &str = "has more digits than a number can hold. Leave the column out of numbers.";

#[derive(Clone, Copy, Deserialize)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// `None` if the cell is empty. An error continues a sentence about the cell.
pub fn parse(cell: &str, decimal: Option<Decimal>, delimiter: u8) -> Result<Option<f64>, &'static str> {
    let cell = cell.trim();
    if cell.is_empty() {
        return Ok(None);
    }
    let number = match decimal {
        Some(Decimal::Point) => grouped(cell, '.', ','),
        Some(Decimal::Comma) => grouped(cell, ',', '.'),
        // Spreadsheets use semicolons where the decimal mark is a comma.
        None if delimiter == b';' && cell.contains('.') && grouped(cell, ',', '.').is_some() => {
            return Err(AMBIGUOUS);
        }
        None => cell.parse().ok(),
    };
    let number: f64 = number.filter(|number| number.is_finite()).ok_or(NO_NUMBER)?;
    if number.abs() > MAX_EXACT && !cell.contains(['e', 'E']) {
        return Err(TOO_LONG);
    }
    Ok(Some(number))
}

fn grouped(cell: &str, decimal: char, thousands: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let groups: Vec<_> = whole.split([thousands, '\'', ' ', '\u{a0}', '\u{202f}']).collect();
    if let [first, middle @ .., last] = groups.as_slice() {
        let first = first.trim_start_matches(['-', '+']);
        // India groups by twos above the first thousand.
        let is_regular = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && middle.iter().all(|group| (2..=3).contains(&group.len()))
            && last.len() == 3;
        if !is_regular {
            return None;
        }
    }
    let point = if fraction.is_empty() { "" } else { "." };
    [&groups.concat(), point, fraction].concat().parse().ok()
}
