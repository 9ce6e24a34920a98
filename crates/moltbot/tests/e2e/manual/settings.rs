//! The doc comments of the structs that the config is read into. The schema has their keys but not their words.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use syn::{
    Attribute, Expr, ExprLit, GenericArgument, Item, ItemStruct, Lit, LitStr, PathArguments, Token, Type,
};

use super::{checkout, files};

const SOURCES: [&str; 3] = ["crates/config/src", "crates/models/src", "crates/policy/src"];

pub struct Settings(Vec<Struct>);

#[derive(PartialEq)]
pub struct Struct {
    file: PathBuf,
    name: String,
    pub fields: Vec<Field>,
}

#[derive(PartialEq)]
pub struct Field {
    pub key: String,
    pub aliases: Vec<String>,
    /// The first paragraph of its doc comment. Any further ones are for those who read the code.
    pub meaning: String,
    file: PathBuf,
    type_name: String,
}

impl Settings {
    pub fn read() -> Self {
        let mut structs = Vec::new();
        for file in SOURCES.iter().flat_map(|folder| files(&checkout().join(folder), "rs")) {
            for item in syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap().items {
                if let Item::Struct(item) = item {
                    structs.extend(Struct::of(&item, &file));
                }
            }
        }
        Self(structs)
    }

    /// The struct that reads these keys. Where several have the same ones, the field that holds it decides.
    pub fn reading(&self, keys: &Map<String, Value>, holder: Option<&Field>) -> &Struct {
        let candidates =
            self.0.iter().filter(|it| it.fields.iter().all(|field| keys.contains_key(&field.key)));
        let best = candidates.max_by_key(|it| {
            (it.fields.len(), holder.map(|holder| (holder.type_name == it.name, holder.file == it.file)))
        });
        best.unwrap_or_else(|| panic!("no struct in {SOURCES:?} reads {keys:?}"))
    }
}

impl Struct {
    fn of(item: &ItemStruct, file: &Path) -> Option<Self> {
        let is_read_by_key = !options(&item.attrs, "derive", "Deserialize").is_empty()
            && ["from", "try_from"].iter().all(|name| options(&item.attrs, "serde", name).is_empty());
        if !is_read_by_key || item.fields.is_empty() {
            return None;
        }
        let is_camel = options(&item.attrs, "serde", "rename_all") == ["camelCase"];
        let field = |field: &syn::Field| {
            let name = field.ident.as_ref()?.to_string();
            let name = if is_camel { camel_case(&name) } else { name };
            Some(Field {
                key: options(&field.attrs, "serde", "rename").pop().unwrap_or(name),
                aliases: options(&field.attrs, "serde", "alias"),
                meaning: first_paragraph(&field.attrs),
                file: file.to_owned(),
                type_name: innermost_name(&field.ty),
            })
        };
        let fields = item.fields.iter().map(field).collect::<Option<_>>()?;
        Some(Self { file: file.to_owned(), name: item.ident.to_string(), fields })
    }
}

/// Each value of `name` in `#[attribute(name = "value")]`. It is empty for a bare `name`.
fn options(attributes: &[Attribute], attribute: &str, name: &str) -> Vec<String> {
    let mut values = Vec::new();
    for found in attributes.iter().filter(|it| it.path().is_ident(attribute)) {
        let parsed = found.parse_nested_meta(|meta| {
            let has_value = meta.input.peek(Token![=]);
            let value = if has_value { meta.value()?.parse::<LitStr>()?.value() } else { String::new() };
            if meta.path.segments.last().is_some_and(|it| it.ident == name) {
                values.push(value);
            }
            Ok(())
        });
        parsed.unwrap();
    }
    values
}

fn first_paragraph(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|it| it.path().is_ident("doc")).filter_map(|it| {
        match &it.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        }
    });
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `Entry`, for `Option<BTreeMap<String, Entry>>`.
fn innermost_name(written: &Type) -> String {
    let Type::Path(path) = written else { return String::new() };
    let last = path.path.segments.last().unwrap();
    if let PathArguments::AngleBracketed(arguments) = &last.arguments
        && let Some(GenericArgument::Type(inner)) = arguments.args.last()
    {
        return innermost_name(inner);
    }
    last.ident.to_string()
}

fn camel_case(name: &str) -> String {
    let mut letters = name.chars();
    let mut key = String::new();
    while let Some(letter) = letters.next() {
        key.extend(if letter == '_' {
            letters.next().map(|it| it.to_ascii_uppercase())
        } else {
            Some(letter)
        });
    }
    key
}
