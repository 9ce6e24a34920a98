//! Questions that are answered with one line.
//!
//! The terminal stays in its ordinary mode, so Ctrl-C leaves it as it was, and no stray Enter answers the next one.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::ensure;

use super::{printable, tell};

/// Whether there is somebody to ask. Prompts go to standard error, so that `--json` still works.
pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The answer, which may be empty.
pub fn line(prompt: impl Display) -> anyhow::Result<String> {
    write!(io::stderr(), "{}: ", printable(&prompt.to_string()))?;
    let mut answer = String::new();
    ensure!(io::stdin().read_line(&mut answer)? > 0, "stopped, as there is no more input");
    Ok(answer.trim().to_owned())
}

/// Asks until there is an answer. Enter alone gives `default`.
pub fn text(prompt: &str, default: Option<&str>) -> anyhow::Result<String> {
    let hint = default.map(|default| format!(" [{default}]")).unwrap_or_default();
    loop {
        match (line(format_args!("{prompt}{hint}"))?, default) {
            (answer, _) if !answer.is_empty() => return Ok(answer),
            (_, Some(default)) => return Ok(default.to_owned()),
            (_, None) => {}
        }
    }
}

/// The answer, which is not shown and may be empty.
pub fn secret(prompt: &str) -> anyhow::Result<String> {
    Ok(dialoguer::Password::new()
        .with_prompt(prompt)
        .allow_empty_password(true)
        .interact()?
        .trim()
        .to_owned())
}

pub fn confirm(question: &str, default: bool) -> anyhow::Result<bool> {
    loop {
        match line(format_args!("{question} [{}]", if default { "Y/n" } else { "y/N" }))?
            .to_lowercase()
            .as_str()
        {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => tell("Answer y or n."),
        }
    }
}

/// Lists `choices`, and returns the position of the one that is given by its number or its first word.
pub fn choose(prompt: &str, choices: &[String], default: usize) -> anyhow::Result<usize> {
    for (number, choice) in (1..).zip(choices) {
        tell(format_args!("{number:>4}  {choice}"));
    }
    loop {
        let answer = text(prompt, Some(&(default + 1).to_string()))?;
        let is_meant = |(number, choice): (usize, &String)| {
            answer == number.to_string()
                || choice.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case(&answer))
        };
        match (1..).zip(choices).position(is_meant) {
            Some(position) => return Ok(position),
            None => tell(format_args!("Answer with a number from 1 to {}.", choices.len())),
        }
    }
}
