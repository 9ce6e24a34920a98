//! The usual forms of the commands that change files. As file requests they are staged and can be undone, and
//! need no leave to start a program.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::de::IgnoredAny;

use super::{Flags, Invocation};
use crate::calls::{Call, DirEntry, FileKind, Removal, Stat};
use crate::exec::shell::Shell;
use crate::exec::{Halt, Outcome};

pub fn mkdir(shell: &mut Shell, call: &Invocation) -> Outcome {
    let flags = Flags::parse(call.args);
    each(shell, call, &flags.operands, |path| {
        change(shell, path, Call::MakeDir { path: shell.path(path), recursive: flags.any("p"), mode: None })
    })
}

pub fn rmdir(shell: &mut Shell, call: &Invocation) -> Outcome {
    each(shell, call, &Flags::parse(call.args).operands, |path| remove(shell, path, Removal::EmptyDir))
}

pub fn rm(shell: &mut Shell, call: &Invocation) -> Outcome {
    let flags = Flags::parse(call.args);
    if flags.any("f") && flags.operands.is_empty() {
        return Ok(0);
    }
    each(shell, call, &flags.operands, |path| {
        if flags.any("f") && shell.stat_target(path, false)?.is_none() {
            return Ok(());
        }
        remove(shell, path, if flags.any("rR") { Removal::Tree } else { Removal::File })
    })
}

pub fn touch(shell: &mut Shell, call: &Invocation) -> Outcome {
    let flags = Flags::parse(call.args);
    let modified_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1e3;
    each(shell, call, &flags.operands, |path| match shell.stat_target(path, true)? {
        Some(_) => change(shell, path, Call::SetModified { path: shell.path(path), modified_ms }),
        None if flags.any("c") => Ok(()),
        None => shell.write_file(path, &[], true),
    })
}

pub fn is_simple_mode(mode: &str) -> bool {
    changed_mode(mode, 0).is_some()
}

fn changed_mode(mode: &str, before: u32) -> Option<u32> {
    match mode {
        "+x" | "a+x" => Some(before | 0o111),
        "u+x" => Some(before | 0o100),
        _ if mode.starts_with('+') => None,
        _ => u32::from_str_radix(mode, 8).ok().filter(|mode| *mode <= 0o777),
    }
}

pub fn chmod(shell: &mut Shell, call: &Invocation) -> Outcome {
    let operands = Flags::parse(call.args).operands;
    let (mode, paths) = operands.split_first().ok_or_else(missing_operand)?;
    each(shell, call, paths, |path| {
        let before = shell.stat_target(path, true)?.map_or(0, |stat| stat.mode);
        let mode = changed_mode(mode, before).ok_or_else(missing_operand)?;
        change(shell, path, Call::Chmod { path: shell.path(path), mode })
    })
}

pub fn tee(shell: &mut Shell, call: &Invocation) -> Outcome {
    let (flags, input) = (Flags::parse(call.args), call.io.input.take());
    shell.write(&call.io.out, &input)?;
    if flags.operands.is_empty() {
        return Ok(0);
    }
    each(shell, call, &flags.operands, |path| match path {
        "/dev/stderr" => shell.write(&call.io.err, &input),
        _ => shell.write_file(path, &input, flags.any("a")),
    })
}

pub fn mv(shell: &mut Shell, call: &Invocation) -> Outcome {
    let flags = Flags::parse(call.args);
    each_pair(shell, call, &flags, |from, to| {
        refuse_dots(from)?;
        if flags.any("n") && shell.stat(to, false)?.is_some() {
            return Ok(());
        }
        match shell.ask(&Call::Rename { from: shell.path(from), to: shell.path(to) }) {
            Err(fault) if fault.code == "EXDEV" => {
                copy(shell, from, to, Copying { recursive: true, keep_times: true, keep_existing: false })?;
                remove(shell, from, Removal::Tree)
            }
            other => other.map_err(Halt::about(&format!("{from} to {to}"))),
        }
    })
}

#[derive(Clone, Copy)]
struct Copying {
    recursive: bool,
    keep_times: bool,
    keep_existing: bool,
}

pub fn cp(shell: &mut Shell, call: &Invocation) -> Outcome {
    let flags = Flags::parse(call.args);
    let how =
        Copying { recursive: flags.any("rRa"), keep_times: flags.any("pa"), keep_existing: flags.any("n") };
    each_pair(shell, call, &flags, |from, to| {
        if how.recursive && shell.is_folder(from)? && lies_within(shell, to, from)? {
            return Err(Halt::failed(format!("cannot copy {from} into itself")));
        }
        copy(shell, from, to, how)
    })
}

