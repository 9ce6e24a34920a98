//! What the writer of a key that nothing reads probably meant.

/// The one of `known` that `key` is a slip for, in spelling or in letter case.
pub(crate) fn nearest<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let key = plain(key);
    let slips = known.into_iter().filter_map(|name| {
        let allowed = match name.len() {
            ..4 => 0,
            4..8 => 1,
            _ => 2,
        };
        let distance =
            (key.len().abs_diff(name.len()) <= allowed).then(|| strsim::osa_distance(&key, &plain(name)))?;
        (distance <= allowed).then_some((distance, name))
    });
    slips.min().map(|(_, name)| name)
}

/// Whether skipping a misspelt form of `key`, below `parents`, could allow what its owner meant to forbid.
pub(crate) fn restricts(parents: &[&str], key: &str) -> bool {
    let keys = match parents {
        ["channels", ..] => {
            "allow allowFrom channels dm dmPolicy enabled groupAllowFrom groupPolicy groups guilds policy roles \
             rooms topics users"
        }
        ["bindings", _, "match"] | [.., "sandbox"] => return true,
        _ => {
            "allow allowBundled deny denyCommands exclude include policy profile sandbox security sendPolicy toolFilter"
        }
    };
    keys.split_whitespace().any(|name| name == key)
}

/// The complaint about a key that was probably `meant` as one that [`restricts`].
pub(crate) fn refusal(meant: &str) -> String {
    format!("unknown key; did you mean `{meant}`? A rule of access is never skipped")
}

/// What takes the place of a key that was retired, or that people look for in the wrong place.
pub(crate) fn successor(keys: &[&str]) -> Option<String> {
    let place = match keys {
        [app @ ("telegram" | "whatsapp" | "discord" | "slack" | "matrix")] => {
            return Some(format!("channels.{app}"));
        }
        [key @ ("model" | "workspace" | "heartbeat")]
        | ["agents", key @ ("model" | "workspace" | "heartbeat")] => {
            return Some(format!("agents.defaults.{key}"));
        }
        ["gateway", key @ ("token" | "password")] => return Some(format!("gateway.auth.{key}")),
        ["providers"] => "models.providers",
        ["identity"] => "IDENTITY.md in the workspace",
        ["routing"] => "bindings, messages.groupChat and channels.<app>.allowFrom",
        ["session", "idleMinutes"] => "session.reset.idleMinutes",
        [.., "sandbox", "perSession"] => "scope: \"session\"",
        _ => return None,
    };
    Some(place.to_owned())
}
