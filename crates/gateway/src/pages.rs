//! The web app's files. They are the same for everybody and hold no secret, so they need no credential.

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::Shared;

/// Nothing comes from another site, and no string can become markup or script.
const APP_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types lit-html";

/// An empty page, in which the app shows a remote image once the user has asked for it.
const PICTURE_PAGE: &str = "picture.html";
const PICTURE_POLICY: &str =
    "default-src 'none'; img-src http: https:; frame-ancestors 'self'; sandbox allow-same-origin";

/// Files in here have a hash of their content in their names.
const LASTING: &str = "chunks/";

/// Finds a built file by its path.
pub type Site = fn(&str) -> Option<&'static [u8]>;

#[derive(Default)]
pub struct Pages(OnceLock<Site>);

pub fn routes() -> Router<Arc<Shared>> {
    let asset = async |State(shared): State<Arc<Shared>>, Path(path): Path<String>| shared.pages.serve(&path);
    Router::new().route("/assets/{*path}", get(asset))
}

impl Pages {
    pub fn set(&self, site: Site) {
        self.0.get_or_init(|| site);
    }

    pub fn file(&self, path: &str) -> Option<&'static [u8]> {
        self.0.get()?(path)
    }

    pub fn serve(&self, path: &str) -> Response {
        let Some(bytes) = self.file(path) else { return StatusCode::NOT_FOUND.into_response() };
        let content_type = format!("{}; charset=utf-8", mime_guess::from_path(path).first_or_octet_stream());
        let caching = if path.starts_with(LASTING) { "max-age=31536000, immutable" } else { "no-cache" };
        let headers = [
            (header::CONTENT_TYPE, content_type.as_str()),
            (header::CACHE_CONTROL, caching),
            (header::CONTENT_SECURITY_POLICY, if path == PICTURE_PAGE { PICTURE_POLICY } else { APP_POLICY }),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::X_DNS_PREFETCH_CONTROL, "off"),
        ];
        (headers, bytes).into_response()
    }
}
