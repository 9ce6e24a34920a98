//! curl's flags.

use std::time::Duration;

use crate::exec::{Halt, Outcome};

#[derive(Default)]
pub struct Options<'a> {
    pub urls: Vec<&'a str>,
    pub method: Option<&'a str>,
    pub headers: Vec<String>,
    pub data: Vec<(Data, &'a str)>,
    /// Each field of `-F`, and whether `@` and `<` name files in it.
    pub form: Vec<(&'a str, bool)>,
    pub user: Option<&'a str>,
    /// One for each URL, in order. `None` stands for `-O`.
    pub outputs: Vec<Option<&'a str>>,
    pub dump_header: Option<&'a str>,
    pub write_out: Option<&'a str>,
    pub max_time: Option<Duration>,
    pub silent: bool,
    pub show_error: bool,
    pub fail: bool,
    pub fail_with_body: bool,
    pub location: bool,
    pub get: bool,
    pub head: bool,
    pub include: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    /// `@file` is read without its line ends.
    Text,
    Binary,
    /// `@` means nothing.
    Raw,
    UrlEncoded,
    Json,
}

impl<'a> Options<'a> {
    pub fn parse(args: &'a [String]) -> Outcome<Self> {
        let mut options = Self::default();
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if arg == "--" {
                options.urls.extend(&mut args);
            } else if arg.starts_with("--") {
                options.apply(arg, || args.next())?;
            } else if let Some(cluster) = arg.strip_prefix('-') {
                let mut letters = cluster.chars();
                while let Some(letter) = letters.next() {
                    // A value is the rest of the cluster, or else the next argument.
                    options.apply(&format!("-{letter}"), || {
                        match std::mem::replace(&mut letters, "".chars()).as_str() {
                            "" => args.next(),
                            rest => Some(rest),
                        }
                    })?;
                }
            } else {
                options.urls.push(arg);
            }
        }
        if options.urls.is_empty() {
            return Err(Halt::usage("no URL specified"));
        }
        if !options.form.is_empty() && !options.data.is_empty() {
            return Err(Halt::usage("-F and -d cannot be used together"));
        }
        Ok(options)
    }

    fn apply(&mut self, flag: &str, next: impl FnOnce() -> Option<&'a str>) -> Outcome<()> {
        let value = || next().ok_or_else(|| Halt::usage(format!("option {flag} needs a value")));
        match flag {
            "-s" | "--silent" => self.silent = true,
            "-S" | "--show-error" => self.show_error = true,
            "-f" | "--fail" => self.fail = true,
            "--fail-with-body" => self.fail_with_body = true,
            "-L" | "--location" => self.location = true,
            "-G" | "--get" => self.get = true,
            "-I" | "--head" => self.head = true,
            "-i" | "--include" | "--show-headers" => self.include = true,
            "--url" => self.urls.push(value()?),
            "-X" | "--request" => self.method = Some(value()?),
            "-H" | "--header" => self.headers.push(value()?.to_owned()),
            "-A" | "--user-agent" => self.headers.push(format!("User-Agent: {}", value()?)),
            "-e" | "--referer" => self.headers.push(format!("Referer: {}", value()?)),
            "-d" | "--data" | "--data-ascii" => self.data.push((Data::Text, value()?)),
            "--data-binary" => self.data.push((Data::Binary, value()?)),
            "--data-raw" => self.data.push((Data::Raw, value()?)),
            "--data-urlencode" => self.data.push((Data::UrlEncoded, value()?)),
            "--json" => self.data.push((Data::Json, value()?)),
            "-F" | "--form" => self.form.push((value()?, true)),
            "--form-string" => self.form.push((value()?, false)),
            "-u" | "--user" => self.user = Some(value()?),
            "-o" | "--output" => self.outputs.push(Some(value()?)),
            "-O" | "--remote-name" => self.outputs.push(None),
            "-D" | "--dump-header" => self.dump_header = Some(value()?),
            "-w" | "--write-out" => self.write_out = Some(value()?),
            "-m" | "--max-time" => {
                let time =
                    value()?.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let time =
                    time.ok_or_else(|| Halt::usage(format!("option {flag} needs a number of seconds")))?;
                self.max_time = Some(time).filter(|time| !time.is_zero());
            }
            // The host has its own limit on connecting.
            "--connect-timeout" => drop(value()?),
            // These ask for what happens anyway.
            "--compressed" | "-g" | "--globoff" | "--no-progress-meter" | "-N" | "--no-buffer" => {}
            _ => return Err(unsupported(flag)),
        }
        Ok(())
    }
}

pub fn unsupported(part: &str) -> Halt {
    Halt::Abort(format!("exec's curl does not support `{part}`. Leave it out, or use fetch in the run tool."))
}
