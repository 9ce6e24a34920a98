//! Secrets are used and never seen; and what a session keeps of its dealings with the network.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use moltbot_testkit::{Home, Reply, ScriptedModel, Value, home, json};

use crate::guests::{runner, say};

const TOKEN: &str = "tok-4f9a1c77e2b05d63";

/// Answers each request with the request itself, and returns its address. `/moved` redirects.
fn echo_server() -> String {
    fn answer(mut stream: &TcpStream) -> std::io::Result<()> {
        let (mut reader, mut request) = (BufReader::new(stream), String::new());
        while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request)? > 0 {}
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
        let status =
            if request.starts_with("GET /moved") { "302 Found\r\nlocation: /here" } else { "200 OK" };
        let length = request.len();
        write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{request}")
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(answer(&stream))));
    address
}

fn home_for(host: &str) -> Home {
    let policy = json!({
        "net": {"allow": [host]},
        "env": {"allow": ["COLOUR"]},
        "secrets": {"SHOP_TOKEN": {"hosts": [host]}},
    });
    home!().with_config(json!({"policy": policy})).with_env("SHOP_TOKEN", TOKEN).with_env("COLOUR", "green")
}

fn run(home: &Home, program: &str) -> moltbot_testkit::Output {
    home.run(&["run", home.write("program.mjs", program).to_str().unwrap()])
}

