//! Each line runs in `exec` and in bash, in twin folders. Output, exit code and files must agree.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use moltbot_testkit::{home, json};

use super::exec_all;

const FILES: [(&str, &str); 6] = [
    ("a.txt", "pear\napple\nfig\n"),
    ("b c.txt", "$(echo no) `x` * ; >y\n"),
    ("中.md", "你好\n"),
    (".hidden", ""),
    ("src/x.rs", "x\n"),
    ("src/deep/y.rs", "y\n"),
];

const IN_WORKER: &[&str] = &[
    r#"echo a  'b  c' "d  e" f\ g "" '' a#b # comment"#,
    "echo one \\\n  two\n\n# note\necho \"th\\\nree\" 'fo\\\nur'",
    r#"echo "\$a \" \\ \n" '\n' $'a\tb\x41\101\'' $ "$" a$"#,
    "true && echo a || echo b; false && echo c || echo d; ! true; echo $?; ! false",
    "false; echo $?; false || exit 3; echo no",
    r#"a='1  2'; b=$a; printf '[%s]' $a "$b" x${a}y "$none" $none "$a"z"#,
    r#"e=; s=1; printf '[%s]' ${e:-a b} "${e:-a b}" ${e-x} ${n-x} ${s:+y} "${n:+y}" "${n:-"q r"}" "${n:-'q'}" ${n:-$s}"#,
    r#"a=' x '; printf '[%s]' $a""  ""$a 1${a}2"#,
    "a=1; a+=2; export b=$a c='x y'; export d=$c; echo $b \"$d\"; unset b; echo \"[$b]\"; a=9 true; echo $a",
    r#"echo $(echo a; echo b) "$(printf 'a\nb\n\n')" `echo c` "`echo \`echo d\``" "$(echo "$(echo "e  f")")""#,
    "a=$(false); echo $?; a=$(exit 4); echo $?; b=$(c=1; cd src); echo \"[$c]\" *.md",
    "a=1 | true; echo \"[$a]\"; exit 1 | true; cd src | true; echo *.md",
    r#"a='$(echo no); `x` > y | "q" {1,2} ~ $HOME'; echo $a "$a""#,
    r#"echo *.txt ?.md '*'.txt "*" \* *.none [ab]* [!a]*.txt .h* */ */*.rs */deep/y.rs src/*/none [ ] a[1"#,
    r#"p='*.txt'; printf '[%s]' $p "$p" "b "*"#,
    "echo {a,b}{1,2} x{,y} {1..3} {3..1} {01..03} {a..e..2} {a,{b,c}}d '{a,b}' \"{a,b}\" {a} {} {boardId}",
    "[ ~ = \"$HOME\" ] && [ ~/x = \"$HOME/x\" ] && a=~/y && [ $a = \"$HOME/y\" ] && echo '~' \"~\" a~",
    "echo a > o; echo b >> o; echo c 2> e 1>&2; echo d &> both; echo e > /dev/null; > empty; echo f >| o2",
    "cd none 2> /dev/null || echo failed; cd none > /dev/null 2>&1; echo $?; echo a 2>&1 > o",
    "a=1; tee o <<E\n$a \\$a \"q\" 'r' $(echo s) \\\nt\nE\ntee <<'E'\n$a `x` ((((((((((((\nE",
    "tee <<-E | tee -a a.txt\n\tone\n\tE\ntee <<< \"a  b\"; tee < a.txt",
    "echo \"$(tee <<'EOF'\nIt's a \"subject\" (really)\n\n$body\nEOF\n)\"",
    "set -e; false || true; false && true; ! true; echo a; false; echo no",
    "set -euo pipefail; echo ${n:-ok}; false | true; echo no",
    "false | true; echo $?; set -o pipefail; false | true; echo $?; set +o pipefail; true | false",
    r"echo -n a; echo -e 'b\tc\0101'; echo -E 'd\n'; echo -x; echo - -n",
    r"printf '%s=%d\n' a 1 b 2 c; printf '%5s|%-5s|%05d|%.2f|%x|%%|%b|%.2s\n' a b -42 3.14159 255 'x\ty' xyz",
    "[ -f a.txt ] && [ -d src ] && [ ! -e no ] && test -s a.txt -a -n x && [ 2 -lt 10 ] && [ a != b ] && [ -z '' ] && [ '' ]",
    "cd src/deep && echo *; cd ..; echo *; cd - > /dev/null; echo z > z; [ \"$(pwd)\" = \"$PWD\" ]",
    "mkdir -p d/{e,f}/g && touch d/t a.txt && cp a.txt d && cp -r src d/e && cp -R src copy && mv *.md d/f/ && mv a.txt z",
    "rm a.txt 'b c.txt'; rm -f none; rm -rf src/deep/; rm src 2>/dev/null; echo $?; rm -rf . '' 2>/dev/null",
    "mkdir src 2>/dev/null; echo $?; mkdir e; rmdir e; cp -r src/. .; cp -n x.rs a.txt; chmod +x x.rs; cp src q 2>/dev/null",
    "[ p=~/x = \"p=$HOME/x\" ]",
    "touch -- -x; rm -- -x; mv none z 2>/dev/null || sleep 0.01",
];

