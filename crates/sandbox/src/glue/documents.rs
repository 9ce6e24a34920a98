//! Text from PDF, and the difference between two texts.

use std::panic;
use std::time::Duration;

use pdf_extract::{Document, OutputError, PlainTextOutput};
use serde::Deserialize;
use similar::TextDiff;

use super::invalid;
use super::text::{self, DECODE_FIRST};
use crate::calls::Fault;

/// After this a comparison settles for a longer diff.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Comparison {
    /// Where in the body the second text starts.
    split: usize,
    from: String,
    to: String,
    context: usize,
}

pub fn diff(comparison: &Comparison, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let (before, after) = body.split_at_checked(comparison.split).unwrap_or((body, &[]));
    let (before, after) =
        (text::decode(before, None, DECODE_FIRST)?, text::decode(after, None, DECODE_FIRST)?);
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&*before, &*after);
    let mut unified = diff.unified_diff();
    Ok(unified.context_radius(comparison.context).header(&comparison.from, &comparison.to).to_string().into())
}

pub fn pdf_to_text(body: &[u8]) -> Result<Vec<u8>, Fault> {
    // The library panics at much that it does not understand.
    match panic::catch_unwind(|| pages_of(body)) {
        Ok(Ok(pages)) => Ok(pages.join("\n\u{c}").into()),
        Ok(Err(error)) => Err(invalid(format!("this is no PDF, or one that is damaged or locked ({error})"))),
        Err(_) => Err(invalid("this PDF is damaged, or uses a font or a feature that cannot be read here")),
    }
}

/// The library's own function for this ends without a word at the first page that fails.
fn pages_of(pdf: &[u8]) -> Result<Vec<String>, OutputError> {
    let mut document = Document::load_mem(pdf)?;
    if document.is_encrypted() {
        document.decrypt("")?;
    }
    let text_of = |page| {
        let mut text = String::new();
        pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), page)?;
        Ok(text.trim().to_owned())
    };
    document.get_pages().into_keys().map(text_of).collect()
}
