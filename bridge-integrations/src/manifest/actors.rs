//! `[actors]`: finding, making and retiring accounts.

use std::sync::Arc;

use bridge_core::capability::{self, Identity, Site};
use bridge_core::check::Path;
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use crate::client::{Answer, StatusCode};
use crate::request::Request;
use crate::tables::admin::Admin;
use crate::tables::step::{Step, no_keys_but};

pub(super) struct Actors {
    admin: Arc<Admin>,
    roles: Vec<String>,
    find: Step<Find>,
    create: Step<Create>,
    align: Option<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Find {
    id: AccountPath,
    synthetic: Option<AccountPath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Create {
    id: Option<Path>,
}

/// A JSONPath that may name the login, which has no character that would need escaping.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct AccountPath(String);

impl AccountPath {
    fn of(&self, login: &str) -> Result<Path, String> {
        match self.0.replace("{{actor.login}}", login) {
            path if path.contains("{{") => Err("only {{actor.login}} can stand in it".to_owned()),
            path => path.parse(),
        }
    }
}

impl TryFrom<String> for AccountPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = Self(text);
        path.of("login").map(|_| path)
    }
}

impl Actors {
    pub(super) fn read(
        table: &Section,
        admin: &Arc<Admin>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        no_keys_but(table, &["roles", "find", "create", "align", "retire"], refusals);
        let known = admin.placeholders().with(["actor.name", "actor.login", "actor.role"]);
        let roles = refusals.keep(table.at("roles").optional()).flatten().unwrap_or_default();
        let find = Step::read(&table.at("find"), &known, refusals);
        let create = Step::read(&table.at("create"), &known, refusals);
        let align = Step::optional(&table.at("align"), &known.with(["actor.id"]), refusals);
        Some(Self { admin: Arc::clone(admin), roles, find: find?, create: create?, align })
    }
}

#[async_trait]
impl capability::Actors for Actors {
    fn roles(&self) -> Vec<String> {
        self.roles.clone()
    }

    async fn find(&self, site: &Site, who: &Identity) -> Result<Option<Value>, Fault> {
        let answer = send(&self.admin, site, &self.find.request, who).await?;
        if answer.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let (answer, Find { id, synthetic }) = (answer.success()?, &self.find.keys);
        let (body, path) = (answer.json()?, id.of(&who.login).map_err(Fault::ours)?);
        // A search that finds nobody answers 200 with an empty list.
        if path.all(&body).is_empty() && id.0.contains('[') {
            return Ok(None);
        }
        if let Some(mark) = synthetic {
            let mark = mark.of(&who.login).map_err(Fault::ours)?;
            let is_set = |value: &&Value| !matches!(value, Value::Null | Value::Bool(false));
            if !mark.all(&body).iter().any(is_set) {
                return Err(Fault::ours(format!(
                    "the account `{}` is not marked as synthetic at `{mark}`, so it may be a \
                     person's; rename the actor",
                    who.login
                )));
            }
        }
        only_id(&answer, &path).map(Some)
    }

    async fn create(&self, site: &Site, who: &Identity) -> Result<Value, Fault> {
        let answer = send(&self.admin, site, &self.create.request, who).await?.success()?;
        match &self.create.keys.id {
            Some(path) => only_id(&answer, path),
            None => self.find(site, who).await?.ok_or_else(|| {
                Fault::product(format!("{} made no account that `find` finds", answer.name()))
            }),
        }
    }

    async fn align(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        let Some(align) = &self.align else { return Ok(()) };
        send(&self.admin, site, &align.request, who).await?.success().map(drop)
    }
}

pub(super) struct Retire {
    admin: Arc<Admin>,
    step: Step,
}

impl Retire {
    pub(super) fn read(
        table: &Section,
        admin: &Arc<Admin>,
        refusals: &mut Refusals,
    ) -> Option<Self> {
        let step =
            Step::optional(&table.at("retire"), &admin.placeholders().with_actor(), refusals)?;
        Some(Self { admin: Arc::clone(admin), step })
    }
}

#[async_trait]
impl capability::Retire for Retire {
    async fn retire(&self, site: &Site, who: &Identity) -> Result<(), Fault> {
        let answer = send(&self.admin, site, &self.step.request, who).await?;
        match answer.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(()),
            _ => answer.success().map(drop),
        }
    }
}

async fn send(
    admin: &Admin,
    site: &Site,
    request: &Request,
    who: &Identity,
) -> Result<Answer, Fault> {
    admin.fetch(site, request, &admin.values(site)?.with_actor(who)).await
}

fn only_id(answer: &Answer, path: &Path) -> Result<Value, Fault> {
    match path.all(&answer.json()?).as_slice() {
        [id @ (Value::String(_) | Value::Number(_))] => Ok(Value::clone(id)),
        [] => Err(answer.nonsense(format!("JSON in which `{path}` matches nothing"))),
        _ => Err(answer.nonsense(format!("JSON in which `{path}` is not one id"))),
    }
}
