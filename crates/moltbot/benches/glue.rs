//! The library beside the programs that it replaces: `cargo bench -p moltbot --bench glue`.
//!
//! Each job is a whole process, start-up included, and must print what its rival prints.
//! `MOLTBOT_BENCH_BINARY` names another build to measure. It needs `rg`, `jq` and `python3`.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use moltbot_testkit::Home;

const RUNS: u32 = 11;
const FILES: usize = 10_000;
const DATA_BYTES: usize = 5_000_000;
const FILTER: &str = r#"map(select(.city == "Lyon") | .amount) | add"#;
const CITIES: [&str; 4] = ["Lyon", "北京", "São Paulo", "Leeds"];

fn main() {
    let home = Home::new(env::var_os("MOLTBOT_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_moltbot").into()));
    write_inputs(&home);
    // A version manager's shim would add its own start-up to Python's.
    let python = output(Command::new("python3").args(["-c", "import sys; print(sys.executable)"])).concat();
    let total = "import csv; print(sum(int(row['amount']) for row in csv.DictReader(open('sales.csv'))))";

    println!("| Job | Moltbot | Its CPU | Rival | Time | CPU |\n|---|---|---|---|---|---|");
    compare(&home, "Starting, with nothing to do", "", &["true"]);
    compare(
        &home,
        "Searching 10,000 files",
        "console.log(grep('needle_[0-9]+', 'tree').map((m) => `${m.path}:${m.line}:${m.text}`).join('\\n'))",
        &["rg", "-n", "needle_[0-9]+", "tree"],
    );
    compare(
        &home,
        "A jq filter over 5 MB",
        &format!("console.log(jq({FILTER:?}, fs.readFileSync('sales.json')))"),
        &["jq", FILTER, "sales.json"],
    );
    compare(
        &home,
        "A CSV total over 5 MB, reading one column",
        "console.log(csv.read('sales.csv', { columns: [], numbers: ['amount'] }).reduce((n, r) => n + r.amount, 0))",
        &[&python, "-c", total],
    );
    compare(
        &home,
        "The same, reading every column",
        "console.log(csv.read('sales.csv').reduce((sum, row) => sum + Number(row.amount), 0))",
        &[&python, "-c", total],
    );
}

fn write_inputs(home: &Home) {
    for file in 0..FILES {
        let mut text = String::new();
        for line in 0..80 {
            let name = if file % 100 == 0 && line == 40 { "needle" } else { "value" };
            writeln!(text, "    let {name}_{line} = compute(&input[{file}], {line}).await?;").unwrap();
        }
        home.write(format!("tree/{}/{}/{file}.rs", file / 500, file / 25), text);
    }
    let (mut csv, mut rows) = ("id,date,city,customer,amount\n".to_owned(), Vec::new());
    let mut json_bytes = 0;
    for id in 0.. {
        let (day, city, amount) = (1 + id % 28, CITIES[id % CITIES.len()], id * 7919 % 1000);
        writeln!(csv, "{id},2025-03-{day:02},{city},\"Customer {id}, Ltd\",{amount}").unwrap();
        if json_bytes < DATA_BYTES {
            let row = format!(
                r#"{{"id":{id},"date":"2025-03-{day:02}","city":"{city}","customer":"Customer {id}, Ltd","amount":{amount}}}"#
            );
            json_bytes += row.len();
            rows.push(row);
        }
        if csv.len() >= DATA_BYTES {
            break;
        }
    }
    home.write("sales.csv", csv);
    home.write("sales.json", format!("[{}]", rows.join(",")));
}

fn compare(home: &Home, job: &str, code: &str, rival: &[&str]) {
    let imports = "import fs from 'node:fs'; import { csv, grep, jq } from 'moltbot';";
    let (mut ours, mut theirs) = (home.command(), Command::new(rival[0]));
    ours.arg("run").arg(home.write("job.ts", format!("{imports}\n{code}")));
    theirs.args(&rival[1..]).current_dir(home.workspace());
    assert_eq!(output(&mut ours), output(&mut theirs), "{job}");

    let name = rival[0].rsplit('/').next().unwrap();
    println!("| {job} | {} | `{name}` | {} |", measure(&mut ours), measure(&mut theirs));
}

/// The median time and the mean CPU time, as two cells.
fn measure(command: &mut Command) -> String {
    let cpu_before = cpu_of_descendants();
    let time = |_| {
        let start = Instant::now();
        output(command);
        start.elapsed()
    };
    let mut times: Vec<_> = (0..RUNS).map(time).collect();
    times.sort();
    let cpu = cpu_of_descendants().zip(cpu_before).map(|(after, before)| (after - before) / RUNS);
    let show = |time: Duration| format!("{} ms", time.as_millis());
    format!("{} | {}", show(times[times.len() / 2]), cpu.map_or("unknown".to_owned(), show))
}

/// The lines that it prints, sorted.
fn output(command: &mut Command) -> Vec<String> {
    let output = command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    let mut lines: Vec<_> = String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

/// Known on Linux only. Workers that outlive their parent are adopted and waited for, so that they count.
fn cpu_of_descendants() -> Option<Duration> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};
        set_child_subreaper(Some(getpid())).ok()?;
        while wait(WaitOptions::empty()).is_ok() {}
    }
    // `cutime` and `cstime`, in hundredths of a second.
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit_once(')')?.1.split_whitespace().skip(13).take(2);
    Some(Duration::from_millis(10 * fields.map(|ticks| ticks.parse::<u64>().ok()).sum::<Option<u64>>()?))
}
