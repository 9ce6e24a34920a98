// Other programs, started by argument list, and the agent's tools.

///|
struct Cmd {
  request : Json
  stdin : String
}

///|
pub(all) struct Output {
  code : Int
  stdout : String
  stderr : String
  /// Whether the output was cut at its limit.
  truncated : Bool
  timed_out : Bool
}

///|
pub fn Cmd::Cmd(
  program : String,
  args : Array[String],
  cwd? : String = ".",
  env? : Map[String, String] = {},
  stdin? : String = "",
  timeout_ms? : Int,
) -> Cmd {
  let command : Json = { "program": program, "args": args, "cwd": cwd, "env": env.to_array() }
  let timeout = if timeout_ms is Some(limit) { limit.to_json() } else { Json::null() }
  { request: { "call": "execute", "commands": [command], "timeoutMs": timeout }, stdin }
}

///|
pub fn Cmd::output(self : Cmd) -> Output raise Failed {
  let (ended, body) = call(self.request, body=@utf8.encode(self.stdin))
  guard ended is { "code": Number(code, ..), "stdoutBytes": Number(split, ..), .. } else { out_of_step() }
  {
    code: code.to_int(),
    stdout: @utf8.decode_lossy(body[:split.to_int()]),
    stderr: @utf8.decode_lossy(body[split.to_int():]),
    truncated: ended is { "truncated": True, .. },
    timed_out: ended is { "timedOut": True, .. },
  }
}

///|
pub fn tool(name : String, args : Json) -> Json raise Failed {
  call({ "call": "tool", "name": name, "args": args }).0
}
