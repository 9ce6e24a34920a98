//! Tells whether a change breaks the syntax of a TypeScript, JavaScript or JSON file. Parsing is a worker's job.
//!
//! A name does not settle the grammar: many a `.json` file has comments. So each name has a ladder of grammars,
//! and a change is held to the strictest that the file met before it.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use oxc::allocator::Allocator;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::calls::{Answer, Call, Fault};
use crate::js::{Position, Sources};
use crate::wire::End;
use crate::worker::Link;
use crate::{Failure, Host, Kind, Limits, MAX_SOURCE_BYTES, Pool, Program, Stream};

/// For all the files of one check.
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// The `.json` files whose readers take comments and trailing commas, by how their names start.
const JSONC_NAMES: [&str; 12] = [
    "tsconfig",
    "jsconfig",
    "deno.",
    "devcontainer.",
    ".devcontainer.",
    ".eslintrc.",
    ".babelrc.",
    "api-extractor.",
    "language-configuration.",
    "tslint.",
    "turbo.",
    "typedoc.",
];
const JSONC_FOLDERS: [&str; 3] = [".vscode", ".zed", ".devcontainer"];

/// A file as it was, if it existed, and as it would be.
#[derive(Debug)]
pub struct Change {
    pub name: String,
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flaw {
    /// The error, its place and the line of source.
    pub diagnostic: String,
    pub parsed_before: bool,
}

/// How one [`Change`] lies in the source of a [`Kind::Syntax`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Packed {
    name: String,
    before: Option<usize>,
    after: usize,
}

pub fn covers(path: &Path) -> bool {
    !ladder(path).is_empty()
}

/// Gives a result for each change, in order. A file that ends its worker costs only its own.
pub async fn check(pool: &Pool, changes: Vec<Change>) -> Vec<Result<Option<Flaw>, Failure>> {
    let (start, mut results, mut waiting) = (Instant::now(), Vec::new(), VecDeque::from(changes));
    while !waiting.is_empty() {
        let Some(time) = TIME_LIMIT.checked_sub(start.elapsed()) else {
            results.extend(waiting.drain(..).map(|_| Err(Failure::TimeLimit(TIME_LIMIT))));
            break;
        };
        let (program, count) = pack(&waiting);
        let (limits, printed) = (Limits { time, ..Limits::default() }, Arc::new(Printed::default()));
        // The program whose changes these are may hold the pool's last place.
        let outcome = pool.run_nested(program, limits, printed.clone(), CancellationToken::new()).await;
        let mut batch: Vec<_> = printed.values::<Option<Flaw>>().into_iter().take(count).map(Ok).collect();
        if batch.len() < count {
            let failure = outcome.err().unwrap_or_else(|| Failure::WorkerDied("it gave no result".into()));
            let is_the_files_doing = matches!(failure, Failure::NestingLimit | Failure::MemoryLimit(_));
            batch.resize(if is_the_files_doing { batch.len() + 1 } else { count }, Err(failure));
        }
        waiting.drain(..batch.len());
        results.extend(batch);
    }
    results
}

/// The first changes that fit one program, and how many those are.
fn pack(changes: &VecDeque<Change>) -> (Program, usize) {
    let (mut files, mut source) = (Vec::new(), Vec::new());
    for Change { name, before, after } in changes {
        let old = before.as_deref().unwrap_or_default();
        if !files.is_empty() && source.len() + old.len() + after.len() > MAX_SOURCE_BYTES {
            break;
        }
        source.extend_from_slice(old);
        source.extend_from_slice(after);
        files.push(Packed { name: name.clone(), before: before.as_ref().map(Vec::len), after: after.len() });
    }
    let count = files.len();
    (Program { kind: Kind::Syntax(files), source, ..Program::default() }, count)
}

/// A host that grants nothing.
#[derive(Default)]
pub(crate) struct Printed(Mutex<Vec<u8>>);

impl Printed {
    pub fn values<T: DeserializeOwned>(&self) -> Vec<T> {
        let printed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        serde_json::Deserializer::from_slice(&printed).into_iter().map_while(Result::ok).collect()
    }
}

#[async_trait]
impl Host for Printed {
    async fn call(&self, _: Call, _: Vec<u8>) -> Result<Answer, Fault> {
        Err(Fault::new("EACCES", "a parser makes no calls"))
    }

