//! A server that does not parse a model's tool calls leaves them in the text.
//!
//! They count as calls only if they are the whole reply and all name offered tools. With a word of prose before
//! or after them, the model is quoting or explaining.

use serde_json::{Deserializer, Map, Value};

use crate::ToolDeclaration;
use crate::draft::PartialCall;

/// A fence's longer spellings come first.
const FENCES: [&str; 5] = ["```json", "```tool_call", "```tool_code", "```xml", "```"];
/// Mistral's and Llama's tokens before a call.
const MARKERS: [&str; 2] = ["[TOOL_CALLS]", "<|python_tag|>"];
const CALL_TAGS: (&str, &str) = ("<tool_call>", "</tool_call>");
const FUNCTION_TAG: &str = "<function=";
const JSON_OPENINGS: [&str; 6] = [
    r#"{"name""#,
    r#"{"arguments""#,
    r#"{"parameters""#,
    r#"{"function""#,
    r#"{"tool"#,
    r#"{"type":"function""#,
];
/// This much of a reply settles whether it opens like a call.
const OPENING_CHARS: usize = 200;

/// Whether a reply that begins so may yet turn out to be a call, and so is not to be shown yet.
pub(crate) fn may_be_call(beginning: &str) -> bool {
    let opening: String = beginning.chars().take(OPENING_CHARS).filter(|c| !c.is_whitespace()).collect();
    if FENCES.iter().any(|fence| fence.starts_with(&opening)) {
        return true;
    }
    let body = strip_any(&opening, &FENCES).unwrap_or(&opening);
    let fits = |text: &str, start: &str| text.starts_with(start) || start.starts_with(text);
    MARKERS.into_iter().chain([CALL_TAGS.0, FUNCTION_TAG]).any(|start| fits(body, start))
        || JSON_OPENINGS.into_iter().any(|start| fits(body.strip_prefix('[').unwrap_or(body), start))
}

/// The calls that make up the whole of `reply`, if it is nothing else.
pub(crate) fn recover(reply: &str, tools: &[ToolDeclaration]) -> Option<Vec<PartialCall>> {
    let mut rest = reply.trim();
    if let Some(fenced) = strip_any(rest, &FENCES) {
        rest = fenced.strip_suffix("```")?.trim();
    }
    rest = strip_any(rest, &MARKERS).unwrap_or(rest);
    let mut reader = Reader { rest, tools, calls: Vec::new() };
    while !reader.is_done() {
        let is_tagged = reader.take(CALL_TAGS.0);
        if reader.take(FUNCTION_TAG) {
            reader.function()?
        } else {
            reader.json_calls()?
        }
        // A closing tag is often the server's stop word, and then never arrives.
        if is_tagged && !reader.take(CALL_TAGS.1) && !reader.is_done() {
            return None;
        }
    }
    Some(reader.calls).filter(|calls| !calls.is_empty())
}

fn strip_any<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}

struct Reader<'a> {
    rest: &'a str,
    tools: &'a [ToolDeclaration],
    calls: Vec<PartialCall>,
}

impl<'a> Reader<'a> {
    /// One call, or a list of them, in any of the shapes that models have seen in training.
    fn json_calls(&mut self) -> Option<()> {
        let written = self.json()?;
        let written = written.get("tool_calls").unwrap_or(&written);
        for call in written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice) {
            let call = call.get("function").unwrap_or(call);
            let tool = self.tool(call.get("name").or(call.get("tool"))?.as_str()?)?;
            // With a description, it is the tool's declaration that is being shown.
            if call.get("description").is_some() {
                return None;
            }
            match call.get("arguments").or(call.get("parameters"))? {
                Value::String(encoded) => self.add(tool, &serde_json::from_str(encoded).ok()?)?,
                arguments => self.add(tool, arguments)?,
            }
        }
        Some(())
    }

    /// What follows `<function=`: a name, and then Qwen's `<parameter=…>` tags or Llama's JSON.
    fn function(&mut self) -> Option<()> {
        let name = self.until(">")?;
        let tool = self.tool(name)?;
        let arguments =
            if self.rest.trim_start().starts_with('{') { self.json()? } else { self.parameters(tool)? };
        self.take("</function>").then_some(())?;
        self.add(tool, &arguments)
    }

    fn parameters(&mut self, tool: &ToolDeclaration) -> Option<Value> {
        let mut arguments = Map::new();
        while self.take("<parameter=") {
            let (name, written) = (self.until(">")?, self.until("</parameter>")?);
            let written = written.strip_prefix('\n').unwrap_or(written);
            let written = written.strip_suffix('\n').unwrap_or(written);
            // Nothing is quoted here, so only the schema can tell the text `1` from the number.
            let is_text = tool.parameters["properties"][name]["type"] == "string";
            let parsed = if is_text { None } else { serde_json::from_str(written).ok() };
            arguments.insert(name.to_owned(), parsed.unwrap_or_else(|| written.into()));
        }
        Some(arguments.into())
    }

    fn tool(&self, name: &str) -> Option<&'a ToolDeclaration> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    fn add(&mut self, tool: &ToolDeclaration, arguments: &Value) -> Option<()> {
        let arguments = arguments.is_object().then(|| arguments.to_string())?;
        self.calls.push(PartialCall { name: tool.name.clone(), arguments, ..PartialCall::default() });
        Some(())
    }

    fn json(&mut self) -> Option<Value> {
        let mut values = Deserializer::from_str(self.rest).into_iter();
        let value = values.next()?.ok()?;
        self.rest = self.rest.get(values.byte_offset()..)?;
        Some(value)
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    fn is_done(&self) -> bool {
        self.rest.trim_start().is_empty()
    }
}
