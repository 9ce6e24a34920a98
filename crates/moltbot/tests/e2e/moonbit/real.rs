//! The makers' compiler. `.ci/slow` installs it, and names the state folder that holds it in `MOONBIT_STATE`.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use moltbot_testkit::{Home, Page, Reply, ScriptedModel, Site, json};

use super::{HELLO, INSTALL, home_with_path, run};

fn with_compiler() -> Home {
    let state = env::var_os("MOONBIT_STATE").expect("MOONBIT_STATE is not set: run .ci/slow");
    let home = home_with_path("tools");
    fs::create_dir_all(home.state()).unwrap();
    symlink(Path::new(&state).join("toolchains"), home.state().join("toolchains")).unwrap();
    // A workspace that is in use gets no starter files and no repository.
    home.write("MEMORY.md", "");
    home
}

/// The results of `calls`, made one after another in one turn.
fn results<const N: usize>(calls: [Reply; N]) -> [String; N] {
    let model = ScriptedModel::play(calls.into_iter().chain([Reply::text("done")]));
    with_compiler().with_model(&model).ask("go").success();
    model.request(N).tool_results().try_into().unwrap()
}

fn run_tool(code: &str) -> Reply {
    Reply::call("run", json!({"language": "moonbit", "code": code}))
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn the_example_matches_on_json_and_handles_a_denial() {
    let home = with_compiler();
    let tasks = json!({"tasks": [
        {"title": "交税 🧾", "due": "Friday"}, {"title": "Call Ana", "done": true}, {"title": "Water the plants"},
    ]});
    home.write("tasks.json", format!("\u{feff}{tasks}"));
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/open-tasks.mbt");
    let printed = home.run(&["run", example]).success();
    assert!(printed.starts_with("交税 🧾, by Friday\nWater the plants\n"), "{printed}");
    assert!(!printed.contains("refused"), "{printed}");

    // A guest may start no program.
    home.write(home.state().join("sandboxes/main/run/tasks.json"), tasks.to_string());
    let printed = home.run(&["run", "--guest", example]).success();
    assert!(printed.starts_with("交税 🧾, by Friday\nWater the plants\ngit was refused: "), "{printed}");
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn the_package_reaches_files_http_variables_and_programs() {
    let site = Site::start(|_| Page::ok("你好").with_status(201).with_header("X-Kind", "greeting"));
    let home = with_compiler().with_env("COLOUR", "teal").with_env("HIDDEN", "no").with_config(json!({"policy": {
        "net": {"allow": [site.host()]}, "env": {"allow": ["COLOUR"]}, "spawn": {"allow": [{"argv": ["tr"]}]},
    }}));
    home.write(home.path().join("private.txt"), "private");
    let program = home.write(
        "main.mbt",
        r#"fn code_of(action : () -> Unit raise @moltbot.Failed) -> String {
          try action() catch { @moltbot.Failed(code~, ..) => code } noraise { _ => "none" }
        }
        fn main raise {
          @moltbot.make_dir("a/b")
          @moltbot.write_text("a/one.txt", "一")
          @moltbot.write_text("a/one.txt", "二", append=true)
          @moltbot.rename("a/one.txt", "a/two.txt")
          let bytes = Bytes::makei(3000000, i => (i % 251).to_byte())
          @moltbot.write_bytes("a/b/large", bytes)
          println(@moltbot.read_bytes("a/b/large") == bytes)
          println(@moltbot.read_dir("a").join(" "))
          println(@moltbot.stat("a/two.txt").size)
          @moltbot.remove("a/b", recursive=true)
          @moltbot.make_dir("a/b")
          @moltbot.remove("a/b")
          println(@moltbot.exists("a/b"))
          println(code_of(() => @moltbot.remove("a")))
          @moltbot.rename("absent", "b") catch { error => println(error) }
          println(@moltbot.exists("a"))
          println(code_of(() => ignore(@moltbot.read_text("absent"))))
          println(code_of(() => ignore(@moltbot.read_text("../private.txt"))))
          println(code_of(() => ignore(Cmd("git", ["push"]).output())))
          let response = @moltbot.fetch(@moltbot.args()[0], verb="post", headers={ "X-Sent": "yes" }, body="hi")
          println(response.status)
          println(response.headers["x-kind"])
          println(response.text())
          println(["COLOUR", "HIDDEN"].map(name => @moltbot.env(name).unwrap_or("unset")).join(" "))
          println(Cmd("tr", ["a-z", "A-Z"], stdin="quiet").output().stdout)
          println(@moltbot.tool("read", { "path": "a/two.txt" }).stringify().contains("一二"))
          println(@moltbot.cwd().has_suffix("clawd") && @moltbot.now_ms() > 1700000000000L)
          @moltbot.eprintln("aside")
        }"#,
    );
    let output = home.run(&["run", program.to_str().unwrap(), "--", &site.url("/")]);
    assert!(output.stderr.contains("aside\n"), "{}", output.stderr);
    assert_eq!(
        output.success(),
        "true\nb two.txt\n6\nfalse\nENOTEMPTY\nENOENT: no such file or directory, 'absent' -> 'b'\n\
         true\nENOENT\nEACCES\nEACCES\n201\ngreeting\n你好\nteal unset\nQUIET\ntrue\ntrue\n"
    );
    assert_eq!(home.read("a/two.txt"), "一二");
    let visit = &site.visits()[0];
    assert_eq!((visit.method.as_str(), visit.header("x-sent")), ("POST", Some("yes")));
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn errors_show_the_line_written_and_do_not_outlast_their_program() {
    let [types, syntax, package, mended] = results([
        run_tool("fn main {\r\n  let count : Int = \"三\"\r\n}"),
        run_tool("fn main {\n  println(1 +)\n}"),
        run_tool("fn main {\n  println(@env.args())\n}"),
        run_tool("struct Cmd { n : Int }\nfn main { println(@math.pow(2, Cmd::{ n: 5 }.n.to_double())) }"),
    ]);
    assert!(types.contains("error[E4014]: Expr Type Mismatch"), "{types}");
    assert!(types.contains("at program.mbt:2:21\n      2 |   let count : Int = \"三\"\n"), "{types}");
    assert!(syntax.contains("error[E3002]") && syntax.contains("program.mbt:2:14"), "{syntax}");
    assert!(package.contains("Only core and @moltbot exist"), "{package}");
    assert_eq!(mended, "32");
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn a_program_that_fails_says_why_and_changes_nothing() {
    let home = with_compiler().with_config(json!({"policy": {"limits": {"timeMs": 5000, "memoryMb": 32}}}));
    let source = r#"fn main raise {
      @moltbot.write_text("out.txt", "half")
      match @moltbot.args()[0] {
        "abort" => abort("没有 luck")
        "raise" => ignore(@moltbot.read_text("absent.txt"))
        "panic" => panic()
        "exit" => @moltbot.exit(3)
        "grow" => { let all = []; while true { all.push(Bytes::make(1000000, b'x')) } }
        _ => while true { }
      }
    }"#;
    let program = home.write("main.mbt", source);
    for (ending, expected) in [
        ("abort", "The program aborted: 没有 luck"),
        ("raise", "The program aborted: ENOENT: no such file or directory, 'absent.txt'"),
        ("panic", "The program panicked."),
        ("exit", "exited with code 3"),
        ("grow", "memory limit"),
        ("spin", "time limit"),
    ] {
        let output = home.run(&["run", program.to_str().unwrap(), "--", ending]);
        let said = output.stdout.clone() + &output.failure();
        assert!(said.contains(expected), "{said}");
        assert!(!home.workspace().join("out.txt").exists());
    }
    let unknown = run(&home, "fn launch() = \"system\" \"launch\"\nfn main { launch() }").failure();
    assert!(unknown.contains("system::launch"), "{unknown}");
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn installing_again_fetches_nothing() {
    let home = with_compiler().with_env("PATH", env::var_os("PATH").unwrap());
    let output = home.run(&INSTALL);
    assert_eq!(output.stderr, "It is installed already.\n");
    assert_eq!(run(&home, HELLO).success(), "hello\n");
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn an_edit_may_break_types_but_not_syntax() {
    let edit = |old, new| Reply::call("edit", json!({"path": "a.mbt", "oldText": old, "newText": new}));
    let write = |path, content| Reply::call("write", json!({"path": path, "content": content}));
    let [written, mistyped, broken, new] = results([
        write("a.mbt", HELLO),
        edit("println", "absent"),
        edit("\")", "\""),
        write("b.mbt", "fn ("),
    ]);
    assert_eq!([written, mistyped], ["Wrote 31 bytes to a.mbt.", "Made 1 replacement in a.mbt."]);
    assert!(broken.contains("a.mbt would no longer parse") && broken.contains("a.mbt:3"), "{broken}");
    assert!(new.contains("Warning: b.mbt does not parse"), "{new}");
}

#[test]
#[ignore = "SKIPPED: needs the MoonBit compiler, which .ci/slow installs"]
fn a_saved_program_survives_an_edit_that_would_break_it_and_runs_by_path() {
    let [_, refused, printed] = results([
        Reply::call("write", json!({"path": "hello.mbt", "content": HELLO})),
        Reply::call("write", json!({"path": "hello.mbt", "content": HELLO.replace(')', "")})),
        Reply::call("run", json!({"path": "hello.mbt"})),
    ]);
    assert!(refused.contains("error[E3002]"), "{refused}");
    assert_eq!(printed, "hello");
}
