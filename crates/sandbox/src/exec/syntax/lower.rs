//! Lists, pipelines, commands and redirects. All else is refused by name.

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoFileRedirectKind as Kind,
    IoFileRedirectTarget as Target, IoRedirect,
};
use brush_parser::{ParserOptions, parse_tokens, uncached_tokenize_str};

use super::braces::Braces;
use super::{
    Command, Condition, Descriptor, Parsed, Piece, Redirect, Refusal, Script, Step, Word, literal, malformed,
    nesting, unsupported,
};

/// Built-ins of a shell that run text as code or steer it in ways that exec does not follow.
const SHELL_ONLY: &[&str] = &[
    ".",
    "alias",
    "bg",
    "declare",
    "disown",
    "eval",
    "exec",
    "fg",
    "getopts",
    "jobs",
    "let",
    "local",
    "mapfile",
    "popd",
    "pushd",
    "read",
    "readarray",
    "readonly",
    "return",
    "shift",
    "shopt",
    "source",
    "trap",
    "typeset",
    "ulimit",
    "umask",
    "wait",
];
const PROCESS_SUBSTITUTION: &str = "process substitution, `<(…)` or `>(…)`";

#[derive(Default)]
pub struct Lowering {
    braces: Braces,
    /// How many substitutions surround the text at hand.
    depth: usize,
}

pub fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

impl Lowering {
    pub fn script(&mut self, text: &str) -> Parsed<Script> {
        if self.depth > nesting::MAX_DEPTH {
            return Err(nesting::too_deep());
        }
        nesting::check_line(text)?;
        // A here-document's closing tag needs its line end.
        let tokens =
            uncached_tokenize_str(&format!("{text}\n"), &options().tokenizer_options()).map_err(malformed)?;
        nesting::check_tokens(&tokens)?;
        let program = parse_tokens(&tokens, &options()).map_err(malformed)?;

        self.depth += 1;
        let mut script = Vec::new();
        for ast::CompoundListItem(list, separator) in
            program.complete_commands.iter().flat_map(|list| &list.0)
        {
            if matches!(separator, ast::SeparatorOperator::Async) {
                return Err(Refusal::Ampersand);
            }
            script.push(self.step(Condition::Always, &list.first)?);
            for next in &list.additional {
                script.push(match next {
                    ast::AndOr::And(pipeline) => self.step(Condition::Success, pipeline)?,
                    ast::AndOr::Or(pipeline) => self.step(Condition::Failure, pipeline)?,
                });
            }
        }
        self.depth -= 1;
        Ok(script)
    }

    fn step(&mut self, condition: Condition, pipeline: &ast::Pipeline) -> Parsed<Step> {
        if pipeline.timed.is_some() {
            return unsupported("`time`");
        }
        let commands = pipeline.seq.iter().map(|command| match command {
            ast::Command::Simple(command) => self.command(command),
            ast::Command::Compound(compound, _) => unsupported(name_of(compound)),
            ast::Command::Function(_) => unsupported("functions"),
            ast::Command::ExtendedTest(..) => unsupported("`[[ … ]]`, only `[ … ]`"),
        });
        Ok(Step { condition, negated: pipeline.bang, commands: commands.collect::<Parsed<_>>()? })
    }

