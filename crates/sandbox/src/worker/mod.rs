//! The worker process: it shuts itself in, loads the engine, and serves one run after another.
//!
//! This module and those below it know nothing of any one guest language.

mod jail;
mod link;
mod memory;

use std::process::ExitCode;
use std::rc::Rc;
use std::{io, thread};

pub(crate) use self::link::{Link, RawAnswer};
pub(crate) use self::memory::MemoryCap;
use crate::run::Kind;
use crate::wire::FromWorker;
use crate::{exec, js};

/// The native stack that Wasm code may use. It is address space until a program recurses into it.
const WASM_STACK_BYTES: usize = 48 << 20;
const THREAD_STACK_BYTES: usize = WASM_STACK_BYTES + (16 << 20);

/// Serves runs over stdin and stdout until the parent goes away. Call it before any thread is started
/// or any file is opened.
pub fn worker_main() -> ExitCode {
    match start() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start() -> wasmtime::Result<()> {
    jail::enter()?;
    let server = thread::Builder::new().name("guest".into()).stack_size(THREAD_STACK_BYTES).spawn(serve)?;
    server.join().map_err(|_| io::Error::other("the worker panicked"))?
}

fn serve() -> wasmtime::Result<()> {
    let mut config = wasmtime::Config::new();
    config.max_wasm_stack(WASM_STACK_BYTES).async_stack_size(THREAD_STACK_BYTES);
    // Copy-on-write images live in files, and a backtrace of the interpreter says nothing about the program.
    config.memory_init_cow(false).wasm_backtrace_max_frames(None).generate_address_map(false);
    let engine = wasmtime::Engine::new(&config)?;

    let (link, cached) = Link::open()?;
    let link = Rc::new(link);
    let (runtime, compiled) = js::Runtime::load(&engine, &cached, &link)?;
    link.send(&FromWorker::Ready, &compiled)?;
    drop((cached, compiled));

    let mut instance = runtime.instantiate(&link)?;
    loop {
        let (program, limits) = link.next_run()?;
        jail::limit_memory(limits.memory_bytes)?;
        if let Kind::CommandLine(options) = &program.kind {
            link.send(&FromWorker::Done(exec::run(&link, &program, options, limits)), &[])?;
            continue;
        }
        link.send(&FromWorker::Done(instance.run(program, limits)), &[])?;
        // The next one is made while nobody is waiting for it.
        drop(instance);
        instance = runtime.instantiate(&link)?;
    }
}
