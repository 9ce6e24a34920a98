//! From a file's bytes to its rows: the encoding, the delimiter, and lines that hold nothing.

use std::borrow::Cow;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::Options;
use crate::calls::Fault;
use crate::glue::invalid;
use crate::glue::text::{self, NAME_ENCODING, line_at};

/// In rising order of preference. Commas are common inside the cells of the others.
const DELIMITERS: [u8; 4] = *b"|,;\t";
const SAMPLE_ROWS: usize = 50;

pub struct Sheet<'a> {
    pub delimiter: u8,
    text: &'a str,
    /// Where in `text` the reader begins, and where its latest row does.
    start: usize,
    row_start: usize,
    reader: Reader<&'a [u8]>,
}

pub fn decode<'a>(options: &Options, bytes: &'a [u8]) -> Result<Cow<'a, str>, Fault> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(invalid("this is a workbook such as .xlsx or .xls, not CSV"));
    }
    let label = options.encoding.as_deref().filter(|_| !options.is_text);
    let text = text::decode(bytes, label, NAME_ENCODING)?;
    let problem = if options.is_text && text.contains(char::REPLACEMENT_CHARACTER) {
        "the text holds U+FFFD, so it was decoded wrongly. Use csv.read(path, { encoding })."
    } else if text.contains('\0') {
        "the file holds NUL characters. If it is UTF-16, pass { encoding: \"utf-16le\" } or \"utf-16be\"."
    } else if matches!(text, Cow::Owned(_)) && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
        // Most encodings accept UTF-8's bytes, and make nonsense of them.
        "the file is UTF-8, so leave out { encoding }. If it is not, decode it with TextDecoder first."
    } else {
        return Ok(text);
    };
    Err(Fault::new("EILSEQ", problem))
}

impl<'a> Sheet<'a> {
    pub fn new(text: &'a mut Cow<str>, options: &Options) -> Result<Self, Fault> {
        let (declared, rest) = declared_delimiter(text).unzip();
        let rest =
            (0..options.skip_lines.min(text.len())).fold(rest.unwrap_or(text), |rest, _| split_line(rest).1);
        let delimiter =
            options.delimiter.or(declared).map_or_else(|| Ok(detect(rest)), super::write::byte)?;
        let start = text.len() - rest.len();
        if let Some(unpadded) = without_padding(rest, delimiter.into()) {
            text.to_mut().replace_range(start.., &unpadded);
        }
        let text: &str = text;
        let rest = text.split_at(start).1;
        Ok(Self { delimiter, text, start, row_start: start, reader: reader(rest, delimiter) })
    }

