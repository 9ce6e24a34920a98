//! The engine's memory just after the guest library has loaded, and its form in the cache.
//!
//! Copying those pages into a new instance is many times quicker than evaluating the library again.

use serde::{Deserialize, Serialize};
use wasmtime::error::Context;
use wasmtime::{Engine, Module, Result, Val, ensure};

use super::vm::{Goal, Value, Vm, ffi};
use super::{Hooks, Instance, bindings};
use crate::wire;

const LIBRARY: &str = include_str!(concat!(env!("ASSETS"), "/library.js"));
const PAGE_BYTES: usize = 4096;
/// The module's own stack would allow a fifth of the recursion that Node does, so it is given this one.
const STACK_BYTES: usize = 4 << 20;
/// QuickJS throws a `RangeError` at this depth. The rest is for the C code that does not check.
const GUARDED_STACK_BYTES: u32 = 3 << 20;
const STRIP_SOURCE: i32 = 16;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    engine_id: String,
    wasm_pages: u64,
    stack_top: u32,
    hooks: Hooks,
    /// The address of the state behind `Math.random`.
    random_state: u32,
    /// The address of each page in `image`. All other pages are as a new instance has them.
    pages: Vec<u32>,
    #[serde(skip)]
    image: Vec<u8>,
}

impl Snapshot {
    pub fn take(blank: impl Fn() -> Result<Instance>) -> Result<Self> {
        // Parsing in an instance of its own keeps the source and the parser's litter out of the snapshot.
        let bytecode = compile_library(&mut blank()?.vm()?)?;

        let mut instance = blank()?;
        let vm = &mut instance.vm()?;
        let mut pristine = vm.memory().to_vec();
        let stack_top = initialize(vm)?;
        bindings::install(vm)?;
        let loaded = vm.lend(&bytecode, |vm, at, len| {
            let result = ffi!(vm.qjs_eval_bytecode(at, len))?;
            vm.slice(at, len as usize)?.fill(0);
            Ok(Value(result))
        })?;
        vm.expect_value(loaded)?;
        ffi!(vm.qjs_set_module_loader(1))?;
        ffi!(vm.qjs_set_promise_rejection_handler(1))?;
        let random_state = find_random_state(vm)?;
        ffi!(vm.qjs_run_gc())?;
        vm.slice(stack_top - STACK_BYTES as u32, STACK_BYTES)?.fill(0);

        pristine.resize(vm.memory().len(), 0);
        let (mut pages, mut image) = (Vec::new(), Vec::new());
        for (index, (page, before)) in
            vm.memory().chunks(PAGE_BYTES).zip(pristine.chunks(PAGE_BYTES)).enumerate()
        {
            if page != before {
                pages.push(u32::try_from(index * PAGE_BYTES)?);
                image.extend_from_slice(page);
            }
        }
        let (engine_id, wasm_pages) = (env!("ENGINE_ID").into(), vm.exports.memory.size(&vm.store));
        Ok(Self { engine_id, wasm_pages, stack_top, hooks: vm.hooks()?, random_state, pages, image })
    }

    pub fn restore(&self, vm: &mut Vm) -> Result<()> {
        let missing = self.wasm_pages - vm.exports.memory.size(&vm.store);
        vm.exports.memory.grow(&mut vm.store, missing)?;
        for (at, page) in self.pages.iter().zip(self.image.chunks(PAGE_BYTES)) {
            vm.write(*at, page)?;
        }
        vm.exports.stack_pointer.set(&mut vm.store, Val::I32(self.stack_top.cast_signed()))?;
        // The generator would stay at zero for ever.
        let seed = getrandom::u64().map_err(wasmtime::Error::msg)?.max(1);
        vm.write(self.random_state, &seed.to_le_bytes())?;
        vm.state().hooks = Some(self.hooks);
        Ok(())
    }
}

/// Starts QuickJS on a stack from the heap, and returns the top of that stack.
fn initialize(vm: &mut Vm) -> Result<u32> {
    ffi!(vm._initialize())?;
    let stack_top = vm.malloc(STACK_BYTES)? + STACK_BYTES as u32;
    vm.exports.stack_pointer.set(&mut vm.store, Val::I32(stack_top.cast_signed()))?;
    ensure!(ffi!(vm.qjs_init())? == 0, "QuickJS did not start");
    ffi!(vm.qjs_set_max_stack_size(GUARDED_STACK_BYTES))?;
    Ok(stack_top)
}

fn compile_library(vm: &mut Vm) -> Result<Vec<u8>> {
    initialize(vm)?;
    let source = format!("\"use strict\";{LIBRARY}");
    let (code, name, len) = (vm.copy_in(source.as_bytes())?, vm.copy_in(b"<library>")?, vm.malloc(4)?);
    let bytecode =
        ffi!(vm.qjs_compile(code, source.len() as u32, name, Goal::Script as i32, STRIP_SOURCE, len))?;
    if bytecode == 0 {
        return Err(vm.take_exception()?);
    }
    let len = vm.read_u32(len)?;
    Ok(vm.slice(bytecode, len as usize)?.to_vec())
}

/// QuickJS cannot be asked to reseed, and the layout of its context is private. But the state is the one word
/// there that takes an xorshift step when a number is drawn.
fn find_random_state(vm: &mut Vm) -> Result<u32> {
    const CONTEXT_BYTES: usize = 1024;
    let context = ffi!(vm.qjs_get_context_ptr())?;
    let words = |vm: &mut Vm| -> Result<Vec<u64>> {
        Ok(vm.slice(context, CONTEXT_BYTES)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    };
    let step = |mut word: u64| {
        word ^= word >> 12;
        word ^= word << 25;
        word ^ (word >> 27)
    };
    let before = words(vm)?;
    vm.eval("<library>", "Math.random()", Goal::Script)?;
    let index =
        before.into_iter().zip(words(vm)?).position(|(before, after)| before != 0 && step(before) == after);
    Ok(context + 8 * index.context("the state of Math.random was not found")? as u32)
}

/// A checksum, then the snapshot as a frame, then the native code.
pub fn encode(module: &Module, snapshot: &Snapshot) -> Result<Vec<u8>> {
    let content =
        [&wire::head(snapshot, snapshot.image.len())?[..], &snapshot.image, &module.serialize()?].concat();
    Ok([&crc32fast::hash(&content).to_le_bytes()[..], &content].concat())
}

pub fn decode(engine: &Engine, bytes: &[u8]) -> Result<(Module, Snapshot)> {
    let (checksum, mut content) = bytes.split_first_chunk().context("empty")?;
    ensure!(!content.is_empty() && u32::from_le_bytes(*checksum) == crc32fast::hash(content), "damaged");
    let (snapshot, image): (Snapshot, _) = wire::read(&mut content)?;
    ensure!(snapshot.engine_id == env!("ENGINE_ID"), "made by another version");
    // SAFETY: The bytes are what `encode` made of `Module::serialize`. The parent stores them only from a worker
    // that has run no program, in a folder closed to programs, and the checksum rules out damage. Wasmtime
    // itself refuses code made with other settings or for another processor.
    #[expect(unsafe_code)]
    let module = unsafe { Module::deserialize(engine, content) }?;
    Ok((module, Snapshot { image, ..snapshot }))
}
