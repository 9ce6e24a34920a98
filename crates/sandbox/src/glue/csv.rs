//! CSV as spreadsheets save it. What could be read in two ways is an error that names the option to pass.

mod dialect;
mod number;
mod write;

use std::collections::HashSet;

use csv::StringRecord;
use serde::Deserialize;

use self::dialect::Sheet;
use self::number::Decimal;
pub use self::write::write;
use super::{invalid, push_quoted, within_limit};
use crate::calls::Fault;

const IF_TITLE: &str = "If there is a title above the header, pass { skipLines }. Otherwise check the line's \
                        quotes, or pass { delimiter } or { header: false }.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Options {
    /// Whether the program gave text, which it has decoded itself.
    is_text: bool,
    encoding: Option<String>,
    delimiter: Option<char>,
    #[serde(default)]
    skip_lines: usize,
    header: Option<bool>,
    columns: Option<Vec<String>>,
    #[serde(default)]
    numbers: Vec<String>,
    decimal: Option<Decimal>,
}

struct Column {
    name: String,
    index: usize,
    /// The name as it is written before each value.
    key: Vec<u8>,
    is_number: bool,
}

/// The rows, as JSON.
pub fn parse(options: &Options, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut text = dialect::decode(options, body)?;
    let mut sheet = Sheet::new(&mut text, options)?;
    let mut json = b"[".to_vec();
    if options.header == Some(false) {
        write_arrays(&mut sheet, options, &mut json)?;
    } else {
        write_objects(&mut sheet, options, &mut json)?;
    }
    close(&mut json, b"]");
    Ok(json)
}

fn write_arrays(sheet: &mut Sheet, options: &Options, json: &mut Vec<u8>) -> Result<(), Fault> {
    if options.columns.is_some() || !options.numbers.is_empty() {
        return Err(invalid(
            "columns and numbers go by the header, so they cannot go with { header: false }",
        ));
    }
    let mut row = StringRecord::new();
    while sheet.next(&mut row)? {
        json.push(b'[');
        for cell in &row {
            push_quoted(json, cell)?;
            json.push(b',');
        }
        close(json, b"],");
        within_limit(json.len())?;
    }
    Ok(())
}

fn write_objects(sheet: &mut Sheet, options: &Options, json: &mut Vec<u8>) -> Result<(), Fault> {
    let mut row = StringRecord::new();
    if !sheet.next(&mut row)? {
        return Ok(());
    }
    let (header_line, width) = (sheet.line(), width_of(&row));
    let names = names_in(&row, header_line)?;
    let columns = columns(&names, options)?;
    while sheet.next(&mut row)? {
        if row.len() > width && width_of(&row) > width {
            let (line, cells) = (sheet.line(), width_of(&row));
            return Err(invalid(format!(
                "line {line} has {cells} cells, but the header on line {header_line} has {width}. {IF_TITLE}"
            )));
        }
        json.push(b'{');
        for column in &columns {
            let cell = row.get(column.index).unwrap_or_default();
            json.extend_from_slice(&column.key);
            if column.is_number {
                number::push(json, cell, options.decimal, sheet.delimiter).map_err(|why| {
                    invalid(format!("{cell:?} in column {:?} on line {} {why}", column.name, sheet.line()))
                })?;
            } else {
                push_quoted(json, cell)?;
            }
            json.push(b',');
        }
        close(json, b"},");
        within_limit(json.len())?;
    }
    Ok(())
}

/// Spreadsheets pad rows with empty cells, which do not count.
fn width_of(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

fn names_in(header: &StringRecord, line: usize) -> Result<Vec<String>, Fault> {
    let cells = header.iter().take(width_of(header)).map(str::trim).enumerate();
    let names: Vec<_> = cells
        .map(|(index, name)| if name.is_empty() { format!("column{}", index + 1) } else { name.to_owned() })
        .collect();
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(invalid(format!(
            "the header on line {line} names {name:?} twice. Pass {{ header: false }} to get rows as arrays."
        )));
    }
    Ok(names)
}

fn columns(names: &[String], options: &Options) -> Result<Vec<Column>, Fault> {
    let mut asked_for = options.columns.iter().flatten().chain(&options.numbers);
    if let Some(name) = asked_for.find(|name| !names.contains(name)) {
        return Err(invalid(format!(
            "there is no column {name:?}. The header has {names:?}; if that is a title, pass {{ skipLines }}."
        )));
    }
    let mut columns = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let is_number = options.numbers.contains(name);
        if is_number || options.columns.as_ref().is_none_or(|wanted| wanted.contains(name)) {
            let mut key = Vec::new();
            push_quoted(&mut key, name)?;
            key.push(b':');
            columns.push(Column { name: name.clone(), index, key, is_number });
        }
    }
    Ok(columns)
}

/// Ends a list whose items each have a comma after them.
fn close(json: &mut Vec<u8>, end: &[u8]) {
    json.pop_if(|last| *last == b',');
    json.extend_from_slice(end);
}
