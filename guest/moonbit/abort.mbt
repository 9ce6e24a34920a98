// Takes the place of core's `abort` package, which drops its message on the `wasm` target.

///|
pub fn[T] abort(msg : String) -> T {
  begin_abort()
  print_line(msg)
  trap()
}

///|
/// What is printed from here on is the reason for the trap that follows.
fn begin_abort() = "moltbot" "begin_abort"

///|
fn print_line(text : String) -> Unit = "%println"

///|
fn[T] trap() -> T = "%panic"
