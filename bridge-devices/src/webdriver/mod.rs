//! `webdriver:URL` and `appium:APP`: a session on a WebDriver or Appium server.

mod native;
mod session;
mod web;

use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Args, Conversation, Medium, Scope, Visit};
use bridge_core::device::{Device, Offer, Scheme, Screen, Wanted};
use bridge_core::file::{Section, duration};
use bridge_core::lease::Lessor;
use bridge_core::{Fault, Refusals, Value, Verdict, async_trait, json};
use serde::Deserialize;

pub(crate) use session::{Server, Session};

use crate::app::{self, AppScreen};
use crate::exclusive;
use crate::origins::{Origins, start_page};
use crate::page::{self, PageScreen, Sessions, Widget};

/// A WebDriver server for pages, or an Appium server for apps.
#[derive(Debug)]
pub struct WebDriver {
    server: String,
    settings: Settings,
    for_apps: bool,
}

/// The settings of any scheme that opens sessions.
#[derive(Debug)]
pub(crate) struct Settings {
    page: page::Settings,
    keys: Keys,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    capabilities: Args,
    #[serde(with = "duration::optional")]
    keep_alive: Option<Duration>,
}

impl Settings {
    pub(crate) fn read(table: &Section, refusals: &mut Refusals) -> Self {
        let page = table.only(&page::Settings::KEYS).read_partial(refusals).unwrap_or_default();
        Self {
            page,
            keys: table.without(page::Settings::KEYS).read_partial(refusals).unwrap_or_default(),
        }
    }

    pub(crate) fn offer(&self, wanted: &Wanted, is_app: bool) -> Result<Offer, String> {
        self.origins(wanted)?;
        if is_app {
            let platform = self.keys.capabilities.get("platformName").and_then(Value::as_str);
            let words =
                platform.into_iter().chain(wanted.query.iter().flat_map(|it| it.split(' ')));
            let is_android = words.map(str::to_lowercase).any(|word| word == "android")
                || [".apk", ".aab"].iter().any(|ending| wanted.rest.ends_with(ending));
            return Ok(app::offer(is_android));
        }
        self.page.check(wanted)?;
        Ok(page::offer(true).with_conversation(self.page.chat.as_ref().map(|_| Medium::Text)))
    }

    pub(crate) fn origins(&self, wanted: &Wanted) -> Result<Origins, String> {
        Origins::new(wanted, &self.page.origins)
    }

    /// The project's capabilities, with the relay's URL where they ask for it.
    pub(crate) fn capabilities(&self, wanted: &Wanted) -> Value {
        let (written, relay) =
            (json!(self.keys.capabilities), wanted.relay.as_ref().map(|url| url.expose()));
        let filled = relay.map(|relay| {
            written.to_string().replace("{{relay}}", json!(relay).to_string().trim_matches('"'))
        });
        filled.and_then(|filled| serde_json::from_str(&filled).ok()).unwrap_or(written)
    }

    pub(crate) async fn open(
        &self,
        server: &Server,
        mut capabilities: Value,
        is_app: bool,
        (wanted, visit): (&Wanted, &Visit),
    ) -> Result<Remote, Fault> {
        if !is_app {
            // Dialogs are accepted where they can be noted.
            capabilities["unhandledPromptBehavior"] = "ignore".into();
        }
        let keep_alive =
            self.keys.keep_alive.unwrap_or(Duration::from_secs(20)).max(Duration::from_millis(100));
        let session = Session::start(server, visit.scope(), capabilities, keep_alive).await?;
        let origins = self.origins(wanted).map_err(Fault::ours)?;
        if is_app {
            let screen = AppScreen::start(
                native::Native(Arc::clone(&session)),
                origins,
                (self.page.settle, self.page.wait),
            )
            .await?;
            return Ok(Remote { session, screen: Arc::new(screen), page: None, widget: None });
        }
        let (page, url) =
            (web::Web::new(Arc::clone(&session)), start_page(wanted).map_err(Fault::ours)?);
        let sessions = Sessions::new(visit, &origins, None, self.page.sign_out.as_ref())
            .map_err(Fault::ours)?;
        let screen =
            Arc::new(PageScreen::start(page, url.as_str(), (origins, sessions), &self.page).await?);
        let widget = self.page.chat.as_ref().map(|chat| Widget::new(&screen, chat));
        Ok(Remote { session, page: Some(Arc::clone(&screen)), screen, widget })
    }
}

