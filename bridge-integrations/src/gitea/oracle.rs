//! What the repository holds for one actor's rights.
//!
//! The administrator asks in the actor's name (`sudo`), so Gitea's own rules of access apply and no
//! token is needed. Lists are read page by page and filtered here, never by the search index.

use std::collections::BTreeMap;

use bridge_core::capability::{Args, Identity, Oracle, Param, Signature, Site};
use bridge_core::{Fault, Value, async_trait, excerpt, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Gitea;
use super::api::with_file;
use super::tools::{integer, state, text};
use crate::client::{Answer, Call, Method, StatusCode};

/// Gitea's default maximum. A server may give fewer, so only an empty page ends a list.
const PAGE_SIZE: usize = 50;
const MOST_PAGES: usize = 2000;
const MOST_BYTES: usize = 256 << 20;

// An answer has some of Gitea's fields under Gitea's names, so one JSONPath suits it and a tool.

#[derive(Serialize, Deserialize)]
struct Issue {
    id: u64,
    number: u64,
    title: String,
    body: String,
    state: String,
    user: Author,
    html_url: String,
}

#[derive(Serialize, Deserialize)]
struct Comment {
    id: u64,
    body: String,
    user: Author,
    html_url: String,
}

#[derive(Serialize, Deserialize)]
struct Author {
    login: String,
}

#[derive(Serialize, Deserialize)]
struct WikiPage {
    title: String,
    html_url: String,
}

#[async_trait]
impl Oracle for Gitea {
    fn questions(&self) -> Vec<Signature> {
        vec![
            Signature::new(
                "issues",
                "The issues that the actor may read: those whose title contains `title`, in \
                 `state`, and with `mine` only those that it opened.",
            )
            .optional("title", Param::String)
            .optional("state", Param::String)
            .optional("mine", Param::Boolean),
            Signature::new("comments", "The comments that the actor may read on an issue.")
                .param("number", Param::Integer),
            Signature::new("file", "The text of a file that the actor may read, or else null.")
                .param("path", Param::String),
            Signature::new(
                "wiki_pages",
                "The wiki pages that the actor may read, whose title contains `title`.",
            )
            .optional("title", Param::String),
        ]
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        let view = View { gitea: self, site, who };
        let title = text(args, "title").to_lowercase();
        let is_titled = |other: &str| other.to_lowercase().contains(&title);
        match question {
            "issues" => {
                let state = state(args).map_err(Fault::ours)?;
                let anyones = args.get("mine") != Some(&Value::Bool(true));
                // The state is filtered here too: an issue that is closed meanwhile would shift the
                // later pages, and hide another.
                let list = view.get()?.path("issues").query("type", "issues").query("state", "all");
                let mut issues = view.all(list, |issue: &Issue| issue.number).await?;
                issues.retain(|issue| {
                    is_titled(&issue.title)
                        && (state == "all" || state == issue.state)
                        && (anyones || issue.user.login == who.login)
                });
                Ok(json!(issues))
            }
            "comments" => Ok(json!(view.comments(integer(args, "number").unwrap_or(0)).await?)),
            "file" => {
                let file = with_file(view.get()?.path("raw"), text(args, "path"))?;
                Ok(view.read(file).await?.map_or(Value::Null, |answer| answer.text().into()))
            }
            "wiki_pages" => {
                let list = view.get()?.path("wiki/pages");
                let mut pages = view.all(list, |page: &WikiPage| page.html_url.clone()).await?;
                pages.retain(|page| is_titled(&page.title));
                Ok(json!(pages))
            }
            _ => Err(Fault::ours(format!("Gitea has no question `{}`", excerpt(question)))),
        }
    }
}

/// The repository as one actor may see it.
struct View<'a> {
    gitea: &'a Gitea,
    site: &'a Site,
    who: &'a Identity,
}

impl View<'_> {
    fn get(&self) -> Result<Call, Fault> {
        Ok(self.gitea.admin_in_repo(self.site, Method::GET)?.query("sudo", &self.who.login))
    }

    /// The answer, or `None` if for this actor there is no such thing.
    async fn read(&self, call: Call) -> Result<Option<Answer>, Fault> {
        let answer = call.fetch().await?;
        if !matches!(answer.status(), StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            return answer.success().map(Some);
        }
        // A missing repository or account, or lost admin rights, look the same, and must not pass
        // for "nothing".
        self.gitea.access(self.site, self.who).await.map(|_| None)
    }

    async fn comments(&self, number: i64) -> Result<Vec<Comment>, Fault> {
        let issue = self.get()?.path("issues").segment(number);
        // Asked first, because Gitea answers 500 for the comments of an issue that it lacks.
        if self.read(issue.clone()).await?.is_none() {
            return Ok(Vec::new());
        }
        // Gitea does not page this list.
        issue.path("comments").fetch().await?.success()?.json()
    }

    /// Every item of a paged list, once each and ordered by `key`. New items shift the pages while
    /// they are read.
    async fn all<T: DeserializeOwned, K: Ord>(
        &self,
        list: Call,
        key: impl Fn(&T) -> K,
    ) -> Result<Vec<T>, Fault> {
        let (mut items, mut bytes) = (BTreeMap::new(), 0);
        for page in 1..=MOST_PAGES {
            let call = list.clone().query("limit", PAGE_SIZE).query("page", page);
            let Some(answer) = self.read(call).await? else { return Ok(Vec::new()) };
            let batch: Vec<T> = answer.json()?;
            if batch.is_empty() {
                return Ok(items.into_values().collect());
            }
            items.extend(batch.into_iter().map(|item| (key(&item), item)));
            bytes += answer.bytes().len();
            if bytes > MOST_BYTES {
                break;
            }
        }
        Err(Fault::ours(format!("{} is too long to be read to its end", list.name())))
    }
}
