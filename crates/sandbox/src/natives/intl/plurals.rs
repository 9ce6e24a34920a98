//! Plural categories, for `Intl.PluralRules` and for the names of units.

use fixed_decimal::Decimal;
use icu_locale_core::Locale;
use icu_plurals::{PluralCategory, PluralRuleType, PluralRules};
use serde::Deserialize;

use super::invalid;
use crate::calls::Fault;

#[derive(Deserialize)]
pub(super) struct Rules {
    locale: String,
    ordinal: bool,
}

#[derive(Deserialize)]
pub(super) struct Count {
    #[serde(flatten)]
    rules: Rules,
    /// Text, because trailing zeros change the category.
    number: String,
}

pub(super) fn category(count: &Count) -> Result<&'static str, Fault> {
    let number: Decimal = count.number.parse().map_err(invalid)?;
    Ok(name(load(&count.rules)?.category_for(&number)))
}

pub(super) fn categories(rules: &Rules) -> Result<Vec<&'static str>, Fault> {
    Ok(load(rules)?.categories().map(name).collect())
}

fn load(rules: &Rules) -> Result<PluralRules, Fault> {
    let locale: Locale = rules.locale.parse().map_err(invalid)?;
    let kind = if rules.ordinal { PluralRuleType::Ordinal } else { PluralRuleType::Cardinal };
    PluralRules::try_new(locale.into(), kind.into()).map_err(invalid)
}

fn name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}
