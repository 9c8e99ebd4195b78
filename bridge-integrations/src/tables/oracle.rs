//! `[oracle.NAME]`: what the product really holds.

use std::sync::Arc;

use bridge_core::capability::{self, Args, Identity, Signature, Site};
use bridge_core::check::{Path, is_error_report};
use bridge_core::file::Section;
use bridge_core::{Fault, Refusals, Value, async_trait};
use serde::Deserialize;

use super::admin::Admin;
use super::pages::{Pages, Place, Walk};
use super::params::{Params, asked};
use super::step::{Step, entries};
use crate::client::{Answer, StatusCode};

pub(super) struct Oracle {
    admin: Arc<Admin>,
    questions: Vec<Question>,
}

struct Question {
    signature: Signature,
    params: Params,
    step: Step<Keys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(default)]
    about: String,
    #[serde(default = "Path::root")]
    value: Path,
    absent: Option<Value>,
    pages: Option<Pages>,
}

impl Oracle {
    pub(super) fn read(table: &Section, admin: &Arc<Admin>, refusals: &mut Refusals) -> Self {
        let entries = entries(table, refusals).into_iter();
        let questions =
            entries.filter_map(|(name, at)| Question::read(&name, &at, admin, refusals));
        Self { admin: Arc::clone(admin), questions: questions.collect() }
    }
}

impl Question {
    fn read(name: &str, table: &Section, admin: &Admin, refusals: &mut Refusals) -> Option<Self> {
        let params = Params::read(table, refusals);
        let known = params.placeholders(admin.placeholders().with_actor());
        let step = Step::<Keys>::read(&table.without(Params::KEYS), &known, refusals)?;
        let Keys { about, value, pages, .. } = &step.keys;
        let is_blind = |pages: &Pages| pages.counts_items() && pages.items.is_none();
        if pages.as_ref().is_some_and(is_blind) && value.to_string().contains('?') {
            refusals.push(table.at("pages").refuse(
                "`value` filters, so a page without a match would look like the end; \
                 give `items`, the JSONPath of a page's whole list",
            ));
        }
        Some(Self { signature: params.signature(name, about, &step.request), params, step })
    }
}

#[async_trait]
impl capability::Oracle for Oracle {
    fn questions(&self) -> Vec<Signature> {
        self.questions.iter().map(|question| question.signature.clone()).collect()
    }

    async fn ask(
        &self,
        site: &Site,
        who: &Identity,
        question: &str,
        args: &Args,
    ) -> Result<Value, Fault> {
        let Step { request, keys } =
            &asked(&self.questions, (question, args), |one| (&one.signature, &one.params))?.step;
        let values = self.admin.values(site)?.with_actor(who).with("args", args.clone());
        let fetch = |place: Place| {
            let asking =
                self.admin.fetch_with(site, request, &values, move |call| place.apply(call));
            async move { unless_error(asking.await?, &keys.value) }
        };
        let answer = match &keys.pages {
            None => fetch(Place::First).await?,
            Some(pages) => match pages.walk(&keys.value, self.admin.body_limit(), fetch).await? {
                Walk::Whole(all) => return Ok(all.into()),
                Walk::Refused(answer) => *answer,
            },
        };
        match &keys.absent {
            Some(absent) if answer.status() == StatusCode::NOT_FOUND => Ok(absent.clone()),
            _ => answer.success()?.select(&keys.value),
        }
    }
}

/// A path finds nothing in a report of an error, which must not pass for an empty list.
fn unless_error(answer: Answer, value: &Path) -> Result<Answer, Fault> {
    const LONGEST_REPORT: usize = 16 << 10;
    if answer.status().is_success() && answer.bytes().len() <= LONGEST_REPORT {
        let body = answer.value();
        if is_error_report(&body) && value.all(&body).is_empty() {
            return Err(answer.invalid("nothing but an error"));
        }
    }
    Ok(answer)
}
