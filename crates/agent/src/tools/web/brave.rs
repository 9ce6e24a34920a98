//! Brave's own names for languages and countries. It refuses a whole search for any other.

const LANGUAGES: &str = "ar bg bn ca cs da de en en-gb es et eu fi fr gl gu he hi hr hu is it jp kn ko lt lv ml mr \
                         ms nb nl pa pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant";
const COUNTRIES: &str = "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU \
                         SA SE TR TW US ZA";

/// The nearest to a tag such as `de-AT`, if there is one.
pub(super) fn language(tag: &str) -> Option<&'static str> {
    let tag = tag.trim().to_ascii_lowercase().replace('_', "-");
    let known = |wanted: &str| LANGUAGES.split(' ').find(|name| *name == wanted);
    known(&tag).or_else(|| match tag.split('-').collect::<Vec<_>>()[..] {
        ["zh", "hant" | "tw" | "hk" | "mo", ..] => Some("zh-hant"),
        ["zh", ..] => Some("zh-hans"),
        ["ja", ..] => Some("jp"),
        ["no", ..] => Some("nb"),
        ["pt", ..] => Some("pt-br"),
        [language, ..] => known(language),
        [] => None,
    })
}

/// The whole world for a country that it lacks, since with none it would search the US.
pub(super) fn country(code: &str) -> &'static str {
    COUNTRIES.split(' ').find(|name| name.eq_ignore_ascii_case(code.trim())).unwrap_or("ALL")
}
