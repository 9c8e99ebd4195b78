//! An open connection. It has no buffer while it waits, which is most of a run's time.

use std::fmt;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures::FutureExt as _;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::runtime;
use tokio_rustls::client::TlsStream;

/// The most that a head, a chunk's size or a trailer may take before it is complete.
const MOST_UNREAD: usize = 256 << 10;

/// A socket under any number of layers of TLS.
pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for TlsStream<Connection> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0.stream.socket()
    }
}

/// A connection, as [`Response::upgrade`](super::Response::upgrade) hands it over.
pub struct Connection {
    stream: Box<dyn Stream>,
    /// What has arrived and has not been taken.
    pub(super) unread: Bytes,
    /// The runtime that drives it.
    pub(super) runtime: runtime::Id,
}

impl Connection {
    pub(super) fn new(stream: impl Stream + 'static) -> Self {
        let runtime = runtime::Handle::current().id();
        Self { stream: Box::new(stream), unread: Bytes::new(), runtime }
    }

    /// Adds to what is unread, and says whether there was more. Nothing is lost if it is dropped.
    pub(super) async fn fill(&mut self) -> io::Result<bool> {
        if self.unread.len() > MOST_UNREAD {
            return Err(super::wire::invalid("its headers or its framing have no end"));
        }
        poll_fn(|cx| {
            let mut space = [MaybeUninit::uninit(); 16 << 10];
            let mut space = ReadBuf::uninit(&mut space);
            match ready!(Pin::new(&mut self.stream).poll_read(cx, &mut space)) {
                // Many servers hang up on TLS without a goodbye. HTTP's framing says what is missing.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
                read => read?,
            }
            self.unread = [&self.unread, space.filled()].concat().into();
            Poll::Ready(Ok(!space.filled().is_empty()))
        })
        .await
    }

    /// Whether the server has neither hung up nor said anything unasked.
    pub(super) fn is_quiet(&mut self) -> bool {
        // The runtime may not have heard yet, and TLS may hold what the socket no longer does.
        let peeked = SockRef::from(self.stream.socket()).peek(&mut [MaybeUninit::uninit()]);
        peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
            && self.unread.is_empty()
            && self.fill().now_or_never().is_none()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        space: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            return Pin::new(&mut self.stream).poll_read(cx, space);
        }
        let length = self.unread.len().min(space.remaining());
        space.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").finish_non_exhaustive()
    }
}
