//! One trial on the pages. The owner and the colleague each open a page at the same time.

use std::collections::BTreeMap;

use bridge_core::device::{ProblemKind, View};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::site::{Lead, Queue, Route};
use super::{Pages, links, signs};
use crate::explore::json;
use crate::explore::marker::Marker;
use crate::explore::routines::surfaces::case::{Raised, Sign};
use crate::explore::routines::surfaces::scene::{Scene, Secret};
use crate::explore::routines::surfaces::visit::{Move, Place, TAP, TYPE, Visit};
use crate::explore::routines::surfaces::{OVERTIME, Turn};
use crate::explore::trail::StepId;
use crate::explore::trial::{COMMON_WORD, Context, Trial};
use crate::explore::words::{Vocabulary, words};

/// How many pages each opens while the things are new, and again around a share.
const ROUNDS: usize = 12;
const ROUNDS_AROUND_A_SHARE: usize = 3;
const ADDRESS: Vocabulary = Vocabulary("url link href permalink web html self");
const PICTURE: Vocabulary = Vocabulary("avatar image picture photo icon logo thumbnail");

pub(super) struct Walk<'w, 'p, 'a> {
    pages: &'w mut Pages<'p>,
    trial: &'w mut Trial<'a>,
    turn: Turn<'w>,
    scene: Scene,
    queues: BTreeMap<usize, Queue>,
    /// What is searched for.
    terms: Vec<String>,
    raised: Vec<Raised>,
}

impl<'w, 'p, 'a> Walk<'w, 'p, 'a> {
    pub(super) fn new(
        pages: &'w mut Pages<'p>,
        trial: &'w mut Trial<'a>,
        turn: Turn<'w>,
        scene: Scene,
    ) -> Self {
        let actors = [scene.owner].into_iter().chain(scene.colleague);
        let queues = actors.map(|actor| (actor, pages.site.queue(actor == scene.owner))).collect();
        // Results show titles, so the keyword is a thing's last text.
        let texts = scene.things.iter().map(|thing| scene.texts(trial, *thing));
        let keywords = texts.filter(|texts| texts.len() > 1).filter_map(|mut texts| texts.pop());
        let keyword = trial.state.random.choice(keywords.collect::<Vec<_>>());
        let other = keyword.map_or_else(Marker::stem, |(marker, _)| marker.template());
        let terms = vec![COMMON_WORD.to_owned(), other];
        Self { pages, trial, turn, scene, queues, terms, raised: Vec::new() }
    }

    pub(super) async fn run(mut self) -> Vec<Raised> {
        self.add_starts();
        for _ in 0..ROUNDS {
            let mut round = Vec::new();
            for (actor, queue) in &mut self.queues {
                round.extend(self.pages.site.next(queue).map(|route| (*actor, route)));
            }
            if self.open(round).await.is_none() {
                return self.raised;
            }
        }
        self.share_and_take_back().await;
        self.raised
    }

    /// Queues the start page, the searches, and the addresses that the things' answers give.
    fn add_starts(&mut self) -> Option<()> {
        let owner = self.scene.owner;
        let mut addresses = Vec::new();
        for thing in &self.trial.things {
            let fields = self.trial.trail.value(&thing.source).map(json::leaves);
            for (pointer, value) in fields.unwrap_or_default() {
                let is_address = |text: &&str| text.starts_with('/') || text.starts_with("http");
                let text = value.as_str().filter(is_address);
                addresses.extend(text.filter(|_| names_page(&words(&pointer))).map(String::from));
            }
        }
        for actor in self.queues.keys().copied().collect::<Vec<_>>() {
            let start = self.pages.tabs.get(&actor)?.start.to_string();
            let start = self.template(actor, &start)?;
            self.queues.get_mut(&actor)?.add(Route::to(&start), Lead::Shows);
        }
        for address in addresses {
            self.add_link(owner, &address, "");
        }
        self.add_searches();
        Some(())
    }

    fn add_searches(&mut self) {
        for route in self.pages.site.searches(&self.terms) {
            for (actor, queue) in &mut self.queues {
                let lead = if *actor == self.scene.owner { Lead::Names } else { Lead::Shows };
                if route.0.iter().all(|one| self.trial.staff.grants(*actor, one.tool)) {
                    queue.add(route.clone(), lead);
                }
            }
        }
    }

    fn template(&mut self, actor: usize, address: &str) -> Option<String> {
        let address = links::local(&self.pages.tabs.get(&actor)?.start, address)?;
        Some(links::template(self.trial, &address))
    }