    async fn output(&self, _: Stream, bytes: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(bytes);
    }
}

/// The worker's side: prints each file's result as soon as it is known.
pub(crate) fn run(link: &Link, files: &[Packed], mut source: &[u8]) -> End {
    let mut take = |length| {
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(source.split_off(..length).unwrap_or_default());
        (text, is_garbled)
    };
    for Packed { name, before, after } in files {
        let ((before, was_garbled), (after, is_garbled)) = (before.map(&mut take).unzip(), take(*after));
        let flaw = examine(name, before.as_deref(), &after).or_else(|| {
            let diagnostic = "SyntaxError: the text is not UTF-8".to_owned();
            (is_garbled && was_garbled == Some(false)).then_some(Flaw { diagnostic, parsed_before: true })
        });
        let line = format!("{}\n", serde_json::json!(flaw));
        if let Err(error) = link.output(Stream::Stdout, line.as_bytes()) {
            return End::Error(error.to_string());
        }
    }
    End::Exit(0)
}

fn examine(name: &str, before: Option<&str>, after: &str) -> Option<Flaw> {
    let ladder = ladder(Path::new(name));
    let strictest = ladder.first()?.parse(after).err()?;
    let met = before.and_then(|before| ladder.iter().find(|grammar| grammar.parse(before).is_ok()));
    let Mistake { message, offset } = match met {
        Some(grammar) => grammar.parse(after).err()?,
        None => strictest,
    };
    let mut sources = Sources::default();
    sources.add(name, after.to_owned(), None);
    let diagnostic =
        sources.report(&format!("SyntaxError: {message}"), &Position::at(after, offset).frame(name));
    Some(Flaw { diagnostic, parsed_before: met.is_some() })
}

#[derive(Clone, Copy)]
enum Grammar {
    Json,
    Jsonc,
    Json5,
    /// With `early_errors`, also what stops a file from loading though it parses, such as a name declared twice.
    Script {
        language: SourceType,
        early_errors: bool,
    },
}

struct Mistake {
    message: String,
    offset: usize,
}

/// The grammars that a file of this name may follow, the strictest first.
fn ladder(path: &Path) -> Vec<Grammar> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let takes_comments = || {
        JSONC_NAMES.iter().any(|start| name.starts_with(start))
            || JSONC_FOLDERS.iter().any(|folder| path.parent().is_some_and(|parent| parent.ends_with(folder)))
    };
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("json") if !takes_comments() => vec![Grammar::Json, Grammar::Jsonc, Grammar::Json5],
        Some("json" | "jsonc") => vec![Grammar::Jsonc, Grammar::Json5],
        Some("json5") => vec![Grammar::Json5],
        _ => SourceType::from_path(&name).map_or(Vec::new(), |language| {
            // Much JSX lives in `.js` files.
            let language = if language.is_javascript() { language.with_jsx(true) } else { language };
            [true, false].map(|early_errors| Grammar::Script { language, early_errors }).into()
        }),
    }
}

impl Grammar {
    fn parse(self, text: &str) -> Result<(), Mistake> {
        match self {
            Self::Json => parse_json(text),
            Self::Jsonc | Self::Json5 => parse_dialect(text, self),
            Self::Script { language, early_errors } => {
                let parse_as = |source_type| parse_script(text, source_type, early_errors);
                let Err(as_module) = parse_as(language.with_module(true)) else { return Ok(()) };
                if language.is_module() {
                    return Err(as_module);
                }
                // The reading that gets further is the one that was meant.
                parse_as(language.with_commonjs(true)).map_err(|as_script| {
                    if as_script.offset > as_module.offset { as_script } else { as_module }
                })
            }
        }
    }
}

fn parse_json(text: &str) -> Result<(), Mistake> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(()) };
    // That parser is the stricter, but this one knows a comment or a trailing comma by name.
    parse_dialect(text, Grammar::Json)?;
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = (lines_before.map(str::len).sum::<usize>() + error.column()).saturating_sub(1);
    let described = error.to_string();
    let message = described.rsplit_once(" at line ").map_or(&*described, |(message, _)| message);
    Err(Mistake { message: message.to_owned(), offset })
}

