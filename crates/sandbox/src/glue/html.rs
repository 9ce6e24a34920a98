//! The text of an HTML document.

use dom_query::Document;
use serde::Deserialize;

use super::invalid;
use super::text::{self, NAME_ENCODING};
use crate::calls::Fault;

/// So wide that a paragraph stays on one line.
const PAGE_WIDTH: usize = 100_000;
/// What a browser sets on lines of its own, and the renderer would run together.
const BLOCKS: &str = "address, article, aside, center, details, dialog, fieldset, figcaption, figure, footer, form, \
                      header, hgroup, legend, main, nav, search, section, summary";

#[derive(Deserialize)]
pub struct Page {
    encoding: Option<String>,
    links: bool,
}

pub fn to_text(page: &Page, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let document = Document::from(&*text::decode(body, page.encoding.as_deref(), NAME_ENCODING)?);
    simplify(&document);
    let config =
        html2text::config::plain().link_footnotes(page.links).unicode_strikeout(false).allow_width_overflow();
    let text = config.string_from_read(str::as_bytes(&document.html()), PAGE_WIDTH).map_err(invalid)?;
    Ok(text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>().into())
}

/// The renderer drops whatever it does not expect in a table or a list, so that is moved to where it shows.
fn simplify(document: &Document) {
    for table in document.select("table").nodes() {
        for part in table.element_children() {
            if part.has_name("caption") {
                table.insert_before(&part);
            } else if part.has_name("tfoot") {
                part.rename("tbody");
                table.append_child(&part);
            }
        }
    }
    for group in document.select("dl > div").nodes() {
        group.children().iter().for_each(|child| group.insert_before(child));
    }
    for list in document.select("ol").nodes() {
        let mut item = None;
        for child in list.element_children() {
            match item {
                _ if child.has_name("li") => item = Some(child),
                Some(item) => item.append_child(&child),
                None => list.insert_before(&child),
            }
        }
    }
    // The renderer parses it anew, and there a block's own name decides where the list items inside it end.
    for block in document.select(BLOCKS).nodes() {
        let lines = document.tree.new_element("div");
        block.children().iter().for_each(|child| lines.append_child(child));
        block.append_child(&lines);
    }
    document.select("caption, optgroup, option, select").rename("div");
    document.select(":not(ul) > hr").rename("br");
}
