//! The twelve functions that the QuickJS module imports. None reaches a file or a socket.

use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset};
use wasmtime::{AsContextMut, Caller, Engine, Linker, Result};

use super::vm::{Thrown, Value, Vm};
use super::{State, bindings};

const WASI: &str = "wasi_snapshot_preview1";
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const REALTIME_CLOCK: i32 = 0;

type Guest<'a> = Caller<'a, State>;

pub fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker
        .func_wrap("env", "host_call", call_binding)?
        .func_wrap("env", "host_module_normalize", resolve_module)?
        .func_wrap("env", "host_module_load", load_module)?
        .func_wrap("env", "host_promise_rejection", track_rejection)?
        .func_wrap("env", "host_get_timezone_offset", zone_offset)?
        // A run is stopped by killing its worker, which also works inside native code.
        .func_wrap("env", "host_interrupt", || 0)?
        .func_wrap(WASI, "clock_time_get", read_clock)?
        .func_wrap(WASI, "random_get", fill_random)?
        .func_wrap(WASI, "fd_close", |_: i32| BAD_DESCRIPTOR)?
        .func_wrap(WASI, "fd_fdstat_get", |_: i32, _: i32| BAD_DESCRIPTOR)?
        .func_wrap(WASI, "fd_seek", |_: i32, _: i64, _: i32, _: i32| BAD_DESCRIPTOR)?
        .func_wrap(WASI, "fd_write", |_: i32, _: i32, _: i32, _: i32| BAD_DESCRIPTOR)?;
    Ok(linker)
}

fn call_binding(mut guest: Guest, name: u32, _len: u32, _this: u32, argc: u32, argv: u32) -> Result<u32> {
    null_if_thrown(&mut guest, |vm| {
        let name = vm.read_c_string(name)?;
        let arguments = (0..argc).map(|index| vm.read_u32(argv + 4 * index).map(Value));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        Ok(bindings::call(vm, &name, &arguments)?.0)
    })
}

fn resolve_module(mut guest: Guest, importer: u32, specifier: u32) -> Result<u32> {
    null_if_thrown(&mut guest, |vm| {
        let name = ask(vm, vm.hooks()?.resolve, &[specifier, importer])?;
        vm.copy_in(name.as_bytes())
    })
}

fn load_module(mut guest: Guest, name: u32, len_out: u32) -> Result<u32> {
    null_if_thrown(&mut guest, |vm| {
        let code = ask(vm, vm.hooks()?.load, &[name])?;
        vm.write(len_out, &u32::try_from(code.len())?.to_le_bytes())?;
        vm.copy_in(code.as_bytes())
    })
}

/// Calls a hook with C strings, for a string.
fn ask(vm: &mut Vm, hook: Value, c_strings: &[u32]) -> Result<String> {
    let arguments = c_strings.iter().map(|at| vm.read_c_string(*at).and_then(|text| vm.new_string(&text)));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let result = vm.call(hook, &arguments).and_then(|result| vm.check(result))?;
    let text = vm.string(result)?;
    vm.free(result)?;
    Ok(text)
}

/// A null pointer tells the engine that an exception is pending. Any other error ends the run.
fn null_if_thrown(guest: &mut Guest, work: impl FnOnce(&mut Vm) -> Result<u32>) -> Result<u32> {
    match work(&mut Vm::new(guest.as_context_mut())?) {
        Err(error) if error.is::<Thrown>() => Ok(0),
        result => result,
    }
}

fn track_rejection(mut guest: Guest, promise: u32, reason: u32, handled: i32) -> Result<()> {
    let vm = &mut Vm::new(guest.as_context_mut())?;
    let arguments = [Value(promise), Value(reason), vm.new_number(handled)?];
    let result = vm.call(vm.hooks()?.track_rejection, &arguments)?;
    vm.free(result)
}

fn zone_offset(guest: Guest, high: i32, low: u32) -> i32 {
    let second = (i64::from(high) << 32) | i64::from(low);
    let beyond = if second < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let time = Timestamp::from_second(second).unwrap_or(beyond);
    let State { time_zone, expects_wall_times, .. } = guest.data();
    if !expects_wall_times {
        return time_zone.to_offset(time).seconds();
    }
    // JavaScript reads a skipped or repeated time by the offset from before the change.
    match time_zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(time)).offset() {
        AmbiguousOffset::Unambiguous { offset }
        | AmbiguousOffset::Gap { before: offset, .. }
        | AmbiguousOffset::Fold { before: offset, .. } => offset.seconds(),
    }
}

fn read_clock(mut guest: Guest, clock: i32, _precision: i64, out: u32) -> Result<i32> {
    let time = match clock {
        REALTIME_CLOCK => SystemTime::UNIX_EPOCH.elapsed()?,
        _ => guest.data().started.map_or(Duration::ZERO, |started| started.elapsed()),
    };
    Vm::new(guest.as_context_mut())?.write(out, &u64::try_from(time.as_nanos())?.to_le_bytes())?;
    Ok(SUCCESS)
}

fn fill_random(mut guest: Guest, at: u32, len: u32) -> Result<i32> {
    getrandom::fill(Vm::new(guest.as_context_mut())?.slice(at, len as usize)?)
        .map_err(wasmtime::Error::msg)?;
    Ok(SUCCESS)
}
