//! `browser:URL`: Chromium over the DevTools protocol.

mod cdp;
mod chromium;
mod input;
mod observer;
mod remote;
mod sign_in;
mod sound;
mod tabs;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bridge_core::capability::{Conversation, Medium, Visit};
use bridge_core::device::{Device, Offer, Scheme, Screen, Wanted};
use bridge_core::file::{Section, duration};
use bridge_core::lease::Lessor;
use bridge_core::voice::{Ear, Turns};
use bridge_core::{Fault, Refusals, Value, Verdict, async_trait, excerpt, json};
use serde::Deserialize;

use crate::origins::{Origins, start_page};
use crate::page::{self, PageScreen, Sessions, Widget};
use crate::picture::{LONGEST_SIDE, QUALITY};
use crate::temp_folder::{self, TempFolderCleanup};
use chromium::{ContextLease, Pool};
use observer::Observer;
use sign_in::{Delivery, SignIn};
use sound::Sound;
use tabs::Tabs;

const PHONE_AGENT: &str = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) \
                           Chrome/140.0.0.0 Mobile Safari/537.36";

/// A local Chromium or a remote one. Runs that overlap share one process, each in a context of
/// its own.
#[derive(Default)]
pub struct Browser {
    keys: Keys,
    page: page::Settings,
    pool: Pool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    program: Option<PathBuf>,
    flags: Vec<String>,
    remote: Option<String>,
    sign_in: Option<SignIn>,
    #[serde(with = "duration::optional")]
    silence: Option<Duration>,
    greets: bool,
}

/// The size and kind of a screen, in CSS pixels.
#[derive(Debug, Clone, Copy)]
struct Format {
    width: u32,
    height: u32,
    is_phone: bool,
}

impl Format {
    fn read(query: Option<&str>) -> Result<Self, String> {
        let mut format = Self { width: 1280, height: 800, is_phone: false };
        for word in query.unwrap_or_default().split_whitespace() {
            let side = |text: &str| text.parse().ok().filter(|side| (100..=8000).contains(side));
            let size =
                word.split_once('x').and_then(|(width, height)| side(width).zip(side(height)));
            format = match (word, size) {
                ("desktop", _) => format,
                ("phone", _) => Self { width: 390, height: 844, is_phone: true },
                (_, Some((width, height))) => Self { width, height, ..format },
                _ => {
                    return Err(format!(
                        "`{}` is no browser; write desktop, phone or a size such as 1024x768",
                        excerpt(word)
                    ));
                }
            };
        }
        Ok(format)
    }

    fn setup(self) -> Vec<(&'static str, Value)> {
        let Self { width, height, is_phone } = self;
        let metrics = json!({
            "width": width, "height": height, "mobile": is_phone, "deviceScaleFactor": if is_phone { 2 } else { 1 },
        });
        let phone = [
            ("Emulation.setTouchEmulationEnabled", json!({ "enabled": true })),
            ("Emulation.setUserAgentOverride", json!({ "userAgent": PHONE_AGENT })),
        ];
        let focus = ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        [("Emulation.setDeviceMetricsOverride", metrics), focus]
            .into_iter()
            .chain(phone.into_iter().filter(|_| is_phone))
            .collect()
    }
}

