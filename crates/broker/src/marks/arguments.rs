//! What a native program opens cannot be seen, so it is taken to read the files and folders that it is told of.

use std::path::PathBuf;

use crate::files::{Files, Link};
use crate::native::{Command, Mount};
use crate::{Error, Run, disk};

/// What parts the paths in an argument, such as `--file=a.txt` or a shell's whole command line.
const SEPARATORS: &[char] =
    &[' ', '\t', '\n', '=', '<', '>', '|', ';', '&', '(', ')', '"', '\'', '@', ',', ':'];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

impl Run {
    /// `mounts` are those of the container that the commands start in, if they do.
    pub(crate) async fn mark_by_arguments(
        &self,
        commands: &[Command],
        mounts: Vec<Mount>,
    ) -> Result<(), Error> {
        let commands = commands.to_vec();
        self.perform(move |overlay, gate| {
            let files = Files { overlay, gate };
            for command in &commands {
                let cwd = command.cwd.clone().unwrap_or_else(|| ".".into());
                let existing = |word: &str| {
                    let path = files.resolve(&on_host(cwd.join(word), &mounts), Link::Follow).ok()?.path;
                    disk::stat(&files.overlay.locate(&path)?.0).ok()?.map(|_| path)
                };
                let words = words_read(command, |word| existing(word).is_some());
                let mut named: Vec<_> = words.into_iter().filter_map(existing).collect();
                named.sort();
                named.dedup();
                for path in named {
                    files.take_marks(&path)?;
                }
            }
            Ok(())
        })
        .await
    }
}

fn on_host(path: PathBuf, mounts: &[Mount]) -> PathBuf {
    let moved =
        mounts.iter().find_map(|mount| Some(mount.source.join(path.strip_prefix(&mount.target).ok()?)));
    moved.unwrap_or(path)
}

/// Whatever in a command may be the path of something that it reads.
fn words_read(command: &Command, exists: impl Fn(&str) -> bool) -> Vec<&str> {
    let name = command.program.rsplit('/').next().unwrap_or_default();
    let args: Vec<_> = command.args.iter().map(String::as_str).collect();
    let parts: Vec<_> = args.iter().flat_map(|argument| argument.split(SEPARATORS)).collect();
    let mut words = [&[command.program.as_str()][..], &args[..], &parts[..]].concat();
    if SHELLS.contains(&name) {
        words.extend(parts.iter().copied().filter_map(folder_of_glob));
        words.extend(parts.iter().any(|word| is_search(word, &parts)).then_some("."));
    } else if is_search(name, &args) && !says_where(name, &args, exists) {
        words.push(".");
    }
    // To any other program, such as `tr` or `cut`, a lone slash is more likely a character.
    let may_search_root = is_search(name, &args);
    words.retain(|word| !word.is_empty() && (*word != "/" || may_search_root));
    words
}

fn folder_of_glob(word: &str) -> Option<&str> {
    let (fixed, _) = word.split_once('*')?;
    Some(fixed.rsplit_once('/').map_or(".", |(folder, _)| folder))
}

/// Whether it quotes from a whole folder.
fn is_search(program: &str, args: &[&str]) -> bool {
    match program {
        "rg" => true,
        "grep" => args.iter().any(|argument| argument.starts_with('-') && argument.contains(['r', 'R'])),
        "git" => args.iter().any(|argument| matches!(*argument, "diff" | "grep" | "show" | "-p" | "--patch")),
        _ => false,
    }
}

/// A pattern or a branch may have a file's name too, and then narrows nothing.
fn says_where(program: &str, args: &[&str], exists: impl Fn(&str) -> bool) -> bool {
    let is_operand = |word: &str| !word.starts_with('-');
    match args {
        [.., "--", last] if program == "git" => exists(last),
        [.., before, last] if program != "git" => {
            // In `rg -A 2 notes`, the 2 is no pattern.
            let has_own_option = matches!(args, [.., option, _, _] if takes_value(option));
            is_operand(before) && !has_own_option && exists(last)
        }
        _ => false,
    }
}

fn takes_value(option: &str) -> bool {
    matches!(option, "-A" | "-B" | "-C" | "-g" | "-m" | "-t" | "--glob" | "--include" | "--type")
        || option.starts_with("--exclude") && !option.contains('=')
}
