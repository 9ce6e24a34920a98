//! The functions that a MoonBit module may import.
//!
//! An answer crosses in two steps, since only the guest can allocate in its memory: `call` gives the length
//! of its JSON and `body_length` that of its body, and `take` copies both.

use std::cell::RefCell;
use std::mem;
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use serde_json::json;
use wasmtime::error::Context;
use wasmtime::{Extern, Linker, Result};

use super::console::Console;
use crate::run::{Program, Stream};
use crate::wasi::State;
use crate::wire::End;
use crate::worker::{Link, RawAnswer};

const MODULE: &str = "moltbot";

type Caller<'a> = wasmtime::Caller<'a, State<Guest>>;

pub struct Guest {
    link: Rc<Link>,
    console: Rc<RefCell<Console>>,
    surroundings: String,
    /// The JSON and the body that wait for `take`.
    answer: (String, Vec<u8>),
}

impl Guest {
    pub fn new(link: Rc<Link>, console: Rc<RefCell<Console>>, program: &Program) -> Self {
        let surroundings = json!({"args": program.args, "env": program.env, "cwd": program.cwd});
        Self { link, console, surroundings: surroundings.to_string(), answer: Default::default() }
    }

    fn hold(&mut self, head: String, body: Vec<u8>) -> Result<u32> {
        self.answer = (head, body);
        Ok(self.answer.0.len().try_into()?)
    }
}

pub fn define(linker: &mut Linker<State<Guest>>) -> Result<()> {
    linker
        .func_wrap("spectest", "print_char", |caller: Caller<'_>, code: u32| -> Result<()> {
            Ok(caller.data().extra.console.borrow_mut().print(code)?)
        })?
        .func_wrap(MODULE, "begin_abort", |caller: Caller<'_>| -> Result<()> {
            Ok(caller.data().extra.console.borrow_mut().begin_abort()?)
        })?
        .func_wrap(MODULE, "write_error", |mut caller: Caller<'_>, at: u32, length: u32| -> Result<()> {
            let (memory, guest) = parts(&mut caller)?;
            Ok(guest.link.output(Stream::Stderr, span(memory, at, length as usize)?)?)
        })?
        .func_wrap(MODULE, "call", call)?
        .func_wrap(MODULE, "surroundings", |mut caller: Caller<'_>| {
            let guest = &mut caller.data_mut().extra;
            guest.hold(guest.surroundings.clone(), Vec::new())
        })?
        .func_wrap(MODULE, "body_length", |caller: Caller<'_>| -> Result<u32> {
            Ok(caller.data().extra.answer.1.len().try_into()?)
        })?
        .func_wrap(MODULE, "take", take)?
        .func_wrap(MODULE, "now_ms", || UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)?
        .func_wrap(MODULE, "exit", |code: i32| -> Result<()> { Err(End::Exit(code).into()) })?;
    Ok(())
}

fn call(mut caller: Caller<'_>, head: u32, head_length: u32, body: u32, body_length: u32) -> Result<u32> {
    let (memory, guest) = parts(&mut caller)?;
    let request = serde_json::from_slice(span(memory, head, head_length as usize)?)?;
    let id = guest.link.call(request, span(memory, body, body_length as usize)?)?;
    let RawAnswer { result, body } = guest.link.receive(id)?;
    guest.hold(Box::<str>::from(result).into(), body)
}

fn take(mut caller: Caller<'_>, head_at: u32, body_at: u32) -> Result<()> {
    let (memory, guest) = parts(&mut caller)?;
    let (head, body) = mem::take(&mut guest.answer);
    span(memory, head_at, head.len())?.copy_from_slice(head.as_bytes());
    span(memory, body_at, body.len())?.copy_from_slice(&body);
    Ok(())
}

fn parts<'a>(caller: &'a mut Caller<'_>) -> Result<(&'a mut [u8], &'a mut Guest)> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory).context("it exports no memory")?;
    let (bytes, state) = memory.data_and_store_mut(caller);
    Ok((bytes, &mut state.extra))
}

fn span(memory: &mut [u8], at: u32, length: usize) -> Result<&mut [u8]> {
    let span = memory.get_mut(at as usize..).and_then(|rest| rest.get_mut(..length));
    span.context("it named an address outside its memory")
}
