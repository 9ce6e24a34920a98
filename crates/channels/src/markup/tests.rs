use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unicode_segmentation::UnicodeSegmentation;

use super::Dialect::{Discord, MatrixHtml, Slack, TelegramHtml, WhatsApp};
use super::*;

const DIALECTS: [Dialect; 5] = [TelegramHtml, Discord, Slack, WhatsApp, MatrixHtml];

fn messages(markdown: &str, dialect: Dialect, limit: usize) -> Vec<String> {
    render(markdown, Format { dialect, limit }).into_iter().map(|chunk| chunk.markup).collect()
}

#[track_caller]
fn check(dialect: Dialect, markdown: &str, expected: &str) {
    assert_eq!(messages(markdown, dialect, 4096), [expected]);
}

#[test]
fn spans_take_each_apps_markers() {
    let text = "**b** *i* ~~s~~ `c<` [l](https://e.org/?a&b)";
    let html = r#"<b>b</b> <i>i</i> <s>s</s> <code>c&lt;</code> <a href="https://e.org/?a&amp;b">l</a>"#;
    check(TelegramHtml, text, html);
    check(MatrixHtml, text, &html.replace("<s>s</s>", "<del>s</del>"));
    check(Discord, text, "**b** *i* ~~s~~ `c<` [l](<https://e.org/?a&b>)");
    check(Slack, text, "*b* _i_ ~s~ `c&lt;` <https://e.org/?a&amp;b|l>");
    check(WhatsApp, text, "*b* _i_ ~s~ `c<` l (https://e.org/?a&b)");
    assert_eq!(
        render(text, Format { dialect: Slack, limit: 99 })[0].plain,
        "b i s c< l (https://e.org/?a&b)"
    );
}

#[test]
fn text_stays_text() {
    check(TelegramHtml, "a_b * <c> &", "a_b * &lt;c&gt; &amp;");
    check(Discord, "a_b * <@1> @everyone\n\\# x", "a\\_b \\* \\<@1> @\u{200b}everyone\n\\# x");
    check(Discord, "see https://e.org/a_b_c now_", "see https://e.org/a_b_c now\\_");
    check(Discord, "````\n```\n````", "```\n``\u{200b}`\n```");
    check(Slack, "a_b * \\<!here> @channel", "a_b * &lt;!here&gt; @\u{200b}channel");
    check(WhatsApp, "\\*a", "\u{2060}*\u{2060}a");
    check(MatrixHtml, "<script>\nx\n</script>", "&lt;script&gt;<br>x<br>&lt;/script&gt;");
    check(TelegramHtml, "```\"><b>\nx", "<pre><code>x</code></pre>");
}

#[test]
fn only_pages_and_emails_become_links() {
    check(TelegramHtml, "[a](tg://user?id=1) [b](javascript:x)", "a (tg://user?id=1) b (javascript:x)");
    check(Slack, "[a](!everyone) [b](mailto:x|y)", "a (!everyone) <mailto:x%7Cy|b>");
    check(Discord, "<https://e.org> ![](https://e.org/i)", "https://e.org https://e.org/i");
}

#[test]
fn blocks_are_laid_out_as_text() {
    check(Slack, "# T\n\n3. a\n   - [x] b\n4. c\n\n> q\n> r", "*T*\n\n3. a\n  • ☑ b\n4. c\n\n> q\n> r");
    check(TelegramHtml, "> a\n>> **b `c`**", "<blockquote>a\n\n<b>b </b><code>c</code></blockquote>");
    check(Discord, "|名前|n|\n|-|-:|\n|a|10|", "```\n名前 |  n\n-----+---\na    | 10\n```");
    check(TelegramHtml, "42.", "42.");
    assert!(messages(" \n", Slack, 99).is_empty());
}

#[test]
fn cuts_fall_at_the_best_boundary() {
    assert_eq!(messages("one two three\n\nfour five", Slack, 20), ["one two three", "four five"]);
    assert_eq!(messages("One two three. Four five", Slack, 20), ["One two three.", "Four five"]);
    assert_eq!(messages("one two three **a b c d**", Slack, 20), ["one two three", "*a b c d*"]);
    assert_eq!(messages("**aaa bbb ccc**", Discord, 12), ["**aaa bbb**", "**ccc**"]);
    assert_eq!(split_plain("*a* <b> c", 7), ["*a* <b>", "c"]);
}

