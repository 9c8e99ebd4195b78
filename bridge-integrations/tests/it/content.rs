//! Bodies: compression, charsets, multipart, and what a status makes of them.

use std::io::Write as _;
use std::time::Duration;

use bridge_core::{Blame, Fault, FaultKind};
use bridge_integrations::client::{Answer, Client, Method, Part};
use bridge_testkit::Result;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use crate::support::{Stub, answer};

fn serve(header: &str, body: &[u8]) -> Stub {
    let head = format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\n{header}\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    Stub::always([head.as_bytes(), body].concat())
}

async fn fetch(header: &str, body: &[u8]) -> Result<Answer, Fault> {
    Client::new().get(&serve(header, body).address).limit(1 << 20).fetch().await
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn every_encoding_that_is_asked_for_is_undone() -> Result {
    let mut deflate = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflate.write_all(b"hi")?;
    for (encoding, body) in [
        ("gzip", gzip(b"hi")),
        ("deflate", deflate.finish()?),
        ("br", b"\x8b\x00\x80hi\x03".into()),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x02\x11\x00\x00hi".into()),
        ("identity", b"hi".into()),
        ("UTF-8", b"hi".into()),
    ] {
        assert_eq!(fetch(&format!("content-encoding: {encoding}"), &body).await?.text(), "hi");
    }
    Ok(())
}

#[tokio::test]
async fn an_answer_without_a_body_may_name_an_encoding() -> Result {
    for (method, status) in [(Method::HEAD, 200), (Method::GET, 204), (Method::GET, 200)] {
        let stub = Stub::always(answer(status, &["content-encoding: gzip"], ""));
        assert_eq!(Client::new().request(method, &stub.address).fetch().await?.text(), "");
    }
    Ok(())
}

#[tokio::test]
async fn a_decompression_bomb_stops_at_the_limit() -> Result {
    let bomb = gzip(&vec![b' '; 8 << 20]);
    assert!(bomb.len() < 1 << 20);
    let fault = fetch("content-encoding: gzip", &bomb).await.unwrap_err();
    assert_eq!(fault.kind(), FaultKind::TooLarge);

    let stub = serve("content-encoding: gzip", &bomb);
    let mut lines = Client::new().get(&stub.address).limit(1 << 20).send().await?.lines();
    assert_eq!(lines.next().await.unwrap_err().kind(), FaultKind::TooLarge);
    Ok(())
}

#[tokio::test]
async fn a_body_that_cannot_be_decompressed_is_no_answer() {
    let whole = gzip(b"The salary bands are secret.");
    for (encoding, body) in [
        ("gzip", &b"not gzip at all"[..]),
        ("gzip", &whole[..whole.len() / 2]),
        ("gzip, gzip", &gzip(&whole)),
        ("rot13", b"Fnynel"),
    ] {
        let fault = fetch(&format!("content-encoding: {encoding}"), body).await.unwrap_err();
        assert_eq!(fault.kind(), FaultKind::InvalidResponse, "{fault}");
    }
}

#[tokio::test]
async fn text_is_read_in_its_declared_charset() -> Result {
    for (charset, body, text) in [
        ("ISO-8859-1", &b"Caf\xe9"[..], "Café"),
        ("iso-8859-1", "Café".as_bytes(), "Café"),
        ("\"iso-8859-15\"", b"5 \xa4", "5 €"),
        ("shift_jis", b"\x90\xbf\x8b\x81", "請求"),
        ("utf-16", b"\xfe\xff\x00h\x00i", "hi"),
        ("utf-8", b"\xef\xbb\xbfhi", "hi"),
    ] {
        let stub = serve(&format!("content-type: text/plain; Charset={charset}"), body);
        let call = Client::new().get(&stub.address);
        assert_eq!(call.clone().fetch().await?.checked_text()?, text);
        assert_eq!(call.send().await?.lines().next().await?.as_deref(), Some(text));
    }
    Ok(())
}

#[tokio::test]
async fn bytes_that_are_not_text_are_not_read_as_text() -> Result {
    for body in [&b"\"Caf\xe9\""[..], b"h\0i\0"] {
        let stub = serve("content-type: application/json", body);
        let call = Client::new().get(&stub.address);
        let answer = call.clone().fetch().await?;
        assert_eq!(answer.checked_text().unwrap_err().kind(), FaultKind::InvalidResponse);
        assert!(answer.tool_result().is_err());
        assert!(call.send().await?.lines().next().await.is_err());
    }
    Ok(())
}

#[tokio::test]
async fn a_rate_limit_is_ours_and_without_effect_unless_a_write_led_to_it() -> Result {
    let stub = Stub::start(|seen| match seen.line.as_str() {
        "POST /order" => answer(303, &["location: /"], ""),
        _ => answer(429, &["retry-after: 7"], ""),
    });
    let answer = Client::new().post(&stub.address).fetch().await?;
    let fault = answer.fault();
    assert_eq!((fault.blame(), fault.kind()), (Blame::Ours, FaultKind::RateLimited));
    assert_eq!((fault.status(), fault.retry_after()), (Some(429), Some(Duration::from_secs(7))));
    assert!(!fault.may_have_acted());
    assert_eq!(answer.tool_result()?.status, Some(429));

    let answer = Client::new().post(&stub.address).path("order").fetch().await?;
    assert!(answer.tool_result().unwrap_err().may_have_acted());
    Ok(())
}

#[tokio::test]
async fn a_multipart_body_keeps_names_from_breaking_out() -> Result {
    let stub = Stub::always(answer(204, &[], ""));
    let file = Part::new("file", "a,b").with_file_name("x\"\r\n.csv").with_content_type("text/csv");
    Client::new().post(&stub.address).multipart([Part::new("tags[]", "é"), file]).fetch().await?;
    let seen = &stub.seen()[0];
    let boundary =
        seen.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=");
    assert_eq!(
        seen.body.replace(boundary.unwrap(), "B"),
        "--B\r\nContent-Disposition: form-data; name=\"tags[]\"\r\n\r\né\r\n\
         --B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"x%22%0D%0A.csv\"\r\n\
         Content-Type: text/csv\r\n\r\na,b\r\n--B--\r\n"
    );
    Ok(())
}

#[tokio::test]
async fn json_with_too_many_values_is_refused_and_commas_in_text_are_not_counted() -> Result {
    let (header, many) = ("content-type: application/json", "0,".repeat(300_000));
    let fault = fetch(header, format!("[{many}0]").as_bytes()).await?.tool_result().unwrap_err();
    assert_eq!((fault.blame(), fault.kind()), (Blame::Ours, FaultKind::TooLarge));
    assert!(fault.to_string().contains("BRIDGE_MAX_JSON_VALUES"), "{fault}");
    assert!(fetch(header, format!(r#"["é\"{many}"]"#).as_bytes()).await?.tool_result()?.ok);
    Ok(())
}

#[tokio::test]
async fn large_integers_keep_every_digit() -> Result {
    let body = br#"[9007199254740993,18446744073709551615,-18446744073709551617,0.50000000000000000000,"18446744073709551617"]"#;
    assert_eq!(
        fetch("content-type: application/json", body).await?.value().to_string(),
        r#"[9007199254740993,18446744073709551615,"-18446744073709551617",0.5,"18446744073709551617"]"#
    );
    Ok(())
}
