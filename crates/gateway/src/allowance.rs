//! A limit on what a client may send before it has shown the token.
//!
//! A WebSocket's frame limit is fixed when it opens and has to suit trusted clients, so the far smaller limit
//! on strangers is kept underneath it, on the byte stream.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The handle by which a stream's limit is lifted.
#[derive(Clone, Default)]
pub struct Allowance {
    lifted: Arc<AtomicBool>,
}

impl Allowance {
    /// Makes reads fail with [`io::ErrorKind::QuotaExceeded`] once `bytes` have been read.
    pub fn limit<S>(&self, stream: S, bytes: usize) -> Limited<S> {
        Limited { stream, remaining: bytes, allowance: self.clone() }
    }

    pub fn lift(&self) {
        self.lifted.store(true, Ordering::Relaxed);
    }
}

pub struct Limited<S> {
    stream: S,
    remaining: usize,
    allowance: Allowance,
}

impl<S: AsyncRead + Unpin> AsyncRead for Limited<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buf: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.remaining == 0 && !self.allowance.lifted.load(Ordering::Relaxed) {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        }
        let before = buf.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buf))?;
        self.remaining = self.remaining.saturating_sub(buf.filled().len() - before);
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
