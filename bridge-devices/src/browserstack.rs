//! `browserstack:APP` and `browserstack:URL`: BrowserStack's phones and browsers.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use bridge_core::capability::{Conversation, Visit};
use bridge_core::device::{Device, Offer, Scheme, Screen, Wanted};
use bridge_core::file::Section;
use bridge_core::lease::Lessor;
use bridge_core::{
    Fault, Refusals, Secret, SecretRef, Value, Verdict, async_trait, excerpt, json, suggest,
};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};

use crate::http;
use crate::origins::start_page;
use crate::webdriver::{self, Remote, Server, Settings};

/// BrowserStack Automate for pages, and App Automate for apps.
#[derive(Debug)]
pub struct BrowserStack {
    hub: String,
    api: String,
    account: [SecretRef; 2],
    settings: Settings,
    /// Where the path of an app starts.
    home: PathBuf,
    /// The apps that this process has uploaded, by path.
    uploaded: tokio::sync::Mutex<HashMap<PathBuf, Value>>,
}

impl BrowserStack {
    /// Reads `[devices.browserstack]`.
    ///
    /// # Errors
    /// Every unknown key and bad value.
    pub fn read(table: &Section) -> Result<Self, Refusals> {
        let mut refusals = Refusals::default();
        let addresses = [
            ("hub", "https://hub.browserstack.com/wd/hub"),
            ("api", "https://api-cloud.browserstack.com"),
        ];
        let [hub, api] = addresses.map(|(key, usual)| {
            refusals.keep(webdriver::address(&table.at(key), usual)).unwrap_or_default()
        });
        let secrets =
            [("device_user", "BRIDGE_DEVICE_USER"), ("device_secret", "BRIDGE_DEVICE_SECRET")];
        let account = secrets.map(|(key, variable)| {
            let written = refusals.keep(table.at(key).optional()).flatten();
            written.map_or_else(|| SecretRef::env(variable), |source| table.secret(&source))
        });
        let settings = Settings::read(
            &table.without(["hub", "api", "device_user", "device_secret"]),
            &mut refusals,
        );
        refusals.into_result(Self {
            hub,
            api,
            account,
            settings,
            home: table.resolve(""),
            uploaded: Default::default(),
        })
    }

    /// Signs in with this account, unless the project or the environment gives one.
    #[must_use]
    pub fn or_account(mut self, user: Secret, secret: Secret) -> Self {
        if self.account.iter().any(|part| part.get().is_err()) {
            self.account = [user.into(), secret.into()];
        }
        self
    }

    fn server(&self, url: &str) -> Result<Server, Fault> {
        let [user, key] = &self.account;
        Ok(Server::new(url, Some((user.get()?.clone(), key.get()?.clone()))))
    }

    async fn api(
        &self,
        method: Method,
        path: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Fault> {
        match http::send(fill(self.server(&self.api)?.request(method, path)?)).await? {
            (status, answer) if status.is_success() => Ok(answer),
            (status, answer) => Err(Fault::ours(format!(
                "BrowserStack answered {path} with {status}: {}",
                excerpt(&answer.to_string())
            ))
            .with_status(status.as_u16())),
        }
    }

    /// The listed device that fits a query best.
    async fn resolve(&self, query: &str, is_app: bool) -> Result<Value, Fault> {
        let path = if is_app { "app-automate/devices.json" } else { "automate/browsers.json" };
        let listed = self.api(Method::GET, path, |request| request).await?;
        let listed = listed.as_array().map_or(&[][..], Vec::as_slice);
        let name = |one: &Value| {
            let parts = ["device", "browser", "browser_version", "os", "os_version"]
                .map(|key| one[key].as_str());
            Vec::from_iter(parts.into_iter().flatten()).join(" ")
        };
        choose(listed, query).cloned().ok_or_else(|| {
            Fault::ours(format!(
                "BrowserStack has no device for `{query}`; {}",
                suggest(query, listed.iter().map(name))
            ))
        })
    }

    /// The app's id at BrowserStack. A file is uploaded once.
    async fn app(&self, app: &str) -> Result<Value, Fault> {
        if ![".apk", ".aab", ".ipa"].iter().any(|ending| app.ends_with(ending)) {
            return Ok(app.into());
        }
        let (path, mut uploaded) = (self.home.join(app), self.uploaded.lock().await);
        if !uploaded.contains_key(&path) {
            let file = std::fs::read(&path)
                .map_err(|error| Fault::ours(format!("cannot read {}: {error}", path.display())))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let form = Form::new().part("file", Part::bytes(file).file_name(name));
            let answer = self
                .api(Method::POST, "app-automate/upload", |request| request.multipart(form))
                .await?;
            uploaded.insert(path.clone(), answer["app_url"].clone());
        }
        Ok(uploaded[&path].clone())
    }
}

#[async_trait]
impl Scheme for BrowserStack {
    fn offer(&self, wanted: &Wanted) -> Result<Offer, String> {
        self.server(&self.hub)
            .map_err(|fault| format!("BrowserStack needs an account, but {fault}"))?;
        wanted
            .query
            .as_ref()
            .ok_or("it needs `device_queries`, such as [\"pixel 8 android 14\"]")?;
        self.settings.offer(wanted, start_page(wanted).is_err())
    }

    fn permit_open(&self, wanted: &Wanted, url: &str) -> Result<(), String> {
        self.settings.origins(wanted)?.permit(url).map(drop)
    }

    fn secrets(&self) -> Vec<SecretRef> {
        self.account.to_vec()
    }

    fn lessors(&self) -> Vec<Arc<dyn Lessor>> {
        let server = self.server(&self.hub).into_iter().map(|server| Arc::new(server) as _);
        server.chain(crate::page::session_lessors()).collect()
    }

