//! The real Gitea of `.ci/live gitea`, as its administrator sets it up and inspects it.

use std::time::Duration;

use bridge_core::capability::{Identity, Site};
use bridge_core::file::Section;
use bridge_core::{Project, Secret, Value, json};
use bridge_integrations::client::{Answer, Client, Method};
use bridge_integrations::registry;

pub(crate) fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run `.ci/live gitea`"))
}

/// Any answer to a request under `/api/v1`.
pub(crate) async fn ask(method: Method, path: &str, body: Value) -> Answer {
    let site = Site::new(&setting("GITEA_URL"));
    let password = Secret::new(setting("GITEA_ADMIN_PASSWORD"));
    let call = Client::new().request(method, format!("{}/api/v1/{path}", site.address()));
    let call = call.basic(&setting("GITEA_ADMIN_USER"), &password, site.scope());
    call.json(&body).fetch().await.unwrap()
}

pub(crate) async fn send(method: Method, path: &str, body: Value) -> Value {
    ask(method, path, body).await.success().unwrap().value()
}

pub(crate) async fn get(path: &str) -> Value {
    send(Method::GET, path, Value::Null).await
}

/// What each item of a list has at a JSON pointer.
pub(crate) fn each(list: &Value, pointer: &str) -> Vec<Value> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

/// A private repository for one test, in an organisation of its own.
pub(crate) struct Forge {
    pub(crate) org: String,
    /// Its path in the API.
    pub(crate) repo: String,
}

impl Forge {
    /// One whose name no other test has, and so no other test's project.
    pub(crate) async fn new() -> Self {
        let unique = Site::new("").scope().handle().to_string().to_lowercase();
        Self::named(&format!("org-{unique}")).await
    }

    pub(crate) async fn named(org: &str) -> Self {
        let forge = Self { org: org.to_owned(), repo: format!("repos/{org}/handbook") };
        // An earlier run against the same server may have left them.
        ask(Method::POST, "orgs", json!({ "username": org })).await;
        ask(Method::DELETE, &forge.repo, Value::Null).await;
        let repo = json!({ "name": "handbook", "private": true });
        send(Method::POST, &format!("orgs/{org}/repos"), repo).await;
        forge
    }

    /// A project with these actors and jobs.
    pub(crate) fn project(&self, rest: &str) -> Project {
        let text = format!(
            r#"name = "{0}"
            integration = "gitea"
            address = "{1}"
            settings.repo = "{0}/handbook"
            secrets.admin_user.env = "GITEA_ADMIN_USER"
            secrets.admin_password.env = "GITEA_ADMIN_PASSWORD"
            {rest}"#,
            self.org,
            setting("GITEA_URL"),
        );
        Project::read(&Section::parse("bridge.toml", text).unwrap(), &registry()).unwrap()
    }

    pub(crate) fn login(&self, actor: &str) -> String {
        Identity::new(&self.org, actor, None).login
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        get(&format!("{}/{path}", self.repo)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Value {
        send(Method::POST, &format!("{}/{path}", self.repo), body).await
    }

    /// Waits for the search index, which lags, to have a word.
    pub(crate) async fn indexed(&self, word: &str) {
        for _ in 0..240 {
            if self.get(&format!("issues?q={word}")).await != json!([]) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        panic!("Gitea never indexed `{word}`");
    }
}
