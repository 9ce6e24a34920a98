//! Words: quotes, variables and substitutions.

use brush_parser::word::{
    self, Parameter, ParameterExpr as Expr, ParameterTestType, SpecialParameter, TildeExpr, WordPiece,
    WordPieceWithSource,
};

use super::lower::{Lowering, options};
use super::{Operator, Parsed, Piece, PieceKind, Refusal, Script, Word, malformed, nesting, unsupported};
use crate::exec::commands::{Escapes, unescape};

/// Variables whose values only a shell makes up. Left empty, they would quietly give wrong results.
const SHELL_VARIABLES: &[&str] =
    &["BASH_SOURCE", "EPOCHSECONDS", "LINENO", "PIPESTATUS", "RANDOM", "SECONDS"];
const MAX_SHOWN_CHARS: usize = 60;

impl Lowering {
    pub fn word(&mut self, text: &str) -> Parsed<Word> {
        self.pieces(&word::parse(text, &options()).map_err(malformed)?, text, false)
    }

    /// Text in which quotes are ordinary characters, as in a here-document.
    pub fn document(&mut self, text: &str) -> Parsed<Word> {
        nesting::check_word(text, true)?;
        self.pieces(&word::parse_heredoc(text, &options()).map_err(malformed)?, text, true)
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], source: &str, quoted: bool) -> Parsed<Word> {
        let mut word = Vec::new();
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).unwrap_or(source);
            let refuse = |what: &str| {
                unsupported(format!("{what} `{}`", written.chars().take(MAX_SHOWN_CHARS).collect::<String>()))
            };
            let (kind, quoted) = match piece {
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    word.extend(self.pieces(inner, source, true)?);
                    // Quotes make a word even when they hold nothing.
                    if !inner.is_empty() {
                        continue;
                    }
                    (PieceKind::Text(String::new()), true)
                }
                WordPiece::Text(text) => (PieceKind::Text(text.replace("\\\n", "")), quoted),
                WordPiece::SingleQuotedText(text) => (PieceKind::Text(text.clone()), true),
                WordPiece::EscapeSequence(text) => (PieceKind::Text(text.chars().skip(1).collect()), true),
                WordPiece::AnsiCQuotedText(text) => {
                    (PieceKind::Text(String::from_utf8_lossy(&unescape(text, Escapes::C)).into_owned()), true)
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => (PieceKind::Variable("HOME".into()), true),
                WordPiece::TildeExpansion(_) => return refuse("the folder name"),
                WordPiece::ParameterExpansion(expression) => match self.parameter(expression, quoted)? {
                    Some(kind) => (kind, quoted),
                    None => return refuse("the expansion"),
                },
                WordPiece::CommandSubstitution(text) => {
                    (PieceKind::Substitution(self.substitution(text)?), quoted)
                }
                WordPiece::BackquotedCommandSubstitution(_) => {
                    (PieceKind::Substitution(self.script(&between_backticks(written, quoted))?), quoted)
                }
                WordPiece::ArithmeticExpression(_) => return refuse("arithmetic, as in"),
            };
            word.push(Piece { kind, quoted });
        }
        Ok(word)
    }

    fn substitution(&mut self, text: &str) -> Parsed<Script> {
        self.script(text).map_err(|refusal| match refusal {
            // brush ends the substitution at the first `)` that it cannot pair, even in a here-document.
            Refusal::Malformed(cause) if text.contains("<<") => malformed(format!(
                "{cause}. A here-document inside `$(…)` cannot hold a lone `)`; write the text to a file first"
            )),
            other => other,
        })
    }

    fn parameter(&mut self, expression: &Expr, quoted: bool) -> Parsed<Option<PieceKind>> {
        let (parameter, test, operator, text) = match expression {
            Expr::Parameter {
                parameter: Parameter::Special(SpecialParameter::LastExitStatus),
                indirect: false,
            } => {
                return Ok(Some(PieceKind::Status));
            }
            Expr::Parameter { parameter, indirect: false } => {
                return Ok(name_of(parameter).map(PieceKind::Variable));
            }
            Expr::UseDefaultValues { parameter, indirect: false, test_type, default_value } => {
                (parameter, test_type, Operator::Default, default_value)
            }
            Expr::UseAlternativeValue { parameter, indirect: false, test_type, alternative_value } => {
                (parameter, test_type, Operator::Alternative, alternative_value)
            }
            Expr::IndicateErrorIfNullOrUnset { parameter, indirect: false, test_type, error_message } => {
                (parameter, test_type, Operator::Required, error_message)
            }
            _ => return Ok(None),
        };
        let text = text.as_deref().unwrap_or_default();
        let word = if quoted && !text.contains('"') { self.document(text)? } else { self.word(text)? };
        let or_empty = matches!(test, ParameterTestType::UnsetOrNull);
        Ok(name_of(parameter).map(|name| PieceKind::Conditional { name, or_empty, operator, word }))
    }
}

fn name_of(parameter: &Parameter) -> Option<String> {
    match parameter {
        Parameter::Named(name) if !SHELL_VARIABLES.contains(&name.as_str()) => Some(name.clone()),
        _ => None,
    }
}

/// The command in `` `…` ``, less the backslashes that only served to get it there.
fn between_backticks(written: &str, quoted: bool) -> String {
    let mut chars = written.chars().skip(1).peekable();
    let mut command = String::new();
    while let Some(next) = chars.next() {
        let escapes =
            |escaped: &char| next == '\\' && ("$`\\".contains(*escaped) || quoted && *escaped == '"');
        command.push(chars.next_if(escapes).unwrap_or(next));
    }
    command.pop();
    command
}
