//! Masking secrets in comments. A key that was commented out, or noted down beside its successor, is often still good.
//!
//! Masking too much costs little, since a comment that comes back unchanged is restored whole.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::masks::MASK;
use super::secrets::{Secrets, is_secret_name};
use crate::variables::is_reference;

/// A name, and the value that follows it: in quotes, or else up to the next space.
const SETTING: &str =
    r#"(([A-Za-z0-9_-]+)["']?\s*[:=：]\s*)(?:(["'`])([^"'`\r\n]+)|((?:Bearer |Basic )?[!#-&(-)+\--_a-~]+))"#;
/// What precedes a secret wherever it stands, and the secret.
const ANNOUNCED: &str = r"(://[^/\s:@]*:)[^/\s@]+(@)|(Bearer )[A-Za-z0-9._~+/=-]{8,}";
const WORD: &str = r"[A-Za-z0-9][A-Za-z0-9_+=:.-]{9,}[A-Za-z0-9_=-]";
const KEY_PREFIXES: [&str; 14] = [
    "sk-",
    "sk_",
    "gsk_",
    "xai-",
    "pplx-",
    "hf_",
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xox",
    "xapp-",
    "syt_",
    "AIza",
];
/// Words, dates and the names of models break up sooner than this.
const RANDOM_RUN: usize = 16;

pub(super) fn masked(comment: &str, secrets: &Secrets) -> String {
    static PATTERNS: LazyLock<[Option<Regex>; 3]> =
        LazyLock::new(|| [SETTING, ANNOUNCED, WORD].map(|pattern| Regex::new(pattern).ok()));
    let [Some(setting), Some(announced), Some(word)] = &*PATTERNS else { return format!("/* {MASK} */") };
    let text = without_settings(comment, setting);
    let text = secrets.values().fold(text, |text, secret| text.replace(secret, MASK));
    let text = announced.replace_all(&text, format!("${{1}}${{3}}{MASK}${{2}}"));
    let hide = |found: &Captures| if looks_like_key(&found[0]) { MASK } else { &found[0] }.to_owned();
    word.replace_all(&text, hide).into_owned()
}

/// Looks inside the value of an ordinary name too, as in `was: token=abc` and `url: "https://host/?key=abc"`.
fn without_settings(comment: &str, setting: &Regex) -> String {
    let (mut masked, mut rest) = (String::new(), comment);
    while let Some(found) = setting.captures(rest)
        && let Some(value) = found.get(4).or(found.get(5))
    {
        let (before, from_value) = rest.split_at(value.start());
        masked.push_str(before);
        rest = from_value;
        if is_secret_name(&found[2]) && !is_reference(value.as_str()) {
            masked.push_str(MASK);
            rest = from_value.split_at(value.len()).1;
        }
    }
    masked + rest
}

fn looks_like_key(word: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= RANDOM_RUN
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    word.split(['=', ':']).any(|part| KEY_PREFIXES.iter().any(|prefix| part.starts_with(prefix)))
        || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}
