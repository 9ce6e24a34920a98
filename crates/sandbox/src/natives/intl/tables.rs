//! The CLDR tables that `build/cldr.rs` selected.

use std::io::Read;

use flate2::read::DeflateDecoder;
use serde::Deserialize;

use super::invalid;
use crate::calls::Fault;

static TABLES: &[(&str, &[u8])] = include!(concat!(env!("ASSETS"), "/cldr.rs"));

#[derive(Deserialize)]
pub(super) struct Table {
    name: String,
}

/// Returns the table as JSON text.
pub(super) fn read(Table { name }: &Table) -> Result<Vec<u8>, Fault> {
    let (_, packed) = TABLES
        .iter()
        .find(|(known, _)| known == name)
        .ok_or_else(|| invalid(format!("there is no locale table named {name}")))?;
    let mut json = Vec::new();
    DeflateDecoder::new(*packed).read_to_end(&mut json).map_err(invalid)?;
    Ok(json)
}
