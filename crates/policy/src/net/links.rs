//! Telling a link that somebody gave from an address that the model composed.
//!
//! A link that stood on a page can tell its host nothing that the page's author did not know, apart from the fact
//! that it was chosen. Any other address may have data in its name, its path or its query.

use url::{Position, Url};

use super::Target;

/// Longer ones are data that is dressed as an address.
const MAX_LINK_BYTES: usize = 4096;
/// How many places in one text are looked at, for each kind of link.
const MAX_PLACES: usize = 10_000;
/// Endings of files that are also endings of host names. `notes.md` names no host.
const FILE_ENDINGS: &[&str] = &["cc", "md", "mov", "pl", "ps", "py", "rs", "sh", "so", "tf", "zip"];
/// Headers that so many clients send that they say nothing.
const PLAIN_HEADERS: &[(&str, &[&str])] = &[
    (
        "accept",
        &[
            "*/*",
            "application/atom+xml",
            "application/json",
            "application/rss+xml",
            "application/vnd.github+json",
            "application/xml",
            "text/csv",
            "text/html",
            "text/markdown",
            "text/plain",
        ],
    ),
    ("accept-language", &["en", "en-US", "en-US,en;q=0.9"]),
    ("cache-control", &["no-cache"]),
    ("content-type", &["application/json"]),
    ("user-agent", &["curl", "curl/8 (moltbot)", "moltbot", "Mozilla/5.0"]),
];

/// An address in the one spelling by which it is remembered: without its scheme, or a slash at its path's end.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Link {
    host: String,
    rest: String,
}

impl Link {
    /// `None` unless it is an `http` or `https` address.
    pub fn of(url: &Url) -> Option<Self> {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let credentials = &url[Position::BeforeUsername..Position::AfterPassword];
        let (path, tail) = (url.path().strip_suffix('/').unwrap_or(url.path()), &url[Position::AfterPath..]);
        Some(Self { host: Target::of(url)?.host(), rest: format!("{port} {credentials} {path}{tail}") })
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    fn site(&self) -> &str {
        self.host.strip_prefix("www.").unwrap_or(&self.host)
    }

    /// A text that no other link has.
    pub fn key(&self) -> String {
        format!("{} {}", self.host, self.rest)
    }
}

/// The links in plain text, Markdown, HTML, XML or JSON. Relative ones count if there is a `base`.
pub fn links_in<'a>(text: &'a str, base: Option<&'a Url>) -> impl Iterator<Item = Link> + 'a {
    let absolute = ["http", "Http", "HTTP"]
        .into_iter()
        .flat_map(move |scheme| text.match_indices(scheme))
        .take(MAX_PLACES);
    let absolute =
        absolute.filter_map(move |(at, _)| Some(bare(text.get(at..)?))).filter(|it| it.contains(':'));
    let openings = ["href=", "HREF=", "src=", "]("].into_iter().filter(move |_| base.is_some());
    let relative = openings.flat_map(move |opening| text.split(opening).skip(1)).take(MAX_PLACES).map(quoted);
    (relative.chain(absolute).filter(|written| written.len() < MAX_LINK_BYTES))
        .flat_map(readings)
        .filter_map(move |written| Url::options().base_url(base).parse(&written).ok())
        .flat_map(with_and_without_fragment)
}

/// Whether the owner's `words` give `url`. [Naming a host](is_named_in) gives only its front page.
pub fn is_given_in(words: &str, url: &Url) -> bool {
    let Some(wanted) = Link::of(url) else { return false };
    let is_wanted = |link: Link| link.site() == wanted.site() && link.rest == wanted.rest;
    let mut pages = schemeless(words).filter(|(word, _)| word.contains('/'));
    links_in(words, None).any(|link| link == wanted)
        || pages.any(|(_, page)| with_and_without_fragment(page).any(is_wanted))
        || (url.username().is_empty() && url.password().is_none() && &url[Position::BeforePath..] == "/")
            && is_named_in(words, url)
}

/// Whether the owner's `words` name the host of `url` alone: `wttr.in`, with no scheme and no path.
///
/// Giving a page does not name its host. It is the likeliest one to have planted an order.
pub fn is_named_in(words: &str, url: &Url) -> bool {
    let Some(wanted) = Link::of(url) else { return false };
    schemeless(words).any(|(word, named)| {
        // `3.5` is a number, although a URL reads it as an address.
        !word.contains(['/', '?', '#', '@'])
            && named.host_str().is_some_and(|host| word.to_lowercase().starts_with(host))
            && word.rsplit_once('.').is_some_and(|(_, end)| !FILE_ENDINGS.contains(&&*end.to_lowercase()))
            && Link::of(&named).is_some_and(|link| link.site() == wanted.site())
    })
}

/// Each word that has no scheme, with the address that it would be.
fn schemeless(words: &str) -> impl Iterator<Item = (&str, Url)> {
    let apart = words.split(|c: char| ends_link(c) || "()[]*'".contains(c) || !c.is_ascii());
    (apart.filter(|word| !word.contains("://")).map(without_punctuation))
        .filter_map(|word| Some((word, Url::parse(&format!("https://{word}")).ok()?)))
}

/// Whether a header is one that cannot carry anything.
pub fn is_plain_header(name: &str, value: &str) -> bool {
    PLAIN_HEADERS.iter().any(|(plain, values)| name.eq_ignore_ascii_case(plain) && values.contains(&value))
}

fn ends_link(c: char) -> bool {
    c.is_whitespace() || "\"<>`|，。；！？、（）「」“”".contains(c)
}

/// The address that `text` begins with. Of a longer one it gives just enough to be refused.
fn bare(text: &str) -> &str {
    let end = text.char_indices().find(|(at, c)| ends_link(*c) || *at >= MAX_LINK_BYTES);
    end.map_or(text, |(at, _)| text.split_at(at).0)
}

/// The value of an attribute, in either kind of quotes or in none.
fn quoted(text: &str) -> &str {
    let within = |quote: char| text.strip_prefix(quote)?.split(quote).next();
    within('"').or_else(|| within('\'')).unwrap_or_else(|| bare(text))
}

/// Where a link ends in prose is a guess, so each likely end counts.
fn readings(written: &str) -> Vec<String> {
    let plain =
        written.replace("\\/", "/").replace("\\u0026", "&").replace("&amp;", "&").replace("&#38;", "&");
    let before = |ends: &[char]| plain.split(ends).next().unwrap_or_default();
    let mut readings = vec![
        plain.as_str(),
        without_punctuation(&plain),
        without_punctuation(&plain).strip_suffix(')').unwrap_or(without_punctuation(&plain)),
        without_punctuation(before(&[')', ']', '\'', '\\', ',', '*'])),
    ];
    readings.dedup();
    readings.into_iter().map(str::to_owned).collect()
}

fn without_punctuation(word: &str) -> &str {
    word.trim_end_matches(['.', ',', ';', ':', '!', '?'])
}

fn with_and_without_fragment(mut url: Url) -> impl Iterator<Item = Link> {
    let whole = url.fragment().and_then(|_| Link::of(&url));
    url.set_fragment(None);
    whole.into_iter().chain(Link::of(&url))
}
