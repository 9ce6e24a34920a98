//! The JSON Schemas of a plugin's settings and of its tools' arguments.

use boon::{Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const LOCATION: &str = "plugin:///schema.json";
const MAX_PROBLEMS: usize = 5;

/// It is compiled for each use, so that a turn pays only for the tools that it calls.
#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct Schema(Map<String, Value>);

impl Default for Schema {
    fn default() -> Self {
        Self(Map::from_iter([("type".to_owned(), json!("object"))]))
    }
}

impl Schema {
    pub fn to_json(&self) -> Value {
        self.0.clone().into()
    }

    /// Returns `given` with the defaults of the properties that it lacks, or says what is wrong with it.
    pub fn admit(&self, given: Value) -> Result<Value, String> {
        let mut value = if given.is_null() { json!({}) } else { given };
        if let (Value::Object(fields), Some(Value::Object(properties))) =
            (&mut value, self.0.get("properties"))
        {
            for (name, property) in properties {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
        }
        let (schemas, index) = self.compile()?;
        let mut problems = Vec::new();
        if let Err(error) = schemas.validate(&value, index) {
            collect(&error, &mut problems);
        }
        problems.truncate(MAX_PROBLEMS);
        if problems.is_empty() { Ok(value) } else { Err(problems.join("; ")) }
    }

    pub(crate) fn compile(&self) -> Result<(Schemas, SchemaIndex), String> {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        // The default loader would follow a `$ref` into any file.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let invalid = |error: boon::CompileError| format!("the schema is not valid: {error:#}");
        compiler.add_resource(LOCATION, self.to_json()).map_err(invalid)?;
        let index = compiler.compile(LOCATION, &mut schemas).map_err(invalid)?;
        Ok((schemas, index))
    }
}

fn collect(error: &ValidationError<'_, '_>, problems: &mut Vec<String>) {
    if !error.causes.is_empty() {
        return error.causes.iter().for_each(|cause| collect(cause, problems));
    }
    // The library's words for these two quote the value, which may be a key.
    let problem = match &error.kind {
        ErrorKind::Pattern { want, .. } => format!("must match {want}"),
        ErrorKind::Format { want, .. } => format!("must be a valid {want}"),
        kind => kind.to_string(),
    };
    problems.push(match error.instance_location.to_string().strip_prefix('/') {
        Some(place) => format!("{}: {problem}", place.replace('/', ".")),
        None => problem,
    });
}
