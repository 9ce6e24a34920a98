//! One of OpenClaw's SQLite databases, read through a copy.
//!
//! The newest rows may be in the write-ahead log alone, and SQLite cannot read that log without writing beside it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use ruzstd::decoding::StreamingDecoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Report, disk};

const PARTS: [&str; 3] = ["", "-wal", "-journal"];
const ATTEMPTS: usize = 3;
/// The most that one compressed line of a transcript may unpack to.
const MAX_EVENT_BYTES: u64 = 256 << 20;

pub struct Snapshot {
    original: PathBuf,
    connection: Connection,
    _folder: TempDir,
}

impl Snapshot {
    /// `None` if there is no such database, or if it cannot be read, which is reported.
    pub fn of(file: &Path, report: &mut Report) -> Option<Self> {
        disk::exists(file).then(|| report.or_lose(file.display(), Self::take(file))).flatten()
    }

    fn take(file: &Path) -> io::Result<Self> {
        let real = fs::canonicalize(file)?;
        let stamps = || {
            PARTS.map(|part| fs::metadata(beside(&real, part)).ok().map(|it| (it.len(), it.modified().ok())))
        };
        for _ in 0..ATTEMPTS {
            let (before, folder) = (stamps(), disk::scratch_folder(&std::env::temp_dir())?);
            let copy = folder.path().join("copy.sqlite");
            for part in PARTS {
                match disk::open(&beside(&real, part)) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    opened => drop(io::copy(&mut opened?, &mut File::create(beside(&copy, part))?)?),
                }
            }
            if stamps() == before {
                let connection = Connection::open(copy).map_err(io::Error::other)?;
                connection.execute_batch("SELECT 1 FROM sqlite_schema WHERE 0").map_err(io::Error::other)?;
                return Ok(Self { original: file.to_owned(), connection, _folder: folder });
            }
        }
        Err(io::Error::other("it keeps changing; stop the program that uses it, and import again"))
    }

    /// Each row as an object. The schema differs from release to release, so an absent table has no rows.
    pub fn rows(&self, table: &str, report: &mut Report) -> Vec<Value> {
        self.select("*", table, report)
    }

    pub fn select(&self, columns: &str, table: &str, report: &mut Report) -> Vec<Value> {
        let read = || -> rusqlite::Result<Vec<Value>> {
            if !self.connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([table])? {
                return Ok(Vec::new());
            }
            let mut select = self.connection.prepare(&format!("SELECT {columns} FROM {table}"))?;
            let names: Vec<String> = select.column_names().map(str::to_owned).collect();
            let rows = select.query_map([], |row| {
                let cell = |(index, name): (usize, &String)| Ok((name.clone(), json(row.get_ref(index)?)));
                names.iter().enumerate().map(cell).collect::<rusqlite::Result<Value>>()
            })?;
            rows.collect()
        };
        report.or_lose(format_args!("{table} in {}", self.original.display()), read()).unwrap_or_default()
    }

    /// A session's transcript as JSON lines.
    pub fn transcript(&self, session_id: &str) -> io::Result<Vec<u8>> {
        let sql = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq";
        let mut select = self.connection.prepare(sql).map_err(io::Error::other)?;
        let mut rows = select.query([session_id]).map_err(io::Error::other)?;
        let mut lines = Vec::new();
        while let Some(row) = rows.next().map_err(io::Error::other)? {
            match (row.get_ref("event_json"), row.get_ref("event_zstd")) {
                (Ok(ValueRef::Text(text)), _) => lines.extend_from_slice(text),
                (_, Ok(ValueRef::Blob(packed))) => unpack(packed, &mut lines)?,
                _ => return Err(io::Error::other("one of its lines is stored in an unknown form")),
            }
            lines.push(b'\n');
        }
        Ok(lines)
    }
}

fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn json(cell: ValueRef<'_>) -> Value {
    match cell {
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Null | ValueRef::Blob(_) => Value::Null,
    }
}

fn unpack(packed: &[u8], lines: &mut Vec<u8>) -> io::Result<()> {
    let decoder = StreamingDecoder::new(packed).map_err(io::Error::other)?;
    if decoder.take(MAX_EVENT_BYTES + 1).read_to_end(lines)? as u64 > MAX_EVENT_BYTES {
        return Err(io::Error::other(format!("one of its lines is over {} MiB", MAX_EVENT_BYTES >> 20)));
    }
    Ok(())
}
