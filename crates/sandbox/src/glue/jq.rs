//! jq filters, on jaq. `prelude.jq`, [`rewrite`], [`patterns`] and [`plain`] bring it closer to jq where the two differ.

mod patterns;
mod pieces;
mod rewrite;
mod stages;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jaq_core::box_iter::box_once;
use jaq_core::data::JustLut;
use jaq_core::load::parse::{Def, Term};
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Native, Vars, native};
use jaq_json::write::Pp;
use jaq_json::{Map, Num, Val, read};
use serde::Deserialize;
use serde_json::Value;

use super::{invalid, text, within_limit};
use crate::calls::Fault;

type Data = JustLut<Val>;
type Inputs<'a> = Box<dyn Iterator<Item = Result<Val, Fault>> + 'a>;

const MAIN: &str = "_main";
const PRELUDE: &str = include_str!("prelude.jq");
/// jq writes whole numbers up to here without an exponent.
const MAX_WHOLE: f64 = 1e17;

#[derive(Deserialize)]
pub struct Query {
    filter: String,
    args: BTreeMap<String, Value>,
    slurp: bool,
}

#[derive(Clone)]
pub struct Filter {
    code: String,
    variables: Vec<(String, Val)>,
    compiled: Arc<jaq_core::Filter<Data>>,
}

/// All that the query yields for the JSON values in `body`, as a JSON array.
pub fn outputs(query: &Query, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let variables = query.args.iter().map(|(name, value)| Ok((name.clone(), parse(&value.to_string())?)));
    let variables: Vec<_> = variables.collect::<Result<_, Fault>>()?;
    let (text, filter) = (decode(body)?, Filter::new(&query.filter, variables)?);
    let (filter, inputs) = filter.with_inputs(&text, query.slurp);
    let (mut json, compact) = (b"[".to_vec(), Pp::default());
    for input in inputs {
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

pub fn write(json: &mut Vec<u8>, style: &Pp, value: &Val) -> Result<(), Fault> {
    jaq_json::write::write(json, style, 0, value).map_err(invalid)?;
    within_limit(json.len())
}

impl Filter {
    /// The variables are named without their `$`.
    pub fn new(code: &str, variables: Vec<(String, Val)>) -> Result<Self, Fault> {
        let code = if code.trim().is_empty() { "." } else { code };
        Self::compile(code, load::parse(code, |parser| parser.term()), variables)
    }

    /// Each value in the text, or with `slurp` one array of them, and the filter to run on each. That is what is
    /// left of this one, which may have begun its work.
    pub fn with_inputs<'a>(&self, text: &'a str, slurp: bool) -> (Self, Inputs<'a>) {
        let values = read::parse_many(text.as_bytes()).map(|value| value.map_err(not_json));
        if slurp {
            return (self.clone(), box_once(values.collect()));
        }
        match pieces::first_stage(self, text) {
            Some((rest, items)) => (rest, box_once(Ok(items))),
            None => (self.clone(), Box::new(values)),
        }
    }

    /// `tree` is `code` parsed, or a part of it.
    fn compile<'a>(
        code: &'a str,
        tree: Option<Term<&'a str>>,
        variables: Vec<(String, Val)>,
    ) -> Result<Self, Fault> {
        let names: Vec<_> = variables.iter().map(|(name, _)| format!("${name}")).collect();
        // The loader takes a syntax tree only as a definition. What does not parse is left for it to explain.
        let main = tree.map(|mut body| {
            rewrite::rewrite(&mut body, false);
            Def { name: MAIN, args: Vec::new(), body }
        });
        let entry = if main.is_some() { MAIN } else { code };
        let prelude =
            load::parse(PRELUDE, |parser| parser.defs()).ok_or_else(|| invalid("invalid prelude"))?;
        let mut defs: Vec<Def<&str>> = jaq_core::defs()
            .chain(jaq_std::defs())
            .chain(jaq_json::defs())
            .chain(prelude)
            .collect::<Vec<_>>();
        defs.extend(main);
        let own = native::run::<Data>(("_plain", native::v(0), |(_, value)| native::bome(plain(value))));
        let patterns = patterns::natives();
        let replaced = patterns.each_ref().map(|(name, ..)| *name);
        let functions = jaq_core::funs()
            .chain(jaq_std::funs().filter(|(name, ..)| !replaced.contains(name)))
            .chain(patterns)
            .chain(jaq_json::funs())
            .chain([own, ("_room", native::v(1), room())]);

        let arena = Arena::default();
        let modules = Loader::new(defs)
            .load(&arena, File { code: entry, path: () })
            .map_err(|errors| refusal(errors.first().and_then(|(_, error)| syntax_error(error))))?;
        let compiled = Compiler::default()
            .with_funs(functions)
            .with_global_vars(names.iter().map(String::as_str))
            .compile(modules)
            .map_err(|errors| {
                let first = errors.first().and_then(|(_, errors)| errors.first());
                refusal(first.map(|(name, what)| format!("there is no {} {name}", what.as_str())))
            })?;
        Ok(Self { code: code.to_owned(), variables, compiled: Arc::new(compiled) })
    }

    pub fn run(&self, input: Val) -> impl Iterator<Item = Result<Val, Fault>> {
        self.run_exactly(input).map(|output| plain(output?).map_err(invalid))
    }

    fn run_exactly(&self, input: Val) -> impl Iterator<Item = Result<Val, Fault>> {
        let values = self.variables.iter().map(|(_, value)| value.clone());
        let context = Ctx::<Data>::new(&self.compiled.lut, Vars::new(values));
        self.compiled.id.run((context, input)).map(|output| {
            output.map_err(|exception| match exception.get_err().map(jaq_core::Error::into_val) {
                Ok(Val::TStr(message)) => invalid(shortened(&String::from_utf8_lossy(&message))),
                Ok(value) => invalid(shortened(&value.to_string())),
                Err(_) => invalid("the filter halted"),
            })
        })
    }
}

