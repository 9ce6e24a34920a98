//! The commands that read or change the state of the line itself.

use std::thread;
use std::time::Duration;

use super::{Flags, Invocation, find};
use crate::exec::shell::Shell;
use crate::exec::{Halt, Outcome};

pub fn cd(shell: &mut Shell, call: &Invocation) -> Outcome {
    let operands = Flags::parse(call.args).operands;
    let variable = |name: &str| shell.get(name).ok_or_else(|| Halt::failed(format!("{name} is not set")));
    let folder = match operands[..] {
        [] => variable("HOME")?,
        ["-"] => variable("OLDPWD")?,
        [folder] => folder.into(),
        _ => return Err(Halt::failed("too many arguments")),
    };
    shell.change_folder(&folder)?;
    if operands == ["-"] { pwd(shell, call) } else { Ok(0) }
}

pub fn pwd(shell: &mut Shell, call: &Invocation) -> Outcome {
    shell.write(&call.io.out, format!("{}\n", shell.cwd)).map(|()| 0)
}

pub fn exit(shell: &mut Shell, call: &Invocation) -> Outcome {
    Err(Halt::Exit(
        call.args.first().map_or(shell.status, |code| code.parse().map_or(2, |code: i32| code & 0xFF)),
    ))
}

pub fn export(shell: &mut Shell, call: &Invocation) -> Outcome {
    for arg in call.args {
        let (name, value) =
            arg.split_once('=').map_or((arg.as_str(), None), |(name, value)| (name, Some(value)));
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        if !is_name {
            return Err(Halt::failed(format!("{name:?} is not a variable's name")));
        }
        if let Some(value) = value {
            shell.set(name, value);
        }
        shell.export(name);
    }
    Ok(0)
}

pub fn unset(shell: &mut Shell, call: &Invocation) -> Outcome {
    Flags::parse(call.args).operands.iter().for_each(|name| shell.unset(name));
    Ok(0)
}

pub fn set(shell: &mut Shell, call: &Invocation) -> Outcome {
    let refuse = || {
        let given = call.args.join(" ");
        Halt::Abort(format!(
            "exec does not support `set {given}`, only -e, -u and -o pipefail. Use the run tool."
        ))
    };
    let mut args = call.args.iter();
    while let Some(arg) = args.next() {
        for letter in arg.strip_prefix(['-', '+']).ok_or_else(refuse)?.chars() {
            let name = if letter == 'o' { args.next().map(String::as_str) } else { None };
            let setting = match (letter, name) {
                ('e', _) | (_, Some("errexit")) => &mut shell.settings.errexit,
                ('u', _) | (_, Some("nounset")) => &mut shell.settings.nounset,
                (_, Some("pipefail")) => &mut shell.settings.pipefail,
                _ => return Err(refuse()),
            };
            *setting = arg.starts_with('-');
        }
    }
    Ok(0)
}

pub fn sleep(shell: &mut Shell, call: &Invocation) -> Outcome {
    let seconds = call.args.iter().map(|arg| {
        let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0)];
        let with_unit = units.iter().find_map(|(unit, factor)| Some((arg.strip_suffix(*unit)?, *factor)));
        let (number, factor) = with_unit.unwrap_or((arg, 1.0));
        Some(number.parse::<f64>().ok()? * factor)
    });
    let time = seconds.sum::<Option<f64>>().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time =
        time.filter(|_| !call.args.is_empty()).ok_or_else(|| Halt::failed("expected a number of seconds"))?;
    let limit = shell.options.timeout.unwrap_or(Duration::MAX).min(shell.limits.time);
    if time > limit {
        return Err(Halt::Abort(format!("A sleep of {time:?} is beyond the time limit of {limit:?}.")));
    }
    thread::sleep(time);
    Ok(0)
}

pub fn command(shell: &mut Shell, call: &Invocation) -> Outcome {
    match call.args {
        [flag, names @ ..] if flag == "-v" => which(shell, &Invocation { args: names, ..*call }),
        _ => Err(Halt::Abort(
            "exec supports `command` only as `command -v NAME`. Name the program itself.".into(),
        )),
    }
}

pub fn which(shell: &mut Shell, call: &Invocation) -> Outcome {
    let mut status = 0;
    for name in call.args {
        let in_worker = shell.toolbox.has(name) || find(std::slice::from_ref(name), shell.toolbox).is_some();
        match if in_worker { Some(name.clone()) } else { shell.locate(name)? } {
            Some(place) => shell.write(&call.io.out, place + "\n")?,
            None => status = 1,
        }
    }
    Ok(status)
}
