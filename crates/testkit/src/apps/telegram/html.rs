//! The Bot API's "HTML style", with its rules for nesting.

const SPANS: [&str; 10] = ["b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "tg-spoiler"];

/// What a reader sees of `markup`, or why it cannot be parsed.
pub fn read(markup: &str) -> Result<String, String> {
    let (mut text, mut open, mut rest) = (String::new(), Vec::new(), markup);
    while let Some(at) = rest.find(['<', '>', '&']) {
        let (before, special) = rest.split_at(at);
        text += before;
        if let Some(entity) = special.strip_prefix('&') {
            let (name, after) = entity.split_once(';').ok_or("a bare &")?;
            text.push(character(name).ok_or_else(|| format!("Unsupported entity \"{name}\""))?);
            rest = after;
            continue;
        }
        let (tag, after) =
            special.strip_prefix('<').ok_or("a bare >")?.split_once('>').ok_or("Unclosed start tag")?;
        match tag.strip_prefix('/') {
            Some(name) if open.pop() != Some(name) => return Err(format!("Unmatched end tag \"{name}\"")),
            Some(_) => {}
            None => open.push(start_tag(tag, &open)?),
        }
        rest = after;
    }
    match open.last() {
        Some(name) => Err(format!("Can't find end tag corresponding to start tag \"{name}\"")),
        None => Ok(text + rest),
    }
}

fn start_tag<'a>(tag: &'a str, open: &[&str]) -> Result<&'a str, String> {
    let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
    let has_only = |start: &str| {
        let value = attributes.strip_prefix(start).and_then(|value| value.strip_suffix('"'));
        value.is_some_and(|value| !value.contains('"') && read(value).is_ok())
    };
    let in_code = open.contains(&"pre") || open.contains(&"code");
    let only_quoted = open.iter().all(|outer| *outer == "blockquote");
    let (is_known, may_nest) = match name {
        "a" => (has_only("href=\""), !in_code && !open.contains(&"a")),
        "code" if open.last() == Some(&"pre") => {
            (attributes.is_empty() || has_only("class=\"language-"), true)
        }
        "code" | "pre" => (attributes.is_empty(), only_quoted),
        "blockquote" => (matches!(attributes, "" | "expandable"), !in_code && !open.contains(&name)),
        _ => (SPANS.contains(&name) && attributes.is_empty(), !in_code),
    };
    match (is_known, may_nest) {
        (false, _) => Err(format!("Unsupported start tag \"{tag}\"")),
        (_, false) => Err(format!("\"{name}\" cannot be inside {open:?}")),
        _ => Ok(name),
    }
}

fn character(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        _ => {
            let number = name.strip_prefix('#')?;
            let code =
                number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16));
            char::from_u32(code.ok()?)
        }
    }
}
