//! Slack's encoding of what people type: `<…>` holds a link or a mention, and `&`, `<` and `>` are escaped.

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Body {
    pub text: String,
    pub mentions_us: bool,
}

/// Decodes a message, and takes out the mentions of the user `us`.
pub(super) fn read(encoded: &str, us: &str) -> Body {
    let (mut text, mut mentions_us, mut rest) = (String::new(), false, encoded);
    while let Some((before, (inside, after))) =
        rest.split_once('<').and_then(|(before, tail)| Some((before, tail.split_once('>')?)))
    {
        text += before;
        rest = after;
        let (target, label) =
            inside.split_once('|').map_or((inside, None), |(target, label)| (target, Some(label)));
        if target.strip_prefix('@') == Some(us) {
            mentions_us = true;
            rest = rest.strip_prefix([':', ',']).unwrap_or(rest).trim_start_matches(' ');
        } else {
            text += &spell_out(target, label);
        }
    }
    text += rest;
    Body { text: text.trim().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), mentions_us }
}

fn spell_out(target: &str, label: Option<&str>) -> String {
    match (target.split_at_checked(1), label.filter(|label| !label.is_empty())) {
        (Some((sign @ ("@" | "#"), _)), Some(name)) => format!("{sign}{name}"),
        (Some(("!", _)), Some(label)) => label.into(),
        (Some(("!", group)), None) => format!("@{group}"),
        (_, None) => target.into(),
        // Slack made this link itself, from a typed `notes.md` or an address.
        (_, Some(label))
            if target.split_once(':').is_some_and(|(_, to)| to.trim_start_matches('/') == label) =>
        {
            label.into()
        }
        (_, Some(label)) if label == target => label.into(),
        (_, Some(label)) => format!("[{label}]({target})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_out_as_it_was_typed() {
        for (encoded, text, mentions_us) in [
            ("<@U1> /status", "/status", true),
            (" /status", "/status", false),
            ("<@U1|bot>: hi <@U12>", "hi @U12", true),
            ("a &lt;@U1&gt; &amp;lt; 你好", "a <@U1> &lt; 你好", false),
            ("<!here> see <#C1|plans> and <#C2|>", "@here see #plans and #C2", false),
            ("open <http://notes.md|notes.md>, <mailto:a@b.c|a@b.c>", "open notes.md, a@b.c", false),
            (
                "<https://a.test/?x=1&amp;y=2> <https://b.test|here>",
                "https://a.test/?x=1&y=2 [here](https://b.test)",
                false,
            ),
            ("<> <é> < open", "é < open", false),
        ] {
            assert_eq!(read(encoded, "U1"), Body { text: text.into(), mentions_us }, "{encoded}");
        }
    }
}
