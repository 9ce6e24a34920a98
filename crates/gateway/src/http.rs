//! HTTP on one connection: the routes, and the check that keeps other sites' pages away from them.

use std::sync::Arc;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Request, State, WebSocketUpgrade};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::allowance::Allowance;
use crate::{Shared, limits, socket};

/// Every route. A handler that needs the owner takes [`Owner`](crate::auth::Owner) as an argument.
#[rustfmt::skip]
fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(root))
}

/// Serves `stream` in a task of its own.
pub fn serve(shared: &Arc<Shared>, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
    let allowance = Allowance::default();
    let stream = TokioIo::new(allowance.limit(stream, limits::HANDSHAKE_BYTES));
    let routes = routes()
        .layer(middleware::from_fn(refuse_other_sites))
        .layer(Extension(allowance))
        .with_state(shared.clone());
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HANDSHAKE_TIME)
        .serve_connection(stream, TowerToHyperService::new(routes))
        .with_upgrades();
    shared.connections.spawn(shared.closing.clone().run_until_cancelled_owned(connection));
}

async fn root(
    State(shared): State<Arc<Shared>>,
    Extension(allowance): Extension<Allowance>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let Ok(upgrade) = upgrade else {
        let text =
            "This is a Moltbot gateway, which speaks WebSocket. To chat, run `moltbot` in a terminal.\n";
        return (StatusCode::UPGRADE_REQUIRED, text).into_response();
    };
    let connections = shared.connections.clone();
    upgrade
        .read_buffer_size(16 * 1024)
        .max_frame_size(limits::FRAME_BYTES)
        .max_message_size(limits::FRAME_BYTES)
        .on_upgrade(move |socket| connections.track_future(socket::serve(shared, socket, allowance)))
}

async fn refuse_other_sites(request: Request, next: Next) -> Response {
    match check_site(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => {
            tracing::info!("refused a request: {reason}");
            (StatusCode::FORBIDDEN, format!("{reason}\n")).into_response()
        }
    }
}

/// Any web page can make a browser connect to loopback. `Origin` gives such a page away, unless it has pointed
/// its own name at 127.0.0.1, and then `Host` does. The port is free so that an SSH tunnel can use another.
fn check_site(headers: &HeaderMap) -> Result<(), &'static str> {
    let host = headers
        .get(HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok())
        .filter(|host| {
            ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| host.host().eq_ignore_ascii_case(name))
        })
        .ok_or("host not allowed: use localhost, 127.0.0.1 or [::1]")?;
    let own = format!("http://{host}");
    if headers.get_all(ORIGIN).iter().all(|origin| origin.as_bytes().eq_ignore_ascii_case(own.as_bytes())) {
        Ok(())
    } else {
        Err("origin not allowed: only the gateway's own pages may connect")
    }
}
