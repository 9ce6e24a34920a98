//! Turns a TypeScript or JavaScript file into code for QuickJS. Types are removed, not checked.

use std::path::Path;

use oxc::allocator::Allocator;
use oxc::ast::ast::{ArrowFunctionExpression, AwaitExpression, ForOfStatement, Function};
use oxc::ast_visit::{Visit, walk};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::{Diagnostics, OxcDiagnostic};
use oxc::parser::{ParseOptions, Parser, ParserReturn};
use oxc::semantic::{ScopeFlags, Scoping, SemanticBuilder};
use oxc::span::SourceType;
use oxc::syntax::module_record::{ImportImportName, ModuleRecord};
use oxc::transformer::{TransformOptions, Transformer};
use serde::Serialize;

use super::landmarks;
use super::sources::{Mapping, Position, Sources};
use crate::run::{Failure, MAX_SOURCE_BYTES};

/// What Node gives a CommonJS file. ES modules get them too, since models mix the two styles.
const COMMON_JS_NAMES: [&str; 5] = ["exports", "require", "module", "__filename", "__dirname"];

/// Mirrored in `guest/src/core/engine.ts`.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Compiled {
    /// An ES module.
    Module {
        code: String,
        imports: Vec<Import>,
    },
    /// A function that takes [`COMMON_JS_NAMES`] and returns the body, which is thus free to declare them too.
    CommonJs {
        code: String,
        imports: Vec<Import>,
    },
    Invalid {
        message: String,
        frame: String,
    },
}

/// Where a module or one of its exports is asked for. The engine's errors about them name no line.
#[derive(Serialize)]
pub struct Import {
    specifier: String,
    name: Option<String>,
    frame: String,
}

/// Also adds the file to `sources`, so that errors can point into it.
pub fn compile(path: &str, source: &[u8], sources: &mut Sources) -> Compiled {
    if source.len() > MAX_SOURCE_BYTES {
        return Compiled::Invalid {
            message: format!("{path}: {}", Failure::SourceLimit),
            frame: String::new(),
        };
    }
    let (text, ..) = encoding_rs::UTF_8.decode(source);
    let (compiled, generated) =
        transform(path, &text).unwrap_or_else(|error| (invalid(path, &text, &error), None));
    sources.add(path, text.into_owned(), generated);
    compiled
}

type Generated = (String, Vec<Mapping>);

fn transform(path: &str, text: &str) -> Result<(Compiled, Option<Generated>), OxcDiagnostic> {
    let allocator = Allocator::default();
    let ParserReturn { mut program, module_record, diagnostics, .. } = parse(&allocator, path, text);
    first_error(&diagnostics)?;
    let checked = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&program);
    first_error(&checked.diagnostics)?;
    let scoping = checked.semantic.into_scoping();

    // Either opening is one line, by which the mappings are shifted.
    let is_module = program.source_type.is_module();
    let (opening, closing) = match is_module {
        true => (module_opening(path, &scoping), ""),
        false => (format!("({}) => function () {{", COMMON_JS_NAMES.join(", ")), "}"),
    };

    if program.source_type.is_typescript() {
        let transformer = Transformer::new(&allocator, Path::new(path), &TransformOptions::default());
        first_error(&transformer.build_with_scoping(scoping, &mut program).diagnostics)?;
    }
    landmarks::add(&allocator, &mut program);
    program.hashbang = None;
    let options = CodegenOptions {
        source_map_path: Some(path.into()),
        comments: CommentOptions::disabled(),
        // Indenting deeply nested code would take quadratic space.
        indent_width: 0,
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);
    let mappings = printed.map.iter().flat_map(|map| map.get_tokens()).map(|token| Mapping {
        generated: Position { line: token.get_dst_line() + 1, column: token.get_dst_col() },
        original: Position { line: token.get_src_line(), column: token.get_src_col() },
    });

    let code = format!("{opening}\n{}{closing}", printed.code);
    let generated = (code.clone(), mappings.collect());
    let imports = imports(path, text, &module_record);
    let compiled =
        if is_module { Compiled::Module { code, imports } } else { Compiled::CommonJs { code, imports } };
    Ok((compiled, Some(generated)))
}

