//! The integrations that need no manifest: `chat`, a product that is only a conversation, and
//! `device`, one that is reached only through a device.

use std::time::{Duration, Instant};

use bridge_core::capability::{Health, Site, Target};
use bridge_core::{Fault, Integration, Refusals, Registry, Setup, async_trait};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use crate::client::{Client, Method, Transport, Url, check_address};
use crate::protocol::{Protocols, attach, over_http};
use crate::request::{Endpoint, Headers, Placeholders, Request, Values};

const VERSION: &str = "1.0.0";
const EXAMPLE: &str = r#"[conversation]
protocol = "http"
post = "/chat"
json = { thread = "{{run.handle}}", text = "{{message}}" }
reply = "$.text"
"#;
const CONNECT: Duration = Duration::from_secs(5);

/// Adds both to a registry.
pub(crate) fn register(registry: Registry, protocols: Protocols) -> Registry {
    let for_device = protocols.clone();
    registry
        .with_configurable("chat", VERSION, EXAMPLE, move |setup| build(setup, &protocols, true))
        .with_configurable("device", VERSION, "", move |setup| build(setup, &for_device, false))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetKeys {
    health: Option<IgnoredAny>,
}

fn build(setup: &Setup, protocols: &Protocols, is_chat: bool) -> Result<Integration, Refusals> {
    let [main, specialists, target, transport] =
        ["conversation", "specialists", "target", "transport"].map(|name| setup.section(name));
    let mut refusals = Refusals::default();
    if is_chat && !main.exists() && specialists.keys().is_empty() {
        refusals.push(main.refuse("`chat` needs a [conversation] table with a `protocol`"));
    }
    let client =
        Client::with_transport(refusals.keep(Transport::read(&transport)).unwrap_or_default());
    let health = target.read_partial::<TargetKeys>(&mut refusals).and_then(|keys| keys.health);
    let health = health.and_then(|_| {
        refusals.keep(Request::read_whole(&target.at("health"), &Placeholders::new()))
    });

    let endpoint = Endpoint::new(client.clone()).with_headers(Headers::bearer());
    let chat = Chat {
        client,
        health,
        proxied: transport.at("proxy").exists(),
        needs_address: is_chat,
        last_knock: Mutex::default(),
    };
    let integration = match is_chat {
        true => Integration::new("chat", VERSION, chat)
            .with_about("A product that is only a conversation."),
        false => Integration::new("device", VERSION, chat)
            .with_about("A product that is reached through a device."),
    };
    let integration = refusals.keep(attach(protocols, integration, &main, &specialists, &endpoint));
    #[cfg(any(feature = "sql-postgres", feature = "sql-sqlite"))]
    let integration = integration.and_then(|integration| {
        let transport = endpoint.client().transport();
        refusals.keep(crate::sql::with_project_questions(integration, setup, transport))
    });
    integration.filter(|_| refusals.is_empty()).ok_or(refusals)
}

struct Chat {
    client: Client,
    health: Option<Request>,
    proxied: bool,
    needs_address: bool,
    last_knock: Mutex<Option<Knock>>,
}

/// One attempt to connect.
struct Knock {
    place: String,
    ended: Instant,
    was_accepted: bool,
}

#[async_trait]
impl Target for Chat {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        if site.address().is_empty() {
            return Ok(Health::up("it has no address, so nothing was asked"));
        }
        let address = over_http(site.address());
        let Some(request) = &self.health else { return self.reach(&address).await };
        let call = request.call(
            &self.client,
            &Headers::default(),
            &Values::new(&address, site.scope()),
        )?;
        let answer = call.fetch().await?.success()?;
        Ok(Health::up(format!("{} answered {}", answer.name(), answer.status())))
    }

    fn check_address(&self, address: &str) -> Result<(), String> {
        if address.is_empty() && !self.needs_address {
            Ok(())
        } else {
            check_address(&over_http(address))
        }
    }
}

impl Chat {
    /// Runs that ask while a connection is being made share its answer. None gets an older one.
    async fn accepts(&self, place: &str) -> bool {
        let asked = Instant::now();
        let mut last = self.last_knock.lock().await;
        if let Some(knock) = last.as_ref().filter(|one| one.place == place && one.ended > asked) {
            return knock.was_accepted;
        }
        let connected = tokio::time::timeout(CONNECT, TcpStream::connect(place)).await;
        let was_accepted = matches!(connected, Ok(Ok(_)));
        *last = Some(Knock { place: place.to_owned(), ended: Instant::now(), was_accepted });
        was_accepted
    }

    /// Finds out whether anything listens, without a request that the product might count as one.
    async fn reach(&self, address: &str) -> Result<Health, Fault> {
        let url = Url::parse(address).ok().filter(|_| !self.proxied);
        let place =
            url.and_then(|url| Some(format!("{}:{}", url.host()?, url.port_or_known_default()?)));
        if let Some(place) = place
            && self.accepts(&place).await
        {
            return Ok(Health::up(format!("{place} accepts connections")));
        }
        // The client knows the way through a proxy, and whose fault a failure is.
        let call = self.client.request(Method::HEAD, address).without_redirects().timeout(CONNECT);
        let response = call.send().await?;
        let detail = format!("{} answered {}", response.name(), response.status());
        let is_gateway_error = matches!(response.status().as_u16(), 502..=504);
        Ok(if is_gateway_error { Health::down(detail) } else { Health::up(detail) })
    }
}
