//! Selects the CLDR tables that the guest's `Intl` reads, and compresses each for embedding.
//!
//! The tables keep CLDR's JSON shapes, which `guest/src/intl/cldr.ts` describes.

use std::error::Error;
use std::fs;
use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use serde_json::{Map, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each locale and its folder in CLDR. The first of a language stands for the bare language too.
/// All use Latin digits and the Gregorian calendar.
#[rustfmt::skip]
const LOCALES: &[(&str, &str)] = &[
    ("en-US", "en"), ("en-AU", "en-AU"), ("en-CA", "en-CA"), ("en-GB", "en-GB"), ("en-IE", "en-IE"),
    ("en-IN", "en-IN"), ("en-NZ", "en-NZ"), ("en-SG", "en-SG"),
    ("zh-CN", "zh"), ("zh-HK", "zh-Hant-HK"), ("zh-TW", "zh-Hant"), ("ja-JP", "ja"), ("ko-KR", "ko"),
    ("de-DE", "de"), ("de-AT", "de-AT"), ("de-CH", "de-CH"), ("fr-FR", "fr"), ("fr-CA", "fr-CA"),
    ("es-ES", "es"), ("es-MX", "es-MX"), ("it-IT", "it"), ("pt-BR", "pt"), ("pt-PT", "pt-PT"),
    ("cs-CZ", "cs"), ("da-DK", "da"), ("id-ID", "id"), ("nb-NO", "nb"), ("nl-NL", "nl"), ("pl-PL", "pl"),
    ("ru-RU", "ru"), ("sv-SE", "sv"), ("tr-TR", "tr"), ("uk-UA", "uk"), ("vi-VN", "vi"),
];

/// A table's name, its package, its file in a locale's folder, and where it is in that file.
const LOCALE_TABLES: &[(&str, &str, &str, &str)] = &[
    ("calendar", "dates", "ca-gregorian", "dates/calendars/gregorian"),
    ("zoneNames", "dates", "timeZoneNames", "dates/timeZoneNames"),
    ("fields", "dates", "dateFields", "dates/fields"),
    ("numbers", "numbers", "numbers", "numbers"),
    ("currencies", "numbers", "currencies", "numbers/currencies"),
    ("units", "units", "units", "units"),
    ("lists", "misc", "listPatterns", "listPatterns"),
];

/// A table's name, its file, and where it is in that file.
#[rustfmt::skip]
const SHARED_TABLES: &[(&str, &str, &str)] = &[
    ("currencyDigits", "cldr-core/supplemental/currencyData", "/supplemental/currencyData/fractions"),
    ("dayPeriods", "cldr-core/supplemental/dayPeriods", "/supplemental/dayPeriodRuleSet"),
    ("hourCycles", "cldr-core/supplemental/timeData", "/supplemental/timeData"),
    ("metazones", "cldr-core/supplemental/metaZones", "/supplemental/metaZones/metazoneInfo/timezone"),
    ("zoneAliases", "cldr-bcp47/bcp47/timezone", "/keyword/u/tz"),
];

/// Keys that the guest never reads, at any depth.
const UNUSED: &[&str] =
    &["_allowed", "_description", "_type", "exemplarCity", "generic", "intervalFormats", "quarters"];

/// The units that ECMA-402 allows.
const UNITS: &str = "acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit \
    gigabyte gram hectare hour inch kilobit kilobyte kilogram kilometer liter megabit megabyte meter \
    microsecond mile mile-scandinavian milliliter millimeter millisecond minute month nanosecond ounce \
    percent petabyte pound second stone terabit terabyte week yard year";

/// Writes the tables to `out/cldr/`, and a Rust list of their names and bytes to `out/cldr.rs`.
pub fn embed(node_modules: &Path, out: &Path) -> Result<()> {
    let list_path = out.join("cldr.rs");
    if is_newer(&list_path, &[&std::env::current_exe()?, &node_modules.join("cldr-core/package.json")]) {
        return Ok(());
    }
    fs::create_dir_all(out.join("cldr"))?;
    let mut list = String::from("&[\n");
    let mut add = |name: &str, table: Value| -> Result<()> {
        let path = format!("cldr/{}", name.replace('/', "."));
        let mut file = DeflateEncoder::new(fs::File::create(out.join(&path))?, Compression::best());
        file.write_all(&serde_json::to_vec(&table)?)?;
        file.finish()?;
        list += &format!("({name:?}, include_bytes!({path:?})),\n");
        Ok(())
    };

    add("locales", LOCALES.iter().map(|(id, _)| *id).collect())?;
    for (name, file, pointer) in SHARED_TABLES {
        add(name, read(&node_modules.join(format!("{file}.json")), pointer)?)?;
    }
    for (id, folder) in LOCALES {
        for (name, package, file, pointer) in LOCALE_TABLES {
            let path = node_modules.join(format!("cldr-{package}-full/main/{folder}/{file}.json"));
            let table = read(&path, &format!("/main/{folder}/{pointer}"))?;
            add(&format!("{id}/{name}"), if *name == "units" { allowed_units(&table) } else { table })?;
        }
    }
    Ok(fs::write(list_path, list + "]")?)
}

/// The build script runs for every change to the guest library, and the tables rarely need to follow.
fn is_newer(output: &Path, inputs: &[&Path]) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    inputs.iter().all(|input| modified(output) > modified(input))
}

fn read(path: &Path, pointer: &str) -> Result<Value> {
    let text = fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut file: Value = serde_json::from_str(&text)?;
    let mut table = file.pointer_mut(pointer).ok_or(format!("{} has no {pointer}", path.display()))?.take();
    prune(&mut table);
    Ok(table)
}

fn prune(table: &mut Value) {
    if let Value::Object(entries) = table {
        entries.retain(|key, _| {
            !UNUSED.contains(&key.as_str()) && (key == "symbol-alt-narrow" || !key.contains("-alt-"))
        });
        entries.values_mut().for_each(prune);
    }
}

/// Keeps the allowed units and their quotients, named without their category: `meter`, not `length-meter`.
fn allowed_units(widths: &Value) -> Value {
    let is_allowed = |name: &str| name.split("-per-").all(|part| UNITS.split(' ').any(|unit| unit == part));
    let select = |width: &str| -> Map<String, Value> {
        let units = widths[width].as_object().into_iter().flatten();
        units
            .map(|(key, unit)| (key.split_once('-').map_or(key.as_str(), |(_, name)| name), unit))
            .filter(|(name, _)| *name == "per" || is_allowed(name))
            .map(|(name, unit)| (name.to_owned(), unit.clone()))
            .collect()
    };
    ["long", "short", "narrow"].into_iter().map(|width| (width, select(width))).collect()
}
