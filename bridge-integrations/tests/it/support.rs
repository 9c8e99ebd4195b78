//! A stand-in HTTP server that answers with whatever bytes a test gives it.

#![allow(dead_code, reason = "each feature's tests use a part")]

use std::io::{self, BufRead as _, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub(crate) struct Seen {
    /// The method and the target, as in `GET /a?b=c`.
    pub(crate) line: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: String,
}

impl Seen {
    pub(crate) fn read(stream: impl Read) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = (&mut reader).lines();
        let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.replace(" HTTP/1.1", "");
        let header = |line: io::Result<String>| {
            line.ok()?.split_once(": ").map(|(name, value)| (name.into(), value.into()))
        };
        let mut seen =
            Self { line, headers: lines.map_while(header).collect(), body: String::new() };
        let length = seen.header("content-length").and_then(|text| text.parse().ok());
        reader.take(length.unwrap_or(0)).read_to_string(&mut seen.body)?;
        Ok(seen)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }
}

/// A server on loopback, on its own thread. It hangs up after each answer.
pub(crate) struct Stub {
    pub(crate) address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Stub {
    pub(crate) fn start(mut answer: impl FnMut(&Seen) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = format!("http://{}", listener.local_addr().expect("its address"));
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = Arc::clone(&seen);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(request) = Seen::read(&stream) else { continue };
                let bytes = answer(&request);
                log.lock().expect("the log").push(request);
                _ = stream.write_all(&bytes);
            }
        });
        Self { address, seen }
    }

    /// A server with one answer to everything.
    pub(crate) fn always(answer: Vec<u8>) -> Self {
        Self::start(move |_| answer.clone())
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().expect("the log").clone()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|seen| seen.line).collect()
    }
}

/// An answer with headers such as `location: /a`.
pub(crate) fn answer(status: u16, headers: &[&str], body: &str) -> Vec<u8> {
    let length = format!("content-length: {}", body.len());
    let headers = [headers, &["connection: close", &length]].concat().join("\r\n");
    format!("HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").into_bytes()
}

pub(crate) fn json_answer(status: u16, body: Value) -> Vec<u8> {
    answer(status, &["content-type: application/json"], &body.to_string())
}

/// A 200 whose body reaches the client one byte at a time.
pub(crate) fn trickle(body: &str) -> Vec<u8> {
    let head = b"HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n";
    let chunks = body.bytes().flat_map(|byte| [b'1', b'\r', b'\n', byte, b'\r', b'\n']);
    head.iter().copied().chain(chunks).chain(*b"0\r\n\r\n").collect()
}