fn parse_dialect(text: &str, grammar: Grammar) -> Result<(), Mistake> {
    let (is_loose, is_json5) = (!matches!(grammar, Grammar::Json), matches!(grammar, Grammar::Json5));
    let options = jsonc_parser::ParseOptions {
        allow_comments: is_loose,
        allow_trailing_commas: is_loose,
        allow_missing_commas: false,
        allow_loose_object_property_names: is_json5,
        allow_single_quoted_strings: is_json5,
        allow_hexadecimal_numbers: is_json5,
        allow_unary_plus_numbers: is_json5,
        allow_bare_decimal_point_numbers: is_json5,
        allow_non_finite_numbers: is_json5,
        allow_extended_string_escapes: is_json5,
    };
    match jsonc_parser::parse_to_value(text, &options) {
        Ok(Some(_)) => Ok(()),
        Ok(None) => Err(Mistake { message: "the file holds no value".to_owned(), offset: 0 }),
        Err(error) => Err(Mistake { message: error.kind().to_string(), offset: error.range().start }),
    }
}

fn parse_script(text: &str, source_type: SourceType, early_errors: bool) -> Result<(), Mistake> {
    let allocator = Allocator::default();
    let options = ParseOptions { parse_regular_expression: early_errors, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, text, source_type).with_options(options).parse();
    let mut error = parsed.diagnostics.errors().next().cloned();
    if error.is_none() && early_errors {
        let checked = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
        error = checked.diagnostics.errors().next().cloned();
    }
    let Some(error) = error else { return Ok(()) };
    // An error with two labels, such as a second declaration of a name, happens at the later one.
    let offset = error.labels.iter().map(|label| label.offset() as usize).max().unwrap_or(0);
    Err(Mistake { message: error.message.to_string(), offset })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn real_dialects_are_sound() {
        for (name, text) in [
            ("a.ts", "const n = <number>(await f()); enum E { A }\n@sealed class C {}"),
            ("a.tsx", "export const A = <T,>(p: T) => <b>{p as string}</b>;"),
            ("A.JS", "export default () => <a href='x' />;"),
            ("a.js", "#!/usr/bin/env node\nif (done) return;\nwith (a) { var await = 010; }"),
            ("a.cts", "import fs = require('fs');\nexport = fs;"),
            ("a.d.ts", "export const a: number;\nexport function f(): void;\nexport function f(a: 1): void;"),
            ("a.json", r#"{"big": 1e999, "half": "\ud83d"}"#),
            ("tsconfig.app.json", "{ // why\n \"a\": [1,], }"),
            ("app/.vscode/settings.json", "/* why */ {}"),
            ("a.json5", "{ a: 'b' }"),
        ] {
            assert_eq!(examine(name, None, text), None, "{name}");
        }
    }

    #[test]
    fn a_change_is_held_to_the_strictest_grammar_that_the_file_met() {
        for (name, before, after, is_refused) in [
            ("a.json", "{}", "{} // why", Some(true)),
            ("a.json", "{} // why", "[1,] // why", None),
            ("a.json", "{} // why", "[1 2] // why", Some(true)),
            ("a.json", "{a: 1}", "{a: 2}", None),
            ("a.json", "", "{", Some(false)),
            ("a.json", "{}", "", Some(true)),
            ("a.js", "let a;", "let a; let a;", Some(true)),
            ("a.js", "let a; let a;", "let a; let a; (", Some(true)),
            ("a.js", "", "let a: number;", Some(true)),
            ("a.mjs", "", "return;", Some(true)),
            ("a.ts", "(", "((", Some(false)),
        ] {
            let flaw = examine(name, Some(before), after);
            assert_eq!(flaw.map(|flaw| flaw.parsed_before), is_refused, "{before:?} to {after:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_flaw_has_a_place(
            name in "a\\.(ts|tsx|js|json|jsonc)",
            text in "[\\[\\]{}\"'`<>/\\\\,:a1 设😀\r\n]{0,24}",
        ) {
            if let Some(flaw) = examine(&name, None, &text) {
                prop_assert!(flaw.diagnostic.contains(&format!("at {name}:")), "{}", flaw.diagnostic);
            }
        }
    }
}
