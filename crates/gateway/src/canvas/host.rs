//! The canvas host's routes. Each starts with a pass.
//!
//! An agent's page is always shown inside a frame of ours. Its own policy keeps it from loading anything from
//! elsewhere, but only a parent's `frame-src` can keep it from navigating there with data in the address.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, DefaultBodyLimit, Path, Query, Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ORIGIN,
    REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS, X_DNS_PREFETCH_CONTROL,
};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use moltbot_broker::TextOrigin;
use moltbot_protocol::SurfaceAction;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::action::MAX_ACTION_BYTES;
use super::files::Folder;
use super::passes::{self, Pass, Sight};
use crate::Shared;
use crate::allowance::Allowance;
use crate::lanes::Origin;

/// The apps of Clawdbot and OpenClaw add their own product's name to the host's address.
const PRODUCTS: [&str; 3] = ["__moltbot__", "__clawdbot__", "__openclaw__"];

const OWN_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'";

/// It covers what a content security policy does not: WebRTC, DNS prefetch and preconnect. Not all browsers know it.
const CONNECTION_ALLOWLIST: HeaderName = HeaderName::from_static("connection-allowlist");

type Answer = Result<Response, StatusCode>;

pub fn routes(shared: &Arc<Shared>) -> Router<Arc<Shared>> {
    let mut routes = Router::new()
        .route("/{pass}/assets/{*path}", get(asset))
        .route("/{pass}/files/", get(file))
        .route("/{pass}/files/{*path}", get(file))
        .route("/{pass}/stamp", get(stamp))
        .route("/{pass}/surfaces", get(surfaces_page))
        .route("/{pass}/board", get(board))
        .route("/{pass}/action", post(action).layer(DefaultBodyLimit::max(MAX_ACTION_BYTES)));
    for product in PRODUCTS {
        for rest in ["", "/", "/{*path}"] {
            routes = routes.route(&format!("/{{pass}}/{product}/canvas{rest}"), get(frame_page));
        }
    }
    routes.layer(middleware::from_fn_with_state(shared.clone(), admit))
}

pub fn page_url(base: &str, path: &str) -> Option<String> {
    let mut url = Url::parse(base).ok()?;
    url.path_segments_mut().ok()?.extend([PRODUCTS[0], "canvas"]).extend(path.split('/'));
    Some(url.into())
}

pub fn surfaces_url(base: &str) -> String {
    format!("{base}/surfaces")
}

/// Leaves the [`Pass`] with the request.
async fn admit(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(from): ConnectInfo<Option<IpAddr>>,
    Extension(allowance): Extension<Allowance>,
    mut request: Request,
    next: Next,
) -> Response {
    // A sandboxed page has no origin to show when it loads its neighbours.
    if request.method() == Method::GET {
        request.headers_mut().remove(ORIGIN);
    }
    if let Some(Err(reason)) = from.map(|from| shared.auth.caller(from, request.headers())) {
        return (StatusCode::FORBIDDEN, format!("{reason}\n")).into_response();
    }
    let Some(pass) = request.uri().path().split('/').nth(1).and_then(|key| passes::check(&shared, key))
    else {
        return (StatusCode::NOT_FOUND, "This address has expired. Ask for the page again.\n")
            .into_response();
    };
    allowance.extend(MAX_ACTION_BYTES);
    request.extensions_mut().insert(pass);
    let headers = [
        (CACHE_CONTROL, "no-store"),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_DNS_PREFETCH_CONTROL, "off"),
    ];
    (headers, next.run(request).await).into_response()
}

#[derive(Deserialize)]
struct Below {
    #[serde(default)]
    path: String,
}

async fn asset(State(shared): State<Arc<Shared>>, Path(Below { path }): Path<Below>) -> Response {
    shared.pages.serve(&path)
}

async fn frame_page(Extension(pass): Extension<Pass>) -> Response {
    own_page(&pass, "frame")
}

async fn surfaces_page(Extension(pass): Extension<Pass>) -> Response {
    own_page(&pass, "surfaces")
}

fn own_page(Pass { key, .. }: &Pass, name: &str) -> Response {
    let page = format!(
        r#"<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Canvas</title><link rel="stylesheet" href="/{key}/assets/canvas-{name}.css">
<script type="module" src="/{key}/assets/canvas-{name}.js"></script>"#
    );
    ([(CONTENT_SECURITY_POLICY, OWN_POLICY)], Html(page)).into_response()
}

async fn file(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Path(Below { path }): Path<Below>,
    headers: HeaderMap,
) -> Answer {
    let folder = folder(&shared, &pass).await?;
    if headers.get("sec-fetch-dest").is_some_and(|destination| destination == "document") {
        let framed =
            page_url(&format!("{}/{}", pass.origin, pass.key), &path).ok_or(StatusCode::NOT_FOUND)?;
        return Ok(Redirect::temporary(&framed).into_response());
    }
    let Ok((file, bytes)) = folder.read(&path).await else {
        return Ok((StatusCode::NOT_FOUND, "There is no such page in the canvas folder.\n").into_response());
    };
    // Browsers differ on what 'self' means in a sandbox.
    let own = format!("'self' {}", pass.origin);
    let policy = format!(
        "sandbox allow-scripts allow-forms; default-src {own} data: blob: 'unsafe-inline' 'unsafe-eval'; \
         frame-src 'none'; object-src 'none'; base-uri 'none'; form-action 'none'"
    );
    let media_type = match mime_guess::from_path(file).first_or_octet_stream() {
        text if text.type_() == "text" => format!("{text}; charset=utf-8"),
        other => other.to_string(),
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, policy),
        (CONNECTION_ALLOWLIST, "(response-origin);webrtc=block".into()),
        (CONTENT_TYPE, media_type),
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*".into()),
    ];
    Ok((headers, bytes).into_response())
}

/// An open page asks for this now and then, so nothing is watched while none is.
async fn stamp(State(shared): State<Arc<Shared>>, Extension(pass): Extension<Pass>) -> Answer {
    if !shared.config().canvas_reloads() {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(folder(&shared, &pass).await?.stamp().await.to_string().into_response())
}

async fn folder(shared: &Shared, pass: &Pass) -> Result<Folder, StatusCode> {
    let Sight::Pages { agent } = &pass.sight else { return Err(StatusCode::NOT_FOUND) };
    Folder::of(shared, agent).await.map_err(|_| StatusCode::NOT_FOUND)
}

#[derive(Deserialize)]
struct Known {
    revision: Option<u64>,
}

async fn board(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Query(known): Query<Known>,
) -> Answer {
    let Sight::Surfaces { session, .. } = pass.sight else { return Err(StatusCode::NOT_FOUND) };
    let board = super::load(&shared, &session).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    if known.revision == Some(board.revision) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(Json(json!({ "revision": board.revision, "surfaces": board.surfaces })).into_response())
}

/// The owner allowed the node to show this session's surfaces. What comes back is still the node's text.
async fn action(
    State(shared): State<Arc<Shared>>,
    Extension(pass): Extension<Pass>,
    Json(action): Json<SurfaceAction>,
) -> Answer {
    let Sight::Surfaces { session, node } = pass.sight else { return Err(StatusCode::NOT_FOUND) };
    let marks = [TextOrigin::node(&node)].into();
    let origin = Origin { sender: Some(node), ..Origin::owner("node") };
    Ok(match super::act(&shared, session, action, origin, marks).await {
        Ok(_) => StatusCode::NO_CONTENT.into_response(),
        Err(super::Refused::Invalid(why)) => (StatusCode::BAD_REQUEST, why).into_response(),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "it could not be sent; try again").into_response(),
    })
}
