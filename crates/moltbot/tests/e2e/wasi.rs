//! WASI tools: small ones written in WAT, and the real esbuild.

use std::fs;
use std::path::Path;

use moltbot_testkit::{Home, Value, home, json};

/// Its helpers exit with the error number of a call that fails.
const PRELUDE: &str = r#"
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $env_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_get" (func $env (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_seek" (func $fd_seek (param i32 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_unlink_file" (func $unlink (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_rename" (func $rename (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func $must (param $errno i32) (if (local.get $errno) (then (call $exit (local.get $errno)))))
  (func $open (param $at i32) (param $len i32) (param $how i32) (result i32)
    (call $must (call $path_open (i32.const 3) (i32.const 1) (local.get $at) (local.get $len) (local.get $how)
      (i64.const 0x66) (i64.const 0) (i32.const 0) (i32.const 8)))
    (i32.load (i32.const 8)))
  (func $write (param $fd i32) (param $at i32) (param $len i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $len))
    (call $must (call $fd_write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $rewind (param $fd i32)
    (call $must (call $fd_seek (local.get $fd) (i64.const 0) (i32.const 0) (i32.const 8))))
  ;; Seven bytes at a time, which divides no buffer evenly.
  (func $copy (param $from i32) (param $to i32) (local $count i32)
    (loop $more
      (i32.store (i32.const 0) (i32.const 16))
      (i32.store (i32.const 4) (i32.const 7))
      (call $must (call $fd_read (local.get $from) (i32.const 0) (i32.const 1) (i32.const 8)))
      (call $write (local.get $to) (i32.const 16) (local.tee $count (i32.load (i32.const 8))))
      (br_if $more (local.get $count))))"#;

const CAT: &str = "(call $copy (i32.const 0) (i32.const 1))";
/// Copies the file `in` to `out`.
const COPY: &str = "(call $copy (call $open 'in' (i32.const 0)) (call $open 'out' (i32.const 9)))";

/// A command with this body, in which `'text'` stands for the address and length of that text.
fn module(body: &str) -> Vec<u8> {
    let (mut code, mut data) = (String::new(), String::new());
    for (index, part) in body.split('\'').enumerate() {
        if index % 2 == 0 {
            code += part;
        } else {
            code += &format!("(i32.const {}) (i32.const {})", 64 + data.len(), part.len());
            data += part;
        }
    }
    let start = format!(r#"(func (export "_start") (local $a i32) (local $b i32) {code})"#);
    wat::parse_str(format!(r#"(module {PRELUDE} (data (i32.const 64) "{data}") {start})"#)).unwrap()
}

fn add(home: &Home, name: &str, body: &str) {
    let file = home.write(home.path().join(format!("{name}.wasm")), module(body));
    home.run(&["tools", "add", file.to_str().unwrap()]).success();
}

/// Runs the body of an async function, and returns its result.
fn evaluate(home: &Home, code: &str) -> Value {
    let program = format!(
        "import fs from 'node:fs';
         console.log(JSON.stringify(await (async () => {{ {code} }})()));"
    );
    let output = home.run(&["run", home.write("main.ts", program).to_str().unwrap()]).success();
    serde_json::from_str(&output).unwrap()
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

fn compiled_modules(home: &Home) -> Vec<std::path::PathBuf> {
    fs::read_dir(home.state().join("cache/modules")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn tools_are_added_replaced_listed_and_removed() {
    let home = home!();
    let file = home.write("原名.wasm", module(CAT));
    let add = |more: &[&str]| home.run(&[&["tools", "add", file.to_str().unwrap()], more].concat());
    assert_eq!(add(&[]).success(), "Added 原名.\n");
    assert_eq!(add(&["--name", "other"]).success(), "Added other.\n");
    assert_eq!(add(&["--name", "other"]).success(), "Replaced other.\n");
    assert_has(add(&["--name", "../other"]).failure(), &["cannot name a tool"]);

    let rows: Vec<Value> = serde_json::from_str(&home.run(&["tools", "list", "--json"]).success()).unwrap();
    assert_eq!(rows.iter().map(|row| &row["name"]).collect::<Vec<_>>(), ["other", "原名"]);
    assert_eq!(rows[0]["bytes"], module(CAT).len());

    home.run(&["tools", "remove", "other"]).success();
    assert_eq!(evaluate(&home, "return (await Cmd('原名', [], {stdin: 'a'})).stdout"), "a");
    home.run(&["tools", "remove", "原名"]).success();
    assert_has(home.run(&["tools", "remove", "other"]).failure(), &["no tool named \"other\""]);
    assert_has(home.run(&["tools", "list"]).success(), &["No tools"]);
    assert!(compiled_modules(&home).is_empty());
}

#[test]
fn what_is_not_a_preview_1_command_is_refused_at_add_and_at_load() {
    let home = home!();
    let wat = |text| wat::parse_str(text).unwrap();
    let cases = [
        (wat(r#"(module (import "env" "system" (func)) (func (export "_start")))"#), "env::system"),
        (wat(r#"(module (import "wasi_snapshot_preview1" "fd_close" (func)))"#), "fd_close"),
        (wat("(module)"), "no `_start`"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "component"),
        (b"<html>".to_vec(), "not a WebAssembly module"),
    ];
    for (wasm, reason) in cases {
        let file = home.write("odd.wasm", wasm);
        assert_has(home.run(&["tools", "add", file.to_str().unwrap()]).failure(), &["was not added", reason]);
        assert_has(home.run(&["run", file.to_str().unwrap()]).failure(), &[reason]);
    }
    assert_eq!(home.run(&["tools", "list", "--json"]).success(), "[]\n");
}

#[test]
fn a_tool_comes_before_a_native_program_and_is_a_process_like_one() {
    let home = home!();
    add(
        &home,
        "ls",
        "(call $must (call $args_sizes (i32.const 16) (i32.const 20)))
         (call $must (call $args (i32.const 1000) (i32.const 2000)))
         (call $write (i32.const 1) (i32.const 2000) (i32.load (i32.const 20)))
         (call $must (call $env_sizes (i32.const 16) (i32.const 20)))
         (call $must (call $env (i32.const 1000) (i32.const 2000)))
         (call $write (i32.const 2) (i32.const 2000) (i32.load (i32.const 20)))
         (call $copy (i32.const 0) (i32.const 1))
         (call $exit (i32.const 7))",
    );
    let result = evaluate(&home, "return await Cmd('ls', ['a b', '中'], {env: {A: '1'}, stdin: 'input'})");
    let stderr = format!("A=1\0HOME={}\0", home.path().display());
    assert_eq!(result, json!({"code": 7, "stdout": "ls\0a b\0中\0input", "stderr": stderr}));
}

#[test]
fn tools_and_native_programs_share_pipelines() {
    let home = home!();
    add(&home, "pass", CAT);
    let result = evaluate(
        &home,
        r"const pipeline = Cmd('pass', [], {stdin: 'b\na\n'}).pipe(Cmd('sort')).pipe(Cmd('pass'));
          return [
            (await pipeline).stdout,
            await tools.exec({command: 'printf \'d\\nc\\n\' | pass | sort | pass'}),
            await Cmd('pass').spawn().catch((error) => error.code),
          ];",
    );
    assert_eq!(result, json!(["a\nb\n", "c\nd\n", "ENOTSUP"]));
}

#[test]
fn a_tool_works_in_its_parents_folder_and_transaction() {
    let home = home!();
    add(&home, "copy", COPY);
    let program = home.write(
        "main.ts",
        "import fs from 'node:fs';
         const text = Array.from({length: 40000}, (_, n) => n).join('。');
         fs.mkdirSync('sub');
         fs.writeFileSync('sub/in', text);
         await Cmd('copy', [], {cwd: 'sub'});
         console.log(fs.readFileSync('sub/out', 'utf8') === text);
         process.exit(Number(process.argv[2]));",
    );
    let run = |code| home.run(&["run", program.to_str().unwrap(), "--", code]);
    assert_eq!(run("1").stdout, "true\n");
    assert!(!home.workspace().join("sub").exists());
    assert_eq!(run("0").success(), "true\n");
    assert_eq!(home.read("sub/out"), home.read("sub/in"));
}

#[test]
fn descriptors_follow_a_file_through_rename_and_unlink() {
    let home = home!();
    home.write("old", "old;");
    let body = "(local.set $a (call $open 'new' (i32.const 1)))
        (local.set $b (call $open 'old' (i32.const 0)))
        (call $write (local.get $a) 'one;')
        (call $write (local.get $a) 'two;')
        (call $must (call $rename (i32.const 3) 'new' (i32.const 3) 'old'))
        (call $write (local.get $a) 'three;')
        (call $copy (local.get $b) (i32.const 1))
        (local.set $b (call $open 'scratch' (i32.const 1)))
        (call $write (local.get $b) 'before;')
        (call $must (call $unlink (i32.const 3) 'scratch'))
        (call $write (local.get $b) 'after;')
        (call $rewind (local.get $b))
        (call $copy (local.get $b) (i32.const 1))
        (call $write (local.get $a) 'unclosed')";
    let file = home.write("moves.wasm", module(body));
    assert_eq!(home.run(&["run", file.to_str().unwrap()]).success(), "old;before;after;");
    assert_eq!(home.read("old"), "one;two;three;unclosed");
    assert!(!home.workspace().join("new").exists() && !home.workspace().join("scratch").exists());
}

#[test]
fn a_refusal_is_explained_even_by_a_tool_that_says_nothing() {
    let home = home!();
    home.write(home.path().join("private/a"), "hidden");
    add(&home, "peek", "(call $copy (call $open '../private/a' (i32.const 0)) (i32.const 1))");
    add(&home, "poke", "(drop (call $open '../.moltbot/tools/peek.wasm' (i32.const 9)))");
    let result = evaluate(&home, "return [await Cmd('peek'), await Cmd('poke')]");
    assert_eq!([&result[0]["code"], &result[1]["code"]], [2, 2]);
    assert_eq!(result[0]["stdout"], "");
    assert_has(&result[0]["stderr"], &["moltbot: ", "~/private/a"]);
    assert_has(&result[1]["stderr"], &["moltbot: ", "protected"]);
}

#[test]
fn a_tool_that_crashes_spins_or_grows_costs_its_parent_nothing() {
    let home = home!();
    add(&home, "crash", "(call $write (i32.const 1) 'so far') unreachable");
    add(&home, "spin", "(loop $again (br $again))");
    add(&home, "grow", "(drop (memory.grow (i32.const 8000)))");
    add(&home, "stray", "(call $write (i32.const 1) (i32.const -1) (i32.const 2))");
    let result = evaluate(
        &home,
        "const spun = await Cmd('spin', [], {timeout: 200}).output().catch((error) => error.code);
         return [await Cmd('crash'), spun, await Cmd('grow'), (await Cmd('stray')).code];",
    );
    assert_has(&result[0], &["134", "so far", "unreachable"]);
    assert_eq!(result[1], "ETIMEDOUT");
    assert_has(&result[2], &["137", "memory limit of 256 MB"]);
    assert_eq!(result[3], 21);
}

#[test]
fn a_damaged_compiled_module_is_made_again() {
    let home = home!();
    add(&home, "pass", CAT);
    let [compiled] = &compiled_modules(&home)[..] else { panic!("one module was added") };
    let mut damaged = fs::read(compiled).unwrap();
    damaged[5000] ^= 1;
    fs::write(compiled, &damaged).unwrap();
    assert_eq!(evaluate(&home, "return (await Cmd('pass', [], {stdin: 'a'})).stdout"), "a");
    assert!(fs::read(compiled).unwrap() != damaged);
}

/// One test, as compiling esbuild takes long.
#[test]
fn esbuild_bundles_staged_files_and_is_refused_others() {
    let esbuild =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/node_modules/@esbuild/wasi-preview1/esbuild.wasm");
    if !esbuild.exists() {
        return moltbot_testkit::skip("esbuild is not installed; run .ci/install");
    }
    let home = home!();
    // On a crowded machine this can outlast the patience of `Home::run`.
    assert!(home.command().args(["tools", "add"]).arg(&esbuild).output().unwrap().status.success());
    home.write(home.path().join("private/key.js"), "export default 'hidden';");

    let result = evaluate(
        &home,
        "fs.mkdirSync('app/lib', {recursive: true});
         fs.writeFileSync('app/lib/greet.ts', 'export const greet = (name: string) => `hello ${name}`;');
         fs.writeFileSync('app/main.ts', 'import {greet} from \"./lib/greet\"; console.log(greet(\"staged\"));');
         fs.writeFileSync('app/thief.js', 'import key from \"../../private/key.js\"; console.log(key);');
         return {
           bundled: await Cmd('esbuild', ['main.ts', '--bundle', '--outfile=out/main.js', '--log-level=warning'], {cwd: 'app'}),
           refused: await Cmd('esbuild', ['app/thief.js', '--bundle']),
           piped: await tools.exec({command: 'echo \"let a: number = 1 + 2\" | esbuild --loader=ts --minify'}),
         };",
    );
    assert_eq!(result["bundled"], json!({"code": 0, "stdout": "", "stderr": ""}));
    assert_eq!([&result["refused"]["code"], &result["refused"]["stdout"]], [&json!(1), &json!("")]);
    assert_has(&result["refused"]["stderr"], &["moltbot: ", "~/private"]);
    assert_eq!(result["piped"], "let a=3;\n");

    // Nothing landed for the tool: what it read and what it wrote are one changeset.
    let changesets: Vec<Value> = serde_json::from_str(&home.run(&["changes", "--json"]).success()).unwrap();
    assert_eq!(changesets.len(), 1);
    let bundle = home.workspace().join("app/out/main.js");
    assert_eq!(home.run(&["run", bundle.to_str().unwrap()]).success(), "hello staged\n");
    assert_eq!(home.run(&["run", esbuild.to_str().unwrap(), "--", "--version"]).success(), "0.27.2\n");
}
