//! The jobs' inputs, which are the same in every run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use anyhow::Result;
use moltbot_testkit::Home;

use super::Scale;
use crate::measure::output;

const MB: usize = 1_000_000;
const CITIES: [&str; 4] = ["Lyon", "北京", "São Paulo", "Leeds"];
const SYLLABLES: [&str; 12] = ["ka", "lo", "mi", "ne", "ru", "sa", "te", "vo", "da", "fi", "gu", "po"];

pub fn write(home: &Home, python: &str, scale: Scale) -> Result<()> {
    home.write("sales.csv", "id,date,city,customer,amount\n".to_owned() + &lines(scale.size(5 * MB), sale));
    let orders = lines(scale.size(5 * MB), order);
    home.write("orders.json", format!("[{}]", orders.trim_end().replace('\n', ",")));
    home.write("events.jsonl", lines(scale.size(5 * MB), event));
    home.write("access.log", lines(scale.size(10 * MB), visit));
    home.write("book.txt", lines(scale.size(2 * MB), sentence));
    for file in 0..scale.size(1000) {
        // Every tenth file repeats the one before it.
        let seed = if file % 10 == 9 { file - 1 } else { file };
        let todo = if seed % 25 == 0 { format!("TODO: call {}\n", word(seed)) } else { String::new() };
        let text = lines(4000, |line| sentence(seed * 1000 + line)) + &todo;
        home.write(format!("notes/{:02}/{file:04}.md", file / 25), text);
    }
    let chapter =
        |file| home.write(format!("chapters/{file}.txt"), lines(20_000, |line| sentence(file * 1000 + line)));
    let chapters = (0..scale.size(100)).map(chapter);
    let archive = home.workspace().join("chapters.zip");
    output(Command::new(python).args(["-m", "zipfile", "-c"]).arg(archive).args(chapters)).map(drop)
}

/// At least `bytes` of numbered lines.
fn lines(bytes: usize, line: impl Fn(usize) -> String) -> String {
    let (mut text, mut number) = (String::new(), 0);
    while text.len() < bytes {
        text += &line(number);
        text.push('\n');
        number += 1;
    }
    text
}

/// A scattered number below `limit`, which depends only on the arguments.
fn pick(seed: usize, limit: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    (seed, limit).hash(&mut hasher);
    (hasher.finish() % limit as u64) as usize
}

fn sale(id: usize) -> String {
    let (day, city, customer, amount) = (1 + id % 28, CITIES[pick(id, 4)], pick(id, 5000), pick(id, 1000));
    format!("{id},2025-03-{day:02},{city},\"Customer {customer}, Ltd\",{amount}")
}

fn order(id: usize) -> String {
    let (customer, city, price, count) =
        (pick(id, 5000), CITIES[pick(id, 4)], pick(id, 900), 1 + pick(id, 5));
    let items = format!(r#"[{{"price":{price},"quantity":{count}}},{{"price":5,"quantity":1}}]"#);
    format!(r#"{{"id":{id},"customer":"Customer {customer}","city":"{city}","items":{items}}}"#)
}

fn event(id: usize) -> String {
    let level = if pick(id, 10) == 0 { "error" } else { "info" };
    let (service, message) = (SYLLABLES[pick(id, 12)], sentence(id));
    format!(
        r#"{{"time":{},"level":"{level}","service":"{service}","message":"{message}"}}"#,
        1_700_000_000 + id
    )
}

fn visit(id: usize) -> String {
    let (host, page, bytes) = (pick(id, 250), pick(id, 300), pick(id, 90_000));
    let status = if pick(id, 20) == 0 { 404 } else { 200 };
    format!(
        r#"192.0.2.{host} - - [01/Mar/2025:10:00:00 +0000] "GET /page/{page} HTTP/1.1" {status} {bytes} "Mozilla/5.0""#
    )
}

fn sentence(id: usize) -> String {
    let words: Vec<_> = (0..10).map(|place| word(id * 10 + place)).collect();
    format!("The {}.", words.join(" "))
}

fn word(seed: usize) -> String {
    (0..2 + pick(seed, 2)).map(|place| SYLLABLES[pick(seed * 3 + place, 12)]).collect()
}