impl WebDriver {
    /// Reads `[devices.webdriver]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read_for_pages(table: &Section) -> Result<Self, Refusals> {
        Self::read(table, "http://127.0.0.1:4444", false)
    }

    /// Reads `[devices.appium]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read_for_apps(table: &Section) -> Result<Self, Refusals> {
        Self::read(table, "http://127.0.0.1:4723", true)
    }

    fn read(table: &Section, usual: &str, for_apps: bool) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let server = refusals.keep(address(&table.at("server"), usual)).unwrap_or_default();
        let settings = Settings::read(&table.without(["server"]), &mut refusals);
        refusals.into_result(Self { server, settings, for_apps })
    }

    fn capabilities(&self, wanted: &Wanted) -> Value {
        let mut capabilities = self.settings.capabilities(wanted);
        if let Some(query) = &wanted.query {
            capabilities[if self.for_apps { "appium:udid" } else { "browserName" }] = json!(query);
        }
        if self.for_apps && !wanted.rest.is_empty() {
            capabilities["appium:app"] = json!(wanted.rest);
        }
        capabilities
    }
}

/// Whether WebDriver takes this code point for a key such as Enter.
fn is_special_key(character: char) -> bool {
    ('\u{E000}'..='\u{E05D}').contains(&character)
}

/// A server's address. It goes on the record, so it holds no account.
pub(crate) fn address(key: &Section, usual: &str) -> Result<String, Refusals> {
    let address = key.optional()?.unwrap_or_else(|| usual.to_owned());
    match url::Url::parse(&address) {
        Ok(url)
            if url.scheme().starts_with("http")
                && url.username().is_empty()
                && url.password().is_none() =>
        {
            Ok(address)
        }
        _ => Err(key.refuse("write an http or https URL, without a user or a password").into()),
    }
}

#[async_trait]
impl Scheme for WebDriver {
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String> {
        Ok(self.settings.offer(wanted, self.for_apps)?.with_exclusive(self.for_apps))
    }

    fn permit_open(&self, wanted: &Wanted, url: &str) -> Result<(), String> {
        self.settings.origins(wanted)?.permit(url).map(drop)
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        let server = Arc::new(Server::new(&self.server, None));
        page::session_lessors().into_iter().chain([server as _]).collect()
    }

    async fn reserve(&self, wanted: &Wanted, scope: &Scope) -> Result<(), Fault> {
        if !self.for_apps {
            return Ok(());
        }
        // A phone's id is the one that adb knows it by. Without one, the server has a single phone.
        let phone =
            self.capabilities(wanted)["appium:udid"].as_str().unwrap_or(&self.server).to_owned();
        exclusive::reserve(scope, &[phone]).await
    }

    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let (server, capabilities) = (Server::new(&self.server, None), self.capabilities(wanted));
        Ok(Box::new(
            self.settings.open(&server, capabilities, self.for_apps, (wanted, visit)).await?,
        ))
    }
}

pub(crate) struct Remote {
    pub(crate) session: Arc<Session>,
    screen: Arc<dyn Screen>,
    page: Option<Arc<PageScreen<web::Web>>>,
    widget: Option<Widget<web::Web>>,
}

#[async_trait]
impl Device for Remote {
    fn description(&self) -> String {
        let names =
            ["deviceName", "browserName", "browserVersion", "platformName", "platformVersion"];
        let known = names.iter().filter_map(|name| self.session.capabilities[name].as_str());
        format!("{}, in the session {}", Vec::from_iter(known).join(" "), self.session.id)
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(&*self.screen)
    }

    fn conversation(&self) -> Option<&dyn Conversation> {
        self.widget.as_ref().map(|widget| widget as _)
    }

    async fn conclude(&self, _verdict: Verdict, _reason: &str) {
        if let Some(page) = &self.page {
            page.conclude().await;
        }
    }
}