const NATIVE: &[&str] = &[
    "cat a.txt | sort | head -n 2",
    "grep nothing a.txt",
    "grep p a.txt | sort -r > out; wc -l < out",
    "echo new > n.txt; cat n.txt; cat *.txt | tee all | wc -l",
    "cat none 2>/dev/null | wc -l; cat none 2>&1 | wc -l; cat none a.txt 2> /dev/null",
    "cat > note.md <<'E'\n# $title\nE\nsort <<< 'x'; cd src && ls",
    "a=$(cat 'b c.txt'); echo \"$a\"; printf '[%s]' $(cat 'b c.txt')",
    "set -o pipefail; grep nothing a.txt | sort; echo $?",
];

fn check_against_bash(lines: &[impl AsRef<str>]) {
    let (home, twins) = (home!(), tempfile::tempdir().unwrap());
    let folders =
        |index: usize| [home.workspace(), twins.path().into()].map(|root| root.join(index.to_string()));
    for folder in (0..lines.len()).flat_map(folders) {
        for (name, content) in FILES {
            home.write(folder.join(name), content);
        }
    }
    let calls = lines
        .iter()
        .enumerate()
        .map(|(index, line)| json!({"command": line.as_ref(), "workdir": index.to_string()}));

    let mut differences = String::new();
    for (index, result) in exec_all(&home, calls.collect()).into_iter().enumerate() {
        let (line, [ours, theirs]) = (lines[index].as_ref(), folders(index));
        let mut bash = Command::new("bash");
        bash.args(["-c", line])
            .current_dir(&theirs)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", twins.path());
        let bash =
            bash.env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8").output().expect("bash is installed");
        let mut expected = String::from_utf8(bash.stdout).unwrap();
        if let Some(code @ 1..) = bash.status.code() {
            let gap = if expected.is_empty() || expected.ends_with('\n') { "" } else { "\n" };
            expected += &format!("{gap}[Exit code {code}]\n");
        }
        if result != expected {
            differences += &format!("\n{line}\n  exec: {result:?}\n  bash: {expected:?}");
        } else if tree(&ours) != tree(&theirs) {
            differences += &format!("\n{line}\n  exec: {:?}\n  bash: {:?}", tree(&ours), tree(&theirs));
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// Each path below `root`, with a file's text and whether it can be executed.
fn tree(root: &Path) -> BTreeMap<PathBuf, (Option<String>, bool)> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            found.insert(
                path.strip_prefix(root).unwrap().to_owned(),
                (fs::read_to_string(&path).ok(), executable),
            );
            folders.extend(path.is_dir().then_some(path));
        }
    }
    found
}

#[test]
fn lines_mean_what_they_mean_to_bash() {
    check_against_bash(IN_WORKER);
}

#[test]
fn native_programs_join_in_as_in_bash() {
    check_against_bash(NATIVE);
}

#[test]
fn random_quoting_gives_the_arguments_that_bash_gives() {
    let mut seed = 0x5EED_u64;
    let mut below = move |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    let alphabet: Vec<_> = "ab 中\t\n'\"\\$`*?;|&<>(){},#~!=-".chars().collect();
    let single = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let escape = |text: &str, special: &str| -> String {
        text.chars()
            .map(|next| if special.contains(next) { format!("\\{next}") } else { next.into() })
            .collect()
    };
    let lines = (0..200).map(|_| {
        let mut line = String::new();
        for index in 0..8 {
            let text: String = (0..below(6)).map(|_| alphabet[below(alphabet.len())]).collect();
            line += &match if index == 0 { 0 } else { 1 + below(8) } {
                0 => format!("v={}; printf '[%s]' ", single(&text)),
                1 => single(&text),
                2 => format!("\"{}\"", escape(&text, "\"\\$`")),
                3 => escape(&text, " \t\n'\"\\$`*?;|&<>(){},#~!"),
                4 => "${v}".to_owned(),
                5 => "\"$v\"".to_owned(),
                6 => format!("\"$(printf %s {})\"", single(&text)),
                7 => "$(printf %s \"$v\")".to_owned(),
                _ => " ".to_owned(),
            };
        }
        line + " end"
    });
    check_against_bash(&lines.collect::<Vec<_>>());
}

#[test]
fn windows_line_ends_make_no_difference() {
    let line = "\u{feff}echo a \\\r\n b\r\ntee <<E\r\nc\r\nE\r\n";
    assert_eq!(exec_all(&home!(), vec![json!({"command": line})]), ["a b\nc\n"]);
}
