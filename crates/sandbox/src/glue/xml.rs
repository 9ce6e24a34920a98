//! XML to a JSON tree, written as the events come. Entities cannot be declared, so nothing expands.

use std::error::Error;
use std::iter;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::text::{self, DECODE_FIRST, line_at};
use super::{invalid, push_quoted, within_limit};
use crate::calls::Fault;

const MAX_DEPTH: usize = 1000;

#[derive(Default)]
struct Tree {
    json: Vec<u8>,
    depth: usize,
    /// Plain text, references and CDATA that follow each other make one string.
    text: String,
}

/// `is_text` says that the program has decoded it, whatever its declaration says.
pub fn parse(is_text: bool, body: &[u8]) -> Result<Vec<u8>, Fault> {
    let label = if is_text { None } else { declared_encoding(body) };
    let source = text::decode(body, label.as_deref(), DECODE_FIRST)?;
    let mut reader = Reader::from_str(&source);
    let mut tree = Tree::default();
    let at = |offset: u64, fault: Fault| {
        invalid(format!("line {}: {}", line_at(&source, offset as usize), fault.message))
    };
    loop {
        match reader.read_event().map_err(|error| at(reader.error_position(), explained(error)))? {
            Event::Eof if tree.depth > 0 => {
                return Err(invalid("the XML ends before its elements are closed"));
            }
            Event::Eof if tree.json.is_empty() => return Err(invalid("there is no XML element")),
            Event::Eof => return Ok(tree.json),
            event => tree.add(event).map_err(|fault| at(reader.buffer_position(), fault))?,
        }
    }
}

/// The reader's errors keep the reason in their sources.
fn explained(error: impl Error) -> Fault {
    let causes = iter::successors(Some(&error as &dyn Error), |&error| error.source());
    invalid(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

fn declared_encoding(body: &[u8]) -> Option<String> {
    let end = body.iter().position(|byte| *byte == b'>')?;
    let Ok(Event::Decl(declaration)) = Reader::from_reader(&body[..=end]).read_event() else { return None };
    // What could be read as ASCII is not UTF-16, though .NET often says so.
    Some(text::encoding(&declaration.encoding()?.ok()?).ok()?.output_encoding().name().to_owned())
}

impl Tree {
    fn add(&mut self, event: Event) -> Result<(), Fault> {
        match event {
            Event::Start(tag) => self.open(&tag)?,
            Event::End(_) => self.close()?,
            Event::Empty(tag) => self.open(&tag).and_then(|()| self.close())?,
            Event::Text(text) if self.depth == 0 && text.trim().is_empty() => {}
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) if self.depth == 0 => {
                return Err(invalid("there is text outside the root element"));
            }
            Event::Text(text) => self.text += &text.xml10_content(),
            Event::CData(text) => self.text += &text.xml10_content(),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(explained)? {
                Some(character) => self.text.push(character),
                None => {
                    let unknown = || invalid(format!("XML has no entity &{};", &*name));
                    self.text += resolve_xml_entity(&name).ok_or_else(unknown)?;
                }
            },
            Event::DocType(declarations) if declarations.contains("<!ENTITY") => {
                return Err(invalid("entity declarations are refused, as they can expand without bound"));
            }
            Event::DocType(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::Eof => {}
        }
        Ok(())
    }

    fn open(&mut self, tag: &BytesStart) -> Result<(), Fault> {
        if self.depth == 0 && !self.json.is_empty() {
            return Err(invalid("there is more than one root element"));
        }
        if self.depth == MAX_DEPTH {
            return Err(invalid(format!("elements are nested more than {MAX_DEPTH} deep")));
        }
        self.end_text()?;
        self.depth += 1;
        self.separate();
        self.json.extend_from_slice(b"{\"name\":");
        push_quoted(&mut self.json, tag.name().0)?;
        self.json.extend_from_slice(b",\"attributes\":{");
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(explained)?;
            self.separate();
            push_quoted(&mut self.json, attribute.key.0)?;
            self.json.push(b':');
            push_quoted(
                &mut self.json,
                &attribute.normalized_value(XmlVersion::Implicit1_0).map_err(explained)?,
            )?;
        }
        self.json.extend_from_slice(b"},\"children\":[");
        within_limit(self.json.len())
    }

    fn close(&mut self) -> Result<(), Fault> {
        self.end_text()?;
        self.depth -= 1;
        self.json.extend_from_slice(b"]}");
        Ok(())
    }

    fn end_text(&mut self) -> Result<(), Fault> {
        if !self.text.is_empty() {
            self.separate();
            push_quoted(&mut self.json, &self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    fn separate(&mut self) {
        if !matches!(self.json.last(), None | Some(b'[' | b'{')) {
            self.json.push(b',');
        }
    }
}