    /// Reads the next row that is not blank, if there is one.
    pub fn next(&mut self, row: &mut StringRecord) -> Result<bool, Fault> {
        while self.reader.read_record(row).map_err(invalid)? {
            self.row_start = self.start + row.position().map_or(0, |position| position.byte() as usize);
            if self.row_end() == self.text.len() {
                self.check_last_row()?;
            }
            if memchr::memchr2(b'\r', b'\n', row.as_slice().as_bytes()).is_some() {
                self.check_long_cells(row)?;
            }
            if !is_blank(row) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The line on which the latest row starts.
    pub fn line(&self) -> usize {
        line_at(self.text, self.text.len() - self.row_onwards().trim_start_matches(['\r', '\n']).len())
    }

    /// The reader lets an open quote swallow the rest of the file, and so it would swallow a line more.
    fn check_last_row(&self) -> Result<(), Fault> {
        if reader(&format!("{}\nmore", self.row_onwards()), self.delimiter).records().count() < 2 {
            return Err(self.open_quote());
        }
        Ok(())
    }

    /// An open quote also ends at one that opens a later cell. The rows between then make a cell that was never written so.
    fn check_long_cells(&self, row: &StringRecord) -> Result<(), Fault> {
        let mut rest = self.text.get(self.row_start..self.row_end()).unwrap_or_default();
        for cell in row.iter().filter(|cell| cell.contains(['\r', '\n'])) {
            let written = cell.trim_end_matches(' ').replace('"', "\"\"");
            rest = rest.split_once(&written).ok_or_else(|| self.open_quote())?.1;
        }
        Ok(())
    }

    fn open_quote(&self) -> Fault {
        invalid(format!("a quote in the row on line {} is never closed", self.line()))
    }

    fn row_end(&self) -> usize {
        self.start + self.reader.position().byte() as usize
    }

    fn row_onwards(&self) -> &str {
        self.text.get(self.row_start..).unwrap_or_default()
    }
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

fn is_blank(row: &StringRecord) -> bool {
    row.as_slice().trim_start().is_empty()
}

fn split_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
    (line, rest.strip_prefix("\r\n").or_else(|| rest.get(1..)).unwrap_or_default())
}

/// If the first row is typed as `a, b, c`, the text without the spaces that begin its cells.
fn without_padding(text: &str, delimiter: char) -> Option<String> {
    let mut later_cells = split_line(text.trim_start()).0.split(delimiter).skip(1).peekable();
    later_cells.peek()?;
    if !later_cells.all(|cell| cell.starts_with(' ')) {
        return None;
    }
    let (mut starts_cell, mut is_quoted_cell, mut in_quotes) = (true, false, false);
    let mut unpadded = text.to_owned();
    unpadded.retain(|sign| {
        if starts_cell && sign == ' ' {
            return false;
        }
        if starts_cell {
            is_quoted_cell = sign == '"';
        }
        in_quotes ^= is_quoted_cell && sign == '"';
        starts_cell = !in_quotes && [delimiter, '\r', '\n'].contains(&sign);
        true
    });
    Some(unpadded)
}

/// Excel's `sep=;` line, and what follows it.
fn declared_delimiter(text: &str) -> Option<(char, &str)> {
    let (line, rest) = split_line(text);
    let (word, value) = line.trim_start_matches('"').split_once('=')?;
    let delimiter = value.chars().next().filter(|_| word.eq_ignore_ascii_case("sep"))?;
    Some((delimiter, rest))
}

/// The delimiter that splits the first row, and the most rows alike. Failing that, one that splits most rows
/// alike: then the first is a title, and reading it as a header fails instead of giving one wide column.
fn detect(text: &str) -> u8 {
    // Without a header, `1,5;2,5` splits alike at either sign.
    let commas_are_decimal = b";\t".iter().any(|&delimiter| has_decimal_commas(text, delimiter));
    let fit = |delimiter: u8| {
        let rows = reader(text, delimiter).into_records().flatten().filter(|row| !is_blank(row));
        let widths: Vec<_> = rows.take(SAMPLE_ROWS).map(|row| row.len()).collect();
        let count = |width: usize| widths.iter().filter(|other| **other == width).count();
        match widths.first() {
            Some(&first) if first > 1 && delimiter == b',' && commas_are_decimal => {
                Some((true, count(first), 0))
            }
            Some(&first) if first > 1 => Some((true, count(first), first)),
            _ => {
                let usual =
                    widths.iter().copied().filter(|width| *width > 1).max_by_key(|width| count(*width))?;
                (2 * count(usual) >= widths.len()).then(|| (false, count(usual), usual))
            }
        }
    };
    let fits = DELIMITERS.into_iter().filter_map(|delimiter| Some((fit(delimiter)?, delimiter)));
    fits.max_by_key(|(fit, _)| *fit).map_or(b',', |(_, delimiter)| delimiter)
}

/// Whether the first row, split at `delimiter`, has commas in numbers and nowhere else.
fn has_decimal_commas(text: &str, delimiter: u8) -> bool {
    let Some(Ok(row)) = reader(text, delimiter).into_records().next() else { return false };
    let is_digits = |part: &str| part.bytes().all(|sign| matches!(sign, b'0'..=b'9' | b'.' | b'-'));
    let mut split = row.iter().filter_map(|cell| cell.split_once(',')).peekable();
    split.peek().is_some() && split.all(|(whole, fraction)| is_digits(whole) && is_digits(fraction))
}
