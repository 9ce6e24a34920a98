//! A reply while it arrives. The formats fill it in, and what makes it a sound message is decided here, once.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::history::CallIds;
use crate::think_tags::{self, Split, ThinkTags};
use crate::{
    AssistantMessage, Block, Cost, Event, Message, Model, Prices, Request, StopReason, Thinking, ToolCall,
    Usage, written_calls,
};

const CUT_OFF: &str = "This call was cut off at the output limit, and did not run. \
    Do the work in smaller parts, such as a short file that further calls extend.";

pub(crate) struct Draft<'a> {
    pieces: Vec<Piece>,
    tags: ThinkTags,
    /// The place of the reasoning that came between tags.
    tagged: Option<usize>,
    /// The text so far, for as long as it is kept from the listener because it may be a call.
    held: Option<String>,
    pub usage: Usage,
    /// Set when the provider says that the reply is complete.
    pub stop: Option<StopReason>,
    on_event: &'a mut (dyn FnMut(Event<'_>) + Send),
}

pub(crate) enum Piece {
    Text(String),
    Thinking(Thinking),
    Call(PartialCall),
}

#[derive(Default)]
pub(crate) struct PartialCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
    pub signature: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn new(on_event: &'a mut (dyn FnMut(Event<'_>) + Send), has_tools: bool) -> Self {
        Self {
            pieces: Vec::new(),
            tags: ThinkTags::default(),
            tagged: None,
            held: has_tools.then(String::new),
            usage: Usage::default(),
            stop: None,
            on_event,
        }
    }

    /// Returns the place by which the piece is reached later.
    pub fn open(&mut self, piece: Piece) -> usize {
        if matches!(piece, Piece::Call(_)) {
            self.end_tags();
            self.release();
        }
        self.pieces.push(piece);
        self.pieces.len() - 1
    }

    pub fn add_text(&mut self, more: &str) {
        let split = self.tags.push(more);
        self.add_split(&split);
    }

    fn end_tags(&mut self) {
        let split = self.tags.end();
        self.add_split(&split);
    }

    fn add_split(&mut self, Split { thinking, text }: &Split) {
        if self.tagged.is_none() && !thinking.trim().is_empty() {
            let signature = Some(think_tags::OPEN.to_owned());
            let place = self.open(Piece::Thinking(Thinking { signature, ..Thinking::default() }));
            self.tagged = Some(place);
            self.add_thinking(place, thinking.trim_start());
        } else if let Some(place) = self.tagged {
            self.add_thinking(place, thinking);
        }
        self.add_answer(text);
    }

    fn add_answer(&mut self, more: &str) {
        if more.is_empty() {
            return;
        }
        if let Some(Piece::Text(text)) = self.pieces.last_mut() {
            text.push_str(more);
        } else {
            if self.pieces.iter().rev().any(|piece| matches!(piece, Piece::Text(_))) {
                // A message's text has a line break between its blocks.
                self.show("\n");
            }
            self.open(Piece::Text(more.to_owned()));
        }
        self.show(more);
    }

    fn show(&mut self, more: &str) {
        let Some(held) = &mut self.held else { return (self.on_event)(Event::Text(more)) };
        held.push_str(more);
        if !written_calls::may_be_call(held) {
            self.release();
        }
    }

    fn release(&mut self) {
        if let Some(held) = self.held.take().filter(|held| !held.is_empty()) {
            (self.on_event)(Event::Text(&held));
        }
    }

    fn recover_calls(&mut self, request: Request<'_>) {
        let Some(calls) = self.held.as_ref().and_then(|held| written_calls::recover(held, request.tools))
        else {
            return;
        };
        self.held = None;
        self.pieces.retain(|piece| !matches!(piece, Piece::Text(_)));
        self.pieces.extend(calls.into_iter().map(Piece::Call));
    }

    pub fn add_thinking(&mut self, place: usize, more: &str) {
        if let Some(thinking) = self.thinking(place).filter(|_| !more.is_empty()) {
            thinking.thinking.push_str(more);
            (self.on_event)(Event::Thinking(more));
        }
    }

    pub fn thinking(&mut self, place: usize) -> Option<&mut Thinking> {
        match self.pieces.get_mut(place) {
            Some(Piece::Thinking(thinking)) => Some(thinking),
            _ => None,
        }
    }

    pub fn call(&mut self, place: usize) -> Option<&mut PartialCall> {
        match self.pieces.get_mut(place) {
            Some(Piece::Call(call)) => Some(call),
            _ => None,
        }
    }

    pub fn finish(mut self, model: &Model, request: Request<'_>) -> Result<AssistantMessage, Failure> {
        let hit_limit = self.stop == Some(StopReason::Length);
        if self.stop.is_none() && matches!(self.pieces.last(), Some(Piece::Call(last)) if !last.is_complete())
        {
            return Err(Failure::Broken("the stream ended inside a tool call".to_owned()));
        }
        self.end_tags();
        self.recover_calls(request);
        let cut_place = self.pieces.len().checked_sub(1).filter(|_| hit_limit);
        let mut ids = CallIds::taken_in(request.messages);
        let blocks = self.pieces.drain(..).enumerate().filter_map(|(place, piece)| match piece {
            Piece::Text(text) => Some(Block::Text { text }),
            Piece::Thinking(thinking) => Some(Block::Thinking(thinking)),
            Piece::Call(call) if call.name.is_empty() => None,
            Piece::Call(call) => Some(Block::ToolCall(call.finish(&mut ids, cut_place == Some(place)))),
        });
        let mut message = AssistantMessage {
            content: blocks.collect(),
            usage: priced(self.usage, model.cost.unwrap_or_default()),
            stop_reason: if hit_limit { StopReason::Length } else { StopReason::Stop },
            ..AssistantMessage::new(model)
        };
        if message.tool_calls().next().is_some() {
            message.stop_reason = StopReason::ToolUse;
        } else if message.text().trim().is_empty() {
            let has_used_tools = matches!(request.messages.last(), Some(Message::ToolResult(_)));
            match self.stop {
                Some(StopReason::Length) => return Err(Failure::OutOfTokens),
                // The work is done, and an error would invite doing it twice.
                Some(_) if has_used_tools => {}
                _ => {
                    return Err(Failure::Empty {
                        tools_suspected: !request.tools.is_empty() && !has_used_tools,
                    });
                }
            }
        }
        self.release();
        message.tool_calls().for_each(|call| (self.on_event)(Event::ToolCall(call)));
        Ok(message)
    }
}

