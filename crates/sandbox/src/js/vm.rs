//! A safe face on the C functions that the QuickJS module exports.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use wasmtime::error::Context;
use wasmtime::{Global, Instance, Memory, Result, Store, StoreContextMut, TypedFunc, bail};

use super::{Hooks, State};
use crate::wire::End;

/// A handle on a JavaScript value. Whoever is given a new one frees it or hands it on.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Value(pub u32);

/// A JavaScript exception is pending in the engine.
#[derive(Debug, thiserror::Error)]
#[error("uncaught exception in the guest library")]
pub struct Thrown;

#[derive(Clone, Copy)]
pub enum Goal {
    Script = 0,
    Module = 1,
}

macro_rules! exports {
    ($($name:ident: $params:ty => $results:ty,)*) => {
        #[allow(non_snake_case, reason = "these are the names that QuickJS exports")]
        pub struct Exports {
            pub memory: Memory,
            pub stack_pointer: Global,
            $(pub $name: TypedFunc<$params, $results>,)*
        }

        impl Exports {
            pub fn new(store: &mut Store<State>, instance: Instance) -> Result<Self> {
                Ok(Self {
                    memory: instance.get_memory(&mut *store, "memory").context("no memory")?,
                    stack_pointer: instance.get_global(&mut *store, "__stack_pointer").context("no stack")?,
                    $($name: instance.get_typed_func(&mut *store, stringify!($name))?,)*
                })
            }
        }
    };
}

exports! {
    _initialize: () => (),
    wasm_malloc: u32 => u32,
    wasm_free: u32 => (),
    qjs_init: () => i32,
    qjs_get_context_ptr: () => u32,
    qjs_set_max_stack_size: u32 => (),
    qjs_set_module_loader: i32 => (),
    qjs_set_promise_rejection_handler: i32 => (),
    qjs_run_gc: () => (),
    qjs_get_gc_threshold: () => u32,
    qjs_set_gc_threshold: u32 => (),
    qjs_get_allocated_size: () => u32,
    qjs_eval: (u32, u32, u32, i32) => u32,
    qjs_compile: (u32, u32, u32, i32, i32, u32) => u32,
    qjs_eval_bytecode: (u32, u32) => u32,
    qjs_call: (u32, u32, u32, u32) => u32,
    qjs_is_job_pending: () => i32,
    qjs_execute_pending_job: () => i32,
    qjs_is_exception: u32 => i32,
    qjs_get_exception: () => u32,
    qjs_dup_value: u32 => u32,
    qjs_free_value: u32 => (),
    qjs_get_global: () => u32,
    qjs_get_undefined: () => u32,
    qjs_get_null: () => u32,
    qjs_new_number: f64 => u32,
    qjs_get_float64: u32 => f64,
    qjs_is_string: u32 => i32,
    qjs_new_string: (u32, u32) => u32,
    qjs_get_string_len: (u32, u32) => u32,
    qjs_free_cstring: u32 => (),
    qjs_new_uint8_array: (u32, u32) => u32,
    qjs_get_typed_array_buffer: (u32, u32, u32, u32) => u32,
    qjs_get_array_buffer: (u32, u32) => u32,
    qjs_new_array: () => u32,
    qjs_set_prop_uint32: (u32, u32, u32) => i32,
    qjs_new_object: () => u32,
    qjs_get_prop_string: (u32, u32) => u32,
    qjs_set_prop_string: (u32, u32, u32) => i32,
    qjs_new_host_function: (u32, u32, i32) => u32,
    qjs_promise_state: u32 => i32,
    qjs_promise_result: u32 => u32,
    JS_NewAtomLen: (u32, u32, u32) => u32,
    JS_FreeAtom: (u32, u32) => (),
    JS_NewArray: u32 => u64,
    JS_NewObject: u32 => u64,
    JS_NewNumber: (u32, f64) => u64,
    JS_NewStringLen: (u32, u32, u32) => u64,
    JS_DupValue: (u32, u64) => u64,
    JS_DefinePropertyValue: (u32, u64, u32, u64, i32) => i32,
    JS_DefinePropertyValueUint32: (u32, u64, u32, u64, i32) => i32,
}

