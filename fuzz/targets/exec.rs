//! A command line is lowered or refused, quickly and with no panic of ours.

#![no_main]

use std::panic;

use libfuzzer_sys::fuzz_target;
use moltbot_sandbox::fuzzing::parse;

fuzz_target!(init: allow_panics_of_brush(), |line: &str| {
    let _ = parse(line, false);
});

/// `parse` catches those, but the fuzzer's hook would abort first.
fn allow_panics_of_brush() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("brush-parser")) {
            abort(panic);
        }
    }));
}
