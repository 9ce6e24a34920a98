//! Whether a checklist asks for anything.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Headings, comments, front matter and empty list items are no tasks.
pub fn has_task(markdown: &str) -> bool {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut is_skipped = false;
    Parser::new_ext(markdown, options).into_offset_iter().any(|(event, range)| match event {
        Event::Start(Tag::Heading { .. } | Tag::MetadataBlock(_)) => {
            // A line over a rule is a heading to Markdown, but not to whoever wrote it.
            is_skipped = markdown.get(range).is_some_and(|block| block.trim_start().starts_with(['#', '-']));
            false
        }
        Event::End(TagEnd::Heading(_) | TagEnd::MetadataBlock(_)) => {
            is_skipped = false;
            false
        }
        Event::Start(Tag::HtmlBlock) => markdown.get(range).is_some_and(|block| !is_comment(block.trim())),
        Event::Text(text) | Event::Code(text) => !is_skipped && text.contains(char::is_alphanumeric),
        _ => false,
    })
}

fn is_comment(block: &str) -> bool {
    block.starts_with("<!--") && block.ends_with("-->")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_outside_headings_and_comments_are_tasks() {
        let empty = [
            "",
            "# Checklist\r\n\r\n## Daily\r\n- \r\n- [ ]\r\n* [x] \r\n",
            "<!-- a\n\nb -->\n---\n",
            "---\ntitle: x\n---\n# A",
        ];
        let tasks = [
            "# A\n- mail",
            "检查邮件",
            "Check mail\n---",
            "<!-- a --> mail",
            "- [ ] `df`",
            "#1 check mail",
            "---\n\nmail\n\n---",
        ];
        empty.iter().for_each(|text| assert!(!has_task(text), "{text:?}"));
        tasks.iter().for_each(|text| assert!(has_task(text), "{text:?}"));
    }
}
