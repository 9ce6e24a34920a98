//! Moltbot's WebAssembly worker and guest library.

pub mod calls;
