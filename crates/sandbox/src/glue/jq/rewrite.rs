//! Changes to a filter's syntax tree, for the parts of jaq that no definition can replace.
//!
//! jaq interpolates 2.0 where jq has 2, and takes no such number as an index. It does not slice null, or assign
//! below a key that is missing.

use std::mem;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

type Term<'a> = jaq_core::load::parse::Term<&'a str>;

const KEY: &str = "$_key";

/// `is_target` says that the term is within the left side of an assignment.
pub fn rewrite(term: &mut Term, is_target: bool) {
    let inner = |term: &mut Term| rewrite(term, is_target);
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => {}
        Term::Str(_, parts) => {
            for part in parts {
                if let StrPart::Term(value) = part {
                    inner(value);
                    pass_through("_plain", value);
                }
            }
        }
        Term::Arr(items) => items.as_deref_mut().into_iter().for_each(inner),
        Term::Obj(fields) => {
            fields.iter_mut().flat_map(|(key, value)| value.iter_mut().chain([key])).for_each(inner)
        }
        Term::Neg(body) | Term::Label(_, body) => inner(body),
        Term::BinOp(left, operator, right) => {
            use BinaryOp::{Assign, Update, UpdateAlt, UpdateMath};
            rewrite(left, is_target || matches!(operator, Assign | Update | UpdateMath(_) | UpdateAlt));
            inner(right);
            if matches!(operator, BinaryOp::Math(Math::Rem)) {
                pass_through("_whole", left);
                pass_through("_whole", right);
            }
        }
        Term::Fold(_, source, _, arguments) => arguments.iter_mut().chain([&mut **source]).for_each(inner),
        Term::TryCatch(body, catch) => catch.iter_mut().chain([body]).for_each(|term| inner(term)),
        Term::IfThenElse(branches, otherwise) => {
            let branches = branches.iter_mut().flat_map(|(condition, then)| [condition, then]);
            branches.chain(otherwise.as_deref_mut()).for_each(inner);
        }
        Term::Def(defs, body) => {
            // Any definition may be called as a target.
            defs.iter_mut().for_each(|def| rewrite(&mut def.body, true));
            inner(body);
        }
        Term::Call(_, arguments) => arguments.iter_mut().for_each(inner),
        Term::Path(base, Path(parts)) => {
            inner(base);
            for (part, _) in parts.iter_mut() {
                match part {
                    Part::Index(key @ Term::Str(..)) => rewrite(key, false),
                    Part::Index(key) => *key = rounded("_down", mem::take(key)),
                    Part::Range(None, None) => {}
                    Part::Range(from, to) => *part = slice(from.take(), to.take()),
                }
            }
            if is_target {
                *term = mem::take(parts).into_iter().fold(mem::take(base), step);
            }
        }
    }
}

/// Turns `[from:to]` into `[{start: from, end: to}]`, which is the same but for giving null of null.
fn slice<'a>(from: Option<Term<'a>>, to: Option<Term<'a>>) -> Part<Term<'a>> {
    let field = |(name, rounding, end): (_, _, Option<_>)| {
        Some((Term::Str(None, vec![StrPart::Str(name)]), Some(rounded(rounding, end?))))
    };
    Part::Index(Term::Obj(
        [("start", "_down", from), ("end", "_up", to)].into_iter().filter_map(field).collect(),
    ))
}

fn rounded<'a>(rounding: &'a str, mut index: Term<'a>) -> Term<'a> {
    rewrite(&mut index, false);
    if !matches!(index, Term::Num(digits) if digits.parse::<usize>().is_ok()) {
        pass_through(rounding, &mut index);
    }
    index
}

fn pass_through<'a>(filter: &'a str, term: &mut Term<'a>) {
    *term = pipe(mem::take(term), None, Term::Call(filter, Vec::new()));
}

/// Turns `base[key]` into `key as $_key | base | _room($_key) | .[$_key]`.
fn step<'a>(base: Term<'a>, (part, optional): (Part<Term<'a>>, Opt)) -> Term<'a> {
    let path = |base, part| Term::Path(Box::new(base), Path(vec![(part, optional)]));
    let Part::Index(key) = part else { return path(base, part) };
    let with_room = pipe(base, None, Term::Call("_room", vec![Term::Var(KEY)]));
    pipe(key, Some(Pattern::Var(KEY)), path(with_room, Part::Index(Term::Var(KEY))))
}

fn pipe<'a>(left: Term<'a>, pattern: Option<Pattern<&'a str>>, right: Term<'a>) -> Term<'a> {
    Term::BinOp(Box::new(left), BinaryOp::Pipe(pattern), Box::new(right))
}
