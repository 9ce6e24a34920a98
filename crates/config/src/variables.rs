//! The config's `env` block, and `${NAME}` in its strings.

use crate::document::{Node, Place, Value};
use crate::text_file::MAX_BYTES;
use crate::{Diagnostic, Env};

/// Moves the `env` block out of the tree to become the lowest layer of `env`, then fills in every string.
pub(crate) fn apply(
    root: &mut Node,
    env: &mut Env,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    if let Some(block) = root.get_mut("env") {
        substitute(block, env, warnings)?;
        let mut layer = Vec::new();
        take_variables(block, &mut layer, warnings)?;
        env.add_layer(layer);
        if block.children().next().is_none() {
            root.remove("env");
        }
    }
    substitute(root, env, warnings)
}

/// Takes `NAME: value` and `vars: { NAME: value }`, and leaves the block's other keys.
fn take_variables(
    block: &mut Node,
    layer: &mut Vec<(String, String)>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let Value::Table(table) = &mut block.value else {
        return Err(block.place.says("expected an object, as in { NAME: \"value\" }"));
    };
    for (name, mut node) in std::mem::take(table) {
        match node.value {
            _ if name == "vars" => take_variables(&mut node, layer, warnings)?,
            _ if name == "shellEnv" => drop(table.insert(name, node)),
            Value::Text(text) => layer.push((name, text)),
            Value::Number(number) => layer.push((name, number.to_string())),
            Value::Bool(value) => layer.push((name, value.to_string())),
            Value::Unset(variable) => warnings.push(ignored_for_want_of(&node.place, &variable)),
            _ => return Err(node.place.says("expected text in quotes")),
        }
    }
    Ok(())
}

/// A credential that cannot be had is dropped with a warning, so that one unused provider does not stop the
/// rest, and so that the literal `${TOKEN}` never becomes a password.
fn substitute(root: &mut Node, env: &Env, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let mut room = MAX_BYTES;
    let mut overflow = None;
    root.retain(&mut |node| {
        if let Value::Text(text) = &node.value {
            match expand(text, env, &mut room) {
                Ok(text) => node.value = Value::Text(text),
                Err(Failure::Unset(name)) => node.value = Value::Unset(name),
                Err(Failure::TooLarge) => drop(overflow.get_or_insert(node.place.clone())),
            }
        }
        let warning = match &node.value {
            Value::Unset(name) if node.place.is_credential() => ignored_for_want_of(&node.place, name),
            Value::Table(table) if table.contains_key("source") && node.place.is_credential() => {
                node.place.says("ignored: only `source: \"env\"` with an `id` is supported")
            }
            _ => return true,
        };
        warnings.push(warning);
        false
    });
    overflow.map_or(Ok(()), |place| {
        Err(place.says(format!("variables add over {} MiB of text", MAX_BYTES >> 20)))
    })
}

fn ignored_for_want_of(place: &Place, variable: &str) -> Diagnostic {
    place.says(format!("ignored: the variable {variable} is not set"))
}

#[derive(Debug, PartialEq)]
enum Failure {
    Unset(String),
    TooLarge,
}

/// Replaces each `${NAME}`, and turns `$${NAME}` into that text itself. Values are not searched in turn.
fn expand(text: &str, env: &Env, room: &mut usize) -> Result<String, Failure> {
    let mut pieces = text.split("${");
    let mut before = pieces.next().unwrap_or_default();
    let mut expanded = before.to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| is_variable_name(name)) {
            Some(_) if before.ends_with('$') => expanded.extend(["{", piece]),
            Some((name, rest)) => {
                let value = env.get(name).ok_or_else(|| Failure::Unset(name.to_owned()))?;
                *room = room.checked_sub(value.len()).ok_or(Failure::TooLarge)?;
                expanded.extend([value, rest]);
            }
            None => expanded.extend(["${", piece]),
        }
        before = piece;
    }
    Ok(expanded)
}

/// Whether `text` is one `${NAME}` and nothing else.
pub(crate) fn is_reference(text: &str) -> bool {
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable_name)
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_names_in_capitals_once() {
        let env = Env::from_iter([("A", "甲"), ("NESTED", "${A}"), ("PRICE", "5$"), ("EMPTY", "")]);
        let check = |text, expected: Result<&str, Failure>| {
            assert_eq!(expand(text, &env, &mut 20), expected.map(str::to_owned), "{text}");
        };
        check("x${A}y${A}", Ok("x甲y甲"));
        check("$${A} ${A}", Ok("${A} 甲"));
        check("${NESTED}", Ok("${A}"));
        check("${PRICE}${A}", Ok("5$甲"));
        check("$A ${a} ${1A} ${} $${a} ${A", Ok("$A ${a} ${1A} ${} $${a} ${A"));
        check("${EMPTY}", Err(Failure::Unset("EMPTY".into())));
        check("${A}${A}${A}${A}${A}${A}${A}", Err(Failure::TooLarge));
    }
}