impl Browser {
    /// The first Chromium on the `PATH`, with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads `[devices.browser]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read(table: &Section) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let page =
            table.only(&page::Settings::KEYS).read_partial(&mut refusals).unwrap_or_default();
        let mut keys: Keys =
            table.without(page::Settings::KEYS).read_partial(&mut refusals).unwrap_or_default();
        keys.program = keys.program.map(|program| temp_folder::resolve(table, program));
        refusals.extend(
            keys.sign_in
                .iter()
                .filter_map(SignIn::problem)
                .map(|why| table.at("sign_in").refuse(why)),
        );
        refusals.into_result(Self { keys, page, pool: Pool::default() })
    }

    fn observer(
        &self,
        wanted: &Wanted,
        visit: &Visit,
        format: Format,
        delivery: Option<Delivery>,
    ) -> Result<Observer, Fault> {
        let domains = ["Page.enable", "Runtime.enable", "Network.enable", "Inspector.enable"];
        let mut setup: Vec<_> =
            domains.map(|method| (method, json!({}))).into_iter().chain(format.setup()).collect();
        let mut header = None;
        match delivery {
            Some(Delivery::Header(own)) => header = Some(own),
            Some(Delivery::Script(source)) => {
                setup.push(("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source })))
            }
            Some(Delivery::Cookie(_)) | None => {}
        }
        let passed =
            header.iter().map(|header| json!({ "urlPattern": format!("{}/*", header.origin) }));
        let patterns = Value::from_iter(passed.chain([json!({ "resourceType": "Document" })]));
        setup.push(("Fetch.enable", json!({ "patterns": patterns })));
        setup.extend(sound::setup().into_iter().filter(|_| wanted.voice));
        let film = visit.scope().film().map(|film| (film, (format.width, format.height)));
        let screencast = json!({
            "format": "jpeg", "quality": QUALITY, "maxWidth": LONGEST_SIDE, "maxHeight": LONGEST_SIDE, "everyNthFrame": 4,
        });
        setup.extend(film.is_some().then_some(("Page.startScreencast", screencast)));
        Ok(Observer {
            setup,
            origins: Origins::new(wanted, &self.page.origins).map_err(Fault::ours)?,
            header,
            film,
            ear: wanted.voice.then(|| Ear::new(visit.scope())),
            seen: Default::default(),
            opened: Default::default(),
        })
    }
}

#[async_trait]
impl Scheme for Browser {
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String> {
        self.page.check(wanted)?;
        SignIn::of(wanted, None)?;
        let format = Format::read(wanted.query.as_deref())?;
        let medium =
            wanted.voice.then_some(Medium::Audio).or(self.page.chat.as_ref().map(|_| Medium::Text));
        let mut offer = page::offer(!format.is_phone).with_conversation(medium);
        (offer.problems, offer.sign_in) = (true, true);
        Ok(offer)
    }

    fn permit_open(&self, wanted: &Wanted, url: &str) -> Result<(), String> {
        Origins::new(wanted, &self.page.origins)?.permit(url).map(drop)
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        let browser = Arc::new(TempFolderCleanup(chromium::KIND));
        page::session_lessors().into_iter().chain([browser as _]).collect()
    }

    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let format = Format::read(wanted.query.as_deref()).map_err(Fault::ours)?;
        let url = start_page(wanted).map_err(Fault::ours)?;
        let sign_in = SignIn::of(wanted, self.keys.sign_in.as_ref()).map_err(Fault::ours)?;
        let delivery = sign_in.as_ref().map(|how| how.delivery(visit)).transpose()?;
        let cookie =
            if let Some(Delivery::Cookie(it)) = &delivery { Some(it.clone()) } else { None };
        let observer = Arc::new(self.observer(wanted, visit, format, delivery)?);
        let held = match &self.keys.remote {
            Some(address) => ContextLease::remote(visit.scope(), address).await?,
            None => {
                self.pool
                    .lease(visit.scope(), self.keys.program.as_deref(), &self.keys.flags)
                    .await?
            }
        };
        let (browser, context) = held.context()?;
        browser.observe(&context, Arc::clone(&observer));
        browser.tell(
            "",
            "Browser.setDownloadBehavior",
            json!({ "behavior": "deny", "browserContextId": context }),
        );
        if let Some(cookie) = cookie {
            let cookies = json!({ "cookies": [cookie], "browserContextId": context });
            browser.call("", "Storage.setCookies", cookies).await?;
        }
        let version = browser.call("", "Browser.getVersion", json!({})).await?;
        browser
            .call(
                "",
                "Target.createTarget",
                json!({ "url": "about:blank", "browserContextId": context }),
            )
            .await?;
        observer.opened.notified().await;

        let (origins, ear) = (observer.origins.clone(), observer.ear.clone());
        let place = sign_in.as_ref().and_then(SignIn::place);
        let sessions = Sessions::new(visit, &origins, place, self.page.sign_out.as_ref())
            .map_err(Fault::ours)?;
        let tabs = Tabs { browser, observer, context, format };
        // Its answer comes after those of the set-up, so no request goes out before that holds.
        tabs.ask("Page.getFrameTree", json!({})).await?.map_err(Fault::ours)?;
        let screen =
            Arc::new(PageScreen::start(tabs, url.as_str(), (origins, sessions), &self.page).await?);
        let conversation: Option<Box<dyn Conversation>> = match (ear, &self.page.chat) {
            (Some(ear), _) => {
                let (turns, greets) = (Turns::after(self.keys.silence), self.keys.greets);
                Some(Box::new(Sound { screen: Arc::clone(&screen), ear, turns, greets }))
            }
            (None, Some(chat)) => Some(Box::new(Widget::new(&screen, chat))),
            (None, None) => None,
        };
        let (product, kind) = (
            version["product"].as_str().unwrap_or("Chromium"),
            if format.is_phone { "phone" } else { "desktop" },
        );
        let description = format!("{product} as a {kind} of {}x{}", format.width, format.height);
        Ok(Box::new(Window { description, screen, conversation }))
    }
}

struct Window {
    description: String,
    screen: Arc<PageScreen<Tabs>>,
    conversation: Option<Box<dyn Conversation>>,
}

#[async_trait]
impl Device for Window {
    fn description(&self) -> String {
        self.description.clone()
    }

    fn screen(&self) -> Option<&dyn Screen> {
        Some(&*self.screen)
    }

    fn conversation(&self) -> Option<&dyn Conversation> {
        self.conversation.as_deref()
    }

    async fn conclude(&self, _verdict: Verdict, _reason: &str) {
        self.screen.conclude().await;
    }
}

impl std::fmt::Debug for Browser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Browser").finish_non_exhaustive()
    }
}
