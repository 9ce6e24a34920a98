//! The functions that the guest library is given. `guest/src/core/engine.ts` declares and explains them.

use std::time::Duration;

use serde_json::value::RawValue;
use wasmtime::{Result, bail};

use super::vm::{Goal, Thrown, Value, Vm, ffi};
use super::{Hooks, compile, rows};
use crate::calls::Fault;
use crate::glue::csv;
use crate::natives;
use crate::run::Stream;
use crate::wire::End;
use crate::worker::RawAnswer;

/// Declares each function once, for `install` and for `call`.
macro_rules! bindings {
    ($vm:ident; $($name:literal ($($argument:ident),*) => $body:expr,)*) => {
        const NAMES: &[&str] = &[$($name),*];

        pub fn call($vm: &mut Vm, name: &str, arguments: &[Value]) -> Result<Value> {
            match (name, arguments) {
                $(($name, &[$($argument,)* ..]) => $body,)*
                _ => bail!("{name} was called with too few arguments"),
            }
        }
    };
}

bindings! { vm;
    "register"(main, resolve, load, track_rejection) => register(vm, [main, resolve, load, track_rejection]),
    "send"(call, body) => send(vm, call, body),
    "receive"(id) => receive(vm, id),
    "wait"(milliseconds) => wait(vm, milliseconds),
    "native"(name, params, body) => native(vm, name, params, body),
    "parseCsv"(options, body) => parse_csv(vm, options, body),
    "stdout"(data) => output(vm, Stream::Stdout, data),
    "stderr"(data) => output(vm, Stream::Stderr, data),
    "encodeUtf8"(text) => vm.string(text).and_then(|text| vm.new_bytes(text.as_bytes())),
    "decodeUtf8"(bytes) => vm.bytes(bytes).and_then(|bytes| vm.new_string(&String::from_utf8_lossy(&bytes))),
    "now"() => now(vm),
    "expectWallTimes"(on) => expect_wall_times(vm, on),
    "peekPromise"(promise) => peek_promise(vm, promise),
    "runJobs"() => run_jobs(vm),
    "compile"(path, source) => compile(vm, path, source),
    "evalScript"(name, code) => eval(vm, name, code, Goal::Script),
    "evalModule"(name, code) => eval(vm, name, code, Goal::Module),
    "mapStack"(stack) => map_stack(vm, stack),
    "exit"(code) => Err(End::Exit(vm.number(code)? as i32).into()),
    "fail"(message, stack) => fail(vm, message, stack),
}

/// Puts the functions in `globalThis.__engine`, from where the library takes them.
pub fn install(vm: &mut Vm) -> Result<()> {
    let engine = Value(ffi!(vm.qjs_new_object())?);
    for name in NAMES {
        let function = vm.lend(name.as_bytes(), |vm, at, len| ffi!(vm.qjs_new_host_function(at, len, 0)))?;
        vm.set(engine, name, Value(function))?;
    }
    let global = Value(ffi!(vm.qjs_get_global())?);
    vm.set(global, "__engine", engine)?;
    vm.free(global)
}

fn register(vm: &mut Vm, hooks: [Value; 4]) -> Result<Value> {
    let [main, resolve, load, track_rejection] = hooks.map(|hook| ffi!(vm.qjs_dup_value(hook.0)).map(Value));
    vm.state().hooks =
        Some(Hooks { main: main?, resolve: resolve?, load: load?, track_rejection: track_rejection? });
    vm.undefined()
}

fn send(vm: &mut Vm, call: Value, body: Value) -> Result<Value> {
    let (call, body) = (RawValue::from_string(vm.string(call)?)?, vm.bytes(body)?);
    let id = vm.state().link.call(call, &body)?;
    vm.new_number(id)
}

fn receive(vm: &mut Vm, id: Value) -> Result<Value> {
    let id = vm.number(id)? as u32;
    let answer = vm.state().link.receive(id)?;
    new_answer(vm, &answer)
}

fn wait(vm: &mut Vm, milliseconds: Value) -> Result<Value> {
    let timeout = Duration::try_from_secs_f64(vm.number(milliseconds)?.max(0.0) / 1000.0);
    match vm.state().link.wait(timeout.unwrap_or(Duration::MAX))? {
        Some(id) => vm.new_number(id),
        None => vm.undefined(),
    }
}

fn native(vm: &mut Vm, name: Value, params: Value, body: Value) -> Result<Value> {
    let (name, params, body) = (vm.string(name)?, vm.string(params)?, vm.bytes(body)?);
    let answer = serde_json::from_str(&params)
        .map_err(|error| Fault::new("EINVAL", format!("invalid argument ({error})")))
        .and_then(|params| natives::call(&name, params, &body, &vm.state().link));
    new_answer(vm, &RawAnswer::new(answer)?)
}

fn parse_csv(vm: &mut Vm, options: Value, body: Value) -> Result<Value> {
    let (options, body) = (vm.string(options)?, vm.bytes(body)?);
    rows::build(vm, |rows| csv::parse(&options, &body, rows)).or_else(|error| {
        let fault = error.downcast::<Fault>()?;
        vm.new_string(&serde_json::to_string(&fault)?)
    })
}

fn new_answer(vm: &mut Vm, answer: &RawAnswer) -> Result<Value> {
    let parts = [vm.new_string(answer.result.get())?, vm.new_bytes(&answer.body)?];
    vm.new_array(&parts)
}

fn output(vm: &mut Vm, stream: Stream, data: Value) -> Result<Value> {
    let bytes = vm.bytes(data)?;
    vm.state().link.output(stream, &bytes)?;
    vm.undefined()
}

fn expect_wall_times(vm: &mut Vm, on: Value) -> Result<Value> {
    vm.state().expects_wall_times = vm.number(on)? != 0.0;
    vm.undefined()
}

fn now(vm: &mut Vm) -> Result<Value> {
    let seconds = vm.state().started.map_or(0.0, |started| started.elapsed().as_secs_f64());
    vm.new_number(seconds * 1000.0)
}

fn peek_promise(vm: &mut Vm, promise: Value) -> Result<Value> {
    let state = ffi!(vm.qjs_promise_state(promise.0))?;
    let parts = [vm.new_number(state)?, Value(ffi!(vm.qjs_promise_result(promise.0))?)];
    vm.new_array(&parts)
}

fn run_jobs(vm: &mut Vm) -> Result<Value> {
    while ffi!(vm.qjs_is_job_pending())? != 0 {
        if ffi!(vm.qjs_execute_pending_job())? < 0 {
            bail!(Thrown);
        }
    }
    vm.undefined()
}

fn compile(vm: &mut Vm, path: Value, source: Value) -> Result<Value> {
    let (path, source) = (vm.string(path)?, vm.bytes(source)?);
    let compiled = compile::compile(&path, &source, &mut vm.state().sources);
    vm.new_string(&serde_json::to_string(&compiled)?)
}

fn eval(vm: &mut Vm, name: Value, code: Value, goal: Goal) -> Result<Value> {
    let (name, code) = (vm.string(name)?, vm.string(code)?);
    vm.eval(&name, &code, goal)
}

fn map_stack(vm: &mut Vm, stack: Value) -> Result<Value> {
    let stack = vm.string(stack)?;
    let mapped = vm.state().sources.map_stack(&stack);
    vm.new_string(&mapped)
}

fn fail(vm: &mut Vm, message: Value, stack: Value) -> Result<Value> {
    let (message, stack) = (vm.string(message)?, vm.string(stack)?);
    Err(End::Error(vm.state().sources.report(&message, &stack)).into())
}
