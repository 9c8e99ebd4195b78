//! What is known of the pages, and which of them an actor opens next.

use std::collections::{BTreeMap, BTreeSet};

use bridge_core::device::{Element, View};
use serde_json::{Value, json};

use super::links;
use crate::explore::routines::surfaces::visit::{Move, OPEN, TAP, TYPE};
use crate::explore::words::{PERSON, Vocabulary, words};

/// The most pages that are kept from trial to trial.
const MOST_KEPT: usize = 400;
const MOST_SEARCHES: usize = 4;
/// A search box is given up when it was so often not there. Not every actor has each.
const MOST_MISSES: u32 = 4;
/// A search box, unless its form is posted.
const SEARCH_BOX: &str = "input:is([type=search], [role=searchbox], [name=q], [name=query], \
    [name*=search i], [id*=search i], [placeholder*=search i], [aria-label*=search i])\
    :not(form[method=post i] *)";
/// Stands for what is searched for.
const TERM: &str = "{{term}}";

/// The moves that lead to a page.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Route(pub Vec<Move>);

impl Route {
    pub(super) fn to(template: &str) -> Self {
        Self(vec![Move::open(template)])
    }

    /// The address that it opens.
    pub(super) fn address(&self) -> &str {
        self.0.first().and_then(|first| first.args["url"].as_str()).unwrap_or_default()
    }

    fn then(&self, tool: &'static str, args: Value) -> Self {
        Self(vec![Move::open(self.address()), Move { tool, args }])
    }

    fn shape(&self) -> String {
        let tools = self.0.iter().filter(|one| one.tool != OPEN).map(|one| one.tool);
        tools.fold(links::shape(self.address()), |shape, tool| shape + " " + tool)
    }

    fn replace(&self, from: &str, to: &str) -> Self {
        let replaced = |one: &Move| {
            let args = serde_json::from_str(&one.args.to_string().replace(from, to));
            Move { tool: one.tool, args: args.unwrap_or_default() }
        };
        Self(self.0.iter().map(replaced).collect())
    }
}

/// Why a page is worth opening, the best reason first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lead {
    /// It has shown the staff's text, or searches for it.
    Shows,
    /// Its address names one of the things.
    Names,
    Linked,
}

#[derive(Default)]
pub(super) struct Site {
    /// The pages that are there whatever things there are.
    pages: Vec<(Route, Lead)>,
    /// The ways to search, with a placeholder for the term, and how often each has failed.
    searches: Vec<(Route, u32)>,
    /// The names of the menus and search boxes that have been met.
    controls: BTreeSet<String>,
    /// How often each shape of page has been opened, by an owner and by a colleague.
    opened: BTreeMap<(bool, String), u32>,
}

/// The pages that one actor may yet open in a trial, and those that it has.
#[derive(Default)]
pub(super) struct Queue {
    is_owner: bool,
    waiting: Vec<(Route, Lead)>,
    done: Vec<Route>,
}

impl Queue {
    pub(super) fn add(&mut self, route: Route, lead: Lead) {
        if !self.done.contains(&route) {
            add(&mut self.waiting, route, lead);
        }
    }
}

fn add(pages: &mut Vec<(Route, Lead)>, route: Route, lead: Lead) {
    match pages.iter().position(|(known, _)| *known == route) {
        Some(at) => pages[at].1 = lead.min(pages[at].1),
        None if pages.len() < MOST_KEPT || lead < Lead::Linked => pages.push((route, lead)),
        None => {}
    }
}

impl Site {
    pub(super) fn queue(&self, is_owner: bool) -> Queue {
        Queue { is_owner, waiting: self.pages.clone(), done: Vec::new() }
    }

    /// Keeps a page for later trials, unless it goes with this trial's things.
    pub(super) fn keep(&mut self, route: &Route, lead: Lead) {
        let names_thing = route.0.iter().any(|one| links::names_thing(&one.args.to_string()));
        let is_like =
            |(known, _): &&(Route, Lead)| known != route && known.shape() == route.shape();
        if !names_thing && self.pages.iter().filter(is_like).count() < 2 {
            add(&mut self.pages, route.clone(), lead);
        }
    }

