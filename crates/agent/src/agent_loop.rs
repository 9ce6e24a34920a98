//! The loop: ask the model, run the tools it calls, and repeat until it answers in words alone.
//!
//! Each message is stored before the next step begins. However the loop stops, every stored call has a
//! result and the text that had arrived is kept.

use moltbot_models::{AssistantMessage, Block, Message, Request, StopReason, ToolCall, Usage};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::asking::Asker;
use crate::attachment::Unpacker;
use crate::conversation::Conversation;
use crate::event::Sink;
use crate::tools::{self, Failure, Tools, result_message};
use crate::{Error, Event, Input, Queue};

/// The most requests in one turn.
const MAX_STEPS: usize = 100;
const STEERED: &str =
    "This call was not run, because a new message came first. Repeat it if it is still wanted.";

pub(crate) struct Loop<'a> {
    pub asker: &'a Asker<'a>,
    pub system: &'a str,
    pub tools: &'a Tools,
    pub conversation: Conversation<'a>,
    pub queue: Option<&'a dyn Queue>,
    pub unpacker: Unpacker<'a>,
    pub sink: Sink<'a>,
    pub stop: &'a CancellationToken,
    /// What the requests so far have used.
    pub usage: Usage,
}

impl Loop<'_> {
    /// Returns the model's answer, or `None` if it was stopped first.
    pub async fn run(&mut self) -> Result<Option<AssistantMessage>, Error> {
        let mut joining = self.queue.map(Queue::take_at_start).unwrap_or_default();
        for _ in 0..MAX_STEPS {
            for input in joining.drain(..) {
                let id = input.id.clone();
                self.conversation.hear(self.unpacker.content(input).await, id, self.sink).await?;
            }
            let Some(reply) = self.ask().await? else { return Ok(None) };
            if reply.tool_calls().next().is_none() {
                return Ok(Some(reply));
            }
            // One at a time, as a model often writes a file in one call and uses it in the next.
            for call in reply.tool_calls() {
                joining.extend(self.steering());
                if self.stop.is_cancelled() {
                    self.skip(call, Failure::stopped()).await?;
                } else if joining.is_empty() {
                    self.call(call).await?;
                } else {
                    self.skip(call, Failure { message: STEERED.to_owned(), ..Failure::stopped() }).await?;
                }
            }
            if self.stop.is_cancelled() {
                return Ok(None);
            }
            joining.extend(self.steering());
        }
        Err(Error::TooManySteps(MAX_STEPS))
    }

    fn steering(&self) -> Vec<Input> {
        self.queue.map(Queue::take_steering).unwrap_or_default()
    }

    /// Streams one reply and stores it, or as much of its text as came.
    async fn ask(&mut self) -> Result<Option<AssistantMessage>, Error> {
        let request = Request {
            system: self.system,
            messages: self.conversation.messages(),
            tools: tools::declarations(),
        };
        let mut text = String::new();
        let stream = self.asker.ask(request, |event| match event {
            moltbot_models::Event::Thinking(piece) => (self.sink)(Event::Thinking(piece)),
            moltbot_models::Event::Text(piece) => {
                text.push_str(piece);
                (self.sink)(Event::Text(piece));
            }
            moltbot_models::Event::ToolCall(_) => {}
        });
        let outcome = self.stop.run_until_cancelled(stream).await.transpose();

        let partial = |stop_reason, error_message| AssistantMessage {
            content: if text.is_empty() { Vec::new() } else { vec![Block::text(text)] },
            stop_reason,
            error_message,
            ..AssistantMessage::new(self.asker.model())
        };
        let stored = match &outcome {
            Ok(Some(reply)) => reply.clone(),
            Ok(None) => partial(StopReason::Aborted, None),
            Err(error) => partial(StopReason::Error, Some(error.to_string())),
        };
        add(&mut self.usage, stored.usage);
        self.conversation.push(Message::Assistant(stored), self.sink).await?;
        outcome
    }

    async fn skip(&mut self, call: &ToolCall, reason: Failure) -> Result<(), Error> {
        self.conversation.push(Message::ToolResult(result_message(call, Err(reason))), self.sink).await
    }

    async fn call(&mut self, call: &ToolCall) -> Result<(), Error> {
        (self.sink)(Event::ToolStart(call));
        let outcome = match &call.arguments_error {
            Some(problem) => Err(Failure::invalid(problem)),
            None => self.tools.call(&call.name, call.arguments.clone()).await,
        };
        let mut result = result_message(call, outcome);
        let origins = self.tools.origins().clone();
        if !origins.is_empty() {
            result.details.get_or_insert_default()["origins"] = json!(origins);
        }
        self.conversation.mark(origins).await?;
        self.conversation.push(Message::ToolResult(result), self.sink).await?;
        // Listeners get the stored copy, which is masked.
        if let Some(Message::ToolResult(stored)) = self.conversation.messages().last() {
            (self.sink)(Event::ToolResult(stored));
        }
        Ok(())
    }
}

fn add(sum: &mut Usage, usage: Usage) {
    sum.input += usage.input;
    sum.output += usage.output;
    sum.cache_read += usage.cache_read;
    sum.cache_write += usage.cache_write;
    sum.total_tokens += usage.total_tokens;
    sum.cost.input += usage.cost.input;
    sum.cost.output += usage.cost.output;
    sum.cost.cache_read += usage.cost.cache_read;
    sum.cost.cache_write += usage.cost.cache_write;
    sum.cost.total += usage.cost.total;
}
