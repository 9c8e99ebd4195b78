//! One HTTP/1.1 exchange on a connection. `ureq-proto` knows the protocol, and this moves the bytes.

use std::io::{self, ErrorKind};

use bytes::{Buf as _, Bytes};
use http::header::{CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING};
use http::{Method, Request, Response};
use tokio::io::AsyncWriteExt as _;
use ureq_proto::BodyMode;
use ureq_proto::client::state::{RecvBody, RecvResponse};
use ureq_proto::client::{Call, RecvBodyResult, RecvResponseResult, SendRequestResult};

use super::Connection;

/// A request as it goes out.
pub(super) struct Message {
    head: Bytes,
    body: Bytes,
    call: Box<Call<RecvResponse>>,
}

/// What follows the head of an answer.
pub(super) struct Body {
    connection: Connection,
    rest: Rest,
}

enum Rest {
    Coming(Box<Call<RecvBody>>),
    Nothing { must_close: bool },
}

impl Message {
    /// A proxy that forwards a request needs its whole URL.
    pub(super) fn new(
        mut request: Request<()>,
        body: Option<Bytes>,
        is_forwarded: bool,
    ) -> Result<Self, ureq_proto::Error> {
        // Some servers answer 411 without a length.
        let has_length = body.is_some()
            || matches!(*request.method(), Method::POST | Method::PUT | Method::PATCH);
        let (body, headers) = (body.unwrap_or_default(), request.headers_mut());
        for framing in [CONTENT_LENGTH, EXPECT, TRANSFER_ENCODING] {
            headers.remove(framing);
        }
        headers.extend(has_length.then(|| (CONTENT_LENGTH, body.len().into())));

        let mut call = Call::new(request)?;
        call.allow_non_standard_methods(true);
        call.absolute_form(is_forwarded);
        call.force_send_body();
        let (mut call, mut head, mut written) = (call.proceed(), vec![0; 512], 0);
        while !call.can_proceed() {
            match call.write(&mut head[written..]) {
                Err(ureq_proto::Error::OutputOverflow) => head.resize(2 * head.len(), 0),
                more => written += more?,
            }
        }
        head.truncate(written);
        let call = match call.proceed()? {
            Some(SendRequestResult::RecvResponse(call)) => Some(call),
            Some(SendRequestResult::SendBody(mut call)) => {
                call.consume_direct_write(body.len())?;
                call.proceed()
            }
            _ => None,
        };
        let call = call.ok_or(ureq_proto::Error::BodyIsChunked)?;
        Ok(Self { head: head.into(), body, call: Box::new(call) })
    }

    /// Sends it, and waits for the head of the answer.
    pub(super) async fn exchange(
        self,
        mut connection: Connection,
    ) -> io::Result<(Response<()>, Body)> {
        let Self { head, body, mut call } = self;
        let sent = async {
            connection.write_all_buf(&mut head.chain(body)).await?;
            connection.flush().await
        };
        // A server may turn a request down and hang up before it has all of it.
        let unsent = sent.await.err();
        let head = match read_head(&mut call, &mut connection).await {
            Ok(head) => head,
            Err(error) => return Err(unsent.unwrap_or(error)),
        };
        let rest = match call.proceed() {
            Some(RecvResponseResult::RecvBody(call)) => Rest::Coming(Box::new(call)),
            Some(RecvResponseResult::Redirect(call)) => {
                Rest::Nothing { must_close: call.must_close_connection() }
            }
            Some(RecvResponseResult::Cleanup(call)) => {
                Rest::Nothing { must_close: call.must_close_connection() }
            }
            None => Rest::Nothing { must_close: true },
        };
        Ok((head, Body { connection, rest }))
    }
}

async fn read_head(
    call: &mut Call<RecvResponse>,
    connection: &mut Connection,
) -> io::Result<Response<()>> {
    loop {
        let (used, head) = call.try_response(&connection.unread, false).map_err(invalid)?;
        connection.unread.advance(used);
        match head {
            Some(head) => return Ok(head),
            None if used == 0 && !connection.fill().await? => return Err(hung_up()),
            None => {}
        }
    }
}

impl Body {
    /// The next bytes, or `None` at the end. Nothing is lost if it is dropped.
    pub(super) async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        while let Rest::Coming(call) = &mut self.rest {
            let (unread, ends_by_closing) =
                (&mut self.connection.unread, call.body_mode() == BodyMode::CloseDelimited);
            let mut chunk = vec![0; unread.len()];
            let (used, length) = call.read(unread, &mut chunk).map_err(invalid)?;
            unread.advance(used);
            chunk.truncate(length);
            if call.can_proceed() && !ends_by_closing {
                self.end();
            } else if used == 0 && !self.connection.fill().await? {
                if !ends_by_closing {
                    return Err(hung_up());
                }
                self.end();
            }
            if !chunk.is_empty() {
                return Ok(Some(chunk.into()));
            }
        }
        Ok(None)
    }

    fn end(&mut self) {
        let rest = std::mem::replace(&mut self.rest, Rest::Nothing { must_close: true });
        let Rest::Coming(call) = rest else { return };
        let must_close = match call.proceed() {
            Some(RecvBodyResult::Redirect(call)) => call.must_close_connection(),
            Some(RecvBodyResult::Cleanup(call)) => call.must_close_connection(),
            None => true,
        };
        self.rest = Rest::Nothing { must_close };
    }

    /// Whether it has been read to its end, and its connection can take another request.
    pub(super) fn leaves_it_free(&self) -> bool {
        matches!(self.rest, Rest::Nothing { must_close: false })
    }

    pub(super) fn into_connection(self) -> Connection {
        self.connection
    }
}

pub(super) fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

fn hung_up() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the other side hung up")
}
