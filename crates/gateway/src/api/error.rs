//! Errors in OpenAI's shape.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    code: Option<&'static str>,
}

impl ApiError {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.into(), code: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::invalid(message).with_status(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn switched_off(endpoint: &str) -> Self {
        let message = format!(
            "This route is off. Set gateway.http.endpoints.{endpoint}.enabled to true in the config."
        );
        Self::invalid(message).with_status(StatusCode::NOT_FOUND)
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn body(&self) -> Value {
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            status if status.is_server_error() => "server_error",
            _ => "invalid_request_error",
        };
        json!({ "error": { "message": self.message, "type": kind, "param": null, "code": self.code } })
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        // OpenAI's SDKs would otherwise send a failed turn again, and its tools may have had their effects.
        let should_retry = if self.status == StatusCode::TOO_MANY_REQUESTS { "true" } else { "false" };
        (self.status, [("x-should-retry", should_retry)], Json(self.body())).into_response()
    }
}