    async fn open(&self, wanted: &Wanted, visit: &Visit) -> Result<Box<dyn Device>, Fault> {
        let is_app = start_page(wanted).is_err();
        let device = self.resolve(wanted.query.as_deref().unwrap_or_default(), is_app).await?;
        let (mut capabilities, mut options) = (self.settings.capabilities(wanted), Vec::new());
        let own = match (is_app, device["device"].is_string()) {
            (true, _) => vec![
                ("platformName", device["os"].clone()),
                ("appium:platformVersion", device["os_version"].clone()),
                ("appium:deviceName", device["device"].clone()),
                ("appium:app", self.app(&wanted.rest).await?),
            ],
            (false, is_phone) => {
                options.push(if is_phone {
                    ("deviceName", device["device"].clone())
                } else {
                    ("os", device["os"].clone())
                });
                options.push(("osVersion", device["os_version"].clone()));
                vec![
                    ("browserName", device["browser"].clone()),
                    ("browserVersion", device["browser_version"].clone()),
                ]
            }
        };
        for (name, value) in own.into_iter().filter(|(_, value)| !value.is_null()) {
            capabilities[name] = value;
        }
        if !capabilities["bstack:options"].is_object() {
            capabilities["bstack:options"] = json!({});
        }
        options.push(("sessionName", json!(visit.scope().handle())));
        for (name, value) in options {
            capabilities["bstack:options"][name] = value;
        }
        let remote = self
            .settings
            .open(&self.server(&self.hub)?, capabilities, is_app, (wanted, visit))
            .await?;
        Ok(Box::new(Hosted(remote)))
    }
}

struct Hosted(Remote);

#[async_trait]
impl Device for Hosted {
    fn description(&self) -> String {
        format!("BrowserStack's {}", self.0.description())
    }

    fn screen(&self) -> Option<&dyn Screen> {
        self.0.screen()
    }

    fn conversation(&self) -> Option<&dyn Conversation> {
        self.0.conversation()
    }

    async fn conclude(&self, verdict: Verdict, reason: &str) {
        self.0.conclude(verdict, reason).await;
        let status = if verdict == Verdict::Passed { "passed" } else { "failed" };
        let order = json!({ "action": "setSessionStatus", "arguments": { "status": status, "reason": format!("{reason:.255}") } });
        let script = json!({ "script": format!("browserstack_executor: {order}"), "args": [] });
        if !matches!(self.0.session.ask("execute/sync", Some(script)).await, Ok(Ok(_))) {
            tracing::warn!("BrowserStack did not take the verdict");
        }
    }
}

/// Whether a listed device has every word of a query. A number goes with the word before it: in
/// `iphone 13` it is part of the name, and in `windows 11` the system's version.
fn fits(device: &Value, query: &str) -> bool {
    let plain = |word: &str| word.trim_end_matches(".0").to_lowercase();
    let words_of = |keys: &[&str]| -> Vec<String> {
        let texts = keys.iter().filter_map(|key| device[key].as_str());
        texts.flat_map(str::split_whitespace).map(plain).collect()
    };
    let parts = [&["device"][..], &["browser", "browser_version"], &["os", "os_version"]];
    let (parts, words) = (parts.map(words_of), Vec::from_iter(query.split_whitespace().map(plain)));
    let is_number = |word: &String| word.chars().all(|one| one.is_ascii_digit() || one == '.');
    words.iter().enumerate().all(|(index, word)| {
        let owner = words[..index].iter().rfind(|earlier| is_number(word) && !is_number(earlier));
        // A second number in a row is the system's version, as in `iphone 13 15`.
        let owner = owner.filter(|_| !is_number(&words[index - 1]));
        parts.iter().any(|part| part.contains(word) && owner.is_none_or(|it| part.contains(it)))
    })
}

/// The shortest name, then a release before a beta, then the newest.
fn choose<'a>(listed: &'a [Value], query: &str) -> Option<&'a Value> {
    let version = |one: &Value, key| -> Vec<u32> {
        let parts = one[key].as_str().unwrap_or_default().split(['.', ' ']);
        parts.filter_map(|part| part.parse().ok()).collect()
    };
    let is_preview = |one: &Value| {
        let versions = ["browser_version", "os_version"].map(|key| one[key].as_str());
        let mut words = versions.into_iter().flatten().flat_map(str::split_whitespace);
        words.any(|word| ["beta", "dev"].contains(&word.to_lowercase().as_str()))
    };
    listed.iter().filter(|one| fits(one, query)).min_by_key(|one| {
        let newest = Reverse((version(one, "browser_version"), version(one, "os_version")));
        (one["device"].as_str().map(str::len), is_preview(one), newest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_in_a_query_belongs_to_the_word_before_it() {
        let phone = |device, os| json!({ "device": device, "os": "ios", "os_version": os });
        let chrome = |version, os| json!({ "browser": "chrome", "browser_version": version, "os": "Windows", "os_version": os });
        let listed = [
            phone("iPhone 8", "13"),
            phone("iPhone 13", "15"),
            phone("iPhone 13", "17"),
            chrome("141.0 beta", "11"),
            chrome("140.0", "11"),
            chrome("11.0", "10"),
        ];
        for (query, index) in [
            ("iphone 13", 2),
            ("iphone 13 ios 15", 1),
            ("iphone 13 15", 1),
            ("iphone ios 13", 0),
            ("chrome windows 11", 4),
            ("chrome beta", 3),
        ] {
            assert_eq!(choose(&listed, query), Some(&listed[index]), "{query}");
        }
        assert_eq!(choose(&listed, "iphone 15"), None);
    }
}
