//! The manual: its generated references are current, and its links lead somewhere.

mod cli;
mod config;
mod links;
mod settings;

use std::path::{Path, PathBuf};
use std::{env, fs};

use moltbot_testkit::home;

const UPDATE: &str = "MOLTBOT_UPDATE=1 cargo test --workspace _current";

#[test]
fn the_config_reference_is_current() {
    let schema = serde_json::from_str(&home!().run(&["config", "schema"]).success()).unwrap();
    check("docs/config-reference.md", "the config's schema and doc comments", &config::page(&schema));
}

#[test]
fn the_command_reference_is_current() {
    check("docs/cli-reference.md", "the commands' `--help`", &cli::page(&home!()));
}

#[test]
fn the_guest_reference_is_current() {
    let mut page = "# Guest API reference\n\n\
        What a program has besides [Node's API](programs.md). The model is shown the same text.\n"
        .to_owned();
    for (heading, guide, language, path) in [
        ("The `moltbot` module", "[The library](library.md)", "ts", "guest/src/glue/moltbot.d.ts"),
        ("`Cmd`", "[Programs](programs.md#cmd)", "ts", "crates/agent/src/tools/cmd.d.ts"),
        ("MoonBit", "[MoonBit](moonbit.md)", "moonbit", "guest/moonbit/declarations.txt"),
    ] {
        let source = fs::read_to_string(checkout().join(path)).unwrap();
        let lines: Vec<_> = source.lines().filter(|line| !line.starts_with("// biome-ignore")).collect();
        let code = lines.join("\n");
        page += &format!("\n## {heading}\n\nSee also: {guide}.\n\n```{language}\n{}\n```\n", code.trim());
    }
    check("docs/guest-reference.md", "the guests' declarations", &page);
}

fn check(path: &str, source: &str, page: &str) {
    let expected = format!("{page}\nThis page is generated from {source} by `{UPDATE}`.\n");
    let file = checkout().join(path);
    if env::var_os("MOLTBOT_UPDATE").is_some() {
        fs::write(&file, &expected).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap_or_default() == expected, "{path} is stale. Run: {UPDATE}");
}

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The files in and below a folder that have this extension, in order.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// A line of a Markdown table.
fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}
