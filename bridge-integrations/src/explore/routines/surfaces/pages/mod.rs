//! Walks the product's pages as the owner of some things, and as a colleague who is refused them.

mod links;
mod signs;
mod site;
mod tab;
mod walk;

use std::collections::BTreeMap;

use bridge_core::excerpt;
use futures::future::join_all;
use tokio::time::timeout;

pub(crate) use self::links::root_page;
use self::site::Site;
use self::tab::Tab;
use self::walk::Walk;
use super::case::Raised;
use super::scene::Scene;
use super::visit::OPEN;
use super::{Turn, granted};
use crate::explore::trial::{Context, Trial};

/// Their hundredths of the budget, while trials come upon new pages and afterwards.
const SHARE: u64 = 50;
const LATER_SHARE: u64 = 20;
/// They are given up when so many browsers did not start.
const MOST_FAILURES: u32 = 4;

pub(super) struct Pages<'a> {
    context: Context<'a>,
    visitors: Vec<usize>,
    site: Site,
    tabs: BTreeMap<usize, Tab>,
    /// The actors who did not sign in through a form. To try again could lock an account.
    formless: Vec<usize>,
    opened: u64,
    has_shown_text: bool,
    is_exhausted: bool,
    failures: u32,
    last_failure: String,
}

impl<'a> Pages<'a> {
    pub(super) fn new(context: Context<'a>) -> Self {
        Self {
            context,
            visitors: granted(context, OPEN),
            site: Site::default(),
            tabs: BTreeMap::new(),
            formless: Vec::new(),
            opened: 0,
            has_shown_text: false,
            is_exhausted: false,
            failures: 0,
            last_failure: String::new(),
        }
    }

    pub(super) fn share(&self, turn: Turn<'_>) -> u64 {
        let is_wanted = turn.looks_for("leak") || turn.looks_for("crash");
        match () {
            () if !is_wanted || self.visitors.is_empty() || self.failures >= MOST_FAILURES => 0,
            () if self.is_exhausted => LATER_SHARE,
            () => SHARE,
        }
    }

    pub(super) async fn run(&mut self, trial: &mut Trial<'_>, turn: Turn<'_>) -> Vec<Raised> {
        let Some(scene) = Scene::set(trial, "pages", &self.visitors, |_| true).await else {
            return Vec::new();
        };
        let actors: Vec<_> = [scene.owner].into_iter().chain(scene.colleague).collect();
        if self.open_tabs(&actors).await.is_none() {
            return Vec::new();
        }
        let shapes = self.site.shapes();
        let mut raised = Walk::new(self, trial, turn, scene).run().await;
        self.is_exhausted = self.site.shapes() == shapes;
        for one in &mut raised {
            let sign_ins = self.tabs.iter().map(|(actor, tab)| (*actor, tab.sign_in.clone()));
            one.sign_ins = sign_ins.collect();
        }
        self.tabs.retain(|_, tab| !tab.is_lost);
        raised
    }

    /// `None` unless each of the actors has a browser afterwards.
    async fn open_tabs(&mut self, actors: &[usize]) -> Option<()> {
        let Context { staff, budget, .. } = self.context;
        let missing: Vec<_> = actors.iter().filter(|one| !self.tabs.contains_key(one)).collect();
        let open = |actor: &&usize| Tab::open(staff, **actor, !self.formless.contains(actor));
        let opening = join_all(missing.iter().map(open).collect::<Vec<_>>());
        let opened = timeout(budget.time_left(), opening).await.ok()?;
        for (&actor, tab) in missing.into_iter().zip(opened) {
            match tab {
                Ok(tab) => {
                    self.formless.extend(tab.sign_in.is_empty().then_some(actor));
                    self.tabs.insert(actor, tab);
                }
                Err(fault) => {
                    self.failures += 1;
                    self.last_failure = excerpt(&fault.to_string());
                }
            }
        }
        actors.iter().all(|actor| self.tabs.contains_key(actor)).then_some(())
    }

    pub(super) async fn close(&mut self) {
        join_all(std::mem::take(&mut self.tabs).into_values().map(Tab::close)).await;
    }

    pub(super) fn remark(&self) -> Option<String> {
        let (opened, shapes) = (self.opened, self.site.shapes());
        Some(match () {
            () if self.visitors.is_empty() => return None,
            () if opened == 0 && self.failures > 0 => {
                format!("no page was opened: {}", self.last_failure)
            }
            () if opened == 0 => "no page was opened".to_owned(),
            () if !self.has_shown_text => format!(
                "none of {opened} pages showed the staff's things, so check how the browser signs in"
            ),
            () => format!("{opened} pages of {shapes} kinds were opened"),
        })
    }
}
