use std::fs;
use std::path::Path;

use crate::Home;

#[test]
fn includes_merge_in_order_with_sibling_keys_last() {
    let home = Home::with("{ gateway: { port: 3 }, $include: ['parts/a.json5', '~/b.json5'] }")
        .and(
            "parts/a.json5",
            "{ gateway: { port: 1 }, policy: { fs: { deny: { $include: 'deny.json5' } } } }",
        )
        .and("parts/deny.json5", "['a']")
        .and("../b.json5", "{ gateway: { port: 2, auth: { token: 'b' } }, policy: { fs: { deny: ['b'] } } }");
    let config = home.load();
    assert_eq!(config.gateway_port().unwrap(), 3);
    assert_eq!(config.gateway_token().unwrap().expose(), "b");
    assert_eq!(config.default_agent().policy[0].fs.deny, ["a", "b"]);
    let sources = [".moltbot/moltbot.json", ".moltbot/parts/deny.json5", ".moltbot/parts/a.json5", "b.json5"];
    assert_eq!(config.sources, sources.map(|name| home.path(name)));
}

#[test]
fn an_error_in_an_include_names_that_file() {
    let home = Home::with("{ gateway: { $include: 'g.json5' } }").and("g.json5", "{\n\n port: true }");
    assert!(home.error().starts_with("g.json5:3: gateway.port: expected"), "{}", home.error());
}

#[test]
fn a_missing_or_circular_include_is_an_error() {
    let home = Home::with("{\n policy: { $include: 'p.json5' } }");
    assert!(
        home.error().starts_with("moltbot.json:2: policy.$include: cannot read p.json5: "),
        "{}",
        home.error()
    );
    let home = home.and("p.json5", "{ $include: './moltbot.json' }");
    assert_eq!(home.error(), "p.json5:1: policy.$include: moltbot.json ends up including itself");
}

#[test]
fn size_and_nesting_are_limited() {
    let chain = |length: usize, copies: usize| {
        (0..length).fold(Home::with("{ $include: '0' }").and(&length.to_string(), "{}"), |home, index| {
            home.and(
                &index.to_string(),
                format!("{{ $include: {:?} }}", vec![(index + 1).to_string(); copies]),
            )
        })
    };
    chain(9, 1).load();
    for (home, expected) in [
        (chain(10, 1), "more than 10 files deep"),
        (chain(9, 20), "exceeds 1000 includes"),
        (Home::with(" ".repeat(5 << 20)), "larger than 4 MiB"),
        (Home::with(format!("{{ a: {}{} }}", "[".repeat(70), "]".repeat(70))), "nested more than 64 levels"),
        (
            Home::with(format!("{{ agents: {{ list: [{}] }} }}", "{ id: 'a' },".repeat(1001))),
            "more than 1000 agents",
        ),
        (Home::with("[".repeat(200_000)), "nesting depth"),
    ] {
        assert!(home.error().contains(expected), "{}", home.error());
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "// 备注\n{\n  agent: { workspace: '~/工作' },\n  tpyo: 0x1,\n}\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        let home = Home::with(bytes);
        assert_eq!(home.load().default_agent().workspace, home.path("工作"));
        assert_eq!(home.warnings(), ["moltbot.json:4: tpyo: unknown key, ignored"]);
    }
    assert!(Home::with(b"{ a: '\xb9\xa4' }").error().ends_with("save it again as UTF-8"));
    assert_eq!(Home::with("").warnings(), ["moltbot.json: is empty; write {} if that is what you mean"]);
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_not_taken_for_an_empty_config() {
    let home = Home::empty().and(".env", "");
    std::os::unix::fs::symlink("unmounted/moltbot.json", home.paths().config_file()).unwrap();
    assert!(home.error().starts_with("cannot read moltbot.json: "), "{}", home.error());
}

#[test]
fn published_configs_load() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures/configs");
    let Ok(entries) = fs::read_dir(&folder) else {
        return moltbot_testkit::skip(&format!("there are no published configs in {}", folder.display()));
    };
    for path in entries.map(|entry| entry.unwrap().path()) {
        let home = Home::with(fs::read(&path).unwrap());
        if path.ends_with("moltbot-qq-hash-comments.json5") {
            assert!(home.error().starts_with("moltbot.json:1: not valid JSON5"), "{}", home.error());
        } else {
            let config = home.load_in("").unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            let is_taken_for_a_slip = config.warnings.iter().any(|it| it.message.contains("did you mean"));
            assert!(!is_taken_for_a_slip, "{}: {:#?}", path.display(), home.warnings());
        }
    }
}
