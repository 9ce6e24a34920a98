//! Turns words into arguments: variables and substitutions, then splitting, then file names.

use super::glob::Pattern;
use super::shell::Shell;
use super::streams::{Buffer, Io, Sink};
use super::syntax::{Operator, PieceKind, Script, Word};
use super::{Halt, Outcome};

const MAX_ARGUMENTS: usize = 100_000;

/// Expanded text, and whether it was quoted.
type Segment = (String, bool);

impl Shell<'_> {
    pub fn expand_words(&mut self, words: &[Word], io: &Io) -> Outcome<Vec<String>> {
        let mut arguments = Vec::new();
        for word in words {
            let mut field: Option<Pattern> = None;
            for (text, quoted) in self.segments(word, false, io)? {
                if quoted {
                    field.get_or_insert_default().push(&text, true);
                    continue;
                }
                for (index, part) in text.split([' ', '\t', '\n']).enumerate() {
                    if index > 0 {
                        self.finish(field.take(), &mut arguments)?;
                    }
                    if !part.is_empty() {
                        field.get_or_insert_default().push(part, false);
                    }
                }
            }
            self.finish(field, &mut arguments)?;
        }
        Ok(arguments)
    }

    /// A word as one text, as in an assignment.
    pub fn expand_text(&mut self, word: &Word, io: &Io) -> Outcome<String> {
        Ok(self.segments(word, true, io)?.into_iter().map(|(text, _)| text).collect())
    }

    fn finish(&self, field: Option<Pattern>, arguments: &mut Vec<String>) -> Outcome<()> {
        if let Some(pattern) = field {
            arguments.extend(self.glob(pattern)?);
        }
        if arguments.len() > MAX_ARGUMENTS {
            return Err(Halt::Abort(format!(
                "A command has more than {MAX_ARGUMENTS} arguments. Use the run tool."
            )));
        }
        Ok(())
    }

    fn segments(&mut self, word: &Word, all_quoted: bool, io: &Io) -> Outcome<Vec<Segment>> {
        let mut segments = Vec::new();
        for piece in word {
            let quoted = all_quoted || piece.quoted;
            let text = match &piece.kind {
                PieceKind::Text(text) => text.clone(),
                PieceKind::Status => self.status.to_string(),
                PieceKind::Substitution(script) => self.substitute(script, io)?,
                PieceKind::Variable(name) => match self.get(name) {
                    None if self.settings.nounset => return Err(self.unbound(name, "unbound variable", io)),
                    value => value.as_deref().unwrap_or_default().to_owned(),
                },
                PieceKind::Conditional { name, or_empty, operator, word } => {
                    match (operator, self.get(name).filter(|value| !(*or_empty && value.is_empty()))) {
                        (Operator::Default | Operator::Required, Some(value)) => value.to_string(),
                        (Operator::Alternative, None) => String::new(),
                        (Operator::Default, None) | (Operator::Alternative, Some(_)) => {
                            segments.extend(self.segments(word, quoted, io)?);
                            String::new()
                        }
                        (Operator::Required, None) => {
                            let message = self.expand_text(word, io)?;
                            return Err(self.unbound(
                                name,
                                if word.is_empty() { "not set" } else { &message },
                                io,
                            ));
                        }
                    }
                }
            };
            self.charge(text.len())?;
            segments.push((text, quoted));
        }
        Ok(segments)
    }

    fn unbound(&self, name: &str, message: &str, io: &Io) -> Halt {
        self.write(&io.err, format!("{name}: {message}\n")).err().unwrap_or(Halt::Exit(1))
    }

    fn substitute(&mut self, script: &Script, io: &Io) -> Outcome<String> {
        let output = Buffer::default();
        let io = Io { out: Sink::Buffer(output.clone()), ..io.clone() };
        self.status = self.in_subshell(|shell| {
            shell.settings.errexit = false;
            shell.run_script(script, &io, false)
        })?;
        self.substitution_status = self.status;
        Ok(String::from_utf8_lossy(&output.take()).trim_end_matches('\n').replace('\0', ""))
    }
}
