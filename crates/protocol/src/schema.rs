//! The JSON Schema of the protocol, generated from its types.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::{Connect, Event, Frame, Method, Role, Scope};

/// Collects the methods and events of a gateway into one JSON Schema (draft 7).
///
/// The document's root describes a [`Frame`]. Beside it, `methods` has the schemas of each method's `params` and
/// `result`, and `events` that of each event's payload.
///
/// ```
/// use moltbot_protocol::{Health, Schema, Scope, Tick};
///
/// let mut schema = Schema::new();
/// schema.method::<Health>(Some(&Scope::Read));
/// schema.event::<Tick>();
/// assert_eq!(schema.finish()["methods"]["health"]["scope"], "operator.read");
/// ```
#[derive(Debug)]
pub struct Schema {
    types: SchemaGenerator,
    methods: Map<String, Value>,
    events: Map<String, Value>,
}

impl Schema {
    /// A schema with the frames and `connect`.
    pub fn new() -> Self {
        let types = SchemaSettings::draft07().into_generator();
        let mut schema = Self { types, methods: Map::new(), events: Map::new() };
        schema.describe::<Connect>();
        schema
    }

    /// Adds a method for operators that hold `scope`, or with none, a method for nodes.
    pub fn method<M: Method>(&mut self, scope: Option<&Scope>) {
        let method = self.describe::<M>();
        method["role"] = json!(if scope.is_some() { Role::Operator } else { Role::Node });
        method["scope"] = json!(scope);
    }

    /// Adds an event.
    pub fn event<E: Event>(&mut self) {
        self.events.insert(E::NAME.into(), self.types.subschema_for::<E>().into());
    }

    /// The document.
    pub fn finish(self) -> Value {
        let mut document = self.types.into_root_schema_for::<Frame>().to_value();
        document["title"] = json!("Moltbot gateway protocol");
        document["description"] = json!("One WebSocket text message.");
        document["methods"] = self.methods.into();
        document["events"] = self.events.into();
        document
    }

    fn describe<M: Method>(&mut self) -> &mut Value {
        let (params, result) = (self.types.subschema_for::<M>(), self.types.subschema_for::<M::Output>());
        self.methods.entry(M::NAME).or_insert(json!({ "params": params, "result": result }))
    }
}

impl Default for Schema {
    fn default() -> Self {
        Self::new()
    }
}
