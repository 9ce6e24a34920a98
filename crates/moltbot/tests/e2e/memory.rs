//! Searching the notes, by words and by meaning.

use std::fs;

use moltbot_testkit::{Home, Page, Reply, ScriptedModel, Site, Value, home, json};

fn cited(home: &Home, query: &str) -> Vec<String> {
    let rows: Vec<Value> =
        serde_json::from_str(&home.run(&["memory", "search", "--json", query]).success()).unwrap();
    rows.iter().map(|row| format!("{}:{}", row["path"].as_str().unwrap(), row["startLine"])).collect()
}

fn index_holds(home: &Home, text: &str) -> bool {
    let mut files = fs::read_dir(home.state().join("cache/memory")).unwrap();
    files.any(|file| String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains(text))
}

#[test]
fn words_are_found_in_english_chinese_and_japanese_with_no_model() {
    let home = home!();
    home.write(
        "MEMORY.md",
        "\u{feff}# Health\r\n\r\nAllergic to peanuts.\r\n\r\n# Travel\r\nWe booked the café in 北京.\r\n",
    );
    home.write("memory/2026-03-01.md", "打开浏览器设置\n");
    home.write("memory/trips/Japan.MD", "来週は東京でラーメンを食べる\n");
    for (query, expected) in [
        ("what am I allergic to? peanut", "MEMORY.md:1"),
        ("BOOKING cafe", "MEMORY.md:5"),
        ("北京", "MEMORY.md:5"),
        ("浏览器", "memory/2026-03-01.md:1"),
        ("设置", "memory/2026-03-01.md:1"),
        ("浏览器 设置", "memory/2026-03-01.md:1"),
        ("怎么改浏览器的设置？", "memory/2026-03-01.md:1"),
        ("２０２６-03-01", "memory/2026-03-01.md:1"),
        ("ラーメン", "memory/trips/Japan.MD:1"),
        ("\"peanuts NEAR( * text:", "MEMORY.md:1"),
    ] {
        assert_eq!(cited(&home, query), [expected], "{query}");
    }
    assert!(cited(&home, "京北").is_empty() && cited(&home, "?!").is_empty());
}

#[test]
fn the_index_follows_edits_and_forgets_a_deleted_note() {
    let home = home!();
    home.write("MEMORY.md", "kept");
    let note = home.write("memory/a.md", "# Bike\nThe lock's word is zanzibar");
    assert_eq!(cited(&home, "zanzibar"), ["memory/a.md:1"]);
    home.write("memory/a.md", "# New\nfirst\n# Bike\nThe lock's word is zanzibar");
    assert_eq!(cited(&home, "zanzibar"), ["memory/a.md:3"]);
    assert!(index_holds(&home, "zanzibar"));
    fs::remove_file(note).unwrap();
    assert!(cited(&home, "zanzibar").is_empty() && !index_holds(&home, "zanzibar"));

    for file in fs::read_dir(home.state().join("cache/memory")).unwrap() {
        fs::write(file.unwrap().path(), "damaged ".repeat(100)).unwrap();
    }
    assert_eq!(cited(&home, "kept"), ["MEMORY.md:1"]);
    assert_eq!(home.run(&["memory", "index", "--force"]).success(), "Notes in the index: 1.\n");
}

#[test]
fn the_policy_binds_the_search() {
    let home = home!();
    home.write("memory/diary.md", "zanzibar");
    home.write("memory/latin1.md", b"caf\xe9");
    let outside = home.write(home.path().join("outside.md"), "zanzibar");
    std::os::unix::fs::symlink(outside, home.workspace().join("MEMORY.md")).unwrap();
    assert_eq!(cited(&home, "zanzibar"), ["memory/diary.md:1"]);
    home.configure(json!({"policy": {"fs": {"deny": ["diary.md"]}}}));
    assert!(cited(&home, "zanzibar").is_empty());
    assert!(home.run(&["memory", "index"]).stderr.contains("memory/latin1.md is left out: it is not UTF-8"));
}

#[test]
fn the_owners_agent_finds_a_note_and_a_guests_does_not() {
    let model = ScriptedModel::answer(|request| match request.last_tool_result() {
        None => Reply::call("memory_search", json!({"query": "lock"}))
            .and_call("memory_get", json!({"path": "memory/2020-01-01.md", "from": 2, "lines": 1})),
        Some(_) => Reply::text("Done."),
    });
    let home = home!().with_model(&model);
    home.write("memory/2020-01-01.md", "# Bike\nThe lock's word is zanzibar\n");
    home.ask("What is the word?").success();
    let results = model.request(1).tool_results();
    assert_eq!(results[0], "memory/2020-01-01.md:1-2\n# Bike\nThe lock's word is zanzibar");
    assert!(results[1].starts_with("The lock's word"), "{results:?}");

    home.run(&["agent", "-m", "What is the word?", "--session-key", "telegram:group:1"]).success();
    assert!(!model.request(3).tool_results().concat().contains("zanzibar"));
}

#[test]
fn vectors_find_what_words_miss_and_their_loss_costs_only_that() {
    // Two dimensions: vehicles, and all else.
    let site = Site::start(|visit| {
        let request: Value = serde_json::from_slice(&visit.body).unwrap();
        assert_eq!(
            (visit.path.as_str(), visit.header("authorization")),
            ("/v1/embeddings", Some("Bearer a-test-key"))
        );
        let texts = request["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        if texts.clone().any(|text| text.contains("outage")) {
            return Page::ok(r#"{"error": {"message": "down for repairs"}}"#).with_status(503);
        }
        let vector =
            |text: &str| if text.contains("bicycle") || text.contains("vehicle") { [3, 0] } else { [0, 2] };
        let rows: Vec<_> = texts
            .enumerate()
            .map(|(index, text)| json!({"index": index, "embedding": vector(text)}))
            .collect();
        Page::ok(json!({"data": rows, "usage": {"prompt_tokens": 5}}).to_string())
    });
    let search = json!({"model": "tiny", "remote": {"baseUrl": site.url("/v1"), "apiKey": "a-test-key"}});
    let home = home!().with_config(json!({"agents": {"defaults": {"memorySearch": search}}}));
    home.write("MEMORY.md", "# One\nMy bicycle is blue\n# Two\nSoup for dinner");
    assert_eq!(cited(&home, "vehicle"), ["MEMORY.md:1"]);

    home.write("MEMORY.md", "# One\nMy bicycle is blue\n# Two\nSalad for dinner");
    home.run(&["memory", "index"]).success();
    let last: Value = serde_json::from_slice(&site.visits().pop().unwrap().body).unwrap();
    assert_eq!(last["input"], json!(["# Two\nSalad for dinner"]), "only what changed is sent again");

    let output = home.run(&["memory", "search", "salad", "outage"]);
    assert!(
        output.stderr.contains("down for repairs") && output.stdout.starts_with("MEMORY.md:3-4"),
        "{output:?}"
    );
}
