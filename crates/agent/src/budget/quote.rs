//! The most that a call can use, and how much of that a day's balance allows.

use std::net::IpAddr;

use moltbot_config::{BudgetSettings, Config};
use moltbot_models::{Block, Message, Model, Prices, Request};
use moltbot_store::usage::{Amount, Balance, Tally};

use super::report::{NANODOLLARS, dollars};

/// Allowances for what a provider adds around the text: to a request, and to each message, block or tool.
const REQUEST_TOKENS: i64 = 600;
const PART_TOKENS: i64 = 16;
/// Providers scale pictures down before they count them.
const IMAGE_TOKENS: i64 = 5000;
/// Assumed of a model that has no output limit, unless its window is smaller.
const LONGEST_REPLY: u64 = 128_000;
/// The highest limit that such a model is given, since a server refuses one above its own.
const SAFE_LIMIT: i64 = 8192;
/// A reply with less room than this is not worth its input.
const SHORTEST_REPLY: i64 = 256;
/// Far above any real count, and low enough that a server's nonsense cannot overflow a sum.
const MAX_COUNT: u64 = 1 << 32;

#[derive(Debug, Clone, Copy)]
pub(super) struct Quote {
    pub input: i64,
    pub output: i64,
    has_output_limit: bool,
    prices: Prices,
    pub is_unpriced: bool,
}

/// Why a call cannot be made now.
pub(super) enum Lack {
    InFlight,
    Spent(Shortfall),
}

pub(super) struct Shortfall {
    spent: Amount,
    needed: Amount,
}

impl Quote {
    pub fn for_reply(model: &Model, request: Request<'_>) -> Self {
        Self {
            input: most_input(model, request),
            output: count(model.max_tokens.unwrap_or(model.context_window.min(LONGEST_REPLY))),
            has_output_limit: model.max_tokens.is_some(),
            prices: model.cost.unwrap_or_default(),
            is_unpriced: model.cost.is_none() && is_hosted(model),
        }
    }

    /// What to reserve: everything, or else as long a reply as the day has room for.
    pub fn fit(&self, limits: &BudgetSettings, Balance { spent, reserved }: Balance) -> Result<Tally, Lack> {
        let shortest = self.output.min(SHORTEST_REPLY);
        let output = match self.room(limits, spent) {
            room if room >= self.output => self.output,
            room if room >= shortest => {
                if self.has_output_limit {
                    room
                } else {
                    room.min(SAFE_LIMIT)
                }
            }
            _ => {
                let least = self.estimate(shortest);
                let needed = Amount { tokens: least.tokens(), nanodollars: least.nanodollars };
                return Err(Lack::Spent(Shortfall { spent, needed }));
            }
        };
        let taken = Amount {
            tokens: spent.tokens + reserved.tokens,
            nanodollars: spent.nanodollars + reserved.nanodollars,
        };
        if self.room(limits, taken) >= output { Ok(self.estimate(output)) } else { Err(Lack::InFlight) }
    }

    /// How many tokens of output fit once `taken` is gone. Below zero if not even the input does.
    fn room(&self, limits: &BudgetSettings, taken: Amount) -> i64 {
        let tokens = limits.daily_tokens.map_or(i64::MAX, |limit| i64::try_from(limit).unwrap_or(i64::MAX));
        // A free model can go on when the dollars are spent.
        let money = (money_limit(limits) - taken.nanodollars).max(0) - self.estimate(0).nanodollars;
        let affordable = match cost(1, self.prices.output) {
            _ if money < 0 => -1,
            0 => i64::MAX,
            each => money / each,
        };
        affordable.min(tokens - taken.tokens - self.input)
    }

    /// The call with this much output, and all its input at the dearest rate that could apply.
    pub fn estimate(&self, output: i64) -> Tally {
        let Prices { input, cache_read, cache_write, .. } = self.prices;
        let nanodollars =
            cost(self.input, input.max(cache_read).max(cache_write)) + cost(output, self.prices.output);
        Tally { estimated: 1, input: self.input, output, nanodollars, ..self.blank() }
    }

