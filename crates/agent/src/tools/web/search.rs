//! `web_search`, through Brave's API or a SearXNG instance.

use std::num::NonZeroUsize;

use moltbot_broker::net::{FetchRequest, FetchResponse, Written};
use moltbot_config::SearchEngine;
use moltbot_models::ToolDeclaration;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::brave;
use crate::tools::Tools;
use crate::tools::output::{Failure, Outcome, Output};

const DEFAULT_RESULTS: usize = 5;
const MAX_RESULTS: usize = 20;
/// Brave's limit.
const MAX_QUERY_CHARS: usize = 400;
const MAX_FIELD_CHARS: usize = 600;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::tools) struct Args {
    query: String,
    count: Option<NonZeroUsize>,
    country: Option<String>,
    #[serde(alias = "search_lang")]
    language: Option<String>,
    freshness: Option<Freshness>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Freshness {
    #[serde(alias = "pd")]
    Day,
    #[serde(alias = "pw")]
    Week,
    #[serde(alias = "pm")]
    Month,
    #[serde(alias = "py")]
    Year,
}

pub(in crate::tools) fn declaration() -> ToolDeclaration {
    ToolDeclaration {
        name: "web_search".into(),
        description:
            "Search the web for `query`. Gives titles, addresses and snippets, and a program a JSON list of \
                      { title, url, snippet, published }."
                .into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "query": { "type": "string" },
                "count": { "type": "integer", "description": format!("At most {MAX_RESULTS}") },
                "country": { "type": "string", "description": "Two letters, such as DE" },
                "language": { "type": "string", "description": "Such as de" },
                "freshness": { "type": "string", "enum": ["day", "week", "month", "year"] },
            },
            "required": ["query"],
        }),
    }
}

pub(in crate::tools) async fn call(tools: &Tools, args: Args) -> Outcome {
    let config = &tools.scope.config;
    let engine = config.search_engine().map_err(|why| cannot("ENOTSUP", why))?;
    if !(1..=MAX_QUERY_CHARS).contains(&args.query.trim().chars().count()) {
        return Err(Failure::invalid(format!("query must have from 1 to {MAX_QUERY_CHARS} characters.")));
    }
    let settings = &config.web.search;
    let count =
        args.count.or(settings.max_results).map_or(DEFAULT_RESULTS, NonZeroUsize::get).min(MAX_RESULTS);
    let (run, request) = (tools.begin("web_search", ""), request(&engine, &args, count)?);
    let sent = async {
        match &engine {
            SearchEngine::Brave { key, .. } => {
                run.search_with_key(request, "x-subscription-token", key.expose()).await
            }
            SearchEngine::Searxng { .. } => run.fetch_as(request, Written::Query).await,
        }
    };
    let response = super::receive(tools, &run, settings.timeout_seconds, sent).await?;
    let mut hits = hits(&engine, &response)?;
    hits.truncate(count);
    hits.iter().for_each(|[_, url, ..]| run.learn_links(url));

    if tools.parent.is_some() {
        let row = |[title, url, snippet, published]: Hit| json!({ "title": title, "url": url, "snippet": snippet, "published": published });
        return Ok(Output::text(Value::from_iter(hits.into_iter().map(row)).to_string()));
    }
    let shown = hits.iter().zip(1..).map(|(hit, number): (_, usize)| {
        let lines: Vec<_> = hit.iter().map(String::as_str).filter(|line| !line.is_empty()).collect();
        format!("{number}. {}", lines.join("\n   "))
    });
    let text = shown.collect::<Vec<_>>().join("\n");
    Ok(Output::text(if text.is_empty() { "Nothing was found.".to_owned() } else { text }))
}

/// Its title, address, snippet and date.
type Hit = [String; 4];

fn request(engine: &SearchEngine, args: &Args, count: usize) -> Result<FetchRequest, Failure> {
    let (brave_age, searxng_age) = (args.freshness)
        .map(|freshness| match freshness {
            Freshness::Day => ("pd", "day"),
            Freshness::Week => ("pw", "week"),
            Freshness::Month => ("pm", "month"),
            Freshness::Year => ("py", "year"),
        })
        .unzip();
    let (count, language) = (count.to_string(), args.language.as_deref());
    let (base_url, path, options) = match engine {
        SearchEngine::Brave { base_url, .. } => (
            base_url,
            "res/v1/web/search",
            vec![
                ("count", Some(count.as_str())),
                ("text_decorations", Some("false")),
                ("country", args.country.as_deref().map(brave::country)),
                ("search_lang", language.and_then(brave::language)),
                ("freshness", brave_age),
            ],
        ),
        SearchEngine::Searxng { base_url } => (
            base_url,
            "search",
            vec![("format", Some("json")), ("language", language), ("time_range", searxng_age)],
        ),
    };
    let base_url = base_url.trim().trim_end_matches('/').trim_end_matches("/search");
    let mut url = Url::parse(&format!("{base_url}/{path}"))
        .map_err(|error| cannot("EINVAL", format!("the engine's baseUrl is not a URL ({error})")))?;
    let given = options.into_iter().filter_map(|(name, value)| Some((name, value?)));
    url.query_pairs_mut().append_pair("q", args.query.trim()).extend_pairs(given);
    let mut request = FetchRequest::new("GET", url);
    request.headers.push(("accept".to_owned(), "application/json".to_owned()));
    Ok(request)
}

fn hits(engine: &SearchEngine, response: &FetchResponse) -> Result<Vec<Hit>, Failure> {
    let FetchResponse { status, status_text, body, .. } = response;
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let refused =
        |why: &str| cannot("EREMOTEIO", format!("the engine answered {status} {status_text}. {why}"));
    let (results, fields) = match (engine, status) {
        (SearchEngine::Searxng { .. }, 403) => {
            return Err(refused("SearXNG needs `json` among search.formats in its settings.yml"));
        }
        (SearchEngine::Searxng { .. }, 300..) => return Err(refused(&one_line(&answer["error"]))),
        (SearchEngine::Brave { .. }, 300..) => return Err(refused(&one_line(&answer["error"]["detail"]))),
        _ if !answer.is_object() => return Err(refused("It sent no JSON; check its baseUrl")),
        (SearchEngine::Brave { .. }, _) => {
            (&answer["web"]["results"], ["title", "url", "description", "age"])
        }
        (SearchEngine::Searxng { .. }, _) => {
            (&answer["results"], ["title", "url", "content", "publishedDate"])
        }
    };
    let results = results.as_array().map_or(&[][..], Vec::as_slice);
    if results.is_empty() && answer["unresponsive_engines"][0].is_array() {
        return Err(refused(&format!(
            "Its own engines failed: {:.MAX_FIELD_CHARS$}",
            answer["unresponsive_engines"].to_string()
        )));
    }
    Ok(results.iter().map(|result| fields.map(|field| one_line(&result[field]))).collect())
}

fn one_line(text: &Value) -> String {
    let words: Vec<_> = text.as_str().unwrap_or_default().split_whitespace().collect();
    words.join(" ").chars().take(MAX_FIELD_CHARS).collect()
}

fn cannot(code: &'static str, why: impl std::fmt::Display) -> Failure {
    Failure { code, message: format!("Cannot search: {why}") }
}
