//! jq filters, on jaq. `prelude.jq` and [`plain`] bring it closer to jq where the two differ.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::rc::Rc;

use jaq_core::data::JustLut;
use jaq_core::load::lex::{StrPart, Tok, Token};
use jaq_core::load::{self, Arena, File, Lexer, Loader};
use jaq_core::{Compiler, Ctx, Vars, native};
use jaq_json::write::Pp;
use jaq_json::{Num, Val, read};
use serde::Deserialize;
use serde_json::Value;

use super::{invalid, text, within_limit};
use crate::calls::Fault;

type Data = JustLut<Val>;

const PRELUDE: &str = include_str!("prelude.jq");
/// jq writes whole numbers up to here without an exponent.
const MAX_WHOLE: f64 = 1e17;

#[derive(Deserialize)]
pub struct Query {
    filter: String,
    args: BTreeMap<String, Value>,
    slurp: bool,
}

pub struct Filter {
    compiled: jaq_core::Filter<Data>,
    values: Vec<Val>,
}

/// All that the query yields for the JSON values in `body`, as a JSON array.
pub fn outputs(query: &Query, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let variables = query.args.iter().map(|(name, value)| Ok((name.clone(), parse(&value.to_string())?)));
    let filter = Filter::new(&query.filter, variables.collect::<Result<_, Fault>>()?)?;
    let text = decode(body)?;
    let (mut json, compact) = (b"[".to_vec(), Pp::default());
    for input in inputs(&text, query.slurp) {
        for output in filter.run(input?) {
            if json.len() > 1 {
                json.push(b',');
            }
            write(&mut json, &compact, &output?)?;
        }
    }
    json.push(b']');
    Ok(json)
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Fault> {
    text::decode(bytes, None, "JSON must be UTF-8, or UTF-16 with a byte order mark.")
}

pub fn parse(json: &str) -> Result<Val, Fault> {
    read::parse_single(json.as_bytes()).map_err(not_json)
}

/// Each value in the text, or with `slurp` one array of them.
pub fn inputs(text: &str, slurp: bool) -> Box<dyn Iterator<Item = Result<Val, Fault>> + '_> {
    let values = read::parse_many(text.as_bytes()).map(|value| value.map_err(not_json));
    if slurp { Box::new(std::iter::once(values.collect())) } else { Box::new(values) }
}

pub fn write(json: &mut Vec<u8>, style: &Pp, value: &Val) -> Result<(), Fault> {
    jaq_json::write::write(json, style, 0, value).map_err(invalid)?;
    within_limit(json.len())
}

impl Filter {
    /// The variables are named without their `$`.
    pub fn new(code: &str, variables: Vec<(String, Val)>) -> Result<Self, Fault> {
        let (names, values): (Vec<_>, _) =
            variables.into_iter().map(|(name, value)| (format!("${name}"), value)).unzip();
        let code = with_plain_interpolation(if code.trim().is_empty() { "." } else { code });
        let prelude =
            load::parse(PRELUDE, |parser| parser.defs()).ok_or_else(|| invalid("invalid prelude"))?;
        let defs = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(prelude);
        let own = native::run::<Data>(("_plain", native::v(0), |(_, value)| native::bome(Ok(plain(value)))));
        let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()).chain([own]);

        let arena = Arena::default();
        let modules = Loader::new(defs)
            .load(&arena, File { code: code.as_str(), path: () })
            .map_err(|errors| refusal(errors.first().and_then(|(_, error)| syntax_error(error))))?;
        let compiled = Compiler::default()
            .with_funs(functions)
            .with_global_vars(names.iter().map(String::as_str))
            .compile(modules)
            .map_err(|errors| {
                let first = errors.first().and_then(|(_, errors)| errors.first());
                refusal(first.map(|(name, what)| format!("there is no {} {name}", what.as_str())))
            })?;
        Ok(Self { compiled, values })
    }

    pub fn run(&self, input: Val) -> impl Iterator<Item = Result<Val, Fault>> {
        let context = Ctx::<Data>::new(&self.compiled.lut, Vars::new(self.values.iter().cloned()));
        self.compiled.id.run((context, input)).map(|output| {
            output.map(plain).map_err(|exception| match exception.get_err().map(jaq_core::Error::into_val) {
                Ok(Val::TStr(message)) => invalid(shortened(&String::from_utf8_lossy(&message))),
                Ok(value) => invalid(shortened(&value.to_string())),
                Err(_) => invalid("the filter halted"),
            })
        })
    }
}

/// The value as JSON can hold it and jq would write it: 2 for jaq's 2.0, and null for NaN.
fn plain(mut value: Val) -> Val {
    if has_float(&value) {
        mend(&mut value);
    }
    value
}

fn has_float(value: &Val) -> bool {
    match value {
        Val::Arr(items) => items.iter().any(has_float),
        Val::Obj(fields) => fields.values().any(has_float),
        other => matches!(other, Val::Num(Num::Float(_))),
    }
}

fn mend(value: &mut Val) {
    match value {
        Val::Arr(items) => Rc::make_mut(items).iter_mut().for_each(mend),
        Val::Obj(fields) => Rc::make_mut(fields).values_mut().for_each(mend),
        &mut Val::Num(Num::Float(number)) => {
            *value = match number {
                _ if number.is_nan() => Val::Null,
                _ if number.fract() == 0.0 && number.abs() < MAX_WHOLE => Val::Num(Num::Int(number as isize)),
                _ => Val::Num(Num::Float(number.clamp(f64::MIN, f64::MAX))),
            }
        }
        _ => {}
    }
}

/// Turns each `\(f)` into `\((f)|_plain)`, as jaq's interpolation cannot be redefined.
fn with_plain_interpolation(code: &str) -> String {
    let mut insertions = Vec::new();
    let tokens = Lexer::new(code).lex().unwrap_or_default();
    let mut pending: Vec<_> = tokens.iter().collect();
    while let Some(Token(_, token)) = pending.pop() {
        match token {
            Tok::Block(inner) => pending.extend(inner),
            Tok::Str(parts) => {
                for part in parts {
                    if let StrPart::Term(term) = part {
                        let span = load::span(code, term.0);
                        insertions.extend([(span.start, "("), (span.end, "|_plain)")]);
                        pending.push(term);
                    }
                }
            }
            _ => {}
        }
    }
    insertions.sort_unstable();
    let mut code = code.to_owned();
    insertions.into_iter().rev().for_each(|(at, text)| code.insert_str(at, text));
    code
}

fn syntax_error(error: &load::Error<&str>) -> Option<String> {
    let (expected, found) = match error {
        load::Error::Io(_) => return Some("modules cannot be imported".to_owned()),
        load::Error::Lex(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
        load::Error::Parse(errors) => errors.first().map(|(expected, found)| (expected.as_str(), found))?,
    };
    let place = if found.is_empty() { "the end".to_owned() } else { format!("`{}`", shortened(found)) };
    Some(format!("expected {expected} at {place}"))
}

fn refusal(reason: Option<String>) -> Fault {
    invalid(format!("invalid filter: {}", reason.unwrap_or_default()))
}

fn not_json(error: read::Error) -> Fault {
    invalid(format!("the input is not JSON: {error}"))
}

/// jaq's errors quote whole values, which may be the whole input.
fn shortened(message: &str) -> String {
    const KEPT: usize = 100;
    if message.len() <= 3 * KEPT {
        return message.to_owned();
    }
    let start = message.split_at(message.floor_char_boundary(KEPT)).0;
    let end = message.split_at(message.floor_char_boundary(message.len() - KEPT)).1;
    format!("{start} … {end}")
}
