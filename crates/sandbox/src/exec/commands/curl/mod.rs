//! The usual forms of `curl`, as a fetch by the host, so that secrets and the rules on hosts apply.

mod options;
mod request;

use std::time::{Duration, Instant};

use self::options::{Options, unsupported};
use self::request::Request;
use super::{Escapes, Invocation, unescape};
use crate::calls::{Call, Fault, Fetch, ResponseHead};
use crate::exec::shell::Shell;
use crate::exec::streams::Io;
use crate::exec::{Halt, Outcome};

const EXIT_HTTP_ERROR: i32 = 22;
const EXIT_UNWRITABLE: i32 = 23;

/// What `-w` can tell.
#[derive(Default)]
struct Transfer {
    url: String,
    head: Option<ResponseHead>,
    size: usize,
    time: Duration,
}

pub fn curl(shell: &mut Shell, call: &Invocation) -> Outcome {
    let options = Options::parse(call.args)?;
    let write_out = options.write_out.unwrap_or_default();
    // An unknown variable is refused before anything is sent.
    Transfer::default().describe(write_out)?;
    let request = Request::new(shell, call.io, &options)?;

    let mut status = 0;
    for (index, url) in options.urls.iter().enumerate() {
        let output = match options.outputs.get(index) {
            None => "-",
            Some(Some(path)) => path,
            Some(None) => remote_name(url)?,
        };
        let (fetch, started) = (request.to(url, shell.next_fetch_id()), Instant::now());
        let mut transfer = Transfer { url: fetch.url.clone(), ..Transfer::default() };
        let outcome = send(shell, fetch, &request.body, options.max_time).and_then(|(head, body)| {
            transfer.size = body.len();
            deliver(shell, call.io, &options, output, transfer.head.insert(head), &body)
        });
        transfer.time = started.elapsed();
        status = match outcome {
            Ok(()) => 0,
            Err(Halt::Failed(code, _)) if options.silent && !options.show_error => code,
            Err(Halt::Failed(code, message)) => {
                shell.report(Halt::Failed(code, format!("({code}) {message}")), call.name, &call.io.err)?
            }
            Err(other) => return Err(other),
        };
        shell.write(&call.io.out, transfer.describe(write_out)?)?;
    }
    Ok(status)
}

fn send(
    shell: &Shell,
    fetch: Fetch,
    body: &[u8],
    max_time: Option<Duration>,
) -> Outcome<(ResponseHead, Vec<u8>)> {
    let (id, url) = (fetch.id, fetch.url.clone());
    let limit = max_time.into_iter().chain(shell.options.timeout).min();
    let exchange = || {
        let answer = shell.send(&Call::Fetch(fetch), body)?;
        if let Some(limit) = limit
            && !shell.answered_within(limit)?
        {
            shell.ask::<()>(&Call::AbortFetch { id })?;
        }
        shell.receive(answer)
    };
    exchange().map_err(|Fault { code, message }| match code.as_str() {
        "EACCES" | "ENOKEY" => Halt::Abort(format!("curl: {message}")),
        "ECANCELED" if limit != max_time => shell.timed_out("curl"),
        "ECANCELED" | "ETIMEDOUT" => Halt::Failed(28, "Operation timed out".into()),
        "EINVAL" => Halt::Failed(3, message),
        "ENOTFOUND" => Halt::Failed(6, message),
        "ECONNREFUSED" | "EHOSTUNREACH" => Halt::Failed(7, message),
        "EPROTO" if url.starts_with("https:") => Halt::Failed(35, message),
        "ELOOP" => Halt::Failed(47, message),
        "EFBIG" => Halt::Failed(63, message),
        _ => Halt::Failed(56, message),
    })
}

fn deliver(
    shell: &Shell,
    io: &Io,
    options: &Options,
    output: &str,
    head: &ResponseHead,
    body: &[u8],
) -> Outcome<()> {
    let save = |path: &str, bytes: &[u8]| match path {
        "-" | "/dev/stdout" => shell.write(&io.out, bytes),
        "/dev/stderr" => shell.write(&io.err, bytes),
        _ => shell.write_file(path, bytes, false).map_err(|halt| match halt {
            Halt::Failed(_, message) => Halt::Failed(EXIT_UNWRITABLE, message),
            other => other,
        }),
    };
    let lines: String = head.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let headers = format!("HTTP/1.1 {} {}\r\n{lines}\r\n", head.status, head.status_text);
    if let Some(path) = options.dump_header {
        save(path, headers.as_bytes())?;
    }
    let failed = head.status >= 400 && (options.fail || options.fail_with_body);
    if !failed || options.fail_with_body {
        let shown = if options.include || options.head { headers.as_bytes() } else { &[] };
        save(output, &[shown, body].concat())?;
    }
    if failed {
        return Err(Halt::Failed(
            EXIT_HTTP_ERROR,
            format!("The requested URL returned error: {}", head.status),
        ));
    }
    Ok(())
}

fn remote_name(url: &str) -> Outcome<&str> {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let name = url.split_once("://").map_or(url, |(_, rest)| rest).rsplit_once('/').map(|(_, name)| name);
    name.filter(|name| !matches!(*name, "" | "." | ".."))
        .ok_or_else(|| Halt::Failed(EXIT_UNWRITABLE, "the URL has no file name for -O; use -o".into()))
}

impl Transfer {
    /// Fills in the format of `-w`.
    fn describe(&self, format: &str) -> Outcome<Vec<u8>> {
        if format.starts_with('@') || format.contains("%header{") {
            return Err(unsupported(&format!("-w {format}")));
        }
        let mut parts = format.split("%{");
        let mut text = unescape(parts.next().unwrap_or_default(), Escapes::Echo);
        for part in parts {
            let (name, rest) = part.split_once('}').unwrap_or((part, ""));
            text.extend(self.variable(name).ok_or_else(|| unsupported(&format!("-w %{{{name}}}")))?.bytes());
            text.extend(unescape(rest, Escapes::Echo));
        }
        Ok(text)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let head = self.head.as_ref();
        let header =
            |wanted| head?.headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.clone());
        let url = head.map_or(&self.url, |head| &head.url);
        Some(match name {
            "http_code" | "response_code" => format!("{:03}", head.map_or(0, |head| head.status)),
            "content_type" => header("content-type").unwrap_or_default(),
            "redirect_url" => {
                let next =
                    header("location").and_then(|location| url::Url::parse(url).ok()?.join(&location).ok());
                next.map(String::from).unwrap_or_default()
            }
            "url" => self.url.clone(),
            "url_effective" => url.clone(),
            "size_download" => self.size.to_string(),
            "time_total" => format!("{:.6}", self.time.as_secs_f64()),
            _ => return None,
        })
    }
}
