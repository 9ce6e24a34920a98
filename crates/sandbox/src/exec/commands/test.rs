//! `test` and `[`.

use std::cmp::Ordering;

use super::Invocation;
use crate::calls::{FileKind, Stat};
use crate::exec::shell::Shell;
use crate::exec::{Halt, Outcome};

const MAX_ARGUMENTS: usize = 256;

pub fn test(shell: &mut Shell, call: &Invocation) -> Outcome {
    let mut args: Vec<_> = call.args.iter().map(String::as_str).collect();
    if call.name == "[" && args.pop() != Some("]") {
        return Err(Halt::usage("missing ]"));
    }
    if args.len() > MAX_ARGUMENTS {
        return Err(Halt::usage("too many arguments"));
    }
    Ok(i32::from(!holds(shell, &args)?))
}

fn holds(shell: &Shell, args: &[&str]) -> Outcome<bool> {
    if let [left, operator, right] = *args
        && let Some(result) = compare(shell, left, operator, right)?
    {
        return Ok(result);
    }
    // A joining word stands between two others.
    let split = |word| {
        let at = (1..args.len().saturating_sub(1)).rfind(|at| args[*at] == word)?;
        Some((&args[..at], &args[at + 1..]))
    };
    if let Some((left, right)) = split("-o") {
        return Ok(holds(shell, left)? || holds(shell, right)?);
    }
    if let Some((left, right)) = split("-a") {
        return Ok(holds(shell, left)? && holds(shell, right)?);
    }
    match *args {
        [] => Ok(false),
        [text] | ["-n", text] => Ok(!text.is_empty()),
        ["-z", text] => Ok(text.is_empty()),
        ["!", ref rest @ ..] => Ok(!holds(shell, rest)?),
        [operator, path] => file_is(shell, operator, path),
        _ => Err(Halt::usage(format!("cannot read the condition `{}`", args.join(" ")))),
    }
}

/// `None` if `operator` is no comparison.
fn compare(shell: &Shell, left: &str, operator: &str, right: &str) -> Outcome<Option<bool>> {
    let integer =
        |text: &str| text.trim().parse::<i64>().map_err(|_| Halt::usage(format!("{text}: not an integer")));
    let numbers = || -> Outcome<Ordering> { Ok(integer(left)?.cmp(&integer(right)?)) };
    let modified = |path| -> Outcome<_> { Ok(shell.stat(path, true)?.map(|stat| stat.modified_ms)) };
    Ok(Some(match operator {
        "=" | "==" => left == right,
        "!=" => left != right,
        "<" => left < right,
        ">" => left > right,
        "-eq" => numbers()?.is_eq(),
        "-ne" => numbers()?.is_ne(),
        "-lt" => numbers()?.is_lt(),
        "-le" => numbers()?.is_le(),
        "-gt" => numbers()?.is_gt(),
        "-ge" => numbers()?.is_ge(),
        "-nt" => modified(left)? > modified(right)?,
        "-ot" => modified(left)? < modified(right)?,
        _ => return Ok(None),
    }))
}

fn file_is(shell: &Shell, operator: &str, path: &str) -> Outcome<bool> {
    let wanted: fn(Stat) -> bool = match operator {
        "-e" => |_| true,
        "-f" => |stat| stat.kind == FileKind::File,
        "-d" => |stat| stat.kind == FileKind::Dir,
        "-L" | "-h" => |stat| stat.kind == FileKind::Link,
        "-s" => |stat| stat.size > 0,
        "-r" => |stat| stat.mode & 0o444 != 0,
        "-w" => |stat| stat.mode & 0o222 != 0,
        "-x" => |stat| stat.mode & 0o111 != 0,
        _ => return Err(Halt::usage(format!("{operator} is not supported"))),
    };
    Ok(shell.stat(path, !matches!(operator, "-L" | "-h"))?.is_some_and(wanted))
}
