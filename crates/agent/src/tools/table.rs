//! Every tool, once. A new one is a module with a `declaration` and a `call`, and a line here.
//!
//! Each request pays for the declared tools. The others cost a line in the prompt, and are reached through
//! `tool_describe` and `tool_call`, or directly, without a change to the list that would spoil the provider's cache.

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use moltbot_models::ToolDeclaration;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::Listing::{Declared, OnDemand};
use super::output::{Failure, Outcome};
use super::{
    Tools, arguments, browser, canvas, cron, describe, edit, exec, extract, indirect, memory, message,
    multi_edit, nodes, read, run, sessions, web, write,
};

static TABLE: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::new(Declared, read::declaration(), |tools, args| read::call(tools, args).boxed()),
        Tool::new(Declared, write::declaration(), |tools, args| write::call(tools, args).boxed()),
        Tool::new(Declared, edit::declaration(), |tools, args| edit::call(tools, args).boxed()),
        Tool::new(Declared, multi_edit::declaration(), |tools, args| multi_edit::call(tools, args).boxed()),
        Tool::new(Declared, run::declaration(), |tools, args| run::call(tools, args).boxed()),
        Tool::new(Declared, exec::declaration(), |tools, args| exec::call(tools, args).boxed()),
        Tool::new(Declared, memory::search_declaration(), |tools, args| memory::search(tools, args).boxed()),
        Tool::new(OnDemand, memory::get_declaration(), |tools, args| memory::get(tools, args).boxed()),
        Tool::new(Declared, describe::declaration(), |tools, args| describe::call(tools, args).boxed()),
        Tool::new(Declared, indirect::declaration(), |tools, args| indirect::call(tools, args).boxed()),
        Tool::new(OnDemand, exec::process::declaration(), |tools, args| {
            exec::process::call(tools, args).boxed()
        }),
        Tool::new(OnDemand, web::fetch::declaration(), |tools, args| web::fetch::call(tools, args).boxed()),
        Tool::new(OnDemand, web::search::declaration(), |tools, args| web::search::call(tools, args).boxed()),
        Tool::new(OnDemand, extract::declaration(), |tools, args| extract::call(tools, args).boxed()),
        Tool::new(OnDemand, message::declaration(), |tools, args| message::call(tools, args).boxed()),
        Tool::new(OnDemand, browser::declaration(), |tools, args| browser::call(tools, args).boxed()),
        Tool::new(OnDemand, cron::declaration(), |tools, args| cron::call(tools, args).boxed()),
        Tool::new(OnDemand, canvas::declaration(), |tools, args| canvas::call(tools, args).boxed()),
        Tool::new(OnDemand, nodes::declaration(), |tools, args| nodes::call(tools, args).boxed()),
        Tool::new(OnDemand, sessions::list::declaration(), |tools, args| {
            sessions::list::call(tools, args).boxed()
        }),
        Tool::new(OnDemand, sessions::history::declaration(), |tools, args| {
            sessions::history::call(tools, args).boxed()
        }),
        Tool::new(OnDemand, sessions::send::declaration(), |tools, args| {
            sessions::send::call(tools, args).boxed()
        }),
        Tool::new(OnDemand, sessions::spawn::declaration(), |tools, args| {
            sessions::spawn::call(tools, args).boxed()
        }),
    ]
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Declared,
    /// The first sentence of its description is its line in the prompt.
    OnDemand,
}

type Pending<'a> = BoxFuture<'a, Outcome>;
type Handler = Box<dyn for<'a> Fn(&'a Tools, Value) -> Pending<'a> + Send + Sync>;

pub(super) struct Tool {
    pub declaration: ToolDeclaration,
    listing: Listing,
    handler: Handler,
}

impl Tool {
    fn new<A: DeserializeOwned + 'static>(
        listing: Listing,
        declaration: ToolDeclaration,
        call: for<'a> fn(&'a Tools, A) -> Pending<'a>,
    ) -> Self {
        let declared = declaration.clone();
        let handler: Handler = Box::new(move |tools, given| match arguments::parse(&declared, given) {
            Ok(args) => call(tools, args),
            Err(failure) => ready(Err(failure)).boxed(),
        });
        Self { declaration, listing, handler }
    }

    pub fn call<'a>(&self, tools: &'a Tools, arguments: Value) -> Pending<'a> {
        (self.handler)(tools, arguments)
    }
}

pub(super) fn find(name: &str) -> Result<&'static Tool, Failure> {
    TABLE.iter().find(|tool| tool.declaration.name == name).ok_or_else(|| {
        let known: Vec<_> = TABLE.iter().map(|tool| tool.declaration.name.as_str()).collect();
        Failure::invalid(format!("There is no tool {name:?}. The tools are {}.", known.join(", ")))
    })
}

pub(crate) fn exists(name: &str) -> bool {
    find(name).is_ok()
}

pub(super) fn declared() -> impl Iterator<Item = &'static ToolDeclaration> {
    listed(Declared)
}

pub(super) fn on_demand() -> impl Iterator<Item = &'static ToolDeclaration> {
    listed(OnDemand)
}

fn listed(listing: Listing) -> impl Iterator<Item = &'static ToolDeclaration> {
    TABLE.iter().filter(move |tool| tool.listing == listing).map(|tool| &tool.declaration)
}
