//! What one session's canvas shows.
//!
//! A surface is kept as the messages that built it. Each new one removes what it replaces, so a dashboard that is
//! updated all day does not grow.

use std::collections::BTreeSet;

use moltbot_broker::canvas::Page;
use moltbot_protocol::{CanvasStep, CanvasSurface};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::layout;
use super::schema::{Kind, parts};
use crate::now_ms;

/// The oldest makes room.
const MAX_SURFACES: usize = 20;
const MAX_SURFACE_BYTES: usize = 256 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Board {
    /// The last number that was given to a change, a surface or a step.
    pub revision: u64,
    pub surfaces: Vec<CanvasSurface>,
    /// With the time at which it was presented.
    pub page: Option<(Page, u64)>,
}

impl Board {
    /// Numbers follow the clock, so that the board after a reset repeats none that a client has seen.
    pub fn advance(&mut self) -> u64 {
        self.revision = (self.revision + 1).max(now_ms());
        self.revision
    }

    /// Applies messages that have passed the schema, and returns a line on each surface that they touch.
    /// After an error the board is of no use.
    pub fn push(&mut self, messages: Vec<Value>) -> Result<Vec<String>, String> {
        let mut touched = BTreeSet::new();
        for (index, message) in messages.into_iter().enumerate() {
            touched.insert(self.apply(message).map_err(|why| format!("messages[{index}]: {why}"))?);
        }
        let report = |id: String| match self.surface(&id).map(judge) {
            None => Ok(format!("The surface {id:?} is gone.")),
            Some(Ok(None)) => Ok(format!("The surface {id:?} is shown.")),
            Some(Ok(Some(lack))) => Ok(format!("The surface {id:?} is incomplete: {lack}.")),
            Some(Err(why)) => Err(format!("surface {id:?}: {why}")),
        };
        touched.into_iter().map(report).collect()
    }

    pub fn surface(&self, id: &str) -> Option<&CanvasSurface> {
        self.surfaces.iter().find(|surface| surface.id == id)
    }

    /// Returns the id of the message's surface.
    fn apply(&mut self, message: Value) -> Result<String, String> {
        let seq = self.advance();
        let (kind, body) = parts(&message).ok_or("it is no A2UI message")?;
        let id = body["surfaceId"].as_str().unwrap_or_default().to_owned();
        let is_known = self.surface(&id).is_some();
        if matches!(kind, Kind::Create | Kind::Delete) {
            self.surfaces.retain(|surface| surface.id != id);
        }
        // In v0.8 any message makes its surface.
        if kind == Kind::Create || (kind != Kind::Delete && !is_known && message.get("version").is_none()) {
            self.surfaces.drain(..self.surfaces.len().saturating_sub(MAX_SURFACES - 1));
            let steps = Vec::new();
            self.surfaces.push(CanvasSurface { id: id.clone(), serial: seq, created_at_ms: now_ms(), steps });
        }
        match self.surfaces.iter_mut().find(|surface| surface.id == id) {
            Some(surface) => {
                surface.steps.retain_mut(|step| outlasts(&mut step.message, kind, body));
                surface.steps.push(CanvasStep { seq, message });
            }
            None if kind == Kind::Delete => {}
            None => return Err(format!("there is no surface {id:?}; send createSurface first")),
        }
        Ok(id)
    }
}

fn judge(surface: &CanvasSurface) -> Result<Option<String>, String> {
    if surface.steps.iter().map(|step| step.message.to_string().len()).sum::<usize>() > MAX_SURFACE_BYTES {
        return Err(format!("its components and data are over {} KiB", MAX_SURFACE_BYTES >> 10));
    }
    layout::check(surface)
}

/// Takes out of `earlier` what a later message replaces, and says whether anything is left.
fn outlasts(earlier: &mut Value, kind: Kind, later: &Value) -> bool {
    let Some((name, _)) = Kind::NAMED.iter().find(|(name, it)| *it == kind && earlier.get(name).is_some())
    else {
        return true;
    };
    let earlier = &mut earlier[name];
    match (kind, later["components"].as_array()) {
        (Kind::Components, Some(newer)) => earlier["components"].as_array_mut().is_some_and(|components| {
            components.retain(|component| newer.iter().all(|newer| newer["id"] != component["id"]));
            !components.is_empty()
        }),
        (Kind::Data, _) => !path(earlier).starts_with(&path(later)),
        _ => false,
    }
}

fn path(update: &Value) -> Vec<&str> {
    update["path"].as_str().unwrap_or_default().split('/').filter(|key| !key.is_empty()).collect()
}
