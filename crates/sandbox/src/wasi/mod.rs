//! WASI preview 1 modules as virtual processes.
//!
//! All of preview 1 is written here over the worker's host calls. A stock implementation would open folders
//! itself, and so pass by the rules for single paths, the run's staged files and the audit log.
//!
//! A guest starts an installed tool as it starts any program, with [`Call::Execute`](crate::calls::Call), and
//! the pool gives the tool a worker of its own. So all that a guest needs to know is [`Toolbox::has`]: such a
//! name goes in an `Execute`, is never a job, and is not to be found on the `PATH`.

mod abi;
mod descriptors;
mod files;
mod host;
mod imports;
mod module;
mod paths;
mod process;
mod streams;
mod toolbox;
mod view;

use std::rc::Rc;

use wasmtime::error::Context;
use wasmtime::{ExternType, InstancePre, Linker, Result, Store, Trap, ensure};

pub(crate) use self::module::Module;
use self::process::Process;
pub use self::toolbox::{InstalledTool, ToolError, Toolbox};
use crate::run::{Limits, Program};
use crate::wire::End;
use crate::worker::{Link, MemoryCap};

/// What a module's imports work on.
pub(crate) struct State<Extra> {
    /// For the imports that a guest language adds to preview 1.
    pub extra: Extra,
    process: Process,
    memory_cap: MemoryCap,
}

/// Runs a module's `_start`, with `program.source` as its standard input.
///
/// `add_imports` defines what it may import besides preview 1. Such an import ends the run by failing with an
/// [`End`].
pub(crate) fn run<Extra: 'static>(
    module: &Module,
    link: &Rc<Link>,
    program: Program,
    limits: Limits,
    extra: Extra,
    add_imports: impl FnOnce(&mut Linker<State<Extra>>) -> Result<()>,
) -> End {
    let linked = match link_imports(module, add_imports) {
        Ok(linked) => linked,
        Err(error) => return End::Error(format!("The module cannot be run: {error:#}.")),
    };
    let process = Process::new(Rc::clone(link), program, limits, module.knows_folder);
    let state = State { extra, process, memory_cap: MemoryCap(limits.memory_bytes) };
    let mut store = Store::new(module.code.engine(), state);
    store.limiter(|state| &mut state.memory_cap);

    let ran = (linked.instantiate(&mut store))
        .and_then(|instance| instance.get_typed_func::<(), ()>(&mut store, "_start"))
        .and_then(|start| start.call(&mut store, ()));
    store.into_data().process.finish(ran.map_or_else(|error| ending(&error), |()| End::Exit(0)))
}

/// Says why a module could not run as a tool, if it could not.
pub(crate) fn check(module: &Module) -> Result<()> {
    link_imports::<()>(module, |_| Ok(())).map(drop)
}

fn link_imports<Extra: 'static>(
    Module { code, .. }: &Module,
    add_imports: impl FnOnce(&mut Linker<State<Extra>>) -> Result<()>,
) -> Result<InstancePre<State<Extra>>> {
    let mut linker = Linker::new(code.engine());
    imports::define(&mut linker)?;
    add_imports(&mut linker)?;
    let linked = linker.instantiate_pre(code).context("it needs more than WASI preview 1")?;
    ensure!(
        matches!(code.get_export("_start"), Some(ExternType::Func(_))),
        "it exports no `_start`, so it is a library and not a command"
    );
    Ok(linked)
}

fn ending(error: &wasmtime::Error) -> End {
    match (error.downcast_ref::<End>(), error.downcast_ref::<Trap>()) {
        (Some(end), _) => end.clone(),
        (_, Some(trap)) => End::Error(format!("The module crashed ({trap}).")),
        _ => End::Error(format!("The module failed: {error:#}.")),
    }
}
