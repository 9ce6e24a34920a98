//! What a connection may cost before its client has signed in, and while it is sending a frame.
//!
//! A WebSocket's frame limit is fixed when it opens and has to suit trusted clients, so the far smaller limit
//! on strangers is kept underneath it, on the byte stream.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_util::sync::CancellationToken;

use crate::auth::network;
use crate::socket::StallWatch;
use crate::{limits, locked};

/// The connections that have not signed in, oldest first.
#[derive(Default)]
pub struct Strangers(Mutex<Vec<Weak<State>>>);

impl Strangers {
    /// When there are too many, the oldest of the most crowded network makes room. Refusing the newest instead
    /// would let idle connections keep the owner out.
    pub fn admit(&self, from: IpAddr) -> Allowance {
        let mut all = locked(&self.0);
        all.retain(|state| state.upgrade().is_some_and(|state| !state.has_signed_in.load(Relaxed)));
        if all.len() >= limits::STRANGERS {
            let networks: Vec<_> =
                all.iter().map(|state| state.upgrade().map(|state| state.network)).collect();
            let mut crowds = HashMap::<_, usize>::new();
            networks.iter().for_each(|network| *crowds.entry(network).or_default() += 1);
            let index = (0..all.len()).rev().max_by_key(|&index| crowds[&networks[index]]);
            if let Some(state) = index.and_then(|index| all.remove(index).upgrade()) {
                state.evicted.cancel();
            }
        }
        let state = Arc::new(State {
            network: network(from),
            remaining: limits::HANDSHAKE_BYTES.into(),
            has_signed_in: false.into(),
            carries_frames: false.into(),
            evicted: CancellationToken::new(),
        });
        all.push(Arc::downgrade(&state));
        Allowance(state)
    }
}

/// The handle on one connection's limits.
#[derive(Clone)]
pub struct Allowance(Arc<State>);

struct State {
    network: IpAddr,
    remaining: AtomicUsize,
    has_signed_in: AtomicBool,
    carries_frames: AtomicBool,
    evicted: CancellationToken,
}

impl Allowance {
    /// Makes reads fail with [`io::ErrorKind::QuotaExceeded`] once the allowance is spent.
    pub fn limit<S>(&self, stream: S) -> Limited<S> {
        Limited { stream, allowance: self.clone(), frames: StallWatch::default() }
    }

    /// Each HTTP request starts as a stranger's, since a proxy sends everyone's down one connection.
    pub fn renew(&self) {
        self.0.remaining.store(limits::HANDSHAKE_BYTES, Relaxed);
    }

    /// Makes room for a body whose sender cannot be known until it has been read.
    pub fn extend(&self, bytes: usize) {
        self.0.remaining.update(Relaxed, Relaxed, |remaining| remaining.saturating_add(bytes));
    }

    pub fn lift(&self) {
        self.0.remaining.store(usize::MAX, Relaxed);
        self.0.has_signed_in.store(true, Relaxed);
    }

    /// Says that WebSocket frames come next. A read then fails with [`io::ErrorKind::TimedOut`] if one stalls.
    pub fn expect_frames(&self) {
        self.0.carries_frames.store(true, Relaxed);
    }

    /// Completes if the connection has to make room for another.
    pub async fn evicted(&self) {
        self.0.evicted.cancelled().await;
    }
}

pub struct Limited<S> {
    stream: S,
    allowance: Allowance,
    frames: StallWatch,
}

impl<S: AsyncRead + Unpin> AsyncRead for Limited<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buf: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Self { stream, allowance: Allowance(state), frames } = self.get_mut();
        if state.remaining.load(Relaxed) == 0 {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        }
        let before = buf.filled().len();
        if Pin::new(stream).poll_read(cx, buf)?.is_pending() {
            return frames.poll_stalled(cx).map(|()| Err(io::ErrorKind::TimedOut.into()));
        }
        let read = &buf.filled()[before..];
        state.remaining.update(Relaxed, Relaxed, |remaining| remaining.saturating_sub(read.len()));
        if state.carries_frames.load(Relaxed) {
            frames.saw(read);
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Limited<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
