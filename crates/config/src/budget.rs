//! `budget`: the most that all agents together may spend in a day.

use serde::Deserialize;

const DEFAULT_DAILY_USD: f64 = 20.0;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSettings {
    /// US dollars, at each model's `cost`. With 0, only models that are free or have no price run. Default:
    /// 20.
    daily_usd: Dollars,
    /// Tokens of every model and kind, cached ones included. Default: no limit.
    pub daily_tokens: Option<u64>,
}

impl BudgetSettings {
    /// Finite, and not below zero.
    pub fn daily_usd(&self) -> f64 {
        self.daily_usd.0
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Dollars(f64);

impl Default for Dollars {
    fn default() -> Self {
        Self(DEFAULT_DAILY_USD)
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_valid = amount.is_finite() && amount >= 0.0;
        if is_valid { Ok(Self(amount)) } else { Err("expected a number of US dollars, such as 5 or 0.5") }
    }
}
