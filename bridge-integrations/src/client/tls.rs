//! Our certificate, and trust in servers, which is loaded only when a handshake needs it.

use std::sync::{Arc, OnceLock};

use bridge_core::Fault;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub(super) fn config(
    roots: Vec<CertificateDer<'static>>,
    identity: Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>,
) -> Result<ClientConfig, Fault> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but needs only a C compiler"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Lazy { roots, provider: Arc::clone(&provider), platform: OnceLock::new() };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Fault::ours(format!("TLS cannot be set up: {error}")))?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let Some((chain, key)) = identity else { return Ok(builder.with_no_client_auth()) };
    builder.with_client_auth_cert(chain, key).map_err(|error| {
        Fault::ours(format!("`client_key` is not the key of `client_certificate`: {error}"))
    })
}

/// Makes a configuration present no certificate, and resume no session in which it did.
pub(super) fn forget_identity(tls: &mut ClientConfig) -> Result<(), Fault> {
    tls.client_auth_cert_resolver = config(Vec::new(), None)?.client_auth_cert_resolver;
    tls.resumption = rustls::client::Resumption::disabled();
    Ok(())
}

/// The platform's verifier, made at first use. Reading the system's certificates is slow, and
/// fails in an image that has none, which must not matter to plain HTTP.
#[derive(Debug)]
struct Lazy {
    roots: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
    platform: OnceLock<Verifier>,
}

impl Lazy {
    fn platform(&self) -> Result<&Verifier, Error> {
        if let Some(verifier) = self.platform.get() {
            return Ok(verifier);
        }
        let made = Verifier::new_with_extra_roots(self.roots.clone(), Arc::clone(&self.provider))?;
        Ok(self.platform.get_or_init(|| made))
    }
}

impl ServerCertVerifier for Lazy {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.platform()?.verify_server_cert(end_entity, intermediates, name, ocsp, now) {
            // `openssl req -x509` makes a certificate that calls itself an authority, which path
            // building rejects for a server. The user has named these very bytes as trusted.
            Err(Error::InvalidCertificate(rustls::CertificateError::Other(_)))
                if self.roots.contains(end_entity) =>
            {
                rustls::client::verify_server_name(&end_entity.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls12_signature(message, cert, signed, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        verify_tls13_signature(message, cert, signed, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
