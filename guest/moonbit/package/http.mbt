// HTTP requests, under the same network policy as `fetch` in TypeScript.

///|
pub(all) struct Response {
  status : Int
  /// After any redirects.
  url : String
  /// By lower-case name. Repeated ones are joined with commas.
  headers : Map[String, String]
  body : Bytes
}

///|
pub fn fetch(
  url : String,
  verb? : String = "GET",
  headers? : Map[String, String] = {},
  body? : String = "",
) -> Response raise Failed {
  let request : Json = {
    "call": "fetch",
    "id": 0,
    "method": verb.to_upper(),
    "url": url,
    "headers": headers.to_array(),
    "redirect": "follow",
  }
  let (head, body) = call(request, body=@utf8.encode(body))
  guard head is { "status": Number(status, ..), "url": String(url), "headers": Array(pairs), .. } else {
    out_of_step()
  }
  let headers : Map[String, String] = {}
  for pair in pairs {
    guard pair is [String(name), String(value)] else { out_of_step() }
    headers[name] = if headers.get(name) is Some(before) { "\{before}, \{value}" } else { value }
  }
  { status: status.to_int(), url, headers, body }
}

///|
pub fn Response::text(self : Response) -> String {
  @utf8.decode_lossy(self.body, ignore_bom=true)
}