/// Calls an export: `ffi!(vm.qjs_new_number(1.0))`.
macro_rules! ffi {
    ($vm:ident . $name:ident ($($argument:expr),*)) => {
        $vm.exports.$name.call(&mut $vm.store, ($($argument),*))
    };
}
pub(super) use ffi;

pub struct Vm<'a> {
    pub store: StoreContextMut<'a, State>,
    pub exports: Rc<Exports>,
}

impl<'a> Vm<'a> {
    pub fn new(store: StoreContextMut<'a, State>) -> Result<Self> {
        let exports = store.data().exports.clone().context("the engine is not instantiated")?;
        Ok(Self { store, exports })
    }

    pub fn state(&mut self) -> &mut State {
        self.store.data_mut()
    }

    pub fn hooks(&self) -> Result<Hooks> {
        self.store.data().hooks.context("the library has not registered its hooks")
    }

    pub fn memory(&mut self) -> &mut [u8] {
        self.exports.memory.data_mut(&mut self.store)
    }

    pub fn slice(&mut self, at: u32, len: usize) -> Result<&mut [u8]> {
        self.memory().get_mut(at as usize..).and_then(|rest| rest.get_mut(..len)).context("out of bounds")
    }

    pub fn write(&mut self, at: u32, bytes: &[u8]) -> Result<()> {
        self.slice(at, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    pub fn read_u32(&mut self, at: u32) -> Result<u32> {
        Ok(u32::from_le_bytes((&*self.slice(at, 4)?).try_into()?))
    }

    pub fn read_c_string(&mut self, at: u32) -> Result<String> {
        let rest = self.memory().get(at as usize..).context("out of bounds")?;
        Ok(std::ffi::CStr::from_bytes_until_nul(rest)?.to_string_lossy().into_owned())
    }

    pub fn malloc(&mut self, len: usize) -> Result<u32> {
        let len = u32::try_from(len).map_err(|_| End::OutOfMemory)?;
        match ffi!(self.wasm_malloc(len))? {
            0 => Err(End::OutOfMemory.into()),
            at => Ok(at),
        }
    }

    /// Copies the bytes into a new allocation, with a NUL after them.
    pub fn copy_in(&mut self, bytes: &[u8]) -> Result<u32> {
        let at = self.malloc(bytes.len() + 1)?;
        self.write(at, bytes)?;
        self.write(at + bytes.len() as u32, &[0])?;
        Ok(at)
    }

    /// Lends the engine a copy of the bytes, as an address and a length.
    pub fn lend<T>(
        &mut self,
        bytes: &[u8],
        using: impl FnOnce(&mut Self, u32, u32) -> Result<T>,
    ) -> Result<T> {
        let at = self.copy_in(bytes)?;
        let result = using(self, at, bytes.len() as u32)?;
        ffi!(self.wasm_free(at))?;
        Ok(result)
    }

    pub fn free(&mut self, value: Value) -> Result<()> {
        ffi!(self.qjs_free_value(value.0))
    }

    pub fn undefined(&mut self) -> Result<Value> {
        ffi!(self.qjs_get_undefined()).map(Value)
    }

    pub fn new_number(&mut self, number: impl Into<f64>) -> Result<Value> {
        ffi!(self.qjs_new_number(number.into())).map(Value)
    }

    pub fn new_string(&mut self, text: &str) -> Result<Value> {
        let string = self.lend(text.as_bytes(), |vm, at, len| ffi!(vm.qjs_new_string(at, len)))?;
        self.check(Value(string))
    }

    pub fn new_bytes(&mut self, bytes: &[u8]) -> Result<Value> {
        let array = self.lend(bytes, |vm, at, len| ffi!(vm.qjs_new_uint8_array(at, len)))?;
        self.check(Value(array))
    }

    /// Takes over the items.
    pub fn new_array(&mut self, items: &[Value]) -> Result<Value> {
        let array = ffi!(self.qjs_new_array())?;
        for (index, item) in (0..).zip(items) {
            ffi!(self.qjs_set_prop_uint32(array, index, item.0))?;
            self.free(*item)?;
        }
        Ok(Value(array))
    }

    /// Takes over the value.
    pub fn set(&mut self, object: Value, name: &str, value: Value) -> Result<()> {
        self.lend(name.as_bytes(), |vm, name, _| ffi!(vm.qjs_set_prop_string(object.0, name, value.0)))?;
        self.free(value)
    }

    pub fn number(&mut self, value: Value) -> Result<f64> {
        ffi!(self.qjs_get_float64(value.0))
    }

    pub fn string(&mut self, value: Value) -> Result<String> {
        let (at, len) = self.lend(&[0; 4], |vm, out, _| {
            Ok((ffi!(vm.qjs_get_string_len(value.0, out))?, vm.read_u32(out)?))
        })?;
        if at == 0 {
            bail!(Thrown);
        }
        let mut bytes = self.slice(at, len as usize)?.to_vec();
        ffi!(self.qjs_free_cstring(at))?;
        replace_lone_surrogates(&mut bytes);
        Ok(String::from_utf8(bytes)?)
    }

    /// The content of a typed array, or a string as UTF-8.
    pub fn bytes(&mut self, value: Value) -> Result<Vec<u8>> {
        if ffi!(self.qjs_is_string(value.0))? != 0 {
            return self.string(value).map(String::into_bytes);
        }
        let (at, len) = self.lend(&[0; 12], |vm, out, _| {
            let (offset, len, unused) = (out, out + 4, out + 8);
            let buffer = ffi!(vm.qjs_get_typed_array_buffer(value.0, offset, len, unused))?;
            let buffer = vm.check(Value(buffer))?;
            let start = ffi!(vm.qjs_get_array_buffer(buffer.0, unused))?;
            vm.free(buffer)?;
            Ok((start.saturating_add(vm.read_u32(offset)?), vm.read_u32(len)?))
        })?;
        Ok(self.slice(at, len as usize)?.to_vec())
    }

    /// Takes over the arguments. The result may be an exception.
    pub fn call(&mut self, function: Value, arguments: &[Value]) -> Result<Value> {
        let this = self.undefined()?;
        let argv: Vec<u8> = arguments.iter().flat_map(|argument| argument.0.to_le_bytes()).collect();
        let argc = arguments.len() as u32;
        let result = self.lend(&argv, |vm, argv, _| ffi!(vm.qjs_call(function.0, this.0, argc, argv)))?;
        arguments.iter().chain([&this]).try_for_each(|value| self.free(*value))?;
        Ok(Value(result))
    }

    /// The result may be an exception.
    pub fn eval(&mut self, name: &str, code: &str, goal: Goal) -> Result<Value> {
        self.lend(name.as_bytes(), |vm, name, _| {
            vm.lend(code.as_bytes(), |vm, code, len| {
                ffi!(vm.qjs_eval(code, len, name, goal as i32)).map(Value)
            })
        })
    }

    /// Turns an exception into [`Thrown`], leaving it pending for JavaScript to catch.
    pub fn check(&mut self, value: Value) -> Result<Value> {
        if ffi!(self.qjs_is_exception(value.0))? != 0 {
            self.free(value)?;
            bail!(Thrown);
        }
        Ok(value)
    }

    /// Like [`Self::check`] where no JavaScript is left to catch the exception.
    pub fn expect_value(&mut self, value: Value) -> Result<Value> {
        self.check(value).or_else(|_| Err(self.take_exception()?))
    }

    pub fn take_exception(&mut self) -> Result<wasmtime::Error> {
        let exception = ffi!(self.qjs_get_exception())?;
        let stack = self.lend(b"stack", |vm, name, _| ffi!(vm.qjs_get_prop_string(exception, name)))?;
        let (message, stack) = (self.string(Value(exception))?, self.string(Value(stack))?);
        Ok(wasmtime::Error::msg(format!("{message}\n{stack}")).context(Thrown))
    }
}

/// QuickJS writes a lone surrogate as three bytes that UTF-8 forbids. U+FFFD is three bytes too.
fn replace_lone_surrogates(mut bytes: &mut [u8]) {
    while let Err(error) = str::from_utf8(bytes) {
        let Some((surrogate, rest)) = bytes[error.valid_up_to()..].split_first_chunk_mut() else { return };
        *surrogate = [0xEF, 0xBF, 0xBD];
        bytes = rest;
    }
}
