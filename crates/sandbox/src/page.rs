//! Turns what a web server sent into text for a model. Anybody may have written it, so a worker does the parsing.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use dom_smoothie::{Config, Readability, TextMode};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::syntax::Printed;
use crate::wire::End;
use crate::worker::Link;
use crate::{Failure, Kind, Limits, Pool, Program, Stream};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// How far into a document its kind and its charset are looked for.
const HEAD_BYTES: usize = 8 << 10;
const UNSEEN: &str = "head, script, style, template, noscript, svg, [hidden]";

/// What is known of a body, and what is wanted of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Page {
    pub url: String,
    /// The header's whole value, or nothing.
    pub content_type: String,
    /// Whether to keep headings, links and tables.
    pub as_markdown: bool,
    /// Whether to leave out what surrounds an article.
    pub article_only: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readable {
    pub title: String,
    pub text: String,
}

pub async fn read(pool: &Pool, page: Page, body: Vec<u8>) -> Result<Readable, Failure> {
    let program = Program { kind: Kind::Page(page), source: body, ..Program::default() };
    let (limits, printed) = (Limits { time: TIME_LIMIT, ..Limits::default() }, Arc::new(Printed::default()));
    // The program that asks for the page may hold the pool's last place.
    pool.run_nested(program, limits, printed.clone(), CancellationToken::new()).await?;
    printed.values().pop().ok_or_else(|| Failure::WorkerDied("it gave no result".into()))
}

/// The worker's side.
pub(crate) fn run(link: &Link, page: &Page, body: &[u8]) -> End {
    let print = |readable: Readable| {
        let json = serde_json::json!(readable).to_string();
        json.as_bytes().chunks(64 << 10).try_for_each(|part| link.output(Stream::Stdout, part))
    };
    match page.extract(body).map(print) {
        Ok(Ok(())) => End::Exit(0),
        Ok(Err(error)) => End::Error(error.to_string()),
        Err(why) => End::Error(why),
    }
}

impl Page {
    fn extract(&self, body: &[u8]) -> Result<Readable, String> {
        let untitled = |text| Readable { title: String::new(), text };
        // Servers call many a PDF `application/octet-stream`.
        if body.starts_with(b"%PDF-") {
            let text = crate::glue::pdf_to_text(body).map_err(|fault| fault.message)?;
            return Ok(untitled(String::from_utf8_lossy(&text).into_owned()));
        }
        let kind = self.content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        let head = body.get(..HEAD_BYTES).unwrap_or(body);
        let is_html = kind.contains("html") || kind.is_empty() && head.trim_ascii_start().starts_with(b"<");
        let text = self.decode(body, if is_html || kind.contains("xml") { head } else { &[] });
        if is_html {
            self.html(&text).map_err(|error| error.to_string())
        } else if text.contains('\0') {
            Err(format!("it is not text ({kind}); save it with fetch in a program"))
        } else {
            Ok(untitled(text.into_owned()))
        }
    }

    /// As browsers do: a byte order mark, then the header, then what the `markup` says of itself.
    fn decode<'a>(&self, body: &'a [u8], markup: &[u8]) -> Cow<'a, str> {
        let named = |pattern: &str, text: &[u8]| {
            let found =
                Regex::new(&format!(r#"(?i-u){pattern}\s*=\s*["']?\s*([\w:.-]+)"#)).ok()?.captures(text)?;
            Encoding::for_label_no_replacement(&found[1])
        };
        let encoding = named("charset", self.content_type.as_bytes())
            .or_else(|| {
                named(r"(?:<meta[^>]+charset|<\?xml[^>]+encoding)", markup).map(Encoding::output_encoding)
            })
            .unwrap_or_else(|| if str::from_utf8(body).is_ok() { UTF_8 } else { WINDOWS_1252 });
        encoding.decode(body).0
    }

    fn html(&self, html: &str) -> Result<Readable, dom_smoothie::ReadabilityError> {
        let text_mode = if self.as_markdown { TextMode::Markdown } else { TextMode::Formatted };
        let mut reader =
            Readability::new(html, Some(&self.url), Some(Config { text_mode, ..Config::default() }))?;
        let title = reader.get_article_title().split_whitespace().collect::<Vec<_>>().join(" ");
        self.resolve_links(&reader);
        // On a front page or a list of results, the links that this would drop are the content.
        let article = (self.article_only && reader.is_probably_readable()).then(|| reader.parse().ok());
        let text = match article.flatten() {
            Some(article) => article.text_content,
            None => {
                reader.doc.select(UNSEEN).remove();
                if self.as_markdown { reader.doc.md(None) } else { reader.doc.formatted_text() }
            }
        };
        Ok(Readable { title, text: text.trim().to_owned() })
    }

    fn resolve_links(&self, Readability { doc, .. }: &Readability) {
        let Ok(url) = Url::parse(&self.url) else { return };
        let base = doc.base_uri().and_then(|base| url.join(&base).ok()).unwrap_or(url);
        for (selector, attribute) in [("a[href]", "href"), ("img[src]", "src")] {
            for node in doc.select(selector).nodes() {
                match node.attr(attribute).and_then(|link| base.join(&link).ok()) {
                    Some(link) if !matches!(link.scheme(), "data" | "javascript") => {
                        node.set_attr(attribute, link.as_str());
                    }
                    _ => node.remove_attr(attribute),
                }
            }
        }
    }
}
