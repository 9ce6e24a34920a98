//! The native half of the `moltbot` module, which `guest/src/glue/moltbot.d.ts` declares. `exec` shares it.
//!
//! All of it runs in the worker, so a hostile file or pattern costs one run, and files are reached only by
//! host calls. A large result goes back as JSON text in the body, which the engine parses in one go,
//! except for the rows of a CSV file, which are built in the engine.

mod archive;
pub mod csv;
mod documents;
pub mod files;
mod glob;
mod grep;
mod html;
pub mod jq;
mod text;
pub mod walk;
mod wildcards;
mod xml;
mod yaml;

use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::documents::pdf_to_text;
use crate::calls::{Answer, Fault};
use crate::worker::Link;

/// The most that a function may yield, since the program's memory limit does not reach here.
const MAX_OUTPUT: usize = 256 << 20;

pub(crate) fn call(name: &str, params: Value, body: &[u8], link: &Link) -> Result<Answer, Fault> {
    let bytes = match name {
        "glob" => glob::glob(link, &parse(params)?),
        "expand" => glob::expand(link, &parse(params)?),
        "grep" => grep::grep(link, &parse(params)?),
        "jq" => jq::outputs(&parse(params)?, body),
        "writeCsv" => csv::write(&parse(params)?, body),
        "parseYaml" => yaml::parse(link, body),
        "writeYaml" => yaml::write(body),
        "parseXml" => xml::parse(parse(params)?, body),
        "pack" => archive::pack(&parse::<Vec<_>>(params)?, body),
        "unpack" => return archive::unpack(&parse(params)?, body),
        "diff" => documents::diff(&parse(params)?, body),
        "htmlToText" => html::to_text(&parse(params)?, body),
        "pdfToText" => documents::pdf_to_text(body),
        _ => Err(crate::natives::unknown(name)),
    };
    bytes.map(Answer::bytes)
}

fn parse<Params: DeserializeOwned>(params: Value) -> Result<Params, Fault> {
    serde_json::from_value(params).map_err(|error| invalid(format!("invalid options: {error}")))
}

fn invalid(cause: impl Display) -> Fault {
    Fault::new("EINVAL", cause.to_string())
}

fn within_limit(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_OUTPUT {
        return Err(Fault::new("EFBIG", format!("the result would be larger than {} MB", MAX_OUTPUT >> 20)));
    }
    Ok(())
}

/// Adds `text` to JSON that is being written, as a string.
fn push_quoted(json: &mut Vec<u8>, text: &str) -> Result<(), Fault> {
    serde_json::to_writer(json, text).map_err(invalid)
}
