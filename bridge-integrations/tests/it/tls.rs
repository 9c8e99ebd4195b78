//! HTTP/2, a private authority and client certificates.

use std::sync::Arc;

use bridge_core::file::Section;
use bridge_core::{Blame, Secret};
use bridge_integrations::client::{Client, Transport};
use bridge_testkit::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::support::{Stub, answer};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    fn issue(&self, name: &str) -> Result<(rcgen::Certificate, KeyPair)> {
        let key = KeyPair::generate()?;
        Ok((CertificateParams::new([name.into()])?.signed_by(&key, &self.0)?, key))
    }

    fn trusted(&self) -> Transport {
        Transport::default().with_ca(self.0.pem().as_bytes()).unwrap()
    }

    /// Starts a server that speaks only HTTP/2. It answers with the number of the connection and
    /// whether that has a certificate.
    async fn serve(&self, needs_certificate: bool) -> Result<String> {
        let provider = Transport::default().tls()?.crypto_provider().clone();
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.0.der().clone())?;
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let clients = if needs_certificate { clients } else { clients.allow_unauthenticated() };
        let (certificate, key) = self.issue("127.0.0.1")?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients.build()?)
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        config.alpn_protocols = vec![b"h2".into()];
        let acceptor = TlsAcceptor::from(Arc::new(config));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = format!("https://{}", listener.local_addr()?);
        tokio::spawn(async move {
            for number in 0.. {
                let (socket, _) = listener.accept().await.unwrap();
                tokio::spawn(answer_all(acceptor.clone(), socket, number));
            }
        });
        Ok(address)
    }
}

async fn answer_all(acceptor: TlsAcceptor, socket: TcpStream, number: u32) -> Option<()> {
    let stream = acceptor.accept(socket).await.ok()?;
    let body = format!("{number} {}", stream.get_ref().1.peer_certificates().is_some());
    let mut connection = h2::server::handshake(stream).await.ok()?;
    loop {
        let (_, mut reply) = connection.accept().await?.ok()?;
        let mut stream = reply.send_response(http::Response::new(()), false).ok()?;
        stream.send_data(body.clone().into(), true).ok()?;
    }
}

#[tokio::test]
async fn requests_share_one_http2_connection_under_a_private_authority() -> Result {
    let authority = Authority::new()?;
    let call = Client::with_transport(authority.trusted()).post(authority.serve(false).await?);
    call.clone().fetch().await?;
    for answer in futures::future::try_join_all((0..5).map(|_| call.clone().fetch())).await? {
        assert_eq!(answer.text(), "0 false");
    }
    Ok(())
}

#[tokio::test]
async fn a_client_certificate_from_files_is_presented_and_its_lack_is_ours() -> Result {
    let (authority, folder) = (Authority::new()?, tempfile::tempdir()?);
    let (address, (certificate, key)) = (authority.serve(true).await?, authority.issue("ann")?);
    for (name, pem) in
        [("ca", authority.0.pem()), ("ann", certificate.pem()), ("key", key.serialize_pem())]
    {
        std::fs::write(folder.path().join(name), pem.replace('\n', "\r\n"))?;
    }
    let keys = "ca = 'ca'\nclient_certificate = 'ann'\nclient_key = { file = 'key' }";
    let table = Section::parse(folder.path().join("bridge.toml"), keys)?;
    let client = Client::with_transport(Transport::read(&table)?);
    assert_eq!(client.get(&address).fetch().await?.text(), "0 true");
    assert!(Transport::read(&table.without(["client_key"])).is_err());

    let fault =
        Client::with_transport(authority.trusted()).post(&address).fetch().await.unwrap_err();
    assert_eq!(fault.blame(), Blame::Ours, "{fault}");
    assert!(fault.to_string().contains("`client_certificate`"), "{fault}");
    Ok(())
}

#[tokio::test]
async fn a_key_that_does_not_fit_its_certificate_is_named() -> Result {
    let authority = Authority::new()?;
    let (chain, other) = (authority.issue("ann")?.0.pem(), KeyPair::generate()?.serialize_pem());
    for key in [other.as_str(), "not a key"] {
        let transport =
            authority.trusted().with_client_certificate(chain.as_bytes(), Secret::new(key).into());
        let fault = transport.unwrap().tls().unwrap_err();
        assert!(fault.to_string().starts_with("`client_key`"), "{fault}");
    }
    Ok(())
}

#[tokio::test]
async fn a_listed_origin_is_not_shown_the_client_certificate() -> Result {
    let authority = Authority::new()?;
    let (storage, (chain, key)) = (authority.serve(false).await?, authority.issue("ann")?);
    let product = Stub::always(answer(302, &[&format!("location: {storage}")], ""));
    let key = Secret::new(key.serialize_pem()).into();
    let transport = authority.trusted().with_client_certificate(chain.pem().as_bytes(), key);
    let client = Client::with_transport(transport.unwrap().with_origin(&storage).unwrap());
    assert_eq!(client.get(&storage).fetch().await?.text(), "0 true");
    assert_eq!(client.get(&product.address).fetch().await?.text(), "1 false");
    Ok(())
}
