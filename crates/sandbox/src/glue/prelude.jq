# What jq has and jaq lacks, or does in another way. `_plain` and `_room` are defined in jq.rs.

# For slices and `%`. jq/rewrite.rs puts them in.
def _no_object: if isobject then error("an object cannot be sliced") else . end;
def _unless_object: select(isobject | not);
def _down: if isnumber then floor else . end;
def _up: if isnumber | not then . elif -1 < . and . < 0 then null else ceil end;
def _whole: if isnumber and . < 0 then ceil else _down end;

def _tojson: tojson;
def tojson: _plain | _tojson;
def tostring: "\(_plain)";
def @text: tostring;
def @json: tojson;

# jaq's own yield every value that the text can be cut into, so a date would be five numbers.
def _fromjson: fromjson;
def fromjson: . as $text | [_fromjson] | if length == 1 then .[0] else error("\($text | tojson) is not one JSON value") end;
def tonumber: if isnumber then . else ((fromjson? // (strings | select(startswith(".")) | "0" + . | fromjson?)) | select(isnumber)) // error("\(tojson) cannot be parsed as a number") end;

def _row(f; $separator):
  if type == "array" then . else error("\(type) cannot be formatted as a row, only an array can") end
  | map(if isstring then f elif . == null then "" elif isarray or isobject then error("\(type) is not valid in a row") else tostring end)
  | join($separator);
def _replace($old; $new): if contains($old) then split($old) | join($new) else . end;
def @csv: _row("\"" + _replace("\""; "\"\"") + "\""; ",");
def @tsv: _row(_replace("\\"; "\\\\") | _replace("\t"; "\\t") | _replace("\n"; "\\n") | _replace("\r"; "\\r"); "\t");

def _join($separator): join($separator);
def join($separator):
  map(if . == null then "" elif isarray or isobject then error("cannot join \(type)") else tostring end)
  | _join($separator);

def from_entries:
  reduce .[] as $entry ({}; . + {
    ($entry | .key // .k // .name // .Name // .Key // .K | tostring):
    ($entry | if has("value") then .value elif has("v") then .v else .Value end)
  });
def with_entries(f): to_entries | map(f) | from_entries;

def getpath($path): reduce $path[] as $key (.; _room($key) | .[$key]);
def setpath($path; $value): getpath($path) = $value;

# jaq's own moves an object's last key into the gap.
def delpaths($paths):
  if $paths == [] or . == null then .
  elif any($paths[]; . == []) then null
  else
    length as $length
    | ([$paths[] | {rest: .[1:], key: (.[0]
        | if isobject then . as $slice | [range($length)][$slice.start:$slice.end][]
          elif isnumber and . < 0 then . + $length
          else . end)}]
      | group_by(.key) | map({key: .[0].key, value: map(.rest)}) | from_entries) as $below
    | isarray as $was_array
    | [to_entries[] | $below[.key | tostring] as $rest
      | if $rest == null then . elif any($rest[]; . == []) then empty else .value |= delpaths($rest) end]
    | if $was_array then map(.value) else from_entries end
  end;
def del(f): delpaths([path(f)]);

def _ltrimstr($text): ltrimstr($text);
def ltrimstr($text): if isstring then _ltrimstr($text) else . end;
def _rtrimstr($text): rtrimstr($text);
def rtrimstr($text): if isstring then _rtrimstr($text) else . end;
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($pattern): scan($pattern; "");

def @base64d: tostring | . + ["", "", "==", "="][length % 4] | decode_base64;
def _todateiso8601: todateiso8601;
def todateiso8601: _down | _todateiso8601;
def todate: todateiso8601;

def leaf_paths: paths(scalars);
def IN(values): . as $value | any(values; . == $value);
def IN(source; values): any(source == values; .);
def INDEX(rows; key): reduce rows as $row ({}; . + {($row | key | tostring): $row});
def INDEX(key): INDEX(.[]; key);

# The worker has no environment and no time zone of its own.
def env: error("env is not available; pass values as variables");
def localtime: error("localtime is not available; use gmtime");
def strflocaltime($format): error("strflocaltime is not available; use strftime");
