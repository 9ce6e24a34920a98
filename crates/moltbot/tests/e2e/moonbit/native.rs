//! A native `moon`, played by a fake that follows its documented command line.

use std::fs;

use moltbot_testkit::{Home, Page, Site, json};

use super::{HELLO, home_with_path, run, write_script};

/// Its module prints a report, which lists what the fake could reach and ends in a random number.
const FAKE_MOON: &str = r#"#!/usr/bin/python3
import json, os, random, socket, sys

assert sys.argv[1:] == "build --target wasm --release --frozen --output-json".split()
name = json.load(open("moon.mod.json"))["name"]
package = json.load(open("main/moon.pkg.json"))
assert package["is-main"] and name + "/moltbot" in package["import"] and os.path.exists("moltbot/moon.pkg.json")
source = open("main/main.mbt").read()

if "mistake" in source:
    print(json.dumps({"$message_type": "diagnostic", "level": "error", "error_code": 4021, "loc": "2:3-2:10",
                      "path": os.path.abspath("main/main.mbt"), "message": "mistake is unbound."}))
    sys.exit(255)
if "crash" in source:
    sys.exit("internal error")

reached = []
for line in source.splitlines():
    try:
        match line.split():
            case ["//", "read", path]: open(path).close()
            case ["//", "write", path]: open(path, "w").close()
            case ["//", "connect", port]: socket.create_connection(("127.0.0.1", int(port))).close()
            case _: continue
        reached.append(os.path.basename(line))
    except OSError:
        pass

def sized(data): return bytes([len(data) % 128 + 128, len(data) // 128]) + data
def section(kind, *items): return bytes([kind]) + sized(bytes([len(items)]) + b"".join(items))
prints = b"".join(bytes([0x41, char + 128, 0, 0x10, 0]) for char in f"{reached} {random.random()}\n".encode())
os.makedirs("_build/wasm/release/build/main")
open("_build/wasm/release/build/main/main.wasm", "wb").write(
    b"\0asm\1\0\0\0" + section(1, b"\x60\1\x7f\0", b"\x60\0\0") + section(2, b"\x08spectest\x0aprint_char\0\0")
    + section(3, b"\1") + section(7, b"\6_start\0\1") + section(10, sized(b"\0" + prints + b"\x0b")))
"#;

/// A home with the fake installed in `root`, and on the `PATH`.
fn with_moon(root: &str) -> Home {
    let home = home_with_path(&format!("{root}/bin"));
    let root = home.path().join(root);
    write_script(&root.join("bin/moon"), FAKE_MOON);
    write_script(&root.join("bin/moonc"), "");
    home.write(root.join("lib/core/moon.mod.json"), "{}");
    home
}

#[test]
fn a_program_is_compiled_once_until_it_or_the_compiler_changes() {
    let home = with_moon(".moon");
    let first = run(&home, HELLO).success();
    assert_eq!(run(&home, HELLO).success(), first);
    assert_ne!(run(&home, &format!("{HELLO}// more")).success(), first);
    write_script(&home.path().join(".moon/bin/moonc"), "newer");
    assert_ne!(run(&home, HELLO).success(), first);
}

#[test]
fn a_damaged_cache_is_replaced_and_no_program_can_write_it() {
    let home = with_moon(".moon").with_config(json!({"policy": {"fs": {"write": ["~/.moltbot/cache"]}}}));
    let first = run(&home, HELLO).success();
    let entry = fs::read_dir(home.state().join("cache/moonbit/modules")).unwrap().next().unwrap().unwrap();
    let overwrite = home.write("overwrite.js", "require('fs').writeFileSync(process.argv[2], '')");
    let message =
        home.run(&["run", overwrite.to_str().unwrap(), "--", entry.path().to_str().unwrap()]).failure();
    assert!(message.contains("EACCES"), "{message}");

    let stored = fs::read(entry.path()).unwrap();
    fs::write(entry.path(), &stored[..stored.len() - 1]).unwrap();
    assert_ne!(run(&home, HELLO).success(), first);
}

#[test]
fn the_compiler_reaches_its_own_files_and_nothing_else() {
    let home = with_moon(".moon");
    let site = Site::start(|_| Page::ok("reached"));
    let root = home.path().join(".moon");
    let attempts = [
        format!("read {}", root.join("lib/core/moon.mod.json").display()),
        format!("read {}", home.write(root.join("credentials.json"), "{}").display()),
        format!("read {}", home.write("notes.txt", "private").display()),
        format!("write {}", root.join("lib/core/planted").display()),
        format!("connect {}", site.host().rsplit(':').next().unwrap()),
    ];
    let report = run(&home, &attempts.map(|attempt| format!("// {attempt}\n")).concat()).success();
    assert!(report.starts_with("['moon.mod.json'] "), "{report}");
}

#[test]
fn its_diagnostics_and_its_own_failures_are_passed_on() {
    let home = with_moon(".moon");
    let main = home.workspace().join("main.mbt");
    assert_eq!(
        run(&home, "fn main {\n  mistake()\n}").failure(),
        format!(
            "error[E4021]: mistake is unbound.\n    at {}:2:3\n      2 |   mistake()\n            ^\n",
            main.display()
        )
    );
    assert!(run(&home, "// crash").failure().contains("internal error"));
}

#[test]
fn another_tool_called_moon_and_one_that_the_agent_could_have_written_are_passed_over() {
    let unrelated = with_moon(".moon");
    fs::remove_file(unrelated.path().join(".moon/bin/moonc")).unwrap();
    for home in [unrelated, with_moon("clawd/moon")] {
        let message = run(&home, HELLO).failure();
        assert!(message.contains("MoonBit is not installed"), "{message}");
    }
}
