//! The command reference, from what the binary prints for `-h`.

use std::collections::{BTreeMap, BTreeSet};

use moltbot_testkit::Home;

use super::row;

/// An option that this many top-level commands share is explained once.
const COMMON: usize = 7;

pub fn page(home: &Home) -> String {
    let root = Help::of(home, &[]);
    let mut users = BTreeMap::<&Argument, BTreeSet<&str>>::new();
    for command in &root.commands {
        for argument in command.with_descendants().into_iter().flat_map(|help| &help.arguments) {
            users.entry(argument).or_default().insert(&command.name);
        }
    }
    users.retain(|argument, users| users.len() >= COMMON && !root.arguments.contains(argument));

    let mut page = "# Command reference\n\n\
        [The command line](cli.md) describes bare `moltbot`, output and exit codes.\n\n\
        | Command | Does |\n|---|---|\n"
        .to_owned();
    for Help { name, about, .. } in &root.commands {
        page += &row(&[&format!("[`{name}`](#{})", name.replace(' ', "-")), &prose(about)]);
    }
    page += "\n## Common options\n\nEvery command takes `--profile` and `--help`. Each names the others that it takes.\n";
    page += &table(root.arguments.iter().chain(users.keys().copied()));

    for help in root.commands.iter().flat_map(Help::with_descendants) {
        let level = if help.name.split(' ').count() == 2 { "##" } else { "###" };
        page += &format!("\n{level} {}\n\n{}.\n\n`{}`\n", help.name, prose(&help.about), help.usage);
        let own = help.arguments.iter().filter(|argument| !root.arguments.contains(argument));
        let (common, own): (Vec<_>, Vec<_>) = own.partition(|argument| users.contains_key(argument));
        // The usage line says all that there is to say of an argument such as `<URL>`.
        page += &table(own.into_iter().filter(|argument| !argument.meaning.is_empty()));
        if !common.is_empty() {
            let flags: Vec<_> = common.iter().filter_map(|it| it.form.split(' ').next()).collect();
            page += &format!("\nCommon options: `{}`.\n", flags.join("`, `"));
        }
    }
    page
}

struct Help {
    name: String,
    about: String,
    usage: String,
    arguments: Vec<Argument>,
    commands: Vec<Help>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Argument {
    form: String,
    meaning: String,
}

impl Help {
    fn of(home: &Home, path: &[&str]) -> Self {
        let text = home.run(&[path, &["-h"]].concat()).success();
        let mut sections = text.split("\n\n");
        let mut help = Self {
            name: [&["moltbot"][..], path].concat().join(" "),
            about: sections.next().unwrap().to_owned(),
            usage: sections.next().unwrap().lines().next().unwrap().replace("Usage: ", ""),
            arguments: Vec::new(),
            commands: Vec::new(),
        };
        for section in sections {
            for line in section.lines().skip(1).map(str::trim) {
                let (form, meaning) = line.split_once("  ").unwrap_or((line, ""));
                if !section.starts_with("Commands:") {
                    help.arguments.push(Argument { form: form.into(), meaning: meaning.trim().into() });
                } else if form != "help" {
                    help.commands.push(Self::of(home, &[path, &[form]].concat()));
                }
            }
        }
        help.arguments.retain(|argument| argument.form != "-h, --help");
        help.commands.sort_by(|a, b| a.name.cmp(&b.name));
        help
    }

    fn with_descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.commands.iter().flat_map(Self::with_descendants)).collect()
    }
}

fn table<'a>(arguments: impl Iterator<Item = &'a Argument>) -> String {
    let rows: String = arguments.map(|it| row(&[&format!("`{}`", it.form), &prose(&it.meaning)])).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

/// Between two paths that begin with `~`, Markdown would strike the text out.
fn prose(help: &str) -> String {
    let escape = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('~', "\\~"),
        _ => part.to_owned(),
    };
    help.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}
