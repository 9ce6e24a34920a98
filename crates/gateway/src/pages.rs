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
    require-trusted-types-for 'script'; trusted-types lit-html notifier";

/// An empty page, in which the app shows a remote image once the user has asked for it.
const PICTURE_PAGE: &str = "picture.html";
const PICTURE_POLICY: &str =
    "default-src 'none'; img-src http: https:; frame-ancestors 'self'; sandbox allow-same-origin";

/// Files in here have a hash of their content in their names.
const LASTING: &str = "chunks/";

/// Finds a built file by its path.
pub type Site = fn(&str) -> Option<&'static [u8]>;

#[derive(Default)]
pub struct Pages {
    site: OnceLock<Site>,
    /// Takes the place of [`APP_POLICY`] once the canvas host listens.
    app_policy: OnceLock<String>,
}

pub fn routes() -> Router<Arc<Shared>> {
    let asset = async |State(shared): State<Arc<Shared>>, Path(path): Path<String>| shared.pages.serve(&path);
    Router::new().route("/assets/{*path}", get(asset))
}

impl Pages {
    pub fn set(&self, site: Site) {
        self.site.get_or_init(|| site);
    }

    pub fn allow_frames_from(&self, source: &str) {
        self.app_policy.get_or_init(|| APP_POLICY.replace("frame-src", &format!("frame-src {source}")));
    }

    pub fn file(&self, path: &str) -> Option<&'static [u8]> {
        self.site.get()?(path)
    }

    pub fn serve(&self, path: &str) -> Response {
        let Some(bytes) = self.file(path) else { return StatusCode::NOT_FOUND.into_response() };
        let content_type = format!("{}; charset=utf-8", mime_guess::from_path(path).first_or_octet_stream());
        let caching = if path.starts_with(LASTING) { "max-age=31536000, immutable" } else { "no-cache" };
        let app_policy = self.app_policy.get().map_or(APP_POLICY, String::as_str);
        let headers = [
            (header::CONTENT_TYPE, content_type.as_str()),
            (header::CACHE_CONTROL, caching),
            (header::CONTENT_SECURITY_POLICY, if path == PICTURE_PAGE { PICTURE_POLICY } else { app_policy }),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::X_DNS_PREFETCH_CONTROL, "off"),
        ];
        (headers, bytes).into_response()
    }
}
