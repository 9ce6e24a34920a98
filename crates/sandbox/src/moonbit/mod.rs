//! Runs a compiled MoonBit program. The other end of its imports is `guest/moonbit/package`.
//!
//! A program can declare these imports for itself, so nothing here relies on that package's good behaviour.

mod console;
mod imports;

use std::cell::RefCell;
use std::rc::Rc;

use self::console::Console;
use self::imports::Guest;
use crate::run::{Limits, Program};
use crate::wasi::{self, Module};
use crate::wire::End;
use crate::worker::Link;

/// The script that drives the MoonBit compiler on Node. It is bundled along with the guest library.
pub const MOONBIT_DRIVER: &str = include_str!(concat!(env!("ASSETS"), "/moonbit-driver.js"));

/// MoonBit compiles all of these to the same bare trap.
const TRAP_CAUSES: &str =
    "Look for an index out of range, an `unwrap` of `None`, a failed `guard` or `panic()`.";

pub(crate) fn run(module: &Module, link: &Rc<Link>, program: Program, limits: Limits) -> End {
    let console = Rc::new(RefCell::new(Console::new(Rc::clone(link))));
    let guest = Guest::new(Rc::clone(link), Rc::clone(&console), &program);
    let end = wasi::run(module, link, program, limits, guest, imports::define);
    match (end, console.borrow_mut().finish()) {
        (End::Error(_), Some(reason)) => End::Error(format!("The program aborted: {reason}")),
        (End::Error(report), None) if report.contains("`unreachable`") => {
            End::Error(format!("The program panicked. {TRAP_CAUSES}"))
        }
        (end, _) => end,
    }
}
