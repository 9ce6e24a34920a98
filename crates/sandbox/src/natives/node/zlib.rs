//! Gzip and deflate.

use std::io::{ErrorKind, Read};

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder, GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};
use serde::Deserialize;

use super::{MAX_OUTPUT, too_large};
use crate::calls::Fault;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    Gzip,
    Zlib,
    Raw,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Settings {
    format: Format,
    level: u32,
}

pub(super) fn compress(Settings { format, level }: Settings, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let level = Compression::new(level.min(9));
    match format {
        Format::Gzip => drain(GzEncoder::new(bytes, level)),
        Format::Zlib => drain(ZlibEncoder::new(bytes, level)),
        Format::Raw => drain(DeflateEncoder::new(bytes, level)),
    }
}

pub(super) fn decompress(format: Format, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    match format {
        Format::Gzip => drain(MultiGzDecoder::new(bytes)),
        Format::Zlib => drain(ZlibDecoder::new(bytes)),
        Format::Raw => drain(DeflateDecoder::new(bytes)),
    }
}

fn drain(reader: impl Read) -> Result<Vec<u8>, Fault> {
    let mut output = Vec::new();
    match reader.take(MAX_OUTPUT as u64 + 1).read_to_end(&mut output) {
        Ok(length) if length > MAX_OUTPUT => Err(too_large()),
        Ok(_) => Ok(output),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Err(Fault::new("Z_BUF_ERROR", "unexpected end of file"))
        }
        Err(error) => Err(Fault::new("Z_DATA_ERROR", error.to_string())),
    }
}
