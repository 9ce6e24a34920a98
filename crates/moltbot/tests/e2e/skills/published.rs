//! Other people's skills, from a folder beside the checkout.

use std::fs;
use std::path::{Path, PathBuf};

use moltbot_testkit::{Page, PublicWeb, Visit, home, json, skip};

use super::{KEY, describe, exec, results, rows};

fn fixtures() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures").canonicalize().ok();
    if folder.is_none() {
        skip("the folder of published skills is absent");
    }
    folder
}

#[test]
fn each_loads_with_the_expected_requirements() {
    let Some(fixtures) = fixtures() else { return };
    let rows =
        rows(&home!().with_config(json!({"skills": {"load": {"extraDirs": [fixtures.join("skills")]}}})));
    let expected = fs::read_to_string(fixtures.join("expected-skills.tsv")).unwrap();
    let expected: Vec<Vec<_>> = expected.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.iter().filter(|row| row["source"] == "extra").count(), expected.len());
    for columns in expected {
        let row = rows
            .iter()
            .find(|row| row["baseDir"] == json!(fixtures.join("skills").join(columns[0])))
            .unwrap();
        assert!(row["error"].is_null() && row["description"] != "" && row["name"] == columns[1], "{row}");
        for (key, written) in ["bins", "env", "os", "anyBins", "config"].into_iter().zip(&columns[2..]) {
            let names: Vec<_> = written.split(',').filter(|name| *name != "-").collect();
            assert_eq!(row["requirements"][key], json!(names), "{key} of {}", columns[0]);
        }
    }
}

/// Each `curl` command in a skill's blocks of code, with its continuation lines and an id for each blank.
fn commands(text: &str) -> Vec<String> {
    let blocks = text.split("```bash").skip(1).map(|block| block.split("```").next().unwrap());
    let commands =
        blocks.flat_map(|block| block.split("\ncurl ").skip(1)).map(|rest| format!("curl {}", rest.trim()));
    let blanks = ["{boardId}", "{listId}", "{newListId}", "{cardId}", "{page_id}", "{data_source_id}"];
    commands
        .map(|command| blanks.iter().fold(command, |command, blank| command.replace(blank, "id1")))
        .collect()
}

/// Refuses what the real service would: a missing key or version, or a body that is no JSON.
fn service(visit: &Visit) -> Page {
    let is_good = match visit.host.as_str() {
        "api.trello.com" => visit.path.contains(&format!("key={KEY}-1&token={KEY}-2")),
        "api.notion.com" => {
            visit.header("authorization") == Some(&format!("Bearer {KEY}-3"))
                && visit.header("notion-version").is_some()
                && (visit.body.is_empty() || serde_json::from_slice::<serde_json::Value>(&visit.body).is_ok())
        }
        _ => !visit.path.contains(KEY),
    };
    match is_good {
        true => Page::ok(r#"[{"name": "Work served", "id": "id1"}]"#),
        false => Page::ok("refused").with_status(401),
    }
}

#[test]
fn the_commands_of_weather_trello_and_notion_run_with_keys_that_the_model_never_sees() {
    let Some(fixtures) = fixtures() else { return };
    let (trello, notion) = ("api.trello.com", "api.notion.com");
    for name in ["weather", "trello", "notion"] {
        let web = PublicWeb::play(&[trello, notion, "api.open-meteo.com"], service);
        let home = home!().with_web(&web).with_config(json!({
            "skills": {"entries": {
                "trello": {"env": {"TRELLO_API_KEY": format!("{KEY}-1"), "TRELLO_TOKEN": format!("{KEY}-2")}},
                "notion": {"apiKey": format!("{KEY}-3")},
            }},
            "policy": {
                "net": {"allow": [trello, notion, "wttr.in", "api.open-meteo.com"]},
                "secrets": {"TRELLO_API_KEY": {"hosts": [trello]}, "TRELLO_TOKEN": {"hosts": [trello]}, "NOTION_API_KEY": {"hosts": [notion]}},
            },
        }));
        home.run(&["skills", "install", fixtures.join("skills").join(name).to_str().unwrap()]).success();
        let instructions = results(&home, vec![describe(name)]).remove(0);
        // This one keeps its key in a file, and the model is told to use the variable in its place.
        let setup =
            if instructions.contains("use $NOTION_API_KEY") { "NOTION_KEY=$NOTION_API_KEY\n" } else { "" };
        let commands = commands(&instructions);
        let told = results(&home, commands.iter().map(|command| exec(format!("{setup}{command}"))).collect());
        for (command, told) in commands.iter().zip(&told) {
            assert!(told.contains("Work served"), "{command}\n{told}");
        }
        assert!(commands.len() >= 4 && web.visits().len() == commands.len(), "{name}: {commands:#?}");
    }
}
