//! A note, and who may do what with it.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::demo::accounts::Account;
use crate::demo::problem::{Problem, required};

/// The most characters in a note's body.
const LONGEST_BODY: usize = 5_000;
const MOST_TAGS: usize = 10;
/// How many earlier versions a note keeps.
const HISTORY: usize = 10;

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Access {
    Read,
    #[default]
    Edit,
    #[serde(skip)]
    Own,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Visibility {
    #[default]
    Private,
    /// On the notice board, where every account may read it.
    Public,
}

/// One version of what a note says.
#[derive(Clone, Default, Serialize)]
pub(super) struct Content {
    pub version: u64,
    pub title: String,
    pub body: String,
    pub tags: Vec<String>,
    pub pinned: bool,
}

/// The fields that a request sets. The others stay as they are.
#[derive(Deserialize)]
pub(super) struct Changes {
    title: Option<String>,
    body: Option<String>,
    tags: Option<Vec<String>>,
    pinned: Option<bool>,
}

impl Content {
    /// The next version. Titles are trimmed, and tags are trimmed and put in lower case.
    pub(super) fn with(&self, changes: Changes) -> Result<Self, Problem> {
        let title = changes.title.as_ref().unwrap_or(&self.title).trim().to_owned();
        required("title", &title)?;
        let body = changes.body.unwrap_or_else(|| self.body.clone());
        if body.chars().count() > LONGEST_BODY {
            return Err(Problem::invalid(format!(
                "`body` is too long; keep it to {LONGEST_BODY} characters"
            )));
        }
        let tags = changes.tags.as_ref().unwrap_or(&self.tags);
        if tags.len() > MOST_TAGS {
            return Err(Problem::invalid(format!("`tags` takes at most {MOST_TAGS} items")));
        }
        for tag in tags {
            required("tags", tag)?;
        }
        Ok(Self {
            version: self.version + 1,
            title,
            body,
            tags: tags.iter().map(|tag| tag.trim().to_lowercase()).collect(),
            pinned: changes.pinned.unwrap_or(self.pinned),
        })
    }
}

#[derive(Clone, Serialize)]
pub(super) struct Comment {
    pub id: u64,
    pub note: u64,
    pub author: String,
    #[serde(skip)]
    pub author_id: u64,
    pub text: String,
}

#[derive(Clone, Serialize)]
pub(super) struct Share {
    pub user: String,
    pub access: Access,
}

#[derive(Default, Serialize)]
pub(super) struct Note {
    pub id: u64,
    pub folder: Option<u64>,
    pub owner: String,
    #[serde(skip)]
    pub owner_id: u64,
    #[serde(flatten)]
    pub content: Content,
    pub visibility: Visibility,
    #[serde(skip)]
    pub trashed: bool,
    /// Earlier versions, the newest first.
    #[serde(skip)]
    pub history: VecDeque<Content>,
    #[serde(skip)]
    pub comments: BTreeMap<u64, Comment>,
    /// By account. A share that was taken back stays, as `None`.
    #[serde(skip)]
    pub shares: BTreeMap<u64, Option<Share>>,
}

impl Note {
    pub(super) fn access(&self, account: &Account) -> Option<Access> {
        if self.owner_id == account.id {
            return Some(Access::Own);
        }
        let shared = self.share(account).map(|share| share.access);
        shared.or((self.visibility == Visibility::Public).then_some(Access::Read))
    }

    pub(super) fn share(&self, account: &Account) -> Option<&Share> {
        self.shares.get(&account.id)?.as_ref()
    }

    pub(super) fn revise(&mut self, content: Content) {
        self.history.push_front(std::mem::replace(&mut self.content, content));
        self.history.truncate(HISTORY);
    }
}
