//! The loopback server behind a fake app.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::response::Response;
use axum::serve::ListenerExt;
use futures_util::stream;
use tokio::runtime::{Builder, Runtime};

use super::{Fault, Stage};

/// Serves until it is dropped, and then fails the test if its stage saw a violation.
pub struct Server {
    url: String,
    stage: Arc<Stage>,
    runtime: Option<Runtime>,
}

impl Server {
    /// `routes` is given the server's address, as `http://127.0.0.1:PORT`.
    pub fn start(stage: Arc<Stage>, routes: impl FnOnce(&str) -> Router) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let routes = routes(&url).layer(DefaultBodyLimit::disable());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
        });
        Self { url, stage, runtime: Some(runtime) }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // An ordinary drop would panic inside an async test.
        self.runtime.take().unwrap().shutdown_background();
        let violations = self.stage.take_violations();
        if std::thread::panicking() {
            eprintln!("the app showed {:#?}\nand saw the violations {violations:#?}", self.stage.shown());
        } else {
            assert!(violations.is_empty(), "the bot broke the app's rules: {violations:#?}");
        }
    }
}

/// `answer`, unless `fault` is one that spoils it.
pub async fn spoil(answer: Response, fault: Option<Fault>) -> Response {
    match fault {
        Some(Fault::NeverAnswered) => std::future::pending().await,
        Some(Fault::AnswerLost) => {
            Response::new(Body::from_stream(stream::iter([Err::<Bytes, _>("the connection broke")])))
        }
        _ => answer,
    }
}
