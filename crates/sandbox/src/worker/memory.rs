//! The limit on a guest's linear memory.

use crate::wire::End;

/// Ends the run when memory would grow past the cap. A failed allocation would be an error that the program
/// could catch, in an engine with no memory left to report it.
pub struct MemoryCap(pub usize);

impl wasmtime::ResourceLimiter for MemoryCap {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > self.0 { Err(End::OutOfMemory.into()) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= self.0 / size_of::<usize>())
    }
}
