//! Builds a table's rows in the engine, which spares it decoding and parsing them as JSON.
//!
//! This calls QuickJS's own functions, which take values as they are and not by handle. None of them runs
//! JavaScript, and none can fail: a run ends when its memory would grow past the limit.

use std::collections::HashMap;

use wasmtime::{Error, Result};

use super::vm::{Value, Vm, ffi};
use crate::glue::csv::{Cell, Table};

/// `JS_PROP_C_W_E`: configurable, writable and enumerable.
const ORDINARY: i32 = 7;
/// A column of dates or places holds each of its texts once, until it proves to have more than this many.
const MAX_SHARED_TEXTS: usize = 4096;
/// A wide table shares texts in its first columns only, which bounds what is remembered.
const MAX_SHARING_COLUMNS: usize = 64;
const MAX_SHARED_BYTES: usize = 32;
/// Beyond this many keys, finding a shape costs more than making it.
const MAX_KEPT_SHAPES: usize = 32;

/// A `JSValue`.
type Raw = u64;

pub struct Rows<'a, 'vm> {
    vm: &'a mut Vm<'vm>,
    context: u32,
    null: Raw,
    all: Raw,
    count: u32,
    /// The latest row, which `all` owns, and how many cells it has.
    row: Raw,
    width: u32,
    /// The atoms of the columns' names. Without them, rows are arrays.
    keys: Option<Vec<u32>>,
    /// An array of objects with the first key, the first two, and so on. QuickJS keeps a shape only while an object
    /// has it, so without these each row would build its own as it grew.
    shapes: Value,
    /// For each column, the strings that earlier rows own.
    shared: Vec<Option<HashMap<Box<str>, Raw>>>,
    /// The address and size of the room in which a text waits to become a string.
    scratch: (u32, usize),
}

/// Returns the array of the rows that `fill` adds.
pub fn build(vm: &mut Vm, fill: impl FnOnce(&mut Rows) -> Result<()>) -> Result<Value> {
    // Rows hold no cycles, and the collector would walk them all each time that they grew by half.
    let (threshold, before) = (ffi!(vm.qjs_get_gc_threshold())?, ffi!(vm.qjs_get_allocated_size())?);
    ffi!(vm.qjs_set_gc_threshold(u32::MAX))?;
    let array = vm.new_array(&[])?;
    let mut rows = Rows::new(vm, array)?;
    let outcome = fill(&mut rows);
    rows.finish()?;
    let grown = ffi!(vm.qjs_get_allocated_size())?.saturating_sub(before);
    ffi!(vm.qjs_set_gc_threshold(threshold.max(grown.saturating_mul(3) / 2)))?;
    match outcome {
        Ok(()) => Ok(array),
        Err(error) => vm.free(array).and(Err(error)),
    }
}

impl Table for Rows<'_, '_> {
    type Error = Error;

    fn name_columns<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<()> {
        let context = self.context;
        let atom = |name: &str| {
            self.vm.lend(name.as_bytes(), |vm, at, len| ffi!(vm.JS_NewAtomLen(context, at, len)))
        };
        let keys: Vec<_> = names.map(atom).collect::<Result<_>>()?;
        let (vm, null) = (&mut *self.vm, self.null);
        let shapes = raw(vm, self.shapes)?;
        for last in 0..keys.len().min(MAX_KEPT_SHAPES) {
            let object = ffi!(vm.JS_NewObject(context))?;
            for &key in &keys[..=last] {
                ffi!(vm.JS_DefinePropertyValue(context, object, key, null, ORDINARY))?;
            }
            ffi!(vm.JS_DefinePropertyValueUint32(context, shapes, last as u32, object, ORDINARY))?;
        }
        self.keys = Some(keys);
        Ok(())
    }

    fn add_row(&mut self) -> Result<()> {
        let vm = &mut *self.vm;
        self.row = match self.keys {
            Some(_) => ffi!(vm.JS_NewObject(self.context))?,
            None => ffi!(vm.JS_NewArray(self.context))?,
        };
        ffi!(vm.JS_DefinePropertyValueUint32(self.context, self.all, self.count, self.row, ORDINARY))?;
        (self.count, self.width) = (self.count + 1, 0);
        Ok(())
    }

    fn add_cell(&mut self, cell: Cell) -> Result<()> {
        let (context, row, column) = (self.context, self.row, self.width);
        let value = match cell {
            Cell::Text(text) => self.shared_string(text)?,
            Cell::Number(None) => self.null,
            Cell::Number(Some(number)) => {
                let vm = &mut *self.vm;
                ffi!(vm.JS_NewNumber(context, number))?
            }
        };
        let vm = &mut *self.vm;
        match self.keys.as_ref().and_then(|keys| keys.get(column as usize)) {
            Some(&key) => ffi!(vm.JS_DefinePropertyValue(context, row, key, value, ORDINARY))?,
            None => ffi!(vm.JS_DefinePropertyValueUint32(context, row, column, value, ORDINARY))?,
        };
        self.width += 1;
        Ok(())
    }
}

impl<'a, 'vm> Rows<'a, 'vm> {
    fn new(vm: &'a mut Vm<'vm>, array: Value) -> Result<Self> {
        let handle = Value(ffi!(vm.qjs_get_null())?);
        let null = raw(vm, handle)?;
        vm.free(handle)?;
        Ok(Self {
            context: ffi!(vm.qjs_get_context_ptr())?,
            null,
            all: raw(vm, array)?,
            count: 0,
            row: null,
            width: 0,
            keys: None,
            shapes: vm.new_array(&[])?,
            shared: vec![Some(HashMap::new()); MAX_SHARING_COLUMNS],
            scratch: (vm.malloc(1)?, 1),
            vm,
        })
    }

    fn shared_string(&mut self, text: &str) -> Result<Raw> {
        let column = self.width as usize;
        let Some(Some(known)) = self.shared.get(column).filter(|_| text.len() <= MAX_SHARED_BYTES) else {
            return self.new_string(text);
        };
        if let Some(&string) = known.get(text) {
            let vm = &mut *self.vm;
            return ffi!(vm.JS_DupValue(self.context, string));
        }
        let string = self.new_string(text)?;
        match &mut self.shared[column] {
            Some(known) if known.len() < MAX_SHARED_TEXTS => drop(known.insert(text.into(), string)),
            full => *full = None,
        }
        Ok(string)
    }

    fn new_string(&mut self, text: &str) -> Result<Raw> {
        let vm = &mut *self.vm;
        if text.len() > self.scratch.1 {
            ffi!(vm.wasm_free(self.scratch.0))?;
            self.scratch = (vm.malloc(text.len())?, text.len());
        }
        vm.write(self.scratch.0, text.as_bytes())?;
        ffi!(vm.JS_NewStringLen(self.context, self.scratch.0, text.len() as u32))
    }

    fn finish(self) -> Result<()> {
        let Self { vm, context, keys, shapes, scratch, .. } = self;
        vm.free(shapes)?;
        keys.into_iter().flatten().try_for_each(|key| ffi!(vm.JS_FreeAtom(context, key)))?;
        ffi!(vm.wasm_free(scratch.0))
    }
}

/// A handle is the address of its value.
fn raw(vm: &mut Vm, handle: Value) -> Result<Raw> {
    Ok(Raw::from_le_bytes((&*vm.slice(handle.0, size_of::<Raw>())?).try_into()?))
}
