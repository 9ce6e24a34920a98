//! Markdown tables. Rows are printed as they come, so a run that fails keeps what it had measured.

use std::borrow::Borrow;

pub fn table(title: &str, columns: &[&str]) {
    println!("\n### {title}\n");
    row(columns);
    println!("|{}", "---|".repeat(columns.len()));
}

pub fn row<S: Borrow<str>>(cells: &[S]) {
    println!("| {} |", cells.join(" | "));
}

/// About three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        100.0.. => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

pub fn verdict(is_met: bool) -> String {
    if is_met { "yes" } else { "**no**" }.to_owned()
}
