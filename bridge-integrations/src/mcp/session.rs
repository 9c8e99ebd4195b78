//! One connection to a server, over either transport.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::Fault;
use bridge_core::capability::{Args, Scope, Signature, ToolResult};
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion,
};
use rmcp::service::{
    ClientLifecycleMode, RoleClient, RunningService, serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use super::content;
use super::process::Process;
use super::quiet::Quiet;
use super::trouble::Trouble;
use crate::client;

/// A list of tools that is longer than this is taken never to end.
const MOST_PAGES: usize = 100;
/// How often a broken event stream is picked up again. That repeats no request.
const RESUMPTIONS: usize = 2;

type Service = RunningService<RoleClient, ClientConfig>;

/// How the two sides agree on a revision of the protocol.
#[derive(Debug, Clone, Copy, Default, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Greeting {
    /// Asks for the stateless revision, and falls back to the handshake.
    #[default]
    Auto,
    /// Goes straight to the handshake, for a server that chokes on a method it does not know.
    Handshake,
}

#[derive(Clone)]
pub(super) struct Session {
    /// Requests share it; closing takes it alone.
    service: Arc<RwLock<Service>>,
    process: Option<Arc<Process>>,
    quiet: Arc<Quiet>,
}

impl Session {
    /// Starts a server as a lease of `scope`, and greets it.
    pub(super) async fn over_stdio(
        quiet: Arc<Quiet>,
        scope: &Scope,
        command: Command,
        greeting: Greeting,
    ) -> Result<Self, Trouble> {
        let (process, (input, output, errors)) = Process::start(scope, command).await?;
        let ours = Arc::clone(&process);
        let opened = quiet.run(async move {
            let unusable = |error: io::Error| Fault::ours(format!("its pipes: {error}"));
            let input = ChildStdin::from_std(input).map_err(unusable)?;
            let output = ChildStdout::from_std(output).map_err(unusable)?;
            let hang_up = ours.hang_up.clone();
            tokio::spawn(ours.drain(ChildStderr::from_std(errors).map_err(unusable)?));
            greet((output, input), greeting, hang_up).await
        });
        match opened.await? {
            Ok(service) => Ok(Self { service, process: Some(process), quiet }),
            Err(trouble) => Err(explain(trouble, Some(&process)).await),
        }
    }

    /// Greets a server over streamable HTTP. The session is closed when `scope` ends.
    pub(super) async fn over_http(
        quiet: Arc<Quiet>,
        scope: &Scope,
        client: reqwest::Client,
        url: &str,
        headers: &HeaderMap,
        greeting: Greeting,
    ) -> Result<Self, Trouble> {
        let mut resumption = ExponentialBackoff::default();
        resumption.max_times = Some(RESUMPTIONS);
        resumption.base_duration = Duration::from_millis(100);
        let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
        config.retry_config = Arc::new(resumption);
        let opened = quiet.run(async move {
            let transport = StreamableHttpClientTransport::with_client(client, config);
            greet(transport, greeting, CancellationToken::new()).await
        });
        let session = Self { service: opened.await??, process: None, quiet };
        scope.at_end(session.clone().close());
        Ok(session)
    }

    /// The server's name and version, and the revision that was agreed.
    pub(super) async fn describe(&self) -> String {
        let Some(info) = self.service.read().await.peer_info() else { return "a server".into() };
        let name = info.server_info.as_ref().map(|it| format!("{} {}", it.name, it.version));
        let name = name.as_deref().unwrap_or("a server");
        bridge_core::excerpt(&format!("{name} speaks MCP {}", info.protocol_version))
    }

    pub(super) async fn list(&self) -> Result<Vec<Signature>, Trouble> {
        let service = Arc::clone(&self.service).read_owned().await;
        let listed = self.request(async move {
            Ok(service.list_all_tools_with_max_pages(MOST_PAGES).await?.items)
        });
        Ok(listed.await?.into_iter().map(content::signature).collect())
    }

    pub(super) async fn call(&self, tool: &str, args: Args) -> Result<ToolResult, Trouble> {
        let service = Arc::clone(&self.service).read_owned().await;
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(args);
        self.request(async move { Ok(service.call_tool(call).await?) }).await.map(content::result)
    }

    async fn request<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T, Trouble>> + Send + 'static,
    ) -> Result<T, Trouble> {
        match self.quiet.run(request).await? {
            Ok(answer) => Ok(answer),
            Err(trouble) => Err(explain(trouble, self.process.as_deref()).await),
        }
    }

    async fn close(self) {
        let service = self.service;
        _ = self.quiet.run(async move { drop(service.write().await.close().await) }).await;
    }
}

async fn greet<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    greeting: Greeting,
    hang_up: CancellationToken,
) -> Result<Arc<RwLock<Service>>, Trouble> {
    // No capability is declared, so a server cannot ask for files, a model or a person.
    let bridge = Implementation::new("bridge", env!("CARGO_PKG_VERSION"));
    let mut config = ClientConfig::new(ClientCapabilities::default(), bridge);
    config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    let lifecycle = match greeting {
        Greeting::Auto => ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        },
        Greeting::Handshake => ClientLifecycleMode::Initialize,
    };
    let service = serve_client_with_lifecycle_and_ct(config, transport, lifecycle, hang_up).await?;
    Ok(Arc::new(RwLock::new(service)))
}

/// A process that hangs up has usually said why on its standard error.
async fn explain(trouble: Trouble, process: Option<&Process>) -> Trouble {
    match (&trouble, process) {
        (Trouble::Closed(_), Some(process)) => Trouble::Closed(process.last_words().await),
        _ => trouble,
    }
}

/// A client for one session. It follows only redirects that keep the origin and the body.
pub(super) fn http_client(client: &client::Client, url: &str) -> Result<reqwest::Client, Fault> {
    let follow = Policy::custom(|next| {
        let keeps_body = matches!(next.status().as_u16(), 307 | 308);
        let stays = next.previous().iter().all(|url| url.origin() == next.url().origin());
        if keeps_body && stays && next.previous().len() <= 5 { next.follow() } else { next.stop() }
    });
    let url = url.parse().map_err(|error| Fault::ours(format!("it is not a URL: {error}")))?;
    // Every message is a `POST`, which cannot be sent again if a kept connection has gone stale.
    client::build(client.builder_for(&url)?.redirect(follow).pool_max_idle_per_host(0))
}
