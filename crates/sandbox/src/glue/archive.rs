//! Zip archives in memory. Contents cross to and from the guest as one body, one after another.

use std::io::{Cursor, Read, Write};

use serde::{Deserialize, Serialize};
use zip::read::ZipFileEntry;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{MAX_OUTPUT, invalid, text};
use crate::calls::{Answer, Fault};

const MAX_ENTRIES: usize = 100_000;
const UNREADABLE_NAME: &str =
    "a name in the archive cannot be read. Name its encoding, as in { encoding: \"gbk\" } or \"cp437\".";

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// A folder's ends with a slash.
    name: String,
    size: usize,
    #[serde(default)]
    link: bool,
}

#[derive(Deserialize)]
pub struct Reading {
    encoding: Option<String>,
    contents: bool,
}

pub fn pack(entries: &[Entry], mut body: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for Entry { name, size, .. } in entries {
        writer.start_file(name, SimpleFileOptions::default()).map_err(invalid)?;
        writer.write_all(body.split_off(..*size).unwrap_or_default()).map_err(invalid)?;
    }
    Ok(writer.finish().map_err(invalid)?.into_inner())
}

pub fn unpack(reading: &Reading, body: &[u8]) -> Result<Answer, Fault> {
    let mut archive = ZipArchive::new(Cursor::new(body))
        .map_err(|error| invalid(format!("this is no zip archive, or a damaged one ({error})")))?;
    if archive.len() > MAX_ENTRIES {
        return Err(Fault::new("EFBIG", format!("the archive has more than {MAX_ENTRIES} entries")));
    }
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index).map_err(invalid)?;
        entries.push(Entry {
            name: name_of(&entry, reading.encoding.as_deref().filter(|label| !is_utf_8(&entry, label)))?,
            size: entry.size().try_into().map_err(invalid)?,
            link: entry.is_symlink(),
        });
    }

    let mut contents = Vec::new();
    if reading.contents {
        if entries.iter().map(|entry| entry.size).fold(0, usize::saturating_add) > MAX_OUTPUT {
            let message = format!("the archive would expand to more than {} MB", MAX_OUTPUT >> 20);
            return Err(Fault::new("EFBIG", message));
        }
        for (index, Entry { name, size, .. }) in entries.iter().enumerate() {
            let failed = |why: &dyn std::fmt::Display| invalid(format!("cannot unpack {name}: {why}"));
            let file = archive.by_index(index).map_err(|error| failed(&error))?;
            // The stated size is only a claim.
            let length =
                file.take(*size as u64 + 1).read_to_end(&mut contents).map_err(|error| failed(&error))?;
            if length != *size {
                return Err(failed(&"it is not the size that the archive states"));
            }
        }
    }
    Ok(Answer::new(entries, contents))
}

/// Windows writes names in its own code page and macOS in UTF-8, and neither says so.
fn is_utf_8(entry: &ZipFileEntry, label: &str) -> bool {
    const MARKED_AS_UTF_8: u16 = 1 << 11;
    let Ok(name) = str::from_utf8(entry.name_raw()) else { return false };
    // 图片 in GBK is also ͼƬ in UTF-8. A longer character is no such accident, and nor is an accent within a word.
    let has_pairs = text::encoding(label).is_ok_and(|encoding| !encoding.is_single_byte());
    let has_accent = (name.as_bytes().array_windows()).any(|[one, next]| {
        (one.is_ascii_alphabetic() || next.is_ascii_alphabetic()) && !(one | next).is_ascii()
    });
    entry.flags().as_u16() & MARKED_AS_UTF_8 != 0
        || !has_pairs
        || has_accent
        || name.is_ascii()
        || name.chars().any(|character| character.len_utf8() > 2)
}

/// Some tools for Windows write backslashes.
fn name_of(entry: &ZipFileEntry, encoding: Option<&str>) -> Result<String, Fault> {
    let name = match encoding {
        // The format's own default, which no browser has.
        Some(label) if label.eq_ignore_ascii_case("cp437") => entry.name().map_err(invalid)?,
        _ => text::decode(entry.name_raw(), encoding, "").map_err(|fault| match fault.code.as_str() {
            "EILSEQ" => Fault::new(fault.code, UNREADABLE_NAME),
            _ => fault,
        })?,
    };
    Ok(name.replace('\\', "/"))
}
