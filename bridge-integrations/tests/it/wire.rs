//! The forms that HTTP/1.1 allows an answer, and what becomes of its connection.

use std::io::{Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;

use bridge_core::FaultKind;
use bridge_integrations::client::{Client, Method};
use bridge_testkit::Result;
use tokio::io::AsyncReadExt as _;

use crate::support::{Seen, Stub, answer};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi";

const SETTLED: Duration = Duration::from_millis(20);

/// Hands each connection to `serve`, with its number.
fn listen(mut serve: impl FnMut(usize, TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        listener.incoming().flatten().enumerate().for_each(|(n, it)| serve(n, it))
    });
    address
}

#[tokio::test]
async fn every_framing_gives_the_same_body() -> Result {
    for bytes in [
        OK,
        b"HTTP/1.0 200 OK\r\n\r\nhi",
        b"HTTP/1.1 200\nContent-Length: 2\n\nhi and more",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n\r\nhi",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n1;a=b\r\nh\r\n1\r\ni\r\n0\r\nsum: 1\r\n\r\n",
    ] {
        let stub = Stub::always(bytes.to_vec());
        assert_eq!(Client::new().get(&stub.address).fetch().await?.text(), "hi", "{}", bytes.escape_ascii());
    }
    Ok(())
}

#[tokio::test]
async fn what_is_not_a_whole_answer_is_the_products_fault() {
    let endless = [b"HTTP/1.1 200 OK\r\na: ".as_slice(), &[b'x'; 400_000]].concat();
    for (bytes, words) in [
        (&b"SSH-2.0-OpenSSH\r\n"[..], "not valid HTTP"),
        (b"HTTP/1.1 200 OK\r\ncontent-le", "before a valid answer came"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: -1\r\n\r\n", "not valid HTTP"),
        (&endless, "have no end"),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nhi", "in the middle of the answer"),
        (
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhi\r\n",
            "in the middle of the answer",
        ),
        (b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n", "not valid HTTP"),
    ] {
        let stub = Stub::always(bytes.to_vec());
        let fault = Client::new().get(&stub.address).fetch().await.unwrap_err();
        assert_eq!(fault.blame(), bridge_core::Blame::Product);
        assert!(fault.to_string().contains(words), "{fault}");
    }
}

#[tokio::test]
async fn a_request_has_its_own_length_whatever_its_method_and_headers() -> Result {
    let (stub, long) = (Stub::always(answer(200, &[], "")), "x".repeat(20_000));
    let call = |method| {
        let call = Client::new().request(method, &stub.address).header("x-long", &long);
        call.header("content-length", "99").header("transfer-encoding", "chunked")
    };
    for method in [Method::GET, Method::DELETE, Method::PATCH] {
        call(method.clone()).body("text/plain", "x".repeat(3 << 20)).fetch().await?;
        call(method).fetch().await?;
    }
    let seen = stub.seen();
    let lengths = Vec::from_iter(seen.iter().map(|seen| seen.header("content-length")));
    assert_eq!(lengths, [Some("3145728"), None, Some("3145728"), None, Some("3145728"), Some("0")]);
    assert!(
        seen.iter().all(|seen| seen.header("x-long") == Some(&long)
            && seen.header("transfer-encoding").is_none())
    );
    assert_eq!(seen[0].body.len(), 3 << 20);
    Ok(())
}

#[tokio::test]
async fn an_answer_that_comes_before_the_request_has_ended_is_heard() -> Result {
    let address = listen(|_, mut stream| {
        stream.read_exact(&mut [0; 4]).unwrap();
        stream.write_all(&answer(413, &[], "too large")).unwrap();
    });
    let call = Client::new().post(address).body("text/plain", vec![0; 32 << 20]);
    assert_eq!(call.fetch().await?.status(), 413);
    Ok(())
}

#[tokio::test]
async fn clients_that_connect_alike_share_a_connection() -> Result {
    let address = listen(|number, mut stream| {
        while let Ok(seen) = Seen::read(&stream) {
            let body =
                if seen.line.starts_with("HEAD") { String::new() } else { number.to_string() };
            write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n{body}").unwrap();
        }
    });
    assert_eq!(Client::new().request(Method::HEAD, &address).fetch().await?.text(), "");
    std::thread::sleep(SETTLED);
    assert_eq!(Client::new().get(&address).fetch().await?.text(), "0");
    assert_eq!(Client::new().get(&address).fetch().await?.text(), "0");
    Ok(())
}

#[tokio::test]
async fn a_connection_is_not_used_again_after_a_hang_up_a_surplus_or_half_an_answer() -> Result {
    let ((go, told), (done, finished)) = (mpsc::channel(), mpsc::channel());
    let mut kept = Vec::new();
    let address = listen(move |number, mut stream| {
        Seen::read(&stream).unwrap();
        stream.write_all(if number == 2 { &OK[..OK.len() - 1] } else { OK }).unwrap();
        told.recv().unwrap();
        match number {
            0 => stream.shutdown(Shutdown::Both).unwrap(),
            1 => stream.write_all(&answer(408, &[], "")).unwrap(),
            _ => {}
        }
        kept.push(stream);
        done.send(()).unwrap();
    });
    for number in 0..4 {
        let response = Client::new().post(&address).timeout(Duration::from_secs(60)).send().await?;
        if number != 2 {
            assert_eq!(response.read().await?.text(), "hi");
        }
        // The runtime gets no turn in which to notice.
        go.send(())?;
        finished.recv()?;
        std::thread::sleep(SETTLED);
    }
    Ok(())
}

#[tokio::test]
async fn the_timeout_covers_the_head_and_the_body() -> Result {
    let mut kept = Vec::new();
    let address = listen(move |number, mut stream| {
        _ = Seen::read(&stream);
        _ = stream.write_all(if number == 0 { b"" } else { &OK[..OK.len() - 1] });
        kept.push(stream);
    });
    let call = Client::new().get(address);
    let fault = call.clone().timeout(Duration::from_millis(200)).fetch().await.unwrap_err();
    assert!(fault.to_string().contains("no answer came in time"), "{fault}");
    let response = call.timeout(Duration::from_secs(60)).send().await?;
    tokio::time::pause();
    let fault = response.read().await.unwrap_err();
    assert!(fault.to_string().contains("did not end in time"), "{fault}");
    Ok(())
}

#[tokio::test]
async fn an_upgrade_keeps_what_came_with_its_head() -> Result {
    let stub = Stub::always(b"HTTP/1.1 101 Switching Protocols\r\n\r\nearly".to_vec());
    let mut text = String::new();
    Client::new().get(&stub.address).send().await?.upgrade()?.read_to_string(&mut text).await?;
    assert_eq!(text, "early");
    Ok(())
}

#[tokio::test]
async fn a_connection_is_not_trusted_while_its_server_may_still_be_hanging_up() -> Result {
    let address = listen(|number, mut stream| {
        std::thread::spawn(move || {
            while Seen::read(&stream).is_ok() {
                stream
                    .write_all(
                        format!("HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n{number}").as_bytes(),
                    )
                    .unwrap();
            }
        });
    });
    let (call, start) = (Client::new().get(address), std::time::Instant::now());
    let (first, second) = (call.clone().fetch().await?, call.fetch().await?);
    assert!(first.text() != second.text() || start.elapsed() >= SETTLED);
    Ok(())
}

#[tokio::test]
async fn a_compressed_answer_is_named_and_not_quoted() -> Result {
    let stub = Stub::always(answer(200, &["content-encoding: lzma"], "\x1f"));
    let fault = Client::new().get(&stub.address).fetch().await.unwrap_err();
    assert!(
        fault.to_string().ends_with("compressed with lzma, which was not asked for)"),
        "{fault}"
    );
    Ok(())
}

/// Answers each connection's first request, and drops it at the second. Gives the requests.
fn stale_server() -> (String, mpsc::Receiver<String>) {
    let (log, requests) = mpsc::channel();
    let address = listen(move |_, mut stream| {
        let log = log.clone();
        std::thread::spawn(move || {
            _ = log.send(Seen::read(&stream)?.line);
            stream.write_all(OK)?;
            _ = log.send(Seen::read(&stream)?.line);
            std::io::Result::Ok(())
        });
    });
    (address, requests)
}

#[tokio::test]
async fn a_read_on_a_stale_connection_is_sent_once_more_and_a_write_is_not() -> Result {
    let (address, requests) = stale_server();
    let call = |method, path| Client::new().request(method, &address).path(path).fetch();
    call(Method::GET, "a").await?;
    assert_eq!(call(Method::GET, "b").await?.text(), "hi");
    assert_eq!(Vec::from_iter(requests.try_iter()), ["GET /a", "GET /b", "GET /b"]);

    for method in [Method::POST, Method::PUT, Method::DELETE] {
        let (address, requests) = stale_server();
        let call = |method, path| Client::new().request(method, &address).path(path).fetch();
        call(Method::GET, "c").await?;
        let fault = call(method.clone(), "d").await.unwrap_err();
        assert_eq!((fault.kind(), fault.may_have_acted()), (FaultKind::Disconnected, true));
        assert!(fault.is_inconclusive());
        assert_eq!(Vec::from_iter(requests.try_iter()), ["GET /c".into(), format!("{method} /d")]);
    }
    Ok(())
}

#[tokio::test]
async fn a_read_that_a_new_connection_drops_is_not_sent_again() {
    let stub = Stub::always(Vec::new());
    let fault = Client::new().get(&stub.address).fetch().await.unwrap_err();
    assert_eq!((fault.kind(), stub.seen().len()), (FaultKind::Disconnected, 1));
}

#[tokio::test]
async fn writes_beside_each_other_survive_a_server_that_closes_unannounced() -> Result {
    let address =
        listen(|_, mut stream| _ = Seen::read(&stream).and_then(|_| stream.write_all(OK)));
    let writes = async |_| {
        for _ in 0..5 {
            Client::new().post(&address).fetch().await?;
        }
        Ok::<_, bridge_core::Fault>(())
    };
    futures::future::try_join_all((0..4).map(writes)).await?;
    Ok(())
}
