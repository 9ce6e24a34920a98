//! `Intl` and the `toLocale…` methods. The programs in `tests/intl` print a line for each case, with Node as
//! the oracle; the other tests hold without Node.

use moltbot_testkit::{Home, Process, home};

use crate::node_parity::{differing_lines, node, node_version};

/// The release of the tables in `guest/package.json`. Wording changes from one release to the next.
const CLDR: &str = "48.";

#[test]
fn dates_zones_numbers_and_text_come_out_as_under_node() {
    if !node_version("cldr").is_some_and(|version| version.starts_with(CLDR)) {
        return moltbot_testkit::skip(&format!("it needs a `node` built with CLDR {CLDR}x"));
    }
    let home = home!();
    home.write("cases.mjs", include_str!("../intl/cases.mjs"));
    let mut report = String::new();
    for (name, source) in [
        ("dates.mjs", include_str!("../intl/dates.mjs")),
        ("zones.mjs", include_str!("../intl/zones.mjs")),
        ("numbers.mjs", include_str!("../intl/numbers.mjs")),
        ("text.mjs", include_str!("../intl/text.mjs")),
    ] {
        let program = home.write(name, source);
        let expected = Process::spawn(&mut node(&home, &program)).finish().success();
        let actual = home.run(&["run", program.to_str().unwrap()]).success();
        report += &differing_lines(&expected, &actual, 20);
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn the_default_zone_is_the_owners_and_clocks_follow_the_standard() {
    check(
        &home!().with_env("TZ", "Asia/Shanghai"),
        &[
            ("Intl.DateTimeFormat().resolvedOptions().timeZone", "Asia/Shanghai"),
            ("new Date('2024-01-31T16:30Z').toLocaleString('zh-CN')", "2024/2/1 00:30:00"),
            // Node 20 says 24:30:00 and 0:30:00 pm, which ECMA-402 has since corrected.
            ("new Date('2024-01-31T16:30Z').toLocaleTimeString('en-US', { hour12: false })", "00:30:00"),
            ("new Date('2024-01-31T04:30Z').toLocaleTimeString('en-GB', { hour12: true })", "12:30:00 pm"),
        ],
    );
}

#[test]
fn what_is_absent_names_the_alternative() {
    check(
        &home!(),
        &[
            (
                "(1).toLocaleString('fr-BE')",
                r#"The locale "fr-BE" is not available here. Use one of fr-FR, fr-CA."#,
            ),
            (
                "new Date().toLocaleString('th')",
                r#"The locale "th" is not available here. Use one of en-US, "#,
            ),
            (
                "(1).toLocaleString('en-u-nu-arab')",
                r#"The numberingSystem "arab" is not available here. Use "#,
            ),
            (
                "Intl.DateTimeFormat('zh-u-ca-chinese')",
                r#"The calendar "chinese" is not available here. Use "#,
            ),
            (
                "Intl.DateTimeFormat('en', { timeZone: 'Beijing' })",
                "Invalid time zone specified: Beijing. Use ",
            ),
            ("Intl.DateTimeFormat('en', { timeZoneName: 'longGeneric' })", r#"Use "short" or "long"."#),
            ("Intl.Collator('de', { usage: 'search' })", r#"Use usage: "sort"."#),
            ("Intl.DateTimeFormat().formatRange(0, 1)", "Use format() on each end."),
            (
                "Intl.NumberFormat('en', { roundingIncrement: 5 })",
                r#"The roundingIncrement "5" is not available"#,
            ),
            (
                "new Intl.Segmenter('zh', { granularity: 'word' }).segment('你好')",
                r#"Use granularity: "grapheme""#,
            ),
            ("new Intl.DisplayNames('en', { type: 'region' })", "Use a table of the names that you need."),
        ],
    );
}

/// Each expression's value, or the message that it throws, must contain the text beside it.
fn check(home: &Home, cases: &[(&str, &str)]) {
    let line = |(code, _): &(&str, &str)| {
        format!("try {{ console.log({code}) }} catch (error) {{ console.log(error.message) }}\n")
    };
    let program = home.write("check.mjs", cases.iter().map(line).collect::<String>());
    let output = home.run(&["run", program.to_str().unwrap()]).success();
    assert_eq!(output.lines().count(), cases.len(), "{output}");
    for ((code, expected), actual) in cases.iter().zip(output.lines()) {
        assert!(actual.contains(expected), "{code}\n  gave {actual}\n  not  {expected}");
    }
}
