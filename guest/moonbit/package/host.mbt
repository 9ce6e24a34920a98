// Host calls: a JSON object and a body of bytes go out, and the same come back.

///|
/// A failed call. `code` is a POSIX name such as `ENOENT`, and `EACCES` for a refusal by the policy.
pub(all) suberror Failed {
  Failed(code~ : String, message~ : String)
}

///|
pub impl Show for Failed with output(self, logger) {
  let Failed(code~, message~) = self
  logger.write_string("\{code}: \{message}")
}

///|
fn call(request : Json, body? : Bytes = b"") -> (Json, Bytes) raise Failed {
  let head = @utf8.encode(request.stringify())
  let length = host_call(address(head), head.length(), address(body), body.length())
  keep(head)
  keep(body)
  match take_answer(length) {
    ({ "Ok": value, .. }, body) => (value, body)
    ({ "Err": { "code": String(code), "message": String(message), .. }, .. }, _) =>
      raise Failed(code~, message~)
    _ => out_of_step()
  }
}

///|
fn take_answer(length : Int) -> (Json, Bytes) {
  let head = Bytes::make(length, b'\x00')
  let body = Bytes::make(host_body_length(), b'\x00')
  host_take(address(head), address(body))
  (@json.parse(@utf8.decode_lossy(head)) catch { _ => out_of_step() }, body)
}

///|
fn[T] out_of_step() -> T {
  abort("the host's answer has an unexpected shape")
}

///|
/// Where the content of `bytes` starts. The host can use it for as long as `bytes` is alive.
fn address(bytes : Bytes) -> Int {
  pointer(bytes) + content_offset
}

///|
/// A last use, before which reference counting cannot free `bytes`.
#borrow(bytes)
extern "wasm" fn keep(bytes : Bytes) =
  #|(func (param i32))

///|
/// The layout of `Bytes` is private to the compiler, so every program tests it before it starts.
let content_offset : Int = {
  let sample = Bytes::makei(4, i => (0xA1 + i).to_byte())
  let found = load(pointer(sample) + 8)
  keep(sample)
  if found != 0xA4A3A2A1 {
    abort("this MoonBit compiler lays out Bytes in a way that @moltbot does not know")
  }
  8
}

///|
#borrow(bytes)
extern "wasm" fn pointer(bytes : Bytes) -> Int =
  #|(func (param i32) (result i32) local.get 0)

///|
extern "wasm" fn load(address : Int) -> Int =
  #|(func (param i32) (result i32) local.get 0 i32.load)

///|
fn host_call(head : Int, head_length : Int, body : Int, body_length : Int) -> Int = "moltbot" "call"

///|
fn host_body_length() -> Int = "moltbot" "body_length"

///|
fn host_take(head : Int, body : Int) = "moltbot" "take"
