//! Takes a long array through a filter's first [stage](stages) in pieces, on several threads.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use jaq_core::load;
use jaq_json::Val;
use serde_json::value::RawValue;

use super::{Filter, parse, stages};

const LONG_BYTES: usize = 256 << 10;
const PIECE_ITEMS: usize = 16;
const MAX_THREADS: usize = 4;
/// Filters recurse. This is address space until one does.
const STACK_BYTES: usize = 64 << 20;

/// The second stage, and what the first gives, if the text is a long array and the filter has two.
///
/// An error is left for the whole filter to meet, after the outputs that come before it.
pub fn first_stage(filter: &Filter, text: &str) -> Option<(Filter, Val)> {
    if text.len() <= LONG_BYTES {
        return None;
    }
    let (first, rest) = stages::split(load::parse(&filter.code, |parser| parser.term())?)?;
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let compile = |stage| Filter::compile(&filter.code, Some(stage), filter.variables.clone()).ok();
    let first = &compile(first)?;

    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    thread::scope(|scope| {
        let start = |share| {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || run(first, share))
        };
        let started: Vec<_> = items.chunks(items.len().div_ceil(threads).max(1)).map(start).collect();
        let (rest, mut joined) = (compile(rest)?, Vec::new());
        for thread in started {
            joined.append(&mut thread.ok()?.join().ok()??);
        }
        Some((rest, Val::Arr(Arc::new(joined))))
    })
}

fn run(stage: &Filter, items: &[&RawValue]) -> Option<Vec<Val>> {
    let mut kept = Vec::new();
    for piece in items.chunks(PIECE_ITEMS) {
        let piece = piece.iter().map(|item| parse(item.get()).ok()).collect::<Option<_>>()?;
        for output in stage.run_exactly(piece) {
            if let Val::Arr(items) = output.ok()? {
                kept.extend(items.iter().cloned());
            }
        }
    }
    Some(kept)
}
