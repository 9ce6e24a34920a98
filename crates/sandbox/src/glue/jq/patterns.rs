//! The natives behind `test`, `match`, `sub` and `split`. jaq's own know only ASCII, so `\W` would match all of Chinese.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jaq_core::native::{self, Fun};
use jaq_json::{Error, Val, ValR};
use regex::{Captures, Regex, RegexBuilder};

use super::Data;

const FLAGS: &str = "gilmnpsx";
const MAX_KEPT: usize = 1024;
/// `\w` alone takes 50 KB, and counts such as `\w{1,255}` are common.
const MAX_COMPILED_BYTES: usize = 128 << 20;

thread_local! {
    /// A filter tries one pattern on every item, and compiling it costs far more than that.
    static COMPILED: RefCell<HashMap<(String, String), Rc<Regex>>> = RefCell::default();
}

/// What a search gives, in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parts {
    Matches,
    Gaps,
    Both,
}

/// Named as jaq's definitions call them.
pub fn natives() -> [Fun<Data>; 3] {
    [
        native::run::<Data>(("matches", native::v(2), |call| native::bome(search(call, Parts::Matches)))),
        native::run::<Data>(("split_", native::v(2), |call| native::bome(search(call, Parts::Gaps)))),
        native::run::<Data>(("split_matches", native::v(2), |call| native::bome(search(call, Parts::Both)))),
    ]
}

pub fn forget() {
    COMPILED.take();
}

fn search((mut context, input): jaq_core::Cv<'_, Data>, parts: Parts) -> ValR {
    let (flags, pattern) = (context.pop_var(), context.pop_var());
    let flags = if flags == Val::Null { "".into() } else { text_of(&flags)? };
    let (regex, text) = (compiled(&text_of(&pattern)?, &flags)?, text_of(&input)?);
    let found = regex.captures_iter(&text).filter(|found| !flags.contains('n') || !found[0].is_empty());

    let (mut given, mut end, mut characters) = (Vec::new(), 0, 0);
    for found in found.take(if flags.contains('g') { usize::MAX } else { 1 }) {
        let gap = text.get(end..found.get_match().start()).unwrap_or_default();
        characters += gap.chars().count();
        given.extend((parts != Parts::Matches).then(|| Val::from(gap.to_owned())));
        given.extend((parts != Parts::Gaps).then(|| groups(&regex, &found, characters)));
        characters += found[0].chars().count();
        end = found.get_match().end();
    }
    given.extend((parts != Parts::Matches).then(|| Val::from(text.split_at(end).1.to_owned())));
    Ok(given.into_iter().collect())
}

/// The whole match, which starts `offset` characters into the text, and then each group that took part.
fn groups(regex: &Regex, found: &Captures, offset: usize) -> Val {
    let whole = found.get_match();
    let describe = |(group, name): (Option<regex::Match>, Option<&str>)| {
        let group = group?;
        let before = whole.as_str().get(..group.start() - whole.start())?;
        let fields = [
            ("offset", Val::from(offset + before.chars().count())),
            ("length", Val::from(group.as_str().chars().count())),
            ("string", Val::from(group.as_str().to_owned())),
        ];
        let fields = fields.into_iter().chain(name.map(|name| ("name", Val::from(name.to_owned()))));
        Some(Val::obj(fields.map(|(key, value)| (Val::from(key.to_owned()), value)).collect()))
    };
    found.iter().zip(regex.capture_names()).filter_map(describe).collect()
}

fn compiled(pattern: &str, flags: &str) -> Result<Rc<Regex>, Error> {
    let key = (pattern.to_owned(), flags.to_owned());
    if let Some(regex) = COMPILED.with_borrow(|kept| kept.get(&key).cloned()) {
        return Ok(regex);
    }
    if let Some(flag) = flags.chars().find(|flag| !FLAGS.contains(*flag)) {
        return Err(Error::str(format_args!("invalid regex flag: {flag}")));
    }
    let regex = RegexBuilder::new(pattern)
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains(['m', 'p']))
        .dot_matches_new_line(flags.contains(['s', 'p']))
        .swap_greed(flags.contains('l'))
        .ignore_whitespace(flags.contains('x'))
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| Error::str(format_args!("invalid regex: {error}")))?;
    let regex = Rc::new(regex);
    COMPILED.with_borrow_mut(|kept| (kept.len() < MAX_KEPT).then(|| kept.insert(key, regex.clone())));
    Ok(regex)
}

fn text_of(value: &Val) -> Result<Cow<'_, str>, Error> {
    match value {
        Val::TStr(bytes) => Ok(String::from_utf8_lossy(bytes)),
        _ => Err(Error::typ(value.clone(), "string")),
    }
}
