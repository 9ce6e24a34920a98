//! `glob` and `grep`, and the batches under them.

use std::os::unix::fs::symlink;

use moltbot_testkit::{Home, Value, home, json};

use super::{check, run};

fn project() -> Home {
    let home = home!();
    for (path, text) in [
        ("p/a.md", "one\r\nTODO: 买菜\r\nthree\r\n"),
        ("p/[id].tsx", "todo(\n"),
        ("p/src/b.ts", "1\nTODO x\n3\nTODO y\n5\n6\n"),
        ("p/node_modules/c.ts", "TODO\n"),
        ("p/.hidden/d.ts", "TODO\n"),
        ("p/.git/e.ts", "TODO\n"),
        ("p/image.bin", "\0TODO\n"),
    ] {
        home.write(path, text);
    }
    home
}

#[test]
fn patterns_choose_files() {
    check(
        &project(),
        r#"
        process.chdir("p");
        same(glob("**/*.ts"), ["node_modules/c.ts", "src/b.ts"]);
        same(glob("./**/*.ts", { dot: true, ignore: "node_modules" }), [".hidden/d.ts", "src/b.ts"]);
        same(glob(["**/*.{md,ts}", "!**/node_modules/**"]), ["a.md", "src/b.ts"]);
        same(glob([".git/*", ".h*/*", "none/*", "a.md"]), [".git/e.ts", ".hidden/d.ts", "a.md"]);
        same(glob("S*", { folders: true, ignoreCase: true }), ["src"]);
        same(glob("*", { cwd: "src" }), ["b.ts"]);
        same(glob(`${process.cwd()}/*.md`), [`${process.cwd()}/a.md`]);
        same([glob("{src,.hidden}/**"), glob("{.hidden/d.ts,a.md}")], [[".hidden/d.ts", "src/b.ts"], [".hidden/d.ts", "a.md"]]);
        same(glob("**/{*.md,.none}").concat(glob("{*,.none}/d.ts"), glob("*{.git,.x}/*")), ["a.md"]);
        same(glob("*.md", { ignore: Array.from({ length: 6000 }, (_, n) => `*.x${n}`) }), ["a.md"]);
        same(glob("*/"), ["node_modules", "src"]);
        for (const name of ["笔记.txt", "É\\xe9.txt"]) fs.writeFileSync(name, "");
        for (const pattern of ["??.txt", "[笔书]记.*", "[!a-z]记.txt"]) same(glob(pattern), ["笔记.txt"]);
        same(glob("é\\\\xe9.*", { ignoreCase: true }), ["É\\xe9.txt"]);
        fails(/unclosed/, () => glob("[a"));
        "#,
    );
}

#[test]
fn grep_gives_lines_and_passes_over_what_ripgrep_does() {
    check(
        &project(),
        r#"
        process.chdir("p");
        const places = (...args) => grep(...args).map(({ path, line }) => `${path}:${line}`);
        same(places("TODO"), ["a.md:2", "node_modules/c.ts:1", "src/b.ts:2", "src/b.ts:4"]);
        same(grep(/todo: \S+$/i, "*.md"), [{ path: "a.md", line: 2, text: "TODO: 买菜" }]);
        same(places("TODO", { glob: "*.ts", ignore: "node_modules", limit: 1 }), ["src/b.ts:2"]);
        same(places("todo(", "[id].tsx", { fixed: true }), ["[id].tsx:1"]);
        same(grep("TODO", "src", { context: 2 }).map(({ before, after }) => [before, after]),
          [[["1"], ["3", "TODO y"]], [["TODO x", "3"], ["5", "6"]]]);
        fs.writeFileSync("wide.txt", Buffer.from("\ufeffa\r\n你好\r\n", "utf16le"));
        same(places("^你好$"), ["wide.txt:2"]);
        fails(/fixed: true/, () => grep("todo("));
        fails(/none: no such file/, () => grep("x", "none"));
        "#,
    );
}

