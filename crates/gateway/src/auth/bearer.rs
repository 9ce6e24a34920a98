//! Who may use the HTTP API.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::Shared;
use crate::allowance::Allowance;

/// Proof that a request has `Authorization: Bearer` with the gateway's token or password. A handler takes it
/// before its body. Failures are answered with 401, or 429 once throttled, as `{error: {message, type}}`.
pub struct Owner;

impl FromRequestParts<Arc<Shared>> for Owner {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Response> {
        let expected = format!("Bearer {}", shared.token.expose());
        if request
            .headers
            .get(AUTHORIZATION)
            .is_some_and(|shown| shown.as_bytes().ct_eq(expected.as_bytes()).into())
        {
            request.extensions.get().map(Allowance::lift);
            return Ok(Self);
        }
        let error = json!({ "error": { "message": "Unauthorized", "type": "unauthorized" } });
        Err((StatusCode::UNAUTHORIZED, Json(error)).into_response())
    }
}
