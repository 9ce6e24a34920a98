//! The table of preview 1's functions.

use wasmtime::error::Context;
use wasmtime::{Caller, Extern, Linker, Result};

use super::State;
use super::abi::{Errno, Memory, rights};
use super::process::{clock_resolution, put_string_sizes, put_strings, random};
use crate::calls::Removal;
use crate::wire::End;

const MODULE: &str = "wasi_snapshot_preview1";

/// Defines functions that answer with an error number. A parameter is a `u32` unless it says otherwise.
macro_rules! functions {
    ($linker:ident, $process:ident, $memory:ident;
     $($name:ident($($parameter:ident $(: $type:ty)?),*) => $body:expr,)*) => {$(
        $linker.func_wrap(
            MODULE,
            stringify!($name),
            |mut caller: Caller<'_, State<Extra>>, $($parameter: functions!(@type $($type)?)),*| -> Result<u32> {
                let memory = caller.get_export("memory").and_then(Extern::into_memory);
                let (bytes, state) = memory.context("it exports no memory")?.data_and_store_mut(&mut caller);
                #[allow(unused_variables, reason = "not every function needs both")]
                let ($process, $memory) = (&mut state.process, &mut Memory(bytes));
                let done: Result<(), Errno> = $body;
                Ok(done.map_or_else(|errno| errno as u32, |()| 0))
            },
        )?;
    )*};
    (@type) => { u32 };
    (@type $type:ty) => { $type };
}

pub fn define<Extra: 'static>(linker: &mut Linker<State<Extra>>) -> Result<()> {
    linker.func_wrap(MODULE, "proc_exit", |code: i32| -> Result<()> { Err(End::Exit(code).into()) })?;
    functions! { linker, p, memory;
        args_get(pointers, text) => put_strings(memory, &p.args, pointers, text),
        args_sizes_get(count, bytes) => put_string_sizes(memory, &p.args, count, bytes),
        environ_get(pointers, text) => put_strings(memory, &p.env, pointers, text),
        environ_sizes_get(count, bytes) => put_string_sizes(memory, &p.env, count, bytes),
        clock_res_get(clock, out) => clock_resolution(clock).and_then(|time| memory.put_words(out, &[time])),
        clock_time_get(clock, _precision: u64, out) => p.now(clock).and_then(|time| memory.put_words(out, &[time])),
        poll_oneoff(subscriptions, events, count, out) => p.poll(memory, subscriptions, events, count, out),
        random_get(at, len) => memory.slice(at, len).and_then(random),
        sched_yield() => Ok(()),
        proc_raise(_signal) => Err(Errno::Unsupported),

        fd_close(fd) => p.close(fd),
        fd_renumber(from, to) => p.renumber(from, to),
        fd_fdstat_get(fd, out) => p.describe(fd).and_then(|words| memory.put_words(out, &words)),
        fd_fdstat_set_flags(fd, flags) => p.set_flags(fd, flags),
        fd_fdstat_set_rights(fd, base: u64, inherited: u64) => p.set_rights(fd, base, inherited),
        fd_prestat_get(fd, out) => p.preopened(fd).and_then(|name| memory.put_words(out, &[(name.len() as u64) << 32])),
        fd_prestat_dir_name(fd, at, len) => p.put_preopened_name(memory, fd, at, len),
        fd_filestat_get(fd, out) => p.stat(fd).and_then(|stat| memory.put_stat(out, stat)),
        fd_filestat_set_times(fd, accessed: u64, modified: u64, flags) => p.set_times(fd, accessed, modified, flags),
        fd_datasync(fd) => p.sync(fd),
        fd_sync(fd) => p.sync(fd),

        fd_read(fd, buffers, count, out) => p.read(memory, fd, (buffers, count), None, out),
        fd_pread(fd, buffers, count, at: u64, out) => p.read(memory, fd, (buffers, count), Some(at), out),
        fd_write(fd, buffers, count, out) => p.write(memory, fd, (buffers, count), None, out),
        fd_pwrite(fd, buffers, count, at: u64, out) => p.write(memory, fd, (buffers, count), Some(at), out),
        fd_seek(fd, delta: i64, whence, out) => p.seek(fd, delta, whence).and_then(|at| memory.put_words(out, &[at])),
        fd_tell(fd, out) => p.tell(fd).and_then(|at| memory.put_words(out, &[at])),
        fd_advise(fd, _at: u64, _len: u64, _advice) => p.descriptors.file(fd, rights::ADVISE).map(drop),
        fd_allocate(fd, at: u64, len: u64) => p.allocate(fd, at, len),
        fd_filestat_set_size(fd, size: u64) => p.set_size(fd, size),
        fd_readdir(fd, at, len, cookie: u64, out) => p.list(memory, fd, (at, len), cookie, out),

        path_open(fd, lookup, at, len, how, wanted: u64, _inherited: u64, flags, out) =>
            p.open(memory, (fd, at, len), lookup, how, wanted, flags).and_then(|fd| memory.put_size(out, fd)),
        path_filestat_get(fd, lookup, at, len, out) =>
            p.stat_path(memory, (fd, at, len), lookup).and_then(|stat| memory.put_stat(out, stat)),
        path_filestat_set_times(fd, lookup, at, len, accessed: u64, modified: u64, flags) =>
            p.set_path_times(memory, (fd, at, len), lookup, accessed, modified, flags),
        path_create_directory(fd, at, len) => p.make_folder(memory, (fd, at, len)),
        path_remove_directory(fd, at, len) => p.remove(memory, (fd, at, len), Removal::EmptyDir),
        path_unlink_file(fd, at, len) => p.remove(memory, (fd, at, len), Removal::File),
        path_rename(fd, at, len, to_fd, to_at, to_len) => p.rename(memory, (fd, at, len), (to_fd, to_at, to_len)),
        path_symlink(target, target_len, fd, at, len) => p.symlink(memory, (target, target_len), (fd, at, len)),
        path_readlink(fd, at, len, to, room, out) => p.read_link(memory, (fd, at, len), (to, room), out),
        // A transaction holds no hard links. Tools know this answer from FAT, and copy instead.
        path_link(_fd, _lookup, _at, _len, _to_fd, _to_at, _to_len) => Err(Errno::Unsupported),

        // Preview 1 cannot make a socket, and none is handed in.
        sock_accept(fd, _flags, _out) => p.no_socket(fd),
        sock_recv(fd, _buffers, _count, _flags, _out, _out_flags) => p.no_socket(fd),
        sock_send(fd, _buffers, _count, _flags, _out) => p.no_socket(fd),
        sock_shutdown(fd, _how) => p.no_socket(fd),
    }
    Ok(())
}