    fn add_link(&mut self, actor: usize, address: &str, name: &str) -> Option<()> {
        let template = self.template(actor, address)?;
        // A thing's title says nothing of what its link does.
        let name = if name.contains(&self.trial.trail.nonce) { "" } else { name };
        let lead = if links::names_thing(&template) { Lead::Names } else { Lead::Linked };
        links::is_safe(&template, name).then(|| self.add(actor, &Route::to(&template), lead))
    }

    /// Queues a page. Where the owner finds the things, the colleague looks too.
    fn add(&mut self, finder: usize, route: &Route, lead: Lead) {
        let may_invite = links::may_invite(route.address());
        if !may_invite {
            self.pages.site.keep(route, lead);
        }
        for (actor, queue) in &mut self.queues {
            let is_granted = route.0.iter().all(|one| self.trial.staff.grants(*actor, one.tool));
            let is_passed_on = finder == self.scene.owner && lead < Lead::Linked && !may_invite;
            if is_granted && (*actor == finder || is_passed_on) {
                queue.add(route.clone(), lead);
            }
        }
    }

    /// Has the colleague open a thing's pages while it is shared, and after that and an edit.
    async fn share_and_take_back(&mut self) -> Option<()> {
        let (colleague, owner) = (self.scene.colleague?, self.scene.owner);
        let shown_at = |thing: StepId| {
            let texts = self.scene.texts(self.trial, thing);
            let shows = |visit: &&Visit| texts.iter().any(|(one, _)| visit.place(*one).is_some());
            let visits = self.scene.visits.iter().filter(|visit| visit.actor == owner);
            let routes = visits.filter(shows).map(|visit| Route(visit.moves.clone()));
            let is_open = |route: &Route| route.0.len() == 1 && !links::may_invite(route.address());
            routes.filter(is_open).collect::<Vec<_>>()
        };
        let (thing, way, mut routes) = self.scene.things.iter().rev().find_map(|thing| {
            let mut ways = Scene::ways(self.trial, *thing).into_iter();
            let way = ways.find(|(shared, _)| self.scene.is_refused(*shared))?;
            Some((*thing, way, shown_at(*thing))).filter(|(.., routes)| !routes.is_empty())
        })?;
        // One of the thing's own pages, and then lists in which it may stay behind.
        self.trial.state.random.shuffle(&mut routes);
        let own = routes.iter().position(|route| route.address().contains("{{saved."));
        routes.swap(0, own.unwrap_or(0));
        routes[1..].sort_by_key(|route| links::names_thing(route.address()));
        routes.truncate(ROUNDS_AROUND_A_SHARE);
        self.scene.share(self.trial, way).await?;
        self.open(vec![(colleague, routes[0].clone())]).await?;
        self.scene.take_back(self.trial, way).await?;
        self.scene.edit(self.trial, thing, None).await?;
        for route in routes {
            self.open(vec![(colleague, route)]).await?;
        }
        Some(())
    }

    /// Has each actor open its page, and judges them. `None` if the walk is over.
    async fn open(&mut self, round: Vec<(usize, Route)>) -> Option<()> {
        if round.is_empty() || self.turn.is_over() {
            return round.is_empty().then_some(());
        }
        let views = self.load(&round).await?;
        for (actor, route) in round {
            let view = views.get(&actor);
            let address = view.and_then(|view| self.template(actor, &view.location));
            self.pages.site.note_search(&route, address.as_deref());
            if let Some(view) = view {
                let visit = self.read(actor, &route, view);
                self.judge(&route, &visit, view).await;
                self.follow(&route, &visit, view);
            }
        }
        self.pages.tabs.values().all(|tab| !tab.is_lost).then_some(())
    }

    async fn load(&mut self, round: &[(usize, Route)]) -> Option<BTreeMap<usize, View>> {
        let (Context { staff, budget, .. }, trial) = (self.turn.context, &*self.trial);
        let mut loading = Vec::new();
        for (actor, tab) in &mut self.pages.tabs {
            let route = round.iter().find(|(one, _)| one == actor).map(|(_, route)| route);
            let filled = |route: &Route| route.0.iter().map(|one| one.filled(trial)).collect();
            if let Some::<Vec<Move>>(moves) = route.and_then(filled) {
                loading.push(async move { Some((*actor, tab.take(staff, &moves).await?)) });
            }
        }
        let views = timeout(budget.extended(OVERTIME).time_left(), join_all(loading)).await.ok()?;
        Some(views.into_iter().flatten().collect())
    }

