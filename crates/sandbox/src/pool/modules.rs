//! Getting a Wasm module into a worker. The parent never parses one: it names it by its hash, has a new worker
//! compile it, and keeps the result.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::Pool;
use super::process::{Worker, out_of_turn, receive, send};
use super::stopwatch::Stopwatch;
use crate::run::{Failure, MAX_MODULE_BYTES, size};
use crate::wire::{FromWorker, ToWorker};

/// For compiling or loading. The largest modules need some minutes on a slow machine.
const MAX_TIME: Duration = Duration::from_secs(15 * 60);
const MAX_COMPILED_BYTES: usize = 1 << 30;

/// A lock for each module that is being loaded, so that runs which want it at once compile it once.
#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Pool {
    /// A worker that holds this module. `stopwatch` runs while the module is compiled.
    pub(super) async fn worker_with(
        &self,
        wasm: &[u8],
        stopwatch: Option<&Stopwatch>,
    ) -> Result<Worker, Failure> {
        let key = key(wasm)?;
        let mut worker = self.worker().await?;
        if worker.module.as_ref() == Some(&key) {
            return Ok(worker);
        }
        // The lock is held for long only by a run that compiles, which has started the stopwatch.
        let turn = self.0.turns.of(&key);
        let _turn = turn.lock().await;
        if worker.request(&ToWorker::Load, &self.0.cache.read_module(&key).await).await?.is_err() {
            let _running = stopwatch.map(Stopwatch::start);
            let compiled = self.compile(&key, wasm, false).await?;
            worker.request(&ToWorker::Load, &compiled).await?.map_err(Failure::Module)?;
        }
        worker.module = Some(key);
        Ok(worker)
    }

    /// Compiles a module into the cache, unless it could not run as a tool.
    pub(crate) async fn admit_tool(&self, wasm: &[u8]) -> Result<(), Failure> {
        self.compile(&key(wasm)?, wasm, true).await.map(drop)
    }

    pub(crate) async fn forget_module(&self, wasm: &[u8]) {
        if let Ok(key) = key(wasm) {
            self.0.cache.remove_module(&key).await;
        }
    }

    /// Native code is taken only from a worker that has seen nothing but this module, and has not run that.
    async fn compile(&self, key: &str, wasm: &[u8], is_tool: bool) -> Result<Arc<Vec<u8>>, Failure> {
        let mut compiler = Worker::start(&self.0.options, &self.0.cache).await?;
        let compiled = compiler.request(&ToWorker::Compile { is_tool }, wasm).await?;
        drop(compiler);
        let compiled = Arc::new(compiled.map_err(Failure::Module)?);
        self.0.cache.write_module(key, Arc::clone(&compiled)).await;
        Ok(compiled)
    }
}

impl Worker {
    /// The outer error is the worker's, and the inner one the module's.
    async fn request(&mut self, order: &ToWorker, body: &[u8]) -> Result<Result<Vec<u8>, String>, Failure> {
        let exchange = async {
            send(&mut self.stdin, order, body).await?;
            match receive(&mut self.stdout, MAX_COMPILED_BYTES).await? {
                (FromWorker::Module(result), body) => Ok(result.map(|()| body)),
                _ => io::Result::Err(out_of_turn()),
            }
        };
        match timeout(MAX_TIME, exchange).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(error)) => Err(Failure::WorkerDied(self.death(error).await.to_string())),
            Err(_) => Err(Failure::Module(format!("it was not compiled after {MAX_TIME:?}"))),
        }
    }
}

impl Turns {
    fn of(&self, key: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(key).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(key.to_owned(), Arc::downgrade(&turn));
        turn
    }
}

fn key(wasm: &[u8]) -> Result<String, Failure> {
    if wasm.len() > MAX_MODULE_BYTES {
        return Err(Failure::Module(format!("it is larger than the limit of {}", size(MAX_MODULE_BYTES))));
    }
    Ok(hex::encode(Sha256::digest(wasm)))
}