/// A file is an ES module if its name or its syntax says so, and otherwise CommonJS, which need not be strict.
fn parse<'a>(allocator: &'a Allocator, path: &str, text: &'a str) -> ParserReturn<'a> {
    let extension = Path::new(path).extension().unwrap_or_default().to_ascii_lowercase();
    let is_javascript = ["js", "mjs", "cjs"].iter().any(|known| extension == *known);
    let language = if is_javascript { SourceType::mjs() } else { SourceType::ts() };
    let options = ParseOptions { parse_regular_expression: true, ..ParseOptions::default() };
    let parse_as = |source_type| Parser::new(allocator, text, source_type).with_options(options).parse();

    let module = parse_as(language.with_module(true));
    let mut top_level = TopLevelAwait(false);
    top_level.visit_program(&module.program);
    if top_level.0 || module.module_record.has_module_syntax || extension == "mjs" || extension == "mts" {
        return module;
    }
    // After a fatal error nothing is known of the file, and the error to show is not one about `await`.
    let script = parse_as(language.with_commonjs(true));
    if module.panicked && script.diagnostics.has_errors() { module } else { script }
}

struct TopLevelAwait(bool);

impl<'a> Visit<'a> for TopLevelAwait {
    fn visit_await_expression(&mut self, _: &AwaitExpression<'a>) {
        self.0 = true;
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        self.0 |= statement.r#await;
        walk::walk_for_of_statement(self, statement);
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}
}

/// Fills in `import.meta`, and declares those of the CommonJS names that the module uses and does not define.
fn module_opening(path: &str, scoping: &Scoping) -> String {
    let is_used =
        |name: &&str| scoping.root_unresolved_references().keys().any(|used| used.as_str() == *name);
    let names: Vec<_> = COMMON_JS_NAMES.into_iter().filter(is_used).collect();
    let path = serde_json::Value::from(path);
    format!("var {{ {} }} = __moltbot.enter(import.meta, {path});", names.join(", "))
}

fn imports(path: &str, text: &str, record: &ModuleRecord) -> Vec<Import> {
    let import = |specifier: &str, name: Option<&str>, offset: u32| Import {
        specifier: specifier.into(),
        name: name.map(Into::into),
        frame: Position::at(text, offset as usize).frame(path),
    };
    let modules = record
        .requested_modules
        .iter()
        .filter_map(|(specifier, requests)| Some(import(specifier, None, requests.first()?.span.start)));
    let names = record.import_entries.iter().filter_map(|entry| match &entry.import_name {
        ImportImportName::Name(name) => {
            Some(import(&entry.module_request.name, Some(&name.name), name.span.start))
        }
        ImportImportName::Default(span) => {
            Some(import(&entry.module_request.name, Some("default"), span.start))
        }
        ImportImportName::NamespaceObject => None,
    });
    // Only a literal can match the specifier that the engine reports.
    let dynamic = record.dynamic_imports.iter().map(|dynamic| {
        let literal = dynamic.module_request.source_text(text);
        import(literal.trim_matches(['"', '\'', '`']), None, dynamic.module_request.start)
    });
    modules.chain(names).chain(dynamic).collect()
}

fn first_error(diagnostics: &Diagnostics) -> Result<(), OxcDiagnostic> {
    diagnostics.errors().next().cloned().map_or(Ok(()), Err)
}

fn invalid(path: &str, text: &str, error: &OxcDiagnostic) -> Compiled {
    // An error with two labels, such as a second declaration of a name, happens at the later one.
    let offset = error.labels.iter().map(|label| label.offset() as usize).max().unwrap_or(0);
    let message = match &error.help {
        Some(help) => format!("{} ({help})", error.message),
        None => error.message.to_string(),
    };
    Compiled::Invalid { message, frame: Position::at(text, offset).frame(path) }
}
