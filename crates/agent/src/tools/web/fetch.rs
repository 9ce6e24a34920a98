//! `web_fetch`: a page, a PDF or any text on the web, a window at a time.

use std::num::NonZeroUsize;

use moltbot_broker::net::{FetchRequest, FetchResponse, Written};
use moltbot_models::ToolDeclaration;
use moltbot_sandbox::MAX_SOURCE_BYTES;
use moltbot_sandbox::page::{self, Page, Readable};
use serde::Deserialize;
use serde_json::json;

use crate::tools::Tools;
use crate::tools::output::{Failure, Outcome, Output};

const DEFAULT_CHARS: usize = 20_000;
const MAX_CHARS: usize = 50_000;
const MAX_TITLE_CHARS: usize = 200;
/// Of the page that comes with an error.
const MAX_ERROR_CHARS: usize = 1000;
const ACCEPT: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct Args {
    url: String,
    extract_mode: Option<Mode>,
    max_chars: Option<NonZeroUsize>,
    offset: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Markdown,
    Text,
    Full,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "web_fetch".into(),
        description:
            "Read the web page or PDF at `url` as Markdown. Scripts are not run. A program gets the whole \
                      text, unless it sets maxChars. Follow links and search results: an address that you guess may need \
                      the owner's yes."
                .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "url": { "type": "string" },
                "extractMode": {
                    "type": "string",
                    "enum": ["markdown", "text", "full"],
                    "description": "full keeps menus and all else around an article",
                },
                "maxChars": { "type": "integer" },
                "offset": { "type": "integer", "description": "Characters to skip" },
            },
            "required": ["url"],
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let settings = &tools.scope.config.web.fetch;
    if settings.enabled == Some(false) {
        return Err(Failure { code: "ENOTSUP", message: "tools.web.fetch.enabled is false.".to_owned() });
    }
    let run = tools.begin("web_fetch", "");
    let mut request = FetchRequest::new("GET", args.url.trim());
    request.headers.push(("accept".to_owned(), ACCEPT.to_owned()));
    request.headers.extend(settings.user_agent.clone().map(|agent| ("user-agent".to_owned(), agent)));
    let FetchResponse { status, status_text, url, headers, body, .. } =
        super::receive(tools, &run, settings.timeout_seconds, run.fetch_as(request, Written::Address))
            .await?;
    if body.len() > MAX_SOURCE_BYTES {
        let message = format!("{url} is over {} MB. Fetch it in a program.", MAX_SOURCE_BYTES >> 20);
        return Err(Failure { code: "EFBIG", message });
    }

    let page = Page {
        url: url.clone(),
        content_type: headers.into_iter().find(|(name, _)| name == "content-type").unwrap_or_default().1,
        as_markdown: args.extract_mode != Some(Mode::Text),
        article_only: args.extract_mode != Some(Mode::Full) && settings.readability != Some(false),
    };
    let read = tools.unless_stopped(async { Ok(page::read(&tools.scope.pool, page, body).await) }).await?;
    if !(200..300).contains(&status) {
        let text = read.unwrap_or_default().text;
        let message = format!("{url} answered {status} {status_text}.\n{text:.MAX_ERROR_CHARS$}");
        return Err(Failure { code: "EREMOTEIO", message });
    }
    let Readable { title, text } =
        read.map_err(|why| Failure::invalid(format!("Cannot read {url}: {why}")))?;
    // A PDF's links, or those in another character set, show only now.
    run.learn_links(&text);

    let (offset, wanted) = (args.offset.unwrap_or(0), args.max_chars.map(NonZeroUsize::get));
    if tools.parent.is_some() {
        return Ok(Output::text(
            text.chars().skip(offset).take(wanted.unwrap_or(usize::MAX)).collect::<String>(),
        ));
    }
    let usual = settings.max_chars.map_or(DEFAULT_CHARS, NonZeroUsize::get);
    let most = settings.max_chars_cap.map_or(MAX_CHARS, NonZeroUsize::get);
    let title = if title.is_empty() { title } else { format!("Title: {title:.MAX_TITLE_CHARS$}\n") };
    Ok(Output::text(format!(
        "{title}URL: {url}\n\n{}",
        window(&text, offset, wanted.unwrap_or(usual).min(most))?
    )))
}

fn window(text: &str, offset: usize, length: usize) -> Result<String, Failure> {
    let total = text.chars().count();
    if total == 0 {
        return Ok("[It has no text. It may be an image, or need scripts to show anything.]".to_owned());
    }
    if offset >= total {
        return Err(Failure::invalid(format!("offset {offset} is past the end of its {total} characters.")));
    }
    let mut shown: String = text.chars().skip(offset).take(length).collect();
    let end = offset.saturating_add(length);
    if end < total {
        shown += &format!("\n\n[Characters {offset}-{end} of {total}. Read on with offset={end}.]");
    }
    Ok(shown)
}