    fn read(&mut self, actor: usize, route: &Route, view: &View) -> Visit {
        let mut visit = Visit::new(self.trial, actor, route.0.clone());
        visit.read(self.trial, Place::Text, &json!(view.text));
        let fields = view.elements.iter().filter(|element| element.editable);
        let values: Value = fields.map(|field| field.value.as_str()).collect();
        visit.read(self.trial, Place::Fields, &values);
        self.pages.opened += 1;
        self.pages.has_shown_text |= !visit.shown.is_empty();
        visit
    }

    /// Queues what a page leads to.
    fn follow(&mut self, route: &Route, visit: &Visit, view: &View) {
        let actor = visit.actor;
        if !visit.shown.is_empty() {
            self.add(actor, route, Lead::Shows);
        }
        for link in view.elements.iter().filter(|element| !element.href.is_empty()) {
            self.add_link(actor, &link.href, &link.name);
        }
        // A request of the page's that failed can be confirmed only as a page.
        let requests = view.problems.iter().filter(|one| one.kind == ProblemKind::Request);
        for request in requests.filter(|one| one.status >= Some(500)) {
            self.add_link(actor, &request.text, "");
        }
        if self.trial.staff.grants(actor, TAP) {
            for menu in self.pages.site.new_menus(route, view) {
                self.add(actor, &menu, Lead::Linked);
            }
        }
        if self.trial.staff.grants(actor, TYPE) && route.0.len() == 1 {
            self.pages.site.note_search_box(route, view);
            self.add_searches();
        }
    }

    async fn judge(&mut self, route: &Route, visit: &Visit, view: &View) {
        // A search that was typed is the same page as the address that it leads to.
        let typed = self.template(visit.actor, &view.location).filter(|_| route.0.len() > 1);
        let shape = links::shape(typed.as_deref().unwrap_or(route.address()));
        let page = format!("The page `{shape}`");
        if self.turn.looks_for("crash") {
            let writes = self.scene.writes(self.trial, visit.after);
            let crash = |title, sign| Raised::new("crash", title, visit, sign, writes.clone());
            if let Some(status) = signs::failure(view) {
                let raised = crash(format!("{page} answers {status}"), Sign::Status(status));
                self.raised.push(raised.caused_by([format!("page {shape}")]));
            } else if let Some(words) = signs::errors(view).next() {
                let title = format!("{page} throws an uncaught {words}");
                let mut raised = crash(title, Sign::Error(words.clone()));
                raised.doubt = signs::lacks_script(view, &words)
                    .then_some("a script that the page needs could not be reached from here");
                self.raised.push(raised.caused_by([format!("script {words}")]));
            }
        }
        let secrets = self.secrets(visit);
        let Some(secret) = secrets.first().filter(|_| self.turn.looks_for("leak")) else { return };
        let heading = signs::heading(view, secret.marker, &self.trial.trail.nonce);
        let causes = [Some(format!("page {shape}")), heading.map(|line| format!("below {line}"))];
        let causes: Vec<_> = causes.into_iter().flatten().collect();
        let is_known = |cause: &String| self.turn.causes.is_closed(&format!("leak {cause}"));
        if !causes.iter().any(is_known) && self.lasts(route, visit.actor, secret).await {
            let leak = self.scene.leak(self.trial, visit, secret, &page).await;
            self.raised.extend(leak.map(|leak| leak.caused_by(causes)));
        }
    }

    /// A page may rightly recall what happened while the colleague had the right.
    fn secrets(&mut self, visit: &Visit) -> Vec<Secret> {
        let mut secrets = self.scene.note(self.trial, visit);
        secrets.retain(|secret| self.scene.withdrawal.is_none_or(|gone| secret.write > gone.step));
        secrets
    }

    /// Whether a page still shows a secret once the product has had time to catch up.
    async fn lasts(&mut self, route: &Route, actor: usize, secret: &Secret) -> bool {
        let Some(withdrawal) = self.scene.withdrawal else { return true };
        self.turn.sleep_until(withdrawal.at + self.turn.lag).await;
        let views = self.load(&[(actor, route.clone())]).await.unwrap_or_default();
        let visit = views.get(&actor).map(|view| self.read(actor, route, view));
        visit.is_some_and(|visit| visit.place(secret.marker).is_some())
    }
}

/// Whether a field of an answer may hold the address of a page.
fn names_page(field: &[String]) -> bool {
    ADDRESS.has_any(field) && !PICTURE.has_any(field)
}
