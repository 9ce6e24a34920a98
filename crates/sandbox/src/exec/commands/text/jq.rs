//! `jq`.

use std::io::Read;

use jaq_json::Val;
use jaq_json::write::Pp;

use super::arguments::{Arguments, Grammar};
use super::{Console, Tool, or_input};
use crate::exec::{Halt, Outcome};
use crate::glue::jq::{self, Filter};

const TAB: char = '\t';
const GRAMMAR: Grammar = Grammar {
    flags: "MScejnrs",
    valued: "",
    long: &[
        ("compact-output", 'c'),
        ("exit-status", 'e'),
        ("join-output", 'j'),
        ("null-input", 'n'),
        ("raw-output", 'r'),
        ("slurp", 's'),
        ("sort-keys", 'S'),
        ("tab", TAB),
    ],
    bare_number: None,
};
/// These reach outside the filter, which only the native program can.
const OUTSIDE: [&str; 7] = ["debug", "env", "halt", "halt_error", "localtime", "stderr", "strflocaltime"];
/// Only its patterns have these.
const LOOK_AROUND: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];

pub struct Jq {
    /// Without the filter.
    arguments: Arguments,
    filter: Filter,
}

impl Tool for Jq {
    fn parse(args: &[String]) -> Option<Self> {
        let (mut variables, mut others, mut args) = (Vec::new(), Vec::new(), args.iter());
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--arg" => variables.push((args.next()?.clone(), Val::from(args.next()?.clone()))),
                "--argjson" => variables.push((args.next()?.clone(), jq::parse(args.next()?).ok()?)),
                _ => others.push(arg.clone()),
            }
        }
        let mut arguments = GRAMMAR.parse(&others)?;
        let code = if arguments.operands.is_empty() { ".".to_owned() } else { arguments.operands.remove(0) };
        let mut words = code.split(|sign: char| !sign.is_alphanumeric() && !"_.$".contains(sign));
        if words.any(|word| word.split('.').next().is_some_and(|name| OUTSIDE.contains(&name)))
            || LOOK_AROUND.iter().any(|syntax| code.contains(syntax))
        {
            return None;
        }
        Some(Self { filter: Filter::new(&code, variables).ok()?, arguments })
    }

    fn run(&self, console: &mut Console) -> Outcome {
        let has = |letter| self.arguments.has(letter);
        let text = if has('n') { "null".to_owned() } else { self.read(console)? };
        let indent = (!has('c')).then(|| if has(TAB) { "\t" } else { "  " }.to_owned());
        let style = Pp { sep_space: indent.is_some(), indent, sort_keys: has('S'), ..Pp::default() };
        let (is_raw, end) = (has('r') || has('j'), if has('j') { "" } else { "\n" });

        let mut status = if has('e') { 4 } else { 0 };
        let (filter, inputs) = self.filter.with_inputs(&text, has('s') && !has('n'));
        for input in inputs {
            for output in filter.run(input.map_err(|fault| Halt::usage(fault.message))?) {
                match &output {
                    Ok(Val::TStr(text)) if is_raw => console.print(&**text)?,
                    Ok(value) => {
                        jq::write(&mut console.out, &style, value).map_err(Halt::about("the output"))?
                    }
                    Err(fault) => {
                        console.remark(&format!("error: {}", fault.message))?;
                        status = 5;
                        break;
                    }
                }
                console.print(end)?;
                if status != 5 {
                    status = i32::from(has('e') && matches!(output, Ok(Val::Null | Val::Bool(false))));
                }
            }
        }
        Ok(if console.has_complained { 2 } else { status })
    }
}

impl Jq {
    fn read(&self, console: &mut Console) -> Outcome<String> {
        let mut text = String::new();
        for name in or_input(&self.arguments.operands) {
            match console.open(name)? {
                Err(why) => console.complain(&format!("error: Could not open {name}: {why}"))?,
                Ok(mut content) => {
                    let mut bytes = Vec::new();
                    content.read_to_end(&mut bytes)?;
                    text += &jq::decode(&bytes)
                        .map_err(|fault| Halt::usage(format!("{name}: {}", fault.message)))?;
                    text.push('\n');
                }
            }
        }
        Ok(text)
    }
}
