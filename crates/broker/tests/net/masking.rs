//! The masker, whole and in pieces.

use base64::prelude::*;
use moltbot_broker::net::Masker;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn knowing(values: &[impl AsRef<str>]) -> Masker {
    let masker = Masker::default();
    values.iter().for_each(|value| masker.add("K", value.as_ref()));
    masker
}

#[test]
fn common_spellings_are_masked() {
    let masker = knowing(&["a/b \"密\"(1)"]);
    for spelling in [
        "a/b \"密\"(1)",
        "a%2Fb%20%22%E5%AF%86%22%281%29",
        "a%2Fb%20%22%E5%AF%86%22(1)",
        "a%2Fb+%22%E5%AF%86%22%281%29",
        r#"a/b \"密\"(1)"#,
        r#"a\/b \"密\"(1)"#,
        r#"a/b \"\u5bc6\"(1)"#,
    ] {
        assert_eq!(masker.mask(&format!("前{spelling}后")), "前[secret:K]后");
    }
}

#[test]
fn a_dummy_key_leaves_ordinary_words_alone() {
    assert_eq!(knowing(&["ollama", ""]).mask("ask ollama"), "ask ollama");
}

#[test]
fn a_stream_holds_back_only_what_could_become_a_value() {
    let mut stream = knowing(&["sk-12345678"]).stream();
    assert_eq!(stream.push(b"ready\n"), b"ready\n");
    assert_eq!(stream.push(b"key sk-12"), b"key ");
    assert_eq!(stream.push(b"345678, sk-"), b"[secret:K], ");
    assert_eq!(stream.finish(), b"sk-");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Two letters make values that overlap and begin one another.
    #[test]
    fn pieces_give_the_same_as_the_whole(
        values in prop::collection::vec("[a密]{8,10}", 1..4),
        parts in prop::collection::vec((any::<prop::sample::Index>(), "[a密]{0,6}"), 0..6),
        size in 1..12usize,
    ) {
        let text: String = parts.iter().map(|(which, filler)| format!("{}{filler}", which.get(&values))).collect();
        let masker = knowing(&values);
        let mut stream = masker.stream();
        let mut streamed = String::new();
        for piece in text.chars().collect::<Vec<_>>().chunks(size) {
            streamed += str::from_utf8(&stream.push(String::from_iter(piece).as_bytes())).unwrap();
        }
        streamed += str::from_utf8(&stream.finish()).unwrap();
        prop_assert_eq!(&streamed, &masker.mask(&text));
        prop_assert!(!values.iter().any(|value| streamed.contains(value)));
    }

    #[test]
    fn a_value_is_found_anywhere_inside_base64(before in ".{0,5}", value in "[!-~]{8,40}", after in ".{0,5}") {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let encoded = engine.encode(format!("{before}{value}{after}"));
            prop_assert!(knowing(&[&value]).mask(&encoded).contains("[secret:K]"));
        }
    }
}
