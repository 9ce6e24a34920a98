//! People write `+15551234567` where WhatsApp writes `15551234567@s.whatsapp.net`. Other JIDs stay as they are.

use super::wire::Account;
use crate::{Error, Identity, Result};

const PHONES: &str = "@s.whatsapp.net";

pub(super) fn from_jid(jid: &str) -> String {
    jid.strip_suffix(PHONES).map_or_else(|| jid.into(), |number| format!("+{number}"))
}

pub(super) fn to_jid(id: &str) -> Result<String> {
    let id = id.trim();
    let id = id.strip_prefix("user:").or(id.strip_prefix("whatsapp:")).unwrap_or(id);
    if is_person(id) || is_group(id) {
        return Ok(id.into());
    }
    let number = id.trim_start_matches('+').replace([' ', '-', '(', ')', '.'], "");
    if number.is_empty() || !number.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Error::Refused(format!(
            "{id:?} is neither a phone number such as +15551234567 nor a group's id"
        )));
    }
    Ok(number + PHONES)
}

pub(super) fn is_person(jid: &str) -> bool {
    jid.ends_with(PHONES) || jid.ends_with("@lid")
}

pub(super) fn is_group(jid: &str) -> bool {
    jid.ends_with("@g.us")
}

pub(super) fn identity(account: &Account) -> Identity {
    Identity { id: from_jid(&account.jid), name: account.name.clone() }
}