#[test]
fn a_code_block_starts_a_message_and_is_reopened() {
    let text = "Here:\n```py\nif a:\n    b()\n    c()\n```";
    assert_eq!(messages(text, Discord, 24), ["Here:", "```py\nif a:\n    b()\n```", "```py\n    c()\n```"]);
}

#[test]
fn graphemes_stay_whole_unless_they_outgrow_a_message() {
    let family = "👨‍👩‍👧";
    let parts = messages(&family.repeat(5000), TelegramHtml, 4093);
    assert!(parts.iter().all(|part| part.graphemes(true).all(|grapheme| grapheme == family)));
    assert_eq!(parts.concat(), family.repeat(5000));
    let tower = format!("a{}", "\u{301}".repeat(250));
    assert_eq!(messages(&tower, Slack, 100).len(), 3);
}

#[test]
fn telegram_gets_no_more_spans_than_it_shows() {
    let parts = messages(&"**a** ".repeat(150), TelegramHtml, 4096);
    assert_eq!(parts.iter().map(|part| part.matches("<b>").count()).collect::<Vec<_>>(), [100, 50]);
}

#[test]
fn deep_nesting_neither_overflows_nor_swells() {
    for opener in ["> ", "- ", "*", "["] {
        let text = opener.repeat(20_000) + "x";
        let shown = messages(&text, TelegramHtml, 4096).concat();
        assert!(shown.contains('x') && shown.len() < 15 * text.len());
    }
}

/// Fragments of Markdown in any order. Only `ж` is certain to be shown, being no part of any syntax.
fn markdown() -> impl Strategy<Value = String> {
    let fragments = vec![
        "ж",
        "жжж ж",
        " ",
        "\n",
        "\n\n",
        "**",
        "*",
        "_",
        "~~",
        "`",
        "\n```\n",
        "\n```rs\n",
        "\n> ",
        "\n- ",
        "\n  1. ",
        "\n# ",
        "<b>",
        "&",
        "\\",
        "😀",
        "e\u{301}",
        "[ж](https://e.org/a_b)",
        "\n\n|ж|b|\n|-|-|\n|c|ж|\n\n",
    ];
    prop::collection::vec(prop::sample::select(fragments), 0..120).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(200) })]

    #[test]
    fn chunks_fit_and_lose_nothing(text in markdown(), limit in 60..300usize) {
        for dialect in DIALECTS {
            let chunks = render(&text, Format { dialect, limit });
            let whole = render(&text, Format { dialect, limit: 1 << 20 });
            let letters = |chunks: &[Chunk]| chunks.iter().map(|chunk| chunk.markup.matches('ж').count()).sum::<usize>();
            prop_assert_eq!(letters(&chunks), letters(&whole));
            // The first word after a fence names a language.
            prop_assert!(text.contains("```") || text.contains("~~~") || letters(&chunks) == text.matches('ж').count());
            for form in chunks.iter().flat_map(|chunk| [&chunk.markup, &chunk.plain]) {
                prop_assert!(!form.trim().is_empty() && form.encode_utf16().count() <= limit, "{form:?}");
            }
        }
    }

    #[test]
    fn each_chunk_is_well_formed(text in markdown(), limit in 60..300usize) {
        for message in messages(&text, TelegramHtml, limit) {
            let read = moltbot_testkit::apps::FakeTelegram::read_html(&message);
            prop_assert!(read.is_ok(), "{message:?}: {read:?}");
        }
        for message in messages(&text, Discord, limit) {
            prop_assert_eq!(message.lines().filter(|line| line.starts_with("```")).count() % 2, 0, "{:?}", message);
        }
    }

    #[test]
    fn later_blocks_leave_earlier_chunks_alone(text in markdown(), more in markdown(), limit in 60..300usize) {
        for dialect in DIALECTS {
            let mut settled = messages(&format!("{text}\n\nж"), dialect, limit);
            settled.pop();
            let grown = messages(&format!("{text}\n\nж\n\n{more}"), dialect, limit);
            prop_assert!(grown.starts_with(&settled), "{settled:?} became {grown:?}");
        }
    }
}