fn copy(shell: &Shell, from: &str, to: &str, how: Copying) -> Outcome<()> {
    let stat = existing(shell, from, !how.recursive)?;
    match stat.kind {
        FileKind::Dir if !how.recursive => {
            return Err(Halt::failed(format!("{from} is a directory; use -r")));
        }
        FileKind::Dir => {
            let entries: Vec<DirEntry> =
                shell.ask(&Call::ReadDir { path: shell.path(from) }).map_err(Halt::about(from))?;
            if !shell.is_folder(to)? {
                change(
                    shell,
                    to,
                    Call::MakeDir { path: shell.path(to), recursive: false, mode: Some(stat.mode | 0o700) },
                )?;
            }
            for DirEntry { name, .. } in entries {
                copy(shell, &format!("{from}/{name}"), &format!("{to}/{name}"), how)?;
            }
        }
        _ if how.keep_existing && shell.stat(to, false)?.is_some() => return Ok(()),
        FileKind::Link => {
            let target = shell.ask(&Call::ReadLink { path: shell.path(from) }).map_err(Halt::about(from))?;
            if shell.stat(to, false)?.is_some() {
                remove(shell, to, Removal::File)?;
            }
            return change(shell, to, Call::Symlink { target, path: shell.path(to) });
        }
        FileKind::File | FileKind::Other => {
            change(
                shell,
                to,
                Call::CopyFile { from: shell.path(from), to: shell.path(to), exclusive: false },
            )?;
        }
    }
    if how.keep_times {
        change(shell, to, Call::SetModified { path: shell.path(to), modified_ms: stat.modified_ms })?;
    }
    Ok(())
}

/// Whether `path`, which need not exist, is `folder` or below it.
fn lies_within(shell: &Shell, path: &str, folder: &str) -> Outcome<bool> {
    let real = |path: &str| {
        shell.ask::<String>(&Call::RealPath { path: shell.path(path) }).map_err(Halt::about(path))
    };
    let nearest = match shell.path(path).trim_end_matches('/').rsplit_once('/') {
        Some((parent, _)) if shell.stat(path, true)?.is_none() => format!("{parent}/"),
        _ => path.to_owned(),
    };
    Ok(format!("{}/", real(&nearest)?).starts_with(&format!("{}/", real(folder)?)))
}

/// Works on every operand, whether or not an earlier one failed.
fn each(shell: &Shell, call: &Invocation, operands: &[&str], work: impl Fn(&str) -> Outcome<()>) -> Outcome {
    if operands.is_empty() {
        return Err(missing_operand());
    }
    operands.iter().try_fold(0, |status, path| {
        work(path).map(|()| status).or_else(|halt| shell.report(halt, call.name, &call.io.err))
    })
}

/// Works on each source and the path that it is to have.
fn each_pair(
    shell: &Shell,
    call: &Invocation,
    flags: &Flags,
    work: impl Fn(&str, &str) -> Outcome<()>,
) -> Outcome {
    let (target, sources) = flags.operands.split_last().ok_or_else(missing_operand)?;
    let into_folder = shell.is_target_folder(target)?;
    if sources.len() > 1 && !into_folder {
        return Err(Halt::failed(format!("{target}: not a directory")));
    }
    each(shell, call, sources, |from| match into_folder {
        true => work(from, &format!("{}/{}", target.trim_end_matches('/'), last_name(from))),
        false => work(from, target),
    })
}

fn remove(shell: &Shell, path: &str, what: Removal) -> Outcome<()> {
    refuse_dots(path)?;
    change(shell, path, Call::Remove { path: shell.path(path), what })
}

fn refuse_dots(path: &str) -> Outcome<()> {
    match last_name(path) {
        "." | ".." => Err(Halt::failed(format!("{path}: `.` and `..` cannot be moved or removed"))),
        _ => Ok(()),
    }
}

fn change(shell: &Shell, path: &str, call: Call) -> Outcome<()> {
    shell.ask::<IgnoredAny>(&call).map(drop).map_err(Halt::about(path))
}

fn existing(shell: &Shell, path: &str, follow: bool) -> Outcome<Stat> {
    shell.ask(&Call::Stat { path: shell.path(path), follow }).map_err(Halt::about(path))
}

fn last_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn missing_operand() -> Halt {
    Halt::failed("missing operand")
}
