//! Which variables a caller may add to a child's environment.

/// They change how output looks, and nothing about what runs.
const HARMLESS: &[&str] =
    &["CI", "CLICOLOR", "COLUMNS", "FORCE_COLOR", "LANG", "LANGUAGE", "LINES", "NO_COLOR", "TERM", "TZ"];

/// Parts of the names of variables that choose code, a config file or a route.
const STEERING_PARTS: &[&str] = &[
    "PATH", "HOME", "SHELL", "PAGER", "EDITOR", "VISUAL", "BROWSER", "ASKPASS", "CONFIG", "OPT", "FLAGS",
    "PROXY", "WRAPPER", "TMP", "LIB",
];
const STEERING_PREFIXES: &[&str] =
    &["LD_", "DYLD_", "GIT_", "BASH", "PYTHON", "PERL", "RUBY", "LUA_", "GCONV", "GLIBC", "XDG_", "LESS"];
const STEERING_NAMES: &[&str] = &["ENV", "IFS", "PS4", "CC", "CXX", "ZDOTDIR"];

pub(super) fn is_harmless(name: &str) -> bool {
    HARMLESS.contains(&name) || name.starts_with("LC_")
}

/// Whether a value that the caller chose needs the owner's yes each time, even where a rule lists the name.
pub(super) fn steers(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    STEERING_NAMES.contains(&name.as_str())
        || STEERING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || STEERING_PARTS.iter().any(|part| name.contains(part))
}
