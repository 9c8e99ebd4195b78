use std::io::Write as _;
use std::net::TcpListener;
use std::sync::Arc;

use bridge_core::capability::Site;
use bridge_core::{Blame, Secret, json};
use bridge_integrations::client::{Client, Transport, check_address};
use bridge_testkit::Result;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::support::{Seen, Stub, answer, json_answer, trickle};

#[tokio::test]
async fn a_request_carries_its_run() -> Result {
    let stub = Stub::always(answer(204, &[], ""));
    let site = Site::new(&stub.address);
    let call = Client::new().get(site.address()).path("/a").segment("b/c").query("q", "x y&z");
    call.scope(site.scope()).fetch().await?;

    let seen = &stub.seen()[0];
    assert_eq!(seen.line, "GET /a/b%2Fc?q=x%20y%26z");
    assert_eq!(seen.header("traceparent"), Some(site.scope().traceparent()));
    assert_eq!(seen.header("x-bridge-run"), Some(&*site.scope().handle().to_string()));
    Ok(())
}

#[tokio::test]
async fn a_redirect_to_another_origin_gets_nothing() {
    let other = Stub::always(answer(200, &[], ""));
    let stub = Stub::always(answer(307, &[&format!("location: {}/b", other.address)], ""));
    let call = Client::new().post(&stub.address).path("/a").bearer(&Secret::new("s3cret"));
    let fault = call.fetch().await.unwrap_err();
    assert!(
        fault.to_string().starts_with("POST /a: it was redirected to another origin"),
        "{fault}"
    );
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_move_repeats_the_request_and_a_see_other_does_not() -> Result {
    let stub = Stub::start(|seen| match seen.line.as_str() {
        "POST /old" => answer(301, &["location: /new"], ""),
        "POST /new" => answer(303, &["location: /done"], ""),
        _ => answer(200, &[], ""),
    });
    Client::new().post(&stub.address).path("/old").json(&json!(1)).fetch().await?;
    assert_eq!(stub.lines(), ["POST /old", "POST /new", "GET /done"]);
    assert_eq!(stub.seen().iter().map(|seen| &seen.body).collect::<Vec<_>>(), ["1", "1", ""]);
    Ok(())
}

#[tokio::test]
async fn a_loop_of_redirects_ends() {
    let stub = Stub::always(answer(302, &["location: /"], ""));
    let fault = Client::new().get(&stub.address).fetch().await.unwrap_err();
    assert!(fault.to_string().contains("more than 5 times"), "{fault}");
}

#[tokio::test]
async fn a_dropped_connection_may_have_acted_and_is_not_retried() {
    let stub = Stub::always(Vec::new());
    let call = Client::new().post(&stub.address).path("/pay").query("token", "s3cret");
    let fault = call.fetch().await.unwrap_err();
    assert_eq!((fault.blame(), fault.may_have_acted()), (Blame::Product, true));
    assert!(fault.to_string().starts_with("POST /pay: the connection was dropped"), "{fault}");
    assert!(!fault.to_string().contains("s3cret"));
    assert_eq!(stub.seen().len(), 1);
}

#[tokio::test]
async fn a_refused_connection_is_without_effect() -> Result {
    // Bound and not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let fault =
        Client::new().post(format!("http://{}", socket.local_addr()?)).fetch().await.unwrap_err();
    assert_eq!((fault.blame(), fault.may_have_acted()), (Blame::Product, false));
    Ok(())
}

#[tokio::test]
async fn bodies_lines_and_events_are_bounded() -> Result {
    let stub = Stub::always(answer(200, &[], &"data: 0123456789\n".repeat(10)));
    let call = |limit| Client::new().get(&stub.address).limit(limit).send();
    assert!(call(170).await?.read().await.is_ok());
    assert!(call(169).await?.read().await.is_err());
    assert!(call(15).await?.lines().next().await.is_err());
    assert!(call(50).await?.events().next().await.is_err());
    Ok(())
}

#[tokio::test]
async fn events_survive_any_split_and_any_line_ending() -> Result {
    let stub = Stub::always(trickle(
        "\u{feff}event: a\r\ndata: é\r\ndata:🙂\r\n\r\n: ping\n\ndata: b\r\rdata: c",
    ));
    let mut events = Client::new().get(&stub.address).send().await?.events();
    let mut found = Vec::new();
    while let Some(event) = events.next().await? {
        found.push(json!([event.name, event.data]));
    }
    assert_eq!(json!(found), json!([["a", "é\n🙂"], [null, "b"], [null, "c"]]));
    Ok(())
}

#[test]
fn a_client_outlives_the_runtime_that_first_used_it() -> Result {
    let helpdesk = bridge_testkit::demo::Helpdesk::builder().start()?;
    let call = Client::new().get(helpdesk.address()).path("/health");
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    // The first is left idle, so a connection borrowed from it would never be driven.
    let (first, second) = (runtime()?, runtime()?);
    first.block_on(call.clone().fetch())?;
    second.block_on(call.clone().timeout(std::time::Duration::from_secs(30)).fetch())?;
    drop((first, second));
    runtime()?.block_on(call.fetch())?.success()?;
    Ok(())
}

#[tokio::test]
async fn a_proxy_gets_the_request_and_its_own_password() -> Result {
    let (proxy, product) = (Stub::always(json_answer(200, json!(1))), Stub::always(Vec::new()));
    let url = proxy.address.replace("//", "//ann@");
    let transport = Transport::default().with_proxy(&url, Some(Secret::new("pw").into()));
    Client::with_transport(transport.expect("a proxy")).get(&product.address).fetch().await?;
    assert_eq!(proxy.lines(), [format!("GET {}/", product.address)]);
    assert_eq!(proxy.seen()[0].header("proxy-authorization"), Some("Basic YW5uOnB3"));
    Ok(())
}

/// The address of a TLS server whose certificate signs itself, and that certificate.
fn self_signed(
    name: &str,
    change: impl FnOnce(&mut rcgen::CertificateParams),
) -> Result<(String, String)> {
    let (key, mut params) =
        (rcgen::KeyPair::generate()?, rcgen::CertificateParams::new([name.into()])?);
    change(&mut params);
    let certificate = params.self_signed(&key)?;
    let provider = Transport::default().tls()?.crypto_provider().clone();
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    let (config, listener) = (Arc::new(config), TcpListener::bind("127.0.0.1:0")?);
    let address = format!("https://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let session = rustls::ServerConnection::new(Arc::clone(&config)).expect("a session");
            let mut stream = rustls::StreamOwned::new(session, socket);
            _ = Seen::read(&mut stream).and_then(|_| stream.write_all(&answer(200, &[], "")));
        }
    });
    Ok((address, certificate.pem()))
}

