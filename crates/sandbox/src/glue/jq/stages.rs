//! Splits a filter that begins by going through an array's items, so that a long array is never in memory whole.
//!
//! The first stage turns an array into an array, and gives the same on the pieces of one, joined. The second is the rest.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::BinaryOp::Pipe;
use jaq_core::path::{Opt, Part, Path};

type Term<'a> = jaq_core::load::parse::Term<&'a str>;

pub fn split(filter: Term<'_>) -> Option<(Term<'_>, Term<'_>)> {
    match filter {
        _ if iterates(&filter) => {
            let each = Term::Path(Box::new(Term::Id), Path(vec![(Part::Range(None, None), Opt::Essential)]));
            Some((Term::Arr(Some(Box::new(filter))), each))
        }
        Term::Call("map", ref arguments) if arguments.len() == 1 => Some((filter, Term::Id)),
        Term::Arr(Some(ref items)) if iterates(items) => Some((filter, Term::Id)),
        Term::BinOp(left, Pipe(None), right) => {
            split(*left).map(|(first, rest)| (first, Term::BinOp(Box::new(rest), Pipe(None), right)))
        }
        _ => None,
    }
}

/// Whether it begins with `.[]`, and never looks at the whole array again.
fn iterates(term: &Term<'_>) -> bool {
    let is_fixed = |part: &Part<Term<'_>>| match part {
        Part::Index(Term::Str(None, pieces)) => !pieces.iter().any(|piece| matches!(piece, StrPart::Term(_))),
        Part::Index(Term::Num(_)) | Part::Range(None, None) => true,
        _ => false,
    };
    match term {
        Term::Path(base, Path(parts)) => {
            matches!((&**base, parts.first()), (Term::Id, Some((Part::Range(None, None), _))))
                && parts.iter().all(|(part, _)| is_fixed(part))
        }
        Term::BinOp(left, Pipe(None), _) => iterates(left),
        _ => false,
    }
}
