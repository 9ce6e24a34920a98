//! Splits a `SKILL.md` into its fields and its instructions.
//!
//! Many published headers are not YAML, most often for a colon in the description. Such a header is read one field
//! at a time, so that the flaw in one costs no other.

use serde_json::{Map, Value};

use super::MAX_SKILL_BYTES;

/// By their names in lower case.
pub(super) type Fields = Map<String, Value>;

/// Fields that hold conditions or permissions. To take one as mere text would quietly drop those.
const STRUCTURED: [&str; 2] = ["metadata", "permissions"];

pub(super) fn split(bytes: &[u8]) -> Result<(Fields, String), String> {
    if bytes.len() as u64 > MAX_SKILL_BYTES {
        return Err(format!("it is over {} KB; move the details to files beside it", MAX_SKILL_BYTES >> 10));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err("it is not UTF-8 text; save it again as UTF-8".to_owned());
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if let Some(line) = conflict_line(&text) {
        return Err(format!("line {line} begins a merge conflict that was never resolved"));
    }
    let lines: Vec<_> = text.trim().lines().collect();
    let Some((_, rest)) = lines.split_first().filter(|(first, _)| first.trim() == "---") else {
        return Ok((Fields::new(), lines.join("\n")));
    };
    let end = (rest.iter().position(|line| matches!(line.trim_end(), "---" | "...")))
        .ok_or("its header begins with --- and has no such line at its end")?;
    let header = rest[..end].join("\n");
    // YAML would take a comment of JSON5 for the start of the next key.
    let may_have_comment = [" //", "\t//", "\n//", "/*"].iter().any(|start| header.contains(start));
    let fields = match yaml(&header) {
        Ok(Value::Object(fields)) if !may_have_comment => fields,
        _ => field_by_field(&rest[..end])?,
    };
    let fields = fields.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
    Ok((fields, rest[end + 1..].join("\n").trim().to_owned()))
}

/// A skill about git may well show the markers, but in a block of code.
fn conflict_line(text: &str) -> Option<usize> {
    let mut is_code = false;
    let index = text.lines().position(|line| {
        is_code ^= line.trim_start().starts_with("```");
        !is_code && line.starts_with("<<<<<<< ")
    });
    index.map(|index| index + 1)
}

fn field_by_field(lines: &[&str]) -> Result<Fields, String> {
    let mut fields = Fields::new();
    for field in lines.chunk_by(|_, next| field_name(next).is_none()) {
        let Some(name) = field_name(field[0]) else { continue };
        let whole = field.join("\n");
        let written = whole.split_once(':').map_or("", |(_, written)| written);
        let is_structured = STRUCTURED.contains(&name.to_lowercase().as_str());
        let value = match json5(written).filter(|_| is_structured) {
            Some(value) => value,
            None => match yaml(&whole) {
                Ok(Value::Object(mut one)) if one.len() == 1 && one.contains_key(name) => one[name].take(),
                outcome if is_structured => {
                    let cause = outcome.err().map(|cause| format!(": {cause}")).unwrap_or_default();
                    return Err(format!("its {name} is neither YAML nor JSON{cause}"));
                }
                _ => unquoted(written.trim()).into(),
            },
        };
        if fields.get(name).is_some_and(|earlier| *earlier != value) {
            return Err(format!("its header has {name} twice"));
        }
        fields.insert(name.to_owned(), value);
    }
    Ok(fields)
}

fn field_name(line: &str) -> Option<&str> {
    let name = line.split_once(':')?.0.trim_end();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    (is_plain && name.starts_with(char::is_alphabetic)).then_some(name)
}

fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn yaml(text: &str) -> Result<Value, String> {
    // As in YAML 1.2, `no` is a word.
    serde_saphyr::from_str_with_options(text, serde_saphyr::options! { strict_booleans: true })
        .map_err(|error| error.to_string().lines().next().unwrap_or_default().to_owned())
}

pub(super) fn json5(text: &str) -> Option<Value> {
    let value = jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default());
    value.ok().filter(Value::is_object)
}