#[test]
fn staged_changes_are_searched() {
    check(
        &project(),
        r#"
        fs.renameSync("p/src", "p/lib");
        fs.renameSync("p/node_modules/c.ts", "p/lib/c.ts");
        fs.writeFileSync("p/lib/a.ts", "TODO");
        fs.rmSync("p/a.md");
        same(grep("TODO", "p").map((match) => match.path), ["p/lib/a.ts", "p/lib/b.ts", "p/lib/b.ts", "p/lib/c.ts"]);
        "#,
    );
}

#[test]
fn many_files_and_large_ones_are_read_whole() {
    let home = home!();
    for index in 0..1200 {
        home.write(format!("many/{index}/f.txt"), "filler\n".repeat(400) + "needle\n");
    }
    home.write("many/large.txt", "filler\n".repeat(400_000) + "needle");
    check(
        &home,
        r#"
        const matches = grep("needle", "many");
        same([matches.length, new Set(matches.map((match) => match.line))], [1201, new Set([401, 400001])]);
        same(grep("needle", "many", { limit: 1 }).length, 1);
        await new Promise((resolve) => setTimeout(resolve, 1));
        "#,
    );
}

#[test]
fn a_batch_that_fills_before_its_end_loses_no_file_and_keeps_the_order() {
    let home = home!();
    for index in 0..2000 {
        let filler = if (100..400).contains(&index) { 17_000 } else { 0 };
        home.write(format!("many/{index:04}"), "filler\n".repeat(filler) + &format!("needle {index}"));
    }
    check(
        &home,
        r#"same(grep("needle", "many").map(({ text }) => text), Array.from({ length: 2000 }, (_, n) => `needle ${n}`));"#,
    );
}

#[test]
fn files_are_passed_over_only_if_they_cannot_match() {
    check(
        &home!(),
        r#"
        fs.mkdirSync("p");
        fs.writeFileSync("p/wide", Buffer.from("\ufeffNeedle 北京\n", "utf16le"));
        ["needle", "NEEDLE\r\n", "a.b 北京", "\u212Aelvin\n\n", "", "xyz"].forEach((text, n) => fs.writeFileSync(`p/${n}`, text));
        const named = glob("p/*");
        for (const pattern of ["needle", "(?i)needle$", "北京|xyz", "a.b", "kelvin", "^$", "q*", "\\bN\\w+", "x?yz"])
          for (const options of [{}, { ignoreCase: true }, { fixed: true }, { invert: true }, { word: true }])
            same(grep(pattern, "p", options), grep(pattern, named, options), `${pattern} ${JSON.stringify(options)}`);
        same(grep("北京", "p").map((match) => match.path), ["p/2", "p/wide"]);
        "#,
    );
}

#[test]
fn each_file_is_checked_and_audited_and_links_are_not_followed() {
    let home = home!().with_config(json!({"policy": {"fs": {"deny": ["~/clawd/p/private*"]}}}));
    for path in [
        "p/open.txt",
        "p/private.txt",
        "p/q/a",
        "p/q/b",
        "p/q/c",
        "p/private/deep.txt",
        "../Documents/outside.txt",
    ] {
        home.write(path, "needle\n");
    }
    symlink(home.path().join("Documents"), home.workspace().join("p/folder")).unwrap();
    symlink("private.txt", home.workspace().join("p/link.txt")).unwrap();

    let output = run(&home, "console.log(grep('needle', 'p').map((match) => match.path).join())");
    assert_eq!(output.stdout, "p/open.txt,p/q/a,p/q/b,p/q/c\n");
    for note in ["grep: skipped p/private: not allowed", "grep: skipped p/private.txt: not allowed"] {
        assert!(output.stderr.contains(note), "{}", output.stderr);
    }
    let records: Vec<Value> = serde_json::from_str(&home.run(&["audit", "--json"]).success()).unwrap();
    for (resource, verdict) in [
        ("~/clawd/p/open.txt", "allow"),
        ("~/clawd/p/private.txt", "deny"),
        ("~/clawd/p/q/a and 2 more in its folder", "allow"),
    ] {
        assert!(
            records.iter().any(|line| line["resource"] == resource && line["verdict"] == verdict),
            "{records:?}"
        );
    }
    assert!(run(&home, "grep('needle', 'p/folder')").failure().contains("not allowed to"));
}
