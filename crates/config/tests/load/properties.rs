use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::Home;

/// Trees of any shape, built from keys that the loader treats specially.
fn tree() -> impl Strategy<Value = Value> {
    let keys =
        "agent agents defaults list entries id model policy fs deny env vars gateway auth token source";
    let key = prop::sample::select(keys.split(' ').collect::<Vec<_>>());
    let leaf = prop::sample::select(vec![
        json!(null),
        json!(true),
        json!(-1.5),
        json!("${UNSET}"),
        json!("hunter2!"),
    ]);
    leaf.prop_recursive(5, 30, 4, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_tree_loads_or_is_refused_at_a_line_without_showing_a_value(tree in tree()) {
        let home = Home::with(format!("{tree:#}"));
        let messages = match home.load_in("") {
            Ok(_) => home.warnings().concat(),
            Err(moltbot_config::Error::Invalid(error)) if error.line.is_some() => error.to_string(),
            Err(error) => panic!("no line in: {error}"),
        };
        prop_assert!(!messages.contains("hunter2"), "{messages}");
    }

    #[test]
    fn moving_a_config_into_an_include_changes_only_the_file_that_is_named(tree in tree()) {
        let outcome = |home: &Home| match home.load_in("") {
            Ok(config) => format!("{:?}", config.agents().iter().map(|a| (&a.id, &a.model, &a.policy)).collect::<Vec<_>>()),
            Err(error) => home.shorten(error).replace("part.json5", "moltbot.json"),
        };
        let text = format!("{tree:#}");
        let split = Home::with("{ $include: 'part.json5' }").and("part.json5", &text);
        prop_assert_eq!(outcome(&split), outcome(&Home::with(text)));
    }
}