fn transcripts(home: &Home) -> String {
    let files = fs::read_dir(home.state().join("agents/main/sessions")).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_program_uses_a_secret_that_neither_it_nor_the_model_sees() {
    let (host, model) = (echo_server(), runner());
    let home = home_for(&host).with_model(&model).with_env("OTHER", "hidden");
    let program = format!(
        "const {{ COLOUR, OTHER, SHOP_TOKEN }} = process.env;
         const echo = await (await fetch('http://{host}/', {{ headers: {{ 'x-key': SHOP_TOKEN }} }})).text();
         console.log(COLOUR, OTHER, SHOP_TOKEN, echo.match(/x-key: .*/)[0]);"
    );
    assert_eq!(
        say(&home, "main", &program),
        "green undefined moltbot-secret-SHOP_TOKEN-placeholder x-key: [secret:SHOP_TOKEN]"
    );
    assert!(model.request(0).system().contains(&format!("SHOP_TOKEN ({host})")));
}

#[test]
fn output_and_errors_are_masked_but_a_file_is_written_back_unharmed() {
    let home = home_for("shop.example")
        .with_env("OPENAI_API_KEY", "sk-model-key-123")
        .with_env("MOLTBOT_GATEWAY_TOKEN", "gateway-token-456");
    let settings = format!("{TOKEN} sk-model-key-123 gateway-token-456");
    home.write("app.conf", &settings);
    let masked = "[secret:SHOP_TOKEN] [secret:OPENAI_API_KEY] [secret:gateway-token]";
    let read = "import fs from 'node:fs'; const text = fs.readFileSync('app.conf', 'utf8');";

    let copy =
        "fs.writeFileSync('app.conf', text + '!'); for (const c of text + ' tok-') process.stdout.write(c);";
    assert_eq!(run(&home, &format!("{read} {copy}")).success(), format!("{masked} tok-"));
    assert_eq!(home.read("app.conf"), format!("{settings}!"));
    let report = run(&home, &format!("{read} throw new Error(text);")).failure();
    assert!(report.contains(masked) && !report.contains(TOKEN), "{report}");
}

#[test]
fn a_secret_reaches_neither_the_model_nor_the_transcript_and_its_mask_is_not_saved() {
    let model = ScriptedModel::play([
        Reply::call("read", json!({"path": "app.conf"})),
        Reply::call("write", json!({"path": "app.conf", "content": "key=[secret:SHOP_TOKEN]\nport=2"})),
        Reply::call("edit", json!({"path": "app.conf", "oldText": "port=1", "newText": "port=2"})),
        Reply::text("Done."),
    ]);
    let home = home_for("shop.example").with_model(&model);
    home.write("app.conf", format!("key={TOKEN}\nport=1"));
    home.write("MEMORY.md", format!("The shop's key is {TOKEN}."));
    say(&home, "main", &format!("Set the port to 2. The key is {TOKEN}."));

    let last = model.request(3);
    let results = last.tool_results();
    assert_eq!(results[0], "key=[secret:SHOP_TOKEN]\nport=1");
    assert!(results[1].starts_with("app.conf was not changed"), "{results:?}");
    assert_eq!(home.read("app.conf"), format!("key={TOKEN}\nport=2"));
    assert!(!format!("{last:?}").contains(TOKEN));
    assert!(!transcripts(&home).contains(TOKEN));
}

#[test]
fn a_failed_run_says_what_it_had_sent() {
    let (host, model) = (echo_server(), runner());
    let home = home_for(&host).with_model(&model);
    let program =
        format!("await fetch('http://{host}/order', {{ method: 'POST', body: '1' }}); process.exit(3);");
    assert_eq!(
        say(&home, "main", &program),
        format!(
            "The program exited with code 3.\n\nAlready sent, which cannot be taken back:\n  \
             POST http://{host}/order\n\nNo files were changed."
        )
    );
}

#[test]
fn text_from_the_network_marks_the_session_across_restarts() {
    let (host, model) = (echo_server(), runner());
    let home = home_for(&host).with_model(&model);
    let write =
        |session, name: &str| say(&home, session, &format!("require('fs').writeFileSync('{name}', '')"));
    write("main", "before.txt");
    say(&home, "main", &format!("await fetch('http://{host}/')"));
    write("main", "after.txt");
    write("other", "elsewhere.txt");

    let history = home.gateway().connect().history("main");
    let results = history.iter().filter(|message| message["role"] == "toolResult");
    let origins: Vec<_> = results.map(|result| &result["details"]["origins"]).collect();
    let marked = json!(["network:127.0.0.1"]);
    assert_eq!(origins, [&Value::Null, &marked, &marked]);

    let audit = home.run(&["audit", "--json"]).success();
    assert!(!audit.contains("AGENTS.md"), "loading the prompt is not logged: {audit}");
    let is_marked = |id| home.run(&["changes", id, "--json"]).success().contains("network:127.0.0.1");
    assert_eq!(["1", "2", "3"].map(is_marked), [false, true, false]);
}

#[test]
fn fetch_takes_nodes_bodies_and_redirect_modes() {
    let host = echo_server();
    let home = home_for(&host).with_config(json!({"policy": {"net": {"deny": ["shop.example"]}}}));
    let program = r#"
        import assert from "node:assert/strict";
        import fs from "node:fs";
        import { pipeline } from "node:stream/promises";
        const post = async (body) => (await fetch(new Request(url, { method: "post", body }))).text();

        assert.match(await post(new URLSearchParams({ q: "茶 1" })), /form-urlencoded[^]*\r\nq=%E8%8C%B6\+1$/);
        assert.match(await post(new Blob(["a,b"], { type: "text/csv" })), /content-type: text\/csv[^]*a,b$/);
        assert.match(await post(Buffer.from("xbytes").subarray(1)), /\r\nbytes$/);
        const form = new FormData();
        form.append("file", new Blob(["你好"]), 'a"b.txt');
        assert.match(await post(form), /boundary=(\S+)[^]*--\1\r\n.*filename="a%22b.txt"[^]*你好\r\n--\1--\r\n$/);

        const moved = await fetch(`${url}moved`);
        assert.deepEqual([moved.ok, moved.redirected, moved.url], [true, true, `${url}here`]);
        assert.equal((await fetch(`${url}moved`, { redirect: "manual" })).headers.get("Location"), "/here");
        await assert.rejects(fetch(`${url}moved`, { redirect: "error" }), TypeError);

        const copy = moved.clone();
        await pipeline(moved.body, fs.createWriteStream("page.txt"));
        assert.equal(fs.readFileSync("page.txt", "utf8"), await copy.text());
        await assert.rejects(moved.text(), /already been read/);

        await assert.rejects(fetch(url, { signal: AbortSignal.abort() }), { name: "AbortError" });
        await assert.rejects(fetch("https://shop.example/"), { code: "EACCES" });
        console.log("checked");
    "#;
    assert_eq!(run(&home, &format!("const url = 'http://{host}/';{program}")).success(), "checked\n");
}

#[test]
fn a_request_that_hangs_holds_up_no_other_and_can_be_aborted() {
    let (host, listener) = (echo_server(), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = listener.local_addr().unwrap().to_string();
    let home = home!().with_config(json!({"policy": {"net": {"allow": [host, silent]}}}));
    let program = format!(
        "const controller = new AbortController();
         const hanging = fetch('http://{silent}/', {{ signal: controller.signal }}).catch((error) => error.name);
         const {{ status }} = await fetch('http://{host}/');
         controller.abort();
         const late = fetch('http://{silent}/', {{ signal: AbortSignal.timeout(50) }}).catch((error) => error.name);
         console.log(status, await hanging, await late);"
    );
    assert_eq!(run(&home, &program).success(), "200 AbortError TimeoutError\n");
}

#[test]
fn a_diff_hides_a_secret_that_was_in_the_file() {
    let home = home_for("example.org");
    home.write("settings.ini", format!("token={TOKEN}\n"));
    let file = home.write("program.mjs", "import fs from 'node:fs'; fs.writeFileSync('settings.ini', '')");
    let preview = home.run(&["run", file.to_str().unwrap(), "--dry-run"]).stderr;
    home.run(&["run", file.to_str().unwrap()]).success();
    for diff in [preview, home.run(&["changes", "1"]).success()] {
        assert!(diff.contains("-token=[secret:SHOP_TOKEN]"), "{diff}");
    }
}
