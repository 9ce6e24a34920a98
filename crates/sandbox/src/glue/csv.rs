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
use super::invalid;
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

/// Takes the rows as they are read.
pub trait Table {
    type Error: From<Fault>;

    /// Comes first, unless the rows are to be arrays.
    fn name_columns<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Result<(), Self::Error>;
    fn add_row(&mut self) -> Result<(), Self::Error>;
    fn add_cell(&mut self, cell: Cell) -> Result<(), Self::Error>;
}

pub enum Cell<'a> {
    Text(&'a str),
    /// `None` if it is empty.
    Number(Option<f64>),
}

struct Column {
    name: String,
    index: usize,
    is_number: bool,
}

/// `options` is [`Options`] as JSON.
pub fn parse<T: Table>(options: &str, body: &[u8], table: &mut T) -> Result<(), T::Error> {
    let options: Options = super::parse(serde_json::from_str(options).map_err(invalid)?)?;
    let mut text = dialect::decode(&options, body)?;
    let mut sheet = Sheet::new(&mut text, &options)?;
    if options.header == Some(false) {
        add_arrays(&mut sheet, &options, table)
    } else {
        add_objects(&mut sheet, &options, table)
    }
}

fn add_arrays<T: Table>(sheet: &mut Sheet, options: &Options, table: &mut T) -> Result<(), T::Error> {
    if options.columns.is_some() || !options.numbers.is_empty() {
        let why = "columns and numbers go by the header, so they cannot go with { header: false }";
        return Err(invalid(why).into());
    }
    let mut row = StringRecord::new();
    while sheet.next(&mut row)? {
        table.add_row()?;
        row.iter().try_for_each(|cell| table.add_cell(Cell::Text(cell)))?;
    }
    Ok(())
}

fn add_objects<T: Table>(sheet: &mut Sheet, options: &Options, table: &mut T) -> Result<(), T::Error> {
    let mut row = StringRecord::new();
    if !sheet.next(&mut row)? {
        return Ok(());
    }
    let (header_line, width) = (sheet.line(), width_of(&row));
    let names = names_in(&row, header_line)?;
    let columns = columns(&names, options)?;
    table.name_columns(columns.iter().map(|column| column.name.as_str()))?;
    while sheet.next(&mut row)? {
        if row.len() > width && width_of(&row) > width {
            let (line, cells) = (sheet.line(), width_of(&row));
            let why = format!(
                "line {line} has {cells} cells, but the header on line {header_line} has {width}. {IF_TITLE}"
            );
            return Err(invalid(why).into());
        }
        table.add_row()?;
        for column in &columns {
            let cell = row.get(column.index).unwrap_or_default();
            let refusal =
                |why| invalid(format!("{cell:?} in column {:?} on line {} {why}", column.name, sheet.line()));
            table.add_cell(match column.is_number {
                true => Cell::Number(number::parse(cell, options.decimal, sheet.delimiter).map_err(refusal)?),
                false => Cell::Text(cell),
            })?;
        }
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
            columns.push(Column { name: name.clone(), index, is_number });
        }
    }
    Ok(columns)
}