    /// One call that used nothing.
    pub fn blank(&self) -> Tally {
        Tally { calls: 1, unpriced: self.is_unpriced.into(), ..Tally::default() }
    }
}

impl Shortfall {
    pub fn explain(&self, config: &Config) -> String {
        let Self { spent, needed } = self;
        let tokens =
            config.budget.daily_tokens.filter(|&limit| (spent.tokens + needed.tokens).unsigned_abs() > limit);
        let usd = |nanodollars| dollars(nanodollars as f64 / NANODOLLARS);
        let (key, spent, limit, needed) = match tokens {
            Some(limit) => (
                "dailyTokens",
                spent.tokens.to_string(),
                format!("{limit} tokens"),
                needed.tokens.to_string(),
            ),
            None => (
                "dailyUsd",
                usd(spent.nanodollars),
                dollars(config.budget.daily_usd()),
                usd(needed.nanodollars),
            ),
        };
        format!(
            "The daily budget does not cover this call: {spent} of {limit} spent today, and the call needs room for \
             {needed}. It resets at midnight ({}). To go on now, raise budget.{key} in {}.",
            config.default_agent().time_zone.iana_name().unwrap_or("this machine's time"),
            config.paths.config_file().display()
        )
    }
}

fn money_limit(limits: &BudgetSettings) -> i64 {
    (limits.daily_usd() * NANODOLLARS).round() as i64
}

/// `price` is in dollars for a million tokens.
fn cost(tokens: i64, price: f64) -> i64 {
    tokens * (price * 1000.0).ceil().clamp(0.0, 1e8) as i64
}

pub(super) fn count(tokens: u64) -> i64 {
    tokens.min(MAX_COUNT) as i64
}

/// No token is shorter than a byte, so bytes are a bound that needs no tokenizer. It is about four times too high,
/// so what this model has already counted is taken at its count.
fn most_input(model: &Model, request: Request<'_>) -> i64 {
    let tools = request.tools.iter().map(|tool| {
        PART_TOKENS + (tool.name.len() + tool.description.len() + tool.parameters.to_string().len()) as i64
    });
    let messages = request.messages.iter().fold(0, |earlier, message| {
        let by_bytes = earlier + PART_TOKENS + most_tokens(message.content());
        match message {
            Message::Assistant(reply)
                if reply.usage.total_tokens > 0
                    && reply.model == model.id
                    && reply.provider == model.provider =>
            {
                by_bytes.min(count(reply.usage.total_tokens))
            }
            _ => by_bytes,
        }
    });
    REQUEST_TOKENS + request.system.len() as i64 + tools.sum::<i64>() + messages
}

pub(super) fn most_tokens(blocks: &[Block]) -> i64 {
    let of = |block: &Block| match block {
        Block::Text { text, .. } => text.len() as i64,
        Block::Thinking(thinking) => {
            (thinking.thinking.len() + thinking.signature.as_ref().map_or(0, String::len)) as i64
        }
        Block::ToolCall(call) => (call.id.len() + call.name.len() + call.arguments.to_string().len()) as i64,
        Block::Image { .. } => IMAGE_TOKENS,
    };
    blocks.iter().map(|block| PART_TOKENS + of(block)).sum()
}

/// A model on this machine or the local network is taken to be free.
fn is_hosted(model: &Model) -> bool {
    let host = model.base_url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => {
            !(address.is_loopback() || address.is_private() || address.is_unspecified())
        }
        Ok(IpAddr::V6(address)) => !(address.is_loopback() || address.is_unique_local()),
        Err(_) => host
            .rsplit_once('.')
            .is_some_and(|(_, end)| !["localhost", "local", "lan", "internal"].contains(&end)),
    }
}
