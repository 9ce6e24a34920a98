// Files and folders. Changes are staged, and land when the program succeeds.

///|
pub(all) struct Stat {
  /// `file`, `dir` or `other`.
  kind : String
  size : Int64
  modified_ms : Int64
}

///|
pub fn read_text(path : String) -> String raise Failed {
  let bytes = read_bytes(path)
  @utf8.decode(bytes, ignore_bom=true) catch {
    _ => raise Failed(code="EILSEQ", message="not UTF-8 text, '\{path}'")
  }
}

///|
pub fn read_bytes(path : String) -> Bytes raise Failed {
  call_on(path, "readFile", {}).1
}

///|
pub fn write_text(path : String, text : String, append? : Bool = false) -> Unit raise Failed {
  write_bytes(path, @utf8.encode(text), append~)
}

///|
pub fn write_bytes(path : String, bytes : Bytes, append? : Bool = false) -> Unit raise Failed {
  let position : Json = if append { "append" } else { "replace" }
  ignore(call_on(path, "writeFile", { "position": position }, body=bytes))
}

///|
pub fn stat(path : String) -> Stat raise Failed {
  match call_on(path, "stat", { "follow": true }).0 {
    { "kind": String(kind), "size": Number(size, ..), "modifiedMs": Number(modified, ..), .. } =>
      { kind, size: size.to_int64(), modified_ms: modified.to_int64() }
    _ => out_of_step()
  }
}

///|
pub fn exists(path : String) -> Bool raise Failed {
  try stat(path) catch {
    Failed(code="ENOENT" | "ENOTDIR", ..) => false
    error => raise error
  } noraise {
    _ => true
  }
}

///|
pub fn read_dir(path : String) -> Array[String] raise Failed {
  guard call_on(path, "readDir", {}).0 is Array(entries) else { out_of_step() }
  entries.map(entry => if entry is { "name": String(name), .. } { name } else { out_of_step() })
}

///|
pub fn make_dir(path : String) -> Unit raise Failed {
  ignore(call_on(path, "makeDir", { "recursive": true }))
}

///|
pub fn remove(path : String, recursive? : Bool = false) -> Unit raise Failed {
  let what : Json = if recursive { "tree" } else { "file" }
  ignore(call_on(path, "remove", { "what": what })) catch {
    Failed(code="EISDIR", ..) => ignore(call_on(path, "remove", { "what": "emptyDir" }))
    error => raise error
  }
}

///|
pub fn rename(from : String, to : String) -> Unit raise Failed {
  ignore(call({ "call": "rename", "from": from, "to": to })) catch {
    Failed(code~, message~) if code != "EACCES" =>
      raise Failed(code~, message="\{message}, '\{from}' -> '\{to}'")
    error => raise error
  }
}

///|
/// The host's words for a plain system error leave out the path, so it is added here.
fn call_on(
  path : String,
  name : String,
  request : Map[String, Json],
  body? : Bytes = b"",
) -> (Json, Bytes) raise Failed {
  request["call"] = name.to_json()
  request["path"] = path.to_json()
  call(Json::object(request), body~) catch {
    Failed(code~, message~) if code != "EACCES" => raise Failed(code~, message="\{message}, '\{path}'")
    error => raise error
  }
}