    fn command(&mut self, simple: &ast::SimpleCommand) -> Parsed<Command> {
        let mut command = Command::default();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => command.assignments.push(self.assignment(assignment)?),
                other => self.item(other, &mut command)?,
            }
        }
        if let Some(name) = &simple.word_or_name {
            if SHELL_ONLY.contains(&name.value.as_str()) {
                return unsupported(format!("the built-in `{}`", name.value));
            }
            self.argument(name, &mut command)?;
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut command)?;
        }
        Ok(command)
    }

    fn item(&mut self, item: &Item, command: &mut Command) -> Parsed<()> {
        match item {
            // The value in `export A=$B` is one word, as in any assignment.
            Item::AssignmentWord(assignment, _)
                if command.words.first().and_then(|name| literal(name)) == Some("export") =>
            {
                let (name, value) = self.assignment(assignment)?;
                let value = value.into_iter().map(|piece| Piece { quoted: true, ..piece });
                command.words.push([Piece::quoted(name + "=")].into_iter().chain(value).collect());
                Ok(())
            }
            // As in `make PREFIX=~/x`.
            Item::AssignmentWord(
                ast::Assignment { name, value: ast::AssignmentValue::Scalar(value), append: false, .. },
                _,
            ) if value.value.starts_with('~') => {
                command.words.push(
                    [Piece::quoted(format!("{name}="))].into_iter().chain(self.word(&value.value)?).collect(),
                );
                Ok(())
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => self.argument(word, command),
            Item::IoRedirect(redirect) => self.redirect(redirect, &mut command.redirects),
            Item::ProcessSubstitution(..) => unsupported(PROCESS_SUBSTITUTION),
        }
    }

    fn argument(&mut self, word: &ast::Word, command: &mut Command) -> Parsed<()> {
        for text in self.braces.expand(&word.value)? {
            command.words.push(self.word(&text)?);
        }
        Ok(())
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Parsed<(String, Word)> {
        match (&assignment.name, &assignment.value) {
            (ast::AssignmentName::VariableName(name), _) if name == "IFS" => unsupported("setting IFS"),
            (ast::AssignmentName::VariableName(name), ast::AssignmentValue::Scalar(value)) => {
                let before = if assignment.append { format!("${{{name}-}}") } else { String::new() };
                Ok((name.clone(), self.word(&(before + &value.value))?))
            }
            _ => unsupported("arrays"),
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect, into: &mut Vec<Redirect>) -> Parsed<()> {
        let lowered = match redirect {
            IoRedirect::File(_, _, Target::ProcessSubstitution(..)) => {
                return unsupported(PROCESS_SUBSTITUTION);
            }
            IoRedirect::File(None | Some(0), Kind::Read, Target::Filename(path)) => {
                Redirect::Read(self.word(&path.value)?)
            }
            IoRedirect::File(
                from,
                kind @ (Kind::Write | Kind::Clobber | Kind::Append),
                Target::Filename(path),
            ) => {
                let (from, path) = (descriptor(&from.unwrap_or(1).to_string())?, self.word(&path.value)?);
                Redirect::Write { from, path, append: matches!(kind, Kind::Append) }
            }
            IoRedirect::File(from, Kind::DuplicateOutput, to) => Redirect::Duplicate {
                from: descriptor(&from.unwrap_or(1).to_string())?,
                to: descriptor(&to.to_string())?,
            },
            IoRedirect::OutputAndError(path, append) => {
                into.push(Redirect::Write {
                    from: Descriptor::Out,
                    path: self.word(&path.value)?,
                    append: *append,
                });
                Redirect::Duplicate { from: Descriptor::Err, to: Descriptor::Out }
            }
            IoRedirect::HereDocument(None | Some(0), here) if here.requires_expansion => {
                Redirect::Text(self.document(&here.doc.value)?)
            }
            IoRedirect::HereDocument(None | Some(0), here) => {
                Redirect::Text(vec![Piece::quoted(&here.doc.value)])
            }
            IoRedirect::HereString(None | Some(0), word) => {
                Redirect::Text(self.word(&word.value)?.into_iter().chain([Piece::quoted("\n")]).collect())
            }
            _ => return unsupported(format!("the redirect `{redirect}`")),
        };
        into.push(lowered);
        Ok(())
    }
}

fn descriptor(number: &str) -> Parsed<Descriptor> {
    match number {
        "1" => Ok(Descriptor::Out),
        "2" => Ok(Descriptor::Err),
        _ => unsupported(format!("redirecting output with the descriptor `{number}`")),
    }
}

fn name_of(compound: &Compound) -> &'static str {
    match compound {
        Compound::Arithmetic(_) => "arithmetic, `((…))`",
        Compound::ArithmeticForClause(_) | Compound::ForClause(_) => "`for` loops",
        Compound::WhileClause(_) => "`while` loops",
        Compound::UntilClause(_) => "`until` loops",
        Compound::BraceGroup(_) => "groups, `{ …; }`",
        Compound::Subshell(_) => "subshells, `(…)`",
        Compound::CaseClause(_) => "`case`",
        Compound::IfClause(_) => "`if`, only `&&` and `||`",
        Compound::Coprocess(_) => "`coproc`",
    }
}
