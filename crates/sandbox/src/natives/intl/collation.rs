//! Sort keys for `Intl.Collator`.

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering, CollationType};
use icu_collator::{Collator, CollatorPreferences};
use icu_locale_core::Locale;
use serde::Deserialize;

use super::invalid;
use crate::calls::Fault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Order {
    locale: String,
    collation: String,
    sensitivity: Sensitivity,
    ignore_punctuation: bool,
    numeric: bool,
    case_first: Option<CaseFirst>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sensitivity {
    Base,
    Accent,
    Case,
    Variant,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CaseFirst {
    Upper,
    Lower,
    False,
}

/// Returns the key with one character for each byte, so that JavaScript's `<` compares keys.
pub(super) fn sort_key(order: &Order, text: &[u8]) -> Result<String, Fault> {
    let collator = Collator::try_new(preferences(order)?, options(order)).map_err(invalid)?;
    let mut key = Vec::new();
    let Ok(()) = collator.write_sort_key_utf8_to(text, &mut key);
    Ok(key.into_iter().map(char::from).collect())
}

fn preferences(order: &Order) -> Result<CollatorPreferences, Fault> {
    let mut preferences = CollatorPreferences::from(order.locale.parse::<Locale>().map_err(invalid)?);
    preferences.collation_type = CollationType::try_from(&order.collation.parse().map_err(invalid)?).ok();
    preferences.numeric_ordering = order.numeric.then_some(CollationNumericOrdering::True);
    preferences.case_first = order.case_first.as_ref().map(|first| match first {
        CaseFirst::Upper => CollationCaseFirst::Upper,
        CaseFirst::Lower => CollationCaseFirst::Lower,
        CaseFirst::False => CollationCaseFirst::False,
    });
    Ok(preferences)
}

fn options(order: &Order) -> CollatorOptions {
    let mut options = CollatorOptions::default();
    options.strength = Some(match order.sensitivity {
        Sensitivity::Base | Sensitivity::Case => Strength::Primary,
        Sensitivity::Accent => Strength::Secondary,
        Sensitivity::Variant => Strength::Tertiary,
    });
    options.case_level = matches!(order.sensitivity, Sensitivity::Case).then_some(CaseLevel::On);
    options.alternate_handling = order.ignore_punctuation.then_some(AlternateHandling::Shifted);
    options
}
