//! HTTP on one connection: the routes, and the check that keeps other sites' pages away from them.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{ConnectInfo, Request, State, WebSocketUpgrade};
use axum::http::StatusCode;
use axum::http::{HeaderMap, header::HOST, uri::Authority};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use crate::allowance::Allowance;
use crate::auth::Caller;
use crate::{Shared, limits, socket};

/// Every route. A handler that needs the owner takes [`Owner`](crate::auth::Owner) as an argument.
#[rustfmt::skip]
fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/", get(root))
        .merge(crate::api::routes())
        .merge(crate::hooks::routes())
        .merge(crate::pages::routes())
}

/// Serves a gateway's routes on any number of connections.
#[derive(Clone)]
pub struct Server {
    shared: Arc<Shared>,
    routes: TowerToHyperService<Router>,
}

impl Server {
    pub fn new(shared: &Arc<Shared>) -> Self {
        let routes = routes().layer(middleware::from_fn_with_state(shared.clone(), refuse_other_sites));
        Self::with_routes(shared, routes)
    }

    /// The canvas host, which has none of the gateway's routes.
    pub fn for_canvas(shared: &Arc<Shared>) -> Self {
        Self::with_routes(shared, crate::canvas::routes(shared))
    }

    fn with_routes(shared: &Arc<Shared>, routes: Router<Arc<Shared>>) -> Self {
        Self { shared: shared.clone(), routes: TowerToHyperService::new(routes.with_state(shared.clone())) }
    }

    /// Serves a connection in a task of its own, once it has finished `opening`. One from no address is
    /// from this process.
    pub fn serve<S>(
        &self,
        from: Option<IpAddr>,
        opening: impl Future<Output = io::Result<S>> + Send + 'static,
    ) where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let Self { shared, routes } = self.clone();
        let allowance = shared.auth.strangers.admit(from.unwrap_or(Caller::IN_PROCESS.address));
        let of_requests = allowance.clone();
        let service = service_fn(move |mut request| {
            of_requests.renew();
            request.extensions_mut().insert(of_requests.clone());
            request.extensions_mut().insert(ConnectInfo(from));
            routes.call(request)
        });
        self.shared.connections.spawn(async move {
            let connection = async {
                let stream = timeout(limits::HANDSHAKE_TIME, opening).await.ok()?.ok()?;
                let serving = http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(limits::HANDSHAKE_TIME)
                    .serve_connection(TokioIo::new(allowance.limit(stream)), service);
                serving.with_upgrades().await.ok()
            };
            tokio::select! {
                _ = connection => {}
                () = allowance.evicted() => {}
                () = shared.closing.cancelled() => {}
            }
        });
    }
}

async fn root(
    State(shared): State<Arc<Shared>>,
    Extension(allowance): Extension<Allowance>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let Ok(upgrade) = upgrade else { return shared.pages.serve("index.html") };
    allowance.expect_frames();
    let authority = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = authority.map(|authority| authority.host().to_owned());
    let connections = shared.connections.clone();
    upgrade
        .read_buffer_size(16 * 1024)
        .max_frame_size(limits::FRAME_BYTES)
        .max_message_size(limits::FRAME_BYTES)
        .on_upgrade(move |socket| {
            connections.track_future(socket::serve(shared, socket, caller, host, allowance))
        })
}

/// Leaves the [`Caller`] with the request.
async fn refuse_other_sites(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(from): ConnectInfo<Option<IpAddr>>,
    mut request: Request,
    next: Next,
) -> Response {
    match from.map_or(Ok(Caller::IN_PROCESS), |from| shared.auth.caller(from, request.headers())) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(reason) => {
            tracing::info!("refused a request: {reason}");
            (StatusCode::FORBIDDEN, format!("{reason}\n")).into_response()
        }
    }
}