async fn is_trusted((address, pem): &(String, String)) -> bool {
    let transport = Transport::default().with_ca(pem.as_bytes()).expect("a certificate");
    Client::with_transport(transport).get(address).fetch().await.is_ok()
}

#[tokio::test]
async fn a_private_certificate_is_trusted_only_when_named() -> Result {
    let server = self_signed("127.0.0.1", |_| ())?;
    assert!(is_trusted(&server).await);
    let fault = Client::new().get(&server.0).fetch().await.unwrap_err();
    assert_eq!((fault.blame(), fault.may_have_acted()), (Blame::Ours, false));
    assert!(fault.to_string().contains("set `ca`"), "{fault}");
    Ok(())
}

#[tokio::test]
async fn tls_goes_through_a_proxys_tunnel_and_its_refusal_is_ours() -> Result {
    let (address, pem) = self_signed("127.0.0.1", |_| ())?;
    let (listener, product) = (TcpListener::bind("127.0.0.1:0")?, address.replace("https://", ""));
    let proxy = format!("http://ann@{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let seen = Seen::read(&near).unwrap();
            if seen.line != format!("CONNECT {product}")
                || seen.header("proxy-authorization") != Some("Basic YW5uOnB3")
            {
                near.write_all(&answer(407, &[], "")).unwrap();
                continue;
            }
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let far = std::net::TcpStream::connect(&product).unwrap();
            std::thread::scope(|threads| {
                threads.spawn(|| std::io::copy(&mut &near, &mut &far));
                _ = std::io::copy(&mut &far, &mut &near);
            });
        }
    });
    let fetch = |password| {
        let transport = Transport::default().with_ca(pem.as_bytes()).unwrap();
        let transport = transport.with_proxy(&proxy, Some(Secret::new(password).into())).unwrap();
        Client::with_transport(transport).get(&address).fetch()
    };
    assert_eq!(fetch("pw").await?.status(), 200);
    let fault = fetch("wrong").await.unwrap_err();
    assert_eq!((fault.blame(), fault.may_have_acted()), (Blame::Ours, false));
    assert!(fault.to_string().contains("through the proxy: it answered 407"), "{fault}");
    Ok(())
}

#[tokio::test]
async fn a_named_certificate_that_calls_itself_an_authority_still_needs_its_name_and_date() -> Result
{
    fn authority(params: &mut rcgen::CertificateParams) {
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    }
    assert!(is_trusted(&self_signed("127.0.0.1", authority)?).await);
    let (address, pem) = self_signed("other.test", authority)?;
    let client = Client::with_transport(Transport::default().with_ca(pem.as_bytes()).unwrap());
    let fault = client.get(address).fetch().await.unwrap_err();
    assert!(fault.to_string().ends_with("use a name that its certificate has"), "{fault}");
    let expired = self_signed("127.0.0.1", |params| {
        authority(params);
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    });
    assert!(!is_trusted(&expired?).await);
    Ok(())
}

#[test]
fn an_address_is_refused_without_being_quoted() {
    for address in ["desk:80", "ftp://desk", "http://ann:s3cret@desk", "http://desk?k=s3cret", ""] {
        assert!(!check_address(address).unwrap_err().contains("s3cret"));
    }
}