impl PartialCall {
    pub fn is_complete(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }

    fn finish(self, ids: &mut CallIds, at_limit: bool) -> ToolCall {
        let written = if self.arguments.trim().is_empty() { "null" } else { &self.arguments };
        let (arguments, arguments_error) = match serde_json::from_str(written) {
            _ if at_limit && !self.is_complete() => (json!({}), Some(CUT_OFF.to_owned())),
            Ok(Value::Object(arguments)) => (arguments.into(), None),
            Ok(Value::Null) => (json!({}), None),
            Ok(_) => (json!({}), Some("The arguments must be a JSON object.".to_owned())),
            Err(error) => (json!({}), Some(format!("The arguments are not valid JSON: {error}."))),
        };
        ToolCall {
            id: ids.claim(&self.id),
            name: self.name,
            arguments,
            arguments_error,
            signature: self.signature,
        }
    }
}

fn priced(usage: Usage, prices: Prices) -> Usage {
    let counts = [usage.input, usage.output, usage.cache_read, usage.cache_write];
    let dollars = |tokens: u64, price: f64| tokens as f64 * price / 1e6;
    let input = dollars(usage.input, prices.input);
    let output = dollars(usage.output, prices.output);
    let cache_read = dollars(usage.cache_read, prices.cache_read);
    let cache_write = dollars(usage.cache_write, prices.cache_write);
    Usage {
        total_tokens: counts.into_iter().fold(0, u64::saturating_add),
        cost: Cost {
            input,
            output,
            cache_read,
            cache_write,
            total: input + output + cache_read + cache_write,
        },
        ..usage
    }
}

/// Servers leave out a field, or send null, where they have nothing to say.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
