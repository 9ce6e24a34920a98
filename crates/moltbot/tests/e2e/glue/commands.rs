//! `cat`, `head`, `tail`, `wc`, `ls`, `grep` and `jq` in `exec`. The real programs are the oracle.

use std::process::{Command, Stdio};

use moltbot_testkit::{Home, Value, home, json};

use super::run;

const TEXT: &str = r#"
cat a.txt - 'b c.txt' < src/x.rs; cat -n 'b c.txt' a.txt
cat none src a.txt 2>&1
cat long.txt | wc -l; cat long.txt | tail -n 2
head a.txt; head -2 a.txt 'b c.txt'; head -c 5 a.txt; head -qn1 a.txt src/x.rs; head -n 0 a.txt
head -n1 none a.txt 2>&1
tail -n 1 a.txt 'b c.txt'; tail -3 long.txt; tail -n +7 a.txt; tail -c 4 a.txt; tail -c +40 a.txt; tail -n 0 a.txt
tail -n 99999 long.txt | head -n 1; tail -n 999999 long.txt | wc -c; tail 'b c.txt'
wc a.txt; wc -l a.txt long.txt; wc -w 'b c.txt'; wc -mc 'b c.txt'; cat a.txt | wc; wc -l < a.txt
wc -l none a.txt 2>&1
ls; ls -a src; ls -Ap; ls -r src a.txt src/deep; ls -d src *.txt; ls -1 src/
ls none src 2>&1
grep p a.txt; grep -inH PEAR a.txt; grep -vc p a.txt src/x.rs; grep -w fig a.txt; grep -x fig a.txt
grep nothing a.txt
grep fig none a.txt 2>&1; grep -s fig none; echo $?; grep -q fig a.txt none; echo $?; grep x src 2>&1
grep 'a+b' a.txt; grep 'p\+l\|^f' a.txt; grep '(x)' a.txt; grep '\(p\)\{2\}' a.txt; grep '*' a.txt; grep 'g$' a.txt
grep -E 'p{2}|^(f|k)i' a.txt; grep -F 'a+b' a.txt; grep -e fig -e -x a.txt; grep '[]\]' a.txt; grep '\<fig\>' a.txt
grep -o '[[:alpha:]]\+' 'b c.txt'; grep -noE '[0-9]+' a.txt; grep -c '' a.txt; grep '[^a-z ]' a.txt; grep '\$5' a.txt
grep -A1 -n pear a.txt; grep -B1 -e apple -e kiwi a.txt; grep -C1 -h x a.txt src/x.rs; grep -m1 -A1 p a.txt
grep -l p a.txt 'b c.txt'; grep -L p a.txt 'b c.txt'; grep -n '^199999$' long.txt; cat a.txt | grep -H fig
grep -rn x src; grep -r --include='*.rs' --exclude-dir=deep x .; grep -rl hidden; grep -rc x src/ --exclude=y.rs
grep binary data.bin 2>&1; grep -c binary data.bin; grep -I binary data.bin
"#;

const JQ: &str = r#"
jq . d.json; jq -c '.items[]' d.json; jq -S --tab '.items[0]' d.json; cat d.json | jq -r '.items[].name'
jq -j '.items[].n' d.json; jq -s 'map(.title)' d.json d.json; jq -n --arg a 1 --argjson b '{"c":2}' '[$a, $b.c]'
jq -e .none d.json
jq '.title | keys' d.json 2> /dev/null
jq -r '.items[] | [.name, .n, null, true] | @csv, @tsv, join("-")' d.json
jq -r '.items | (map(.n) | add / length) as $mean | $mean, "mean \($mean)", ([$mean] | tojson, tostring), 1 / 4' d.json
jq -c 'del(.title), del(.items[0, -1].name, .no.such), del(.items[1:]), del(.items[] | select(.n > 1))' d.json
jq -c '.title = "x" | .items[].n += 1 | .new = 1, setpath(["a", 1, "b"]; 1)' d.json
jq -nc '({} | .a.b = 1), .a[2].b += 1, (.x.y //= 2), (.a, .b).c |= 3, (getpath(["a", "b"]) = 1), (def f: .p.q; f = 1)'
jq -c '.by[.title].n = .by, (.items[] | select(.n > 1) | .tags[0]) = "x", .e[1] = 1, (.title.x? = 1), (try (.title.x = 1) catch 0)' d.json
jq -c 'reduce .items[] as $item ({}; .[$item.name].total += $item.n), (def f: .no.such; f, path(f), [paths] == [paths])' d.json
jq -c '.items | group_by(.n > 1), sort_by(-.n), unique_by(.n), max_by(.n), INDEX(.name), map(.n | IN(1, 2))' d.json
jq -c 'to_entries[0], keys, [leaf_paths], with_entries(select(.key != "items")), ([{name: "a", value: 1}] | from_entries)' d.json
jq -c '.title | test("表"), ascii_upcase, split(" "), gsub("a"; "b"), [scan("[a-z]")], @base64, @uri, length, .[0:1]' d.json
jq -nc '"José 中文　x" | gsub("\\W"; ""), test("JOSÉ"; "i"), [splits("\\s")], [match("(?<han>\\p{Han})"; "g").offset], capture("(?<a>中)"), sub("é"; "e")'
jq -nc '([1, 2, 3, 4] | .[length / 2], .[length / 2:], .[:1.5], .[:-0.5], (.[1:3] = [0]), del(.[:1])), .a[0:2], 5.5 % 2, -7 % 2'
jq -nc '("aGk", "aGk=" | @base64d), (".5" | tonumber), (1700000000.5 | todate)'
jq -nc '["abc", {x: 1}, [1, 2, 3], 5] | [.[] | .[:2]?], (try .[1][:1] catch "no"), (.[1:3] | .[][:1]? |= []), .[2][.[3] - 4:][0]'
jq -nc '("example.com" | test("^[\\w.-]{1,253}$")), ("Yf8=" | @base64d | test("a"))'
jq -n '{(1 + 1): 2}' 2> /dev/null || echo refused
jq -c '.none.deep, .none[0], .items[9], (.none // 1), [.none[]?], (.none | length, ltrimstr("a")), (0 | todate)' d.json
"#;