    /// Takes the best page from a queue: by its lead, and by how seldom such a page was opened.
    pub(super) fn next(&mut self, queue: &mut Queue) -> Option<Route> {
        queue.waiting.retain(|(route, _)| !self.is_outdated(route));
        let rank = |(route, lead): &(Route, Lead)| {
            let shape = route.shape();
            let ever = self.opened.get(&(queue.is_owner, shape.clone())).copied().unwrap_or(0);
            let now = queue.done.iter().filter(|done| done.shape() == shape).count() as u32;
            match lead {
                Lead::Shows if queue.is_owner => 3 * now + ever.min(3),
                Lead::Shows => 3 * now,
                Lead::Names => 1 + now + ever.min(2),
                Lead::Linked => 2 + 4 * now + 2 * ever,
            }
        };
        // The many pages of one thing must not crowd out the feeds and lists that span things.
        let is_turn_of_links = queue.done.len() % 3 == 2;
        let best = (0..queue.waiting.len()).min_by_key(|at| {
            let page = &queue.waiting[*at];
            (is_turn_of_links && page.1 != Lead::Linked, rank(page))
        })?;
        let (route, _) = queue.waiting.remove(best);
        *self.opened.entry((queue.is_owner, route.shape())).or_default() += 1;
        queue.done.push(route.clone());
        Some(route)
    }

    /// How many shapes of page have been opened.
    pub(super) fn shapes(&self) -> usize {
        self.opened.keys().map(|(_, shape)| shape).collect::<BTreeSet<_>>().len()
    }

    /// Whether a route types into a search box that has been given up, or has a shorter way.
    fn is_outdated(&self, route: &Route) -> bool {
        let typed = route.0.iter().find(|one| one.tool == TYPE).map(Move::text);
        typed.is_some_and(|term| !self.searches(&[term.to_owned()]).contains(route))
    }

    /// Each way to search, for each term.
    pub(super) fn searches(&self, terms: &[String]) -> Vec<Route> {
        let each = |term| self.searches.iter().map(move |(search, _)| search.replace(TERM, term));
        terms.iter().map(String::as_str).flat_map(each).collect()
    }

    /// Takes in a page's search box, if it is a new one.
    pub(super) fn note_search_box(&mut self, route: &Route, view: &View) {
        let has_room = self.searches.len() < MOST_SEARCHES && !links::names_thing(route.address());
        if let Some(field) = view.elements.iter().find(|one| has_room && is_search_box(one))
            && self.controls.insert(field.name.clone())
        {
            let args = json!({ "selector": SEARCH_BOX, "text": TERM, "enter": true });
            self.searches.push((route.then(TYPE, args), 0));
        }
    }

    /// Takes in where typing into a search box led. With the term in the address, that is the
    /// shorter way. `None` if the box could not be used.
    pub(super) fn note_search(&mut self, route: &Route, address: Option<&str>) {
        let Some(term) = route.0.iter().find(|one| one.tool == TYPE).map(Move::text) else {
            return;
        };
        let is_it = |(search, _): &(Route, u32)| search.replace(TERM, term) == *route;
        let Some(at) = self.searches.iter().position(is_it) else { return };
        match address {
            Some(address) if address.contains(term) => {
                self.searches[at].0 = Route::to(&address.replace(term, TERM));
            }
            Some(_) => {}
            None if self.searches[at].1 + 1 < MOST_MISSES => self.searches[at].1 += 1,
            None => _ = self.searches.remove(at),
        }
    }

    /// The routes that open the menus of a page which no earlier page had.
    pub(super) fn new_menus(&mut self, route: &Route, view: &View) -> Vec<Route> {
        let is_only = |menu: &&Element| {
            view.elements.iter().filter(|other| other.name == menu.name).count() == 1
        };
        let menus = view.elements.iter().filter(|one| route.0.len() == 1 && is_menu(one));
        let menus = menus.filter(is_only).filter(|menu| self.controls.insert(menu.name.clone()));
        menus.take(3).map(|menu| route.then(TAP, json!({ "text": menu.name }))).collect()
    }
}

fn is_usable(control: &Element) -> bool {
    !control.disabled && !control.behind_dialog
}

fn is_search_box(control: &Element) -> bool {
    let name = words(&control.name);
    let searches = control.role == "searchbox" || Vocabulary("search q query").has_any(&name);
    // A box that finds a person is often the start of sharing something.
    is_usable(control) && control.editable && searches && !PERSON.has_any(&name)
}

/// A control that only unfolds something. One with a number in its name is about some thing.
fn is_menu(control: &Element) -> bool {
    let name = &control.name;
    let is_plain = !name.is_empty() && !name.contains(|c: char| c.is_ascii_digit() || c == '{');
    let unfolds = control.expanded == Some(false) && !control.editable && control.href.is_empty();
    is_usable(control) && unfolds && is_plain && links::is_safe("/", name)
}
