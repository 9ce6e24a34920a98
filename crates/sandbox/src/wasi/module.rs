//! A compiled module, and its form in the cache.

use wasmparser::{Parser, Payload};
use wasmtime::error::Context;
use wasmtime::{Engine, Result, bail, ensure};

/// The layout of [`Module::encode`].
const FORMAT: u8 = 1;

pub(crate) struct Module {
    pub(super) code: wasmtime::Module,
    /// Whether it takes its working directory from `PWD`, and so makes every path absolute by itself.
    pub(super) knows_folder: bool,
}

impl Module {
    pub fn compile(engine: &Engine, wasm: &[u8]) -> Result<Self> {
        ensure!(!Parser::is_component(wasm), "it is a component (WASI 0.2 or later), not a preview 1 module");
        ensure!(Parser::is_core_wasm(wasm), "it is not a WebAssembly module");
        Ok(Self { code: wasmtime::Module::from_binary(engine, wasm)?, knows_folder: is_go(wasm) })
    }

    /// The native code, two bytes of ours, and a checksum.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = self.code.serialize()?;
        bytes.extend([u8::from(self.knows_folder), FORMAT]);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    pub fn decode(engine: &Engine, bytes: &[u8]) -> Result<Self> {
        let (content, checksum) = bytes.split_last_chunk().context("empty")?;
        ensure!(u32::from_le_bytes(*checksum) == crc32fast::hash(content), "damaged");
        let [code @ .., knows_folder, FORMAT] = content else { bail!("made by another version") };
        // SAFETY: The bytes are what `encode` made. The parent stores them only from a worker that has run no
        // program, in a folder closed to programs, and the checksum rules out damage. Wasmtime itself refuses
        // code made by another version, with other settings or for another processor.
        #[expect(unsafe_code)]
        let code = unsafe { wasmtime::Module::deserialize(engine, code) }?;
        Ok(Self { code, knows_folder: *knows_folder != 0 })
    }
}

/// Go's linker signs what it makes. TinyGo, which builds on wasi-libc, does not sign in these words.
fn is_go(wasm: &[u8]) -> bool {
    const SIGNATURE: &[u8] = b"Go cmd/compile";
    Parser::new(0).parse_all(wasm).map_while(Result::ok).any(|payload| {
        matches!(payload, Payload::CustomSection(section) if section.name() == "producers"
            && section.data().windows(SIGNATURE.len()).any(|window| window == SIGNATURE))
    })
}
