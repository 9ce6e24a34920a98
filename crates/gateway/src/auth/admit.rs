//! What a `connect` is granted.
//!
//! Clients match on the wording and the detail codes of refusals, so those are the protocol's, not ours.

use moltbot_protocol::{
    Connect, Credentials, DeviceInfo, DeviceProof, ErrorCode, ErrorShape, Grant, PairingRequest, Role, Scope,
    SignatureForm,
};
use serde_json::json;

use super::registry::uncovered;
use super::{Caller, Denied, Registry, too_many_attempts};
use crate::{Shared, limits, now_ms};

/// Judges `connect`. A device's grant holds only for as long as the returned registry is kept.
pub async fn admit<'a>(
    shared: &'a Shared,
    caller: Caller,
    nonce: &str,
    protocol: u32,
    connect: &Connect,
) -> Result<(Grant, Option<Registry<'a>>), ErrorShape> {
    let Credentials { token, password, device_token } = &connect.auth;
    let shown = [token, password, device_token].into_iter().flatten().map(|it| it.trim());
    let shown: Vec<_> = shown.filter(|it| !it.is_empty()).collect();
    let role = connect.role;
    let Some(proof) = &connect.device else {
        if !shown.is_empty() {
            check_secret(shared, caller, connect, &shown)?;
        }
        if shown.is_empty() || !caller.is_local || role == Role::Node {
            let advice = if shown.is_empty() { " (or send the gateway token)" } else { "" };
            return Err(ErrorShape::new(ErrorCode::NotPaired, format!("device identity required{advice}"))
                .with_details(json!({ "code": "DEVICE_IDENTITY_REQUIRED" })));
        }
        return Ok((
            Grant { role, scopes: asked(connect, protocol, &[Scope::Admin]), ..Grant::default() },
            None,
        ));
    };
    check_proof(proof, connect, caller, nonce, protocol)?;
    if shown.is_empty() {
        return Err(refusal("unauthorized: gateway token missing", "AUTH_TOKEN_MISSING"));
    }

    let mut registry = Registry::lock(shared).await;
    let approved = registry.approved(&proof.id, role).await?;
    // A device token cannot be guessed, so it is not throttled: no stranger can lock a paired device out.
    let (own, others): (Vec<_>, Vec<_>) =
        shown.into_iter().partition(|shown| approved.as_ref().is_some_and(|it| it.has_token(shown)));
    // Nor can a ticket, which stands for the owner's approval as well. A node holds less than the operator that it
    // could make, so the web app pairs itself as one in this way.
    let is_invited = others.iter().any(|shown| shared.auth.tickets.redeem(shown));
    let has_secret = match (own.is_empty(), others.is_empty()) {
        _ if is_invited => false,
        (true, _) => check_secret(shared, caller, connect, &others).map(|()| true)?,
        (false, true) => false,
        (false, false) => check_secret(shared, caller, connect, &others).is_ok(),
    };

    let scopes = asked(connect, protocol, approved.as_ref().map_or(&[Scope::Admin], |it| &it.scopes));
    if approved.as_ref().is_none_or(|it| uncovered(&it.scopes, &scopes).is_some()) {
        let info = describe(proof, connect, caller);
        if !(is_invited || (has_secret && caller.is_local)) {
            let reason = if approved.is_some() { "scope-upgrade" } else { "not-paired" };
            return Err(pairing_required(&registry.request(info, role, scopes)?, reason));
        }
        registry.pair_silently(&info, role, &scopes).await?;
    }
    let (token, issued_at_ms) = match (own.first(), approved) {
        (Some(&token), Some(approved)) => (token.to_owned(), approved.issued_at_ms()),
        _ => registry.token(&proof.id, role).await?,
    };
    Ok((Grant { role, scopes, device_token: Some(token), issued_at_ms: Some(issued_at_ms) }, Some(registry)))
}