fn sample() -> Home {
    let home = home!();
    let long: String = (0..200_000).map(|number| format!("{number}\n")).collect();
    for (path, text) in [
        ("a.txt", "pear\napple\nfig\nfigs 12 and 345\na+b (x) *\n\nkiwi\r\n-x [\\] $5\n"),
        ("b c.txt", "你好　世界 é\nno end"),
        (".dotted", "hidden\n"),
        ("src/x.rs", "x\n"),
        ("src/deep/y.rs", "y\n"),
        ("data.bin", "\0binary\n"),
        ("long.txt", &long),
        ("d.json", r#"{"title":"a 表","items":[{"name":"q\"\t","n":1},{"name":"乙","n":3}],"e":[],"o":{}}"#),
    ] {
        home.write(format!("s/{path}"), text);
    }
    home
}

fn exec_all(home: &Home, lines: &[&str]) -> Vec<String> {
    let program = format!(
        "const results = [];
         for (const command of {}) results.push(await tools.exec({{ command, workdir: 's' }}).catch(String));
         console.log(JSON.stringify(results));",
        json!(lines)
    );
    serde_json::from_str(&run(home, &program).success()).unwrap()
}

fn has_started_a_program(home: &Home) -> bool {
    let audit = home.run(&["audit", "--json", "--limit", "1000"]).success();
    serde_json::from_str::<Vec<Value>>(&audit).unwrap().iter().any(|line| line["action"] == "run")
}

fn check_against_real_programs(home: &Home, lines: &str) {
    let lines: Vec<_> = lines.trim().lines().collect();
    let mut differences = String::new();
    for (line, result) in lines.iter().zip(exec_all(home, &lines)) {
        let mut bash = Command::new("bash");
        bash.args(["-c", line]).current_dir(home.workspace().join("s")).env("LC_ALL", "C.UTF-8");
        let real = bash.stdin(Stdio::null()).output().unwrap();
        let mut expected = String::from_utf8(real.stdout).unwrap();
        if let Some(code @ 1..) = real.status.code() {
            expected += &format!("[Exit code {code}]\n");
        }
        if result != expected {
            differences += &format!("\n{line}\n  exec: {result:?}\n  real: {expected:?}");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the oracle is GNU's programs")]
fn text_commands_print_what_the_real_ones_print() {
    let home = sample();
    check_against_real_programs(&home, TEXT);
    assert!(!has_started_a_program(&home));
}

#[test]
fn jq_prints_what_the_real_one_prints() {
    assert!(Command::new("jq").arg("--version").output().is_ok(), "this test needs jq as its oracle");
    let home = sample();
    check_against_real_programs(&home, JQ);
    assert!(!has_started_a_program(&home));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the oracle is GNU's programs")]
fn other_forms_and_streams_go_to_the_native_program() {
    let home = sample();
    check_against_real_programs(
        &home,
        "cat -A a.txt\ngrep '\\(p\\)\\1' a.txt\nsort long.txt | grep 9 | head -1\njq '.title | test(\"a(?= )\")' d.json",
    );
    assert!(has_started_a_program(&home));
}

#[test]
fn a_refused_file_ends_the_line_unless_a_walk_found_it() {
    let home = sample().with_config(json!({"policy": {"fs": {"deny": ["~/clawd/s/src/x.rs"]}}}));
    let results = exec_all(&home, &["cat src/x.rs || echo after", "grep -r . src"]);
    assert!(results[0].contains("not allowed to read") && !results[0].contains("after"), "{results:?}");
    assert!(results[1].starts_with("src/deep/y.rs:y\ngrep: src/x.rs: not allowed to read"), "{results:?}");
}
