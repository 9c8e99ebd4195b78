//! Reaching a Temporal server, on this network or hosted.

use std::time::Duration;

use bridge_core::{Fault, Secret};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, TlsOptions, Url,
};

use super::{Route, Temporal, failed};

const CONNECTING: Duration = Duration::from_secs(15);

/// How to reach a fleet.
#[derive(Debug)]
#[must_use]
pub struct Builder {
    url: String,
    namespace: String,
    route: Route,
    api_key: Option<Secret>,
    authority: Option<String>,
    identity: Option<(String, Secret)>,
}

impl Temporal {
    /// The server at `http://HOST:PORT`, or at `https://HOST:PORT` for TLS.
    pub fn at(url: &str) -> Builder {
        let route = Route {
            fleet: "bridge".to_owned(),
            heartbeat: Duration::from_secs(30),
            patience: Duration::from_secs(60),
        };
        Builder {
            url: url.to_owned(),
            namespace: "default".to_owned(),
            route,
            api_key: None,
            authority: None,
            identity: None,
        }
    }
}

impl Builder {
    /// The namespace. `default` by default.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    /// The fleet's name, which its task queues start with. `bridge` by default.
    pub fn fleet(mut self, name: impl Into<String>) -> Self {
        self.route.fleet = name.into();
        self
    }

    /// After how long a silent worker is lost. 30 s by default.
    pub fn heartbeat(mut self, heartbeat: Duration) -> Self {
        self.route.heartbeat = heartbeat.max(Duration::from_secs(1));
        self
    }

    /// How long a run waits for a worker that fits to join. 60 s by default. For one that has
    /// joined and is busy, it waits for as long as it takes.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.route.patience = patience.max(Duration::from_secs(1));
        self
    }

    /// The API key of a hosted server.
    pub fn api_key(self, key: Secret) -> Self {
        Self { api_key: Some(key), ..self }
    }

    /// Trusts this certificate authority, in PEM, in place of the system's.
    pub fn authority(self, pem: impl Into<String>) -> Self {
        Self { authority: Some(pem.into()), ..self }
    }

    /// Shows this client certificate, with its key, both in PEM.
    pub fn identity(self, certificate: impl Into<String>, key: Secret) -> Self {
        Self { identity: Some((certificate.into(), key)), ..self }
    }

    /// Connects.
    ///
    /// # Errors
    /// If the server cannot be reached, or a key or certificate is set without `https`.
    pub async fn connect(self) -> Result<Temporal, Fault> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Fault::ours("write Temporal's address as http://HOST:7233, or with https for TLS")
        })?;
        let is_secure = url.scheme() == "https";
        if !is_secure
            && (self.api_key.is_some() || self.authority.is_some() || self.identity.is_some())
        {
            return Err(Fault::ours(
                "Temporal's API key and certificates need an address that starts with https",
            ));
        }
        let identity = self.identity.map(|(certificate, key)| {
            ClientTlsOptions::builder()
                .client_cert(certificate.into())
                .client_private_key(key.expose().into())
                .build()
        });
        let tls = TlsOptions::builder()
            .maybe_server_root_ca_cert(self.authority.map(Into::into))
            .maybe_client_tls_options(identity);
        let options = ConnectionOptions::new(url)
            .identity(format!("bridge-{}", std::process::id()))
            .maybe_tls_options(is_secure.then(|| tls.build()))
            .maybe_api_key(self.api_key.map(|key| key.expose().to_owned()));
        let connecting =
            tokio::time::timeout(CONNECTING, Connection::connect(options.build())).await;
        let connection = connecting.map_err(|_| failed(format!("{} did not answer", self.url)))?;
        let connection = connection.map_err(|error| {
            failed(format!("{} cannot be reached: {}", self.url, root_cause(&error)))
        })?;
        let client =
            Client::new(connection, ClientOptions::new(self.namespace).build()).map_err(failed)?;
        Ok(Temporal { client, route: self.route })
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
