//! How a fetch behaves once it is allowed.

use std::io::Write;
use std::sync::{Arc, Barrier};

use flate2::Compression;
use flate2::write::GzEncoder;
use moltbot_broker::Run;
use moltbot_broker::net::{FetchRequest, MAX_BODY_BYTES, Redirect};
use moltbot_testkit::{Page, Site, json};
use tokio::net::TcpSocket;
use tokio::task::JoinSet;

use crate::{Scratch, assert_fails, get, request};

async fn allowed(site: &Site) -> (Scratch, Run) {
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"allow": [site.host()]}}));
    (scratch, run)
}

#[tokio::test]
async fn redirects_change_the_method_as_in_a_browser() {
    let site = Site::start(|visit| match visit.path.trim_start_matches('/').parse() {
        Ok(status) => Page::redirect(status, "end"),
        Err(_) => Page::ok([visit.method.as_bytes(), &visit.body].join(&b' ')),
    });
    let (_scratch, run) = allowed(&site).await;
    for (method, status, expected) in
        [("POST", 302, "GET "), ("PUT", 301, "PUT x"), ("PUT", 303, "GET "), ("POST", 307, "POST x")]
    {
        let response = run.fetch(request(method, &site.url(&format!("/{status}")), &[], "x")).await.unwrap();
        assert_eq!(
            (response.body, response.url, response.redirected),
            (expected.into(), site.url("/end"), true)
        );
    }
}

#[tokio::test]
async fn redirects_are_bounded_and_can_be_left_alone() {
    let site = Site::start(|_| Page::redirect(302, "/"));
    let (_scratch, run) = allowed(&site).await;
    let with = |redirect| run.fetch(FetchRequest { redirect, ..FetchRequest::new("GET", site.url("/")) });
    assert_fails(with(Redirect::Follow).await, "ELOOP", "after 20 redirects");
    assert_fails(with(Redirect::Error).await, "EPROTO", "forbids redirects");
    assert_eq!(with(Redirect::Manual).await.unwrap().status, 302);
    assert_eq!(site.visits().len(), 23);
}

#[tokio::test]
async fn a_program_does_not_choose_the_host_or_the_framing() {
    let site = Site::start(|_| Page::ok(""));
    let (_scratch, run) = allowed(&site).await;
    let headers =
        [("Host", "other.test"), ("Content-Length", "1"), ("Accept-Encoding", "br"), ("X-Mine", "1")];
    run.fetch(request("POST", &site.url("/"), &headers, "whole")).await.unwrap();
    let visit = &site.visits()[0];
    assert_eq!((&visit.host, &visit.body[..]), (&site.host(), &b"whole"[..]));
    assert_eq!([visit.header("accept-encoding"), visit.header("x-mine")], [Some("gzip"), Some("1")]);
}

#[tokio::test]
async fn a_malformed_request_is_named_and_not_sent() {
    let site = Site::start(|_| Page::ok(""));
    let (_scratch, run) = allowed(&site).await;
    let url = site.url("/");
    for (request, words) in [
        (request("GET", "notes.md", &[], ""), "is not a URL"),
        (request("GET", "file:///notes.md", &[], ""), "not an http or https URL"),
        (request("GET", &url, &[], "body"), "cannot have a body"),
        (request("TRACE", &url, &[], ""), "not a method"),
        (request("GET", &url, &[("a", "1\r\nb: 2")], ""), "line break"),
    ] {
        assert_fails(run.fetch(request).await, "EINVAL", words);
    }
    assert!(site.visits().is_empty());
}

#[tokio::test]
async fn the_size_limit_counts_decompressed_bytes() {
    let site = Site::start(|visit| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&vec![0; visit.path.trim_start_matches('/').parse().unwrap()]).unwrap();
        Page::ok(encoder.finish().unwrap()).with_header("content-encoding", "gzip")
    });
    let (_scratch, run) = allowed(&site).await;
    assert_eq!(get(&run, &site.url("/5")).await.unwrap().body, [0; 5]);
    assert_fails(get(&run, &site.url(&format!("/{}", MAX_BODY_BYTES + 1))).await, "EFBIG", "32 MiB");
}

#[tokio::test]
async fn requests_run_side_by_side_and_the_rest_wait() {
    let together = Arc::new(Barrier::new(16));
    let site = Site::start(move |_| {
        together.wait();
        Page::ok("")
    });
    let (_scratch, run) = allowed(&site).await;
    let fetch = |(run, url): (Run, String)| async move { get(&run, &url).await.unwrap().status };
    let all: JoinSet<_> = std::iter::repeat_n((run, site.url("/")), 48).map(fetch).collect();
    assert_eq!(all.join_all().await, [200; 48]);
}

#[tokio::test]
async fn a_run_knows_what_it_has_sent() {
    let site = Site::start(|_| Page::ok("").with_status(500));
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let scratch = Scratch::new(&[]).await;
    let run = scratch.begin(json!({"net": {"allow": ["127.0.0.1"]}}));
    for method in ["GET", "POST", "POST", "DELETE"] {
        assert_eq!(run.fetch(request(method, &site.url("/a"), &[], "")).await.unwrap().status, 500);
    }
    let unsent = request("POST", &format!("http://{}/", closed.local_addr().unwrap()), &[], "");
    assert_fails(run.fetch(unsent).await, "ECONNREFUSED", "refused");
    let url = site.url("/a");
    assert_eq!(run.sent(), [format!("POST {url} (2 times)"), format!("DELETE {url}")]);
}
