//! `curl` against a server on the loopback address that tells what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use moltbot_testkit::{Home, assert_has_all, home, json};

use super::exec;

const KEY: &str = "k-9f8e7d6c5b4a";

/// A home that may reach the server, and the server's `host:port`.
fn served() -> (Home, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(move || answer(&stream))))
    });
    let policy = json!({"net": {"allow": [host]}, "secrets": {"API_KEY": {"hosts": [host]}}});
    (home!().with_config(json!({"policy": policy})).with_env("API_KEY", KEY), host)
}

fn answer(mut stream: &TcpStream) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    (&mut reader).take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    let target = head[0].split(' ').nth(1).unwrap();
    let (status, text) = match target.split('?').next().unwrap() {
        "/missing" => ("404 Not Found", "gone".to_owned()),
        "/moved" => ("302 Found\r\nlocation: /file.txt", String::new()),
        "/file.txt" => ("200 OK", "content".to_owned()),
        "/key" => ("200 OK", json!({"seen": head.concat().matches(KEY).count()}).to_string()),
        "/stall" => return drop(reader.read(&mut [0])),
        _ => ("200 OK", format!("{}\n\n{body}", head.join("\n"))),
    };
    let _ = write!(
        stream,
        "HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{text}",
        text.len()
    );
}

#[test]
fn flags_shape_the_request() {
    let (home, host) = served();
    home.write("body.txt", "a=1\nb=2\n");
    let cases: [(&str, &[&str]); 9] = [
        ("-s \"$H/London?format=%l:+%c\"", &["GET /London?format=%l:+%c HTTP", "user-agent: curl/"]),
        (
            "-sXPUT $H -d 'name=Card Title' \\\n -d b=2",
            &["PUT / ", "x-www-form-urlencoded", "\n\nname=Card Title&b=2"],
        ),
        (
            "$H -H 'Content-Type: text/x' -A me -d @body.txt",
            &["POST / ", "content-type: text/x", "agent: me", "\na=1b=2"],
        ),
        ("$H --data-binary @- < body.txt", &["\n\na=1\nb=2"]),
        ("$H --json '{\"a\": 1}' --compressed", &["accept: application/json", "\n\n{\"a\": 1}"]),
        ("-G \"$H/s?a=1\" --data-urlencode 'q=中 &'", &["GET /s?a=1&q=%E4%B8%AD+%26 "]),
        ("$H -u me:pw", &["authorization: Basic bWU6cHc="]),
        (
            "$H -F f=@body.txt -F n=v",
            &[
                "boundary=",
                "filename=\"body.txt\"\r\nContent-Type: text/plain\r\n\r\na=1",
                "\"n\"\r\n\r\nv\r\n",
            ],
        ),
        ("-I $H/file.txt", &["HTTP/1.1 200 OK\r\n"]),
    ];
    let lines = cases.map(|(flags, _)| format!("H={host}; curl {flags}"));
    for (result, (_, parts)) in exec(&home, lines.each_ref().map(String::as_str)).iter().zip(cases) {
        assert_has_all(result, parts);
    }
}

#[test]
fn responses_and_failures_are_told_as_curl_tells_them() {
    let (home, host) = served();
    let cases = [
        ("-s $H/missing", "gone"),
        ("-sf $H/missing", "[Exit code 22]"),
        ("-fsSL $H/missing", "curl: (22) The requested URL returned error: 404\n[Exit code 22]"),
        ("-s -o /dev/null -w '%{http_code}\\n' $H/moved", "302"),
        ("-sL $H/moved -w ' %{size_download}'", "content 7"),
    ];
    let lines = cases.map(|(flags, _)| format!("H={host}; curl {flags}"));
    assert_eq!(exec(&home, lines.each_ref().map(String::as_str)), cases.map(|(_, expected)| expected));

    let [saved, unknown] =
        exec(&home, [&format!("curl -O {host}/file.txt"), &format!("curl -sk {host} 2>/dev/null")]);
    assert_has_all(&saved, &["created file.txt"]);
    assert_eq!(home.read("file.txt"), "content");
    assert_has_all(&unknown, &["does not support `-k`", "run tool"]);
}

#[test]
fn max_time_gives_up_on_a_stalled_server() {
    let (home, host) = served();
    assert_eq!(exec(&home, [&format!("curl -s -m 0.2 {host}/stall || echo $?")]), ["28"]);
}

#[test]
fn secrets_reach_their_own_host_alone() {
    let ((home, host), (_, other)) = (served(), served());
    let lines = [
        "echo $API_KEY".to_owned(),
        format!("curl -s \"{host}/key?key=$API_KEY\" -H \"Authorization: Bearer $API_KEY\""),
        format!("curl -s \"{other}/key?key=$API_KEY\" 2>/dev/null || echo quiet"),
    ];
    let [shown, sent, refused] = exec(&home, lines.each_ref().map(String::as_str));
    assert_has_all(&shown, &["placeholder"]);
    assert_eq!(sent, r#"{"seen":2}"#);
    assert_has_all(&refused, &["curl: ", &other]);
    assert!(!refused.contains("quiet") && !refused.contains("seen"), "{refused}");
}

#[test]
fn native_jq_reads_what_curl_fetched_as_skills_have_it() {
    let (home, host) = served();
    home.write("skills/cards/filter.jq", ".seen");
    let line = format!(
        "# Count\ncurl -s \"{host}/key?key=$API_KEY\" 2>/dev/null | jq -f ~/clawd/skills/cards/filter.jq"
    );
    let [counted, unfilled] = exec(&home, [&line, "{baseDir}/scripts/list.sh"]);
    assert_eq!(counted, "1");
    assert_has_all(&unfilled, &["{baseDir}", "[Exit code 127]"]);
}