fn check_secret(
    shared: &Shared,
    caller: Caller,
    connect: &Connect,
    shown: &[&str],
) -> Result<(), ErrorShape> {
    shared.auth.check_secret(caller, shown).map_err(|denied| match (denied, &connect.auth) {
        (Denied::Throttled(wait), _) => {
            ErrorShape::invalid(format!("unauthorized: {}", too_many_attempts(wait)))
                .with_details(json!({ "code": "AUTH_RATE_LIMITED", "retryAfterMs": wait.as_millis() as u64 }))
        }
        (Denied::Wrong, Credentials { password: Some(_), .. }) => {
            refusal("unauthorized: gateway password mismatch", "AUTH_PASSWORD_MISMATCH")
        }
        (Denied::Wrong, Credentials { device_token: Some(_), .. }) => {
            refusal("unauthorized: device token mismatch", "AUTH_DEVICE_TOKEN_MISMATCH")
        }
        (Denied::Wrong, _) => refusal("unauthorized: gateway token mismatch", "AUTH_TOKEN_MISMATCH"),
    })
}

fn check_proof(
    proof: &DeviceProof,
    connect: &Connect,
    caller: Caller,
    nonce: &str,
    protocol: u32,
) -> Result<(), ErrorShape> {
    if !proof.id_matches_key() {
        return Err(refusal("device identity mismatch", "DEVICE_AUTH_DEVICE_ID_MISMATCH"));
    }
    if u128::from(proof.signed_at.abs_diff(now_ms())) > limits::CLOCK_SKEW.as_millis() {
        return Err(refusal("device signature expired", "DEVICE_AUTH_SIGNATURE_EXPIRED"));
    }
    if proof.nonce.as_ref().is_some_and(|signed| signed != nonce) {
        return Err(refusal("device nonce mismatch", "DEVICE_AUTH_NONCE_MISMATCH"));
    }
    match proof.verify(connect) {
        None => Err(refusal("device signature invalid", "DEVICE_AUTH_SIGNATURE_INVALID")),
        Some(SignatureForm::V1) if protocol > 3 || !caller.is_local => {
            Err(refusal("device nonce required", "DEVICE_AUTH_NONCE_REQUIRED"))
        }
        Some(_) => Ok(()),
    }
}

/// The known scopes that a client asks for. In version 3, one that names none expects `everything` it can have.
fn asked(connect: &Connect, protocol: u32, everything: &[Scope]) -> Vec<Scope> {
    let named = match connect.role {
        Role::Node => &[],
        Role::Operator if protocol == 3 && connect.scopes.is_empty() => everything,
        Role::Operator => &connect.scopes,
    };
    let mut scopes = Vec::new();
    for scope in named {
        if !matches!(scope, Scope::Other(_)) && !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
    scopes
}

fn describe(proof: &DeviceProof, Connect { client, .. }: &Connect, caller: Caller) -> DeviceInfo {
    let short = |text: &String| text.chars().take(limits::DEVICE_NAME_CHARS).collect();
    DeviceInfo {
        device_id: proof.id.clone(),
        public_key: proof.public_key.clone(),
        display_name: client.display_name.as_ref().map(short),
        platform: short(&client.platform),
        client_id: short(&client.id),
        client_mode: short(&client.mode),
        remote_ip: caller.address.to_string(),
    }
}

fn pairing_required(request: &PairingRequest, reason: &str) -> ErrorShape {
    let PairingRequest { request_id, code, device, role, .. } = request;
    let message = format!("pairing required: on the gateway's machine, run `moltbot pairing approve {code}`");
    ErrorShape::new(ErrorCode::NotPaired, message).with_details(json!({
        "code": "PAIRING_REQUIRED",
        "reason": reason,
        "requestId": request_id,
        "pairingCode": code,
        "deviceId": device.device_id,
        "requestedRole": role,
    }))
}

fn refusal(message: &str, code: &str) -> ErrorShape {
    ErrorShape::invalid(message).with_details(json!({ "code": code }))
}
