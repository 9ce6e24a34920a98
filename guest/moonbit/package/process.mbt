// What a program starts with, and how it ends.

///|
pub fn args() -> Array[String] {
  guard surroundings() is { "args": Array(args), .. } else { out_of_step() }
  args.map(arg => if arg is String(arg) { arg } else { out_of_step() })
}

///|
pub fn env(name : String) -> String? {
  guard surroundings() is { "env": Object(variables), .. } else { out_of_step() }
  if variables.get(name) is Some(String(value)) {
    Some(value)
  } else {
    None
  }
}

///|
pub fn cwd() -> String {
  guard surroundings() is { "cwd": String(folder), .. } else { out_of_step() }
  folder
}

///|
pub fn now_ms() -> Int64 = "moltbot" "now_ms"

///|
pub fn eprintln(text : String) -> Unit {
  let bytes = @utf8.encode(text + "\n")
  host_write_error(address(bytes), bytes.length())
  keep(bytes)
}

///|
pub fn[T] exit(code : Int) -> T {
  host_exit(code)
  panic()
}

///|
fn surroundings() -> Json {
  take_answer(host_surroundings()).0
}

///|
fn host_surroundings() -> Int = "moltbot" "surroundings"

///|
fn host_write_error(bytes : Int, length : Int) = "moltbot" "write_error"

///|
fn host_exit(code : Int) = "moltbot" "exit"
