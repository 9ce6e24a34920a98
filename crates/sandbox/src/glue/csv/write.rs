//! Writes CSV in which text stays text when a spreadsheet opens it.

use csv::WriterBuilder;
use serde::Deserialize;

use crate::calls::Fault;
use crate::glue::invalid;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    delimiter: Option<char>,
    #[serde(default)]
    formulas: bool,
    #[serde(default)]
    bom: bool,
}

/// `body` is JSON: rows of strings.
pub fn write(options: &Options, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let rows: Vec<Vec<String>> = serde_json::from_slice(body).map_err(invalid)?;
    let start = if options.bom { "\u{feff}".into() } else { Vec::new() };
    let delimiter = byte(options.delimiter.unwrap_or(','))?;
    let mut writer = WriterBuilder::new().flexible(true).delimiter(delimiter).from_writer(start);
    let guard =
        |cell: String| if !options.formulas && acts_as_formula(&cell) { format!("'{cell}") } else { cell };
    for row in rows {
        writer.write_record(row.into_iter().map(guard)).map_err(invalid)?;
    }
    writer.into_inner().map_err(invalid)
}

pub fn byte(delimiter: char) -> Result<u8, Fault> {
    let byte = u8::try_from(delimiter).ok().filter(|byte| byte.is_ascii() && !b"\"\r\n".contains(byte));
    byte.ok_or_else(|| {
        invalid(format!("{delimiter:?} cannot be a delimiter; use one such as , ; | or a tab"))
    })
}

/// A signed number does not, with either decimal mark, and nor does a dash alone.
fn acts_as_formula(cell: &str) -> bool {
    let cell = cell.trim_start();
    match cell.strip_prefix(['+', '-']) {
        Some(rest) => {
            let is_figures = rest.chars().all(|sign| sign.is_ascii_digit() || ".,%".contains(sign));
            !is_figures && !cell.parse().is_ok_and(f64::is_finite)
        }
        None => cell.starts_with(['=', '@']),
    }
}
