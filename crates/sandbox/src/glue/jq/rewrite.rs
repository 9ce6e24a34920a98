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
            let mut has_slice = false;
            for (part, _) in parts.iter_mut() {
                match part {
                    Part::Index(key) => rewrite_index("_plain", key),
                    Part::Range(from, to) => {
                        has_slice |= from.is_some() || to.is_some();
                        from.iter_mut().for_each(|end| rewrite_index("_down", end));
                        to.iter_mut().for_each(|end| rewrite_index("_up", end));
                    }
                }
            }
            if is_target || has_slice {
                *term = mem::take(parts)
                    .into_iter()
                    .fold(mem::take(base), |base, part| step(base, part, is_target));
            }
        }
    }
}

fn rewrite_index<'a>(rounding: &'a str, index: &mut Term<'a>) {
    rewrite(index, false);
    match index {
        Term::Str(..) => {}
        Term::Num(digits) if digits.parse::<usize>().is_ok() => {}
        _ => pass_through(rounding, index),
    }
}

fn pass_through<'a>(filter: &'a str, term: &mut Term<'a>) {
    *term = pipe(mem::take(term), None, Term::Call(filter, Vec::new()));
}

fn step<'a>(base: Term<'a>, (part, optional): (Part<Term<'a>>, Opt), is_target: bool) -> Term<'a> {
    let path = |base, part| Term::Path(Box::new(base), Path(vec![(part, optional)]));
    match part {
        // `key as $_key | base | _room($_key) | .[$_key]`
        Part::Index(key) if is_target => {
            let with_room = pipe(base, None, Term::Call("_room", vec![Term::Var(KEY)]));
            pipe(key, Some(Pattern::Var(KEY)), path(with_room, Part::Index(Term::Var(KEY))))
        }
        Part::Index(_) | Part::Range(None, None) => path(base, part),
        // `[{start: from, end: to}]` is the same but for giving null of null, and of an object.
        Part::Range(from, to) => {
            let guard = if matches!(optional, Opt::Optional) { "_unless_object" } else { "_no_object" };
            let field =
                |(name, end): (_, Option<_>)| Some((Term::Str(None, vec![StrPart::Str(name)]), Some(end?)));
            let ends = Term::Obj([("start", from), ("end", to)].into_iter().filter_map(field).collect());
            path(pipe(base, None, Term::Call(guard, Vec::new())), Part::Index(ends))
        }
    }
}

fn pipe<'a>(left: Term<'a>, pattern: Option<Pattern<&'a str>>, right: Term<'a>) -> Term<'a> {
    Term::BinOp(Box::new(left), BinaryOp::Pipe(pattern), Box::new(right))
}
