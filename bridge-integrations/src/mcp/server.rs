//! `[mcp]`: how a server is reached, and the sessions that one run has with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bridge_core::capability::{Health, Identity, Scope, Site, Target, Visit};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, async_trait};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::program::{Launch, Program};
use super::quiet::Quiet;
use super::session::{Greeting, Session};
use super::trouble::Trouble;
use crate::client::check_address;
use crate::client::header::HeaderMap;
use crate::request::{Endpoint, Placeholders, UrlPath, Values};
use crate::tables::admin::Admin;

pub(crate) struct Server {
    pub(super) endpoint: Endpoint,
    pub(super) admin: Arc<Admin>,
    /// For each tool, the parameters that a person would type.
    pub(super) typed: BTreeMap<String, Vec<String>>,
    road: Road,
    greeting: Greeting,
    quiet: Arc<Quiet>,
}

enum Road {
    Stdio(Program),
    /// Without a path, the address is the endpoint.
    Http(Option<UrlPath>),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    greeting: Greeting,
    typed: BTreeMap<String, Vec<String>>,
}

/// Whose rights a session has.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Actor,
    Admin,
}

/// All that decides what a session can see. Two sides with equal doors share one session, and so
/// the state of one process.
#[derive(Clone, PartialEq)]
pub(super) enum Door {
    Stdio(Launch),
    Http(String, HeaderMap),
}

/// The open sessions of one run.
#[derive(Default)]
struct Sessions(Mutex<Vec<(Door, Session)>>);

impl Server {
    pub(crate) fn read(
        table: &Section,
        endpoint: &Endpoint,
        admin: &Arc<Admin>,
        refusals: &mut Refusals,
    ) -> Arc<Self> {
        let keys = table.without(Program::KEYS).without(["path"]).read_partial(refusals);
        let Keys { greeting, typed } = keys.unwrap_or_default();
        let settings = admin.settings().keys().map(|name| format!("settings.{name}"));
        let public = Placeholders::new().with(settings);
        let path = table.at("path");
        let road = if table.at("command").exists() {
            if path.exists() {
                refusals.push(path.refuse("give it for HTTP or `command` for stdio, not both"));
            }
            let known = [public, endpoint.placeholders(), admin.placeholders().with_actor()];
            Road::Stdio(Program::read(table, known.map(|known| known.with(["address"])), refusals))
        } else {
            for key in Program::KEYS.map(|key| table.at(key)).iter().filter(|key| key.exists()) {
                refusals.push(key.refuse("it is for a server that `command` starts"));
            }
            Road::Http(
                path.exists().then(|| refusals.keep(UrlPath::read(&path, &public))).flatten(),
            )
        };
        let (endpoint, admin) = (endpoint.clone(), Arc::clone(admin));
        Arc::new(Self { endpoint, admin, typed, road, greeting, quiet: Arc::default() })
    }

    pub(super) fn needs_credential(&self) -> bool {
        matches!(&self.road, Road::Stdio(program) if program.needs_credential())
    }

    /// Whether the file says how the administrator proves who it is.
    pub(super) fn knows_admin(&self) -> bool {
        match &self.road {
            Road::Stdio(program) => program.knows_admin(),
            Road::Http(_) => self.admin.has_headers(),
        }
    }

    /// The way in under the run's credential.
    pub(super) fn actor_door(&self, visit: &Visit) -> Result<Door, Fault> {
        let values = self.endpoint.values(visit);
        self.door(Side::Actor, visit.address(), &values, self.endpoint.headers().fill(&values))
    }

    /// The way in under the project's secrets.
    pub(super) async fn admin_door(
        &self,
        site: &Site,
        who: Option<&Identity>,
    ) -> Result<Door, Fault> {
        let values = who.into_iter().fold(self.admin.values(site)?, Values::with_actor);
        let headers = self.admin.headers(site, &values).await?;
        self.door(Side::Admin, site.address(), &values, headers)
    }

    fn door(
        &self,
        side: Side,
        address: &str,
        values: &Values,
        headers: HeaderMap,
    ) -> Result<Door, Fault> {
        Ok(match &self.road {
            Road::Stdio(program) => {
                Door::Stdio(program.launch(side, &values.clone().with("address", address))?)
            }
            Road::Http(Some(path)) => Door::Http(path.url(values)?, headers),
            Road::Http(None) => Door::Http(address.to_owned(), headers),
        })
    }

    /// The run's session through a door, which is opened on first use.
    pub(super) async fn session(&self, door: &Door, scope: &Scope) -> Result<Session, Trouble> {
        let sessions = scope.state::<Sessions>();
        let mut sessions = sessions.0.lock().await;
        if let Some((_, session)) = sessions.iter().find(|(known, _)| known == door) {
            return Ok(session.clone());
        }
        let (quiet, greeting) = (Arc::clone(&self.quiet), self.greeting);
        let session = match door {
            Door::Stdio(launch) => {
                Session::over_stdio(quiet, scope, launch.command(), greeting).await?
            }
            Door::Http(url, headers) => {
                let client = super::session::http_client(self.endpoint.client(), url)?;
                Session::over_http(quiet, scope, client, url, headers, greeting).await?
            }
        };
        sessions.push((door.clone(), session.clone()));
        Ok(session)
    }

    /// A fault that names the request and the server.
    pub(super) fn fault(&self, door: &Door, request: &str, trouble: Trouble) -> Fault {
        let server = match door {
            Door::Stdio(launch) => format!("`{}`", launch.name()),
            Door::Http(url, _) => format!("at {url}"),
        };
        trouble.fault(self.endpoint.client()).context(format!("{request} the MCP server {server}"))
    }
}

#[async_trait]
impl Target for Server {
    async fn health(&self, site: &Site) -> Result<Health, Fault> {
        let door = self.admin_door(site, None).await?;
        if self.needs_credential() && !self.knows_admin() {
            return Ok(Health::up("the program is there, and starts only under a credential"));
        }
        match self.session(&door, site.scope()).await {
            Ok(session) => Ok(Health::up(session.describe().await)),
            Err(trouble) if trouble.is_denial() && !self.knows_admin() => {
                Ok(Health::up("the server answers, and asks for a credential"))
            }
            Err(trouble) => Err(self.fault(&door, "greeting", trouble)),
        }
    }

    fn check_address(&self, address: &str) -> Result<(), String> {
        match self.road {
            Road::Stdio(_) => Ok(()),
            Road::Http(_) if address.is_empty() => {
                Err("give the server's URL, or a `command` under [mcp]".to_owned())
            }
            Road::Http(_) => check_address(address),
        }
    }
}
