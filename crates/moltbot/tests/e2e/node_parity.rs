//! Everyday programs must behave under `moltbot run` as they do under Node.
//!
//! The programs in `tests/programs` are model-written for plain Node 20, without sight of the guest library.
//! When one differs, mend the library and leave the program alone. A program is a file, or a folder with a
//! `main` file. `PARITY=csv` runs only those whose names contain `csv`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use moltbot_testkit::{Home, Process, home, json};

/// Files with their content, and folders with none.
type Tree = BTreeMap<PathBuf, Option<Vec<u8>>>;

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    files: Tree,
}

#[test]
fn everyday_programs_behave_as_under_node() {
    if node_version("node").is_none() {
        return moltbot_testkit::skip("there is no `node` on the PATH");
    }
    let filter = std::env::var("PARITY").unwrap_or_default();
    let mut programs = entries(&in_crate("tests/programs"));
    programs.retain(|path| name(path).contains(&filter));
    assert!(!programs.is_empty(), "no program's name contains {filter:?}");

    // One home serves all, so that the engine is compiled once. Its workspace gets no starting files.
    let home = home!().with_config(json!({"agents": {"defaults": {"skipBootstrap": true}}}));
    let reports: Vec<String> = programs
        .iter()
        .filter_map(|program| {
            let expected = run(&home, program, |entry| under_node(&home, entry));
            assert!(!expected.stdout.is_empty(), "{} is broken: {}", name(program), expected.stderr);
            let actual = run(&home, program, |entry| under_moltbot(&home, entry));
            differences(&expected, &actual).map(|report| format!("--- {}\n{report}", name(program)))
        })
        .collect();
    assert!(
        reports.is_empty(),
        "{}\n{} of {} programs differ",
        reports.join("\n"),
        reports.len(),
        programs.len()
    );
}

/// Runs a program in a workspace that holds nothing else.
fn run(home: &Home, program: &Path, command: impl FnOnce(&Path) -> Command) -> Outcome {
    let workspace = home.workspace();
    if workspace.exists() {
        fs::remove_dir_all(&workspace).unwrap();
    }
    let entry = if program.is_dir() {
        for (path, content) in tree(program) {
            if let Some(content) = content {
                home.write(path, content);
            }
        }
        entries(&workspace).into_iter().find(|path| name(path).starts_with("main.")).unwrap()
    } else {
        home.write(name(program), fs::read(program).unwrap())
    };
    let output = Process::spawn(command(&entry).current_dir(&workspace)).finish();
    Outcome { code: output.code, stdout: output.stdout, stderr: output.stderr, files: tree(&workspace) }
}

fn under_moltbot(home: &Home, entry: &Path) -> Command {
    let mut command = home.command();
    command.arg("run").arg(entry);
    command
}

fn under_node(home: &Home, entry: &Path) -> Command {
    if entry.extension().is_some_and(|extension| extension == "ts") {
        let stripped = home.path().join("stripped.mjs");
        let mut esbuild = Command::new(in_crate("../../guest/node_modules/.bin/esbuild"));
        esbuild.arg(entry).args(["--bundle", "--platform=node", "--format=esm", "--target=node20"]);
        let output = esbuild.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::write(&stripped, output.stdout).unwrap();
        return node(home, &stripped);
    }
    node(home, entry)
}

/// Node, with the environment that the home gives to `moltbot`.
pub fn node(home: &Home, script: &Path) -> Command {
    let mut command = Command::new("node");
    command.arg(script).env_clear();
    command.envs(home.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// An entry of Node's `process.versions`, or nothing without Node.
pub fn node_version(of: &str) -> Option<String> {
    let output = Command::new("node").args(["-p", &format!("process.versions.{of}")]).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn differences(node: &Outcome, ours: &Outcome) -> Option<String> {
    let mut report = String::new();
    if node.code != ours.code {
        report += &format!("exit code: node {:?}, moltbot {:?}\n", node.code, ours.code);
    }
    report += &differing_lines(&node.stdout, &ours.stdout, 5);
    for (path, content) in &node.files {
        match (content, ours.files.get(path)) {
            (_, None) => report += &format!("{} is missing\n", path.display()),
            (_, Some(other)) if other == content => {}
            (_, Some(other)) => {
                let text = |bytes: &Option<Vec<u8>>| {
                    String::from_utf8_lossy(bytes.as_deref().unwrap_or_default()).into_owned()
                };
                report += &format!("{} differs\n", path.display());
                report += &differing_lines(&text(content), &text(other), 2);
            }
        }
    }
    for path in ours.files.keys().filter(|path| !node.files.contains_key(*path)) {
        report += &format!("{} should not be there\n", path.display());
    }
    (!report.is_empty()).then(|| format!("{report}stderr: {}\n", ours.stderr.trim_end()))
}

/// Shows the first `most` lines that differ, and counts the rest. Empty when the texts are equal.
pub fn differing_lines(node: &str, ours: &str, most: usize) -> String {
    let (node, ours): (Vec<_>, Vec<_>) = (node.split('\n').collect(), ours.split('\n').collect());
    let show = |line: Option<&&str>| line.map_or("(no line)".into(), |line| format!("{line:.300}"));
    let mut differing = (0..node.len().max(ours.len())).filter(|&i| node.get(i) != ours.get(i));
    let mut report = String::new();
    for i in differing.by_ref().take(most) {
        report += &format!(
            "line {}\n     node: {:?}\n  moltbot: {:?}\n",
            i + 1,
            show(node.get(i)),
            show(ours.get(i))
        );
    }
    match differing.count() {
        0 => report,
        more => format!("{report}and {more} more lines\n"),
    }
}

fn tree(root: &Path) -> Tree {
    let mut tree = Tree::new();
    let mut pending = entries(root);
    while let Some(path) = pending.pop() {
        let content = path.is_file().then(|| fs::read(&path).unwrap());
        if content.is_none() {
            pending.extend(entries(&path));
        }
        tree.insert(path.strip_prefix(root).unwrap().to_owned(), content);
    }
    tree
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
