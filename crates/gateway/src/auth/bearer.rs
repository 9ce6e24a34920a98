//! Who may use the HTTP API.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::{Caller, Denied, too_many_attempts};
use crate::Shared;
use crate::allowance::Allowance;

/// Proof that a request has `Authorization: Bearer` with the gateway's token or password. A handler takes it
/// before its body. Failures are answered with 401, or 429 once throttled, as `{error: {message, type}}`.
pub struct Owner;

impl FromRequestParts<Arc<Shared>> for Owner {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Response> {
        let error =
            |message: &str, kind: &str| Json(json!({ "error": { "message": message, "type": kind } }));
        let verdict = match (bearer(request), request.extensions.get::<Caller>()) {
            (Some(shown), Some(&caller)) => shared.auth.check_secret(caller, &[shown]),
            _ => Err(Denied::Wrong),
        };
        match verdict {
            Ok(()) => {
                request.extensions.get::<Allowance>().inspect(|allowance| allowance.lift());
                Ok(Self)
            }
            Err(Denied::Wrong) => {
                let body = error("Unauthorized", "unauthorized");
                Err((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], body).into_response())
            }
            Err(Denied::Throttled(wait)) => {
                let body = error(&too_many_attempts(wait), "rate_limited");
                Err((StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, wait.as_secs() + 1)], body)
                    .into_response())
            }
        }
    }
}

pub fn bearer(request: &Parts) -> Option<&str> {
    // `to_str` would refuse a password that is not ASCII.
    let (scheme, secret) =
        str::from_utf8(request.headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}