/// A worker goes on to other programs, which must not pay for this one's memory.
impl Drop for Filter {
    fn drop(&mut self) {
        patterns::forget();
    }
}

/// The value as JSON can hold it and jq would write it: 2 for jaq's 2.0, and null for NaN.
fn plain(mut value: Val) -> jaq_json::ValR {
    if !is_plain(&value) {
        mend(&mut value)?;
    }
    Ok(value)
}

fn is_plain(value: &Val) -> bool {
    match value {
        Val::Arr(items) => items.iter().all(is_plain),
        Val::Obj(fields) => fields.iter().all(|(key, value)| matches!(key, Val::TStr(_)) && is_plain(value)),
        other => !matches!(other, Val::Num(Num::Float(_))),
    }
}

fn mend(value: &mut Val) -> Result<(), jaq_json::Error> {
    match value {
        Val::Arr(items) => Arc::make_mut(items).iter_mut().try_for_each(mend)?,
        Val::Obj(fields) => {
            if let Some(key) = fields.keys().find(|key| !matches!(key, Val::TStr(_))) {
                let key = shortened(&key.to_string());
                return Err(jaq_json::Error::str(format!(
                    "the object key {key} is not a string; use tostring"
                )));
            }
            Arc::make_mut(fields).values_mut().try_for_each(mend)?;
        }
        &mut Val::Num(Num::Float(number)) => {
            *value = match number {
                _ if number.is_nan() => Val::Null,
                _ if number.fract() == 0.0 && number.abs() < MAX_WHOLE => Val::Num(Num::Int(number as isize)),
                _ => Val::Num(Num::Float(number.clamp(f64::MIN, f64::MAX))),
            }
        }
        _ => {}
    }
    Ok(())
}

/// Passes its input on. As the target of an assignment, it first makes a place in it for the key.
fn room() -> Native<Data> {
    let passing = Native::<Data>::new(|(_, value)| native::bome(Ok(value)));
    passing.with_paths(|(_, found)| box_once(Ok(found))).with_update(|(mut context, value), update| {
        match with_room(value, &context.pop_var()) {
            Ok(value) => update(value),
            Err(error) => native::bome(Err(error)),
        }
    })
}

fn with_room(value: Val, key: &Val) -> jaq_json::ValR {
    Ok(match (value, key) {
        (Val::Null, Val::TStr(_)) => Val::obj(Map::default()),
        (Val::Null, Val::Num(_)) => with_room(Val::Arr(Arc::default()), key)?,
        (Val::Arr(mut items), &Val::Num(Num::Int(index))) if index >= items.len() as isize => {
            within_limit((index as usize).saturating_mul(size_of::<Val>()))
                .map_err(|fault| jaq_json::Error::str(fault.message))?;
            Arc::make_mut(&mut items).resize(index as usize + 1, Val::Null);
            Val::Arr(items)
        }
        (value, _) => value,
    })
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
